"""Links by the mean chance over the pairs of two clusters, where each pair's chance takes a computation of its own.

It works in rounds. The vectors propose pairs of clusters, and a bounded sample of their mention pairs gives each mean.
Inside a round, a pair of clusters that was not proposed counts as zero, which can only delay a merge: the next round
proposes among the grown clusters. So memory is linear in the mentions, and a large event still becomes one cluster.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from pairedrl.clusters.apart import Facts, facts_by_group, rule_out, together
from pairedrl.clusters.sparse_linkage import Clusters, agglomerate
from pairedrl.clusters.summed_linkage import Known
from pairedrl.model.segments import offsets_of, ranges
from pairedrl.pairs.likeness import mean_shift
from pairedrl.pairs.neighbours import directions, membership, neighbours
from pairedrl.text.vectors import distinct_pairs

_NEIGHBOURS = 12
_SAMPLES = 4, 256
"""Two clusters have so many pairs scored for each root of their pairs, and at most so many."""
_WEIGHT, _MOST_WEIGHED = 0.25, 64
"""A mean over many pairs is surer than one pair, so its logit gains this times their logarithm, up to so many."""
_PARTNERS = 6
"""A mention's fit with its cluster is its mean with so many members."""
_HOPELESS = 0.1
"""A cluster whose best mean is under this share of the threshold is left out of later rounds."""
_UNITS = 1 << 20
"""Sums are kept as whole numbers of these, so that their order changes none."""
_PAIRS_AT_ONCE = 1 << 20


