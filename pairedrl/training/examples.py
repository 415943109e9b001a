"""Builds the training examples and numbers them by step.

Every example has a step and a slot in that step's global batch, fixed by the data and the seed. A worker takes
the slots that equal its rank modulo the number of workers, so any number of workers sees the same batches.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.config import TrainingSettings
from pairedrl.errors import InputError
from pairedrl.model.segments import Segments
from pairedrl.pairs.segments import Partitions, SegmentStore
from pairedrl.pairs.table import to_segments, topic_rows
from pairedrl.stages.executor import Executor
from pairedrl.stages.shuffle import Collect, Dealing, gathering
from pairedrl.stages.stage import Receipt, Stage, Task, part_in, part_name
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.training.sampling import Sampling, sample_pairs

_PAIRS_PER_PART = 8192


@dataclass(frozen=True)
class Examples:
    folder: Location
    batch_size: int
    pairs_per_epoch: list[int]

    @property
    def epoch_ends(self) -> list[int]:
        """The number of steps taken when each epoch is over."""
        return np.cumsum([-(-pairs // self.batch_size) for pairs in self.pairs_per_epoch]).tolist()

    @property
    def steps_per_part(self) -> int:
        return max(_PAIRS_PER_PART // self.batch_size, 1)

    def parts(self, steps: range) -> range:
        return range(steps.start // self.steps_per_part, (steps.stop - 1) // self.steps_per_part + 1)

    def shard(self, part: int, steps: range, rank: int, workers: int) -> pa.Table:
        """One worker's examples in one part."""
        table = part_in(self.folder, part_name(part)).read_table()
        step, slot = table["step"].to_numpy(), table["slot"].to_numpy()
        return table.filter((step >= steps.start) & (step < steps.stop) & (slot % workers == rank))


class Pair(NamedTuple):
    """One example: two rows of its step's segments."""

    segments: Segments
    first: int
    second: int
    reverse: bool
    """Show the model the later mention first."""


def _runs(shard: Iterable[pa.Table]) -> Iterator[tuple[int, pa.Table]]:
    """Consecutive rows of one step."""
    for table in shard:
        start = 0
        for step, rows in groupby(table["step"].to_pylist()):
            yield step, table.slice(start, count := len(list(rows)))
            start += count


def pairs_by_step(shard: Iterable[pa.Table], steps: range) -> Iterator[list[Pair]]:
    """A worker's examples for each step in turn; none where the global batch is smaller than its rank."""
    expected = steps.start
    for step, runs in groupby(_runs(shard), key=lambda run: run[0]):
        if step < expected:
            raise RuntimeError(f"the examples of step {step} arrived after those of step {expected - 1}")
        yield from ([] for _ in range(step - expected))
        table = pa.concat_tables(rows for _, rows in runs)
        segments = to_segments(
            pa.concat_tables(pa.Table.from_struct_array(table[side]) for side in ("first", "second"))
        )
        yield [Pair(segments, row, len(table) + row, each) for row, each in enumerate(table["reverse"].to_pylist())]
        expected = step + 1
    yield from ([] for _ in range(steps.stop - expected))


@dataclass
class Sample(Stage):
    store: SegmentStore
    sampling: Sampling
    epochs: int
    seed: int
    title = "Choosing sentence pairs"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        partition = self.store.read(task.name, "topic_id", "subtopic")
        segments = to_segments(partition)
        _, subtopics = np.unique(partition["subtopic"].to_pylist(), return_inverse=True)
        tables = []
        for epoch in range(self.epochs):
            for topic, rows in topic_rows(partition):
                random = np.random.default_rng([self.seed, epoch, key_of(topic)])
                own = segments.take(np.arange(rows.start, rows.stop))
                first, second = sample_pairs(own, subtopics[rows], self.sampling, random)
                columns = {
                    "epoch": np.full(len(first), epoch),
                    "first": first + rows.start,
                    "second": second + rows.start,
                }
                tables.append(pa.table(columns | {"reverse": random.random(len(first)) < 0.5}))
        table = pa.concat_tables(tables)
        return table, {"pairs": np.bincount(table["epoch"].to_numpy(), minlength=self.epochs).tolist()}


@dataclass
class Deal(Dealing):
    store: SegmentStore
    samples: Location
    examples: Examples
    seed: int
    title = "Shuffling"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        """`task.payload` is, for each epoch, how many pairs the partitions before this one have."""
        sample = part_in(self.samples, task.name).read_table()
        counts = np.bincount(sample["epoch"].to_numpy(), minlength=len(task.payload))
        first_steps = [0, *self.examples.epoch_ends]
        places = [
            np.random.default_rng([self.seed, epoch]).permutation(pairs)[before : before + counts[epoch]]
            + first_steps[epoch] * self.examples.batch_size
            for epoch, (pairs, before) in enumerate(zip(self.examples.pairs_per_epoch, task.payload, strict=True))
        ]
        step, slot = np.divmod(np.concatenate(places), self.examples.batch_size)
        segments = self.store.read(task.name).to_struct_array()
        columns = {
            "partition": step // self.examples.steps_per_part,
            "step": step,
            "slot": slot,
            "reverse": sample["reverse"],
        }
        return pa.table(columns | {side: segments.take(sample[side]) for side in ("first", "second")}), {}


def build_examples(
    partitions: Partitions, sampling: Sampling, training: TrainingSettings, work: Location, executor: Executor
) -> Examples:
    name = fingerprint(partitions.store.name, asdict(sampling), training.epochs, training.seed, training.batch_size)
    sample = Sample(work / f"sample-{name}", partitions.store, sampling, training.epochs, training.seed)
    receipts = executor.run(sample, [Task(name) for name in partitions.sizes])
    counts = np.array([receipt["pairs"] for receipt in receipts])
    if not counts.any():
        raise InputError("the training documents have no two mentions of one kind in one topic; check pairs.topics")
    examples = Examples(work / f"examples-{name}", training.batch_size, counts.sum(axis=0).tolist())
    before = (counts.cumsum(axis=0) - counts).tolist()
    deal = Deal(work / f"dealt-{name}", partitions.store, sample.folder, examples, training.seed)
    dealt, _ = deal.deal([Task(*each) for each in zip(partitions.sizes, before, strict=True)], executor)
    executor.run(Collect(examples.folder, ("step", "slot")), gathering(dealt))
    return examples
