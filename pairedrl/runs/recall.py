"""Lays the segments of new documents beside those of the known ones that they are to be compared with."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.merging import KNOWN_ROWS
from pairedrl.clusters.ids import age_of
from pairedrl.clusters.tables import CLUSTERS, names_of
from pairedrl.model.segments import offsets_of
from pairedrl.pairs.segments import Partitions, SegmentStore, Sizes, partition_of, sizes_of
from pairedrl.pairs.table import KNOWN, mentions_of
from pairedrl.runs.register import added_in, home_of, kept_columns, segments_by_home
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, commit, held, part_in, part_name, read_where
from pairedrl.storage.tables import among, looked_up, rows_by, with_columns

_EDGES = pa.schema({"left": pa.int64(), "right": pa.int64(), "score": pa.uint16()})


class Wanted(NamedTuple):
    """For one partition."""

    documents: pa.Table
    """As `Place` gives them."""
    homes: dict[str, Location]
    shelves: dict[Location, set[str]]
    """With the topics to read there."""
    edges: list[Location]


class Recalled(NamedTuple):
    partitions: Partitions
    rows: dict[str, Location]
    """By partition, the run's rows for the known mentions, and for the others of their clusters and entities."""
    edges: dict[str, Location]
    """By partition, the stored paired scores between those mentions."""


def _by_segment(segments: pa.Table, values: pa.ChunkedArray) -> pa.Array:
    offsets = offsets_of(pc.list_value_length(segments["mentions"]).to_numpy())
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values.combine_chunks())


def _edges_inside(mentions: pa.Table, parts: list[Location]) -> pa.Table:
    found = [_EDGES.empty_table()]
    for edges in (part.read_table(_EDGES.names) for part in parts):
        edges = edges.filter(pc.is_in(edges["right"], mentions["keys"]))
        circles = (looked_up(edges[side], mentions["keys"], mentions["topic_id"]) for side in ("left", "right"))
        found.append(edges.filter(pc.equal(*circles)))
    return pa.concat_tables(found)


@dataclass
class Recall(Stage):
    new: SegmentStore
    vectors: bool
    corrected: list[Location]
    register: list[Location] | None
    """None if no known clusters may merge."""
    title = "Reading known documents"

    def beside(self, name: str) -> list[Location]:
        return [part_in(self.folder / table, name) for table in ("rows", "edges")]

    def _segments(self, name: str, wanted: Wanted) -> pa.Table:
        found = [new := self.new.read(name, *kept_columns(self.vectors))]
        for home, own in rows_by(wanted.documents, "home", "stored_topic", "doc_id").items():
            if home in wanted.homes:
                topics, ids = zip(*own, strict=True)
                found.append(read_where(wanted.homes[home], new.schema.names, topic_id=set(topics), doc_id=ids))
        table = pa.concat_tables(found)
        placed = wanted.documents.take(pc.index_in(table["doc_id"], wanted.documents["doc_id"]))
        table = with_columns(table, table.schema, topic_id=placed["circle"]).append_column("topic", placed["topic_id"])
        table = table.append_column("is_new", placed["home"].is_null())
        return table.sort_by([(column, "ascending") for column in ("topic_id", "is_new", "doc_id", "index")])

    def _rows(self, wanted: Wanted) -> pa.Table:
        """A cluster is fixed if it is corrected, or if the circle that it is compared in lacks some of it."""
        shelved = (read_where(part, topic_id=topics) for part, topics in wanted.shelves.items())
        rows, documents = pa.concat_tables([CLUSTERS.empty_table(), *shelved]), wanted.documents
        seen = rows.filter(among(rows, "doc_id", documents["doc_id"]))
        rows = rows.filter(pc.or_(*(among(rows, column, seen[column]) for column in ("cluster_id", "entity_id"))))
        ids, is_corrected = rows["cluster_id"], pa.repeat(False, len(rows))
        for listed in (part.read_table(["name", "entity_id"]) for part in self.corrected):
            is_corrected = among(rows, "cluster_id", ids.filter(pc.is_in(names_of(rows), listed["name"])))
            is_corrected = pc.or_(is_corrected, among(rows, "entity_id", listed["entity_id"]))
        if self.register is None:
            return with_columns(rows, KNOWN_ROWS, is_corrected=is_corrected, is_fixed=pa.repeat(True, len(rows)))
        circles = looked_up(rows["doc_id"], documents["doc_id"], documents["circle"])
        is_apart = pc.not_equal(circles, looked_up(ids, ids, circles)).fill_null(True)
        is_fixed = pc.or_(is_corrected, among(rows, "cluster_id", ids.filter(is_apart)))
        increments = held(tuple(self.register), lambda: added_in(self.register or []))
        ages = [age_of(id, increments) for id in ids.to_pylist()]
        return with_columns(rows, KNOWN_ROWS, age=ages, is_corrected=is_corrected, is_fixed=is_fixed)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        table, rows = self._segments(task.name, task.payload), self._rows(task.payload)
        mentions = mentions_of(table)
        for part, own in zip(self.beside(task.name), (rows, _edges_inside(mentions, task.payload.edges)), strict=True):
            commit(part, own, {})
        theirs = rows.take(pc.index_in(names_of(mentions), names_of(rows)))
        table = table.append_column(KNOWN, _by_segment(table, theirs["cluster_id"]))
        table = table.append_column("fixed", _by_segment(table, theirs["is_fixed"].fill_null(False)))
        return table, {"sizes": sizes_of(table)}


def recall(run: Run, stage: Recall, placed: pa.Table, new: Partitions, executor: Executor) -> Recalled:
    homes, shelves = segments_by_home(run), run.parts("clusters")
    partitions = pa.array(part_name(partition_of(each, new.count)) for each in placed["topic_id"].to_pylist())
    tasks, edges = [], run.parts("edges") if stage.register is not None else []
    for name in new.sizes:
        documents, wanted = placed.filter(pc.equal(partitions, name)), defaultdict(set)
        topics = documents.drop_null()["topic_id"]
        for topic, shelf in zip(topics.to_pylist(), partitions_of(topics, len(shelves)).tolist(), strict=True):
            wanted[shelves[shelf]].add(topic)
        own = {home: homes[home] for home in documents["home"].to_pylist() if home in homes}
        tasks.append(Task(name, Wanted(documents, own, wanted, [part for part in edges if home_of(part) in own])))
    sizes = dict(zip(new.sizes, (Sizes(*receipt["sizes"]) for receipt in executor.run(stage, tasks)), strict=True))
    store = SegmentStore(stage.folder, chained=new.store.chained, recalls=True)
    return Recalled(
        Partitions(store, new.count, sizes), *({name: stage.beside(name)[at] for name in sizes} for at in (0, 1))
    )
