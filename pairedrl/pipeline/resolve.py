"""The whole of `resolve`: checks that need no cluster, then the stages in order, then the manifest."""

import time
from dataclasses import dataclass
from typing import TypeVar

from pairedrl import __version__
from pairedrl.arguments.identity import check_source, fetch_shipped_encoder
from pairedrl.clusters.linking import Evidence, Support
from pairedrl.clusters.stage import Cluster
from pairedrl.config import ArgumentSettings, ResolveConfig
from pairedrl.errors import ConfigError, InputError, ModelError
from pairedrl.mentions.folder import DetectorFolder
from pairedrl.mentions.stage import detect_mentions
from pairedrl.pairs.candidates import Candidates, choose_candidates
from pairedrl.pairs.estimate import Cost, Estimate, Measure, measure_rate, refusal
from pairedrl.pairs.models import Model
from pairedrl.pairs.scoring import Score, Scores, ScoreSupport, candidate_units, plan_units, score_tiles
from pairedrl.pairs.segments import Buckets, cut_segments
from pairedrl.pipeline.corpus import Corpus, Source, annotate
from pairedrl.runs import RUN_FORMAT, Run, is_run, publish
from pairedrl.stages.stage import Executor, Unit, part_in, part_name
from pairedrl.storage import Location
from pairedrl.storage.folders import refuse_foreign
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.lease import Lease
from pairedrl.topics.assign import TopicChoice, Topics, assign_topics, choose_topics
from pairedrl.vocabulary import KINDS, Kind, Scope
from pairedrl.weights.network_folder import NetworkFolder

AnyScore = TypeVar("AnyScore", bound=Score)
_SUPPORT_ROUNDS = 3


def _choose_kinds(wanted: str | None, model: Model, source: Source) -> tuple[Kind, ...]:
    if wanted is None:
        kinds = tuple(kind for kind in model.kinds if source.mentions[kind] or source.unmarked)
        if not kinds and source.mentions.total():
            raise InputError(f"{source.name}: has no {model.kinds[0]} mention, and {model.name} resolves no other kind")
        return kinds or model.kinds
    kinds = tuple(kind for kind in KINDS if wanted in (kind, "both"))
    if unknown := [kind for kind in kinds if kind not in model.kinds]:
        raise ConfigError(f"--kind {wanted}: {model.name} was not trained on {unknown[0]} mentions")
    return kinds


def _choose_arguments(
    config: ResolveConfig, model: Model, source: Source, warnings: list[str]
) -> ArgumentSettings | None:
    """A shipped model reads none, but on raw text the report shows them. A folder must work without a network."""
    if config.arguments or model.arguments or not (model.is_shipped and source.unmarked) or source.with_arguments:
        return config.arguments or model.arguments
    try:
        fetch_shipped_encoder()
    except ModelError as error:
        warnings.append(f"warning: events will have no arguments, since the role labeller {error}")
        return None
    return ArgumentSettings()


