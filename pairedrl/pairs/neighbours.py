"""Finds, for each of some vectors, those with which it has the highest dot products. Memory is linear in them.

The vectors hold whole numbers and are no longer than `LENGTH`. Every partial sum of a dot product then fits fp32
exactly, so neither the order of a sum nor the number of threads can change a neighbour.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from pairedrl.text.vectors import distinct_pairs

LENGTH = 2048
EXACT_UP_TO = 10_000
"""For more rows than this, an index is faster than all dot products."""
_VALUES_AT_ONCE = 1 << 22
_SHORTLISTS = 2, 8, 64
"""The index is asked for so many times the wanted rows, since some will be of the row's own group."""
Pairs = tuple[np.ndarray, np.ndarray]


def whole_numbers(vectors: np.ndarray) -> np.ndarray:
    """Scales and rounds vectors of at most length 1 to the form that `neighbours` takes."""
    return np.rint(vectors * np.float32(LENGTH)).astype(np.float32)


def directions(vectors: np.ndarray) -> np.ndarray:
    """Returns vectors of any length as `whole_numbers` of length 1."""
    return whole_numbers(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))


def membership(groups: np.ndarray) -> sparse.csr_matrix:
    """Returns the matrix that sums the rows of each group. `groups` numbers them from 0."""
    return sparse.csr_matrix((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def dots(vectors: np.ndarray, left: np.ndarray, right: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """Returns the dot products of rows `left[i]` and `right[i]`, with `LENGTH` as 1. `right` may index `others`."""
    others = vectors if others is None else others
    step, products = max(_VALUES_AT_ONCE // 16 // max(vectors.shape[1], 1), 1), np.empty(len(left))
    for at in range(0, len(left), step):
        rows = slice(at, at + step)
        products[rows] = np.einsum("ij,ij->i", vectors[left[rows]], others[right[rows]])
    return products / LENGTH**2


def _by_all_pairs(vectors: np.ndarray, groups: np.ndarray, count: int) -> Iterator[Pairs]:
    step, count = max(_VALUES_AT_ONCE // len(vectors), 1), min(count, len(vectors))
    for at in range(0, len(vectors), step):
        products = vectors[at : at + step] @ vectors.T
        products[groups[at : at + step, None] == groups] = -np.inf
        yield np.arange(at, at + len(products)).repeat(count), products.argpartition(-count)[:, -count:].ravel()


def _by_index(vectors: np.ndarray, groups: np.ndarray, count: int) -> Iterator[Pairs]:
    """Searches an approximate index. It uses one thread, since the graph depends on the order in which rows enter it.

    A row whose own group crowds out the others asks again, for more.
    """
    from usearch.index import Index

    index, waiting = Index(ndim=vectors.shape[1], metric="ip", dtype="i8"), np.arange(len(vectors))
    small = np.rint(vectors * (127 / max(np.abs(vectors).max(), 1))).astype(np.int8)
    index.add(waiting, small, threads=1)
    for asked in (times * count for times in _SHORTLISTS):
        short = []
        for rows in np.array_split(waiting, len(waiting) * asked // _VALUES_AT_ONCE + 1):
            queries = small[np.append(rows, 0)]  # The result for one row alone would come in another form.
            found: Any = index.search(queries, asked, threads=1)
            there = np.arange(asked) < found.counts[:-1, None]
            keys = np.where(there, found.keys[:-1].astype(np.int64), rows[:, None])
            others = groups[keys] != groups[rows, None]
            done = (2 * others.sum(axis=1) >= count) | ~there[:, -1] | (asked == _SHORTLISTS[-1] * count)
            at, ranks = np.nonzero(others & (others.cumsum(axis=1) <= count) & done[:, None])
            yield rows[at], keys[at, ranks]
            short.append(rows[~done])
        if not len(waiting := np.concatenate(short)):
            return


def neighbours(vectors: np.ndarray, groups: np.ndarray, count: int, exact_up_to: int = EXACT_UP_TO) -> Pairs:
    """Pairs each row with its `count` nearest in other groups. A pair comes once, the smaller row first."""
    if len(vectors) < 2:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    search = _by_all_pairs if len(vectors) <= exact_up_to else _by_index
    left, right = map(np.concatenate, zip(*search(vectors, groups, count), strict=True))
    across = groups[left] != groups[right]
    return distinct_pairs(left[across], right[across], len(vectors))
