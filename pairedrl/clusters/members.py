"""Prepares the mentions of one partition for linkage: which have a vote, and which must share a cluster."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.linkage import Edges, components
from pairedrl.clusters.sparse_linkage import first_in_group
from pairedrl.model.segments import SCORE_SCALE, ranges
from pairedrl.pairs.table import flat, known_clusters
from pairedrl.vocabulary import KINDS


class ChainRules(NamedTuple):
    """Sets how the reader's chains weigh against other documents. `benchmarks/chains.py` compares the choices."""

    binding: float = 0.8
    """A link with this score holds, as a pronoun's always does. A weaker one is one score among the others."""
    apart: int = 16
    """A mention scores 0 with those of other chains, among so many that follow it in its document."""


class Members(NamedTuple):
    """Holds a row per mention, in the order of the segments. Without the reader, each mention is a chain by itself."""

    keys: pa.Array
    kinds: np.ndarray
    segment_of: np.ndarray
    documents: np.ndarray
    topics: np.ndarray
    alone: np.ndarray
    """This is true if its topic has no other document. Its chain is then its cluster."""
    votes: np.ndarray
    """This is false for a pronoun."""
    original: np.ndarray
    """If its segment is a copy, this is the same mention in the original segment, or else the mention itself."""
    links: Edges
    """These are the reader's links, each from the earlier mention."""
    holds: np.ndarray
    """This tells for each link whether linkage must obey it."""
    pinned: np.ndarray
    """If a mention has a cluster already, this is that cluster's first, or else -1. No such cluster is split."""

    @classmethod
    def of(cls, segments: pa.Table, original: np.ndarray, binding: float) -> "Members":
        """Reads the mentions of some segments. `original` has each segment's original."""
        lists = segments["mentions"].combine_chunks()
        mentions, segment_of = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
        keys, kinds = mentions.field("key"), mentions.field("kind").to_numpy()
        votes, rows = mentions.field("votes").to_numpy(zero_copy_only=False), np.arange(len(keys))
        topic_of = segments["topic_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        topics, documents = topic_of[segment_of], first_in_group(segments["document"].to_numpy()[segment_of])

        voters, starts, originals = rows[votes], flat(segments["keys"])[1], rows.copy()
        originals[voters] = voters[np.arange(len(voters)) + (starts[original] - starts[:-1])[segment_of[voters]]]

        earlier = pc.index_in(mentions.field("antecedent"), keys).fill_null(-1).to_numpy()
        later = np.flatnonzero(earlier >= 0)
        scores = mentions.field("score").take(later).to_numpy()
        alone = np.bincount(topics[documents == rows])[topics] == 1
        links, holds = (earlier[later], later, scores), (alone | ~votes)[later] | (scores >= binding * SCORE_SCALE)
        known = known_clusters(segments)
        pinned = pc.index_in(known, known, skip_nulls=True).fill_null(-1).to_numpy()
        return cls(keys, kinds, segment_of, documents, topics, alone, votes, originals, links, holds, pinned)

    def without_links(self, later: np.ndarray) -> "Members":
        """Cuts these mentions off from their antecedents."""
        left, right, scores = self.links
        kept = ~np.isin(right, later)
        return self._replace(links=(left[kept], right[kept], scores[kept]), holds=self.holds[kept])

    def _joined_by(self, links: np.ndarray) -> np.ndarray:
        """Returns for each mention the first mention that the selected links connect it to."""
        left, right, scores = (each[links] for each in self.links)
        size = len(self.keys)
        return first_in_group(components(size, [(left, right, scores)], -1)) if len(left) else np.arange(size)

    @property
    def chains(self) -> np.ndarray:
        """Returns for each mention the first of its known cluster, or of those that the links which hold join it to."""
        return np.where(self.pinned < 0, self._joined_by(self.holds), self.pinned)

    @property
    def weak_links(self) -> Edges:
        """Returns the links that count as one score among others. A reprint's would only repeat its original's."""
        left, right, scores = self.links
        counted = ~self.holds & ~(self.is_copy[left] & self.is_copy[right])
        return left[counted], right[counted], scores[counted]

    @property
    def is_copy(self) -> np.ndarray:
        return self.original != np.arange(len(self.original))

    @property
    def voters(self) -> np.ndarray:
        """Returns the mentions whose scores decide the clusters."""
        return np.flatnonzero(self.votes & ~self.is_copy)

    def wholes(self, joins: np.ndarray, bearers: np.ndarray | None = None) -> np.ndarray:
        """Returns for each mention the first of those that linkage must keep together with it.

        `joins` are the copies that score as their originals do. A chain in which these are at least half of the votes
        follows the chain that has most of their originals. It follows only one, so a reprint that was read otherwise
        cannot join two chains of the original. A chain with a name follows only its entry in `bearers`.
        """
        size, chains = len(self.keys), self.chains
        if bearers is not None:
            chains, joins = np.where(bearers < 0, chains, bearers), joins[bearers[joins] < 0]
        joins = joins[self.pinned[joins] < 0]
        ours, theirs = chains[joins], chains[self.original[joins]]
        enough = 2 * np.bincount(ours, minlength=size) >= np.bincount(chains[self.votes], minlength=size)
        pairs, counts = np.unique((ours * size + theirs)[enough[ours]], return_counts=True)
        ours, theirs = np.divmod(pairs[np.argsort(-counts, kind="stable")], size)
        followers, best = np.unique(ours, return_index=True)
        leaders = np.arange(size)
        leaders[followers] = theirs[best]
        while not np.array_equal(leaders, above := leaders[leaders]):
            leaders = above
        return leaders[chains]

    def apart(self, reach: int) -> Edges:
        """Gives a score of 0 to two voters of one document that lie within `reach` and are in different chains."""
        voters = self.voters[~self.alone[self.voters]]
        groups = self.documents[voters] * len(KINDS) + self.kinds[voters]
        order = np.argsort(groups, kind="stable")
        voters, groups, after = voters[order], groups[order], np.arange(len(order)) + 1
        counts = np.minimum(np.searchsorted(groups, groups, side="right") - after, reach)
        left, right = voters.repeat(counts), voters[ranges(after, counts)]
        chains = self._joined_by(np.ones_like(self.holds))
        differ = chains[left] != chains[right]
        return left[differ], right[differ], np.zeros(differ.sum(), np.uint16)
