"""Hashes a text's words into terms, which any worker computes alike with no shared vocabulary."""

import re
from collections.abc import Iterable
from zlib import crc32

import numpy as np

TERMS = 1 << 22
WORD = re.compile(r"\w\w+")
NAME, NUMBER, IN_TITLE = 1, 2, 4
PLACE = 8
"""A term's *marks* add up those three flags, and this times the logarithm of the place where it first stands."""
_HEADLINE = re.compile(r"\s*(\S[^\n]{0,199})\n\s*\S")


def hashed(words: Iterable[str]) -> np.ndarray:
    """Returns a number below TERMS for each word, whatever its case."""
    return (np.fromiter(map(crc32, map(str.encode, map(str.lower, words))), np.uint32) % TERMS).astype(np.int32)


def terms_of(text: str) -> np.ndarray:
    """Returns the term of each word, in ascending order."""
    return np.sort(hashed(WORD.findall(text)))


def marked_terms(text: str, title: str | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns a document's distinct terms in ascending order, how often its text has each, and their marks.

    Without a `title`, a short first line is one. A name is a word that never lacks its capital outside the title.
    """
    headline = None if title else _HEADLINE.match(text)
    heading = WORD.findall(headline[1] if headline else title or "")
    words = heading + WORD.findall(text, headline.end(1) if headline else 0)
    terms, first, which = np.unique(hashed(words), return_index=True, return_inverse=True)
    initials = np.array(words, "U1")

    def count(rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(terms))

    is_name = count(which[~np.char.isupper(initials)]) == 0
    is_name &= count(which[len(heading) :]) > 0
    marks = NAME * is_name + NUMBER * np.char.isdigit(initials[first]) + IN_TITLE * (first < len(heading))
    marks += PLACE * np.log2(first + 1).astype(int)
    return terms, count(which if headline else which[len(heading) :]), marks.astype(np.uint8)
