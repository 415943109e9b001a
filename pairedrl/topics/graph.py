"""Topics for a corpus too large for the silhouette search: average linkage along a graph of nearest documents.

With unit vectors, the mean cosine between two groups is the dot product of their sums over the product of their
sizes. So it is exact for any two groups, and the graph only says which groups are worth comparing. In each round,
every two groups that are each other's best match merge.
"""

import numpy as np
from scipy import sparse

from pairedrl.text.vectors import best_of_each, distinct_pairs, dots


def _mean_cosines(
    vectors: sparse.csr_matrix, memberships: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    size = len(memberships)
    members = np.flatnonzero(np.isin(memberships, np.concatenate([left, right]), kind="table"))
    weights = 1 / np.bincount(memberships, minlength=size)[memberships[members]]
    means = sparse.csr_matrix((weights.astype(np.float32), (memberships[members], members)), (size, size)) @ vectors
    means.sort_indices()
    return dots(means, left, right)


def _around_full_groups(
    left: np.ndarray, right: np.ndarray, sizes: np.ndarray, cap: int
) -> tuple[np.ndarray, np.ndarray]:
    """Adds edges among the groups that one full group turns away. They may know no other neighbour."""
    blocked = sizes[left] + sizes[right] > cap
    full = np.where(sizes[left] > sizes[right], left, right)[blocked]
    full, turned_away = np.divmod(np.unique(full * len(sizes) + (left + right)[blocked] - full), len(sizes))
    in_line = np.flatnonzero(full[:-1] == full[1:])
    return np.concatenate([left, turned_away[in_line]]), np.concatenate([right, turned_away[in_line + 1]])


def group_documents(
    vectors: sparse.csr_matrix, left: np.ndarray, right: np.ndarray, similarity: float, cap: int
) -> np.ndarray:
    """For each document, the first of its group. Groups merge above `similarity`, and hold at most `cap`."""
    size = vectors.shape[0]
    memberships, left, right = np.arange(size), left.astype(np.int64), right.astype(np.int64)
    settled: tuple[np.ndarray, ...] = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)
    while True:
        sizes = np.bincount(memberships, minlength=size)
        left, right = _around_full_groups(left[left != right], right[left != right], sizes, cap)
        allowed = (left != right) & (sizes[left] + sizes[right] <= cap)
        left, right = distinct_pairs(left[allowed], right[allowed], size)
        fresh = left, right, _mean_cosines(vectors, memberships, left, right)
        left, right, cosines = (np.concatenate(both) for both in zip(settled, fresh, strict=True))
        left, right, cosines = (each[cosines > similarity] for each in (left, right, cosines))
        if not len(left):
            return memberships
        # Both ends of an edge see it at the same rank, so the best edge of all is always chosen by both.
        ends = np.stack([left, right], axis=1).ravel()
        mutual = np.bincount(best_of_each(ends, cosines.repeat(2), 1) // 2, minlength=len(left)) == 2
        moved, merged = np.arange(size), np.zeros(size, bool)
        moved[right[mutual]] = left[mutual]
        merged[left[mutual]] = merged[right[mutual]] = True
        changed = merged[left] | merged[right]
        settled = left[~changed], right[~changed], cosines[~changed]
        memberships, left, right = moved[memberships], moved[left[changed]], moved[right[changed]]
