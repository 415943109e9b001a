"""Puts new and changed rows into a run.

Entities are partitioned by a hash of their id, and all other tables by a hash of their topic.
A change writes new parts for the partitions that it touches, and leaves the old ones.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.articles import articles_of
from pairedrl.clusters.entities.counts import ENTITIES, ENTITY_COUNTS, count_entities, entities_of, total
from pairedrl.clusters.entities.index import NAMES, NAMES_GROUP, count_names, summed
from pairedrl.clusters.events.table import events_of
from pairedrl.clusters.summary import WEAKEST, pairs_in, summarise
from pairedrl.clusters.tables import (
    ARTICLES,
    CLUSTER_SUMMARY,
    CLUSTERS,
    DRAFTS,
    STORED_EVENTS,
    TEXT_ORDER,
    TOPICS,
    names_of,
)
from pairedrl.clusters.titles import topics_of
from pairedrl.mentions.notes import NOTES
from pairedrl.runs.manifest import Counts
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import Fragment, Fragments, Shuffle, Shuffled, gather, partitioned_by, partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, commit, number_of, numbered, part_in
from pairedrl.storage.tables import anti_join, counted, distinct, looked_up, renamed, semi_join, with_columns
from pairedrl.topics.partitioning import Partitioning, grown

_BY_TOPIC = {
    "clusters": CLUSTERS,
    "cluster_summary": CLUSTER_SUMMARY,
    "events": STORED_EVENTS,
    "topics": TOPICS,
    "articles": ARTICLES,
    "notes": NOTES,
}
_BY_ENTITY = {"entities": ENTITIES, "entity_counts": ENTITY_COUNTS, "names": NAMES}
_PER_ENTITY_PARTITION = 8
"""There is a partition of entities, and one of names, for so many of topics."""
_GROUP_ROWS = 8192


class Patch(Protocol):
    def patch(self) -> tuple[pa.Table, Receipt]:
        """Returns rows of `DRAFTS`. One without a cluster only removes its mention, which has moved."""


def entity_partitions(run: Run, partitioning: Partitioning) -> int:
    """Returns how many partitions the tables of entities and of names are to have."""
    return grown(run.count("entities"), math.ceil(partitioning.stored / _PER_ENTITY_PARTITION))


def _rewritten(run: Run, table: str, count: int, tag: str, numbers: Collection[int]) -> list[Location]:
    """Returns a table's `count` parts, once those with these numbers have been written anew."""
    parts, folder = run.parts(table), run.location / "current" / table
    return [part_in(folder, numbered(tag, number)) if number in numbers else parts[number] for number in range(count)]


def _stored(run: Run, table: str, number: int, count: int) -> pa.Table:
    """Reads the rows of one of `count` partitions, which may be more than the run has now."""
    schema = (_BY_TOPIC | _BY_ENTITY)[table]
    if not (part := run.partition(table, number)):
        return schema.empty_table()
    rows, key = with_columns(part.read_table(), schema), "topic_id" if table in _BY_TOPIC else schema.names[0]
    return rows if run.count(table) == count else rows.filter(partitions_of(rows[key], count) == number)


def _counts(rows: pa.Table, summary: pa.Table) -> Counter[str]:
    tables = zip(fields(Counts), (rows, summary, summary.filter(pc.field("documents") > 1)), strict=True)
    return Counter(
        {f"{kind} {field.name}": count for field, table in tables for kind, count in counted(table["kind"]).items()}
    )


def _touched(rows: pa.Table, patch: pa.Table) -> set[str]:
    """Returns the clusters that a patch takes mentions from or gives them to."""
    return distinct(rows["cluster_id"].filter(pc.is_in(names_of(rows), names_of(patch)))) | distinct(
        patch["cluster_id"]
    )


