"""Regroups rows across workers through storage, so that a shuffle resumes like any other stage.

A dealing task writes one file: the rows of each partition as an Arrow stream, then its receipt, which gives each
stream's bytes. A task of the next stage reads only its own ranges.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pyarrow as pa

from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Stage, Task, part_name

_TAIL = struct.Struct("<Q8s")
"""The receipt's length, and a mark that a file cut short lacks."""
_MARK = b"PAIREDRL"


class Fragment(NamedTuple):
    """The rows that one task dealt to one partition."""

    file: Location
    start: int
    size: int


Dealt = dict[int, list[Fragment]]
"""By partition."""


class Dealing(Stage):
    """A stage whose `compute` gives each row a `partition`."""

    def part(self, name: str) -> Location:
        return self.folder / f"{name}.arrows"

    def commit(self, task: Task, table: pa.Table, receipt: Receipt) -> Receipt:
        table, ranges = table.sort_by("partition"), []
        partitions = np.unique(table["partition"].to_numpy(), return_index=True, return_counts=True)
        rows, options = table.drop_columns("partition"), pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with self.part(task.name).writer() as stream:
            for partition, first, count in zip(*partitions, strict=True):
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
                    writer.write_table(rows.slice(first, count))
                ranges.append([int(partition), stream.tell(), stream.write(sink.getvalue())])
            footer = json.dumps(receipt := receipt | {"ranges": ranges}).encode()
            stream.write(footer + _TAIL.pack(len(footer), _MARK))
        return receipt

    def own_receipt(self, name: str) -> Receipt | None:
        if not self.part(name).exists():
            return None
        with self.part(name).reader() as stream:
            end = stream.size() - _TAIL.size
            length, mark = _TAIL.unpack(stream.read_at(_TAIL.size, end)) if end > 0 else (0, b"")
            return dict(json.loads(stream.read_at(length, end - length))) if mark == _MARK else None

    def deal(self, tasks: Sequence[Task], executor: Executor, *, here: bool = False) -> tuple[Dealt, list[Receipt]]:
        """Run the stage. Gives the fragments of each partition that got rows, in ascending order, and the receipts."""
        fragments, receipts = defaultdict(list), executor.run(self, tasks, here=here)
        for task, receipt in zip(tasks, receipts, strict=True):
            file = self.part(task.name)
            for partition, start, size in receipt["ranges"]:
                fragments[partition].append(Fragment(file, start, size))
        return dict(sorted(fragments.items())), receipts


def partitions_of(texts: pa.ChunkedArray, partitions: int) -> np.ndarray:
    """By a hash of each text. With a multiple of the partitions, each of them splits, and no two mix."""
    encoded = texts.combine_chunks().dictionary_encode()
    hashes = np.fromiter(map(crc32, encoded.dictionary.cast(pa.binary()).to_pylist()), np.int64)
    return np.asarray(hashes[encoded.indices.to_numpy()] % partitions)


def dealt_by(table: pa.Table, column: str, partitions: int) -> pa.Table:
    return table.append_column("partition", pa.array(partitions_of(table[column], partitions)))


def gathering(fragments: Dealt) -> list[Task]:
    """A task for each partition."""
    return [Task(part_name(partition), own) for partition, own in fragments.items()]


def gather(fragments: Sequence[Fragment], *order: str) -> pa.Table:
    """The rows of a partition, sorted by these columns; without any, in the order of the dealing tasks."""
    tables = []
    for file, start, size in fragments:
        with file.reader() as stream:
            tables.append(pa.ipc.open_stream(stream.read_at(size, start)).read_all())
    table = pa.concat_tables(tables)
    return table.sort_by([(column, "ascending") for column in order]) if order else table


@dataclass
class Collect(Stage):
    """Stores each partition as a part."""

    order: tuple[str, ...] = ()
    title = "Grouping"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        return gather(task.payload, *self.order), {}