@dataclass(frozen=True)
class ResolveJob:
    config: ResolveConfig
    source: Source
    out: Location
    model: Model
    detector: DetectorFolder | None
    topics: TopicChoice
    thresholds: dict[Kind, float]
    arguments: ArgumentSettings | None
    warnings: list[str]

    @classmethod
    def plan(cls, config: ResolveConfig, source: Source, out: Location) -> "ResolveJob":
        """Raises for anything that can be known to be wrong before work starts. Writes nothing."""
        if not is_run(out):
            refuse_foreign(out / "work")
        model = Model.open(config.model)
        topics = choose_topics(source, config.topics, config.topics_file)
        scope: Scope = "within" if topics.mode == "document" or len(source.ids) == 1 else "across"
        thresholds, warnings = {}, [f"warning: {note}" for note in source.notes]
        for kind in _choose_kinds(config.kind, model, source):
            tuned = model.thresholds[kind]
            thresholds[kind] = config.thresholds.get(kind, tuned.get(scope, next(iter(tuned.values()))))
            if scope not in tuned and kind not in config.thresholds:
                warnings.append(
                    f"warning: the model has no {kind} threshold {scope} documents, so its other one is used"
                )
        arguments = _choose_arguments(config, model, source, warnings) if "event" in thresholds else None
        if arguments:
            check_source(arguments)
            if arguments.source == "given" and source.mentions["event"] and not source.with_arguments:
                warnings.append("warning: no event has `arguments`; --set arguments.source=labeller would find them")
        if not source.ids:
            warnings.append(f"warning: {source.name} holds no document")
        if source.declared_empty and not source.mentions.total():
            warnings.append(
                f"warning: `mentions` is empty in {source.declared_empty:,} of the documents, so none were looked for "
                "there; drop or rename that key to have them found"
            )
        if source.set_aside:
            warnings.append(f"warning: {len(source.set_aside):,} set aside as invalid, such as {source.set_aside[0]}")
        detector = model.open_detector(config.detector) if source.unmarked else None
        job = cls(config, source, out, model, detector, topics, thresholds, arguments, warnings)
        for network in job.networks:
            network.fetch_encoder()
        return job

    @property
    def networks(self) -> list[NetworkFolder]:
        return [each for each in (self.model.folder, self.detector) if each]

    @property
    def work(self) -> Location:
        return self.out / "work"

    def _candidates(self, corpus: Corpus, topics: Topics, executor: Executor) -> Candidates:
        buckets = cut_segments(corpus, topics, self.model.cutting(tuple(self.thresholds)), self.work, executor)
        return choose_candidates(buckets, self.config, self.model.reads_position, self.work, executor)

    @property
    def labels_arguments(self) -> bool:
        return self.arguments is not None and self.arguments.source != "given"

    def _survey(self, executor: Executor) -> tuple[Corpus, dict[str, float], Topics, Candidates]:
        """All that it takes to know the job's cost."""
        for warning in self.warnings:
            executor.progress.say(warning)
        given, place = (None, self.work) if self.labels_arguments else (self.arguments, self.out / "documents")
        corpus = self.source.store(self.work)
        if self.detector:
            corpus = detect_mentions(corpus, self.detector, self.work, executor)
        corpus, coverage = annotate(corpus, given, place, executor)
        topics = assign_topics(corpus, self.topics, self.config.predict, self.work, executor)
        return corpus, coverage, topics, self._candidates(corpus, topics, executor)

    def _scorer(self, stage: type[AnyScore], buckets: Buckets, pairings: Location) -> AnyScore:
        name = fingerprint(pairings.name, self.model.fingerprint, self.config.precision)
        return stage(self.work / f"scores-{name}", buckets.folder, pairings, self.model, self.config.precision)

    def estimate(self, executor: Executor) -> Estimate:
        """A dry run. A real one reuses its work, and an earlier result stays as it is."""
        *_, candidates = self._survey(executor)
        measure = self._scorer(Measure, candidates.buckets, candidates.folder)
        rate = measure_rate(measure, candidates, executor)
        actors = executor.actors() if rate else 0
        return Estimate(Cost.of(candidates, self.config), refusal(candidates, self.config), rate, actors)

    def _score(self, candidates: Candidates, executor: Executor) -> tuple[str, dict[str, Evidence], list[Scores]]:
        """A name for all that decides the clusters, each bucket's evidence, and the rounds of scoring."""
        buckets, per_sentence = candidates.buckets, self.config.nearest.support
        stage = self._scorer(Score, buckets, candidates.folder)
        planned = sum(plan.mention_pairs for _, plan in candidates)
        first = score_tiles(stage, candidate_units(candidates), planned, executor)
        evidence, rounds = {bucket: Evidence(first.parts[bucket], []) for bucket in buckets.topics}, [first]
        name = fingerprint(stage.folder.name, self.thresholds, per_sentence)
        doubtful = [bucket for bucket, plans in candidates.topics.items() if not all(plan.whole for plan in plans)]
        for number in range(_SUPPORT_ROUNDS if per_sentence and self.model.folder else 0):
            folder = self.work / f"support-{name}-{number}"
            support = Support(folder, buckets.folder, candidates.folder, self.thresholds, per_sentence)
            receipts = executor.run(support, [Unit(bucket, evidence[bucket]) for bucket in doubtful])
            listed = {bucket: receipt["listed"] for bucket, receipt in zip(doubtful, receipts, strict=True)}
            planned = sum(receipt["mention_pairs"] for receipt in receipts)
            rounds.append(
                score_tiles(self._scorer(ScoreSupport, buckets, folder), plan_units({}, listed), planned, executor)
            )
            for bucket in doubtful:
                scores, folders, _ = evidence[bucket]
                evidence[bucket] = Evidence(scores + rounds[-1].parts[bucket], [*folders, folder], not listed[bucket])
            doubtful = [bucket for bucket in doubtful if listed[bucket]]
        return name, evidence, rounds

    def run(self, executor: Executor, lease: Lease) -> Run:
        """`lease` is that of `self.work`."""
        started, work = time.monotonic(), self.work
        corpus, coverage, topics, candidates = self._survey(executor)
        if error := refusal(candidates, self.config):
            raise error
        if self.labels_arguments:
            corpus, coverage = annotate(corpus, self.arguments, self.out / "documents", executor)
            candidates = self._candidates(corpus, topics, executor)
        name, evidence, rounds = self._score(candidates, executor)

        buckets, cost = candidates.buckets, Cost.of(candidates, self.config)
        units = [
            Unit(bucket, evidence[bucket], sum(sum(topic.mentions) for topic in held))
            for bucket, held in buckets.topics.items()
        ] or [Unit(part_name(0))]
        folders = work / f"clusters-{name}", work / f"summaries-{name}"
        clustered = executor.run(Cluster(*folders, buckets.folder, candidates.folder, self.thresholds), units)
        manifest = {
            "format": RUN_FORMAT,
            "pairedrl": __version__,
            "fingerprint": name,
            "input": {"name": self.source.name, "fingerprint": self.source.fingerprint, "documents": corpus.size},
            "model": {"name": self.model.name, "fingerprint": self.model.fingerprint},
            "detector": self.detector and {"name": self.detector.name, "documents": self.source.unmarked},
            "warnings": [warning.removeprefix("warning: ") for warning in self.warnings],
            "set_aside": len(self.source.set_aside),
            "config": self.config.model_dump(mode="json"),
            "topics": {"source": self.topics.mode, "count": cost.topics},
            "nearest": {"topics": cost.by_neighbours, "largest": cost.largest_by_neighbours},
            "thresholds": self.thresholds,
            "role_coverage": coverage,
            "scored": {
                "sentences": cost.sentences,
                "copies": cost.copies,
                "sentence_pairs": sum(scores.sentence_pairs for scores in rounds),
                "mention_pairs": sum(scores.mention_pairs for scores in rounds),
            },
            "counts": {
                kind: {key: sum(receipt[key].get(kind, 0) for receipt in clustered) for key in clustered[0]}
                for kind in self.thresholds
            },
            "seconds": round(time.monotonic() - started, 1),
            "stage_seconds": {title: round(seconds, 1) for title, seconds in executor.seconds.items()},
        }
        lease.check()
        documents = [part_in(corpus.folder, unit.name) for unit in corpus.units]
        clusters, summary = ([part_in(folder, unit.name) for unit in units] for folder in folders)
        run = publish(self.out, manifest, documents, clusters, summary, self.source.set_aside)
        for other in (self.out / "documents").children():
            if other != corpus.folder and other.name.startswith("annotated-"):
                other.remove()
        return run