def _patched(rows: pa.Table, summary: pa.Table, patch: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Puts a patch's rows in place of those of the same mentions, and sums up the clusters that this touches."""
    is_replaced, touched = pc.is_in(names_of(rows), names_of(patch)), _touched(rows, patch)
    patch = patch.filter(patch["cluster_id"].is_valid())
    rows = pa.concat_tables([rows.filter(pc.invert(is_replaced)), patch.select(CLUSTERS.names)]).sort_by(TEXT_ORDER)
    pairs = pa.concat_tables([semi_join(summary, "cluster_id", touched).select(WEAKEST).drop_null(), pairs_in(patch)])
    renewed = summarise(semi_join(rows, "cluster_id", touched), pairs)
    labels = looked_up(renewed["cluster_id"], patch["cluster_id"], patch["label"])
    renewed = with_columns(renewed, CLUSTER_SUMMARY, label=pc.coalesce(labels, renewed["label"]))
    return rows, pa.concat_tables([anti_join(summary, "cluster_id", touched), renewed]).sort_by("topic_id")


class Change(NamedTuple):
    """Holds what one partition of a job changes in its stored partitions."""

    stored: list[int]
    patch: Patch | None
    notes: Shuffled
    """These are the new notes of this partition, and of those whose topics have joined one of its own."""


@dataclass
class Upsert(Shuffle[Change]):
    """Writes some partitions of the tables that go by topic, and shuffles the changes to entities."""

    target: Run
    tag: str
    partitioning: Partitioning
    joined: Mapping[str, str]
    rejoined: set[str]
    """These topics have gained or lost another."""
    entity_partitions: int
    title = "Storing clusters and events"
    is_light = True

    def _files(self, number: int) -> list[Location]:
        return [part_in(self.target.location / "current" / table, numbered(self.tag, number)) for table in _BY_TOPIC]

    def beside(self, task: Task[Change]) -> list[Location]:
        return [file for number in task.payload.stored for file in self._files(number)]

    def _in(self, rows: pa.Table, number: int) -> pa.Table:
        return rows.filter(partitions_of(rows["topic_id"], self.partitioning.stored) == number)

    def _notes_of(self, topics: set[str], notes: pa.Table, number: int, new: pa.Table) -> pa.Table:
        """Returns the notes of these topics. Those of a topic that has joined one lie in that topic's own partition."""
        guests, found = [topic for topic, host in self.joined.items() if host in topics], [notes]
        for other in sorted(set(partitions_of(guests, self.partitioning.stored).tolist()) - {number}):
            found += [_stored(self.target, "notes", other, self.partitioning.stored), self._in(new, other)]
        notes = semi_join(pa.concat_tables(found), "topic_id", [*topics.difference(self.joined), *guests])
        return with_columns(notes, NOTES, topic_id=renamed(notes["topic_id"], self.joined))

    def _upsert(self, number: int, patch: pa.Table, new_notes: pa.Table) -> tuple[pa.Table, pa.Table, Counter[str]]:
        """Writes one stored partition. Returns the changes to the entities' counts, to their names and to the run."""
        old = {table: _stored(self.target, table, number, self.partitioning.stored) for table in _BY_TOPIC}
        named = [*distinct(patch["topic_id"]), *distinct(renamed(new_notes["topic_id"], self.joined)), *self.rejoined]
        topics = distinct(self._in(pa.table({"topic_id": pa.array(named, pa.string())}), number)["topic_id"])
        notes = pa.concat_tables([old.pop("notes"), self._in(new_notes, number)])
        before = [semi_join(old[table], "topic_id", topics) for table in ("clusters", "cluster_summary")]
        rows, summary = _patched(before[0], before[1], self._in(patch, number))
        of_topics = self._notes_of(topics, notes, number, new_notes)
        events = events_of(rows, summary, of_topics).sort_by("cluster_id")
        headings = of_topics.filter(of_topics["mention_id"].is_null())
        renewed = rows, summary, events, topics_of(headings), articles_of(headings)
        tables = [
            pa.concat_tables([anti_join(table, "topic_id", topics), changed]).sort_by("topic_id")
            for table, changed in zip(old.values(), renewed, strict=True)
        ]
        for file, table in zip(self._files(number), [*tables, notes], strict=True):
            commit(file, table, {}, row_group_size=_GROUP_ROWS)
        counts = _counts(rows, summary)
        counts.subtract(_counts(*before))
        counts["topics"] = len(distinct(rows["topic_id"])) - len(distinct(before[0]["topic_id"]))
        if not self.target.count("entity_counts"):
            return count_entities(tables[0]), count_names(tables[0]), counts
        now, was = (semi_join(each, "cluster_id", _touched(before[0], patch)) for each in (rows, before[0]))
        entities = total(count_entities(rows), count_entities(before[0], -1))
        return entities, summed(count_names(now), count_names(was, -1)), counts

    def compute(self, task: Task[Change]) -> tuple[list[pa.Table], Receipt]:
        patch, receipt = task.payload.patch.patch() if task.payload.patch else (DRAFTS.empty_table(), {})
        notes = gather([each for fragments in task.payload.notes.values() for each in fragments], schema=NOTES)
        *changes, counted = zip(*(self._upsert(number, patch, notes) for number in task.payload.stored), strict=True)
        counts = Counter[str]()
        for of_partition in counted:
            counts.update(of_partition)
        tables = map(pa.concat_tables, changes)
        shuffled = [partitioned_by(each, each.schema.names[0], self.entity_partitions) for each in tables]
        return shuffled, receipt | {"counts": counts}


class Counted(NamedTuple):
    """Holds the changes to one partition of the entities, and to that of the names."""

    entities: Fragments
    names: Fragments


@dataclass
class UpsertEntities(Stage[Counted]):
    """Writes one partition of the entities' counts, and beside it the entities themselves and the index of names."""

    target: Run
    partitions: int
    watched: Collection[str]
    """The receipt lists those of these entities that still have a mention."""
    title = "Storing entities"
    is_light = True

    def beside(self, task: Task[Counted]) -> list[Location]:
        return [part_in(self.folder.parent / table, task.name) for table in ("entities", "names")]

    def compute(self, task: Task[Counted]) -> tuple[pa.Table, Receipt]:
        changes, number = gather(task.payload.entities, schema=ENTITY_COUNTS), number_of(task.name)
        old, counts, names = (_stored(self.target, table, number, self.partitions) for table in _BY_ENTITY)
        named = gather(task.payload.names, schema=NAMES)
        rest, touched = (join(names, "block", named["block"]) for join in (anti_join, semi_join))
        names = pa.concat_tables([rest, summed(touched, named)]).sort_by("block")
        commit(self.beside(task)[1], names, {}, row_group_size=NAMES_GROUP)
        renewed = total(semi_join(counts, "entity_id", changes["entity_id"]), changes)
        new = pa.concat_tables([anti_join(old, "entity_id", changes["entity_id"]), entities_of(renewed)])
        commit(self.beside(task)[0], new.sort_by("entity_id"), {})
        alive = semi_join(new, "entity_id", self.watched)["entity_id"].to_pylist()
        counts = pa.concat_tables([anti_join(counts, "entity_id", changes["entity_id"]), renewed])
        return counts, {"entities": len(new) - len(old), "alive": alive}


class Upserted(NamedTuple):
    run: Run
    retired: dict[str, str]
    """These ids have given way to others, since known clusters have merged."""
    in_known_clusters: int
    """So many new mentions have joined known clusters."""


def _with_counts(run: Run, counts: Counter[str]) -> Run:
    manifest, by_kind = run.manifest, {}
    for kind in manifest.thresholds:
        before = vars(manifest.counts.get(kind, Counts()))
        by_kind[kind] = Counts(**{name: count + counts[f"{kind} {name}"] for name, count in before.items()})
    topics = replace(manifest.topics, count=manifest.topics.count + counts["topics"])
    return run.with_fields(counts=by_kind, topics=topics, entities=manifest.entities + counts["entities"])


def upsert(
    run: Run,
    partitioning: Partitioning,
    patches: Mapping[int, Patch],
    touched: Collection[int],
    tag: str,
    work: Location,
    executor: Executor,
    notes: Mapping[int, list[Fragment]] = {},
    joined: dict[str, str] | None = None,
) -> Upserted:
    """Applies the patches and adds the notes, both by the job's partitions, to the stored partitions `touched`.

    `joined` replaces the run's joined topics. Without the table `entity_counts`, all entities are counted anew.
    """
    stored, earlier = partitioning.stored, run.manifest.joined_topics
    joined = earlier if joined is None else joined
    rejoined = {topic for pair in earlier.items() ^ joined.items() for topic in pair}
    is_all = run.count("clusters") != stored or not run.count("entity_counts")
    numbers = range(stored) if is_all else {*touched, *partitions_of(list(rejoined), stored).tolist()}
    by_task = defaultdict(list)
    for number in sorted(numbers):
        by_task[number % partitioning.count].append(number)
    sides = (partitioning.partitions(pa.chunked_array([list(each)], pa.string())) for each in (joined.values(), joined))
    guests, tasks = list(zip(*sides, strict=True)), []
    for at, of_task in by_task.items():
        needed = {at, *(int(guest) for host, guest in guests if host == at)} & notes.keys()
        change = Change(of_task, patches.get(at), {each: notes[each] for each in sorted(needed)})
        tasks.append(Task(numbered(tag, at), change))
    count = entity_partitions(run, partitioning)
    shuffle = Upsert(work / f"upserted-{tag}", run, tag, partitioning, joined, rejoined, count)
    changes, receipts = shuffle.run(tasks, executor)
    merged = {was: now for each in receipts for was, now in each.get("merged", {}).items()}
    moved = {was: now for each in receipts for was, now in each.get("moved", {}).items()}
    names = shuffle.fragments(tasks, receipts, 1)
    changed = {*changes, *names, *partitions_of(list(moved), count).tolist()}
    by_entity = sorted(changed) if run.count("entities") == count else range(count)
    stage = UpsertEntities(run.location / "current/entity_counts", run, count, list(moved))
    payloads = {at: Counted(changes.get(at, ()), names.get(at, ())) for at in by_entity}
    renewed = executor.run(stage, [Task(numbered(tag, at), each) for at, each in payloads.items()])
    counts = Counter(entities=sum(each["entities"] for each in renewed))
    alive = {id for each in renewed for id in each["alive"]}
    for receipt in receipts:
        counts.update(receipt["counts"])
    parts = {table: _rewritten(run, table, stored, tag, numbers) for table in _BY_TOPIC}
    parts |= {table: _rewritten(run, table, count, tag, by_entity) for table in _BY_ENTITY}
    run = _with_counts(run.with_fields(joined_topics=joined).with_parts(**parts), counts)
    retired = merged | {old: new for old, new in moved.items() if old not in alive}
    return Upserted(run, retired, sum(each.get("joined", 0) for each in receipts))
