"""Finds the known documents that are nearest to new ones."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

_QUERIES_AT_ONCE = 128


def nearest_rows(
    queries: sparse.csr_matrix, by_term: sparse.csr_matrix, count: int
) -> Iterator[list[tuple[float, int]]]:
    """Yields for each query the cosines and rows of its nearest, the nearest first."""
    for first in range(0, queries.shape[0], _QUERIES_AT_ONCE):
        block = queries[first : first + _QUERIES_AT_ONCE] @ by_term
        for start, end in zip(block.indptr[:-1], block.indptr[1:], strict=True):
            cosines, rows = block.data[start:end], block.indices[start:end]
            best = np.argpartition(-cosines, count)[:count] if len(rows) > count else slice(None)
            yield sorted(zip(cosines[best].tolist(), rows[best].tolist(), strict=True), reverse=True)


def _only(vectors: sparse.csr_matrix, terms: np.ndarray) -> sparse.csr_matrix:
    """Keeps the columns of these sorted terms. SciPy's own indexing would walk through every possible term."""
    columns = np.searchsorted(terms, vectors.indices)
    values = np.where(np.append(terms, -1)[columns] == vectors.indices, vectors.data, 0)
    return sparse.csr_matrix((values, columns, vectors.indptr), (vectors.shape[0], len(terms) + 1))


def nearest_known(new: sparse.csr_matrix, known: sparse.csr_matrix, count: int) -> np.ndarray:
    """Returns the rows of the known documents that are among the `count` nearest of any new one."""
    if known.shape[0] <= count:
        return np.arange(known.shape[0])
    terms, rows = np.unique(new.indices), set[int]()
    for nearest in nearest_rows(_only(new, terms), _only(known, terms).T.tocsr(), count):
        rows.update([row for _, row in nearest], range(count - len(nearest)))
    return np.array(sorted(rows))
