"""Chooses the segment pairs of one topic to train on."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import sparse

from pairedrl.model.segments import Segments
from pairedrl.pairs.tiles import triangle

_MOST_CANDIDATES = 2_000_000
"""A topic with more pairs than this draws its negatives from a random subset of this size."""


@dataclass(frozen=True)
class Sampling:
    unlinked_per_linked: float | None
    """None keeps every pair of a subtopic."""
    sibling_per_linked: float
    max_per_topic: int | None


def _linked(segments: Segments) -> np.ndarray:
    """Pairs with a coreferring mention pair, coded as row * len(segments) + column."""
    rows, clusters = segments.segment_of_mention(), np.unique(segments.gold, return_inverse=True)[1]
    holds = sparse.csr_array((np.ones(len(rows)), (rows, clusters)))
    shared = sparse.triu(holds @ holds.T, 1).tocoo()
    alone = np.flatnonzero(holds.max(axis=1).toarray().ravel() > 1)
    return np.union1d(shared.row.astype(np.int64) * len(segments) + shared.col, alone * (len(segments) + 1))


def _comparable(segments: Segments, random: np.random.Generator, *, every: bool) -> np.ndarray:
    """Pairs with at least one mention pair, coded likewise."""
    size = len(segments)
    if every or triangle(size) <= _MOST_CANDIDATES:
        rows, columns = np.triu_indices(size)
    else:
        rows, columns = np.sort(random.integers(size, size=(2, _MOST_CANDIDATES)), axis=0)
    counts = segments.mention_counts()
    usable = (counts[rows] * (counts[columns] - (rows == columns)[:, None])).any(axis=1)
    return np.unique(rows[usable] * size + columns[usable])


def sample_pairs(
    segments: Segments, subtopics: np.ndarray, sampling: Sampling, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of every linked pair in a subtopic, some unlinked ones, and some across subtopics."""

    def draw(codes: np.ndarray, count: float | None) -> np.ndarray:
        return codes if count is None or count >= len(codes) else random.choice(codes, ceil(count), replace=False)

    def inside(codes: np.ndarray) -> np.ndarray:
        return np.asarray(subtopics[codes // len(segments)] == subtopics[codes % len(segments)])

    linked = _linked(segments)
    linked = linked[inside(linked)]
    rest = np.setdiff1d(_comparable(segments, random, every=sampling.unlinked_per_linked is None), linked)
    base = max(len(linked), 1)
    unlinked = None if sampling.unlinked_per_linked is None else base * sampling.unlinked_per_linked
    chosen = [linked, draw(rest[inside(rest)], unlinked), draw(rest[~inside(rest)], base * sampling.sibling_per_linked)]
    return np.divmod(np.sort(draw(np.concatenate(chosen), sampling.max_per_topic)), len(segments))
