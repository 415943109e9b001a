"""Finds, for each of some vectors, those with which it has the highest dot products. Memory is linear in them.

The vectors hold whole numbers and are no longer than `LENGTH`. Every partial sum of a dot product then fits fp32
exactly, so neither the order of a sum nor the number of threads can change a neighbour.
"""

from typing import Any

import numpy as np

from pairedrl.text.vectors import best_of_each, distinct_pairs

LENGTH = 2048
EXACT_UP_TO = 30_000
"""Rows. Beyond that an index is faster than all dot products."""
_VALUES_AT_ONCE = 1 << 22
_SHORTLIST = 2
"""The index is asked for so many times the wanted rows, since some will be of the row's own group."""


def whole_numbers(vectors: np.ndarray) -> np.ndarray:
    """Vectors of at most length 1, as `neighbours` takes them."""
    return np.rint(vectors * np.float32(LENGTH)).astype(np.float32)


def dots(vectors: np.ndarray, left: np.ndarray, right: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """Of rows `left[i]` and `right[i]`, on the scale on which `LENGTH` is 1. `right` may be rows of `others`."""
    others = vectors if others is None else others
    step, products = max(_VALUES_AT_ONCE // 16 // max(vectors.shape[1], 1), 1), np.empty(len(left))
    for at in range(0, len(left), step):
        rows = slice(at, at + step)
        products[rows] = np.einsum("ij,ij->i", vectors[left[rows]], others[right[rows]])
    return products / LENGTH**2


def _by_all_pairs(vectors: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    step, found = max(_VALUES_AT_ONCE // len(vectors), 1), np.empty((len(vectors), count), np.int64)
    for rows in (slice(at, at + step) for at in range(0, len(vectors), step)):
        products = vectors[rows] @ vectors.T
        products[groups[rows, None] == groups] = -np.inf
        found[rows] = products.argpartition(-count)[:, -count:]
    return found


def _by_index(vectors: np.ndarray, count: int) -> np.ndarray:
    """One thread, since the graph depends on the order in which rows enter it. A row stands in for any not found."""
    from usearch.index import Index

    index, rows = Index(ndim=vectors.shape[1], metric="ip", dtype="i8"), np.arange(len(vectors))
    small = np.rint(vectors * (127 / max(np.abs(vectors).max(), 1))).astype(np.int8)
    index.add(rows, small, threads=1)
    found: Any = index.search(small, count, threads=1)
    return np.where(np.arange(count) < found.counts[:, None], found.keys.astype(np.int64), rows[:, None])


def neighbours(
    vectors: np.ndarray, groups: np.ndarray, count: int, exact_up_to: int = EXACT_UP_TO
) -> tuple[np.ndarray, np.ndarray]:
    """Each row with its `count` nearest in other groups. A pair comes once, the smaller row first."""
    size = len(vectors)
    if size < 2:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    exact = size <= exact_up_to
    found = _by_all_pairs(vectors, groups, min(count, size)) if exact else _by_index(vectors, _SHORTLIST * count)
    left, right = np.arange(size).repeat(found.shape[1]), found.ravel()
    kept = np.flatnonzero(groups[left] != groups[right])
    if not exact:
        kept = kept[best_of_each(left[kept], dots(vectors, left[kept], right[kept]), count)]
    return distinct_pairs(left[kept], right[kept], size)
