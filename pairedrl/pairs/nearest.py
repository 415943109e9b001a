"""Chooses the segment pairs of a topic that are scored when not all of them are."""

import numpy as np
from scipy import sparse

from pairedrl.text.vectors import best_of_each, distinct_pairs, dots, nearest, postings

_SHORTLIST = 4
"""So many times the wanted neighbours are found by their own words, before their documents have a say."""
_LARGE_CLUSTER = 16
_REFERENCE_RANK = 4
_FRACTION_OF_REFERENCE = 0.55
_SURELY_RELATED = 0.3
"""This cosine always suffices, so that a few reprints of an article do not hide all other reports from it."""


def _relatedness(documents: sparse.csr_matrix, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Returns the cosine of each pair of documents, or 0 if it is far below that of either one's near documents."""
    size = documents.shape[0]
    codes, which = np.unique(np.minimum(left, right) * size + np.maximum(left, right), return_inverse=True)
    ones, others = np.divmod(codes, size)
    cosines = dots(documents, ones, others)
    ends, values = np.concatenate([ones, others]), np.tile(cosines, 2)
    best = np.flatnonzero(np.tile(ones != others, 2))
    best = best[best_of_each(ends[best], values[best], _REFERENCE_RANK)]
    floors = np.full(size, _SURELY_RELATED)
    np.minimum.at(floors, ends[best], _FRACTION_OF_REFERENCE * values[best])
    return np.where(cosines >= np.maximum(floors[ones], floors[others]), cosines, 0)[which]


def nearest_pairs(
    segments: sparse.csr_matrix,
    documents: sparse.csr_matrix,
    document_of: np.ndarray,
    neighbours: int,
    *,
    only_across: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs each segment with itself, with the next of its document, and with its `neighbours` nearest.

    Nearness is the segments' cosine times their documents'. Alone, the first would pair any two reports of an
    earthquake; the second keeps to the same earthquake, which the model cannot tell from two segments. With
    `only_across`, a segment is paired only with its nearest in other documents.
    """
    size = len(document_of)
    left, right = nearest(segments, postings(segments), _SHORTLIST * neighbours + 1)
    other = document_of[left] != document_of[right] if only_across else left != right
    left, right = left[other], right[other]
    nearness = dots(segments, left, right) * _relatedness(documents, document_of[left], document_of[right])
    kept = best_of_each(left, nearness, neighbours)
    kept = kept[nearness[kept] > 0]
    if only_across:
        return distinct_pairs(left[kept], right[kept], size)
    every, followed = np.arange(size), np.flatnonzero(document_of[:-1] == document_of[1:])
    ones, others = [left[kept], every, followed], [right[kept], every, followed + 1]
    return distinct_pairs(np.concatenate(ones), np.concatenate(others), size)


def still_in_doubt(memberships: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Marks the items that lie in a large cluster that is under half of the one it was split from.

    A sample spread over that whole may have missed this piece, so it may still rest on a false edge.
    """
    sizes = np.bincount(memberships)[memberships]
    return (sizes >= _LARGE_CLUSTER) & (2 * sizes < np.bincount(earlier)[earlier])


def supporting_pairs(
    memberships: np.ndarray, segment_of: np.ndarray, scored: tuple[np.ndarray, np.ndarray], per_segment: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draws a random sample of the unscored segment pairs inside clusters, at most `per_segment` for each segment.

    Two groups that one false edge has joined draw each other's members, and the low scores part them again.
    """
    random, size = np.random.default_rng(0), int(segment_of.max(initial=0)) + 1
    by_cluster = np.argsort(memberships, kind="stable")
    starts, sizes = np.searchsorted(memberships[by_cluster], memberships), np.bincount(memberships)[memberships]
    # Twice as many are drawn as are kept, since some turn out to be scored.
    drawing = np.flatnonzero(sizes > 2).repeat(2 * per_segment)
    drawn = by_cluster[starts[drawing] + random.integers(sizes[drawing])]
    left, right = np.divmod(np.unique(segment_of[drawing].astype(np.int64) * size + segment_of[drawn]), size)
    known = scored[0].astype(np.int64) * size + scored[1]
    new = ~np.isin(np.minimum(left, right) * size + np.maximum(left, right), known[scored[1] < size])
    left, right = left[new], right[new]
    kept = best_of_each(left, random.random(len(left)), per_segment)
    return distinct_pairs(left[kept], right[kept], size)
