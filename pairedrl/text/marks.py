"""Tells the quotation marks and brackets that come in pairs from apostrophes and from marks that stand alone."""

import re

_KINDS = ('"“”„', "'‘’", "()", "[]", "{}", "«»")
_PAIRS = {'""', "“”", "''", "‘’", "()", "[]", "{}", "«»"}
_FAMILIES = {mark: marks[0] for marks in _KINDS for mark in marks}
_MARK = re.compile(r"""["“”„()\[\]{}«»]|(?<!\w)['‘’]|['‘’](?!\w)""")
_TYPED_OPENING = re.compile(r"``|(?<!\S)''(?=\w)")
"""Wire services write a quotation as ``this''."""
_APOSTROPHE = re.compile(
    r"(?<!\w)['‘’](?:\d\d(?:s|\b)|(?i:s|n|em|til|till|tis|twas|cause|bout)\b)|(?<=[sS\d])['’]|(?<=in)['’]|(?<=\bn)['’]"
)
"""This matches the marks in the '90s, get 'em, the players' union, 6' tall and nothin'."""
_NOT_A_PAIR = re.compile(r"""(?<=\s[:;])[()](?!\w)|(?<=\s[:;]-)[()](?!\w)|(?<=[:.] \w)\)|(?<=\d)"(?= [a-z])""")
"""This matches the mouth of a smiley, the 1) of a list, and inches."""
_BEFORE_OPENING = "([{—–-/:\"“'‘"


def _opens(line: str, position: int, *, is_open: bool) -> bool:
    """Tells whether a mark opens. A straight one goes by its spaces; with one on each side it closes what `is_open`."""
    if line[position] not in "\"'“":
        return line[position] in "„‘([{«"
    before, after = line[max(position - 1, 0) : position], line[position + 1 : position + 2]
    if line[position] == "“":
        return bool(after.strip() or not before.strip())
    if not before.strip():
        return bool(after.strip()) or not is_open
    return before in _BEFORE_OPENING and after.isalnum()


def without_lone_marks(line: str) -> str:
    """Replaces by a letter each mark that the sentence splitter would wrongly pair with a later one.

    It ends no sentence inside a pair, so one apostrophe or unclosed mark would swallow all up to the next.
    """
    line = _TYPED_OPENING.sub("“X", line).replace("''", "” ")
    hidden: list[int] = []
    waiting: dict[str, list[int]] = {family: [] for family in _FAMILIES.values()}
    characters = list(line)
    for position in (found.start() for found in _MARK.finditer(line)):
        opened = waiting[family := _FAMILIES[line[position]]]
        if line[position] == ")" and not opened:
            continue  # It can close nothing, and the splitter knows a list by it.
        if _APOSTROPHE.match(line, position) or _NOT_A_PAIR.match(line, position):
            hidden.append(position)
        elif _opens(line, position, is_open=bool(opened)):
            if opened and family not in "([{":  # Only brackets nest.
                hidden.append(opened.pop())
            opened.append(position)
        elif opened and line[opened[-1]] + line[position] in _PAIRS:
            opened.pop()
        else:
            hidden += [opened.pop()] if opened else []
            if family in "\"'":
                characters[position] = "”"  # It can open nothing, and stays with the sentence that it ends.
    for position in hidden + [position for opened in waiting.values() for position in opened]:
        characters[position] = "x" if line[position + 1 : position + 2].islower() else "X"
    return "".join(characters)
