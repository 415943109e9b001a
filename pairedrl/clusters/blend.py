"""Links mentions by their vector score or learnt score, and by the paired scores of the doubtful pairs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit
from threadpoolctl import threadpool_info, threadpool_limits

from pairedrl.clusters.apart import contradiction, facts_by_group, facts_for, links_across_dates
from pairedrl.clusters.entities.topic import bearers_in
from pairedrl.clusters.linkage import Edges, scores_within, weakest_within
from pairedrl.clusters.linker import Linked
from pairedrl.clusters.members import Members
from pairedrl.clusters.sampled_linkage import Asked, Mentions, link_sampled
from pairedrl.clusters.summed_linkage import Items, Known, link_summed
from pairedrl.config import BlendSettings
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.model.segments import SCORE_SCALE, ScoredPairs, offsets_of
from pairedrl.pairs.combined import Combined
from pairedrl.pairs.events.likeness import likeness_of
from pairedrl.pairs.likeness import Likeness
from pairedrl.pairs.neighbours import neighbours
from pairedrl.pairs.table import topic_rows
from pairedrl.text.vectors import best_of_each
from pairedrl.vocabulary import KINDS, Kind

_UNCHAINED, _UNLIKE = 16, -2.0
"""Of a mention's pairs inside its document, only so many with a logit above this are worth marking down."""
_RARE, _LARGE = 0.15, 40
_THREADED = 4000
_FIXED = "fixed", ""
"""This sort of fact keeps two fixed clusters apart."""


