"""Chooses the segment pairs of one topic to train on."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import sparse
from scipy.special import expit

from pairedrl.model.segments import UNKNOWN, Segments
from pairedrl.pairs.neighbours import dots, neighbours, whole_numbers
from pairedrl.pairs.tiles import triangle
from pairedrl.training.known import FULLY_LABELLED, GoldLabels, known_pairs
from pairedrl.vocabulary import KINDS

_MOST_CANDIDATES = 2_000_000
"""A topic with more pairs than this draws its negatives from a random subset of this size."""
_NEIGHBOURS, _STEEPNESS, _MIDDLE = 24, 6.0, 0.65
"""These shape the doubt. It is gentler than in `resolve`, since the reader may have learnt these very documents."""
_CHECKED_AT_ONCE = 50_000


@dataclass(frozen=True)
class Sampling:
    unlinked_per_linked: float | None
    """None keeps every pair of a subtopic."""
    sibling_per_linked: float
    max_per_topic: int | None
    doubtful_per_linked: float = 0
    changed_per_linked: float = 0


def _linked(segments: Segments) -> np.ndarray:
    """Returns the pairs that have a coreferring mention pair, coded as row * len(segments) + column."""
    gold = np.where(segments.gold == UNKNOWN, segments.keys, segments.gold)
    rows, clusters = segments.segment_of_mention(), np.unique(gold, return_inverse=True)[1]
    holds = sparse.csr_array((np.ones(len(rows)), (rows, clusters)))
    shared = sparse.triu(holds @ holds.T, 1).tocoo()
    alone = np.flatnonzero(holds.max(axis=1).toarray().ravel() > 1)
    return np.union1d(shared.row.astype(np.int64) * len(segments) + shared.col, alone * (len(segments) + 1))


def _comparable(segments: Segments, random: np.random.Generator, *, every: bool) -> np.ndarray:
    """Returns the pairs that have at least one mention pair, coded as in `_linked`."""
    size = len(segments)
    if every or triangle(size) <= _MOST_CANDIDATES:
        rows, columns = np.triu_indices(size)
    else:
        rows, columns = np.sort(random.integers(size, size=(2, _MOST_CANDIDATES)), axis=0)
    counts = segments.mention_counts()
    usable = (counts[rows] * (counts[columns] - (rows == columns)[:, None])).any(axis=1)
    return np.unique(rows[usable] * size + columns[usable])


def _with_known_pair(segments: Segments, labels: GoldLabels | None, codes: np.ndarray) -> np.ndarray:
    """Keeps those of these pairs, coded as in `_linked`, of whose mention pairs the labels decide at least one."""
    if labels is None or (labels.sheets == FULLY_LABELLED).all():
        return codes
    kept = np.zeros(len(codes), bool)
    for start in range(0, len(codes), _CHECKED_AT_ONCE):
        pairs, left, right = segments.mention_pairs(*np.divmod(codes[start : start + _CHECKED_AT_ONCE], len(segments)))
        kept[start + pairs[known_pairs(labels, left, right)]] = True
    return np.asarray(codes[kept])


def _doubtful(segments: Segments, vectors: np.ndarray, count: float, random: np.random.Generator) -> np.ndarray:
    """Draws pairs across documents by the vectors' doubt about their mention pairs, coded as in `_linked`."""
    rows, codes, doubts = segments.segment_of_mention(), [], []
    for kind in range(len(KINDS)):
        of_kind, units = rows[segments.kinds == kind], whole_numbers(vectors[segments.kinds == kind])
        left, right = neighbours(units, segments.documents[of_kind], _NEIGHBOURS)
        chances = expit(_STEEPNESS * (dots(units, left, right) - _MIDDLE))
        codes.append(of_kind[left] * len(segments) + of_kind[right])
        doubts.append(chances * (1 - chances))
    pairs, which = np.unique(np.concatenate(codes), return_inverse=True)
    weights = np.bincount(which, np.concatenate(doubts))
    if count >= len(pairs):
        return pairs
    return np.asarray(random.choice(pairs, ceil(count), replace=False, p=weights / weights.sum()))


def sample_pairs(
    segments: Segments,
    subtopics: np.ndarray,
    sampling: Sampling,
    random: np.random.Generator,
    vectors: np.ndarray | None = None,
    labels: GoldLabels | None = None,
    asked: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows and columns of every linked pair in a subtopic, some unlinked ones, and some across subtopics.

    With the reader's `vectors`, also some about which those are in doubt. The pairs `asked`, coded as in
    `_linked`, take the place of those. With `labels`, none is returned that they leave unknown.
    """

    def draw(codes: np.ndarray, count: float | None) -> np.ndarray:
        return codes if count is None or count >= len(codes) else random.choice(codes, ceil(count), replace=False)

    def inside(codes: np.ndarray) -> np.ndarray:
        return np.asarray(subtopics[codes // len(segments)] == subtopics[codes % len(segments)])

    linked = _with_known_pair(segments, labels, _linked(segments))
    linked = linked[inside(linked)]
    rest = np.setdiff1d(_comparable(segments, random, every=sampling.unlinked_per_linked is None), linked)
    rest = _with_known_pair(segments, labels, rest)
    if asked is not None and sampling.max_per_topic:  # A budget is smaller than the links of a large event.
        ratios = sampling.doubtful_per_linked + (sampling.unlinked_per_linked or 0)
        linked = draw(linked, sampling.max_per_topic / (1 + ratios))
    base = max(len(linked), 1)
    unlinked = None if sampling.unlinked_per_linked is None else base * sampling.unlinked_per_linked
    chosen = [linked, draw(rest[inside(rest)], unlinked), draw(rest[~inside(rest)], base * sampling.sibling_per_linked)]
    if asked is not None:
        doubtful = _with_known_pair(segments, labels, np.setdiff1d(asked, linked))
        chosen.append(draw(doubtful, base * sampling.doubtful_per_linked))
    elif vectors is not None:
        doubtful = _doubtful(segments, vectors, base * sampling.doubtful_per_linked, random)
        chosen.append(_with_known_pair(segments, labels, doubtful))
    return np.divmod(np.sort(draw(np.concatenate(chosen), sampling.max_per_topic)), len(segments))


def linked_among(segments: Segments, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns the positions of those of these pairs that have a coreferring mention pair."""
    return np.flatnonzero(np.isin(first * len(segments) + second, _linked(segments)))
