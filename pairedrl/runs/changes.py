"""Logs which rows of the public tables each commit changes, and reads what has changed since an increment.

The log is made by comparing the parts of two manifests, so no command can forget to write it. It holds only ids.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import names_of
from pairedrl.errors import InputError, StorageError
from pairedrl.runs.lookup import parts_with
from pairedrl.runs.run import PUBLIC, Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, commit, name_of, numbered, read_where
from pairedrl.storage.tables import concatenated, distinct, looked_up, unequal, with_columns

KEYS = {"topics": "topic_id", "articles": "doc_id", "entities": "entity_id", "events": "cluster_id", "clusters": None}
"""A row of `clusters` is a mention, whose id is `DOC:MENTION`."""
LOG = pa.schema(dict.fromkeys(["table", "id", "place"], pa.string()) | {"existed": pa.bool_()})
"""`place` is what the row's partition goes by. A row that moves to another partition is logged by both."""
KEPT_INCREMENTS = 16
"""`compact` keeps the log of so many."""
_PASS_BYTES = 8 << 20
"""A longer log is read in several passes, each for a share of the ids."""
_ROWS_AT_ONCE, _GROUP_ROWS = 4096, 1 << 16
Change = dict[str, Any]


def _ids(table: str, rows: pa.Table) -> pa.Array:
    return rows[key].combine_chunks() if (key := KEYS[table]) else names_of(rows)


def _places(table: str, rows: pa.Table) -> pa.ChunkedArray:
    return rows["entity_id" if table == "entities" else "topic_id"]


def _comparable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Joins a list of texts, which Arrow cannot compare."""
    if not pa.types.is_list(column.type):
        return column
    lengths = pc.list_value_length(column).cast(pa.string())
    return pc.binary_join_element_wise(lengths, pc.binary_join(column, "\0"), "\0")


def _differences(table: str, old: pa.Table, new: pa.Table) -> pa.Table:
    was, now = _ids(table, old), _ids(table, new)
    existed, theirs = pc.is_in(now, was), looked_up(now, was, old)
    differs = reduce(pc.or_, (unequal(_comparable(new[name]), _comparable(theirs[name])) for name in new.schema.names))
    changed = pa.table({"id": now, "place": _places(table, new), "existed": existed}).filter(differs)
    gone = pa.table({"id": was, "place": _places(table, old), "existed": pa.repeat(True, len(old))})
    rows = pa.concat_tables([changed, gone.filter(pc.invert(pc.is_in(was, now)))])
    return rows.add_column(0, "table", pa.repeat(table, len(rows)))


@dataclass
class LogChanges(Stage[Sequence[tuple[str, int]]]):
    """Compares some partitions, each given by its table and number, with the same of the earlier run."""

    earlier: Run
    run: Run
    title = "Noting what has changed"
    is_light = True

    def commit(self, task: Task[Sequence[tuple[str, int]]], table: pa.Table, receipt: Receipt) -> Receipt:
        """Neighbouring ids begin alike, so storing only their differences halves the log."""
        options = {"use_dictionary": ["table", "place"], "column_encoding": {"id": "DELTA_BYTE_ARRAY"}}
        return commit(self.part(task.name), table, receipt, row_group_size=_GROUP_ROWS, **options)

    def _compared(self, table: str, number: int) -> pa.Table:
        was, count = self.earlier.count_of(table), self.run.count(table)
        new = self.run.part_of(table, number) if number < count else PUBLIC[table].empty_table()
        if self.earlier.has_answers and 0 < was < count and not count % was:  # Each partition has been split.
            old = self.earlier.part_of(table, number % was)
            return _differences(table, old.filter(partitions_of(_places(table, old), count) == number), new)
        return _differences(table, self.earlier.part_of(table, number) if number < was else new[:0], new)

    def compute(self, task: Task[Sequence[tuple[str, int]]]) -> tuple[pa.Table, Receipt]:
        return concatenated(LOG, (self._compared(*each) for each in task.payload)), {}


class _Span(NamedTuple):
    """Says which increments a part of the log covers. An upgrade alone is no increment, so the two are then equal."""

    after: int
    last: int

    @classmethod
    def of(cls, part: Location) -> "_Span":
        return cls(*map(int, name_of(part).split("-")[1:3]))

    def follows(self, increment: int) -> bool:
        return self.last > increment or self.after == increment


def with_changes(run: Run, earlier: Run, executor: Executor, *, may_be_damaged: bool) -> Run:
    """Logs what differs from the `earlier` run. If that `may_be_damaged` and cannot be read, the log starts anew."""
    differing = []
    for table in KEYS:
        old, new = earlier.manifest.parts.get(table, []), run.manifest.parts.get(table, [])
        numbers = range(max(earlier.count_of(table), len(new)))
        differing += [(table, at) for at in numbers if len(old) != len(new) or old[at : at + 1] != new[at : at + 1]]
    if not differing:
        return run
    tag = fingerprint(*([each.manifest.parts.get(table) for table in KEYS] for each in (earlier, run)))
    tag, count = numbered(numbered(tag, earlier.increment), run.increment), math.ceil(math.sqrt(len(differing)) / 4)
    tasks: list[Task[Sequence[tuple[str, int]]]] = [
        Task(numbered(tag, at), differing[at::count]) for at in range(count)
    ]
    try:
        parts = executor.stored(LogChanges(run.location / "increments/changes", earlier, run), tasks)
    except StorageError:
        if not may_be_damaged:
            raise
        return run.with_fields(changes_from=run.increment).with_parts(changes=[])
    return run.with_parts(changes=[*run.parts("changes"), *parts])


def with_shorter_log(run: Run) -> Run:
    if not run.count("changes") or (first := run.increment - KEPT_INCREMENTS) <= run.manifest.changes_from:
        return run
    kept = [part for part in run.parts("changes") if _Span.of(part).follows(first)]
    return run.with_parts(changes=kept).with_fields(changes_from=first)


def _logged(parts: Sequence[Location], table: str, share: int, shares: int) -> pa.Table:
    """Reads the log's rows for a share of the ids. The first row of an id tells whether it existed at the start."""
    found = []
    for part in parts:
        rows = read_where(part, table=[table])
        rows = rows.filter(partitions_of(rows["id"], shares) == share) if shares > 1 else rows
        found.append(rows.append_column("span", pa.repeat(sum(_Span.of(part)), len(rows))))
    return pa.concat_tables(found).sort_by([("span", "ascending"), ("existed", "descending")])


