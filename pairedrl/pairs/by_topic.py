"""Takes mentions to their topics, in one shuffle.

A task reads each of its documents once, for its segments, its notes and its row in the index of documents.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.documents.tables import Tables
from pairedrl.mentions.notes import notes_of, with_increments
from pairedrl.mentions.reader.chains import chained_at
from pairedrl.pairs.events.profiles import profiles_of
from pairedrl.pairs.segments import Cutting, Partitions, SegmentStore, Sizes, commit_segments, digest_of, sizes_of
from pairedrl.pairs.table import with_profiles, with_terms, with_vectors
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.storage.shuffle import Fragments, Shuffle, Shuffled, gather, partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, commit, held, numbered, part_in, part_name
from pairedrl.storage.tables import looked_up, renamed, with_columns
from pairedrl.topics.choice import Assignment, topics_in
from pairedrl.topics.index import INDEX, INDEX_GROUP, SEGMENT_FILE, Index
from pairedrl.topics.partitioning import Partitioning
from pairedrl.vocabulary import DateOrder


@dataclass(frozen=True)
class Recording:
    """Says how documents enter a run. A job that stores no run has none, and makes neither notes nor an index."""

    folder: Location
    """The new parts of the index go here."""
    index: Index
    date_order: DateOrder | None
    increment: int
    earlier: Index
    """A document that is in this index keeps its increment."""

    @property
    def fingerprint(self) -> str:
        parts = [part.name for part in (*self.index.sample, *self.earlier.parts)]
        return fingerprint(parts, self.date_order, self.increment)


class Grouped(NamedTuple):
    parts: Group
    topics: Shuffled


def grouped(documents: Documents, topics: Assignment, tag: str) -> list[Task[Grouped]]:
    """Returns a task for each group of parts, with the topics that were found for them."""
    tasks = []
    for at, group in enumerate(documents.groups()):
        found = {number: topics.found.get(number, []) for number in group.payload}
        tasks.append(Task(numbered(tag, at), Grouped(group.payload, found), group.weight))
    return tasks


@dataclass
class ShuffleByTopic(Shuffle[Grouped]):
    """Shuffles the segments, and the notes in a second table. A note goes by its document's own topic."""

    tag: str
    cutting: Cutting
    mode: str
    joined: Mapping[str, str]
    partitioning: Partitioning
    recording: Recording | None
    title = "Sorting mentions by topic"
    noun = "documents"

    def beside(self, task: Task[Grouped]) -> list[Location]:
        return [part_in(self.recording.folder, task.name)] if self.recording else []

    def _segments(self, part: Part, tables: Tables, topics: pa.ChunkedArray) -> pa.Table:
        mentions = chained_at(tables.mentions, self.cutting.chain_thresholds or {})
        if self.cutting.chain_thresholds is None:  # A pronoun has no chain to follow, so it is scored like any other.
            mentions = with_columns(mentions, mentions.schema, pronoun=pa.nulls(len(mentions), pa.bool_()))
        tables = replace(tables, mentions=mentions)
        order = self.recording.date_order if self.recording else None
        segmenter = held(self.folder, self.cutting.segmenter)
        table = segmenter.cut(tables, gold="gold" in part.files, order=order).drop_columns(["start", "end"])
        if self.cutting.profiles:
            table = with_profiles(table, profiles_of(tables, order))
        table = table.append_column("topic_id", looked_up(table["doc_id"], tables.documents["doc_id"], topics))
        if self.cutting.vectors:
            return with_vectors(table, part.read("vectors"))
        return with_terms(table, part.read("prepared"))

    def _index_rows(self, recording: Recording, parts: Group, documents: pa.Table) -> pa.Table:
        files = [numbered(self.tag, at) for at in self.partitioning.partitions(documents["stored_topic"])]
        signatures = recording.index.weighing.signatures(parts.values(), recording.date_order)
        ids = documents["doc_id"].to_pylist()
        earlier = recording.earlier.increments(ids)
        increments = [earlier.get(doc_id, recording.increment) for doc_id in ids]
        columns = {SEGMENT_FILE: files} | {name: signatures[name] for name in signatures.schema.names}
        return with_columns(documents, INDEX, increment=increments, **columns)

    def _by_topic(self, rows: pa.Table) -> pa.Table:
        return self.partitioning.apply(rows, rows["topic_id"])

    def compute(self, task: Task[Grouped]) -> tuple[list[pa.Table], Receipt]:
        segments, notes, documents = [], [], []
        for number, part in task.payload.parts.items():
            tables = part.tables()
            topics = topics_in(tables.documents, self.mode, task.payload.topics[number])
            segments.append(self._segments(part, tables, hosts := renamed(topics, self.joined)))
            if self.recording:
                notes.append(notes_of(vars(tables), topics.to_pylist(), self.recording.date_order))
                digests = list(map(key_of, tables.documents["text"].to_pylist()))
                columns = {"digest": digests, "topic_id": topics, "stored_topic": hosts}
                documents.append(pa.table({"doc_id": tables.documents["doc_id"]} | columns))
        shuffled = [self._by_topic(pa.concat_tables(segments))]
        if not self.recording:
            return shuffled, {"touched": []}
        rows = self._index_rows(self.recording, task.payload.parts, pa.concat_tables(documents))
        commit(self.beside(task)[0], rows, {}, row_group_size=INDEX_GROUP)
        shuffled.append(self._by_topic(with_increments(pa.concat_tables(notes), rows)))
        topics = pa.chunked_array([*rows["topic_id"].chunks, *rows["stored_topic"].chunks])
        return shuffled, {"touched": sorted(set(partitions_of(topics, self.partitioning.stored).tolist()))}


