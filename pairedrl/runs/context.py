"""Lays the segments of new documents beside their known context: those that they are to be compared with."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.merging import KNOWN_ROWS
from pairedrl.clusters.ids import ages_of
from pairedrl.clusters.tables import names_of
from pairedrl.config import TopicSettings
from pairedrl.model.segments import offsets_of
from pairedrl.pairs.scoring import EDGES
from pairedrl.pairs.segments import Partitions, SegmentStore, Sizes, sizes_of
from pairedrl.pairs.table import KNOWN, blended_columns, mentions_of
from pairedrl.runs.lookup import edge_files, rows_with, segment_files
from pairedrl.runs.removed import first_increments
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Fragments, gather
from pairedrl.storage.stage import Receipt, Stage, Task, commit, number_of, numbered, part_in, part_name, read_where
from pairedrl.storage.tables import among, concatenated, distinct, looked_up, rows_by, semi_join, with_columns
from pairedrl.topics.choice import Assignment
from pairedrl.topics.groups import Groups
from pairedrl.topics.index import SEGMENT_FILE, Index
from pairedrl.topics.known import nearest_known
from pairedrl.topics.signatures import SIGNATURES
from pairedrl.topics.stories import find_stories

_COMPARED = pa.schema(dict.fromkeys(["doc_id", "topic_id", "group", "stored_topic", SEGMENT_FILE], pa.string()))
"""The documents of a *comparison group* are compared with each other. A new document lacks the last two columns."""


def _by_segment(segments: pa.Table, values: pa.ChunkedArray) -> pa.Array:
    offsets = offsets_of(pc.list_value_length(segments["mentions"]).to_numpy())
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values.combine_chunks())


def _edges_inside(mentions: pa.Table, parts: list[Location]) -> Iterator[pa.Table]:
    for edges in (part.read_table(EDGES.names) for part in parts):
        edges = semi_join(edges, "right", mentions["keys"])
        groups = (looked_up(edges[side], mentions["keys"], mentions["topic_id"]) for side in ("left", "right"))
        yield edges.filter(pc.equal(*groups))


@dataclass
class ReadContext(Stage[Fragments]):
    """Writes the new and the known segments, and beside them the known mentions' rows and paired scores."""

    run: Run
    index: Index
    new: SegmentStore
    nearest: int
    """A new document is compared with so many known ones of its topic."""
    merges: bool
    """Known clusters may merge. They do so only on a budget, where the vectors score all their pairs."""
    title = "Reading known documents"

    def beside(self, task: Task[Fragments]) -> list[Location]:
        return [part_in(self.folder / table, task.name) for table in ("rows", "edges")]

    def _groups(self, topic: str, ours: pa.Table, theirs: pa.Table) -> Iterator[tuple[str, pa.Table]]:
        """A topic is one comparison group. Only that of a run which began too small to be grouped may mix stories."""
        weighing = self.index.weighing
        theirs = theirs.take(nearest_known(weighing.vectors(ours), weighing.vectors(theirs), self.nearest))
        rows = concatenated(theirs.schema, [ours, theirs]).sort_by("doc_id")
        if not ours["is_mixed"][0].as_py():
            yield topic, rows
            return
        stories = find_stories(Groups.of(rows, weighing), weighing.score, TopicSettings())
        for story in np.unique(stories[rows[SEGMENT_FILE].is_null().to_numpy()]):
            yield f"{topic}\0{story}", rows.filter(stories == story)

    def _compared(self, new: pa.Table) -> Iterator[pa.Table]:
        known = self.index.members(distinct(new["topic_id"]), "stored_topic", SEGMENT_FILE, *SIGNATURES.names)
        for topic in sorted(distinct(new["topic_id"])):
            for name, rows in self._groups(topic, *(semi_join(each, "topic_id", [topic]) for each in (new, known))):
                yield rows.append_column("group", pa.repeat(name, len(rows)))

    def _segments(self, partition: str, documents: pa.Table) -> pa.Table:
        manifest = self.run.manifest
        content = blended_columns(has_score=bool(manifest.score)) if manifest.blend else ["terms"]
        new = self.new.read(partition, "topic_id", "doc_id", "mentions", *content)
        found, files = [new], segment_files(self.run)
        for name, rows in rows_by(documents, SEGMENT_FILE, "stored_topic", "doc_id").items():
            if name in files:
                topics, ids = zip(*rows, strict=True)
                found.append(read_where(files[name], new.schema.names, topic_id=set(topics), doc_id=ids))
        table = pa.concat_tables(each.cast(new.schema) for each in found)  # Format 5 stored no names.
        theirs = looked_up(table["doc_id"], documents["doc_id"], documents)
        table = with_columns(table, table.schema, topic_id=theirs["group"]).append_column("topic", theirs["topic_id"])
        table = table.append_column("is_new", theirs[SEGMENT_FILE].is_null())
        return table.sort_by([(column, "ascending") for column in ("topic_id", "is_new", "doc_id", "index")])

    def _rows(self, documents: pa.Table) -> pa.Table:
        """Reads the known clusters. One is fixed if it is corrected, or if its comparison group lacks some of it."""
        rows = rows_with(self.run, topic_id=self.run.with_hosts(distinct(documents.drop_null()["topic_id"])))
        seen = semi_join(rows, "doc_id", documents["doc_id"])
        rows = rows.filter(pc.or_(*(among(rows, column, seen[column]) for column in ("cluster_id", "entity_id"))))
        ids, is_corrected = rows["cluster_id"], pa.repeat(False, len(rows))
        for listed in (part.read_table(["name", "entity_id"]) for part in self.run.parts("corrected")):
            is_corrected = among(rows, "cluster_id", ids.filter(pc.is_in(names_of(rows), listed["name"])))
            is_corrected = pc.or_(is_corrected, among(rows, "entity_id", listed["entity_id"]))
        for rules in (part.read_table(["target"]) for part in self.run.parts("wordings")):
            is_ruled = pc.or_(*(among(rows, column, rules["target"]) for column in ("cluster_id", "entity_id")))
            is_corrected = pc.or_(is_corrected, is_ruled)
        if not self.merges:
            return with_columns(rows, KNOWN_ROWS, is_corrected=is_corrected, is_fixed=pa.repeat(True, len(rows)))
        groups = looked_up(rows["doc_id"], documents["doc_id"], documents["group"])
        is_apart = pc.not_equal(groups, looked_up(ids, ids, groups)).fill_null(True)
        is_fixed = pc.or_(is_corrected, among(rows, "cluster_id", ids.filter(is_apart)))
        ages = list(map(ages_of(distinct(ids), partial(first_increments, self.run)).get, ids.to_pylist()))
        return with_columns(rows, KNOWN_ROWS, age=ages, is_corrected=is_corrected, is_fixed=is_fixed)

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        documents = concatenated(_COMPARED, self._compared(gather(task.payload)))
        table, rows = self._segments(part_name(number_of(task.name)), documents), self._rows(documents)
        mentions = mentions_of(table)
        scores = edge_files(self.run, distinct(documents[SEGMENT_FILE]) if self.merges else ())
        rows_part, edges_part = self.beside(task)
        commit(rows_part, rows, {})
        commit(edges_part, concatenated(EDGES, _edges_inside(mentions, scores)), {})
        theirs = looked_up(names_of(mentions), names_of(rows), rows)
        table = table.append_column(KNOWN, _by_segment(table, theirs["cluster_id"]))
        table = table.append_column("fixed", _by_segment(table, theirs["is_fixed"].fill_null(False)))
        return table, {"sizes": sizes_of(table)}


class Context(NamedTuple):
    partitions: Partitions
    rows: dict[str, Location] = {}
    """These have the run's rows for the known mentions, and for the others of their clusters and entities."""
    edges: dict[str, list[Location]] = {}
    """These are the stored paired scores between those mentions."""


def with_context(
    run: Run, new: Partitions, topics: Assignment, nearest: int, work: Location, executor: Executor, *, merges: bool
) -> Context:
    """Returns the partitions with the known context. Where no documents are known, they stay as they are."""
    if not topics.queries:
        return Context(new)
    tag = fingerprint(run.manifest.fingerprint, topics.name, new.store.tag)
    stage = ReadContext(work / f"context-{tag}", run, topics.known, new.store, nearest, merges)
    tasks = [Task[Fragments](numbered(tag, at), topics.queries[at]) for at in map(number_of, new.sizes)]
    sizes, rows, edges = {}, {}, {}
    for name, task, receipt in zip(new.sizes, tasks, executor.run(stage, tasks), strict=True):
        sizes[name] = Sizes(*receipt["sizes"])
        rows[name], *edges[name] = stage.beside(task)
    store = SegmentStore(stage.folder, tag, tag, new.store.chained, has_context=True)
    return Context(Partitions(store, sizes), rows, edges)
