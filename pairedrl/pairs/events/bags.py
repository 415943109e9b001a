"""Fills the bags of weighted, hashed words for all the events of a document at once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pyarrow as pa

from pairedrl.model.segments import offsets_of, ranges
from pairedrl.text.english.calendar import MONTHS, WEEKDAYS
from pairedrl.text.english.stop_words import DOCUMENT_STOP_WORDS, MENTION_STOP_WORDS
from pairedrl.text.words import split_words, word_set
from pairedrl.vocabulary import ROLES

BAGS = ("lemma", "stem", "phrase", "before", "after", "near", "sentence", "names", "numbers", "calendar", *ROLES)
TERM_BITS = 24
"""A term's hash has so many bits. Those above them give its place in BAGS."""
_NEAR, _PHRASE, _STEM = 7, 4, 5
_STOP_WORDS = DOCUMENT_STOP_WORDS | MENTION_STOP_WORDS | word_set("i t n")
_CALENDAR = frozenset([*MONTHS, *WEEKDAYS])
_SIGN, _STOP, _PLAIN, _NUMBER, _NAME, _DATE = range(6)
Entries = tuple[Any, ...]
"""These are events, places in BAGS, hashes and weights. One value may stand for all."""


class Placed(NamedTuple):
    """Describes an event by the numbers of its head word, and of the first and the stop of the words around it."""

    head: int
    first: int
    stop: int
    lemma: str
    fillers: list[tuple[str, str]]
    """Each is a role and a wording."""


def _term(text: str) -> int:
    return crc32(text.encode(errors="replace")) % (1 << TERM_BITS)


@lru_cache(1 << 16)
def _described(form: str) -> tuple[int, int]:
    """Returns a word's sort, and the hash of its stem."""
    word = form.lower()
    if not word[0].isalnum() or word in _STOP_WORDS:
        sort = _STOP if word[0].isalnum() else _SIGN
    elif word[0].isdigit():
        sort = _NUMBER
    else:
        sort = _PLAIN if not form[0].isupper() else _DATE if word in _CALENDAR else _NAME
    return sort, _term(word[:_STEM])


@lru_cache(1 << 14)
def _stems(text: str) -> list[int]:
    return [stem for sort, stem in (_described(each.form) for each in split_words(text)) if sort >= _PLAIN]


def _columns(rows: Iterable[tuple[int, ...]], width: int) -> np.ndarray:
    return np.array(list(rows), np.int64).reshape(-1, width).T


def _within(places: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs each event with the rows of those ascending places that lie in its range."""
    starts = places.searchsorted(firsts)
    counts = (places.searchsorted(stops) - starts).clip(min=0)
    return np.arange(len(firsts)).repeat(counts), ranges(starts, counts)


def _entries(forms: Sequence[str], named: Sequence[tuple[int, str]], events: Sequence[Placed]) -> Iterator[Entries]:
    bag, lower, numbers = BAGS.index, [each.lower() for each in forms], np.arange(len(events))
    (sorts, stems), (heads, firsts, stops) = (
        _columns(map(_described, forms), 2),
        _columns((each[:3] for each in events), 3),
    )
    yield numbers, bag("lemma"), [_term(each.lemma) for each in events], 1
    yield numbers, bag("stem"), [_term(lower[each.head][: _STEM - 1]) for each in events], 1
    filling = (
        (at, bag(role), stem) for at, one in enumerate(events) for role, text in one.fillers for stem in _stems(text)
    )
    yield *_columns(filling, 3), 1

    words = np.flatnonzero(sorts != _SIGN)
    phrases = np.array([_term(f"{lower[one]} {lower[other]}") for one, other in pairwise(words.tolist())], np.int64)
    ours, rows = _within(words[:-1], np.maximum(heads - _PHRASE, firsts), stops.clip(max=heads + _PHRASE + 1))
    whole = words[rows + 1] < stops.clip(max=heads + _PHRASE + 1)[ours]
    yield ours[whole], bag("phrase"), phrases[rows[whole]], 1

    places, names = _columns(sorted((at, stem) for at, name in named for stem in _stems(name)), 2)
    ours, rows = _within(places, firsts, stops)
    yield ours, bag("names"), names[rows], 4 / (4 + abs(places[rows] - heads[ours]))

    # A word that fills its article, as a story's main name does, tells few of its events apart.
    counts, words = Counter(word[:_STEM] for word in lower), np.flatnonzero(sorts >= _PLAIN)
    rarities = np.array([counts[lower[at][:_STEM]] ** -0.3 for at in words.tolist()])
    ours, rows = _within(words, firsts, stops)
    ours, rows = (each[words[rows] != heads[ours]] for each in (ours, rows))
    at, rarity = words[rows], rarities[rows]
    distance, sort, terms = abs(at - heads[ours]), sorts[at], stems[at]
    nearness = 4 / (4 + distance)
    yield ours, bag("sentence"), terms, rarity
    yield ours[near := distance <= _NEAR], bag("near"), terms[near], (nearness * rarity)[near]
    sides = np.where(at < heads[ours], bag("before"), bag("after"))
    yield ours[near := distance <= 2], sides[near], terms[near], 1 / distance[near]
    yield ours[kept := sort == _NUMBER], bag("numbers"), [_term(lower[each]) for each in at[kept]], nearness[kept]
    yield ours[kept := sort == _NAME], bag("names"), terms[kept], nearness[kept]
    yield ours[kept := sort == _DATE], bag("calendar"), terms[kept], nearness[kept]


def bags_of(
    forms: Sequence[str], named: Sequence[tuple[int, str]], events: Sequence[Placed]
) -> tuple[pa.ListArray, pa.ListArray]:
    """Returns each event's terms in ascending order, and their weights up to 255.

    `forms` are the document's words, and `named` has the number of each that stands for a name, with that name.
    """
    codes = []
    for ours, bag, terms, weights in _entries(forms, named, events):
        whole = np.rint(255 * weights).clip(min=1).astype(np.int64)
        codes.append((ours << 32 | bag << TERM_BITS | np.asarray(terms, np.int64)) << 8 | whole)
    ordered = np.sort(np.concatenate(codes))
    heaviest = ordered[np.diff(ordered >> 8, append=-1) != 0]
    offsets = offsets_of(np.bincount(heaviest >> 40)).astype(np.int32)
    terms, weights = (heaviest >> 8).astype(np.int32), heaviest.astype(np.uint8)
    return pa.ListArray.from_arrays(offsets, terms), pa.ListArray.from_arrays(offsets, weights)