class _Members(NamedTuple):
    """Lists the mentions group by group, each in an order that has nothing to do with their documents."""

    rows: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray, *orders: np.ndarray) -> "_Members":
        sizes = np.bincount(groups)
        return cls(np.lexsort((*orders, groups)), offsets_of(sizes)[:-1], sizes)

    def sampled(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        pairs = self.sizes[left] * self.sizes[right]
        return np.asarray(np.minimum(pairs, np.minimum(_SAMPLES[0] * np.sqrt(pairs), _SAMPLES[1]).astype(int)))

    def sample(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns distinct mention pairs, after the number of their pair of groups. Members take turns evenly."""
        counts = self.sampled(left, right)
        which, turn = np.arange(len(left)).repeat(counts), ranges(np.zeros_like(counts), counts)
        ours, theirs = self.sizes[left][which], self.sizes[right][which]
        places = turn % ours, (turn + turn // np.lcm(ours, theirs)) % theirs
        return which, self.rows[self.starts[left][which] + places[0]], self.rows[self.starts[right][which] + places[1]]


class Mentions(NamedTuple):
    vectors: np.ndarray
    """These are as `neighbours` takes them."""
    keys: np.ndarray
    logits: Callable[[np.ndarray, np.ndarray], np.ndarray]
    cut: float
    """A pair's chance is that of its logit plus this. The logit of a mean chance has it taken off again."""
    known: Known
    """Only its shifts count, which are in logits."""
    facts: Sequence[Facts]
    is_new: np.ndarray
    """Two clusters without a new mention have been compared before."""

    def chances(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.asarray(expit(self.logits(left, right) + self.cut))

    def logit_of(self, means: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Returns the logits of groups with these mean chances over so many pairs."""
        return np.asarray(logit(means.clip(1e-9, 1 - 1e-9)) - self.cut + _WEIGHT * np.log(pairs.clip(1, _MOST_WEIGHED)))

    def means(self, groups: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Estimates the mean chance of each pair of groups."""
        members, means = _Members.of(groups, self.keys), np.empty(len(left))
        pieces = np.flatnonzero(np.diff(members.sampled(left, right).cumsum() // _PAIRS_AT_ONCE)) + 1
        for rows in np.split(np.arange(len(left)), pieces):
            which, ones, others = members.sample(left[rows], right[rows])
            means[rows] = np.bincount(which, self.chances(ones, others)) / np.bincount(which)
        return means

    def fits(self, clusters: np.ndarray, wholes: np.ndarray) -> np.ndarray:
        """Returns the logit of each mention with its cluster outside its whole, or nan if there is nothing else."""
        size, members = len(clusters), _Members.of(clusters, self.keys, wholes)
        places, own = members.rows.argsort(), np.bincount(wholes)[wholes]
        firsts = np.full(size, size)
        np.minimum.at(firsts, wholes, places)
        others, starts = members.sizes[clusters] - own, members.starts[clusters]
        counts = np.minimum(others, _PARTNERS)
        rows, turn = np.arange(size).repeat(counts), ranges(np.zeros_like(counts), counts)
        spread = (turn * others[rows] // counts[rows] + self.keys[rows] % others[rows]) % others[rows]
        after = (firsts[wholes] + own - starts)[rows] + spread
        partners = members.rows[starts[rows] + after % members.sizes[clusters][rows]]
        means = np.bincount(rows, self.chances(rows, partners), size) / np.where(counts > 0, counts, np.nan)
        left, right, _, *values = self.known
        inside = (clusters[left] == clusters[right]) & (wholes[left] != wholes[right])
        ends = np.concatenate([left[inside], right[inside]])
        shifts, asked = (np.bincount(ends, np.tile(each[inside], 2), size) for each in values)
        return np.asarray(self.logit_of(means, others) + mean_shift(shifts, asked, others.clip(min=1)))


class _Sampled(Clusters):
    """A link holds the sum of its pairs' chances, the sum of their shifts, and how many of them have a shift."""

    def __init__(self, mentions: Mentions, groups: np.ndarray, pairs: tuple[np.ndarray, ...], threshold: float) -> None:
        self._mentions, self._threshold = mentions, threshold
        self._sizes, self._facts = np.bincount(groups), facts_by_group(mentions.facts, groups)
        (left, right, means), known = pairs, mentions.known.between(groups)
        values = np.zeros((3, len(left) + len(known.left)))
        values[0, : len(left)] = np.rint(means * _UNITS) * self._sizes[left] * self._sizes[right]
        values[1:, len(left) :] = np.rint(known.shifts * _UNITS), known.asked
        super().__init__(len(self._sizes), np.append(left, known.left), np.append(right, known.right), values)
        likely = mentions.logit_of(means, self._sizes[left] * self._sizes[right]) > threshold - 1e-3
        self.finished[:] = True
        self.finished[np.concatenate([left[likely], right[likely], known.left, known.right])] = False

    def means(self, cluster: int) -> tuple[np.ndarray, np.ndarray]:
        others, (chances, shifts, asked) = self.totals(cluster)
        pairs = self._sizes[others] * self._sizes[cluster]
        means = self._mentions.logit_of(chances / pairs / _UNITS, pairs) + mean_shift(shifts / _UNITS, asked, pairs)
        rule_out(means, self._threshold, self._facts[cluster], self._facts, others)
        return others, means

    def merge(self, one: int, other: int) -> None:
        super().merge(one, other)
        kept = self.memberships[one]
        self._sizes[kept] = self._sizes[one] + self._sizes[other]
        self._facts[kept] = together([self._facts[one], self._facts[other]])


def proposed(vectors: np.ndarray, groups: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs each of some groups with those whose vectors point most nearly the same way."""
    sums = (membership(groups) @ vectors)[among]
    left, right = neighbours(directions(sums), among, _NEIGHBOURS)
    return among[left], among[right]


def link_sampled(mentions: Mentions, wholes: np.ndarray, threshold: float) -> np.ndarray:
    """Numbers the mentions' clusters. `wholes` numbers what must stay together, and `threshold` is a logit."""
    groups, changed = wholes, np.bincount(wholes, mentions.is_new) > 0
    hopeful, least = np.arange(len(changed)), _HOPELESS * expit(threshold + mentions.cut)
    while changed.any():
        asked = mentions.known.between(groups)[:2]
        left, right = map(np.append, proposed(mentions.vectors, groups, hopeful), asked)
        left, right = distinct_pairs(left, right, len(changed))
        left, right = (side[changed[left] | changed[right]] for side in (left, right))
        means = mentions.means(groups, left, right)
        merged = agglomerate(_Sampled(mentions, groups, (left, right, means), threshold), threshold)
        merged = np.unique(merged, return_inverse=True)[1]
        has_hope = np.isin(np.arange(len(changed)), [left[means > least], right[means > least]]) | ~changed
        groups, changed = merged[groups], np.bincount(merged) > 1
        hopeful = np.union1d(merged[hopeful[has_hope[hopeful]]], np.flatnonzero(changed))
    return groups
