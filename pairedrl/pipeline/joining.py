"""What `add` and `match` have in common: new documents are read, and clustered with the known ones most like them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.boilerplate.stages import Amount, Marked, mark_boilerplate
from pairedrl.config import ResolveConfig, check, flatten, with_values
from pairedrl.documents.inputs import HeldInput
from pairedrl.documents.parts import Documents
from pairedrl.documents.tables import rows_of, table_of
from pairedrl.errors import ConfigError
from pairedrl.pairs.cost import Cost
from pairedrl.pairs.estimate import refusal
from pairedrl.pairs.models import Model
from pairedrl.pairs.segments import cut_segments, partitions_for
from pairedrl.pipeline.increments import Increment
from pairedrl.pipeline.plan import Plan
from pairedrl.pipeline.prepare import Preparation
from pairedrl.pipeline.rounds import Scored, Scoring, choose
from pairedrl.pipeline.settle import Drafts
from pairedrl.runs.networks import check_reader, model_of
from pairedrl.runs.recall import Recall, recall
from pairedrl.runs.register import Index
from pairedrl.runs.run import Run
from pairedrl.stages.executor import Executor
from pairedrl.stages.stage import Receipt, Stage, Task
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.topics.assign import ONLY_TOPIC, SMALL_ENOUGH_TO_SCORE_WHOLE, assign_topics
from pairedrl.topics.choice import TopicChoice, topics_from_file

_OPEN_KEYS = {"input", "model", "reader", "detector", "topics_file", "precision", "resources"}
_OPEN_KEYS |= {"max_passes", "max_topic_mentions", "max_vector_mentions"}
"""The other settings belong to the run."""
_PLACED = pa.schema({"doc_id": pa.string(), "topic_id": pa.string(), "home": pa.string()})
"""A new document has no home."""


def continuing(run: Run, given: ResolveConfig) -> tuple[ResolveConfig, Model]:
    """The run's own settings and model, with the keys that were `given`."""
    stored = run.manifest["config"] | {"resources": {}, "topics_file": None}
    stored = with_values(stored, {"input.skip_invalid": False})
    changes, own = dict(flatten(given.model_dump(mode="json", exclude_unset=True))), dict(flatten(stored))
    for key, value in changes.items():
        if key.partition(".")[0] not in _OPEN_KEYS and own.get(key) != value:
            raise ConfigError(f"{key}: belongs to the run; repeat `pairedrl resolve` on it to change that")
    model = model_of(run, changes.get("model"))
    if (reader := stored.get("reader")) and run.reader:
        reader = run.reader["name"]
    detector = stored["detector"] and (run.manifest["detector"] or {"name": stored["detector"]})["name"]
    topics = {"topics": "auto"} if changes.get("topics_file") and stored["topics"] == "given" else {}
    config = check(ResolveConfig, with_values(stored | {"reader": reader, "detector": detector} | topics, changes))
    check_reader(run, model, config.reader)
    return config, model


@dataclass
class Place(Stage):
    """One task, which holds the run's register. It gives each new document its topic, and lists the known to recall."""

    index: Index
    topics: TopicChoice
    most_documents: float
    recalled: int
    room: int
    """While the new documents have no more sentences than this, they join a run's only topic unasked."""
    title = "Finding known topics"

    def _given(self, doc_id: str, topic: str | None) -> str | None:
        own = {"none": ONLY_TOPIC, "document": doc_id, "predict": None}.get(self.topics.mode, topic)
        own = self.topics.fixed.get(doc_id, own)
        return own and self.index.joined.get(own, own)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        known, frequencies = self.index.topics, self.index.frequencies
        rows = [
            row
            for part in task.payload
            for row in rows_of(part.read("documents", ["doc_id", "topic"]), "doc_id", "topic")
        ]
        vectors = frequencies.vectors(
            pa.table(frequencies.signatures(text for part in task.payload for text in part.stories().values()))
        )
        given = [self._given(*row) for row in rows]
        if set(known.sizes) <= {ONLY_TOPIC} and sum(len(part.read("sentences")) for part in task.payload) <= self.room:
            given = [topic or ONLY_TOPIC for topic in given]
        taken, own = {*known.sizes, *self.index.joined, *given}, []
        for doc_id, _ in rows:
            own.append(f"predicted {doc_id}" if doc_id in taken or self.topics.mode == "given" else doc_id)
        topics = known.place(vectors, given, own, self.most_documents)
        recalled = self.index.rows.take(pa.array(known.recall(vectors, topics, self.recalled), pa.int64()))
        new = table_of([(doc_id, topic, None) for (doc_id, _), topic in zip(rows, topics, strict=True)], _PLACED)
        receipt = {
            "in_known_topics": sum(topic in known.sizes for topic in topics),
            "new_topics": len(set(topics) - known.sizes.keys()),
        }
        return pa.concat_tables([new, recalled]), receipt


