"""Stages, their tasks, and the Parquet parts that they commit.

A task has a fixed name and yields one part, written whole, with a small receipt in its footer. The names of the
stage's folder and of the task come from everything that decides the part's content. So a rerun skips what is there,
a late write by a worker presumed dead changes nothing, and parts from another input or model are never picked up.
"""

import json
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
_THREADS = 4
_HELD: dict[object, Any] = {}


@dataclass(frozen=True)
class Task(Generic[Payload]):
    name: str
    payload: Payload
    weight: int = 1
    """The task moves the progress bar so far."""


def part_name(number: int) -> str:
    return numbered("part", number)


def number_of(name: str) -> int:
    """Returns the number that a part's name ends with."""
    return int(name.rpartition("-")[2])


def numbered(tag: str, number: int) -> str:
    return f"{tag}-{number:05d}"


def name_of(part: Location) -> str:
    return part.name.removesuffix(".parquet")


def part_in(folder: Location, name: str) -> Location:
    return folder / f"{name}.parquet"


def read_receipt(part: Location) -> Receipt | None:
    """Returns None if the part is missing, damaged or not ours. Raises if the storage does not open one that exists."""
    if not part.exists():
        return None
    receipt = None
    with part.reader() as stream, suppress(pa.ArrowInvalid, OSError):  # Arrow reports some damage as an OSError.
        receipt = (pq.read_schema(stream).metadata or {}).get(_RECEIPT)
    return dict(json.loads(receipt)) if receipt else None


def commit(part: Location, table: pa.Table, receipt: Receipt, **options: Any) -> Receipt:
    """Writes a part. `options` are Parquet's."""
    with_receipt = table.replace_schema_metadata({_RECEIPT: json.dumps(receipt)})
    with part.writer() as stream:
        pq.write_table(with_receipt, stream, compression="zstd", **options)
    return receipt


def read_where(part: Location, columns: list[str] | None = None, **wanted: Collection[str]) -> pa.Table:
    """Reads the rows that have one of the wanted texts in each of these columns. A sorted part is mostly skipped."""
    ordered = {name: sorted(values) for name, values in wanted.items()}
    with part.reader() as stream:
        file = pq.ParquetFile(stream)
        numbers = {file.schema.column(number).path: number for number in range(file.metadata.num_columns)}

        def may_hold(group: int, name: str) -> bool:
            bounds, values = file.metadata.row_group(group).column(numbers[name]).statistics, ordered[name]
            is_bounded = bounds is not None and bounds.has_min_max
            return not is_bounded or bisect_left(values, bounds.min) < bisect_right(values, bounds.max)

        groups = [group for group in range(file.num_row_groups) if all(may_hold(group, name) for name in wanted)]
        table = file.read_row_groups(groups, columns, use_threads=False)
    for name, values in ordered.items():
        table = table.filter(pc.is_in(table[name], pa.array(values, pa.string())))
    return table


def read_rows(part: Location, rows: np.ndarray) -> pa.Table:
    """Reads the rows with these numbers, and only the row groups that hold them."""
    with part.reader() as stream:
        file = pq.ParquetFile(stream)
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        starts, pieces = np.cumsum([0, *sizes]), [file.schema_arrow.empty_table()]
        groups = np.searchsorted(starts, rows, side="right") - 1
        for group in np.unique(groups).tolist():
            pieces.append(file.read_row_group(group, use_threads=False).take(rows[groups == group] - starts[group]))
    return pa.concat_tables(pieces)


def in_threads(read: Callable[[Location], Loaded], parts: Iterable[Location]) -> Iterator[Loaded]:
    with ThreadPoolExecutor(_THREADS) as threads:
        yield from threads.map(read, parts)


def held(key: object, load: Callable[[], Loaded]) -> Loaded:
    """Loads what the tasks of a stage have in common, once in each process. The next key replaces it."""
    if (value := _HELD.get(key)) is None:
        let_go()
        value = _HELD[key] = load()
    return value


def let_go() -> None:
    _HELD.clear()


@dataclass
class Stage(ABC, Generic[Payload]):
    """Does one step of a job. It travels to workers by pickle, so it holds no rows."""

    folder: Location
    title: ClassVar[str]
    noun: ClassVar[str] = "parts"
    is_brief: ClassVar[bool] = False
    """A task takes less time than sending it to a worker, so several are sent together."""
    is_light: ClassVar[bool] = False
    """A task mostly waits for Arrow or the storage, and uses nothing `held`. So several can run as threads."""
    group_rows: ClassVar[int | None] = None
    """A row group of its parts has so many rows. Small ones let `read_where` skip more."""

    @abstractmethod
    def compute(self, task: Task[Payload]) -> tuple[pa.Table, Receipt]: ...

    def part(self, name: str) -> Location:
        return part_in(self.folder, name)

    def commit(self, task: Task[Payload], table: pa.Table, receipt: Receipt) -> Receipt:
        return commit(self.part(task.name), table, receipt, row_group_size=self.group_rows)

    def __call__(self, task: Task[Payload]) -> Receipt:
        return self.commit(task, *self.compute(task))

    def beside(self, task: Task[Payload]) -> list[Location]:
        """Returns the Parquet parts that a task commits on its way. It is not done without them."""
        return []

    def read_receipt(self, name: str) -> Receipt | None:
        return read_receipt(self.part(name))

    def stored_receipt(self, task: Task[Payload]) -> Receipt | None:
        return None if any(read_receipt(part) is None for part in self.beside(task)) else self.read_receipt(task.name)


class Unstored(Stage[Payload]):
    """Gives only a receipt as its result. It runs again each time, since what it found may have changed."""

    noun = "documents"

    def stored_receipt(self, task: Task[Payload]) -> Receipt | None:
        return None

    def commit(self, task: Task[Payload], table: pa.Table, receipt: Receipt) -> Receipt:
        return receipt


class NetworkStage(Stage[Payload]):
    """Works in three steps, of which only the second needs a network. On Ray it runs on the job's actors."""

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
        """Ends whatever `infer` has started."""
