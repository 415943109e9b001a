"""Puts new and changed rows into a run.

A change writes new parts for the partitions that it touches, and leaves the old ones.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from pairedrl.clusters.entities.counts import ENTITY_COUNTS, entities_of, total
from pairedrl.clusters.entities.index import NAMES, NAMES_GROUP, summed
from pairedrl.runs.manifest import Counts
from pairedrl.runs.partitions import BY_ENTITY, BY_TOPIC, aliased, rewritten, stored_rows
from pairedrl.runs.patching import Change, Patch, Upsert
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Fragment, Fragments, gather, partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, commit, number_of, numbered, part_in
from pairedrl.storage.tables import (
    anti_join,
    semi_join,
)
from pairedrl.topics.partitioning import Partitioning, grown

_PER_ENTITY_PARTITION = 8
"""There is a partition of entities, and one of names, for so many of topics."""


def entity_partitions(run: Run, partitioning: Partitioning) -> int:
    """Returns how many partitions the tables of entities and of names are to have."""
    return grown(run.count("entities"), math.ceil(partitioning.stored / _PER_ENTITY_PARTITION))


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
    is_removing: bool
    """Only then can an entity end without an heir, so that its aliases must be looked for."""
    title = "Storing entities"
    is_light = True

    def beside(self, task: Task[Counted]) -> list[Location]:
        return [part_in(self.folder.parent / table, task.name) for table in ("entities", "names")]

    def compute(self, task: Task[Counted]) -> tuple[pa.Table, Receipt]:
        changes, number = gather(task.payload.entities, schema=ENTITY_COUNTS), number_of(task.name)
        old, counts, names = (stored_rows(self.target, table, number, self.partitions) for table in BY_ENTITY)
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
            "ended": aliased(self.target, old, new, "entity_id") if self.is_removing else [],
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
    stage = UpsertEntities(run.location / "current/entity_counts", run, count, list(moved), is_removing=bool(removed))
    payloads = {at: Counted(changes.get(at, ()), names.get(at, ())) for at in by_entity}
    renewed = executor.run(stage, [Task(numbered(tag, at), each) for at, each in payloads.items()])
    counts = Counter(entities=sum(each["entities"] for each in renewed))
    alive = {id for each in renewed for id in each["alive"]}
    for receipt in receipts:
        counts.update(receipt["counts"])
    parts = {table: rewritten(run, table, stored, tag, numbers) for table in BY_TOPIC}
    parts |= {table: rewritten(run, table, count, tag, by_entity) for table in BY_ENTITY}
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
