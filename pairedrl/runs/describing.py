"""Keeps a run's events and topics current. They lie on the shelves of their clusters, beside the documents' notes.

New documents are noted once. After that, a shelf describes anew only those of its topics whose rows have changed.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.events import events_of
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS, STORED_EVENTS, TOPICS
from pairedrl.clusters.titles import topics_of
from pairedrl.documents.parts import in_groups
from pairedrl.mentions.notes import NOTES, notes_of
from pairedrl.runs.register import numbered, read_register
from pairedrl.runs.run import DOCUMENT_TABLES, RUN_FORMAT, Run
from pairedrl.runs.shelves import rewritten, rows_on
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Dealing, Dealt, Fragment, dealt_by, gather, partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, commit, held, part_in, part_name
from pairedrl.storage.tables import among, looked_up, renamed, rows_of, with_columns
from pairedrl.vocabulary import DateOrder

_DESCRIBED = {"events": STORED_EVENTS, "topics": TOPICS, "notes": NOTES}
_SCHEMAS = _DESCRIBED | {"clusters": CLUSTERS, "cluster_summary": CLUSTER_SUMMARY}
_SIZES = "topic_id", "count_all"
_ORDER = {"topics": ["topic_id"], "events": ["topic_id", "cluster_id"]}


@dataclass
class Note(Dealing):
    registered: list[Location]
    order: DateOrder | None
    shelves: int
    title = "Reading dates and participants"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        topics = held(("topics", *self.registered), lambda: read_register(self.registered, "doc_id", "topic_id"))
        notes = []
        for files in task.payload:
            tables = dict(zip(DOCUMENT_TABLES, map(Location.read_table, files), strict=True))
            own = topics.filter(among(topics, "doc_id", tables["documents"]["doc_id"]))
            notes.append(
                notes_of(tables, looked_up(tables["documents"]["doc_id"], *own.columns).to_pylist(), self.order)
            )
        return dealt_by(pa.concat_tables(notes), "topic_id", self.shelves), {}


class Shelf(NamedTuple):
    number: int
    earlier: Mapping[str, Location]
    """By table, its parts as they were when it was last described."""
    new_notes: Sequence[Fragment]


def _by_topic(rows: pa.Table) -> dict[str, pa.Table]:
    """A shelf's rows are in the order of their topics."""
    counted, start, found = pc.value_counts(rows["topic_id"]), 0, {}
    for topic, count in zip(*(each.to_pylist() for each in counted.flatten()), strict=True):
        found[topic] = rows.slice(start, count)
        start += count
    return found


@dataclass
class Describe(Stage):
    """Writes a shelf's events, and beside them its topics and its notes."""

    grown_to: int | None
    joined: Mapping[str, str]
    """The topics that corrections have joined to others."""
    title = "Describing events and topics"
    is_light = True
    group_rows = 8192

    def beside(self, name: str) -> list[Location]:
        return [part_in(self.folder.parent / table, name) for table in ("topics", "notes")]

    def _earlier(self, shelf: Shelf, table: str) -> pa.Table:
        return rows_on(shelf.earlier.get(table), _SCHEMAS[table], "topic_id", shelf.number, self.grown_to)

    def _notes(self, shelf: Shelf) -> pa.Table:
        return pa.concat_tables(
            [self._earlier(shelf, "notes"), *([gather(shelf.new_notes)] if shelf.new_notes else [])]
        )

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        shelf, clusters, summary, guests = task.payload
        topics_part, notes_part = self.beside(task.name)
        commit(notes_part, own := self._notes(shelf), {})
        notes = pa.concat_tables(
            [
                own.filter(pc.invert(among(own, "topic_id", self.joined))),
                *((rows := self._notes(other)).filter(among(rows, "topic_id", names)) for other, names in guests),
            ]
        )
        notes = with_columns(notes, NOTES, topic_id=renamed(notes["topic_id"], self.joined))
        headings, mentions = notes.filter(notes["mention_id"].is_null()), clusters.read_table()

        old, new, none = _by_topic(self._earlier(shelf, "clusters")), _by_topic(mentions), CLUSTERS.empty_table()
        sizes = dict(rows_of(self._earlier(shelf, "topics"), "topic_id", "documents"))
        unchanged = [
            topic
            for topic, size in rows_of(headings.group_by("topic_id").aggregate([([], "count_all")]), *_SIZES)
            if sizes.get(topic) == size and old.get(topic, none).equals(new.get(topic, none))
        ]

        def changed(rows: pa.Table) -> pa.Table:
            return rows.filter(pc.invert(among(rows, "topic_id", unchanged)))

        def with_unchanged(table: str, renewed: pa.Table) -> pa.Table:
            kept = (rows := self._earlier(shelf, table)).filter(among(rows, "topic_id", unchanged))
            return pa.concat_tables([kept, renewed]).sort_by([(key, "ascending") for key in _ORDER[table]])

        commit(topics_part, with_unchanged("topics", topics_of(changed(headings))), {})
        return with_unchanged("events", events_of(*map(changed, (mentions, summary.read_table(), notes)))), {}


def _new_notes(run: Run, earlier: Run | None, folder: Location, executor: Executor) -> Dealt:
    """An increment only ever appends to the parts of the documents and of the register."""
    documents, register = (len(earlier.parts(table)) if earlier else 0 for table in ("documents", "register"))
    parts = list(zip(*map(run.parts, DOCUMENT_TABLES), strict=True))[documents:]
    order = None if earlier else run.manifest.get("date_order")  # Added documents bring theirs along.
    stage = Note(folder, run.parts("register")[register:], order, len(run.parts("clusters")))
    return stage.deal([Task(part_name(number), own) for number, own in enumerate(in_groups(parts))], executor)[0]


def _guests(joined: Mapping[str, str], count: int) -> dict[int, dict[int, list[str]]]:
    """For each shelf, the topics that have joined one of its own, by the shelves that hold their notes."""
    found: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    shelves = (partitions_of(pa.chunked_array([list(each)], pa.string()), count) for each in (joined, joined.values()))
    for topic, own, host in zip(joined, *shelves, strict=True):
        found[int(host)][int(own)].append(topic)
    return found


def described(run: Run, earlier: Run | None, work: Location, executor: Executor) -> Run:
    """`earlier` is this run as it was last described. Without one, all is done anew."""
    clusters, summaries, joined = run.parts("clusters"), run.parts("cluster_summary"), run.manifest["joined_topics"]
    count, manifest = len(clusters), run.manifest
    tag = fingerprint(manifest["fingerprint"], [part.name for part in clusters], manifest.get("date_order"), joined)
    before = {table: earlier.parts(table) for table in _SCHEMAS} if earlier else {}
    notes, guests = _new_notes(run, earlier, work / f"noted-{tag}", executor), _guests(joined, count)
    grown_to = None if len(before.get("clusters", ())) == count else count

    def shelf(number: int) -> Shelf:
        return Shelf(number, {table: own[number % len(own)] for table, own in before.items()}, notes.get(number, ()))

    is_all = grown_to or (earlier and earlier.manifest["joined_topics"] != joined)
    tasks = {
        at: Task(
            numbered(tag, at),
            (shelf(at), clusters[at], summaries[at], [(shelf(other), own) for other, own in guests[at].items()]),
        )
        for at in range(count)
        if is_all or clusters[at] != before["clusters"][at] or notes.keys() & {at, *guests[at]}
    }
    executor.run(Describe(run.location / "current/events", grown_to, joined), list(tasks.values()))
    parts = {table: rewritten(run, table, count, tag, tasks) for table in _DESCRIBED}
    return run.with_parts(**parts).with_values(format=RUN_FORMAT)
