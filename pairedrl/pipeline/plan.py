"""Decides what a job will do, from its settings and the census of its input."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from pairedrl.arguments.identity import check_source, fetch_shipped_encoder, needed_by_workers
from pairedrl.clusters.members import ChainRules
from pairedrl.config import ArgumentSettings, BlendSettings, NearestSettings, ResolveConfig, check, with_values
from pairedrl.documents.census import Census
from pairedrl.documents.dates import date_warnings, order_shown
from pairedrl.documents.inputs import HeldInput
from pairedrl.documents.parts import Documents
from pairedrl.errors import ConfigError, InputError, ModelError
from pairedrl.mentions.folder import DetectorFolder
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.mentions.reader.folder import DEFAULT_READER
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.folders.network_folder import NetworkFolder
from pairedrl.pairs.models import Model
from pairedrl.pairs.segments import Cutting
from pairedrl.storage import Location
from pairedrl.topics.choice import TopicChoice, choose_topics
from pairedrl.vocabulary import FASTEST, KINDS, DateOrder, Kind, Scope

_MOST_UNASKED = 10
"""On a budget, more documents than this get predicted topics even if they are short. Unrelated ones would otherwise
share clusters, which every later `add` would then grow."""


def asked_kinds(wanted: str | None, model: Model) -> tuple[Kind, ...]:
    kinds = tuple(kind for kind in KINDS if wanted in (kind, "both"))
    if unknown := [kind for kind in kinds if kind not in model.kinds]:
        raise ConfigError(f"--kind {wanted}: {model.name} was not trained on {unknown[0]} mentions")
    return kinds


def _present_kinds(name: str, census: Census, model: Model, continued: Collection[Kind]) -> tuple[Kind, ...]:
    kinds = tuple(kind for kind in model.kinds if kind in census.mentions or census.unmarked or kind in continued)
    if not kinds and census.mentions:
        raise InputError(f"{name}: has no {model.kinds[0]} mention, and {model.name} resolves no other kind")
    return kinds or model.kinds


def _choose_topics(name: str, census: Census, mode: str, warnings: list[str]) -> TopicChoice:
    if mode != "auto" or census.without_topic in (0, census.documents):
        return choose_topics(name, census, mode)
    warnings.append(
        f"`topic` is blank in {census.without_topic:,} of {census.documents:,} documents, first at "
        f"{census.lacking['topic_row']} (document {census.lacking['topic']!r}); those get predicted topics of their "
        "own, and the others keep theirs. --topics predict would predict them all"
    )
    return TopicChoice("partly_given")


def date_order(config: ResolveConfig, census: Census, known: DateOrder | None = None) -> DateOrder | None:
    """Returns the order in which to read ambiguous dates. `known` is that of a run's earlier documents.

    A setting that only repeats the run's was made for other documents, so the input's own dates overrule it.
    """
    stated = config.input.date_order
    return stated if stated and stated != known else order_shown(census.dates, known) or stated


def _choose_arguments(
    config: ResolveConfig, model: Model, census: Census, warnings: list[str]
) -> ArgumentSettings | None:
    """Chooses the source of arguments where no reader gives them. The labeller then stands in for one.

    A model that reads none gets them for the report, on raw text. A folder must work without a network.
    """
    if (source := config.arguments or model.arguments) and source.source != "reader":
        return source
    if config.arguments:
        raise ConfigError(f"arguments.source=reader needs a reader that finds them; --set reader={DEFAULT_READER}")
    if not (source or (model.is_shipped and census.unmarked)) or census.with_arguments:
        return None
    try:
        fetch_shipped_encoder()
    except ModelError as error:
        warnings.append(f"events will have no arguments, since the role labeller {error}")
        return None
    return ArgumentSettings()


def choose_blend(config: ResolveConfig, model: Model, has_reader: bool) -> BlendSettings | None:
    """Returns None unless the job works on a budget."""
    asked = config.candidates == "doubtful" or config.changed_blend
    if asked and not model.folder:
        raise ConfigError(f"{model.name} has no encoder, and so no budget of passes; choose another --model")
    if asked and not has_reader:
        raise ConfigError(
            f"a budget of passes needs the vectors of a reader, and the job has none; --set reader={DEFAULT_READER}"
        )
    if not (asked or (config.candidates == "auto" and model.blend and has_reader)):
        return None
    of_model = (model.blend or BlendSettings()).model_dump()
    return check(BlendSettings, with_values(of_model, config.changed_blend), "blend")


def _choose_reader(config: ResolveConfig, model: Model, kinds: tuple[Kind, ...], precision: str) -> ReaderUse | None:
    event_nouns = "event" not in kinds if config.event_nouns is None else config.event_nouns
    folder = model.open_reader(config.reader)
    if not folder:
        return None
    # Arguments that a model reads must come from the source that it was trained with.
    source = config.arguments or model.arguments
    roles = folder.info.finds_arguments and "event" in kinds and (not source or source.source == "reader")
    details = bool(folder.info.details) and "event" in kinds
    return ReaderUse(folder, folder.info.thresholds | config.thresholds, event_nouns, roles, precision, details)


@dataclass(frozen=True)
class Plan:
    config: ResolveConfig
    census: Census
    model: Model
    detector: DetectorFolder | None
    topics: TopicChoice
    thresholds: dict[Kind, float]
    arguments: ArgumentSettings | None
    warnings: list[str]
    reader: ReaderUse | None
    rules: ChainRules | None
    pairs_needed: bool
    """It is false where the reader's chains and vectors decide alone."""
    blend: BlendSettings | None
    precision: str

    @classmethod
    def of(
        cls,
        config: ResolveConfig,
        model: Model,
        listed: TopicChoice | None,
        name: str,
        read: HeldInput | Documents,
        continued: Collection[Kind] = (),
    ) -> "Plan":
        """Plans a job for the input of this `name`.

        `listed` has the topics of a file. `continued` are the kinds of a run that the documents will join.
        """
        census, warnings = read.census, list(dict.fromkeys(read.notes))
        topics = listed or _choose_topics(name, census, config.topics, warnings)
        is_alone = census.documents == 1 and not continued
        scope: Scope = "within" if topics.mode == "document" or is_alone else "across"
        kinds = asked_kinds(config.kind, model) or _present_kinds(name, census, model, continued)
        precision = FASTEST if config.precision == "auto" and model.blend else config.precision
        reader, thresholds = _choose_reader(config, model, kinds, precision), {}
        if (blend := choose_blend(config, model, reader is not None)) and config.nearest != NearestSettings():
            warnings.append("nearest.* has no effect on a budget of passes; --candidates nearest would use it")
        topics = replace(topics, most_unasked=_MOST_UNASKED) if blend else topics
        for kind in kinds:
            tuned = model.thresholds[kind]
            if reader and scope == "within":
                tuned = {scope: reader.thresholds[kind]}
            elif blend:
                tuned = {scope: blend.thresholds.get(kind, 0.5)}
                if kind not in blend.thresholds | config.thresholds:
                    warnings.append(f"the model has no {kind} threshold for a budget, so 0.5 is used")
            thresholds[kind] = config.thresholds.get(kind, tuned.get(scope, next(iter(tuned.values()))))
            if scope not in tuned and kind not in config.thresholds:
                warnings.append(f"the model has no {kind} threshold {scope} documents, so its other one is used")
        needs_source = "event" in thresholds and not (reader and reader.roles)
        arguments = _choose_arguments(config, model, census, warnings) if needs_source else None
        if arguments:
            check_source(arguments)
            if arguments.source == "given" and "event" in census.mentions and not census.with_arguments:
                warnings.append("no event has `arguments`; --set arguments.source=labeller would find them")
        if not continued:
            warnings += date_warnings(census.dates, census.lacking, date_order(config, census), config.input.date_order)
        if not census.documents:
            warnings.append(f"{name} holds no document")
        if census.declared_empty and not census.mentions:
            warnings.append(
                f"`mentions` is empty in {census.declared_empty:,} of the documents, so none were looked for "
                "there; drop or rename that key to have them found"
            )
        if read.set_aside:
            warnings.append(f"{len(read.set_aside):,} set aside as invalid, such as {read.set_aside[0]}")
        detects = census.unmarked and (config.detector or not reader)
        detector = model.open_detector(config.detector) if detects else None
        if reader and census.unmarked and not detector:
            unfound = (kind for kind in kinds if kind not in reader.folder.info.kinds)
            warnings += [f"the reader {reader.folder.name} has not learnt to find {kind} mentions" for kind in unfound]
        elif config.event_nouns:
            warnings.append("event_nouns has no effect, since no mentions are found by a reader")
        pairs_needed = not reader or (
            scope == "across" and (not blend or blend.may_spend(found=census.unmarked == census.documents))
        )
        method = reader, ChainRules() if reader else None, pairs_needed, blend, precision
        plan = cls(config, census, model, detector, topics, thresholds, arguments, warnings, *method)
        unused = (key for key in config.changed_blend if plan.score and key.startswith(("event.", "light_verbs")))
        warnings += [f"blend.{key} has no effect, since the reader has a learnt score for events" for key in unused]
        for network in plan.networks:
            network.fetch_encoder()
        return plan

    @property
    def score(self) -> EventScore | None:
        """Returns the reader's learnt score, if the job uses it."""
        return self.reader.folder.info.score if self.reader and self.blend and "event" in self.thresholds else None

    @property
    def cutting(self) -> Cutting:
        cutting = replace(
            self.model.cutting(tuple(self.thresholds)), vectors=bool(self.blend), profiles=bool(self.score)
        )
        return replace(cutting, chain_thresholds=self.reader.changed_thresholds) if self.reader else cutting

    @property
    def networks(self) -> list[NetworkFolder]:
        paired, reader = self.model.folder if self.pairs_needed else None, self.reader.folder if self.reader else None
        return [each for each in (paired, self.detector, reader) if each]

    @property
    def needed_by_workers(self) -> list[Location]:
        files = [file for network in self.networks for file in network.needed_by_workers]
        return files + needed_by_workers(self.arguments)
