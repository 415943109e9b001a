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
from pairedrl.runs.lookup import parts_with
from pairedrl.runs.manifest import Counts
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Fragment, Fragments, Shuffle, Shuffled, gather, partitioned_by, partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, commit, number_of, numbered, part_in, read_where
from pairedrl.storage.tables import (
    among,
    anti_join,
    concatenated,
    counted,
    distinct,
    looked_up,
    renamed,
    semi_join,
    with_columns,
)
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
    is_alone = among(rows, "cluster_id", renewed.filter(pc.field("mentions") == 1)["cluster_id"])
    rows = with_columns(rows, CLUSTERS, confidence=pc.if_else(is_alone, None, rows["confidence"]))
    return rows, pa.concat_tables([anti_join(summary, "cluster_id", touched), renewed]).sort_by("topic_id")


def _aliased(run: Run, before: pa.Table, after: pa.Table, key: str) -> list[str]:
    """Lists the ids that a table has lost, if an alias leads to them."""
    lost = distinct(anti_join(before, key, after[key])[key])
    found = (read_where(part, ["cluster_id"], cluster_id=lost) for part in run.parts("aliases") if lost)
    return sorted(id for rows in found for id in distinct(rows["cluster_id"]))


class _Changed(NamedTuple):
    """Holds what one stored partition changes in the entities' counts, in their names and in the run's counts."""

    entities: pa.Table
    names: pa.Table
    counts: Counter[str]
    ended: list[str]


class Change(NamedTuple):
    """Holds what one partition of a job changes in its stored partitions."""

    stored: list[int]
    patch: Patch | None
    notes: Shuffled
    """These are the new notes of this partition, and of those whose topics have joined one of its own."""


@dataclass
class Upsert(Shuffle[Change]):
    """Writes some partitions of the tables that go by topic, and shuffles the changes to entities.

    A third table has the new mentions that have joined an event of another topic.
    """

    target: Run
    tag: str
    partitioning: Partitioning
    joined: Mapping[str, str]
    rejoined: set[str]
    """These topics have gained or lost another, or hold events of one that has changed."""
    entity_partitions: int
    removed: Location | None
    """This lists the documents that leave the run."""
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
        own = [*topics.difference(self.joined), *(topic for topic, host in self.joined.items() if host in topics)]
        found = [notes]
        for other in sorted(set(partitions_of(own, self.partitioning.stored).tolist()) - {number}):
            found += [_stored(self.target, "notes", other, self.partitioning.stored), self._in(new, other)]
        notes = semi_join(pa.concat_tables(found), "topic_id", own)
        return with_columns(notes, NOTES, topic_id=renamed(notes["topic_id"], self.joined))

    def _gone(self) -> pa.ChunkedArray:
        return self.removed.read_table()["doc_id"] if self.removed else pa.chunked_array([], pa.string())

    def _lenders(self, topics: set[str]) -> set[str]:
        """Returns the other topics whose events these hold."""
        return {
            topic for topic, hosts in self.target.manifest.lent_events.items() if topics.intersection(hosts)
        } - topics

    def _with_entities_of(self, topics: set[str], table: str, rows: pa.Table) -> pa.Table:
        """Adds the stored entity rows of these topics, which take part in the events that they have lent."""
        stored = (semi_join(part.read_table(), "topic_id", topics) for part in parts_with(self.target, table, topics))
        return concatenated(rows.schema, [rows, *(each.filter(pc.field("kind") == "entity") for each in stored)])

    def _upsert(self, number: int, patch: pa.Table, new_notes: pa.Table) -> _Changed:
        """Writes one stored partition."""
        old = {table: _stored(self.target, table, number, self.partitioning.stored) for table in _BY_TOPIC}
        gone, notes = self._gone(), pa.concat_tables([old.pop("notes"), self._in(new_notes, number)])
        leaving = semi_join(old["clusters"], "doc_id", gone).drop_columns("cluster_id")
        patch = concatenated(DRAFTS, [self._in(patch, number), leaving])
        named = [*distinct(patch["topic_id"]), *distinct(renamed(new_notes["topic_id"], self.joined)), *self.rejoined]
        named += distinct(semi_join(old["articles"], "doc_id", gone)["topic_id"])
        topics = distinct(self._in(pa.table({"topic_id": pa.array(named, pa.string())}), number)["topic_id"])
        before = [semi_join(old[table], "topic_id", topics) for table in ("clusters", "cluster_summary")]
        rows, summary = _patched(before[0], before[1], patch)
        notes, lenders = anti_join(notes, "doc_id", gone), self._lenders(topics)
        of_topics = anti_join(self._notes_of(topics | lenders, notes, number, new_notes), "doc_id", gone)
        around = (self._with_entities_of(lenders, *each) for each in (("clusters", rows), ("cluster_summary", summary)))
        events = events_of(next(around), next(around), of_topics).sort_by("cluster_id")
        headings = semi_join(of_topics.filter(of_topics["mention_id"].is_null()), "topic_id", topics)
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
        ended = _aliased(self.target, before[1], summary, "cluster_id") if self.removed else []
        if not self.target.count("entity_counts"):
            return _Changed(count_entities(tables[0]), count_names(tables[0]), counts, ended)
        now, was = (semi_join(each, "cluster_id", _touched(before[0], patch)) for each in (rows, before[0]))
        entities = total(count_entities(rows), count_entities(before[0], -1))
        return _Changed(entities, summed(count_names(now), count_names(was, -1)), counts, ended)

    def compute(self, task: Task[Change]) -> tuple[list[pa.Table], Receipt]:
        patch, receipt = task.payload.patch.patch() if task.payload.patch else (DRAFTS.empty_table(), {})
        notes = gather([each for fragments in task.payload.notes.values() for each in fragments], schema=NOTES)
        own = renamed(looked_up(patch["doc_id"], notes["doc_id"], notes["topic_id"]), self.joined)
        is_lent = pc.not_equal(own, patch["topic_id"]).fill_null(False)
        changes = [self._upsert(number, patch.filter(pc.invert(is_lent)), notes) for number in task.payload.stored]
        counts = Counter[str]()
        for each in changes:
            counts.update(each.counts)
        tables = (pa.concat_tables(each[at] for each in changes) for at in range(2))
        shuffled = [partitioned_by(each, each.schema.names[0], self.entity_partitions) for each in tables]
        shuffled.append(partitioned_by(patch.filter(is_lent), "topic_id", self.partitioning.stored))
        return shuffled, receipt | {"counts": counts, "ended": [id for each in changes for id in each.ended]}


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
        return counts, {
            "entities": len(new) - len(old),
            "alive": alive,
            "ended": _aliased(self.target, old, new, "entity_id"),
        }