def _blas_threads() -> int:
    return max((each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"), default=1)


def _stored(logits: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(expit(logits) * SCORE_SCALE).astype(np.uint16))


def _without_rare_names(clusters: np.ndarray, wholes: np.ndarray, is_named: np.ndarray) -> np.ndarray:
    """Takes named chains out of a large cluster of which they are a small part, or they name every "the bill"."""
    sizes = np.bincount(clusters)
    is_rare = ((sizes >= _LARGE) & (np.bincount(clusters, is_named) < _RARE * sizes))[clusters]
    leaves = is_rare & np.isin(wholes, wholes[is_named])
    return np.unique(2 * clusters + leaves, return_inverse=True)[1] if leaves.any() else clusters


@dataclass(frozen=True)
class _Voters(ABC):
    """Holds the mentions of one kind and topic whose scores count: no pronoun, and no copy that follows another."""

    likeness: Likeness
    paired: Edges
    """Both number the mentions by their rows among the voters."""
    wholes: np.ndarray
    """Voters that have the same number here must stay together."""

    @abstractmethod
    def link(self, threshold: float) -> np.ndarray:
        """Numbers the voters' clusters."""

    @abstractmethod
    def fits(self, clusters: np.ndarray) -> np.ndarray:
        """Returns each voter's logit with its cluster outside its whole, or nan if the cluster has nothing else."""

    def weakest(self, clusters: np.ndarray, fits: np.ndarray) -> Edges:
        """Pairs each cluster's worst-fitting member with the member of another chain that is least like it."""
        rows = np.flatnonzero(~np.isnan(fits))
        worst = np.zeros(len(fits), np.int64)
        lowest = rows[best_of_each(clusters[rows], -fits[rows], 1)]
        worst[clusters[lowest]] = lowest
        for groups in (self.wholes, self.likeness.chains):
            rows = rows[groups[rows] != groups[worst[clusters[rows]]]]
        rows = rows[best_of_each(clusters[rows], -self.likeness.logits(rows, worst[clusters[rows]]), 1)]
        left, right = np.sort([rows, worst[clusters[rows]]], axis=0)
        logits, (ones, others, scores) = self.likeness.logits(left, right), self.paired
        _, ours, theirs = np.intersect1d(left * len(fits) + right, ones * len(fits) + others, return_indices=True)
        logits[ours] = self.likeness.blended(left[ours], right[ours], scores[theirs])
        return left, right, _stored(logits)


@dataclass(frozen=True)
class _ByVectors(_Voters):
    items: Items

    def link(self, threshold: float) -> np.ndarray:
        """Numbers the voters' clusters. A chain that ends in a cluster that it does not fit then looks for another."""
        likeness, chains = self.likeness, self.items.grouped(self.wholes)
        cut, numbers = likeness.product_of(logit(threshold)), np.arange(len(chains.sizes))
        memberships = link_summed(chains, cut)
        misfits = likeness.logit_of(chains.fits(memberships, numbers)) <= logit(threshold) - likeness.blend.misfit
        if misfits.any():
            moved = np.isin(memberships, memberships[misfits])
            memberships = link_summed(chains, cut, np.where(misfits, len(numbers) + numbers, memberships), moved)
        return memberships[self.wholes]

    def fits(self, clusters: np.ndarray) -> np.ndarray:
        return self.likeness.logit_of(self.items.fits(clusters, self.wholes))


@dataclass(frozen=True)
class _ByChances(_Voters):
    mentions: Mentions

    def link(self, threshold: float) -> np.ndarray:
        return link_sampled(self.mentions, self.wholes, logit(threshold))

    def fits(self, clusters: np.ndarray) -> np.ndarray:
        return self.mentions.fits(clusters, self.wholes)


@dataclass(frozen=True)
class Topic:
    """Links the mentions of one topic, which are numbered in the order of its segments."""

    table: pa.Table
    members: Members
    paired: Edges
    blend: BlendSettings
    score: EventScore | None

    @cached_property
    def bearers(self) -> np.ndarray:
        """Gives the chains with the names of one bearer the same number, and any other mention -1."""
        by_names = "names" in self.blend.apart and not self.members.alone.all()
        return bearers_in(self.table, self.members) if by_names else np.full(len(self.members.keys), -1)

    def among(self, mentions: np.ndarray, edges: Edges) -> Edges:
        """Returns the edges between these mentions, with each end numbered by its row among them."""
        rows = np.full(len(self.members.keys), -1)
        rows[mentions] = np.arange(len(mentions))
        left, right = rows[edges[0]], rows[edges[1]]
        kept = (left >= 0) & (right >= 0)
        return left[kept], right[kept], edges[2][kept]

    def _unchained(self, likeness: Likeness) -> tuple[np.ndarray, np.ndarray]:
        """Returns the pairs inside a document that are alike, and that the reader has put in different chains."""
        starts = np.flatnonzero(np.diff(self.members.documents[likeness.places], prepend=-1)).tolist()
        found = (
            np.stack(neighbours(likeness.vectors[start:end], likeness.chains[start:end], _UNCHAINED)) + start
            for start, end in pairwise([*starts, len(likeness.places)])
        )
        left, right = np.hstack(list(found))
        alike = likeness.logits(left, right) > _UNLIKE
        return left[alike], right[alike]

    def _following(self, likeness: Likeness, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Returns the copies that may follow their originals, and the logit of each with its original.

        Two reports may share a sentence about "the suspect" and mean different people, as their chains then show.
        """
        rows = np.flatnonzero(self.members.is_copy[likeness.places])
        originals = likeness.places.searchsorted(self.members.original[likeness.places[rows]])
        facts = facts_by_group(facts_for(self.table, likeness, self.bearers), likeness.chains) if len(rows) else []
        pairs = zip(likeness.chains[originals].tolist(), likeness.chains[rows].tolist(), strict=True)
        agree = np.array([not contradiction(facts[one], facts[other]) for one, other in pairs], bool)
        logits = likeness.logits(originals, rows)
        kept = agree & (logits > logit(threshold))
        return likeness.places[rows[kept]], logits[kept]

    def _known(self, likeness: Likeness, paired: Edges) -> Known:
        blend, members = self.blend, self.members
        none = np.zeros(len(paired[0]))
        parts = [(*paired[:2], none, likeness.shifts(*paired) / blend.steepness, none + 1)]
        weak_links = self.among(likeness.places, members.weak_links)[:2]
        for (left, right), offset in (self._unchained(likeness), -blend.unchained), (weak_links, blend.chained):
            none = np.zeros(len(left))
            parts.append((left, right, none + offset / blend.steepness, none, none))
        return Known(*map(np.concatenate, zip(*parts, strict=True)))

    def _voters(self, likeness: Likeness, wholes: np.ndarray) -> _Voters:
        facts = facts_for(self.table, likeness, self.bearers)
        if "fixed" in self.table.schema.names:
            is_fixed = self.table["fixed"].combine_chunks().flatten().to_numpy(zero_copy_only=False)[likeness.places]
            for row in np.flatnonzero(is_fixed).tolist():
                facts[row] = {**facts[row], _FIXED: frozenset([self.members.pinned[likeness.places[row]]])}
        paired = self.among(likeness.places, self.paired)
        numbered = np.unique(wholes[likeness.places], return_inverse=True)[1]
        if not isinstance(likeness, Combined):
            items = Items(likeness.vectors, np.ones(len(facts)), self._known(likeness, paired), facts)
            return _ByVectors(likeness, paired, numbered, items)
        chances = (expit(each + likeness.cut) for each in (likeness.logits(*paired[:2]), likeness.blended(*paired)))
        keys, is_new = self.members.keys.to_numpy()[likeness.places], self.members.pinned[likeness.places] < 0
        asked = Asked.of(*paired[:2], *chances)
        mentions = Mentions(likeness.vectors, keys, likeness.logits, likeness.cut, asked, facts, is_new)
        return _ByChances(likeness, paired, numbered, mentions)

    def link(self, kind: Kind, threshold: float) -> tuple[np.ndarray, np.ndarray, Edges]:
        """Returns the first of each mention's cluster, its mean score with the other chains there, and some weak pairs.

        The mean is nan if there is no other chain. The results hold only for the mentions of this kind.
        """
        members, confidence = self.members, np.full(len(self.members.keys), np.nan)
        nothing: Edges = members.links[0][:0], members.links[0][:0], members.links[2][:0]
        if members.alone.all():
            return members.wholes(nothing[0]), confidence, nothing
        likeness = likeness_of(self.table, kind, self.blend, self.score)
        joins, with_original = self._following(likeness, threshold)
        wholes = members.wholes(joins, self.bearers)
        follows = wholes[joins] == wholes[members.original[joins]]
        joins, with_original = joins[follows], with_original[follows]
        confidence[joins] = confidence[members.original[joins]] = expit(with_original)
        copies: Edges = members.original[joins], joins, _stored(with_original)
        if not len((likeness := likeness.without(joins)).places):
            return wholes, confidence, copies

        voters, voting = self._voters(likeness, wholes), likeness.places
        clusters, firsts = voters.link(threshold), np.arange(len(wholes))
        clusters = _without_rare_names(clusters, voters.wholes, self.bearers[voting] >= 0)
        lowest = np.full(len(voting), len(wholes))
        np.minimum.at(lowest, clusters, wholes[voting])
        firsts[wholes[voting]] = lowest[clusters]
        fits = voters.fits(clusters)
        confidence[voting] = np.where(np.isnan(fits), confidence[voting], expit(fits))
        left, right, scores = voters.weakest(clusters, fits)
        ones, others, weak = map(np.concatenate, zip(copies, (voting[left], voting[right], scores), strict=True))
        return firsts[wholes], confidence, (ones, others, weak)

    def link_kinds(self, thresholds: Mapping[Kind, float]) -> list[tuple[np.ndarray, np.ndarray, Edges]]:
        """Links each kind. Where NumPy may use several cores, a large topic gains more from a thread for each kind."""
        if len(self.members.keys) < _THREADED or _blas_threads() == 1:
            return list(map(self.link, thresholds, thresholds.values()))
        with threadpool_limits(1, "blas"), ThreadPoolExecutor() as threads:
            return list(threads.map(self.link, thresholds, thresholds.values()))


def topics_of(
    table: pa.Table, original: np.ndarray, paired: ScoredPairs, blend: BlendSettings, score: EventScore | None
) -> Iterator[Topic]:
    """Yields the topics of one partition. `original` has each segment's original."""
    lists = table["mentions"].combine_chunks()
    starts, keys = offsets_of(lists.value_lengths().to_numpy()), lists.flatten().field("key")
    left, right = np.sort([pc.index_in(pa.array(side), keys).to_numpy() for side in paired[:2]], axis=0).astype(int)
    order = np.lexsort((right, left))
    left, right, scores = left[order], right[order], paired.scores[order]
    for _, rows in topic_rows(table):
        inside, first = slice(*left.searchsorted(starts[[rows.start, rows.stop]])), starts[rows.start]
        members = Members.of(table[rows], original[rows] - rows.start, blend.binding)
        if score and "dates" in blend.apart:
            members = members.without_links(links_across_dates(table[rows]))
        yield Topic(table[rows], members, (left[inside] - first, right[inside] - first, scores[inside]), blend, score)


def link_blended(
    table: pa.Table,
    original: np.ndarray,
    paired: ScoredPairs,
    blend: BlendSettings,
    score: EventScore | None,
    thresholds: Mapping[Kind, float],
) -> Linked:
    """Clusters a partition. A mention that only its chain speaks for has the mean of its links as its confidence."""
    parts, first = [], 0
    for topic in topics_of(table, original, paired, blend, score):
        members, weak = topic.members, [topic.members.links]
        memberships, confidence = np.arange(len(members.keys)), np.full(len(members.keys), np.nan)
        for kind, (linked, means, edges) in zip(thresholds, topic.link_kinds(thresholds), strict=True):
            ours = members.kinds == KINDS.index(kind)
            memberships[ours], confidence[ours] = linked[ours], means[ours]
            weak.append(edges)
        totals, counts = scores_within(memberships, members.links)
        np.divide(totals / SCORE_SCALE, counts, confidence, where=np.isnan(confidence) & (counts > 0))
        left, right, scores = map(np.concatenate, zip(*weak, strict=True))
        left, right, scores = weakest_within(memberships, (left, right, scores))
        parts.append((memberships + first, confidence, left + first, right + first, scores))
        first += len(memberships)
    memberships, confidence, left, right, scores = map(np.concatenate, zip(*parts, strict=True))
    return Linked(memberships, confidence, (left, right, scores))
