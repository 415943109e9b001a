"""From the drafts of some partitions to a run's rows: their entities, and then their shelves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pairedrl.clusters.entities.stages import Assemble, Draft, LinkEntities, NameClusters
from pairedrl.clusters.ids import retire
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pipeline.increments import number_of
from pairedrl.pipeline.plan import Plan
from pairedrl.runs.lookup import read_aliases, with_aliases
from pairedrl.runs.register import numbered
from pairedrl.runs.run import Run
from pairedrl.runs.shelves import rewritten, room_for, shelve, to_rewrite
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Dealt
from pairedrl.storage.stage import Receipt, Task

_MOST_RENAMED = 0.019
"""Of a run's mentions, by one `add`. So over 98% keep their cluster's id."""


@dataclass(frozen=True)
class Drafts:
    rows: Mapping[str, Location]
    """By partition."""
    vectors: SegmentStore | None = None
    parts_names: bool = False
    known: Mapping[str, Location] = field(default_factory=dict)

    @classmethod
    def of(
        cls, plan: Plan, rows: Mapping[str, Location], store: SegmentStore, known: Mapping[str, Location] = {}
    ) -> "Drafts":
        return cls(rows, store if plan.blend else None, bool(plan.blend and "names" in plan.blend.apart), known)

    def tag(self, run: Run) -> str:
        return fingerprint(run.manifest["fingerprint"], [(each.parent.name, each.name) for each in self.rows.values()])


class Linked(NamedTuple):
    run: Run
    """With the new names."""
    patch: Dealt
    receipts: list[Receipt]


def link_entities(run: Run, drafts: Drafts, work: Location, executor: Executor, *, keep: bool = True) -> Linked:
    """Without `keep`, nothing is written into the run."""
    tag, (shelves, drawers) = drafts.tag(run), room_for(run)
    naming = NameClusters(work / f"named-{tag}", drafts.vectors, drafts.parts_names, drawers, run.next_increment)
    mentions = sum(each["mentions"] for each in run.manifest["counts"].values())
    allowance = int(_MOST_RENAMED * mentions / max(len(drafts.rows), 1))
    tasks = [
        Task(name, Draft(number_of(name), rows, drafts.known.get(name), allowance))
        for name, rows in drafts.rows.items()
    ]
    seekers, _ = naming.deal(tasks, executor)
    opened = to_rewrite(run.parts("names"), drawers, seekers)
    linking = LinkEntities(
        work / f"linked-{tag}", drawers, run.parts("aliases"), run.location / "current/names" if keep else None
    )
    links, _ = linking.deal(
        [Task(numbered(tag, at), (at, part, seekers.get(at))) for at, part in opened.items()], executor
    )
    tasks = [Task(name, links.get(number_of(name))) for name in drafts.rows]
    patch, receipts = Assemble(work / f"patch-{tag}", naming.folder, shelves).deal(tasks, executor)
    return Linked(run.with_parts(names=rewritten(run, "names", drawers, tag, opened)), patch, receipts)


class Settled(NamedTuple):
    run: Run
    joined: int
    """The new mentions that have joined known clusters."""
    retired: int
    """Ids."""


def settle(run: Run, drafts: Drafts, work: Location, executor: Executor) -> Settled:
    tag = drafts.tag(run)
    run, patch, receipts = link_entities(run, drafts, work, executor)
    merged, moved = ({was: now for each in receipts for was, now in each[key].items()} for key in ("merged", "moved"))
    run, emptied = shelve(run, patch, tag, work, executor, moved)
    if heirs := merged | {old: moved[old] for old in emptied}:
        run = with_aliases(run, retire(read_aliases(run), heirs, run.next_increment), tag)
    return Settled(run, sum(receipt["joined"] for receipt in receipts), len(heirs))
