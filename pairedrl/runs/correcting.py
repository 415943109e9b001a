"""Applies a run's corrections, and carries its ids over. Both `correct` and a repeated `resolve` end with this.

It holds the rows of the corrected clusters and entities, and the ids whose groups have changed. The rest of the run
passes through the workers, a partition at a time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.ids import Leaving, Rule, Succession, born_in, changed_overlaps, count_overlaps, typed_names
from pairedrl.clusters.regrouping import CORRECTED
from pairedrl.clusters.summary import drafted
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS, DRAFTS, ENTITY_MARK, names_of
from pairedrl.clusters.wordings import RULES
from pairedrl.runs.corrections import Correction, Wording, read_corrections
from pairedrl.runs.lookup import parts_with, read_aliases, with_aliases
from pairedrl.runs.matching import IDS, count_shared_mentions, overlaid
from pairedrl.runs.removed import first_increments
from pairedrl.runs.replaying import Replayed, replay
from pairedrl.runs.run import Run
from pairedrl.runs.upsert import upsert
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import Receipt, commit, part_in, read_where
from pairedrl.storage.tables import concatenated, distinct, renamed, rows_of, semi_join, table_of, unequal, with_columns
from pairedrl.topics.partitioning import Partitioning

_MOVES = pa.schema({"old": pa.string(), "new": pa.string()})
_MOVES_GROUP = 4096


def overruled_warnings(overruled: Mapping[Correction, list[str]]) -> list[str]:
    if not overruled:
        return []
    first, (one, other) = next(iter(overruled.items()))
    return [
        f"correction number {first.number} would join {one!r} and {other!r}, two rows of the table of entities, so it "
        f"is kept without effect. Such corrections: {len(overruled):,}"
    ]


def _labels(tables: Iterator[pa.Table], key: str, names: set[str]) -> dict[str, str]:
    """Looks up the labels that the mentions of these names have in the column `key`."""
    named = (pa.table({"name": names_of(rows), key: rows[key]}) for rows in (tables if names else ()))
    return dict(row for rows in named for row in rows_of(semi_join(rows, "name", names), "name", key))


def _ids(run: Run, replayed: Replayed, overlaps: list[Location] | None, succession: Succession) -> dict[str, str]:
    """Returns the id of each label that differs. Without `overlaps`, only the regrouped rows have changed."""
    stored, labelled, ids = replayed.stored, replayed.labelled, dict[str, str]()

    def counts(key: str) -> Iterator[pa.Table]:
        if overlaps is None:
            return iter([count_overlaps(stored[key], labelled[key], typed_names(stored)).drop_null()])
        return (part.read_table().filter(pc.field("level") == key) for part in overlaps)

    for key in IDS:
        tables = iter([labelled]) if overlaps is None else (overlaid(rows, labelled) for rows in run.tables("clusters"))
        ids |= succession.ids(changed_overlaps(partial(counts, key)), partial(_labels, tables, key))
    return ids


def differ(ones: pa.Table, others: pa.Table) -> pa.ChunkedArray:
    """Tells for each mention whether two tables have decided otherwise about it."""
    columns = "topic_id", *IDS, "confidence", "known_id"
    return reduce(pc.or_, (unequal(ones[column], others[column]) for column in columns))


def _weakest_pairs(run: Run, rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Returns the columns in which rows take their clusters' weakest pairs along, should they change partitions."""
    parts = parts_with(run, "cluster_summary", distinct(rows["topic_id"]))
    summaries = (semi_join(part.read_table(), "cluster_id", rows["cluster_id"]) for part in parts)
    return drafted(rows, concatenated(CLUSTER_SUMMARY, summaries))


def _stored_moves(part: Location, moves: dict[str, str]) -> Location:
    commit(part, table_of(sorted(moves.items()), _MOVES), {}, row_group_size=_MOVES_GROUP)
    return part


@dataclass(frozen=True)
class _Patch:
    """Changes one partition: it gets the regrouped `rows`, and with `ids` its other rows get those for their labels."""

    rows: pa.Table
    stored: Location
    ids: Location | None

    def patch(self) -> tuple[pa.Table, Receipt]:
        if not self.ids:
            return self.rows, {}
        old = with_columns(self.stored.read_table(), CLUSTERS)
        old = old.filter(pc.invert(pc.is_in(names_of(old), names_of(self.rows))))
        ids = dict(rows_of(read_where(self.ids, old=distinct(old[IDS[0]]) | distinct(old[IDS[1]])), *_MOVES.names))
        new = with_columns(old, DRAFTS, **{key: renamed(old[key], ids) for key in IDS})
        return pa.concat_tables([self.rows, new.filter(differ(old, new))]), {}


class Applied(NamedTuple):
    run: Run
    changed: int
    """So many regrouped mentions have changed."""
    retired: int
    lost: int
    """So many ids lead nowhere, since the run no longer has any of their mentions."""
    idle: list[int]
    """These corrections name a mention that the run no longer has."""
    overruled: dict[Correction, list[str]]
    """These would join the two rows of the user's table that have these ids."""


