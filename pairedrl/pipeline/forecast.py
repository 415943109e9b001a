"""Foretells the cost of a job on a budget from a trial on a few of its documents.

Its passes cannot be counted without reading every document, and reading is a large part of the job.
"""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.blend import link_blended
from pairedrl.config import BlendSettings
from pairedrl.documents.parts import Documents, Part
from pairedrl.documents.tables import SCHEMAS, Tables
from pairedrl.mentions.reader.stage import Read
from pairedrl.model.segments import ScoredPairs
from pairedrl.pairs.candidates import worth_scoring
from pairedrl.pairs.cost import Cost, TopicPlan
from pairedrl.pairs.doubt import doubtful_pairs
from pairedrl.pairs.estimate import passes_a_second
from pairedrl.pairs.models import Model
from pairedrl.pairs.scoring import Expanded
from pairedrl.pairs.segments import DealByTopic, partitions_for
from pairedrl.pairs.table import to_segments, with_vectors
from pairedrl.pipeline.plan import Plan
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.storage.shuffle import gather, gathering
from pairedrl.storage.stage import NetworkStage, Receipt, Stage, Task
from pairedrl.storage.tables import rows_of
from pairedrl.vocabulary import Kind, Span

_PARTS, _DOCUMENTS, _CHARACTERS = 8, 16, 12_000
"""The trial takes so many documents from so many parts, and reads each no further than this."""


class Rates(NamedTuple):
    """Of one actor. All but the first and the last are per character of text."""

    loading: float
    reading: float
    linking: float
    """These three are seconds. The last covers all that needs no network."""
    segments: float
    most_mentions: float
    passes_a_second: float | None


def _opening(document: Document) -> Document:
    """Its whole sentences within `_CHARACTERS`, or else its first."""
    if len(document.text) <= _CHARACTERS or not document.sentences:
        return document
    sentences = [each for each in document.sentences if each[1] <= _CHARACTERS] or document.sentences[:1]
    end = sentences[-1][1]
    mentions = document.mentions and [each for each in document.mentions if each.end <= end]
    return document.model_copy(update={"text": document.text[:end], "sentences": sentences, "mentions": mentions})


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


@dataclass
class Trial(NetworkStage):
    """Runs the whole job on a few documents as one topic. Stores nothing."""

    read: Read
    model: Model
    precision: str
    blend: BlendSettings
    thresholds: dict[Kind, float]
    pairs_needed: bool
    title = "Timing a few documents"

    def prepare(self, task: Task) -> tuple[list[Document], dict[str, list[Span]]]:
        documents: list[Document] = []
        boilerplate: dict[str, list[Span]] = {}
        for part, count in task.payload:
            ids = set(sorted(part.read("documents", ["doc_id"])["doc_id"].to_pylist(), key=key_of)[:count])
            documents += part.tables().to_documents(split=True, searched=self.read.searched, wanted=ids)
            boilerplate |= {name: spans for name, spans in part.boilerplate().items() if name in ids}
        return list(map(_opening, documents)), boilerplate

    def _segments(self, read: Any) -> pa.Table:
        mentions, _ = self.read.finish(read[1])
        tables = replace(read[0], mentions=mentions.select(SCHEMAS["mentions"].names))
        table = with_vectors(self.model.cutting(tuple(self.thresholds)).segmenter().cut(tables), mentions)
        return table.append_column("topic_id", pa.repeat("", len(table)))

    def _read(self, documents: list[Document], boilerplate: dict[str, list[Span]]) -> Any:
        tables = Tables.of(documents)
        return tables, self.read.infer(self.read.use.prepare(tables, boilerplate))

    def _link(self, read: Any) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        """The segments, and the pairs of them that the budget would buy."""
        counts = to_segments(table := self._segments(read)).mention_counts()
        rows = np.arange(len(table))
        if not len(table):
            return table, rows, rows
        link_blended(table, rows, ScoredPairs.join([]), self.blend, self.thresholds)
        left, right = doubtful_pairs(table, rows[counts.any(axis=1)], self.blend)
        if not len(left):  # Unrelated documents have no doubtful pair, but other pairs take as long.
            left, right, _ = worth_scoring(counts, rows[:-1], rows[1:])
        return table, left, right

    def infer(self, prepared: tuple[list[Document], dict[str, list[Span]]]) -> Rates:
        documents, boilerplate = prepared
        characters = max(sum(len(each.text) for each in documents), 1)
        _, loading = _timed(lambda: self._link(self._read(documents[:1], boilerplate)))
        read, reading = _timed(lambda: self._read(*prepared))
        (table, left, right), linking = _timed(lambda: self._link(read))
        segments, rate = to_segments(table), None
        if len(left) and self.pairs_needed:
            scorer, seconds = _timed(lambda: self.model.load_scorer(self.precision))
            loading, rate = loading + seconds, passes_a_second(scorer, [Expanded(segments, left, right)])
        counts = segments.mention_counts()
        sizes = np.array([reading, linking, counts.any(axis=1).sum(), counts.sum(axis=0).max()]) / characters
        return Rates._make([loading, *sizes.tolist(), rate])

    def finish(self, inferred: Rates) -> tuple[pa.Table, Receipt]:
        return pa.table({}), inferred._asdict()

    def commit(self, task: Task, table: pa.Table, receipt: Receipt) -> Receipt:
        return receipt


