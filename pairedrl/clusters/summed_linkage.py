"""Links by the average over every pair of some vectors, without holding a score for each pair.

The mean dot product between two clusters is that of their sums, over the product of their sizes. Only what is known
besides is listed pair by pair. A search for neighbours proposes the merges, and is repeated for the grown clusters
until it proposes none, since a large group of like items would hide all else from its members.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairedrl.clusters.apart import Facts, facts_by_group, rule_out, together
from pairedrl.clusters.sparse_linkage import Clusters, agglomerate
from pairedrl.pairs.likeness import mean_shift
from pairedrl.pairs.neighbours import LENGTH, dots, membership, neighbours

_NEIGHBOURS = 16
_HUB = 64, 256
"""A hub has at least so many vectors, and so many links."""


class Known(NamedTuple):
    """Lists what is known of pairs of items, on the scale of the dot products. A pair may have many rows."""

    left: np.ndarray
    right: np.ndarray
    offsets: np.ndarray
    """Each is added to the score of one pair of vectors."""
    shifts: np.ndarray
    """Two clusters' mean moves by the mean of these, since the unasked pairs are likely to be as wrong as the asked."""
    asked: np.ndarray
    """This is 1 for a row with a shift, and else 0."""

    def between(self, groups: np.ndarray) -> "Known":
        """Replaces each item by its group, and drops the pairs inside a group."""
        kept = groups[self.left] != groups[self.right]
        return Known(groups[self.left[kept]], groups[self.right[kept]], *(each[kept] for each in self[2:]))


class Items(NamedTuple):
    sums: np.ndarray
    """A row is the sum of an item's vectors, which are as `neighbours` takes them."""
    sizes: np.ndarray
    known: Known
    facts: Sequence[Facts]

    def grouped(self, groups: np.ndarray) -> "Items":
        """Sums up the items of each group. `groups` numbers the groups from 0, without a gap."""
        facts = facts_by_group(self.facts, groups)
        return Items(membership(groups) @ self.sums, np.bincount(groups, self.sizes), self.known.between(groups), facts)

    def lifted(self, threshold: float) -> np.ndarray:
        """Returns the items of the pairs whose mean is raised by what is known, and then lies above the threshold."""
        size, (left, right, *values) = len(self.sizes), self.known
        codes, which = np.unique(np.minimum(left, right) * size + np.maximum(left, right), return_inverse=True)
        offsets, shifts, asked = (np.bincount(which, each) for each in values)
        left, right = np.divmod(codes, size)
        pairs = self.sizes[left] * self.sizes[right]
        raised = np.flatnonzero((gains := offsets / pairs + mean_shift(shifts, asked, pairs)) > 0)
        above = raised[dots(self.sums, left[raised], right[raised]) / pairs[raised] + gains[raised] > threshold]
        return np.concatenate([left[above], right[above]])

    def fits(self, memberships: np.ndarray, wholes: np.ndarray) -> np.ndarray:
        """Returns each item's mean with its cluster outside its whole, or nan if the cluster has nothing else."""
        clusters, chains = (np.unique(each, return_inverse=True)[1] for each in (memberships, wholes))
        products, others = np.zeros((2, len(chains)))
        for sign, groups in ((1, clusters), (-1, chains)):
            grouped = self._replace(facts=[{}] * len(chains)).grouped(groups)
            products += sign * dots(self.sums, np.arange(len(chains)), groups, grouped.sums)
            others += sign * grouped.sizes[groups]
        left, right, *values = self.known
        inside = (clusters[left] == clusters[right]) & (chains[left] != chains[right])
        ends = np.concatenate([left[inside], right[inside]])
        offsets, shifts, asked = (np.bincount(ends, np.tile(each[inside], 2), len(chains)) for each in values)
        pairs = np.where(others > 0, others * self.sizes, np.nan)
        return np.asarray((products + offsets) / pairs + mean_shift(shifts, asked, pairs))


class _Summed(Clusters):
    """Takes means from sums. Links hold offsets, shifts and counts as whole numbers, so their order changes no sum."""

    def __init__(self, items: Items, threshold: float, asking: np.ndarray) -> None:
        """Only the items that are `asking` look for neighbours."""
        self._sums, self._sizes, self._facts = items.sums.copy(), items.sizes.copy(), list(items.facts)
        self._threshold = threshold
        means = np.rint(items.sums / items.sizes[:, None].astype(np.float32))
        near = np.stack(neighbours(means, np.arange(len(means)), _NEIGHBOURS, asking=asking))
        near = near[:, dots(means, *near) > threshold]
        left, right, offsets, shifts, asked = items.known
        values = np.stack([np.rint(offsets * LENGTH**2), np.rint(shifts * LENGTH**2), asked])
        ends = np.concatenate([np.stack([left, right]), near], axis=1)
        super().__init__(len(means), ends[0], ends[1], np.pad(values, ((0, 0), (0, near.shape[1]))))
        self.finished[:] = True
        self.finished[near] = False
        self.finished[items.lifted(threshold)] = False

    def means(self, cluster: int) -> tuple[np.ndarray, np.ndarray]:
        others, (offsets, shifts, asked) = self.totals(cluster)
        products = np.einsum("ij,j->i", self._sums.take(others, 0), self._sums[cluster])
        pairs = self._sizes[others] * self._sizes[cluster]
        means = ((products + offsets) / pairs + mean_shift(shifts, asked, pairs)) / LENGTH**2
        rule_out(means, self._threshold, self._facts[cluster], self._facts, others)
        return others, means

    def is_hub(self, cluster: int) -> bool:
        return bool(self._sizes[cluster] >= _HUB[0] and self.link_counts[cluster] >= _HUB[1])

    def merge(self, one: int, other: int) -> None:
        super().merge(one, other)
        kept = self.memberships[one]
        self._sums[kept] = self._sums[one] + self._sums[other]
        self._sizes[kept] = self._sizes[one] + self._sizes[other]
        self._facts[kept] = together([self._facts[one], self._facts[other]])


def link_summed(
    items: Items, threshold: float, memberships: np.ndarray | None = None, moved: np.ndarray | None = None
) -> np.ndarray:
    """Numbers the items' clusters. It may start from the `memberships` of a result in which some have `moved`."""
    groups = np.arange(len(items.sizes)) if memberships is None else np.unique(memberships, return_inverse=True)[1]
    asking, is_first = np.unique(groups if moved is None else groups[moved]), moved is None
    while len(asking):
        merged = agglomerate(_Summed(items.grouped(groups), threshold, asking), threshold)
        sizes = np.bincount(merged := np.unique(merged, return_inverse=True)[1])
        # The first round takes away the crowds that hid an item's true neighbours, so after it all ask again.
        groups, asking, is_first = merged[groups], np.flatnonzero(sizes > (0 if is_first else 1)), False
    return groups