def _rule(earlier: Run | None, withdrawn: Sequence[Correction]) -> Rule:
    if earlier:
        return "keep" if earlier.has_changes else "relabel"
    return "restore" if withdrawn else "keep"


def _leaving(replayed: Replayed, increment: int) -> Leaving:
    def ids_in(rows: pa.Table, numbers: Sequence[int] | np.ndarray) -> set[str]:
        chosen = rows.select(IDS).take(pa.array(numbers, pa.int64()))
        return distinct(chosen[IDS[0]]) | distinct(chosen[IDS[1]])

    new = {each.number: each for each in replayed.steps if each.increment == increment}
    parted = [replayed.steps[each].rows[0] for each in new.values() if each.relation == "different"]
    is_moved = np.array([number in new for number in replayed.played.moves], bool)
    moved, others = np.flatnonzero(is_moved), np.flatnonzero(~is_moved)
    labels, emptied = (
        partial(ids_in, replayed.labelled),
        ids_in(replayed.stored, moved) - ids_in(replayed.stored, others),
    )
    return Leaving(labels(parted), labels(moved), labels(replayed.returning), emptied, replayed.restored)


def _with_rules(run: Run, replayed: Replayed, rows: pa.Table, tag: str) -> Run:
    """Stores the corrections of wordings by the ids that the `rows` now have, for later documents to obey."""
    rules = []
    for each in replayed.steps:
        stayed, taken = replayed.played.ends.get(each.number, (None, None))
        stayed = taken if stayed is None and each.relation == "belongs" else stayed
        if not isinstance(each.first, Wording) or stayed is None:
            continue
        is_entity = each.first.kind == "entity"
        ids, topic = rows[IDS[is_entity]], None if is_entity else rows["topic_id"][stayed].as_py()
        # While no mention has the wording, those that will leave have an id that waits for them.
        waiting = born_in(
            f"{ENTITY_MARK if is_entity else ''}{rows['doc_id'][stayed]}:w{each.number}", run.next_increment
        )
        ends = ids[stayed].as_py(), waiting if taken is None else ids[taken].as_py()
        rules.append((each.number, each.first.key, *(ends if each.relation == "leaves" else (None, ends[0])), topic))
    return run.with_current("wordings", table_of(rules, RULES), tag) if rules else run.with_parts(wordings=[])


def apply_corrections(
    run: Run,
    withdrawn: Sequence[Correction],
    earlier: Run | None,
    tag: str,
    work: Location,
    executor: Executor,
    *,
    keeps_ids: bool = False,
    replayed: Replayed | None = None,
) -> Applied:
    """Makes the run's corrections hold. With an `earlier` result, `run` is a fresh one that takes over its ids.

    If that was never changed, its ids only lead to the fresh ones, unless the caller `keeps_ids`. They are all played
    again, unless the caller gives what it has `replayed`.
    """
    past, scratch, overlaps = earlier or run, work / f"regrouped-{tag}", None
    standing = read_corrections(run)[0]
    stored, labelled, corrected, *_, joined, lent = replayed = replayed or replay(run, standing, documents=None)
    if earlier:
        commit(overlay := part_in(scratch, "rows-0"), labelled, {})
        overlaps = count_shared_mentions(run, overlay, earlier, tag, work, executor)
    aliases = read_aliases(past)
    rule = "keep" if keeps_ids else _rule(earlier, withdrawn)
    increment, increments = past.next_increment, partial(first_increments, past)
    succession = Succession(aliases, increment, increments, rule, _leaving(replayed, increment), past.index.increments)
    ids = _ids(run, replayed, overlaps, succession)
    of_others = ids if earlier else {}

    corrected = with_columns(corrected, CORRECTED, entity_id=renamed(corrected["entity_id"], ids))
    run = with_aliases(run, succession.aliases, tag).with_current("corrected", corrected, tag)
    run = run.with_fields(lent_events=lent)
    columns = {
        key: pc.coalesce(renamed(labelled[key], ids), renamed(stored[key], ids if earlier else {})) for key in IDS
    }
    new = with_columns(labelled, DRAFTS, **columns, **_weakest_pairs(run, stored))
    run = _with_rules(run, replayed, new, tag)

    changed, gone = new.filter(differ(stored, new)), stored.filter(pc.not_equal(stored["topic_id"], new["topic_id"]))
    rows = pa.concat_tables([new if of_others else changed, with_columns(gone.drop_columns("cluster_id"), DRAFTS)])
    parts, listed = run.parts("clusters"), _stored_moves(part_in(scratch, "ids-0"), of_others) if of_others else None
    partitions = partitions_of(rows["topic_id"], len(parts))
    touched = range(len(parts)) if listed else set(partitions.tolist())
    patches = {at: _Patch(rows.filter(partitions == at), parts[at], listed) for at in touched}
    run = upsert(run, Partitioning(len(parts), len(parts)), patches, touched, tag, work, executor, joined=joined).run
    retired = len(succession.aliases.keys() - aliases.keys())
    idle = [each.number for each in standing if each not in replayed.steps]
    return Applied(run, len(changed), retired, len(succession.lost), idle, replayed.overruled())
