"""Cuts a text into clauses, and gives each the keys by which other documents can be found to have it.

A clause is roughly a sentence or a line. They are cut here by a simple rule, since a document's given sentences need
not cover its footer, and since the same text must be cut the same way in every document.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby
from typing import Literal, NamedTuple

from pairedrl.text.english.calendar import ANY_MONTH, ANY_SHORT_MONTH
from pairedrl.text.english.stop_words import FUNCTION_WORDS

_BREAK = re.compile(
    r"""[.!?…] (?<!\b[A-Za-z]\.) (?<!\b[A-Z][a-z]\.) (?:\ ?['"’”)\]])*+ (?:\s++ (?![a-z]) | (?=[A-Z][a-z]+\ ))
      | [.!?] (?<=\w{4}.) \s++  # after a whole word, even a small letter starts a sentence
      | (?<![a-z,\r]) \r?\n \s*+ | \n (?=http|[^a-z]) \s*+  # a line, unless it was wrapped
      | [|•·] \s++""",
    re.VERBOSE,
)
_TOKEN = re.compile(r"\S+")
_WORD = re.compile(r"\w(?:.*\w)?|©")
_ADDRESS = re.compile(r"^http|://|^www\.|@|\.\w+/")
_DATE = re.compile(
    r"\d|^(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
    rf"|{ANY_MONTH}|{ANY_SHORT_MONTH}|Sept|[ap]\.m|pm|[AP]\.?M)$"
)
_EDGE_CLAUSES = 12
"""So far from either end of a text, a header or footer may have been joined to a sentence by only a space."""
_JOINED_WORDS = 60
_NAME_WORDS = 5


class Word(NamedTuple):
    form: str
    kind: Literal["plain", "name", "slot"]
    """A slot is a date, a number or an address. All slots have one form, since they change from page to page."""


_SLOT = Word("0", "slot")


@lru_cache(1 << 16)
def _word(token: str) -> Word | None:
    if not (found := _WORD.search(token)):
        return None
    if _ADDRESS.search(token) or _DATE.search(found[0]):
        return _SLOT
    return Word(found[0].lower().replace("’", "'"), "name" if found[0][0].isupper() else "plain")


def words_of(tokens: Iterable[str]) -> list[Word]:
    return list(filter(None, map(_word, tokens)))


def _key(forms: Sequence[str]) -> int:
    wording = " ".join(form for form, _ in groupby(forms))
    return int.from_bytes(blake2b(wording.encode(), digest_size=8).digest()) >> 1


def _nameless(words: Sequence[Word]) -> list[int]:
    """Returns the key of a wording with its names masked, if enough is left. Bylines then match whoever signs them."""
    is_byline = words[0].form == "by"
    if len(words) < 3 or not (is_byline or sum(word.kind == "plain" for word in words) >= 2):
        return []
    forms = [form if kind == "plain" else "N" for form, kind in words]
    if is_byline or words[1].kind == "plain":  # Any first word has a capital.
        forms[0] = words[0].form
    return [_key(forms)] if "N" in forms else []


class Clause(NamedTuple):
    start: int
    end: int
    words: list[Word]

    @property
    def length(self) -> int:
        return len(self.words) - self.words.count(_SLOT)

    @property
    def keys(self) -> list[int]:
        return [_key([word.form for word in self.words]), *_nameless(self.words)] if self.length else []

    def ends(self, *, first: bool) -> Iterator[tuple[int, int]]:
        """Yields each word at which another text may begin, with a key of the words before it, or else from it on."""
        words, size = self.words, len(self.words)
        for at in range(1, min(size, _JOINED_WORDS)) if first else range(max(size - _JOINED_WORDS, 1), size):
            before, word = words[at - 1 : at + 1]
            if word.kind == "plain" or before.form in FUNCTION_WORDS or before == word == _SLOT:
                continue
            end = words[:at] if first else words[at:]
            may_split_a_name = not first and before.kind == word.kind == "name"
            if len(end) - end.count(_SLOT) > (_NAME_WORDS if may_split_a_name else 1):
                yield at, _key([each.form for each in end])
                # A changing name could run on into the other text, so it may not stand at the joint.
                if before.kind != "name" if first else word.form == "by" or end[1].kind == "plain":
                    yield from ((at, key) for key in _nameless(end))

    def cut(self, text: str, at: int) -> tuple["Clause", "Clause"]:
        """Cuts the clause in two before the word with this number."""
        start = [token.start() for token in _TOKEN.finditer(text, self.start, self.end) if _word(token[0])][at]
        end = self.start + len(text[self.start : start].rstrip())
        return Clause(self.start, end, self.words[:at]), Clause(start, self.end, self.words[at:])


def clauses_of(text: str) -> list[Clause]:
    """Returns the clauses of a text that have a word."""
    clauses, start = [], len(text) - len(text.lstrip())
    for end in (*(found.end() for found in _BREAK.finditer(text, start)), len(text)):
        if words := words_of((piece := text[start:end].rstrip()).split()):
            clauses.append(Clause(start, start + len(piece), words))
        start = end
    return clauses


def keys_of(text: str) -> set[int]:
    clauses = clauses_of(text)
    headers = (key for clause in clauses[:_EDGE_CLAUSES] for _, key in clause.ends(first=True))
    footers = (key for clause in clauses[-_EDGE_CLAUSES:] for _, key in clause.ends(first=False))
    return {*(key for clause in clauses for key in clause.keys), *headers, *footers}
