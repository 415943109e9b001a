"""Codes mentions as one tag per word: outside, or the beginning or the inside of a mention of some kind."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pairedrl.text.subwords import SubwordTokenizer, cut_points
from pairedrl.vocabulary import KINDS, Kind

TAGS = 1 + 2 * len(KINDS)
"""0 is outside. Kind k begins with 1 + 2k and goes on with 2 + 2k."""
SHAPES = 5
_MOST_SUBWORDS = 126


class Found(NamedTuple):
    start: int
    end: int
    kind: Kind


@dataclass(frozen=True)
class Words:
    """Holds a sentence, or a piece of an over-long one, as the tagger reads it. All but `ids` have a row per word."""

    ids: np.ndarray
    """These include the encoder's special tokens."""
    first_subwords: np.ndarray
    shapes: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def _shape(word: str) -> int:
    """Numbers a word's shape by its capitals and digits, which an uncased encoder cannot see for itself."""
    if word.isupper() or word[0].isupper():
        return 1 + (word.isupper() and len(word) > 1)
    return 3 if word[0].isdigit() else 0 if word[0].isalpha() else 4


def read_words(sentence: str, tokenizer: SubwordTokenizer, template: list[int | None]) -> Iterator[Words]:
    subwords = tokenizer.encode(sentence, (0, len(sentence)))
    for start, end in pairwise(cut_points(subwords.opens_word, _MOST_SUBWORDS)):
        piece = subwords[start:end]
        if len(firsts := np.flatnonzero(piece.opens_word)):
            starts, ends = piece.starts[firsts], piece.ends[np.append(firsts[1:], len(piece)) - 1]
            ids = np.concatenate([piece.ids if special is None else [special] for special in template])
            shapes = np.array([_shape(sentence[a:b]) for a, b in zip(starts, ends, strict=True)])
            yield Words(ids, firsts + template.index(None), shapes, starts, ends)


def to_tags(words: Words, mentions: Iterable[Found]) -> np.ndarray:
    """Returns a tag for each word. Tags cannot nest, so of two mentions that overlap the shorter is kept."""
    tags = np.zeros(len(words.starts), np.int64)
    for start, end, kind in sorted(mentions, key=lambda each: (each.end - each.start, each)):
        first, stop = np.searchsorted(words.ends, start, side="right"), np.searchsorted(words.starts, end)
        if first < stop and not tags[first:stop].any():
            tags[first:stop] = 2 + 2 * KINDS.index(kind)
            tags[first] -= 1
    return tags


def to_targets(words: Words, mentions: Iterable[Found]) -> np.ndarray:
    """Returns the [word, tag] distribution that puts all its weight on the tags of these mentions."""
    return np.eye(TAGS, dtype=np.float32)[to_tags(words, mentions)]


def best_tags(scores: np.ndarray) -> list[int]:
    """Returns Viterbi's best path through [word, tag] log-probabilities, on which every mention has a beginning."""
    moves = np.zeros((TAGS, TAGS))
    for inside in range(2, TAGS, 2):
        moves[:, inside] = -np.inf
        moves[inside - 1 : inside + 1, inside] = 0
    totals, earlier = moves[0] + scores[0], []
    for row in scores[1:]:
        paths = totals[:, None] + moves
        earlier.append(paths.argmax(axis=0))
        totals = paths.max(axis=0) + row
    tags = [int(totals.argmax())]
    for choices in reversed(earlier):
        tags.append(int(choices[tags[-1]]))
    return tags[::-1]


def from_tags(words: Words, tags: Iterable[int]) -> list[Found]:
    found: list[Found] = []
    for start, end, tag in zip(words.starts.tolist(), words.ends.tolist(), tags, strict=True):
        if tag % 2:
            found.append(Found(start, end, KINDS[tag // 2]))
        elif tag:
            found[-1] = found[-1]._replace(end=end)
    return found
