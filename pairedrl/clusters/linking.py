"""Links the mentions of one bucket from its stored scores, and chooses the pairs that test those links."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.linkage import Edges, components, link, scores_within, weakest_within
from pairedrl.model.segment import SCORE_SCALE
from pairedrl.pairs.candidates import Pairing, mention_counts, worth_scoring
from pairedrl.pairs.nearest import still_in_doubt, supporting_pairs
from pairedrl.pairs.segments import read_bucket, topic_rows
from pairedrl.stages.stage import Receipt, Stage, Unit
from pairedrl.storage import Location
from pairedrl.vocabulary import KINDS, Kind

_EDGES_AT_ONCE = 10_000_000


class Linked(NamedTuple):
    labels: np.ndarray
    confidence: np.ndarray
    """Each mention's mean score inside its cluster."""
    weakest: Edges
    """The lowest scored pair of each cluster."""


class Linker:
    """Reads the scores part by part, and holds only those inside groups that could become one cluster.

    Mentions are numbered through the bucket's segments. Copies of a sentence take no part in the linkage, so a
    syndicated article counts once.
    """

    def __init__(
        self, segments: pa.StructArray, original: np.ndarray, parts: Sequence[Location], thresholds: dict[Kind, float]
    ) -> None:
        self._keys, self._parts = segments.field("keys").flatten(), parts
        self._kinds = segments.field("kinds").flatten().to_numpy().astype(np.int8)
        self._cuts = np.array([round(thresholds.get(kind, 1) * SCORE_SCALE, 6) for kind in KINDS])
        self.sentence_of = pc.list_parent_indices(segments.field("keys")).to_numpy()
        starts = np.searchsorted(self.sentence_of, np.arange(len(segments)))
        self._original = np.arange(len(self._keys)) + (starts[original] - starts)[self.sentence_of]
        self._is_copy = self._original != np.arange(len(self._keys))
        self._with_copy = np.zeros(len(self._keys))
        """Each mention's score with itself in a copy of its sentence; known once the parts have been read."""

    def _edges(self) -> Iterator[Edges]:
        for part in self._parts:
            table = part.read_table()
            left, right = (pc.index_in(table[side], self._keys).to_numpy() for side in ("left", "right"))
            scores, copied = table["scores"].to_numpy(), self._is_copy[right]
            same = self._original[right] == left
            self._with_copy[left[same]] = scores[same]
            yield left[~copied], right[~copied], scores[~copied]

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

    def link(self, earlier: np.ndarray | None = None) -> np.ndarray:
        """For each mention, the first of its cluster. Copies stay alone.

        `earlier` clusters are only split: a merge that rested on supporting scores would lack support in its turn.
        """
        if earlier is None:
            margins = ((left, right, scores - self._cuts[self._kinds[left]]) for left, right, scores in self._edges())
            earlier = components(len(self._keys), margins, 0)
        labels = np.arange(len(self._keys))
        for edges in self._edges_inside(earlier):
            kinds = self._kinds[edges[0]]
            for kind in np.flatnonzero(np.bincount(kinds)):
                left, right, scores = (each[kinds == kind] for each in edges)
                labels = np.minimum(labels, link(len(labels), (left, right, scores), self._cuts[kind], SCORE_SCALE))
        return labels

    def with_copies(self, labels: np.ndarray) -> Linked:
        """The clusters once copies have joined their originals."""
        sums, weak = np.zeros((2, len(labels))), []
        for edges in self._edges():
            sums += scores_within(labels, edges)
            weak.append(weakest_within(labels, edges))
        joins = np.flatnonzero(self._is_copy & (self._with_copy[self._original] > self._cuts[self._kinds]))
        originals = np.unique(self._original[joins])
        sums[0, originals] += self._with_copy[originals]
        sums[1, originals] += 1
        follows = np.arange(len(labels))
        follows[joins] = self._original[joins]
        totals, counts = sums[:, follows]
        confidence = np.divide(totals / SCORE_SCALE, counts, np.full(len(labels), np.nan), where=counts > 0)
        weak.append((follows[joins], joins, self._with_copy[follows[joins]]))
        left, right, scores = map(np.concatenate, zip(*weak, strict=True))
        return Linked(labels[follows], confidence, weakest_within(labels[follows], (left, right, scores)))


class Evidence(NamedTuple):
    """What is known of one bucket."""

    scores: list[Location]
    rounds: list[Location]
    """The folders of its rounds of support so far."""
    settled: bool = False
    """No score has come since the last round's linkage."""

    def labels(self, bucket: str) -> np.ndarray | None:
        return Pairing.read(self.rounds[-1], bucket).labels if self.rounds else None


@dataclass
class Support(Stage):
    """Links a bucket on the scores so far, and samples the pairs that its doubtful clusters lack."""

    segments: Location
    candidates: Location
    thresholds: dict[Kind, float]
    per_sentence: int
    title = "Sampling pairs inside clusters"

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        evidence, bucket = unit.task, read_bucket(self.segments, unit.name, ["topic_id", "segment"])
        segments = bucket["segment"].combine_chunks()
        pairings = [Pairing.read(folder, unit.name) for folder in (self.candidates, *evidence.rounds)]
        scored = np.concatenate([each[:2] for each in pairings], axis=1)
        linker, earlier = (
            Linker(segments, pairings[0].original, evidence.scores, self.thresholds),
            evidence.labels(unit.name),
        )
        labels, sentence_of = linker.link(earlier), linker.sentence_of
        doubtful = ~np.isin(sentence_of, pairings[0].whole)
        if earlier is not None:
            doubtful &= still_in_doubt(labels, earlier)
        samples = [np.empty((2, 0), np.int64)]
        # Topic by topic, so that what is drawn does not depend on the topics that share its bucket.
        for _, rows in topic_rows(bucket):
            start, end = np.searchsorted(sentence_of, [rows.start, rows.stop])
            if len(mentions := start + np.flatnonzero(doubtful[start:end])):
                known = scored[:, (scored[0] >= rows.start) & (scored[0] < rows.stop)]
                sample = supporting_pairs(
                    labels[mentions], sentence_of[mentions], (known[0], known[1]), self.per_sentence
                )
                samples.append(np.stack(sample))
        left, right, mention_pairs = worth_scoring(mention_counts(segments), *np.concatenate(samples, axis=1))
        return Pairing(left, right, labels=labels).to_table(), {"listed": len(left), "mention_pairs": mention_pairs}
