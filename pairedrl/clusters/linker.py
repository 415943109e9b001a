"""Links the mentions of one partition from its stored edges."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.linkage import Edges, components, link, scores_within, weakest_within
from pairedrl.clusters.members import ChainRules, Members
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.storage import Location
from pairedrl.vocabulary import KINDS, Kind

_EDGES_AT_ONCE = 10_000_000


class Linked(NamedTuple):
    memberships: np.ndarray
    confidence: np.ndarray
    """This is each mention's mean score inside its cluster."""
    weakest: Edges
    """This is the lowest scored pair of each cluster."""


class Linker:
    """Links a partition, holding a bounded number of edges. Past that it reads them part by part, and keeps only
    those inside groups that could become one cluster.

    Mentions are numbered through the partition's segments. A chain is linked as a whole, by the scores of its
    members. Copies of a segment have no vote, so a syndicated article counts once. An edge may name any two
    mentions, but only one inside a topic joins them.
    """

    def __init__(
        self,
        segments: pa.Table,
        original: np.ndarray,
        parts: Sequence[Location],
        thresholds: dict[Kind, float],
        rules: ChainRules | None = None,
    ) -> None:
        """`rules` are for mentions that have chains."""
        self.members = members = Members.of(segments, original, rules.binding if rules else 0)
        self._parts, self._size, self._is_copy = parts, len(members.keys), members.is_copy
        self._cuts = np.array([round(thresholds.get(kind, 1) * SCORE_SCALE, 6) for kind in KINDS])[members.kinds]
        earlier, later, scores = members.weak_links
        # Each has passed the reader's threshold, so alone it must pass the model's, which may be higher.
        passing = np.maximum(scores, (self._cuts[earlier] + 1).clip(max=SCORE_SCALE).astype(scores.dtype))
        self._from_reader = [(earlier, later, passing), members.apart(rules.apart)] if rules else []
        self._with_copy = np.zeros(self._size)
        """Each mention's score with itself in a copy of its segment; known once the parts have been read."""
        self._held: dict[Location, Edges] = {}
        self._room = _EDGES_AT_ONCE // 2

    def _read(self, part: Location) -> Edges:
        table, members = part.read_table(["left", "right", "score"]), self.members
        left, right = (pc.index_in(table[side], members.keys).fill_null(-1).to_numpy() for side in ("left", "right"))
        scores, known = table["score"].to_numpy(), (left >= 0) & (right >= 0)
        same = known & (members.original[right] == left)
        self._with_copy[left[same]] = scores[same]
        kept = known & (members.topics[left] == members.topics[right]) & ~self._is_copy[right]
        edges = left[kept], right[kept], scores[kept]
        if len(scores) <= self._room:
            self._held[part], self._room = edges, self._room - len(scores)
        return edges

    def _scored(self) -> Iterator[Edges]:
        return (self._held.get(part) or self._read(part) for part in self._parts)

    def _edges(self) -> Iterator[Edges]:
        return chain(self._scored(), self._from_reader)

    @cached_property
    def _joins(self) -> np.ndarray:
        """Gives the copies that the model takes for their originals."""
        if self._is_copy.any():
            deque(self._scored(), 0)
        return np.flatnonzero(self._is_copy & (self._with_copy[self.members.original] > self._cuts))

    def _edges_inside(self, groups: np.ndarray) -> Iterator[Edges]:
        """Yields the edges inside groups, for as many whole groups at a time as fit a fixed number of edges."""
        counts = np.zeros(len(groups), np.int64)
        for left, right, _ in self._edges():
            counts += np.bincount(groups[left][groups[left] == groups[right]], minlength=len(groups))
        turns = (np.cumsum(counts) // _EDGES_AT_ONCE)[groups]
        for turn in np.unique(turns[counts[groups] > 0]):
            kept = []
            for left, right, scores in self._edges():
                inside = (groups[left] == groups[right]) & (turns[left] == turn)
                kept.append((left[inside], right[inside], scores[inside]))
            left, right, scores = map(np.concatenate, zip(*kept, strict=True))
            del kept
            yield left, right, scores

    def link(self, earlier: np.ndarray | None = None, whole: np.ndarray | None = None) -> np.ndarray:
        """Returns for each mention the first of its cluster.

        `earlier` clusters are only split: a merge that rested on supporting scores would lack support in its turn.
        Those in the topics of the segments `whole` stay as they are, since all their pairs were scored from the start.
        """
        members, memberships = self.members, np.arange(self._size)
        wholes, pinned = members.wholes(self._joins), members.pinned >= 0
        if earlier is not None and whole is not None:
            final = np.isin(members.topics, members.topics[np.isin(members.segment_of, whole)])
            memberships, earlier = np.where(final, earlier, memberships), np.where(final, memberships, earlier)
        if earlier is None:
            margins = ((wholes[one], wholes[other], scores - self._cuts[one]) for one, other, scores in self._edges())
            earlier = components(self._size, margins, 0)[wholes]
        for ones, others, scores in self._edges_inside(earlier):
            ones, others, kinds = wholes[ones], wholes[others], members.kinds[ones]
            for kind in range(len(KINDS)):
                if len(edge_rows := np.flatnonzero((kinds == kind) & (ones != others))):
                    edges, cut = (ones[edge_rows], others[edge_rows], scores[edge_rows]), self._cuts[ones[edge_rows[0]]]
                    linked = link(self._size, edges, cut, SCORE_SCALE, repeats=bool(self._from_reader), pinned=pinned)
                    memberships = np.minimum(memberships, linked)
        return memberships[wholes]

    def assess(self, memberships: np.ndarray) -> Linked:
        """Judges clusters by the paired scores and the links. A copy beside its original has that one's scores."""
        members, sums, weak = self.members, np.zeros((2, self._size)), []
        for edges in self._scored():
            sums += scores_within(memberships, edges)
            weak.append(weakest_within(memberships, edges))
        joins = self._joins[memberships[self._joins] == memberships[members.original[self._joins]]]
        followed = members.original[joins]
        originals = np.unique(followed)
        sums[0, originals] += self._with_copy[originals]
        sums[1, originals] += 1
        sums[:, joins] = sums[:, followed]
        totals, counts = sums + scores_within(memberships, members.links)
        confidence = np.divide(totals / SCORE_SCALE, counts, np.full(self._size, np.nan), where=counts > 0)
        weak += [(followed, joins, self._with_copy[followed]), members.links]
        left, right, scores = map(np.concatenate, zip(*weak, strict=True))
        return Linked(memberships, confidence, weakest_within(memberships, (left, right, scores)))
