"""Average linkage when only some pairs are scored. An unscored pair is unknown, so the mean leaves it out.

The mean between a merged cluster and a third lies between its parts' means, or equals the only one there is.
A merge therefore never makes a better match for anyone, and a nearest-neighbour chain finds the same clusters as
always merging the best pair. Memory is linear in the scored pairs.
"""

import numpy as np


class _Clusters:
    """Each cluster's links, as rows of: an item at the other end, the sum of scores, their number."""

    def __init__(self, size: int, left: np.ndarray, right: np.ndarray, scores: np.ndarray) -> None:
        self.memberships = np.arange(size)
        self._members = [[item] for item in range(size)]
        ends = np.concatenate([left, right])
        order = np.argsort(ends, kind="stable")
        links = np.ones((3, len(ends)))
        links[0], links[1] = np.concatenate([right, left])[order], np.tile(scores, 2)[order]
        self._links = np.split(links, np.cumsum(np.bincount(ends, minlength=size))[:-1], axis=1)

    def means(self, cluster: int) -> tuple[np.ndarray, np.ndarray]:
        """The clusters that it has scores with, in ascending order, and their means."""
        links = self._links[cluster]
        others, which = np.unique(self.memberships[links[0].astype(np.intp)], return_inverse=True)
        links = np.stack([others, np.bincount(which, links[1]), np.bincount(which, links[2])])[:, others != cluster]
        self._links[cluster] = links
        return links[0], links[1] / links[2]

    def merge(self, one: int, other: int) -> None:
        small, large = sorted((one, other), key=lambda cluster: (len(self._members[cluster]), cluster))
        self.memberships[self._members[small]] = large
        self._members[large] += self._members[small]
        self._links[large] = np.concatenate([self._links[large], self._links[small]], axis=1)
        self._members[small], self._links[small] = [], np.empty((3, 0))


def link_sparse(size: int, left: np.ndarray, right: np.ndarray, scores: np.ndarray, threshold: float) -> np.ndarray:
    """For each item, the smallest item of its cluster. Whole-number scores make the result free of their order."""
    clusters, finished = _Clusters(size, left, right, scores), np.zeros(size, bool)
    chain: list[int] = []
    for item in range(size):
        while chain or not finished[clusters.memberships[item]]:
            chain = chain or [int(clusters.memberships[item])]
            others, means = clusters.means(chain[-1])
            if not len(means) or means.max() <= threshold:
                finished[chain.pop()] = True
                continue
            best = others[means == means.max()]
            if len(chain) > 1 and chain[-2] in best:
                clusters.merge(chain.pop(), chain.pop())
            else:
                chain.append(int(best[0]))
    _, first, inverse = np.unique(clusters.memberships, return_index=True, return_inverse=True)
    return first[inverse]
