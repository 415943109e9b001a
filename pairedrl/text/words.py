"""Cuts text into words, so that a tokenised corpus and running text look the same to a model."""

import re
import unicodedata
from typing import NamedTuple

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"
_LETTER = rf"(?:[^\W_]|[\u0300-\u036f{_INVISIBLE}])"
# Treebanks write "do n't", ``quotes'' and -LRB-; the first three branches cut running text the same way.
_WORD = re.compile(rf"{_LETTER}+(?=n['’]t\b)|``|''|-[LR][RSC]B-|{_LETTER}+|\S")
_PLAIN = str.maketrans({"‘": "'", "’": "'", "`": "'", "“": '"', "”": '"'} | dict.fromkeys(_INVISIBLE))
_TREEBANK = {"''": '"', "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


class Word(NamedTuple):
    start: int
    end: int
    form: str
    """This has composed accents and plain quotes, and no invisible characters."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def split_words(text: str, start: int = 0, end: int | None = None) -> list[Word]:
    """Returns the runs of letters and digits, and every other visible character alone, with offsets into `text`."""
    words = []
    for match in _WORD.finditer(text, start, len(text) if end is None else end):
        form = match.group()
        if not (form.isascii() and form.isalnum()):
            form = unicodedata.normalize("NFC", form.translate(_PLAIN))
            form = _TREEBANK.get(form, form)
        if form:
            words.append(Word(match.start(), match.end(), form))
    return words
