"""Tells the quotation marks and brackets that come in pairs from apostrophes and from marks that stand alone."""

import re

_CLOSERS = {'"': '"“”', "'": "'‘’", "(": "()", "[": "[]", "«": "«»"}
_FAMILIES = {mark: family for family, marks in _CLOSERS.items() for mark in marks}
_MARK = re.compile(r"""["“”()\[\]«»]|(?<!\w)['‘’]|['‘’](?!\w)""")
_APOSTROPHE = re.compile(
    r"(?<!\w)['‘’](?:\d\d(?:s|\b)|(?i:s|n|em|til|till|tis|twas|cause|bout)\b)|(?<=[sS\d])['’]|(?<=in)['’]|(?<=\bn)['’]"
)
"""As in the '90s, get 'em, the players' union, 6' tall and nothin'."""
_NOT_A_PAIR = re.compile(r"""(?<=\s[:;])[()](?!\w)|(?<=\s[:;]-)[()](?!\w)""")
"""The mouth of a smiley."""
_BEFORE_OPENING = "([{—–-/:\"“'‘"


def _opens(line: str, place: int) -> bool:
    if line[place] not in "\"'":
        return line[place] in "“‘([«"
    before, after = line[max(place - 1, 0) : place], line[place + 1 : place + 2]
    return not before.strip() or (before in _BEFORE_OPENING and after.isalnum())


def without_lone_marks(line: str) -> str:
    """Puts a letter in the place of each mark that the sentence splitter would wrongly pair with a later one.

    It ends no sentence inside a pair, so one apostrophe or unclosed mark would swallow all up to the next.
    """
    hidden: list[int] = []
    waiting: dict[str, list[int]] = {family: [] for family in _CLOSERS}
    characters = list(line)
    for place in (found.start() for found in _MARK.finditer(line)):
        opened = waiting[family := _FAMILIES[line[place]]]
        if _APOSTROPHE.match(line, place) or _NOT_A_PAIR.match(line, place):
            hidden.append(place)
        elif _opens(line, place):
            if opened and family not in "([":  # Only brackets nest.
                hidden.append(opened.pop())
            opened.append(place)
        elif opened:
            opened.pop()
        elif line[place] == family:
            characters[place] = "”"
    for place in hidden + [place for opened in waiting.values() for place in opened]:
        characters[place] = "x" if line[place + 1 : place + 2].islower() else "X"
    return "".join(characters)
