"""Cuts text into words, so that a tokenised corpus and running text look the same to a model."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"
_LETTER = rf"(?:[^\W_]|[\u0300-\u036f{_INVISIBLE}])"
# Treebanks write "do n't", ``quotes'' and -LRB-; the first three branches cut running text the same way.
_UNUSUAL = rf"{_LETTER}+(?=n['’]t\b)|``|''|-[LR][RSC]B-|{_LETTER}+|\S"
_WORD = re.compile(rf"([A-Za-z0-9]++(?=[\s,.]|\Z)|[,.])|{_UNUSUAL}")
"""The group matches what most words are, and what needs no normalising."""
_PLAIN = str.maketrans({"‘": "'", "’": "'", "`": "'", "“": '"', "”": '"'} | dict.fromkeys(_INVISIBLE))
_TREEBANK = {"''": '"', "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


class Word(NamedTuple):
    start: int
    end: int
    form: str
    """This has composed accents and plain quotes, and no invisible characters."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


@lru_cache(1 << 12)
def _normalised(form: str) -> str:
    form = unicodedata.normalize("NFC", form.translate(_PLAIN))
    return _TREEBANK.get(form, form)


def split_words(text: str, start: int = 0, end: int | None = None) -> list[Word]:
    """Returns the runs of letters and digits, and every other visible character alone, with offsets into `text`."""
    words = []
    for match in _WORD.finditer(text, start, len(text) if end is None else end):
        if not (form := match[1]):
            form = _normalised(match[0])
        if form:
            words.append(tuple.__new__(Word, (*match.span(), form)))  # The usual constructor takes twice as long.
    return words
