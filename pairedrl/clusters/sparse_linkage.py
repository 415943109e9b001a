"""Links by average when only some pairs are scored. An unscored pair is unknown, so the mean leaves it out.

The mean between a merged cluster and a third lies between its parts' means, or equals the only one there is.
A merge therefore never makes a better match for anyone, and a nearest-neighbour chain finds the same clusters as
always merging the best pair. Memory is linear in the scored pairs.
"""

from itertools import pairwise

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
        self.link_counts = np.bincount(ends, minlength=size)
        """These count a link twice if it has not been summed up since a merge."""
        self._links = [[links[:, start:stop]] for start, stop in pairwise([0, *self.link_counts.cumsum().tolist()])]

    def totals(self, cluster: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the clusters that one has links with, in ascending order, and the sums of those links' values."""
        pieces = self._links[cluster]
        links = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)
        ends = self.memberships[links[0].astype(np.intp)]
        order = ends.argsort(kind="stable")
        order = order[ends[order] != cluster]
        ends, opens = ends[order], np.ones(len(order), bool)
        opens[1:] = ends[1:] != ends[:-1]
        links = np.add.reduceat(links.take(order, 1), opens.nonzero()[0], axis=1)
        links[0] = others = ends[opens]
        self._links[cluster], self.link_counts[cluster] = [links], len(others)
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
        self._links[large] += self._links[small]
        self.link_counts[large] += self.link_counts[small]
        self._members[small], self._links[small] = [], []

    def is_hub(self, cluster: int) -> bool:
        """Tells whether a cluster is so large that one more member hardly moves its many means."""
        return False


def _settle(clusters: Clusters, item: int, threshold: float) -> None:
    """Merges along a chain of nearest neighbours, until an item's cluster is finished or has become a hub.

    A cluster whose best match is a hub joins it at once. To ask the hub each time would take quadratic time.
    """
    chain: list[int] = []
    while chain or not (clusters.finished[first := int(clusters.memberships[item])] or clusters.is_hub(first)):
        chain = chain or [first]
        others, means = clusters.means(chain[-1])
        if not len(means) or (highest := means.max()) <= threshold:
            clusters.finished[chain.pop()] = True
            continue
        best = others[means == highest].tolist()
        if len(chain) > 1 and chain[-2] in best:
            clusters.merge(chain.pop(), chain.pop())
        elif best[0] in chain or clusters.is_hub(best[0]):  # A subclass's means can rise with a merge.
            clusters.merge(chain.pop(), best[0])
            chain.clear()
        else:
            chain.append(best[0])


def agglomerate(clusters: Clusters, threshold: float) -> np.ndarray:
    """Merges clusters while a mean is above the threshold. Returns for each item the smallest item of its cluster."""
    for item in np.flatnonzero(~clusters.finished).tolist():
        _settle(clusters, item, threshold)
    for item in np.flatnonzero(~clusters.finished[clusters.memberships]).tolist():  # Only hubs are left.
        while not clusters.finished[hub := int(clusters.memberships[item])]:
            others, means = clusters.means(hub)
            if means.max(initial=-np.inf) > threshold:
                clusters.merge(hub, int(others[means.argmax()]))
            else:
                clusters.finished[hub] = True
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
