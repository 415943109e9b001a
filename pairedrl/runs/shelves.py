"""A run's current rows, and how a patch changes them.

Mentions and clusters lie on *shelves*, by a hash of their topic. Entities lie in *drawers*, by a hash of their id. Each
is one part of each of its tables. A change writes new parts for those that it touches, and leaves the old ones.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.tallies import ENTITIES, TALLIES, entities_of, tally, total
from pairedrl.clusters.summary import WEAKEST, pairs_in, summarise
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS, DRAFTS, names_of
from pairedrl.pairs.segments import partitions_for
from pairedrl.runs.register import numbered
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import Dealing, Dealt, dealt_by, gather, partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, commit, part_in
from pairedrl.storage.tables import among, looked_up, with_columns

_SHELVES_A_DRAWER = 8
_SHELF_GROUP = 8192
"""Rows."""
TEXT_ORDER = [(column, "ascending") for column in ("topic_id", "doc_id", "start", "end", "mention_id")]


def room_for(run: Run) -> tuple[int, int]:
    """The numbers of shelves and of drawers. They grow with the documents, to a multiple of what they were."""
    shelves = partitions_for(run.manifest["input"]["documents"])
    wanted = {"clusters": shelves, "entities": -(-shelves // _SHELVES_A_DRAWER)}
    shelves, drawers = ((had := len(run.parts(table)) or 1) * max(count // had, 1) for table, count in wanted.items())
    return shelves, drawers


def to_rewrite(parts: Sequence[Location], count: int, touched: Collection[int]) -> dict[int, Location | None]:
    """By number, the parts to write, each with the old part that holds its rows."""
    numbers = sorted(touched) if len(parts) == count else range(count)
    return {number: parts[number % len(parts)] if parts else None for number in numbers}


def rewritten(run: Run, table: str, count: int, tag: str, numbers: Collection[int]) -> list[Location]:
    parts, folder = run.parts(table), run.location / "current" / table
    return [part_in(folder, numbered(tag, number)) if number in numbers else parts[number] for number in range(count)]


def rows_on(part: Location | None, schema: pa.Schema, column: str, number: int, count: int | None) -> pa.Table:
    """The rows of one shelf or drawer. `count` is None unless there are now more of them."""
    rows = part.read_table() if part else schema.empty_table()
    return rows.filter(partitions_of(rows[column], count) == number) if count and part else rows


def _outside(table: pa.Table, column: str, values: pa.ChunkedArray) -> tuple[pa.Table, pa.Table]:
    """The rows without one of these values, and those with one."""
    inside = among(table, column, values)
    return table.filter(pc.invert(inside)), table.filter(inside)


def _counts(rows: pa.Table, summary: pa.Table) -> Counter[str]:
    counted = {
        "mentions": rows["kind"],
        "clusters": summary["kind"],
        "cross_document_clusters": summary.filter(pc.field("documents") > 1)["kind"],
    }
    pairs = ((name, each) for name, kinds in counted.items() for each in pc.value_counts(kinds).to_pylist())
    return Counter({f"{each['values']} {name}": each["counts"] for name, each in pairs})


@dataclass
class Shelve(Dealing):
    """Puts a patch's rows in place of those of the same mentions, and deals what that changes in the tallies.

    A row without a cluster only removes its mention, which has gone to another shelf.
    """

    current: Location
    grown_to: int | None
    drawers: int
    title = "Storing clusters"
    is_light = True

    def beside(self, name: str) -> list[Location]:
        return [part_in(self.current / table, name) for table in ("clusters", "cluster_summary")]

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        shelf, stored, summarised, fragments = task.payload
        old = rows_on(stored, CLUSTERS, "topic_id", shelf, self.grown_to)
        patch = gather(fragments) if fragments else DRAFTS.empty_table()
        others, near = _outside(old, "doc_id", patch["doc_id"])
        is_replaced = pc.is_in(names_of(near), names_of(patch))
        replaced, patch = near.filter(is_replaced), patch.filter(patch["cluster_id"].is_valid())
        new = pa.concat_tables([others, near.filter(pc.invert(is_replaced)), patch.select(CLUSTERS.names)]).sort_by(
            TEXT_ORDER
        )
        touched = pa.concat_tables([replaced, patch.select(CLUSTERS.names)])

        summary = rows_on(summarised, CLUSTER_SUMMARY, "topic_id", shelf, self.grown_to)
        unchanged, outdated = _outside(summary, "cluster_id", touched["cluster_id"])
        pairs = pa.concat_tables([outdated.select(WEAKEST).drop_null(), pairs_in(patch)])
        renewed = summarise(new.filter(among(new, "cluster_id", touched["cluster_id"])), pairs)
        labels = looked_up(renewed["cluster_id"], patch["cluster_id"], patch["label"])
        renewed = with_columns(renewed, CLUSTER_SUMMARY, label=pc.coalesce(labels, renewed["label"]))
        for part, table in zip(
            self.beside(task.name), (new, pa.concat_tables([unchanged, renewed]).sort_by("topic_id")), strict=True
        ):
            commit(part, table, {}, row_group_size=_SHELF_GROUP)

        counts = _counts(patch, renewed)
        counts.subtract(_counts(replaced, outdated))
        counts["topics"] = pc.count_distinct(new["topic_id"]).as_py() - pc.count_distinct(old["topic_id"]).as_py()
        before, after = (rows.filter(among(rows, "entity_id", touched["entity_id"])) for rows in (old, new))
        return dealt_by(total(tally(after), tally(before, -1)), "entity_id", self.drawers), {"counts": counts}


@dataclass
class Tally(Stage):
    """Writes a drawer's entities, and beside them its tallies."""

    tallies: Location
    grown_to: int | None
    watched: Collection[str]
    """The receipt lists those of these entities that still have a mention."""
    title = "Storing entities"
    is_light = True

    def beside(self, name: str) -> list[Location]:
        return [part_in(self.tallies, name)]

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        drawer, stored, tallied, fragments = task.payload
        changes = gather(fragments) if fragments else TALLIES.empty_table()
        unchanged, outdated = _outside(
            rows_on(tallied, TALLIES, "entity_id", drawer, self.grown_to), "entity_id", changes["entity_id"]
        )
        renewed = total(outdated, changes)
        commit(part_in(self.tallies, task.name), pa.concat_tables([unchanged, renewed]), {})
        old = rows_on(stored, ENTITIES, "entity_id", drawer, self.grown_to)
        new = pa.concat_tables([_outside(old, "entity_id", changes["entity_id"])[0], entities_of(renewed)])
        alive = new["entity_id"].filter(among(new, "entity_id", self.watched)).to_pylist()
        return new.sort_by("entity_id"), {"entities": len(new) - len(old), "alive": alive}


