"""Stages, their tasks, and the Parquet parts that they commit.

A task has a fixed name and yields one part, written whole, with a small receipt in its footer. The names of the
stage's folder and of the task come from everything that decides the part's content. So a rerun skips what is there,
a late write by a worker presumed dead changes nothing, and parts from another input or model are never picked up.
"""

import json
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pairedrl.storage import Location

Receipt = dict[str, Any]
Loaded = TypeVar("Loaded")
Payload = TypeVar("Payload")
_RECEIPT = b"pairedrl.receipt"
_HELD: dict[object, Any] = {}


@dataclass(frozen=True)
class Task(Generic[Payload]):
    name: str
    payload: Payload
    weight: int = 1
    """How far it moves the progress bar."""


def part_name(number: int) -> str:
    return f"part-{number:05d}"


def part_in(folder: Location, name: str) -> Location:
    return folder / f"{name}.parquet"


def read_receipt(part: Location) -> Receipt | None:
    """None if the part is missing, damaged or not ours. Raises if the storage does not open a part that is there."""
    if not part.exists():
        return None
    receipt = None
    with part.reader() as stream, suppress(pa.ArrowInvalid, OSError):  # Arrow reports some damage as an OSError.
        receipt = (pq.read_schema(stream).metadata or {}).get(_RECEIPT)
    return dict(json.loads(receipt)) if receipt else None


def commit(part: Location, table: pa.Table, receipt: Receipt, **options: Any) -> Receipt:
    """Write a part. `options` are Parquet's."""
    with part.writer() as stream:
        pq.write_table(
            table.replace_schema_metadata({_RECEIPT: json.dumps(receipt)}), stream, compression="zstd", **options
        )
    return receipt


def commit_pieces(part: Location, schema: pa.Schema, pieces: Iterable[pa.Table], receipt: Receipt) -> Receipt:
    """Write a part that need not fit in memory."""
    schema = schema.with_metadata({_RECEIPT: json.dumps(receipt)})
    with part.writer() as stream, pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for piece in filter(len, pieces):
            writer.write_table(piece)
    return receipt


def read_where(part: Location, columns: list[str] | None = None, **wanted: Collection[str]) -> pa.Table:
    """The rows that have one of the wanted texts in each of these columns. In a sorted part, little else is read."""
    ordered = {name: sorted(values) for name, values in wanted.items()}
    with part.reader() as stream:
        file = pq.ParquetFile(stream)
        places = {file.schema.column(place).path: place for place in range(file.metadata.num_columns)}

        def may_hold(group: int, name: str) -> bool:
            bounds, values = file.metadata.row_group(group).column(places[name]).statistics, ordered[name]
            is_bounded = bounds is not None and bounds.has_min_max
            return not is_bounded or bisect_left(values, bounds.min) < bisect_right(values, bounds.max)

        groups = [group for group in range(file.num_row_groups) if all(may_hold(group, name) for name in wanted)]
        table = file.read_row_groups(groups, columns, use_threads=False)
    for name, values in ordered.items():
        table = table.filter(pc.is_in(table[name], pa.array(values, pa.string())))
    return table


def read_rows(part: Location, places: np.ndarray) -> pa.Table:
    """The rows at these places. Only the row groups that hold them are read."""
    with part.reader() as stream:
        file = pq.ParquetFile(stream)
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        starts, pieces = np.cumsum([0, *sizes]), [file.schema_arrow.empty_table()]
        groups = np.searchsorted(starts, places, side="right") - 1
        for group in np.unique(groups).tolist():
            pieces.append(file.read_row_group(group, use_threads=False).take(places[groups == group] - starts[group]))
    return pa.concat_tables(pieces)


def held(key: object, load: Callable[[], Loaded]) -> Loaded:
    """What the tasks of a stage have in common, loaded once in each process. The next key replaces it."""
    if (value := _HELD.get(key)) is None:
        let_go()
        value = _HELD[key] = load()
    return value


def let_go() -> None:
    _HELD.clear()


@dataclass
class Stage(ABC, Generic[Payload]):
    """Travels to workers by pickle, so it holds nothing that grows with the corpus."""

    folder: Location
    title: ClassVar[str]
    noun: ClassVar[str] = "parts"
    is_brief: ClassVar[bool] = False
    """A task takes less time than sending it to a worker, so several are sent together."""
    is_light: ClassVar[bool] = False
    """A task mostly waits for Arrow or the storage, and uses nothing `held`. So several can run as threads."""
    group_rows: ClassVar[int | None] = None
    """Of a row group in its parts. Small ones let `read_where` skip more."""

    @abstractmethod
    def compute(self, task: Task[Payload]) -> tuple[pa.Table, Receipt]: ...

    def part(self, name: str) -> Location:
        return part_in(self.folder, name)

    def commit(self, task: Task[Payload], table: pa.Table, receipt: Receipt) -> Receipt:
        return commit(self.part(task.name), table, receipt, row_group_size=self.group_rows)

    def __call__(self, task: Task[Payload]) -> Receipt:
        return self.commit(task, *self.compute(task))

    def beside(self, name: str) -> list[Location]:
        """The Parquet parts that a task commits on its way. It is not done without them."""
        return []

    def own_receipt(self, name: str) -> Receipt | None:
        return read_receipt(self.part(name))

    def stored_receipt(self, name: str) -> Receipt | None:
        return None if any(read_receipt(part) is None for part in self.beside(name)) else self.own_receipt(name)


class NetworkStage(Stage[Payload]):
    """A stage in three steps, of which only the second needs a network. On Ray it runs on the job's actors."""

    @property
    def needs_actors(self) -> bool:
        return True

    @property
    def can_use_gpu(self) -> bool:
        return True

    @abstractmethod
    def prepare(self, task: Task[Payload]) -> Any: ...

    @abstractmethod
    def infer(self, prepared: Any) -> Any: ...

    @abstractmethod
    def finish(self, inferred: Any) -> tuple[pa.Table, Receipt]: ...

    def compute(self, task: Task[Payload]) -> tuple[pa.Table, Receipt]:
        return self.finish(self.infer(self.prepare(task)))

    def close(self) -> None:
        """End whatever `infer` has started."""
