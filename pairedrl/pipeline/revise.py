"""Makes a run's corrections hold, and hands its ids on. Both `correct` and a repeated `resolve` end with this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.ids import Rule, Succession
from pairedrl.clusters.tables import CLUSTERS, DRAFTS, names_of
from pairedrl.runs.corrections import Correction
from pairedrl.runs.lookup import read_aliases, with_aliases
from pairedrl.runs.register import added_in, numbered
from pairedrl.runs.regrouping import CORRECTED, regroup
from pairedrl.runs.renaming import Rename, names_in
from pairedrl.runs.run import Run
from pairedrl.runs.shelves import room_for, shelve
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import Dealing, dealt_by
from pairedrl.storage.stage import Receipt, Task, commit, part_in
from pairedrl.storage.tables import renamed, with_columns

_IDS = "cluster_id", "entity_id"
_SPAN = ["doc_id", "kind", "start", "end", "text"]


def _differ(ones: pa.Table, others: pa.Table) -> pa.ChunkedArray:
    differ = pa.repeat(False, len(ones))
    for column in ("topic_id", *_IDS, "confidence"):
        one, other = ones[column], others[column]
        differ = pc.or_(differ, pc.coalesce(pc.not_equal(one, other), pc.xor(one.is_null(), other.is_null())))
    return differ


def _overlaid(rows: pa.Table, labelled: pa.Table) -> pa.Table:
    """The rows with the labels and topics of those that were regrouped."""
    if not len(labelled):
        return rows
    theirs = labelled.take(pc.index_in(names_of(rows), names_of(labelled)))
    confidence = pc.if_else(theirs["doc_id"].is_valid(), theirs["confidence"], rows["confidence"])
    return with_columns(
        rows,
        CLUSTERS,
        confidence=confidence,
        **{key: pc.coalesce(theirs[key], rows[key]) for key in ("topic_id", *_IDS)},
    )


def _by_span(rows: Iterator[pa.Table]) -> pa.Table:
    """Their ids, and a key that is the same in two runs. Mentions with one span are told apart by their order."""
    tables = [pa.table(dict.fromkeys(["key", "name", *_IDS], pa.array([], pa.string())))]
    for table in rows:
        key = pc.binary_join_element_wise(*(table[column].cast(pa.string()) for column in _SPAN), " ")
        repeat = pc.subtract(pc.rank(key, tiebreaker="first"), pc.rank(key, tiebreaker="min")).cast(pa.string())
        columns = {"key": pc.binary_join_element_wise(key, repeat, " "), "name": names_of(table)}
        tables.append(pa.table(columns | {column: table[column] for column in _IDS}))
    return pa.concat_tables(tables)


@dataclass
class Revise(Dealing):
    """One task. With an `earlier` result, it holds the ids of all mentions of both."""

    run: Run
    standing: Sequence[Correction]
    withdrawn: Sequence[Correction]
    earlier: Run | None
    rule: Rule
    title = "Handing on ids"

    def beside(self, name: str) -> list[Location]:
        current = self.run.location / "current"
        return [
            part_in(current / "aliases", name),
            part_in(current / "corrected", name),
            *(part_in(self.folder / each, name) for each in ("moves", "names")),
        ]

    def _overlaps(self, stored: pa.Table, labelled: pa.Table) -> Iterator[pa.Table]:
        """For clusters and then for entities, the rows that a `Succession` takes."""
        if self.earlier:
            new = _by_span(_overlaid(rows, labelled) for rows in self.run.tables("clusters"))
            old = _by_span(self.earlier.tables("clusters")).drop_columns("name")
            both = new.join(old, "key", join_type="full outer", right_suffix="_old")
            yield from (pa.table({"name": both["name"], "old": both[f"{key}_old"], "label": both[key]}) for key in _IDS)
        else:
            for key in _IDS:
                yield pa.table({"name": names_of(stored), "old": stored[key], "label": labelled[key]}).drop_null()

    def _revised(
        self, stored: pa.Table, labelled: pa.Table, ids: dict[str, str]
    ) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Rows as they are, and as they will be."""
        for old in self.run.tables("clusters") if self.earlier else [stored]:
            new = _overlaid(old, labelled) if self.earlier else labelled
            yield old, with_columns(new, DRAFTS, **{key: pc.coalesce(renamed(new[key], ids), old[key]) for key in _IDS})

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        past, (_, corrected_part, moves_part, names_part) = self.earlier or self.run, self.beside(task.name)
        stored, labelled, corrected, joined, idle = regroup(self.run, self.standing, self.withdrawn)
        before = read_aliases(past)
        succession = Succession(before, past.next_increment, added_in(past.parts("register")), self.rule)
        ids = {label: id for rows in self._overlaps(stored, labelled) for label, id in succession.ids(rows).items()}
        with_aliases(self.run, succession.aliases, task.name)
        commit(corrected_part, with_columns(corrected, CORRECTED, entity_id=renamed(corrected["entity_id"], ids)), {})

        regrouped = labelled["entity_id"].is_valid()
        listed = with_columns(labelled, CLUSTERS, entity_id=renamed(labelled["entity_id"], ids)).filter(regrouped)
        commit(names_part, names_in(self.run, listed), {})

        patches, outdated = [], pc.unique(stored["entity_id"].filter(regrouped))
        moves = [pa.table({"old": outdated, "new": pa.nulls(len(outdated), pa.string())})]
        for old, new in self._revised(stored, labelled, ids):
            gone = with_columns(old, DRAFTS, cluster_id=pa.nulls(len(old), pa.string()))
            patches += [new.filter(_differ(old, new)), gone.filter(pc.not_equal(old["topic_id"], new["topic_id"]))]
            moved = pa.table({"old": old["entity_id"], "new": new["entity_id"]}).filter(
                pc.field("old") != pc.field("new")
            )
            moves.append(moved.group_by(["old", "new"]).aggregate([]))
        commit(moves_part, pa.concat_tables(moves), {})
        patch = dealt_by(pa.concat_tables(patches), "topic_id", room_for(self.run)[0])
        return patch, {
            "changed": pc.count(patch["cluster_id"]).as_py(),
            "retired": len(succession.aliases.keys() - before.keys()),
            "lost": len(succession.lost),
            "idle": [each.number for each in idle],
            "joined": joined,
            "renames": any(moves),
        }


class Revised(NamedTuple):
    run: Run
    changed: int
    """Mentions."""
    retired: int
    lost: int
    """Ids that lead nowhere, since the run no longer has any of their mentions."""
    idle: list[int]


def revise(stage: Revise, tag: str, executor: Executor) -> Revised:
    patch, [receipt] = stage.deal([Task(tag, None)], executor)
    (aliases, corrected, moves, names), run = stage.beside(tag), stage.run
    run = run.with_parts(aliases=[aliases], corrected=[corrected]).with_values(joined_topics=receipt["joined"])
    if receipt["renames"]:
        tasks = [Task(numbered(tag, drawer), (drawer, part)) for drawer, part in enumerate(run.parts("names"))]
        rename = Rename(run.location / "current/names", moves, names, len(tasks))
        run = run.with_parts(names=executor.stored(rename, tasks))
    run, _ = shelve(run, patch, tag, stage.folder.parent, executor)
    return Revised(run, *(receipt[key] for key in Revised._fields[1:]))