class Joined(NamedTuple):
    increment: Increment
    drafts: Drafts
    cost: Cost
    scored: Scored
    boilerplate: Amount
    placed: Mapping[str, Any]


@dataclass(frozen=True)
class Joining:
    run: Run
    config: ResolveConfig
    model: Model
    recalled: int
    """A new document is compared with so many known ones of its topic."""
    most_documents: float
    """A predicted topic of this size takes no more."""

    def plan(self, name: str, read: HeldInput | Documents) -> Plan:
        source = self.run.manifest["topics"]["source"]
        mode = source if source in ("none", "document") else "given" if source != "predict" else "auto"
        topics = TopicChoice("predict" if self.config.topics == "predict" else mode)
        if self.config.topics_file:
            topics = replace(topics_from_file(self.config.topics_file), mode=topics.mode, file=None)
        return Plan.of(self.config, self.model, topics, name, read, self.run.manifest["thresholds"])

    def mark(self, documents: Documents, work: Location, executor: Executor) -> Marked:
        if self.config.boilerplate == "ignore":
            return mark_boilerplate(documents, work, executor, self.run.parts("boilerplate"))
        return Marked(documents, Amount())

    def join(
        self, plan: Plan, marked: Marked, index: Index, tables: Location, work: Location, executor: Executor
    ) -> Joined:
        """What is found in the documents goes to `tables`, and the rest to `work`."""
        config, run, count = self.config, self.run, partitions_for(plan.census.documents)
        preparation = Preparation(
            plan.cutting, plan.topics, config.predict, count, plan.detector, plan.arguments, reader=plan.reader
        )
        documents = preparation.find(marked.documents, tables, executor)
        name = fingerprint(run.manifest["fingerprint"], documents.fingerprint, plan.topics.mode, plan.topics.fixed)
        room = SMALL_ENOUGH_TO_SCORE_WHOLE - run.manifest["scored"]["sentences"]
        place = Place(work / f"placed-{name}", index, plan.topics, self.most_documents, self.recalled, room)
        [receipt] = executor.run(place, [Task("part-00000", documents.parts)])
        placed = place.part("part-00000").read_table()
        topics = TopicChoice("file", dict(rows_of(placed.filter(placed["home"].is_null()), "doc_id", "topic_id")))
        documents, _ = assign_topics(documents, topics, config.predict, work, executor)
        new = cut_segments(documents, name, preparation.cutting, count, work, executor, chained=plan.reader is not None)

        stage = Recall(
            work / f"recalled-{fingerprint(name, new.store.folder.name)}",
            new.store,
            plan.blend is not None,
            index.joined,
        )
        partitions = recall(run, stage, placed.drop_null(), new, executor)
        choice = choose(config, plan, partitions, work, executor)
        if error := refusal(choice.cost, config, plan.blend is not None):
            raise error
        scoring = Scoring(config, plan, choice, work)
        scored = scoring.run(executor)
        executor.release()
        drafts = Drafts.of(
            plan, scoring.cluster(scored, executor), partitions.store, {name: stage.rows(name) for name in new.sizes}
        )
        increment = Increment(
            documents, new, plan.blend is not None, scored.rounds[0].parts if plan.blend else {}, marked.keys
        )
        return Joined(increment, drafts, choice.cost, scored, marked.amount, receipt)