def _counted(run: Run, counts: Mapping[str, int]) -> dict[str, Any]:
    manifest, names = run.manifest, ("mentions", "clusters", "cross_document_clusters")
    by_kind = {
        kind: {name: manifest["counts"].get(kind, {}).get(name, 0) + counts.get(f"{kind} {name}", 0) for name in names}
        for kind in manifest["thresholds"]
    }
    topics = manifest["topics"] | {"count": manifest["topics"]["count"] + counts.get("topics", 0)}
    return {"counts": by_kind, "topics": topics, "entities": manifest["entities"] + counts.get("entities", 0)}


def shelve(
    run: Run, patch: Dealt, tag: str, work: Location, executor: Executor, watched: Collection[str] = ()
) -> tuple[Run, set[str]]:
    """The run with a patch that is dealt to `room_for` it; and the `watched` entities that are left with no mention."""
    (shelves, drawers), current = room_for(run), run.location / "current"

    def tasks(tables: tuple[str, str], count: int, dealt: Dealt) -> dict[int, Task]:
        firsts, seconds = (to_rewrite(run.parts(table), count, dealt) for table in tables)
        return {at: Task(numbered(tag, at), (at, firsts[at], seconds[at], dealt.get(at))) for at in firsts}

    def grown(table: str, count: int) -> int | None:
        return None if len(run.parts(table)) == count else count

    shelving = tasks(on_shelves := ("clusters", "cluster_summary"), shelves, patch)
    stage = Shelve(work / f"shelved-{tag}", current, grown("clusters", shelves), drawers)
    changes, receipts = stage.deal(list(shelving.values()), executor)
    tallying = tasks(in_drawers := ("entities", "tallies"), drawers, changes)
    tallies = Tally(current / "entities", current / "tallies", grown("entities", drawers), list(watched))
    tallied = executor.run(tallies, list(tallying.values()))
    counts = Counter(entities=sum(receipt["entities"] for receipt in tallied))
    for receipt in receipts:
        counts.update(receipt["counts"])
    parts = {table: rewritten(run, table, shelves, tag, shelving) for table in on_shelves}
    parts |= {table: rewritten(run, table, drawers, tag, tallying) for table in in_drawers}
    alive = {entity for receipt in tallied for entity in receipt["alive"]}
    return run.with_parts(**parts).with_values(**_counted(run, counts)), set(watched) - alive
