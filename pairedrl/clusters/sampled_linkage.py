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
from pairedrl.model.segments import offsets_of, ranges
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
_NEGLIGIBLE = 0.01
_PRIOR = 0.25
"""The unasked pairs follow the asked as if so much more chance had been asked about, and had been confirmed."""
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


class Asked(NamedTuple):
    """Lists the pairs of mentions that have had a pass, in ascending order and with the lower number on the left."""

    left: np.ndarray
    right: np.ndarray
    before: np.ndarray
    after: np.ndarray
    """These two are their chances without the pass and with it."""

    @classmethod
    def of(cls, left: np.ndarray, right: np.ndarray, before: np.ndarray, after: np.ndarray) -> "Asked":
        """Leaves out the pairs that are out of the question either way, which are most of those that a pass reads."""
        kept = np.maximum(before, after) > _NEGLIGIBLE
        return cls(left[kept], right[kept], before[kept], after[kept])


def _places(left: np.ndarray, right: np.ndarray, listed: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Returns the place of each pair among those listed, or -1. They are in the order of `Asked`."""
    codes, wanted = listed[0] << 32 | listed[1], np.minimum(left, right) << 32 | np.maximum(left, right)
    places = codes.searchsorted(wanted)
    return np.where(np.append(codes, -1)[places] == wanted, places, -1)


def _pooled(unasked: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Returns the sum of the chances between two clusters, from those of the unasked pairs and of the asked.

    If the passes have raised or lowered the asked pairs, they would probably have done so with the others too.
    """
    return np.asarray(after + unasked * (after + _PRIOR) / (before + _PRIOR))


class Mentions(NamedTuple):
    vectors: np.ndarray
    """These are as `neighbours` takes them."""
    keys: np.ndarray
    logits: Callable[[np.ndarray, np.ndarray], np.ndarray]
    cut: float
    """A pair's chance is that of its logit plus this. The logit of a mean chance has it taken off again."""
    asked: Asked
    facts: Sequence[Facts]
    is_new: np.ndarray
    """Two clusters without a new mention have been compared before."""

    def chances(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Returns the chance of each pair, which is 0 if it has been asked."""
        chances, unasked = np.zeros(len(left)), _places(left, right, self.asked[:2]) < 0
        chances[unasked] = expit(self.logits(left[unasked], right[unasked]) + self.cut)
        return chances

    def logit_of(self, means: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Returns the logits of groups with these mean chances over so many pairs."""
        return np.asarray(logit(means.clip(1e-9, 1 - 1e-9)) - self.cut + _WEIGHT * np.log(pairs.clip(1, _MOST_WEIGHED)))

    def sums(self, groups: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Returns [3, pair of groups], as `_pooled` takes it. The first row is estimated from a sample."""
        members, sums = _Members.of(groups, self.keys), np.empty((3, len(left)))
        pieces = np.flatnonzero(np.diff(members.sampled(left, right).cumsum() // _PAIRS_AT_ONCE)) + 1
        for rows in np.split(np.arange(len(left)), pieces):
            which, ones, others = members.sample(left[rows], right[rows])
            sums[0, rows] = np.bincount(which, self.chances(ones, others)) / np.bincount(which)
        sums[0] *= members.sizes[left] * members.sizes[right]
        places = _places(groups[self.asked.left], groups[self.asked.right], (left, right)) + 1
        sums[1:] = [np.bincount(places, each, len(left) + 1)[1:] for each in self.asked[2:]]
        return sums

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
        unasked = np.bincount(rows, self.chances(rows, partners), size) * others / np.where(counts > 0, counts, np.nan)
        left, right, *chances = self.asked
        inside = (clusters[left] == clusters[right]) & (wholes[left] != wholes[right])
        ends = np.concatenate([left[inside], right[inside]])
        before, after = (np.bincount(ends, np.tile(each[inside], 2), size) for each in chances)
        return self.logit_of(_pooled(unasked, before, after) / others.clip(min=1), others)


class _Sampled(Clusters):
    """A link holds the three sums that `_pooled` takes."""

    def __init__(self, mentions: Mentions, groups: np.ndarray, pairs: tuple[np.ndarray, ...], threshold: float) -> None:
        self._mentions, self._threshold = mentions, threshold
        self._sizes, self._facts = np.bincount(groups), facts_by_group(mentions.facts, groups)
        left, right, sums = pairs
        super().__init__(len(self._sizes), left, right, np.rint(sums * _UNITS))
        counts = self._sizes[left] * self._sizes[right]
        likely = mentions.logit_of(_pooled(*sums) / counts, counts) > threshold - 1e-3
        self.finished[:] = True
        self.finished[np.concatenate([left[likely], right[likely]])] = False

    def means(self, cluster: int) -> tuple[np.ndarray, np.ndarray]:
        others, sums = self.totals(cluster)
        pairs = self._sizes[others] * self._sizes[cluster]
        means = self._mentions.logit_of(_pooled(*sums / _UNITS) / pairs, pairs)
        rule_out(means, self._threshold, self._facts[cluster], self._facts, others)
        return others, means

    def merge(self, one: int, other: int) -> None:
        super().merge(one, other)
        kept = self.memberships[one]
        self._sizes[kept] = self._sizes[one] + self._sizes[other]
        self._facts[kept] = together([self._facts[one], self._facts[other]])


def proposed(
    vectors: np.ndarray, groups: np.ndarray, among: np.ndarray, changed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs each of some groups with those whose vectors point most nearly the same way.

    Where few have `changed`, only those look. They then look further, since nobody else will find them.
    """
    sums, asking = (membership(groups) @ vectors)[among], np.flatnonzero(changed[among])
    count = _NEIGHBOURS if 2 * len(asking) > len(among) else 2 * _NEIGHBOURS
    left, right = neighbours(directions(sums), among, count, asking=asking)
    return among[left], among[right]


def link_sampled(mentions: Mentions, wholes: np.ndarray, threshold: float) -> np.ndarray:
    """Numbers the mentions' clusters. `wholes` numbers what must stay together, and `threshold` is a logit."""
    groups, changed = wholes, np.bincount(wholes, mentions.is_new) > 0
    hopeful, least = np.arange(len(changed)), _HOPELESS * expit(threshold + mentions.cut)
    while changed.any():
        asked = (groups[side[mentions.asked.after > least]] for side in mentions.asked[:2])
        left, right = map(np.append, proposed(mentions.vectors, groups, hopeful, changed), asked)
        left, right = distinct_pairs(left, right, len(changed))
        left, right = (side[(changed[left] | changed[right]) & (left != right)] for side in (left, right))
        sums, sizes = mentions.sums(groups, left, right), np.bincount(groups)
        means = _pooled(*sums) / (sizes[left] * sizes[right])
        merged = agglomerate(_Sampled(mentions, groups, (left, right, sums), threshold), threshold)
        merged = np.unique(merged, return_inverse=True)[1]
        has_hope = np.isin(np.arange(len(changed)), [left[means > least], right[means > least]]) | ~changed
        groups, changed = merged[groups], np.bincount(merged) > 1
        hopeful = np.union1d(merged[hopeful[has_hope[hopeful]]], np.flatnonzero(changed))
    return groups
