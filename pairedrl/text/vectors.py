"""Builds sparse TF-IDF vectors, and searches for the nearest ones at a cost that is linear in their number."""

from itertools import pairwise

import numpy as np
from scipy import sparse

POSTINGS = 256
"""A term leads only to the rows in which it weighs most. Unbounded, common terms would compare everything."""
_CHUNK_VALUES = 1 << 22
_BLOCK_PRODUCTS = 1 << 20


def count_terms(terms: np.ndarray, offsets: np.ndarray, width: int) -> sparse.csr_matrix:
    """Returns a matrix whose row i counts `terms[offsets[i]:offsets[i + 1]]`."""
    counts = sparse.csr_matrix((np.ones(len(terms), np.float32), terms, offsets), (len(offsets) - 1, width), copy=True)
    counts.sum_duplicates()
    return counts


def _row_of_value(matrix: sparse.csr_matrix) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def unit_rows(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    rows = _row_of_value(matrix)
    norms = np.sqrt(np.bincount(rows, matrix.data**2, minlength=matrix.shape[0]))
    values = (matrix.data / norms[rows]).astype(np.float32)
    return sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)


def weigh(counts: sparse.csr_matrix, rows_with_term: np.ndarray, rows: int) -> sparse.csr_matrix:
    """Returns unit vectors of (1 + log count) x log inverse frequency, with frequencies among `rows` rows."""
    weights = (1 + np.log(counts.data)) * np.log((1 + rows) / rows_with_term[counts.indices])
    return unit_rows(sparse.csr_matrix((weights, counts.indices, counts.indptr), counts.shape))


def tf_idf(terms: np.ndarray, offsets: np.ndarray) -> sparse.csr_matrix:
    """Returns the vectors of a collection that is all at hand."""
    vocabulary, numbered = np.unique(terms, return_inverse=True)
    counts = count_terms(numbered, offsets, max(len(vocabulary), 1))
    return weigh(counts, np.bincount(counts.indices), counts.shape[0])


def best_of_each(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Returns the positions of each group's `count` highest values. Among equals the earlier wins."""
    order = np.lexsort((-values, groups))
    ordered = groups[order]
    return order[np.arange(len(order)) - np.searchsorted(ordered, ordered) < count]


def heaviest(matrix: sparse.csr_matrix, count: int) -> sparse.csr_matrix:
    """Keeps only the `count` largest values of each row."""
    rows = _row_of_value(matrix)
    kept = np.sort(best_of_each(rows, matrix.data, count))
    return sparse.csr_matrix((matrix.data[kept], (rows[kept], matrix.indices[kept])), matrix.shape)


def postings(vectors: sparse.csr_matrix) -> sparse.csr_matrix:
    """Builds the index that `nearest` searches, which has a row per term."""
    return heaviest(vectors.T.tocsr(), POSTINGS)


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """Returns the positions of the `count` highest values above 0, ascending. Among equals the earlier wins."""
    if len(values) <= count or (lowest := np.partition(values, -count)[-count]) <= 0:
        return np.flatnonzero(values > 0)
    positions = np.flatnonzero(values >= lowest)
    if len(positions) == count:
        return positions
    return np.sort(positions[np.argsort(-values[positions], kind="stable")[:count]])


def nearest(queries: sparse.csr_matrix, index: sparse.csr_matrix, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns (query, indexed row) for the `count` rows most like each query. A row that shares no term is never found.

    The product is computed a bounded block of queries at a time.
    """
    products = np.bincount(_row_of_value(queries), np.diff(index.indptr)[queries.indices], queries.shape[0])
    ends = np.flatnonzero(np.diff(np.cumsum(products) // _BLOCK_PRODUCTS)) + 1
    found = []
    for first, last in pairwise([0, *ends, queries.shape[0]]):
        block = queries[first:last] @ index
        for start, end in pairwise(block.indptr.tolist()):
            found.append(block.indices[start:end][_highest(block.data[start:end], count)])
    rows = np.repeat(np.arange(len(found), dtype=np.int32), [len(each) for each in found])
    return rows, np.concatenate([np.empty(0, np.int32), *found], dtype=np.int32)


def dots(
    vectors: sparse.csr_matrix, left: np.ndarray, right: np.ndarray, others: sparse.csr_matrix | None = None
) -> np.ndarray:
    """Returns the dot products of rows `left[i]` and `right[i]`, in bounded pieces. `right` may index `others`."""
    others, products = vectors if others is None else others, np.zeros(len(left), vectors.dtype)
    ours, theirs = np.diff(vectors.indptr)[left], np.diff(others.indptr)[right]
    filled = np.flatnonzero((ours > 0) & (theirs > 0))
    cuts = np.flatnonzero(np.diff(np.cumsum((ours + theirs)[filled], dtype=np.int64) // _CHUNK_VALUES)) + 1
    for rows in np.split(filled, cuts) if len(filled) else ():
        products[rows] = vectors[left[rows]].multiply(others[right[rows]]) @ np.ones(vectors.shape[1], vectors.dtype)
    return products


def distinct_pairs(left: np.ndarray, right: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns each unordered pair once, the smaller first, in ascending order."""
    codes = np.sort(np.minimum(left, right).astype(np.int64) * size + np.maximum(left, right))
    return np.divmod(codes[np.diff(codes, prepend=-1) != 0], size)
