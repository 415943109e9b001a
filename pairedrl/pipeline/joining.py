"""What `add` and `match` have in common: new documents are read, and clustered with the known ones most like them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pairedrl.config import ResolveConfig, check, flatten, with_values
from pairedrl.documents.boilerplate.stages import Amount, Marked, mark_boilerplate
from pairedrl.documents.inputs import HeldInput
from pairedrl.documents.parts import Documents
from pairedrl.errors import ConfigError
from pairedrl.pairs.estimate import refusal
from pairedrl.pairs.models import Model
from pairedrl.pairs.segments import cut_segments, partitions_for
from pairedrl.pipeline.increments import Increment
from pairedrl.pipeline.plan import Plan
from pairedrl.pipeline.prepare import Preparation
from pairedrl.pipeline.rounds import Scored, Scoring, choose
from pairedrl.pipeline.settle import Drafts
from pairedrl.runs.networks import check_reader, model_of
from pairedrl.runs.placing import Place
from pairedrl.runs.recall import Recall, recall
from pairedrl.runs.register import Index
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Task
from pairedrl.storage.tables import rows_of
from pairedrl.topics.assign import assign_topics
from pairedrl.topics.choice import TopicChoice

_OPEN_KEYS = {"input", "model", "reader", "detector", "topics_file", "precision", "resources"}
_OPEN_KEYS |= {"max_passes", "max_topic_mentions", "max_vector_mentions"}
"""The other settings belong to the run."""


def continuing(run: Run, given: ResolveConfig) -> tuple[ResolveConfig, Model]:
    """The run's own settings and model, with the keys that were `given`."""
    stored = run.manifest["config"] | {"resources": {}, "topics_file": None}
    stored = with_values(stored, {"input.skip_invalid": False})
    changes, own = dict(flatten(given.model_dump(mode="json", exclude_unset=True))), dict(flatten(stored))
    for key, value in changes.items():
        is_open = key.partition(".")[0] in _OPEN_KEYS or (key == "passes_per_sentence" and run.manifest.get("blend"))
        if not is_open and own.get(key) != value:
            raise ConfigError(f"{key}: belongs to the run; repeat `pairedrl resolve` on it to change that")
    model = model_of(run, changes.get("model"))
    if (reader := stored.get("reader")) and run.reader:
        reader = run.reader["name"]
    detector = stored["detector"] and (run.manifest["detector"] or {"name": stored["detector"]})["name"]
    topics = {"topics": "auto"} if changes.get("topics_file") and stored["topics"] == "given" else {}
    config = check(ResolveConfig, with_values(stored | {"reader": reader, "detector": detector} | topics, changes))
    check_reader(run, model, config.reader)
    return config, model


class Joined(NamedTuple):
    increment: Increment
    drafts: Drafts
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
    merges: bool
    """Whether known clusters may merge. They do so only on a budget, where the vectors score all their pairs."""

    def plan(self, name: str, read: HeldInput | Documents) -> Plan:
        source = self.run.manifest["topics"]["source"]
        mode = source if source in ("none", "document") else "given" if source != "predict" else "auto"
        topics = TopicChoice("predict" if self.config.topics == "predict" else mode)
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
        known = run.manifest["fingerprint"], [part.name for part in index.register]
        name = fingerprint(known, documents.fingerprint, plan.topics.mode)
        sentences = run.manifest["scored"]["sentences"]
        place = Place(work / f"placed-{name}", index, plan.topics, self.most_documents, self.recalled, sentences)
        [receipt] = executor.run(place, [Task("part-00000", documents.parts)])
        placed = place.part("part-00000").read_table()
        topics = TopicChoice("file", dict(rows_of(placed.filter(placed["home"].is_null()), "doc_id", "topic_id")))
        documents, _ = assign_topics(documents, topics, config.predict, work, executor)
        new = cut_segments(documents, name, preparation.cutting, count, work, executor, chained=plan.reader is not None)

        register = run.parts("register") if plan.blend and self.merges else None
        folder = work / f"recalled-{fingerprint(name, new.store.folder.name)}"
        stage = Recall(folder, new.store, plan.blend is not None, run.parts("corrected"), register)
        partitions, rows, edges = recall(run, stage, placed, new, executor)
        choice = choose(config, plan, partitions, work, executor)
        if error := refusal(choice.cost, config, plan.blend is not None):
            raise error
        scoring = Scoring(config, plan, choice, work)
        scored = scoring.run(executor)
        executor.release()
        evidence = {name: own._replace(edges=[*own.edges, edges[name]]) for name, own in scored.evidence.items()}
        drafts = Drafts.of(plan, scoring.cluster(scored._replace(evidence=evidence), executor), partitions.store, rows)
        increment = Increment(
            documents,
            new,
            plan.blend is not None,
            scored.rounds[0].parts if plan.blend else {},
            marked.keys,
            receipt["own_topics"],
        )
        return Joined(increment, drafts, scored, marked.amount, receipt["counts"])
