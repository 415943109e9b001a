"""Links the mentions of one partition from its stored edges."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.linkage import Edges, components, link, scores_within, weakest_within
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.pairs.table import flat
from pairedrl.storage import Location
from pairedrl.vocabulary import KINDS, Kind

_EDGES_AT_ONCE = 10_000_000


class Linked(NamedTuple):
    memberships: np.ndarray
    confidence: np.ndarray
    """Each mention's mean score inside its cluster."""
    weakest: Edges
    """The lowest scored pair of each cluster."""


class Linker:
    """Holds a bounded number of edges. Past that it reads them part by part, and keeps only those inside groups
    that could become one cluster.

    Mentions are numbered through the partition's segments. Copies of a segment take no part in the linkage, so a
    syndicated article counts once. An edge may name any two mentions, but only one inside a topic joins them.
    """

    def __init__(
        self, segments: pa.Table, original: np.ndarray, parts: Sequence[Location], thresholds: dict[Kind, float]
    ) -> None:
        keys, starts = flat(segments["keys"])
        self._keys, self._parts, self._kinds = pa.array(keys), parts, flat(segments["kinds"])[0]
        self._cuts = np.array([round(thresholds.get(kind, 1) * SCORE_SCALE, 6) for kind in KINDS])
        self.segment_of = np.repeat(np.arange(len(segments)), np.diff(starts))
        self._topics = segments["topic_id"].combine_chunks().dictionary_encode().indices.to_numpy()[self.segment_of]
        self._original = np.arange(len(keys)) + (starts[original] - starts[:-1])[self.segment_of]
        self._is_copy = self._original != np.arange(len(keys))
        self._with_copy = np.zeros(len(keys))
        """Each mention's score with itself in a copy of its segment; known once the parts have been read."""
        self._held: dict[Location, Edges] = {}
        self._room = _EDGES_AT_ONCE // 2

    def _read(self, part: Location) -> Edges:
        table = part.read_table(["left", "right", "score"])
        left, right = (pc.index_in(table[side], self._keys).fill_null(-1).to_numpy() for side in ("left", "right"))
        scores, known = table["score"].to_numpy(), (left >= 0) & (right >= 0)
        same = known & (self._original[right] == left)
        self._with_copy[left[same]] = scores[same]
        kept = known & (self._topics[left] == self._topics[right]) & ~self._is_copy[right]
        edges = left[kept], right[kept], scores[kept]
        if len(scores) <= self._room:
            self._held[part], self._room = edges, self._room - len(scores)
        return edges

    def _edges(self) -> Iterator[Edges]:
        return (self._held.get(part) or self._read(part) for part in self._parts)

    def _edges_inside(self, groups: np.ndarray) -> Iterator[Edges]:
        """The edges inside groups, for as many whole groups at a time as fit a fixed number of edges."""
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
        """For each mention, the first of its cluster. Copies stay alone.

        `earlier` clusters are only split: a merge that rested on supporting scores would lack support in its turn.
        Those in the segments `whole` stay as they are, since all their pairs were scored from the start.
        """
        memberships = np.arange(len(self._keys))
        if earlier is not None and whole is not None:
            final = np.isin(self.segment_of, whole)
            memberships, earlier = np.where(final, earlier, memberships), np.where(final, memberships, earlier)
        if earlier is None:
            margins = ((left, right, scores - self._cuts[self._kinds[left]]) for left, right, scores in self._edges())
            earlier = components(len(self._keys), margins, 0)
        for edges in self._edges_inside(earlier):
            kinds = self._kinds[edges[0]]
            for kind in np.flatnonzero(np.bincount(kinds)):
                left, right, scores = (each[kinds == kind] for each in edges)
                memberships = np.minimum(
                    memberships, link(len(memberships), (left, right, scores), self._cuts[kind], SCORE_SCALE)
                )
        return memberships

    def with_copies(self, memberships: np.ndarray) -> Linked:
        """The clusters once copies have joined their originals."""
        sums, weak = np.zeros((2, len(memberships))), []
        for edges in self._edges():
            sums += scores_within(memberships, edges)
            weak.append(weakest_within(memberships, edges))
        joins = np.flatnonzero(self._is_copy & (self._with_copy[self._original] > self._cuts[self._kinds]))
        originals = np.unique(self._original[joins])
        sums[0, originals] += self._with_copy[originals]
        sums[1, originals] += 1
        follows = np.arange(len(memberships))
        follows[joins] = self._original[joins]
        totals, counts = sums[:, follows]
        confidence = np.divide(totals / SCORE_SCALE, counts, np.full(len(memberships), np.nan), where=counts > 0)
        weak.append((follows[joins], joins, self._with_copy[follows[joins]]))
        left, right, scores = map(np.concatenate, zip(*weak, strict=True))
        return Linked(memberships[follows], confidence, weakest_within(memberships[follows], (left, right, scores)))
