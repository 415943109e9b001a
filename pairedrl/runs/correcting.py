"""Applies a run's corrections, and carries its ids over. Both `correct` and a repeated `resolve` end with this.

It holds the rows of the corrected clusters and entities, and the ids whose groups have changed. The rest of the run
passes through the workers, a partition at a time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.corrections import Pair
from pairedrl.clusters.ids import Rule, Succession, changed_overlaps, count_overlaps, typed_names
from pairedrl.clusters.regrouping import CORRECTED, joined_topics, regroup
from pairedrl.clusters.summary import drafted
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS, DRAFTS, TEXT_ORDER, names_of
from pairedrl.runs.corrections import Correction, documents_of, located, read_corrections
from pairedrl.runs.lookup import parts_with, read_aliases, rows_with, with_aliases
from pairedrl.runs.matching import IDS, count_shared_mentions, overlaid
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
_LISTED = ["entity_id", "known_id"]


class _Regrouped(NamedTuple):
    stored: pa.Table
    labelled: pa.Table
    """These are the same rows, with labels in place of ids. An entity that is not in question has none."""
    corrected: pa.Table
    joined: dict[str, str]
    idle: list[int]
    overruled: dict[Correction, list[str]]


def _topics_of(run: Run, ids: set[str]) -> dict[str, str]:
    return dict(rows_of(run.index.rows("topic_id", doc_id=ids), "doc_id", "topic_id"))


def _overruled(pairs: Mapping[Correction, Pair], labelled: pa.Table) -> dict[Correction, list[str]]:
    """Returns the corrections that would join two rows of the user's table, each with the ids of those rows."""
    entities, ids = labelled["entity_id"].to_pylist(), dict(rows_of(labelled.select(_LISTED).drop_null(), *_LISTED))
    sides = ((each, entities[first], entities[second]) for each, (first, second, is_same) in pairs.items() if is_same)
    return {each: [ids[one], ids[other]] for each, one, other in sides if one != other and {one, other} <= ids.keys()}


def _regrouped(run: Run, standing: Sequence[Correction], withdrawn: Sequence[Correction]) -> _Regrouped:
    near = rows_with(run, doc_id=documents_of([*standing, *withdrawn]))
    found = located([*standing, *withdrawn], near)
    named = near.take(pa.array([row for pair in found.values() for row in pair[:2]], pa.int64()))
    same = [each for each in standing if each in found and each.relation == "same" and each.first.kind == "event"]
    earlier, topic_of = run.manifest.joined_topics, _topics_of(run, documents_of(same))
    joined = joined_topics([(topic_of[each.first.doc_id], topic_of[each.second.doc_id]) for each in same])
    moving = {earlier.get(topic, topic) for topic, _ in earlier.items() ^ joined.items()}
    clusters, entities = distinct(named["cluster_id"]), distinct(named["entity_id"])
    rows = rows_with(run, distinct(named["topic_id"]), cluster_id=clusters, entity_id=entities, topic_id=moving)
    rows = rows.sort_by(TEXT_ORDER[1:])
    topics = renamed(renamed(rows["doc_id"], _topics_of(run, distinct(rows["doc_id"]))), joined)
    placed = located(standing, rows)
    pairs = list(placed.values())[::-1]  # Should two no longer agree, the later holds.
    moved, before = with_columns(rows, CLUSTERS, topic_id=topics), run.read("corrected", CORRECTED)
    labelled, corrected = regroup(moved, pairs, before, entities, run.next_increment)
    idle = [each.number for each in standing if each not in found]
    return _Regrouped(rows, labelled, corrected, joined, idle, _overruled(placed, labelled))


def overruled_among(
    run: Run, standing: Sequence[Correction], withdrawn: Sequence[Correction]
) -> dict[Correction, list[str]]:
    """Tries some corrections, and returns those that the user's table would overrule. It writes nothing."""
    return _regrouped(run, standing, withdrawn).overruled if run.count("known_entities") else {}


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


def _ids(run: Run, regrouped: _Regrouped, overlaps: list[Location] | None, succession: Succession) -> dict[str, str]:
    """Returns the id of each label that differs. Without `overlaps`, only the regrouped rows have changed."""
    stored, labelled, ids = regrouped.stored, regrouped.labelled, dict[str, str]()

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


def apply_corrections(
    run: Run,
    withdrawn: Sequence[Correction],
    earlier: Run | None,
    tag: str,
    work: Location,
    executor: Executor,
    *,
    keeps_ids: bool = False,
) -> Applied:
    """Makes the run's corrections hold. With an `earlier` result, `run` is a fresh one that takes over its ids.

    If that was never changed, its ids only lead to the fresh ones, unless the caller `keeps_ids`.
    """
    past, scratch, overlaps = earlier or run, work / f"regrouped-{tag}", None
    stored, labelled, corrected, joined, idle, overruled = regrouped = _regrouped(
        run, read_corrections(run)[0], withdrawn
    )
    if earlier:
        commit(overlay := part_in(scratch, "rows-0"), labelled, {})
        overlaps = count_shared_mentions(run, overlay, earlier, tag, work, executor)
    aliases = read_aliases(past)
    rule = "keep" if keeps_ids else _rule(earlier, withdrawn)
    succession = Succession(aliases, past.next_increment, past.index.increments, rule)
    ids = _ids(run, regrouped, overlaps, succession)
    of_others = ids if earlier else {}

    part = part_in(run.location / "current/corrected", tag)
    commit(part, with_columns(corrected, CORRECTED, entity_id=renamed(corrected["entity_id"], ids)), {})
    run = with_aliases(run, succession.aliases, tag).with_parts(corrected=[part])
    columns = {
        key: pc.coalesce(renamed(labelled[key], ids), renamed(stored[key], ids if earlier else {})) for key in IDS
    }
    new = with_columns(labelled, DRAFTS, **columns, **_weakest_pairs(run, stored))

    changed, gone = new.filter(differ(stored, new)), stored.filter(pc.not_equal(stored["topic_id"], new["topic_id"]))
    rows = pa.concat_tables([new if of_others else changed, with_columns(gone.drop_columns("cluster_id"), DRAFTS)])
    parts, listed = run.parts("clusters"), _stored_moves(part_in(scratch, "ids-0"), of_others) if of_others else None
    partitions = partitions_of(rows["topic_id"], len(parts))
    touched = range(len(parts)) if listed else set(partitions.tolist())
    patches = {at: _Patch(rows.filter(partitions == at), parts[at], listed) for at in touched}
    run = upsert(run, Partitioning(len(parts), len(parts)), patches, touched, tag, work, executor, joined=joined).run
    retired = len(succession.aliases.keys() - aliases.keys())
    return Applied(run, len(changed), retired, len(succession.lost), idle, overruled)
