"""Applies a new table of entities to a run. It reads only the stored mentions, and needs no model.

The clusters go back to what the model made, and find their entities anew. As in a repeated `resolve`, that fresh
result then takes over the run's corrections and ids.
"""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.stages import DECISIONS, Blocks, LinkEntities, Naming, linked_entities
from pairedrl.clusters.ids import Births
from pairedrl.clusters.regrouping import CORRECTED, uncorrected
from pairedrl.clusters.tables import CLUSTERS, DRAFTS
from pairedrl.runs.correcting import apply_corrections, differ, overruled_warnings
from pairedrl.runs.known_entities import KnownTable, with_table
from pairedrl.runs.manifest import Increment
from pairedrl.runs.replaying import pasts_of
from pairedrl.runs.run import Run
from pairedrl.runs.upsert import upsert
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Fragments, Shuffle
from pairedrl.storage.stage import Receipt, Task, commit, number_of, part_in, part_name
from pairedrl.storage.tables import concatenated, with_columns
from pairedrl.topics.partitioning import Partitioning


@dataclass
class NameAgain(Shuffle[Location]):
    """Sends the named clusters of one stored partition to find their entities, as `Cluster` does for new ones."""

    naming: Naming
    corrected: Location
    title = "Looking names up in the table"

    def beside(self, task: Task[Location]) -> list[Location]:
        return [part_in(self.folder, task.name)]

    def compute(self, task: Task[Location]) -> tuple[pa.Table, Receipt]:
        rows = uncorrected(with_columns(task.payload.read_table(), CLUSTERS), self.corrected.read_table())
        rows, seeking = self.naming.name(with_columns(rows, DRAFTS), number_of(task.name))
        commit(self.beside(task)[0], rows.select(DECISIONS.names), {})
        return seeking, {}


@dataclass(frozen=True)
class _Relinking:
    """Locates the new decisions about the rows of one stored partition."""

    stored: Location
    decisions: Location
    links: Fragments
    joins: Location | None

    def patch(self) -> tuple[pa.Table, Receipt]:
        old, decisions = with_columns(self.stored.read_table(), DRAFTS), self.decisions.read_table()
        columns = {name: decisions[name] for name in DECISIONS.names}
        new = with_columns(old, DRAFTS, **columns | {"entity_id": linked_entities(decisions, self.links, self.joins)})
        return new.filter(differ(old, new)), {}


def _linked_anew(run: Run, tag: str, work: Location, executor: Executor) -> Run:
    """Returns the run without the effects of its corrections on entities, and with labels for its ids."""
    parts, increment = run.parts("clusters"), run.next_increment
    naming = Naming(run.count("names"), Births(increment), 0, run.partition("known_entities", 0))
    corrected = pasts_of(run, corrected := run.read("corrected", CORRECTED), corrected).corrected
    commit(pasts := part_in(work / f"named-{tag}", "pasts-0"), corrected, {})
    stage = NameAgain(work / f"named-{tag}", naming, pasts)
    named, _ = stage.run(tasks := [Task(part_name(at), part) for at, part in enumerate(parts)], executor)
    blocks = [Task(part_name(at), Blocks(None, each)) for at, each in named.items()]
    links, joins = LinkEntities(work / f"linked-{tag}", increment).link(blocks, executor)
    patches = {
        at: _Relinking(task.payload, stage.beside(task)[0], links.get(at, ()), joins) for at, task in enumerate(tasks)
    }
    run = upsert(run, Partitioning(len(parts), len(parts)), patches, patches.keys(), tag, work, executor).run
    # The table has no bearing on events. Of an entity mention, only the move that it follows is kept.
    is_event = corrected["entity_id"].is_null()
    moved = corrected.filter(pc.invert(is_event)).select(["name", "move"]).drop_null()
    kept = concatenated(CORRECTED, [corrected.filter(is_event), moved])
    return run.with_current("corrected", kept, tag).with_parts(wordings=[])


class Relinked(NamedTuple):
    run: Run
    retired: int = 0
    warnings: list[str] = []


def relinked(run: Run, table: KnownTable | None, work: Location, executor: Executor) -> Relinked:
    """Gives a run of today's format this table, as an increment of its own. The table that it has changes nothing."""
    if not table:
        return Relinked(run)
    executor.warn(*table.notes)
    if not table.differs_from(run):
        return Relinked(with_table(run, table), 0, table.notes)
    tag = fingerprint(run.manifest.fingerprint, run.next_increment, table.record.fingerprint)
    fresh = _linked_anew(with_table(run, table).with_fields(fingerprint=tag), fingerprint(tag), work, executor)
    applied = apply_corrections(fresh, (), run, tag, work, executor, keeps_ids=True)
    executor.warn(*(warnings := overruled_warnings(applied.overruled)))
    increment = Increment("correct", known_entities=table.record.rows, retired=applied.retired)
    return Relinked(applied.run.with_increment(increment), applied.retired, table.notes + warnings)