def _changes(run: Run, table: str, logged: pa.Table) -> Iterator[Change]:
    ids, present = pc.unique(logged["id"]), [pa.array([], pa.string())]
    existed = looked_up(ids, logged["id"], logged["existed"])
    for part in parts_with(run, table, distinct(logged["place"])) if len(ids) else ():
        rows = with_columns(part.read_table(), PUBLIC[table])
        rows = rows.filter(pc.is_in(_ids(table, rows), ids))
        present.append(own := _ids(table, rows))
        for id, was, row in zip(
            own.to_pylist(), looked_up(own, ids, existed).to_pylist(), rows.to_pylist(), strict=True
        ):
            yield {"table": table, "id": id, "change": "changed" if was else "added", "row": row}
    deleted = ids.filter(pc.and_not(existed, pc.is_in(ids, pa.concat_arrays(present))))
    for start in range(0, len(deleted), _ROWS_AT_ONCE):
        for id in deleted[start : start + _ROWS_AT_ONCE].to_pylist():
            yield {"table": table, "id": id, "change": "deleted", "row": None}


def changes_since(run: Run, increment: int) -> Iterator[Change]:
    """Checks the number at once, and then yields each row that differs from the tables as they were after it."""
    if not 0 <= increment <= run.increment:
        raise InputError(f"{run.location}: has no increment {increment}; its increments go from 0 to {run.increment}")
    if increment < run.manifest.changes_from:
        raise InputError(
            f"{run.location}: has the changes since increment {run.manifest.changes_from} only, as `compact` drops old "
            f"ones and earlier versions kept none. Load its tables anew, and go on from increment {run.increment}"
        )
    parts = [part for part in run.parts("changes") if _Span.of(part).follows(increment)]
    shares = math.ceil(sum(part.stamp()[0] for part in parts) / _PASS_BYTES)
    passes = ((table, share) for table in KEYS for share in range(shares))
    return (each for table, share in passes for each in _changes(run, table, _logged(parts, table, share, shares)))
