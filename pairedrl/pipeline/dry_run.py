"""Foretells what a job costs.

Without a budget, the job runs until its pairs are chosen, and the scorer is timed on some of them. The passes of a
budget cannot be counted without reading every document, which is a large part of the job. So the topics are found
without the reader, and the whole job is timed on a sample.
"""

import random
import sys
import time
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.config import NO_LIMITS, BlendSettings
from pairedrl.documents.parts import Documents, Part, cut_parts
from pairedrl.documents.preparing import Amount
from pairedrl.errors import InputError
from pairedrl.mentions.reader.stage import Read
from pairedrl.pairs.by_topic import Grouped, grouped
from pairedrl.pairs.candidates import worth_scoring
from pairedrl.pairs.cost import Cost, TopicPlan
from pairedrl.pairs.estimate import measure_rate, passes_a_second, refusal, support_passes
from pairedrl.pairs.scoring import Expanded
from pairedrl.pairs.table import to_segments
from pairedrl.pipeline.increment import next_run
from pairedrl.pipeline.job import Job, Outcome
from pairedrl.pipeline.plan import Plan
from pairedrl.pipeline.recording import empty_run
from pairedrl.runs.manifest import InputRecord
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import scratch_folder
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.storage.stage import NetworkStage, Receipt, Stage, Task, Unstored
from pairedrl.storage.tables import rows_of
from pairedrl.text.spans import spans_outside
from pairedrl.topics.choice import TopicChoice, topics_in

_PARTS, _DOCUMENTS, _CHARACTERS = 8, 16, 12_000
"""The trial takes so many documents from so many parts, and reads each no further than this."""
_TRIALS = 2
"""So many actors try at once, since a core is slower beside a busy one."""


class Estimate(NamedTuple):
    plan: Plan
    cost: Cost
    """On a budget it comes from a sample, and its passes are the whole budget, which a job need not spend."""
    mention_pairs: int | None
    """All topics have so many, scored or not. It is None on a budget."""
    support_passes: int
    refusal: InputError | None
    rate: float | None
    """One actor makes so many passes a second. It is None if there is no encoder, or nothing to score."""
    actors: int
    boilerplate: Amount
    done: float
    """The stages that the dry run has done took so many seconds."""
    left: dict[str, float]
    """These are the seconds of the others, by step."""


class Rates(NamedTuple):
    """Holds the seconds and sizes of one actor's trial. All but the first and the last are per character of text."""

    loading: float
    reading: float
    clustering: float
    """This covers all that needs no network."""
    segments: float
    most_mentions: float
    passes_a_second: float | None


def _opening(document: Document, boilerplate: list[tuple[int, int]]) -> Document:
    """Keeps a document's whole sentences within `_CHARACTERS`, or else its first, and none of its boilerplate."""
    story = spans_outside(document.text, document.sentences or [], boilerplate)
    sentences = [each for each in story if each[1] <= _CHARACTERS] or story[:1]
    end = sentences[-1][1] if sentences and len(document.text) > _CHARACTERS else len(document.text)
    mentions = document.mentions and [each for each in document.mentions if each.end <= end]
    return document.model_copy(update={"text": document.text[:end], "sentences": sentences, "mentions": mentions})


