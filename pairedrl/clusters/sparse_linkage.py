"""Links by average when only some pairs are scored. An unscored pair is unknown, so the mean leaves it out.

The mean between a merged cluster and a third lies between its parts' means, or equals the only one there is.
A merge therefore never makes a better match for anyone, and a nearest-neighbour chain finds the same clusters as
always merging the best pair. Memory is linear in the scored pairs.
"""

import numpy as np


def first_in_group(groups: np.ndarray) -> np.ndarray:
    """Returns for each item the first item that is in the same group."""
    _, first, which = np.unique(groups, return_index=True, return_inverse=True)
    return first[which]


class Clusters:
    """Holds each cluster's links. A link has the item at its other end, and some values that add up."""

    def __init__(self, size: int, left: np.ndarray, right: np.ndarray, values: np.ndarray) -> None:
        """Starts a cluster for each item. `values` is [value, pair], which this class takes for a score and a 1."""
        self.memberships = np.arange(size)
        self.finished = np.zeros(size, bool)
        """This marks the clusters that are known to have no mean above the threshold."""
        self.pinned = np.zeros(size, bool)
        """No two of the clusters that this marks may merge."""
        self._members = [[item] for item in range(size)]
        ends = np.concatenate([left, right])
        order = np.argsort(ends, kind="stable")
        links = np.empty((1 + len(values), len(ends)))
        links[0] = np.concatenate([right, left])[order]
        for row, value in zip(links[1:], values, strict=True):
            row[:] = np.tile(value, 2)[order]
        self._links = np.split(links, np.cumsum(np.bincount(ends, minlength=size))[:-1], axis=1)

    def totals(self, cluster: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the clusters that one has links with, in ascending order, and the sums of those links' values."""
        links = self._links[cluster]
        ends = self.memberships[links[0].astype(np.intp)]
        order = ends.argsort(kind="stable")
        order = order[ends[order] != cluster]
        ends, opens = ends[order], np.ones(len(order), bool)
        opens[1:] = ends[1:] != ends[:-1]
        links = self._links[cluster] = np.add.reduceat(links[:, order], opens.nonzero()[0], axis=1)
        links[0] = others = ends[opens]
        return others, links[1:]

    def means(self, cluster: int) -> tuple[np.ndarray, np.ndarray]:
        others, (scores, counts) = self.totals(cluster)
        means = scores / counts
        return others, np.where(self.pinned[others], -np.inf, means) if self.pinned[cluster] else means

    def merge(self, one: int, other: int) -> None:
        small, large = sorted((one, other), key=lambda cluster: (len(self._members[cluster]), cluster))
        self.memberships[self._members[small]] = large
        self.pinned[large] |= self.pinned[small]
        self._members[large] += self._members[small]
        self._links[large] = np.concatenate([self._links[large], self._links[small]], axis=1)
        self._members[small], self._links[small] = [], np.empty((len(self._links[large]), 0))


def agglomerate(clusters: Clusters, threshold: float) -> np.ndarray:
    """Merges clusters while a mean is above the threshold. Returns for each item the smallest item of its cluster."""
    finished = clusters.finished
    chain: list[int] = []
    for item in range(len(finished)):
        while chain or not finished[clusters.memberships[item]]:
            chain = chain or [int(clusters.memberships[item])]
            others, means = clusters.means(chain[-1])
            if not len(means) or (highest := means.max()) <= threshold:
                finished[chain.pop()] = True
                continue
            best = others[means == highest]
            if len(chain) > 1 and chain[-2] in best:
                clusters.merge(chain.pop(), chain.pop())
            elif best[0] in chain:  # Only under a subclass's means, which a merge can raise.
                clusters.merge(chain.pop(), int(best[0]))
                chain.clear()
            else:
                chain.append(int(best[0]))
    return first_in_group(clusters.memberships)


def link_sparse(
    size: int,
    left: np.ndarray,
    right: np.ndarray,
    scores: np.ndarray,
    threshold: float,
    pinned: np.ndarray | bool = False,
) -> np.ndarray:
    """Returns for each item the smallest item of its cluster. With whole-number scores their order does not matter."""
    clusters = Clusters(size, left, right, np.stack([scores, np.ones_like(scores)]))
    clusters.pinned |= pinned
    return agglomerate(clusters, threshold)
