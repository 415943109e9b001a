"""Regroups rows across workers through storage, so that a shuffle resumes like any other stage."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pairedrl.stages.stage import Receipt, Stage, Unit, commit, part_in, part_name
from pairedrl.storage import Location


def _packed(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


class Dealing(Stage):
    """The first half. The rows that `compute` gives one `share` become one row group, to be read alone.

    A share is stored as a single value: with a column apiece, the footer that every reader must parse would
    outweigh the rows that it came for.
    """

    def __call__(self, unit: Unit) -> Receipt:
        table, receipt = self.compute(unit)
        table = table.sort_by("share")
        shares, starts, counts = np.unique(table["share"].to_numpy(), return_index=True, return_counts=True)
        packed = [memoryview(_packed(table.slice(*rows))) for rows in zip(starts, counts, strict=True)]
        dealt = pa.table({"rows": pa.array(packed, pa.large_binary())})
        options = {"row_group_size": 1, "write_statistics": False, "use_dictionary": False}
        return commit(part_in(self.folder, unit.name), dealt, receipt | {"shares": shares.tolist()}, **options)


@dataclass
class Collect(Stage):
    """The second half: gathers one share from every part of `source`."""

    source: Location
    order: tuple[str, ...]
    title = "Grouping"

    @staticmethod
    def units(names: Sequence[str], receipts: Sequence[Receipt]) -> list[Unit]:
        row_groups = defaultdict(list)
        for name, receipt in zip(names, receipts, strict=True):
            for row_group, share in enumerate(receipt["shares"]):
                row_groups[share].append((name, row_group))
        return [Unit(part_name(share), row_groups[share]) for share in sorted(row_groups)]

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        tables = []
        for name, row_group in unit.task:
            with part_in(self.source, name).reader() as stream:
                packed = pq.ParquetFile(stream).read_row_group(row_group, use_threads=False)["rows"][0]
            tables.append(pa.ipc.open_stream(packed.as_buffer()).read_all())
        return pa.concat_tables(tables).sort_by([(column, "ascending") for column in self.order]), {}
