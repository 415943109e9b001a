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

from pairedrl.config import BlendSettings, TrainingSettings
from pairedrl.errors import InputError
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.model.segments import Segments
from pairedrl.pairs.candidates import mention_pairs_of, worth_scoring
from pairedrl.pairs.doubt import doubtful_pairs
from pairedrl.pairs.segments import Partitions, SegmentStore
from pairedrl.pairs.table import blended_columns, to_segments, topic_rows, vectors_of
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.storage.shuffle import Fragments, Shuffle, gather, gathering
from pairedrl.storage.stage import Receipt, Stage, Task, part_in, part_name
from pairedrl.topics.partitioning import FEWEST_DOCUMENTS, Partitioning
from pairedrl.training.changes import Changes
from pairedrl.training.known import GoldLabels, Sheets
from pairedrl.training.sampling import Sampling, linked_among, sample_pairs

_PAIRS_PER_PART = 8192


class ExampleOrder(Partitioning):
    """The order of the examples follows the partitions, so a stored training resumes only with this number and hash."""

    @classmethod
    def for_documents(cls, documents: int) -> "ExampleOrder":
        return cls(count := min(-(-documents // FEWEST_DOCUMENTS), max(256, documents // 512)), count)

    def partitions(self, topics: pa.ChunkedArray) -> np.ndarray:
        encoded = topics.combine_chunks().dictionary_encode()
        numbers = np.array([key_of(topic) % self.count for topic in encoded.dictionary.to_pylist()], np.int64)
        return np.asarray(numbers[encoded.indices.to_numpy()])


@dataclass(frozen=True)
class Examples:
    folder: Location
    batch_size: int
    """A step has at most so many examples."""
    pairs_per_epoch: list[int]
    steps_per_epoch: list[int] | None = None
    """Each epoch's pairs are spread evenly over so many steps. None fills every step but the last."""

    @classmethod
    def by_mention_pairs(cls, folder: Location, pairs: np.ndarray, mention_pairs: np.ndarray, size: int) -> "Examples":
        """Plans for `size` mention pairs in a step on average, or else one segment pair. The counts are by epoch."""
        steps = np.minimum(-(-mention_pairs // size), pairs)
        return cls(folder, int((-(-pairs // steps.clip(1))).max()), pairs.tolist(), steps.tolist())

    @property
    def epoch_ends(self) -> list[int]:
        """Returns the number of steps taken when each epoch is over."""
        full = [-(-pairs // self.batch_size) for pairs in self.pairs_per_epoch]
        return np.cumsum(self.steps_per_epoch or full).tolist()

    def steps_and_slots(self, epoch: int, places: np.ndarray) -> np.ndarray:
        """Returns two rows, for the examples at these places in an epoch's order."""
        step, slot = np.divmod(places, self.batch_size)
        if self.steps_per_epoch and len(places):
            pairs, steps = self.pairs_per_epoch[epoch], self.steps_per_epoch[epoch]
            step = places * steps // pairs
            slot = places + step * pairs // -steps
        return np.stack([step + [0, *self.epoch_ends][epoch], slot])

    @property
    def steps_per_part(self) -> int:
        return max(_PAIRS_PER_PART // self.batch_size, 1)

    def parts(self, steps: range) -> range:
        return range(steps.start // self.steps_per_part, (steps.stop - 1) // self.steps_per_part + 1)

    def shard(self, part: int, steps: range, rank: int, workers: int) -> pa.Table:
        """Reads one worker's examples in one part."""
        table = part_in(self.folder, part_name(part)).read_table()
        step, slot = table["step"].to_numpy(), table["slot"].to_numpy()
        return table.filter((step >= steps.start) & (step < steps.stop) & (slot % workers == rank))


class Pair(NamedTuple):
    """Holds one example, which is two rows of its step's segments."""

    segments: Segments
    first: int
    second: int
    reverse: bool
    """This shows the model the later mention first."""


def _runs(shard: Iterable[pa.Table]) -> Iterator[tuple[int, pa.Table]]:
    """Yields consecutive rows of one step."""
    for table in shard:
        start = 0
        for step, rows in groupby(table["step"].to_pylist()):
            yield step, table.slice(start, count := len(list(rows)))
            start += count


def pairs_by_step(shard: Iterable[pa.Table], steps: range) -> Iterator[list[Pair]]:
    """Yields a worker's examples for each step in turn; none where the global batch is smaller than its rank."""
    expected = steps.start
    for step, runs in groupby(_runs(shard), key=lambda run: run[0]):
        if step < expected:
            raise RuntimeError(f"the examples of step {step} arrived after those of step {expected - 1}")
        yield from ([] for _ in range(step - expected))
        table = pa.concat_tables(rows for _, rows in runs)
        sides = (pa.Table.from_struct_array(table[side]) for side in ("first", "second"))
        segments = to_segments(pa.concat_tables(sides))
        yield [Pair(segments, row, len(table) + row, each) for row, each in enumerate(table["reverse"].to_pylist())]
        expected = step + 1
    yield from ([] for _ in range(steps.stop - expected))


class Asking(NamedTuple):
    """Says how `resolve` would choose its passes, behind a reader with a learnt score."""

    blend: BlendSettings
    score: EventScore

    def pairs(self, topic: pa.Table) -> np.ndarray:
        """Returns the pairs of a topic's segments that would get a pass, as row * len(topic) + column."""
        asked = doubtful_pairs(topic, np.arange(len(topic)), self.blend, self.score)
        left, right, _ = worth_scoring(to_segments(topic).mention_counts(), *asked)
        return np.asarray(left * len(topic) + right)


@dataclass
class Sample(Stage[None]):
    store: SegmentStore
    sampling: Sampling
    epochs: int
    seed: int
    sheets: Sheets
    asking: Asking | None
    title = "Choosing sentence pairs"

    def compute(self, task: Task[None]) -> tuple[pa.Table, Receipt]:
        doubts = bool(self.sampling.doubtful_per_linked)
        columns = blended_columns(has_score=bool(self.asking)) if doubts else []
        partition = self.store.read(task.name, "topic_id", "subtopic", "mentions", *columns)
        asked = {topic: self.asking.pairs(partition[rows]) for topic, rows in topic_rows(partition) if self.asking}
        segments = to_segments(partition)
        changes = Changes(partition, segments) if self.sampling.changed_per_linked else None
        _, subtopics = np.unique(partition["subtopic"].to_pylist(), return_inverse=True)
        tables = []
        for epoch in range(self.epochs):
            for topic, rows in topic_rows(partition):
                random = np.random.default_rng([self.seed, epoch, key_of(topic)])
                of_topic = segments.take(np.arange(rows.start, rows.stop))
                vectors = vectors_of(partition[rows]) if doubts and not asked else None
                labels = GoldLabels.of_segments(of_topic, self.sheets)
                first, second = sample_pairs(
                    of_topic, subtopics[rows], self.sampling, random, vectors, labels, asked.get(topic)
                )
                pairs = np.stack([first + rows.start, second + rows.start, *np.full((2, len(first)), -1)], axis=1)
                if changes:
                    linked = pairs[linked_among(of_topic, first, second), :2]
                    pairs = np.concatenate([pairs, changes.sample(linked, self.sampling.changed_per_linked, random)])
                sides = dict(zip(("first", "second", "changed", "donor"), pairs.T, strict=True))
                added = {"epoch": np.full(len(pairs), epoch), "reverse": random.random(len(pairs)) < 0.5}
                tables.append(pa.table(sides | added))
        table = pa.concat_tables(tables)
        epochs, first, second = (table[name].to_numpy() for name in ("epoch", "first", "second"))
        sizes = mention_pairs_of(segments.mention_counts(), first, second)
        counts = (np.bincount(epochs, weights, self.epochs).astype(int).tolist() for weights in (None, sizes))
        return table, dict(zip(("pairs", "mention_pairs"), counts, strict=True))


@dataclass
class ShuffleExamples(Shuffle[list[int]]):
    store: SegmentStore
    samples: Location
    examples: Examples
    seed: int
    title = "Shuffling"

    def compute(self, task: Task[list[int]]) -> tuple[pa.Table, Receipt]:
        """`task.payload` is, for each epoch, how many pairs the partitions before this one have."""
        sample = part_in(self.samples, task.name).read_table()
        counts = np.bincount(sample["epoch"].to_numpy(), minlength=len(task.payload))
        places = [
            np.random.default_rng([self.seed, epoch]).permutation(pairs)[before : before + counts[epoch]]
            for epoch, (pairs, before) in enumerate(zip(self.examples.pairs_per_epoch, task.payload, strict=True))
        ]
        step, slot = np.hstack([self.examples.steps_and_slots(*each) for each in enumerate(places)])
        table = self.store.read(task.name)
        sides = {side: sample[side].to_numpy().copy() for side in ("first", "second")}
        if len(changed := np.flatnonzero(sample["changed"].to_numpy() >= 0)):
            changes = Changes(self.store.read(task.name, "mentions"), to_segments(table))
            sides["second"][changed] = len(table) + np.arange(len(changed))
            added = changes.apply(*(sample[name].to_numpy()[changed] for name in ("changed", "donor")))
            table = pa.concat_tables([table, added.select(table.column_names)])
        segments = table.to_struct_array()
        partition = step // self.examples.steps_per_part
        columns = {"partition": partition, "step": step, "slot": slot, "reverse": sample["reverse"]}
        return pa.table(columns | {side: segments.take(rows) for side, rows in sides.items()}), {}


class StoreExamples(Stage[Fragments]):
    title = "Storing examples"

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        return gather(task.payload, "step", "slot"), {}


def build_examples(
    partitions: Partitions,
    sheets: Sheets,
    sampling: Sampling,
    asking: Asking | None,
    training: TrainingSettings,
    work: Location,
    executor: Executor,
) -> Examples:
    # The store's name covers only what the model reads, and these two also read vectors and types.
    read = partitions.store.tag if sampling.doubtful_per_linked or sampling.changed_per_linked else None
    recipe = asdict(sampling), training.epochs, training.seed, training.batch_size, training.batch_counts
    name = fingerprint(partitions.store.name, read, *recipe)
    if sheets:
        name = fingerprint(name, sorted(sheets.items()))
    if asking:
        name = fingerprint(name, asking.blend.model_dump(), asking.score.fingerprint)
    sample = Sample(work / f"sample-{name}", partitions.store, sampling, training.epochs, training.seed, sheets, asking)
    receipts = executor.run(sample, [Task(name, None) for name in partitions.sizes])
    counts = np.array([receipt["pairs"] for receipt in receipts])
    if not counts.any():
        raise InputError("the training documents have no two mentions of one kind in one topic; check pairs.topics")
    examples = Examples(work / f"examples-{name}", training.batch_size, counts.sum(axis=0).tolist())
    if training.batch_counts == "mention_pairs":
        mention_pairs = np.sum([receipt["mention_pairs"] for receipt in receipts], axis=0)
        examples = Examples.by_mention_pairs(examples.folder, counts.sum(axis=0), mention_pairs, training.batch_size)
    before = (counts.cumsum(axis=0) - counts).tolist()
    shuffle = ShuffleExamples(work / f"shuffled-{name}", partitions.store, sample.folder, examples, training.seed)
    shuffled, _ = shuffle.run([Task(*each) for each in zip(partitions.sizes, before, strict=True)], executor)
    executor.run(StoreExamples(examples.folder), gathering(shuffled))
    return examples