@dataclass
class Trial(Unstored[list[Part]], NetworkStage[list[Part]]):
    """Runs the whole job on one actor, for a few documents as one topic."""

    plan: Plan
    title = "Timing a few documents"

    def prepare(self, task: Task[list[Part]]) -> list[Document]:
        documents = []
        for part in task.payload:
            ids = set(sorted(part.ids(), key=key_of)[: _DOCUMENTS // len(task.payload)])
            boilerplate = part.boilerplate()
            found = part.tables().to_documents(split=True, searched=self.plan.detector is not None, wanted=ids)
            documents += [_opening(each, boilerplate.get(each.id, [])) for each in found]
        return documents

    def _resolve(self, documents: list[Document]) -> tuple[pa.Table | None, float, float]:
        """Returns their segments, the seconds of the reader, and all seconds."""
        started, executor = time.perf_counter(), Executor()
        with scratch_folder() as out:
            sample = Documents([part.store(out / "documents") for part in cut_parts(documents, gold=False)])
            plan = replace(self.plan, census=sample.census, detector=None)
            job = Job(empty_run(out, plan, InputRecord("", "")), plan, out / "work", executor)
            partitions = next_run(job, sample).new.partitions
            segments = next(map(partitions.store.read, partitions.sizes), None)
        return segments, executor.seconds[Read.title], time.perf_counter() - started

    def infer(self, prepared: list[Document]) -> Rates:
        first, (table, reading, seconds) = self._resolve(prepared[::2]), self._resolve(prepared)
        loading = max(first[2] - seconds / 2, 0)  # The first job has also compiled the kernels.
        rate, sizes = None, [0, 0]
        if table:
            counts, rows = (segments := to_segments(table)).mention_counts(), np.arange(len(table))
            sizes = [counts.any(axis=1).sum(), counts.sum(axis=0).max()]
            left, right, _ = worth_scoring(counts, rows[:-1], rows[1:])  # Doubtful pairs take as long as any.
            if len(left) and self.plan.pairs_needed:
                started = time.perf_counter()
                scorer = self.plan.model.load_scorer(self.plan.precision)
                loading += time.perf_counter() - started
                rate = passes_a_second(scorer, [Expanded(segments, left, right)])
        characters = max(sum(len(each.text) for each in prepared), 1)
        return Rates._make([loading, *(np.array([reading, seconds - reading, *sizes]) / characters).tolist(), rate])

    def finish(self, inferred: Rates) -> tuple[pa.Table, Receipt]:
        return pa.table({}), inferred._asdict()


@dataclass
class MeasureTopics(Stage[Grouped]):
    mode: str
    title = "Measuring topics"
    noun = "documents"

    def compute(self, task: Task[Grouped]) -> tuple[pa.Table, Receipt]:
        tables = []
        for number, part in task.payload.parts.items():
            topics = topics_in(documents := part.read("documents"), self.mode, task.payload.topics[number])
            tables.append(pa.table({"topic_id": topics, "characters": pc.utf8_length(documents["text"])}))
        return pa.concat_tables(tables), {}


def _passes(blend: BlendSettings, segments: int, documents: int, found: float) -> int:
    """Estimates the passes of a topic, in which this share of the documents came without mentions."""
    if segments <= blend.all_pairs_up_to:
        return round(segments * (segments + 1) / 2 - found * segments * (segments / documents + 1) / 2)
    return blend.budget(segments, documents, round(found * segments))


def _on_budget(job: Job, blend: BlendSettings, done: Outcome) -> tuple[Cost, float | None, dict[str, float]]:
    """Returns the cost, the passes a second, and the seconds of each step that comes after the topics."""
    plan, executor, parts = job.plan, job.executor, done.documents.parts
    if not parts:
        return Cost.of([]), None, {}
    config = plan.config.model_copy(update={"boilerplate": "keep", "max_vector_mentions": sys.maxsize})
    vectors_only = blend.model_copy(update={"passes_per_sentence": 0} | NO_LIMITS)
    trial_plan = replace(plan, config=config, topics=TopicChoice("none"), blend=vectors_only, arguments=None)
    trial = Trial(job.work, replace(trial_plan, warnings=[]))
    actors, draw, plans = executor.actors(), random.Random(0), []
    samples = [draw.sample(parts, min(len(parts), _PARTS)) for _ in range(min(actors, len(parts), _TRIALS))]
    trials = executor.execute(trial, [Task(f"trial-{number}", each) for number, each in enumerate(samples)])
    measured_rates = zip(*(Rates(**receipt) for _, receipt in trials), strict=True)
    known = ([rate for rate in each if rate is not None] for each in measured_rates)
    rates = Rates._make(fmean(each) if each else None for each in known)
    name = fingerprint(done.documents.text_fingerprint, done.topics.name)
    measuring = MeasureTopics(job.work / f"lengths-{name}", done.topics.mode)
    measured = executor.stored(measuring, grouped(done.documents, done.topics, name))
    lengths = pa.concat_tables(map(Location.read_table, measured))
    found = plan.census.unmarked / plan.census.documents
    topics = lengths.group_by("topic_id").aggregate([("characters", "sum"), ([], "count_all")])
    for topic, documents, characters in rows_of(topics, "topic_id", "count_all", "characters_sum"):
        segments, most = (round(characters * each) for each in (rates.segments, rates.most_mentions))
        most, passes = (most, _passes(blend, segments, documents, found)) if documents > 1 else (0, 0)
        plans.append(TopicPlan(topic, documents, segments, 0, most, True, passes, 0))
    cost, characters = Cost.of(plans), pc.sum(topics["characters_sum"]).as_py()
    seconds = {
        "loading": rates.loading,
        "reading": characters * rates.reading / min(actors, len(parts)),
        "scoring": cost.passes / (rates.passes_a_second * actors) if rates.passes_a_second else 0,
        "clustering": characters * rates.clustering / min(actors, len(parts), len(plans)),
    }
    return cost, rates.passes_a_second, seconds


def estimate(job: Job, documents: Documents, loss: InputError | None, started: float) -> Estimate:
    """Does the dry run of a job, and runs no labeller. `loss` says why the job would lose documents."""
    plan, executor, pairs = job.plan, job.executor, None
    if plan.blend:
        done = next_run(replace(job, plan=replace(plan, reader=None, arguments=None)), documents, until="topics")
        seconds = time.monotonic() - started
        cost, rate, left = _on_budget(job, plan.blend, done)
    else:
        done = next_run(replace(job, plan=replace(plan, arguments=None)), documents, until="pairs")
        seconds, cost = time.monotonic() - started, done.choice.cost
        rate = measure_rate(done.choice, plan.model, plan.precision, executor)
        left = {"scoring": (cost.passes + support_passes(cost, plan.config)) / rate / executor.actors()} if rate else {}
        pairs = sum(each.mention_pairs for each in done.choice.partitions.sizes.values())
    limits = support_passes(cost, plan.config), loss or refusal(cost, plan.config, on_budget=plan.blend is not None)
    actors = executor.actors() if left else 0
    return Estimate(plan, cost, pairs, *limits, rate, actors, done.prepared.boilerplate, seconds, left)
