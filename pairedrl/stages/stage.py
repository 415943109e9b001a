"""Stages, their units of work, and the Parquet parts that they commit.

A unit has a fixed name and yields one part, written whole, with a small receipt in its footer. A stage's folder
is named after everything that decides its content. So a rerun skips what is there, a late write by a worker
presumed dead changes nothing, and parts from another input or model are never picked up.
"""

import json
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.parquet as pq

from pairedrl.errors import StorageError
from pairedrl.progress import Progress
from pairedrl.storage import Location

Receipt = dict[str, Any]
_RECEIPT = b"pairedrl.receipt"
_READERS = 16
"""Footers read at once on resuming; each is a round trip to a bucket."""


@dataclass(frozen=True)
class Unit:
    name: str
    task: Any = None
    weight: int = 1
    """Its share of the progress bar."""


def part_name(number: int) -> str:
    return f"part-{number:05d}"


def part_in(folder: Location, name: str) -> Location:
    return folder / f"{name}.parquet"


def read_receipt(part: Location) -> Receipt | None:
    """None if the part is missing or cut short."""
    try:
        with part.reader() as stream:
            return dict(json.loads(pq.read_schema(stream).metadata[_RECEIPT]))
    except StorageError:
        return None


def commit(part: Location, table: pa.Table, receipt: Receipt, **options: Any) -> Receipt:
    """Write a part. `options` are Parquet's."""
    with part.writer() as stream:
        pq.write_table(
            table.replace_schema_metadata({_RECEIPT: json.dumps(receipt)}), stream, compression="zstd", **options
        )
    return receipt


@dataclass
class Stage(ABC):
    """Travels to workers by pickle; anything heavy is loaded there, on first use."""

    folder: Location
    title: ClassVar[str]
    noun: ClassVar[str] = "parts"

    @property
    def holds_model(self) -> bool:
        """Whether it should run in long-lived actors, on GPUs if there are any."""
        return False

    @property
    def can_use_gpu(self) -> bool:
        return self.holds_model

    @abstractmethod
    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]: ...

    def __call__(self, unit: Unit) -> Receipt:
        return commit(part_in(self.folder, unit.name), *self.compute(unit))

    def stored_receipt(self, name: str) -> Receipt | None:
        return read_receipt(part_in(self.folder, name))


class Executor:
    """Runs stages in the caller's process. The Ray executor overrides `execute` and `actors`."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.progress = progress or Progress()
        self.seconds: defaultdict[str, float] = defaultdict(float)
        """Time spent, by the stage's title."""

    def actors(self) -> int:
        """How many copies of a model can work at once. Those that share a GPU count as one."""
        return 1

    def execute(self, stage: Stage, units: Sequence[Unit]) -> Iterator[tuple[Unit, Receipt]]:
        return ((unit, stage(unit)) for unit in units)

    def run(self, stage: Stage, units: Sequence[Unit]) -> list[Receipt]:
        """The receipt of each unit, computing only those that have no whole part yet."""
        present = {file.name for file in stage.folder.children()}
        names = [unit.name for unit in units if part_in(stage.folder, unit.name).name in present]
        with ThreadPoolExecutor(_READERS) as readers:
            found = zip(names, readers.map(stage.stored_receipt, names), strict=True)
            receipts = {name: receipt for name, receipt in found if receipt is not None}
        if missing := [unit for unit in units if unit.name not in receipts]:
            started, total = time.monotonic(), sum(unit.weight for unit in units)
            done = total - sum(unit.weight for unit in missing)
            with self.progress.bar(stage.title, total, stage.noun, done) as update:
                for unit, receipt in self.execute(stage, missing):
                    receipts[unit.name] = receipt
                    done += unit.weight
                    update(done, "")
            self.seconds[stage.title] += time.monotonic() - started
        return [receipts[unit.name] for unit in units]
