"""Decides which sentence pairs of each topic are scored, and so what a job costs, before any model runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.config import ResolveConfig
from pairedrl.pairs.nearest import nearest_pairs
from pairedrl.pairs.segments import Buckets, read_bucket, topic_rows
from pairedrl.pairs.tiles import triangle
from pairedrl.stages.stage import Executor, Receipt, Stage, Unit, part_in
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.text.vectors import tf_idf
from pairedrl.vocabulary import KINDS

_NONE = np.empty(0, np.int64)


class Pairing(NamedTuple):
    """The pairs to score among a bucket's segments, by row."""

    left: np.ndarray
    right: np.ndarray
    """With `left`, the pairs that are listed one by one."""
    whole: np.ndarray = _NONE
    """The rows of the topics in which every pair is scored, without copies."""
    original: np.ndarray = _NONE
    """For each row, the first of its topic that reads the same to the model."""
    labels: np.ndarray = _NONE
    """For each mention, the cluster that these pairs put to the test."""

    def to_table(self) -> pa.Table:
        return pa.table({name: pa.array([rows], pa.large_list(pa.int64())) for name, rows in self._asdict().items()})

    @classmethod
    def read(cls, folder: Location, bucket: str) -> "Pairing":
        return cls(*(column[0].values.to_numpy() for column in part_in(folder, bucket).read_table().columns))


def _flat(lists: pa.ListArray) -> tuple[np.ndarray, np.ndarray]:
    """The values of all lists, and where each list starts."""
    return lists.flatten().to_numpy(), np.concatenate([[0], np.cumsum(lists.value_lengths(), dtype=np.int64)])


def mention_counts(segments: pa.StructArray) -> np.ndarray:
    """[segment, kind]"""
    kinds = segments.field("kinds")
    codes = pc.list_parent_indices(kinds).to_numpy() * len(KINDS) + kinds.flatten().to_numpy()
    return np.bincount(codes, minlength=len(segments) * len(KINDS)).reshape(-1, len(KINDS))


