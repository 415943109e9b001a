"""Under `nearest`, chooses further pairs that put the clusters to the test."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.pairs.candidates import Candidates, across_documents, worth_scoring
from pairedrl.pairs.nearest import still_in_doubt, supporting_pairs
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pairs.table import new_rows, to_segments, topic_rows
from pairedrl.storage import Location
from pairedrl.storage.stage import Receipt, Stage, Task

if TYPE_CHECKING:
    from pairedrl.clusters.stage import Linkage


class Evidence(NamedTuple):
    """Holds what is known of one partition."""

    edges: list[Location]
    rounds: list[Location]
    """These are the folders of its rounds of support so far."""
    settled: bool = False
    """No score has come since the last round's linkage."""

    def memberships(self, partition: str) -> np.ndarray | None:
        return Candidates.read(self.rounds[-1], partition).memberships if self.rounds else None


@dataclass
class Support(Stage[Evidence]):
    """Links a partition on the scores so far, and samples the pairs that its doubtful clusters lack."""

    store: SegmentStore
    candidates: Location
    linkage: "Linkage"
    per_segment: int
    title = "Sampling pairs inside clusters"

    def compute(self, task: Task[Evidence]) -> tuple[pa.Table, Receipt]:
        evidence, table = task.payload, self.store.read(task.name, "topic_id", "mentions")
        first, *later = (Candidates.read(folder, task.name) for folder in (self.candidates, *evidence.rounds))
        scored = np.concatenate([each[:2] for each in (first, *later)], axis=1)
        linker = self.linkage.linker(table, first.original, evidence.edges)
        earlier = evidence.memberships(task.name)
        linked, voters = linker.link(earlier, first.whole), linker.members.voters
        memberships, segment_of = linked[voters], linker.members.segment_of[voters]
        doubtful = ~np.isin(segment_of, first.whole)
        if earlier is not None:
            doubtful &= still_in_doubt(memberships, earlier[voters])
        samples, scored = [np.empty((2, 0), np.int64)], scored[:, np.argsort(scored[0], kind="stable")]
        # Topic by topic, so that what is drawn does not depend on the other topics of its partition.
        for _, rows in topic_rows(table):
            start, end = np.searchsorted(segment_of, [rows.start, rows.stop])
            if len(mentions := start + np.flatnonzero(doubtful[start:end])):
                known = scored[:, slice(*np.searchsorted(scored[0], [rows.start, rows.stop]))]
                drawing = memberships[mentions], segment_of[mentions]
                samples.append(np.stack(supporting_pairs(*drawing, (known[0], known[1]), self.per_segment)))
        segments, (left, right) = to_segments(table), np.concatenate(samples, axis=1)
        has_new = new_rows(table)[right]
        left, right = left[has_new], right[has_new]
        if self.store.chained:
            left, right = across_documents(segments.documents, left, right)
        left, right, mention_pairs = worth_scoring(segments.mention_counts(), left, right)
        support = Candidates(left, right, memberships=linked)
        return support.to_table(), {"pairs": support.pairs, "mention_pairs": mention_pairs}