class DealLengths(DealByTopic):
    title = "Measuring documents"

    def rows(self, part: Part) -> pa.Table:
        documents = part.read("documents", ["doc_id", "text"])
        return pa.table({"doc_id": documents["doc_id"], "characters": pc.utf8_length(documents["text"])})


@dataclass
class Weigh(Stage):
    rates: Rates
    blend: BlendSettings
    title = "Measuring topics"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        topics = gather(task.payload).group_by("topic_id").aggregate([("characters", "sum"), ([], "count_all")])
        plans = []
        for topic, documents, characters in rows_of(topics, "topic_id", "count_all", "characters_sum"):
            segments, most = (round(characters * each) for each in (self.rates.segments, self.rates.most_mentions))
            passes = self.blend.budget(segments, documents) * (documents > 1)
            plans.append(TopicPlan(topic, documents, segments, 0, most * (documents > 1), True, passes, 0))
        return pa.table({}), {"cost": Cost.of(plans), "characters": pc.sum(topics["characters_sum"]).as_py()}

    def commit(self, task: Task, table: pa.Table, receipt: Receipt) -> Receipt:
        return receipt


class Forecast(NamedTuple):
    cost: Cost
    """Its passes are the whole budget, which a job need not spend."""
    rate: float | None
    seconds: dict[str, float]
    """Of each step that comes after the topics, from its start."""


def forecast(plan: Plan, documents: Documents, topics: str, work: Location, executor: Executor) -> Forecast:
    """`topics` names the documents' table of topics."""
    if not (plan.reader and plan.blend and documents.parts):
        return Forecast(Cost.of([]), None, {})
    parts = random.Random(0).sample(documents.parts, min(len(documents.parts), _PARTS))
    read = Read(work, work, work, plan.reader, searched=plan.detector is not None)
    trial = Trial(work, read, plan.model, plan.precision, plan.blend, plan.thresholds, plan.pairs_needed)
    [(_, receipt)] = executor.execute(trial, [Task("trial", [(each, _DOCUMENTS // len(parts)) for each in parts])])
    rates, actors, count = Rates(**receipt), executor.actors(), partitions_for(plan.census.documents)
    deal = DealLengths(work / f"lengths-{fingerprint(documents.fingerprint, topics, count)}", count)
    tasks = gathering(deal.deal(documents.groups(), executor)[0])
    weighed = [each for _, each in executor.execute(Weigh(work, rates, plan.blend), tasks)]
    cost, characters = Cost.total([each["cost"] for each in weighed]), sum(each["characters"] for each in weighed)
    seconds = {
        "loading": rates.loading,
        "reading": characters * rates.reading / min(actors, len(documents.parts)),
        "scoring": cost.passes / (rates.passes_a_second * actors) if rates.passes_a_second else 0,
        "clustering": characters * rates.linking / min(actors, len(tasks)),
    }
    return Forecast(cost, rates.passes_a_second, seconds)
