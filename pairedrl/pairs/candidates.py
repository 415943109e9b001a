"""Decides which segment pairs of each topic are scored, and so what a job costs, before any model runs."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.config import ResolveConfig
from pairedrl.model.segments import Segments, ranges
from pairedrl.pairs.cost import Cost, TopicPlan
from pairedrl.pairs.nearest import nearest_pairs
from pairedrl.pairs.segments import Partitions, SegmentStore
from pairedrl.pairs.table import flat, new_rows, to_segments, topic_rows
from pairedrl.pairs.tiles import pairs_in_triangles, triangle
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Receipt, Stage, Task, part_in
from pairedrl.text.vectors import tf_idf

NONE = np.empty(0, np.int64)


class Candidates(NamedTuple):
    """Lists the pairs to score among a partition's segments, by row."""

    left: np.ndarray = NONE
    right: np.ndarray = NONE
    """These two have the pairs that are listed one by one."""
    whole: np.ndarray = NONE
    """These are the rows of the topics in which every pair is scored, without copies."""
    sizes: np.ndarray = NONE
    """Each such topic has so many of those rows."""
    original: np.ndarray = NONE
    """This gives each row the first of its topic that reads the same to the model."""
    memberships: np.ndarray = NONE
    """This gives each mention the cluster that these pairs put to the test."""

    @property
    def pairs(self) -> int:
        return int(triangle(self.sizes).sum()) + len(self.left)

    def rows(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rows of the pairs with these numbers. The listed ones count first."""
        listed = numbers[numbers < len(self.left)]
        ones, others = pairs_in_triangles(self.sizes, numbers[numbers >= len(self.left)] - len(self.left))
        return np.append(self.left[listed], self.whole[ones]), np.append(self.right[listed], self.whole[others])

    def to_table(self) -> pa.Table:
        return pa.table({name: pa.array([rows], pa.large_list(pa.int64())) for name, rows in self._asdict().items()})

    @classmethod
    def read(cls, folder: Location, partition: str) -> "Candidates":
        return cls(*(column[0].values.to_numpy() for column in part_in(folder, partition).read_table().columns))


def across_documents(documents: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    across = documents[left] != documents[right]
    return left[across], right[across]


def mention_pairs_of(counts: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Counts the mention pairs of each of these segment pairs. `counts` is [segment, kind]."""
    ones, others = counts[left], counts[right]
    return np.asarray(np.where((left == right)[:, None], ones * (ones - 1) // 2, ones * others).sum(axis=1))


def worth_scoring(counts: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Returns the segment pairs that have a mention pair, and how many they have in all."""
    pairs = mention_pairs_of(counts, left, right)
    return left[pairs > 0], right[pairs > 0], int(pairs.sum())


def _cost_of_all(counts: np.ndarray) -> tuple[int, int]:
    """Counts passes and mention pairs. Two segments need no pass if one has only events and the other only entities."""
    unshared = np.prod((counts == 0).sum(axis=0))
    passes = triangle(len(counts) - 1) - unshared + (counts > 1).any(axis=1).sum()
    return int(passes), sum(triangle(int(mentions) - 1) for mentions in counts.sum(axis=0))


def _cost_across(counts: np.ndarray, documents: np.ndarray) -> tuple[int, int]:
    """Counts as `_cost_of_all` does, without the pairs inside a document."""
    inside = map(_cost_of_all, np.split(counts, np.flatnonzero(np.diff(documents)) + 1))
    passes, mention_pairs = np.subtract(_cost_of_all(counts), np.sum(list(inside), axis=0)).tolist()
    return passes, mention_pairs


def with_new(rows: np.ndarray, is_new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs each new one of these rows with itself and with every earlier one."""
    news = np.flatnonzero(is_new[rows])
    return rows[ranges(np.zeros_like(news), news + 1)], rows[news].repeat(news + 1)


def _readings(segments: Segments, *, position: bool) -> np.ndarray:
    """Numbers the segments alike if the model reads them alike. With `position`, that takes equal documents."""
    columns = [(segments.token_ids, segments.token_offsets)]
    columns += [(values, segments.mention_offsets) for values in (segments.kinds, segments.spans, segments.lemmas)]
    pieces = ([values[start:end].tobytes() for start, end in pairwise(starts.tolist())] for values, starts in columns)
    numbers: dict[object, int] = {}
    readings = [numbers.setdefault(reading, len(numbers)) for reading in zip(*pieces, strict=True)]
    if position:
        placed = list(zip(readings, segments.indices.tolist(), strict=True))
        for start, end in pairwise([*np.flatnonzero(np.diff(segments.documents, prepend=-1)), len(segments)]):
            document = numbers.setdefault(tuple(placed[start:end]), len(numbers))
            readings[start:end] = [
                numbers.setdefault((document, index), len(numbers)) for _, index in placed[start:end]
            ]
    return np.array(readings)


@dataclass(frozen=True)
class Choice:
    """Holds the candidates of a whole job."""

    folder: Location
    partitions: Partitions
    cost: Cost
    pairs: dict[str, int]
    """Each partition has so many."""
    partial: list[str]
    """These partitions have a topic in which not all pairs are scored."""


Chosen = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""A topic has its `left`, `right`, `whole` and `original`, by its own rows."""


@dataclass
class Choose(Stage[None]):
    """Finds the copies in each topic. A subclass chooses its pairs."""

    store: SegmentStore
    position: bool
    noun = "sentences"

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """Names what `_choose` reads, besides the model's columns."""

    @abstractmethod
    def _choose(
        self, topic: str, table: pa.Table, counts: np.ndarray, original: np.ndarray, documents: np.ndarray
    ) -> tuple[Chosen, TopicPlan]: ...

    def _originals(self, readings: np.ndarray, documents: np.ndarray) -> np.ndarray:
        """With chains, only another document can have a copy, since a repeat may be about someone else."""
        _, first, which = np.unique(readings, return_index=True, return_inverse=True)
        original = first[which]
        if self.store.chained:
            return np.where(documents[original] == documents, np.arange(len(original)), original)
        return original

    def _topic(
        self, topic: str, table: pa.Table, counts: np.ndarray, readings: np.ndarray, documents: np.ndarray
    ) -> tuple[Chosen, TopicPlan]:
        rows, voting = np.arange(len(counts)), counts.any(axis=1)
        if self.store.chained and (documents[0] == documents[-1] or not voting.any()):
            return (NONE, NONE, NONE, rows), TopicPlan(topic, int(np.ptp(documents)) + 1, len(rows), 0, 0, True, 0, 0)
        original = np.where(voting, self._originals(readings, documents), rows)
        return self._choose(topic, table, counts, original, documents)

    def compute(self, task: Task[None]) -> tuple[pa.Table, Receipt]:
        table = self.store.read(task.name, "topic_id", *self.columns)
        segments = to_segments(table)
        documents = np.cumsum(np.diff(segments.documents, prepend=-1) != 0)
        counts, readings = segments.mention_counts(), _readings(segments, position=self.position)
        chosen, plans = [], []
        for topic, rows in topic_rows(table):
            found, plan = self._topic(topic, table[rows], counts[rows], readings[rows], documents[rows])
            left, right, whole, original = (each + rows.start for each in found)
            chosen.append((left, right, whole, np.array([len(whole)]) if len(whole) else NONE, original))
            plans.append(plan)
        candidates = Candidates(*map(np.concatenate, zip(*chosen, strict=True)))
        return candidates.to_table(), {"cost": Cost.of(plans), "pairs": candidates.pairs}

    def choose(self, partitions: Partitions, executor: Executor) -> Choice:
        tasks = [Task(name, None, each.segments) for name, each in partitions.sizes.items()]
        receipts = dict(zip(partitions.sizes, executor.run(self, tasks), strict=True))
        return Choice(
            self.folder,
            partitions,
            Cost.total([receipt["cost"] for receipt in receipts.values()]),
            {name: receipt["pairs"] for name, receipt in receipts.items()},
            [name for name, receipt in receipts.items() if Cost(*receipt["cost"]).by_neighbours],
        )


@dataclass
class ChooseAllOrNearest(Choose):
    most_for_all: int | None
    """A topic with more distinct segments than this is scored by neighbours."""
    neighbours: int
    title = "Choosing pairs"

    @property
    def columns(self) -> list[str]:
        return ["terms"]

    def _nearest(self, topic: pa.Table, kept: np.ndarray, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        present, document_of = np.unique(documents[kept], return_inverse=True)
        terms = tf_idf(*flat(topic["terms"].take(np.searchsorted(documents, present))))
        words = tf_idf(*flat(topic["token_ids"].take(kept)))
        left, right = nearest_pairs(words, terms, document_of, self.neighbours, only_across=self.store.chained)
        return kept[left], kept[right]

    def _choose(
        self, topic: str, table: pa.Table, counts: np.ndarray, original: np.ndarray, documents: np.ndarray
    ) -> tuple[Chosen, TopicPlan]:
        chained, rows, voting = self.store.chained, np.arange(len(counts)), counts.any(axis=1)
        is_new = new_rows(table)
        kept, copies = np.flatnonzero(voting & (original == rows)), np.flatnonzero((original != rows) & is_new)
        # One pass of a segment beside its first copy tells whether the mentions of all its copies follow its own.
        left, first_copy = np.unique(original[copies], return_index=True)
        right = copies[first_copy]
        whole = self.most_for_all is None or len(kept) <= self.most_for_all
        if is_listed := not (whole and is_new.all()):
            ones, others = with_new(kept, is_new) if whole else self._nearest(table, kept, documents)
            ones, others = across_documents(documents, ones, others) if chained else (ones, others)
            left, right = np.concatenate([left, ones[is_new[others]]]), np.concatenate([right, others[is_new[others]]])
        left, right, listed = worth_scoring(counts, left, right)
        passes = mention_pairs = 0
        if not is_listed:
            of_kept = counts[kept]
            passes, mention_pairs = _cost_across(of_kept, documents[kept]) if chained else _cost_of_all(of_kept)
        sizes = int(np.ptp(documents)) + 1, len(rows) - len(copies), len(copies), int(counts[kept].sum(axis=0).max())
        plan = TopicPlan(topic, *sizes, whole, passes + len(left), mention_pairs + listed)
        return (left, right, NONE if is_listed else kept, original), plan


def choose_candidates(
    partitions: Partitions, config: ResolveConfig, position: bool, work: Location, executor: Executor
) -> Choice:
    """Chooses all pairs or the nearest. All pairs of n segments cost (n + 1) / 2 passes each."""
    most = {"all": None, "auto": 2 * config.nearest.above_passes - 1, "nearest": config.nearest.neighbours + 1}
    sizes = partitions.sizes
    if (most_for_all := most[config.candidates]) and all(each.largest_topic <= most_for_all for each in sizes.values()):
        most_for_all = None  # the same choice as `all`, so the same scores serve both
    settings = most_for_all, config.nearest.neighbours if most_for_all else 0, position
    folder = work / f"candidates-{fingerprint(partitions.store.name, settings)}"
    return ChooseAllOrNearest(folder, partitions.store, position, *settings[:2]).choose(partitions, executor)
