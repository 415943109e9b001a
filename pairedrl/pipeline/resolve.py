"""The whole of `resolve`: checks that need no cluster, then the stages in order, then the manifest."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from pairedrl import __version__
from pairedrl.arguments.stage import is_labelled, label_arguments
from pairedrl.config import ResolveConfig
from pairedrl.documents.boilerplate.stages import Amount, Marked, mark_boilerplate
from pairedrl.documents.dates import count_dated
from pairedrl.documents.inputs import HeldInput, Input
from pairedrl.documents.language import language_warnings
from pairedrl.documents.parts import Documents
from pairedrl.errors import InputError
from pairedrl.pairs.candidates import Choice
from pairedrl.pairs.cost import Cost
from pairedrl.pairs.estimate import Measure, measure_rate, refusal, support_passes
from pairedrl.pairs.models import Model
from pairedrl.pairs.roles import join_arguments
from pairedrl.pairs.segments import Partitions, partitions_for
from pairedrl.pipeline.forecast import forecast
from pairedrl.pipeline.increments import Increment, emptied, timing, with_sample
from pairedrl.pipeline.known import (
    GIVEN,
    compare,
    compare_here,
    ids_by_part,
    is_same_input,
    kept_texts_note,
    loss_refusal,
    store_input,
)
from pairedrl.pipeline.plan import Plan, asked_kinds, choose_blend, date_order
from pairedrl.pipeline.prepare import Preparation
from pairedrl.pipeline.rerun import added_documents, succeed, topics_of_added, with_added
from pairedrl.pipeline.rounds import Scored, Scoring, choose
from pairedrl.pipeline.settle import Drafts, settle
from pairedrl.runs.describing import described
from pairedrl.runs.publishing import commit_run, earlier_run, enter_documents
from pairedrl.runs.run import RUN_FORMAT, Run, is_run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import refuse_foreign
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.lease import Lease
from pairedrl.storage.owned import discard
from pairedrl.topics.assign import assign_topics
from pairedrl.topics.choice import TopicChoice, topics_from_file
from pairedrl.topics.spellings import spelling_warnings
from pairedrl.vocabulary import ROLES

SMALL_JOB_DOCUMENTS = 1000


def places_of(input: Input, config: ResolveConfig) -> list[str]:
    """The files that a job reads, which no export may replace."""
    return [str(Location.of(each)) for each in (input.path, config.topics_file) if each]


class Ingested(NamedTuple):
    plan: Plan
    documents: Documents
    added: list[str] = []
    """The names of the parts that were added to the earlier run, and stay."""
    refusal: InputError | None = None
    """In a dry run, why the job would lose documents."""


class Estimate(NamedTuple):
    plan: Plan
    cost: Cost
    mention_pairs: int | None
    """In all topics, scored or not. None on a budget, where `cost` too comes from a few documents."""
    support_passes: int
    refusal: InputError | None
    rate: float | None
    """Passes a second of one actor; None if there is no encoder, or nothing to score."""
    actors: int
    boilerplate: Amount
    done: float
    """The seconds of the stages that the dry run has done."""
    left: dict[str, float]
    """Those of the others, by step."""


@dataclass(frozen=True)
class ResolveJob:
    config: ResolveConfig
    input: Input
    out: Location
    model: Model
    listed: TopicChoice | None
    """The topics of `--topics-file`."""
    early: Plan | None
    """None for a large input, of which nothing is known until the workers have read it."""
    overwrite: bool
    """Whether the job may drop documents that the run in `out` holds."""

    @classmethod
    def plan(
        cls, config: ResolveConfig, input: Input, out: Location, *, overwrite: bool = False, dry_run: bool = False
    ) -> "ResolveJob":
        """Raises for anything that can be known to be wrong before work starts. Writes nothing."""
        if not is_run(out):
            refuse_foreign(out / "work")
        earlier, may_drop = earlier_run(out), overwrite or dry_run
        if earlier and isinstance(input, HeldInput) and not (may_drop or is_same_input(earlier, input.parts)):
            overlap = compare_here(earlier, input.parts)
            if refused := loss_refusal(earlier, input.ids(), overlap):
                raise refused
        model = Model.open(config.model)
        listed = topics_from_file(config.topics_file) if config.topics_file else None
        if isinstance(input, HeldInput):
            if listed:
                listed.check_covers(input.ids())
            return cls(config, input, out, model, listed, Plan.of(config, model, listed, input.name, input), overwrite)
        asked_kinds(config.kind, model)
        reader = model.open_reader(config.reader)
        blend = choose_blend(config, model, reader is not None)
        if (
            model.folder
            and not (reader and config.topics == "document")
            and not (blend and not blend.passes_per_sentence)
        ):
            model.folder.fetch_encoder()
        if reader:
            reader.fetch_encoder()
        return cls(config, input, out, model, listed, None, overwrite)

    @property
    def work(self) -> Location:
        return self.out / "work"

    @property
    def is_small(self) -> bool:
        """Whether starting a Ray cluster on this machine would take more time than it saves."""
        added = added_documents(earlier_run(self.out))
        return self.early is not None and self.early.census.documents + added <= SMALL_JOB_DOCUMENTS

    def _store_over(self, earlier: Run, executor: Executor, *, dry_run: bool) -> tuple[Documents, InputError | None]:
        """Stores the input in a run that has documents, unless some would be lost. A dry run returns that refusal."""
        refused, kept = None, []
        given = self.input.store(self.work / GIVEN, self.work, executor)
        if not (self.overwrite or is_same_input(earlier, given.parts)):
            overlap = compare(earlier, given, self.work, executor)
            ids, kept = [each for own in ids_by_part(given) for each in own], overlap.extracted
            refused = loss_refusal(earlier, ids, overlap)
        if dry_run or not refused:
            given = store_input(earlier, given, kept, self.work, executor)
        discard(self.work, self.work / GIVEN)
        if refused and not dry_run:
            raise refused
        return replace(given, notes=[*given.notes, kept_texts_note(kept)]) if kept else given, refused

    def _ingest(self, earlier: Run | None, executor: Executor, *, dry_run: bool = False) -> Ingested:
        """Stores the input, joins the earlier run's added documents to it, and plans the job for them all."""

        def announce(plan: Plan) -> Plan:
            executor.check(self.work, plan.needed_by_workers, [each.fetch_encoder for each in plan.networks])
            for warning in plan.warnings:
                executor.progress.say(f"warning: {warning}")
            return plan

        def enter(documents: Documents) -> Documents:
            files = (part.file("documents") for part in documents.parts + documents.superseded)
            enter_documents(self.out, files, documents.set_aside)
            return documents

        if self.early and not earlier:
            return Ingested(announce(self.early), enter(self.input.store(self.out / "documents", self.work, executor)))
        executor.check(self.work)
        if earlier:
            given, refused = self._store_over(earlier, executor, dry_run=dry_run)
        else:
            given, refused = self.input.store(self.out / "documents", self.work, executor), None
        documents, added = with_added(enter(given), earlier, self.work, executor)
        listed = self.listed and replace(self.listed, fixed=topics_of_added(earlier) | self.listed.fixed)
        plan = Plan.of(self.config, self.model, listed, self.input.name, enter(documents))
        return Ingested(announce(plan), documents, added, refused)

    def _screen(self, plan: Plan, documents: Documents, executor: Executor) -> Marked:
        """Marks the boilerplate, and adds to the plan's warnings what only a pass over the documents shows."""
        marked = Marked(documents, Amount())
        if self.config.boilerplate == "ignore":
            marked = mark_boilerplate(documents, self.work, executor)
        warnings = spelling_warnings(marked.documents, plan.topics, self.work, executor)
        # A user's own model, given its mentions, may be for any language.
        warnings += language_warnings(marked.documents, self.work, executor, only_unmarked=not self.model.is_shipped)
        for warning in warnings:
            executor.progress.say(f"warning: {warning}")
        plan.warnings.extend(warnings)
        return marked

    def _preparation(self, plan: Plan) -> Preparation:
        return Preparation(
            plan.cutting,
            plan.topics,
            self.config.predict,
            partitions_for(plan.census.documents),
            plan.detector,
            plan.arguments,
            arguments_later=True,
            reader=plan.reader,
        )

    def _choose(self, plan: Plan, partitions: Partitions, executor: Executor) -> Choice:
        return choose(self.config, plan, partitions, self.work, executor)

    def _survey(self, plan: Plan, documents: Documents, executor: Executor) -> tuple[Documents, Choice]:
        """All that it takes to count the job's passes."""
        documents, partitions = self._preparation(plan).run(documents, self.out / "documents", self.work, executor)
        return documents, self._choose(plan, partitions, executor)

    def estimate(self, executor: Executor) -> Estimate:
        """A dry run. A real one reuses the stages that both have, and an earlier result stays as it is."""
        started, config, pairs = time.monotonic(), self.config, None
        plan, documents, _, loss = self._ingest(earlier_run(self.out), executor, dry_run=True)
        documents, boilerplate, _ = self._screen(plan, documents, executor)
        if plan.blend:
            documents = self._preparation(plan).before_reading(documents, self.out / "documents", executor)
            documents, topics = assign_topics(documents, plan.topics, config.predict, self.work, executor)
            done = time.monotonic() - started
            cost, rate, left = forecast(plan, documents, topics, self.work, executor)
        else:
            _, choice = self._survey(plan, documents, executor)
            done, cost = time.monotonic() - started, choice.cost
            rate = measure_rate(
                Scoring(config, plan, choice, self.work).stage(Measure, choice.folder), choice, executor
            )
            left = {"scoring": (cost.passes + support_passes(cost, config)) / rate / executor.actors()} if rate else {}
            pairs = sum(each.mention_pairs for each in choice.partitions.sizes.values())
        limits = support_passes(cost, config), loss or refusal(cost, config, plan.blend is not None)
        return Estimate(plan, cost, pairs, *limits, rate, executor.actors() if left else 0, boilerplate, done, left)

    def _with_arguments(self, plan: Plan, documents: Documents, choice: Choice, executor: Executor) -> Choice:
        partitions, copies_differ = join_arguments(documents, choice, self.work, executor)
        return self._choose(plan, partitions, executor) if copies_differ else replace(choice, partitions=partitions)

    def run(self, executor: Executor, lease: Lease) -> Run:
        """`lease` is that of `self.work`."""
        started, work, earlier = time.monotonic(), self.work, earlier_run(self.out)
        plan, given, added, _ = self._ingest(earlier, executor)
        documents, boilerplate, keys = self._screen(plan, given, executor)
        documents, choice = self._survey(plan, documents, executor)
        if error := refusal(choice.cost, self.config, plan.blend is not None):
            raise error
        documents = label_arguments(documents, plan.arguments, self.out / "documents", executor)
        if is_labelled(plan.arguments) and self.model.arguments:
            choice = self._with_arguments(plan, documents, choice, executor)
        scoring = Scoring(self.config, plan, choice, work)
        scored = scoring.run(executor)
        executor.release()

        drafts = Drafts.of(plan, scoring.cluster(scored, executor), choice.partitions.store)

        places = earlier.manifest["input"]["places"] if earlier and added else []
        run = emptied(Run(self.out, self._manifest(plan, given, documents, choice.cost, scored, places)))
        run = with_sample(run.with_values(boilerplate=asdict(boilerplate), added=added), documents, executor)
        edges = scored.rounds[0].parts if plan.blend else {}
        ages = (earlier.next_increment, earlier.parts("register")) if earlier and earlier.has_lived else (0, [])
        run = Increment(documents, choice.partitions, plan.blend is not None, edges, keys).store(run, executor, *ages)
        run = succeed(settle(run, drafts, work, executor).run, earlier, work, executor)
        run = described(run, None, work, executor)
        run = run.with_values(**timing(started, executor))
        return commit_run(run, earlier, lease, executor, given.set_aside, anew=True)

    def _manifest(
        self, plan: Plan, given: Documents, found: Documents, cost: Cost, scored: Scored, earlier_places: list[str]
    ) -> dict[str, Any]:
        events, roles = found.census.mentions.get("event"), found.census.roles
        order = date_order(self.config, plan.census)
        labelled = plan.arguments or (plan.reader and plan.reader.roles)
        return {
            "format": RUN_FORMAT,
            "pairedrl": __version__,
            "fingerprint": fingerprint(scored.name, found.fingerprint, *filter(None, [self.config.input.date_order])),
            "input": {
                "name": self.input.name,
                "places": list(dict.fromkeys([*places_of(self.input, self.config), *earlier_places])),
                "fingerprint": given.fingerprint,
                "documents": plan.census.documents,
            },
            "model": {"name": self.model.name, "fingerprint": self.model.fingerprint},
            "detector": plan.detector and {"name": plan.detector.name, "documents": plan.census.unmarked},
            "reader": plan.reader
            and {
                "name": plan.reader.folder.name,
                "fingerprint": plan.reader.folder.fingerprint,
                "documents": 0 if plan.detector else plan.census.unmarked,
                "thresholds": plan.reader.thresholds,
            },
            "warnings": plan.warnings,
            "set_aside": len(given.set_aside),
            "config": self.config.model_dump(mode="json"),
            "date_order": order,
            "dated": count_dated(plan.census.dates, order),
            "topics": {"source": plan.topics.mode},
            "nearest": {
                "topics": cost.by_neighbours,
                "largest": [each.topic_id for each in cost.largest_by_neighbours],
            },
            "thresholds": plan.thresholds,
            "blend": plan.blend and plan.blend.model_dump(mode="json"),
            "precision": plan.precision,
            "role_coverage": {role: roles.get(role, 0) / events for role in ROLES} if labelled and events else {},
            "scored": {
                "sentences": cost.segments,
                "copies": cost.copies,
                "sentence_pairs": sum(each.passes for each in scored.rounds),
                "mention_pairs": sum(each.mention_pairs for each in scored.rounds),
            },
        }