class Upserted(NamedTuple):
    run: Run
    retired: dict[str, str]
    """These ids have given way to others, since known clusters have merged."""
    in_known_clusters: int
    """So many new mentions have joined known clusters."""
    ended: list[str]
    """Aliases lead to these ids, which have lost their last mention."""


@dataclass(frozen=True)
class _Lent:
    """Holds the new mentions that other topics have sent to one stored partition."""

    rows: Fragments

    def patch(self) -> tuple[pa.Table, Receipt]:
        return gather(self.rows), {}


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
    *,
    joined: dict[str, str] | None = None,
    removed: Location | None = None,
    hosts: Collection[str] = (),
) -> Upserted:
    """Applies the patches and adds the notes, both by the job's partitions, to the stored partitions `touched`.

    `joined` replaces the run's joined topics, and the documents that the part `removed` lists leave. Without the table
    `entity_counts`, all entities are counted anew.

    An event that a correction has moved has participants in the topic that it came from. So once such a topic is
    written, a second round describes the events of its `hosts` again.
    """
    stored, earlier = partitioning.stored, run.manifest.joined_topics
    joined = earlier if joined is None else joined
    rejoined = {topic for pair in earlier.items() ^ joined.items() for topic in pair}.union(hosts)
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
    shuffle = Upsert(work / f"upserted-{tag}", run, tag, partitioning, joined, rejoined, count, removed)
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
    lent = run.manifest.lent_events
    lenders = (topic for topic, at in zip(lent, partitions_of(list(lent), stored), strict=True) if at in numbers)
    if not hosts and (hosts := {host for topic in lenders for host in lent[topic]}):
        arrived = {at: _Lent(each) for at, each in shuffle.fragments(tasks, receipts, 2).items()}
        again = fingerprint(tag, "hosts")
        run = upsert(run, Partitioning(stored, stored), arrived, arrived.keys(), again, work, executor, hosts=hosts).run
    ended = [id for each in (*receipts, *renewed) for id in each["ended"]]
    return Upserted(run, retired, sum(each.get("joined", 0) for each in receipts), ended)
