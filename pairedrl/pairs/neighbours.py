"""Finds, for each of some vectors, those with which it has the highest dot products. Memory is linear in them.

The vectors hold whole numbers and are no longer than `LENGTH`. Every partial sum of a dot product then fits fp32
exactly, so neither the order of a sum nor the number of threads can change a neighbour.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from pairedrl.model.segments import ranges
from pairedrl.text.vectors import distinct_pairs

LENGTH = 2048
EXACT_UP_TO = 6_000
"""When more rows than this ask, an index is faster than all dot products."""
_VALUES_AT_ONCE = 1 << 22
_BLOCK = 32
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
        products[rows] = np.einsum("ij,ij->i", vectors.take(left[rows], 0), others.take(right[rows], 0))
    return products / LENGTH**2


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """Returns the columns of each row's highest values. They lie in the blocks with the highest maxima."""
    blocks = values.shape[1] // _BLOCK
    if blocks <= 2 * count:
        return values.argpartition(-count)[:, -count:]
    maxima = values[:, : blocks * _BLOCK].reshape(len(values), _BLOCK, blocks).max(axis=1)
    chosen = (maxima.argpartition(-count)[:, -count:, None] + blocks * np.arange(_BLOCK)).reshape(len(values), -1)
    columns = np.hstack([chosen, np.tile(np.arange(blocks * _BLOCK, values.shape[1]), (len(values), 1))])
    return np.take_along_axis(columns, np.take_along_axis(values, columns, 1).argpartition(-count)[:, -count:], 1)


def _by_all_pairs(vectors: np.ndarray, groups: np.ndarray, count: int, asking: np.ndarray) -> Iterator[Pairs]:
    step, count, order = max(_VALUES_AT_ONCE // 2 // len(vectors), 64), min(count, len(vectors)), groups.argsort()
    starts, stops = (groups[order].searchsorted(groups, side) for side in ("left", "right"))
    for rows in np.split(asking, range(step, len(asking), step)):
        products, sizes = vectors[rows] @ vectors.T, (stops - starts)[rows]
        products[np.arange(len(rows)).repeat(sizes), order[ranges(starts[rows], sizes)]] = -np.inf
        yield rows.repeat(count), _highest(products, count).ravel()


def _by_index(vectors: np.ndarray, groups: np.ndarray, count: int, waiting: np.ndarray) -> Iterator[Pairs]:
    """Searches an approximate index. It uses one thread, since the graph depends on the order in which rows enter it.

    A row whose own group crowds out the others asks again, for more.
    """
    from usearch.index import Index

    index = Index(
        ndim=vectors.shape[1], metric="ip", dtype="i8", connectivity=12, expansion_add=48, expansion_search=32
    )
    small = np.rint(vectors * (127 / max(np.abs(vectors).max(), 1))).astype(np.int8)
    index.add(np.arange(len(vectors)), small, threads=1)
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


def neighbours(
    vectors: np.ndarray,
    groups: np.ndarray,
    count: int,
    exact_up_to: int = EXACT_UP_TO,
    asking: np.ndarray | None = None,
) -> Pairs:
    """Pairs each row, or each of those `asking`, with its `count` nearest in other groups.

    A pair comes once, the smaller row first.
    """
    asking = np.arange(len(vectors)) if asking is None else asking
    if len(vectors) < 2 or not len(asking):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    search = _by_all_pairs if len(asking) <= exact_up_to else _by_index
    left, right = map(np.concatenate, zip(*search(vectors, groups, count, asking), strict=True))
    across = groups[left] != groups[right]
    return distinct_pairs(left[across], right[across], len(vectors))
