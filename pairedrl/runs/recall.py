"""Lays the segments of new documents beside those of the known ones that they are to be compared with."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import CLUSTERS, among, looked_up, names_of, renamed, with_columns
from pairedrl.documents.tables import rows_of
from pairedrl.pairs.segments import Partitions, SegmentStore, Sizes, partition_of, sizes_of
from pairedrl.pairs.table import KNOWN, mentions_of
from pairedrl.runs.register import kept_columns
from pairedrl.runs.run import Run
from pairedrl.stages.executor import Executor
from pairedrl.stages.shuffle import partitions_of
from pairedrl.stages.stage import Receipt, Stage, Task, commit, part_in, part_name, read_receipt, read_where
from pairedrl.storage import Location


class Wanted(NamedTuple):
    """For one partition."""

    segments: dict[Location, tuple[set[str], set[str]]]
    """By part: some topics, as it names them, and documents."""
    shelves: dict[Location, set[str]]
    """By part: some topics."""


def _with_clusters(segments: pa.Table, clusters: pa.ChunkedArray | None) -> pa.Table:
    counts = pc.list_value_length(segments["mentions"]).to_numpy()
    ids = pa.nulls(int(counts.sum()), pa.string()) if clusters is None else clusters.combine_chunks()
    segments = segments.append_column(
        KNOWN, pa.ListArray.from_arrays(np.append(0, counts.cumsum()).astype(np.int32), ids)
    )
    return segments.append_column("is_new", pa.repeat(clusters is None, len(segments)))


@dataclass
class Recall(Stage):
    new: SegmentStore
    vectors: bool
    joined: dict[str, str]
    title = "Reading known documents"

    def rows(self, name: str) -> Location:
        """The run's rows for the known mentions, and for the others of their clusters and entities in their topics."""
        return part_in(self.folder / "rows", name)

    def stored_receipt(self, name: str) -> Receipt | None:
        return None if read_receipt(self.rows(name)) is None else super().stored_receipt(name)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        new, wanted = self.new.read(task.name, *kept_columns(self.vectors)), task.payload
        found = (read_where(part, topic_id=topics, doc_id=ids) for part, (topics, ids) in wanted.segments.items())
        known = pa.concat_tables([new.slice(0, 0), *(each.select(new.schema.names) for each in found)])
        known = with_columns(known, known.schema, topic_id=renamed(known["topic_id"], self.joined))
        found = (read_where(part, topic_id=topics) for part, topics in wanted.shelves.items())
        rows = pa.concat_tables([CLUSTERS.empty_table(), *found])
        seen = rows.filter(among(rows, "doc_id", known["doc_id"]))
        clusters = looked_up(pa.chunked_array([names_of(mentions_of(known))]), names_of(seen), seen["cluster_id"])
        related = pc.or_(*(among(rows, column, seen[column]) for column in ("cluster_id", "entity_id")))
        commit(self.rows(task.name), rows.filter(related), {})
        table = pa.concat_tables([_with_clusters(known, clusters), _with_clusters(new, None)])
        table = table.sort_by([(column, "ascending") for column in ("topic_id", "is_new", "doc_id", "index")])
        return table, {"sizes": sizes_of(table)}


def recall(run: Run, stage: Recall, documents: pa.Table, new: Partitions, executor: Executor) -> Partitions:
    """`documents` has the `doc_id`, `topic_id` and `home` of the known ones, as the register gives them."""
    homes, shelves = {part.name.removesuffix(".parquet"): part for part in run.parts("segments")}, run.parts("clusters")
    topics, wanted = renamed(documents["topic_id"], stage.joined), defaultdict[str, Wanted](lambda: Wanted({}, {}))
    placed = zip(topics.to_pylist(), partitions_of(topics, len(shelves)).tolist(), strict=True)
    for (doc_id, stored, home), (topic, shelf) in zip(
        rows_of(documents, "doc_id", "topic_id", "home"), placed, strict=True
    ):
        if home in homes:
            own = wanted[part_name(partition_of(topic, new.count))]
            own.shelves.setdefault(shelves[shelf], set()).add(topic)
            for values, value in zip(
                own.segments.setdefault(homes[home], (set(), set())), (stored, doc_id), strict=True
            ):
                values.add(value)
    receipts = executor.run(stage, [Task(name, wanted[name]) for name in new.sizes])
    sizes = {name: Sizes(*receipt["sizes"]) for name, receipt in zip(new.sizes, receipts, strict=True)}
    return Partitions(SegmentStore(stage.folder, chained=new.store.chained, recalls=True), new.count, sizes)
