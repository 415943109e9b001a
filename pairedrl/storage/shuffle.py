"""Regroups rows across workers through storage, so that a shuffle resumes like any other stage.

A task writes one file: the rows of each partition as an Arrow stream, then its receipt, which gives each stream's
bytes. A task of the next stage reads only its own ranges.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pyarrow as pa

from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Payload, Receipt, Stage, Task, part_name

_TAIL = struct.Struct("<Q8s")
"""A file ends with the receipt's length, and a mark that a file cut short lacks."""
_MARK = b"PAIREDRL"


class Fragment(NamedTuple):
    """Locates the rows that one task has sent to one partition."""

    file: Location
    start: int
    size: int


Fragments = Sequence[Fragment]
Shuffled = dict[int, list[Fragment]]
"""It has the fragments of each partition that got rows, in ascending order."""


class Shuffle(Stage[Payload]):
    """A stage whose `compute` gives each row a `partition`. It may give a list of tables, which stay apart."""

    def part(self, name: str) -> Location:
        return self.folder / f"{name}.arrows"

    def commit(self, task: Task[Payload], table: Any, receipt: Receipt) -> Receipt:
        ranges, options = [], pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with self.part(task.name).writer() as stream:
            for number, rows in enumerate(table if isinstance(table, list) else [table]):
                rows = rows.sort_by("partition")
                partitions = np.unique(rows["partition"].to_numpy(), return_index=True, return_counts=True)
                rows = rows.drop_columns("partition")
                for partition, first, count in zip(*partitions, strict=True):
                    sink = pa.BufferOutputStream()
                    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
                        writer.write_table(rows.slice(first, count))
                    ranges.append([number, int(partition), stream.tell(), stream.write(sink.getvalue())])
            footer = json.dumps(receipt := receipt | {"ranges": ranges}).encode()
            stream.write(footer + _TAIL.pack(len(footer), _MARK))
        return receipt

    def read_receipt(self, name: str) -> Receipt | None:
        if not self.part(name).exists():
            return None
        with self.part(name).reader() as stream:
            end = stream.size() - _TAIL.size
            length, mark = _TAIL.unpack(stream.read_at(_TAIL.size, end)) if end > 0 else (0, b"")
            return dict(json.loads(stream.read_at(length, end - length))) if mark == _MARK else None

    def fragments(self, tasks: Sequence[Task[Payload]], receipts: Sequence[Receipt], table: int = 0) -> Shuffled:
        """Returns where the tasks have put the rows of the table with this number."""
        fragments = defaultdict(list)
        for task, receipt in zip(tasks, receipts, strict=True):
            file = self.part(task.name)
            for number, partition, start, size in receipt["ranges"]:
                if number == table:
                    fragments[partition].append(Fragment(file, start, size))
        return dict(sorted(fragments.items()))

    def run(
        self, tasks: Sequence[Task[Payload]], executor: Executor, *, here: bool = False
    ) -> tuple[Shuffled, list[Receipt]]:
        """Runs the stage, and returns the fragments of its first table and the receipts."""
        receipts = executor.run(self, tasks, here=here)
        return self.fragments(tasks, receipts), receipts


def partitions_of(texts: pa.ChunkedArray | Sequence[str], partitions: int) -> np.ndarray:
    """Returns each text's partition by its hash. With a multiple of the partitions, each splits and no two mix."""
    column = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts], pa.string())
    encoded = column.combine_chunks().dictionary_encode()
    hashes = np.fromiter(map(crc32, encoded.dictionary.cast(pa.binary()).to_pylist()), np.int64)
    return np.asarray(hashes[encoded.indices.to_numpy()] % partitions)


def partitioned_by(table: pa.Table, column: str, partitions: int) -> pa.Table:
    return table.append_column("partition", pa.array(partitions_of(table[column], partitions)))


def gathering(fragments: Shuffled) -> list[Task[Fragments]]:
    """Returns a task for each partition."""
    return [Task(part_name(partition), ranges) for partition, ranges in fragments.items()]


def gather(fragments: Fragments, *order: str, schema: pa.Schema | None = None) -> pa.Table:
    """Reads a partition, sorted by these columns or else in the order of the tasks. An empty one needs a `schema`."""
    tables = []
    for file, start, size in fragments:
        with file.reader() as stream:
            tables.append(pa.ipc.open_stream(stream.read_at(size, start)).read_all())
    table = schema.empty_table() if schema and not tables else pa.concat_tables(tables)
    return table.sort_by([(column, "ascending") for column in order]) if order else table
