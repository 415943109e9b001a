"""Lays the segments of new documents beside those of the known ones that they are to be compared with."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import CLUSTERS, among, looked_up, names_of, with_columns
from pairedrl.documents.tables import rows_by
from pairedrl.pairs.segments import Partitions, SegmentStore, Sizes, partition_of, sizes_of
from pairedrl.pairs.table import KNOWN, mentions_of
from pairedrl.runs.register import kept_columns
from pairedrl.runs.run import Run
from pairedrl.stages.executor import Executor
from pairedrl.stages.shuffle import partitions_of
from pairedrl.stages.stage import Receipt, Stage, Task, commit, part_in, part_name, read_receipt, read_where
from pairedrl.storage import Location


def _with_clusters(segments: pa.Table, clusters: pa.ChunkedArray | None) -> pa.Table:
    counts = pc.list_value_length(segments["mentions"]).to_numpy()
    ids = pa.nulls(int(counts.sum()), pa.string()) if clusters is None else clusters.combine_chunks()
    segments = segments.append_column(
        KNOWN, pa.ListArray.from_arrays(np.append(0, counts.cumsum()).astype(np.int32), ids)
    )
    return segments.append_column("is_new", pa.repeat(clusters is None, len(segments)))


@dataclass
class Recall(Stage):
    """Its segments have their circle as `topic_id`, and their topic as `topic`."""

    new: SegmentStore
    vectors: bool
    title = "Reading known documents"

    def rows(self, name: str) -> Location:
        """The run's rows for the known mentions, and for the others of their clusters and entities in their topics."""
        return part_in(self.folder / "rows", name)

    def stored_receipt(self, name: str) -> Receipt | None:
        return None if read_receipt(self.rows(name)) is None else super().stored_receipt(name)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        new, (documents, homes, shelves) = self.new.read(task.name, *kept_columns(self.vectors)), task.payload
        found = [new.slice(0, 0)]
        for home, own in rows_by(documents, "home", "stored_topic", "doc_id").items():
            if home in homes:
                topics, ids = zip(*own, strict=True)
                found.append(read_where(homes[home], new.schema.names, topic_id=set(topics), doc_id=ids))
        known = pa.concat_tables(found)
        rows = pa.concat_tables(
            [CLUSTERS.empty_table(), *(read_where(part, topic_id=own) for part, own in shelves.items())]
        )
        seen = rows.filter(among(rows, "doc_id", known["doc_id"]))
        clusters = looked_up(pa.chunked_array([names_of(mentions_of(known))]), names_of(seen), seen["cluster_id"])
        related = pc.or_(*(among(rows, column, seen[column]) for column in ("cluster_id", "entity_id")))
        commit(self.rows(task.name), rows.filter(related), {})

        table = pa.concat_tables([_with_clusters(known, clusters), _with_clusters(new, None)])
        placed = documents.take(pc.index_in(table["doc_id"], documents["doc_id"]))
        table = with_columns(table, table.schema, topic_id=placed["circle"]).append_column("topic", placed["topic_id"])
        table = table.sort_by([(column, "ascending") for column in ("topic_id", "is_new", "doc_id", "index")])
        return table, {"sizes": sizes_of(table)}


def recall(run: Run, stage: Recall, placed: pa.Table, new: Partitions, executor: Executor) -> Partitions:
    """`placed` is what `Place` gives."""
    homes, shelves = {part.name.removesuffix(".parquet"): part for part in run.parts("segments")}, run.parts("clusters")
    partitions, tasks = (
        pa.array(part_name(partition_of(each, new.count)) for each in placed["topic_id"].to_pylist()),
        [],
    )
    for name in new.sizes:
        documents, wanted = placed.filter(pc.equal(partitions, name)), defaultdict(set)
        topics = documents.drop_null()["topic_id"]
        for topic, shelf in zip(topics.to_pylist(), partitions_of(topics, len(shelves)).tolist(), strict=True):
            wanted[shelves[shelf]].add(topic)
        own = {home: homes[home] for home in documents["home"].to_pylist() if home in homes}
        tasks.append(Task(name, (documents, own, wanted)))
    sizes = {
        task.name: Sizes(*receipt["sizes"]) for task, receipt in zip(tasks, executor.run(stage, tasks), strict=True)
    }
    return Partitions(SegmentStore(stage.folder, chained=new.store.chained, recalls=True), new.count, sizes)
