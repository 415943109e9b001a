"""Builds the training examples and numbers them by step.

Every example has a step and a slot in that step's global batch, fixed by the data and the seed. A worker takes
the slots that equal its rank modulo the number of workers, so any number of workers sees the same batches.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from pairedrl.config import TrainingSettings
from pairedrl.errors import InputError
from pairedrl.model.segment import SegmentPair
from pairedrl.pairs.segments import Buckets, read_bucket, to_segments, topic_rows
from pairedrl.stages.shuffle import Collect, Dealing
from pairedrl.stages.stage import Executor, Receipt, Stage, Unit, part_in, part_name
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

    def share(self, part: int, steps: range, rank: int, workers: int) -> pa.Table:
        """One worker's examples in one part."""
        table = part_in(self.folder, part_name(part)).read_table()
        step, slot = table["step"].to_numpy(), table["slot"].to_numpy()
        return table.filter((step >= steps.start) & (step < steps.stop) & (slot % workers == rank))


def batches_in(shares: Iterable[pa.Table], steps: range) -> Iterator[list[SegmentPair]]:
    """A worker's examples for each step in turn; none where the global batch is smaller than its rank."""
    rows = (
        (step, SegmentPair(first, second, reverse))
        for table in shares
        for step, first, second, reverse in zip(
            table["step"].to_pylist(),
            to_segments(table["first"]),
            to_segments(table["second"]),
            table["reverse"].to_pylist(),
            strict=True,
        )
    )
    expected = steps.start
    for step, group in groupby(rows, key=lambda row: row[0]):
        if step < expected:
            raise RuntimeError(f"the examples of step {step} arrived after those of step {expected - 1}")
        yield from ([] for _ in range(step - expected))
        yield [pair for _, pair in group]
        expected = step + 1
    yield from ([] for _ in range(steps.stop - expected))


@dataclass
class Sample(Stage):
    segments: Location
    sampling: Sampling
    epochs: int
    seed: int
    title = "Choosing sentence pairs"

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        bucket = read_bucket(self.segments, unit.name)
        segments = to_segments(bucket["segment"])
        _, subtopics = np.unique(bucket["subtopic"].to_pylist(), return_inverse=True)
        tables = []
        for epoch in range(self.epochs):
            for topic, rows in topic_rows(bucket):
                random = np.random.default_rng([self.seed, epoch, key_of(topic)])
                first, second = sample_pairs(segments[rows], subtopics[rows], self.sampling, random)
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
    segments: Location
    samples: Location
    examples: Examples
    seed: int
    title = "Shuffling"

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        """`unit.task` is, for each epoch, how many pairs the buckets before this one have."""
        sample = part_in(self.samples, unit.name).read_table()
        counts = np.bincount(sample["epoch"].to_numpy(), minlength=len(unit.task))
        first_steps = [0, *self.examples.epoch_ends]
        places = [
            np.random.default_rng([self.seed, epoch]).permutation(pairs)[before : before + counts[epoch]]
            + first_steps[epoch] * self.examples.batch_size
            for epoch, (pairs, before) in enumerate(zip(self.examples.pairs_per_epoch, unit.task, strict=True))
        ]
        step, slot = np.divmod(np.concatenate(places), self.examples.batch_size)
        segments = read_bucket(self.segments, unit.name, ["segment"])["segment"]
        columns = {
            "share": step // self.examples.steps_per_part,
            "step": step,
            "slot": slot,
            "reverse": sample["reverse"],
        }
        return pa.table(columns | {side: segments.take(sample[side]) for side in ("first", "second")}), {}


def build_examples(
    buckets: Buckets, sampling: Sampling, training: TrainingSettings, work: Location, executor: Executor
) -> Examples:
    name = fingerprint(buckets.folder.name, asdict(sampling), training.epochs, training.seed, training.batch_size)
    sample = Sample(work / f"sample-{name}", buckets.folder, sampling, training.epochs, training.seed)
    receipts = executor.run(sample, [Unit(bucket) for bucket in buckets.topics])
    counts = np.array([receipt["pairs"] for receipt in receipts])
    if not counts.any():
        raise InputError("the training documents have no two mentions of one kind in one topic; check pairs.topics")
    examples = Examples(work / f"examples-{name}", training.batch_size, counts.sum(axis=0).tolist())
    before = (counts.cumsum(axis=0) - counts).tolist()
    deal = Deal(work / f"dealt-{name}", buckets.folder, sample.folder, examples, training.seed)
    receipts = executor.run(deal, [Unit(*each) for each in zip(buckets.topics, before, strict=True)])
    executor.run(Collect(examples.folder, deal.folder, ("step", "slot")), Collect.units(list(buckets.topics), receipts))
    return examples