class StoreSegments(Stage[Fragments]):
    title = "Storing sentences"
    is_light = True

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        table = gather(task.payload, "topic_id", "doc_id", "index")
        return table, {"sizes": sizes_of(table), "digest": digest_of(table)}

    def commit(self, task: Task[Fragments], table: pa.Table, receipt: Receipt) -> Receipt:
        return commit_segments(self.part(task.name), table, receipt)


class ByTopic(NamedTuple):
    partitions: Partitions
    notes: Shuffled
    index_parts: list[Location]
    touched: set[int]
    """These stored partitions have a topic of the new documents."""


def shuffle_by_topic(
    documents: Documents,
    topics: Assignment,
    cutting: Cutting,
    partitioning: Partitioning,
    folder: Location,
    work: Location,
    executor: Executor,
    recording: Recording | None = None,
) -> ByTopic:
    """Stores the segments in `folder`. The topics that are joined to others have theirs with those."""
    joined = topics.known.joined
    order = recording.date_order if recording else None
    tag = fingerprint(documents.fingerprint, astuple(cutting), topics.name, joined, repr(partitioning), order)
    name = fingerprint(tag, recording and recording.fingerprint)
    stage = ShuffleByTopic(work / f"shuffled-{name}", tag, cutting, topics.mode, joined, partitioning, recording)
    segments, receipts = stage.run(tasks := grouped(documents, topics, name), executor)
    storing: list[Task[Fragments]] = [Task(numbered(tag, at), fragments) for at, fragments in segments.items()]
    stored = dict(zip(map(part_name, segments), executor.run(StoreSegments(folder), storing), strict=True))
    chained = cutting.chain_thresholds is not None
    content = fingerprint({partition: receipt["digest"] for partition, receipt in stored.items()}, chained)
    sizes = {partition: Sizes(*receipt["sizes"]) for partition, receipt in stored.items()}
    return ByTopic(
        Partitions(SegmentStore(folder, tag, content, chained), sizes),
        stage.fragments(tasks, receipts, 1),
        [part for task in tasks for part in stage.beside(task)],
        {number for receipt in receipts for number in receipt["touched"]},
    )