def worth_scoring(counts: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The segment pairs that have a mention pair, and how many they have in all."""
    ones, others = counts[left], counts[right]
    pairs = np.where((left == right)[:, None], ones * (ones - 1) // 2, ones * others).sum(axis=1)
    return left[pairs > 0], right[pairs > 0], int(pairs.sum())


def _cost_of_all(counts: np.ndarray) -> tuple[int, int]:
    """Passes and mention pairs. Two segments need no pass if one has only events and the other only entities."""
    unshared = np.prod((counts == 0).sum(axis=0))
    passes = triangle(len(counts) - 1) - unshared + (counts > 1).any(axis=1).sum()
    return int(passes), sum(triangle(int(mentions) - 1) for mentions in counts.sum(axis=0))


def _readings(segments: pa.StructArray, documents: np.ndarray | None) -> np.ndarray:
    """Numbers the segments alike if the model reads them alike. With `documents`, that takes equal documents."""
    columns = [_flat(segments.field(name)) for name in ("ids", "kinds", "spans", "lemmas")]
    pieces = ([values[start:end].tobytes() for start, end in pairwise(starts)] for values, starts in columns)
    numbers: dict[object, int] = {}
    readings = [numbers.setdefault(reading, len(numbers)) for reading in zip(*pieces, strict=True)]
    if documents is not None:
        placed = list(zip(readings, segments.field("index").to_pylist(), strict=True))
        for start, end in pairwise([*np.flatnonzero(np.diff(documents, prepend=-1)), len(documents)]):
            document = numbers.setdefault(tuple(placed[start:end]), len(numbers))
            readings[start:end] = [
                numbers.setdefault((document, index), len(numbers)) for _, index in placed[start:end]
            ]
    return np.array(readings)


class TopicPlan(NamedTuple):
    documents: int
    sentences: int
    """Distinct ones."""
    most_mentions: int
    """Of one kind, in those sentences."""
    whole: bool
    passes: int
    mention_pairs: int


@dataclass
class Choose(Stage):
    segments: Location
    most_for_all: int | None
    """A topic with more distinct sentences than this is scored by neighbours."""
    neighbours: int
    position: bool
    title = "Choosing pairs"
    noun = "sentences"

    def _nearest(self, topic: pa.Table, kept: np.ndarray, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        present, document_of = np.unique(documents[kept], return_inverse=True)
        terms = topic["terms"].take(np.searchsorted(documents, present)).combine_chunks()
        ids = topic["segment"].take(kept).combine_chunks().field("ids")
        left, right = nearest_pairs(tf_idf(*_flat(ids)), tf_idf(*_flat(terms)), document_of, self.neighbours)
        return kept[left], kept[right]

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        bucket = read_bucket(self.segments, unit.name, ["topic_id", "doc_id", "segment", "terms"])
        segments = bucket["segment"].combine_chunks()
        documents = bucket["doc_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        counts, readings = mention_counts(segments), _readings(segments, documents if self.position else None)
        pairings, plans = [], []
        for _, rows in topic_rows(bucket):
            _, first, which = np.unique(readings[rows], return_index=True, return_inverse=True)
            original, kept = first[which], np.sort(first)
            # One pass of a sentence beside its first copy tells whether the mentions of all its copies follow its own.
            copies = np.flatnonzero(original != np.arange(len(original)))
            left, first_copy = np.unique(original[copies], return_index=True)
            right = copies[first_copy]
            whole = self.most_for_all is None or len(kept) <= self.most_for_all
            if not whole:
                ones, others = self._nearest(bucket[rows], kept, documents[rows])
                left, right = np.concatenate([left, ones]), np.concatenate([right, others])
            left, right, listed = worth_scoring(counts[rows], left, right)
            distinct = counts[rows][kept]
            passes, mention_pairs = _cost_of_all(distinct) if whole else (0, 0)
            pairings.append([each + rows.start for each in (left, right, kept if whole else _NONE, original)])
            sizes = len(np.unique(documents[rows])), len(kept), int(distinct.sum(axis=0).max())
            plans.append(TopicPlan(*sizes, whole, passes + len(left), mention_pairs + listed))
        pairing = Pairing(*map(np.concatenate, zip(*pairings, strict=True)))
        return pairing.to_table(), {"topics": plans, "listed": len(pairing.left)}


@dataclass(frozen=True)
class Candidates:
    folder: Location
    buckets: Buckets
    topics: dict[str, list[TopicPlan]]
    listed: dict[str, int]
    """Both by bucket."""

    def __iter__(self) -> Iterator[tuple[str, TopicPlan]]:
        plans = (plan for held in self.topics.values() for plan in held)
        return zip((topic.id for topic in self.buckets), plans, strict=True)


def choose_candidates(
    buckets: Buckets, config: ResolveConfig, position: bool, work: Location, executor: Executor
) -> Candidates:
    """All pairs of n sentences cost (n + 1) / 2 passes each, and n - 1 neighbours are all there are."""
    most = {"all": None, "auto": 2 * config.nearest.above_passes - 1, "nearest": config.nearest.neighbours + 1}
    if (most_for_all := most[config.candidates]) and all(topic.segments <= most_for_all for topic in buckets):
        most_for_all = None  # the same choice as `all`, so the same scores serve both
    settings = most_for_all, config.nearest.neighbours if most_for_all else 0, position
    stage = Choose(work / f"candidates-{fingerprint(buckets.folder.name, settings)}", buckets.folder, *settings)
    units = [Unit(name, weight=sum(topic.segments for topic in held)) for name, held in buckets.topics.items()]
    receipts = dict(zip(buckets.topics, executor.run(stage, units), strict=True))
    topics = {name: [TopicPlan(*each) for each in receipt["topics"]] for name, receipt in receipts.items()}
    return Candidates(stage.folder, buckets, topics, {name: each["listed"] for name, each in receipts.items()})
