"""Does what comes before and after a training's loop: it checks, prepares the data, and publishes the model."""

import sys
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pairedrl import __version__
from pairedrl.arguments.identity import check_source, needed_by_workers, source_identity
from pairedrl.arguments.stage import label_arguments
from pairedrl.config import ArgumentSettings, TopicSettings, TrainConfig, check
from pairedrl.documents.boilerplate.stages import Boilerplate
from pairedrl.documents.preparing import prepare_documents
from pairedrl.errors import ConfigError, InputError
from pairedrl.evaluation.links import LinkKey
from pairedrl.mentions.reader.folder import READER_IN_MODEL, ReaderFolder
from pairedrl.mentions.reader.stage import ReaderUse, run_reader
from pairedrl.model.folders.model_folder import ModelFolder, ModelInfo
from pairedrl.pairs.by_topic import shuffle_by_topic
from pairedrl.pairs.doubt import choose_doubtful
from pairedrl.pairs.segments import Cutting, Partitions
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import claim, refuse_foreign
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.owned import discard
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.topics.assign import assign_topics
from pairedrl.topics.choice import TopicChoice, choose_topics
from pairedrl.training.checkpoints import TrainingFolder
from pairedrl.training.dev import BudgetDev, DevSet
from pairedrl.training.dev_key import DevKey
from pairedrl.training.examples import Asking, ExampleOrder, Examples, build_examples
from pairedrl.training.found_labels import label_found
from pairedrl.training.inputs import GoldInput, TrainingTopics, training_topics
from pairedrl.training.known import Sheets
from pairedrl.training.records import refuse_changes
from pairedrl.training.sampling import Sampling
from pairedrl.vocabulary import Scope

if TYPE_CHECKING:
    from pairedrl.model.pairwise import PairModel
    from pairedrl.training.pair_objective import PairObjective

_FREE_TO_CHANGE: Any = {"engine": True, "resources": True, "arguments": {"environment"}}
_FREE_IN_A_NEW_STAGE = ("kinds", "max_length")
_OWN_TOPICS = "the topics of each corpus"
_START = "the weights of training.init_from"
_ONLY_EVENTS = "; partly labelled documents label only events, so add fully labelled ones or set model.kinds=[event]"


@dataclass(frozen=True)
class Prepared:
    """Holds all that a worker needs; the data itself stays in storage."""

    config: TrainConfig
    folder: TrainingFolder
    initial: ModelFolder
    examples: Examples
    dev: DevSet
    budget: BudgetDev | None = None
    sheets: Sheets = field(default_factory=dict)
    """These are of the documents to learn from."""

    @property
    def steps(self) -> int:
        return min(self.examples.epoch_ends[-1], self.config.training.max_steps or self.examples.epoch_ends[-1])

    @property
    def evaluation_steps(self) -> set[int]:
        """They are evenly spaced if their number is set, else at the end of each epoch."""
        if count := self.config.dev.evaluations:
            return {-(-self.steps * number // count) for number in range(1, count + 1)}
        return {*self.examples.epoch_ends, self.steps}

    def objective(self) -> "PairObjective":
        from pairedrl.training.pair_objective import PairObjective

        return PairObjective(self)


def _start(name: str, record: Location) -> ModelFolder:
    """A short name may have moved on to newer weights since the training of this record began."""
    began_with = record.read_json().get(_START) if record.exists() else None
    versions = [each for each in ModelFolder.NAMES if each.startswith(f"{name}-v")]
    earlier = (folder for folder in map(ModelFolder.open, versions) if folder.fingerprint == began_with)
    return next(earlier, None) or ModelFolder.open(name)


def _inherit_model_settings(config: TrainConfig, info: ModelInfo) -> TrainConfig:
    """A run that starts from one of our models has that model's encoder and shapes. It may gain arguments."""
    inherited = asdict(info.architecture) | {"encoder": info.encoder.name, "revision": info.encoder.revision}
    asked = config.model.model_dump(exclude_unset=True, exclude_none=True)
    for key, value in asked.items():
        if key not in _FREE_IN_A_NEW_STAGE and value != inherited[key] and (key, value) != ("arguments", True):
            raise ConfigError(f"model.{key} is {value}, but the model of training.init_from has {inherited[key]}")
    arguments: dict[str, Any] = {}
    if info.arguments and (config.reader or info.arguments.source != "reader"):
        arguments["arguments"] = info.arguments.model_dump()
    return check(TrainConfig, arguments | config.model_dump(exclude_unset=True) | {"model": inherited | asked})


@dataclass(frozen=True)
class TrainJob:
    config: TrainConfig
    train: GoldInput
    dev: GoldInput
    out: Location
    work: Location
    """The prepared data lies here. The trials of a search share it."""
    train_topics: TrainingTopics
    dev_topics: TopicChoice
    start: ModelFolder | None = None
    """This is the model of `training.init_from`."""

    @classmethod
    def plan(
        cls,
        config: TrainConfig,
        train: GoldInput,
        dev: GoldInput,
        out: Location,
        work: Location | None = None,
        search_record: Location | None = None,
    ) -> "TrainJob":
        """Raises for anything that can be known to be wrong before work starts. Writes nothing."""
        begun = search_record or TrainingFolder(out / "training").record
        start = _start(config.training.init_from, begun) if config.training.init_from else None
        config = _inherit_model_settings(config, start.info) if start else config
        for gold in (train, dev):
            if gold.census.unmarked:
                raise InputError(
                    f"{gold.name}, document {gold.census.lacking['mentions']!r}: has no `mentions`; "
                    "training needs them, or [] if there are none"
                )
            for kind in config.model.kinds:
                if not gold.clustered[kind]:
                    raise InputError(
                        f"{gold.name}: no {kind} mention has a `cluster`, so there is nothing to learn from"
                        + (_ONLY_EVENTS if gold.partly_labelled and kind == "entity" else "")
                    )
        if config.pairs.changed_per_linked and "entity" not in config.model.kinds:
            raise ConfigError("pairs.changed_per_linked changes entities, and model.kinds has none")
        if config.model.arguments:
            check_source(config.arguments)
            if config.arguments.source == "given" and not train.census.with_arguments:
                raise InputError(f"{train.name}: no event has `arguments`; set arguments.source to labeller")
        # What began with one choice of topics for all corpora goes on with it.
        by_corpus = not begun.exists() or _OWN_TOPICS in begun.read_json()
        train_topics = training_topics(config.pairs.topics, train, by_corpus=by_corpus)
        follows = config.dev.topics == "auto" and train_topics.choice.mode == "document"
        dev_topics = choose_topics(dev.name, dev.census, "document" if follows else config.dev.topics)
        if dev.partly_labelled:
            LinkKey.of(dev.partly_labelled).check(dev.name)
            if dev_topics.mode == "document":
                raise ConfigError(
                    f"{dev.name}: partly labelled documents are scored by their links to other articles, which "
                    "topics of one document cannot have; set dev.topics=gold_topic"
                )
        refuse_foreign(out / "training")
        ModelFolder.check_target(out)
        if config.reader:
            (reader := ReaderFolder.open(config.reader)).fetch_encoder()
            if config.model.arguments and config.arguments.source == "reader" and not reader.info.finds_arguments:
                raise ConfigError(f"arguments.source: the reader {reader.name} has not learnt to find arguments")
        job = cls(config, train, dev, out, work or out / "training" / "work", train_topics, dev_topics, start)
        refuse_changes(job.folder.record, job.record, config)
        if not job.folder.latest().finished and not (job._initial_place / ModelFolder.DESCRIPTION).exists():
            _ = job._initial  # an unknown encoder is found now, before a cluster starts
        return job

    @property
    def folder(self) -> TrainingFolder:
        return TrainingFolder(self.out / "training")

    @property
    def arguments(self) -> ArgumentSettings | None:
        return self.config.arguments if self.config.model.arguments else None

    @cached_property
    def reader(self) -> ReaderFolder | None:
        return ReaderFolder.open(self.config.reader) if self.config.reader else None

    @property
    def needed_by_workers(self) -> list[Location]:
        return needed_by_workers(self.arguments) + (self.reader.needed_by_workers if self.reader else [])

    @cached_property
    def record(self) -> dict[str, Any]:
        """Returns everything that decides the weights."""
        data = {"--train": self.train.fingerprint, "--dev": self.dev.fingerprint}
        if self.config.model.arguments:
            data["the weights of arguments.model"] = fingerprint(source_identity(self.config.arguments)[1])
        if self.train_topics.mixed:
            data[_OWN_TOPICS] = fingerprint(self.train_topics.choice.fixed)
        if self.reader:
            data["the weights of reader"] = self.reader.fingerprint
        if self.start:
            data[_START] = self.start.fingerprint
        return self.config.model_dump(mode="json", exclude=_FREE_TO_CHANGE) | data

    @property
    def _initial_place(self) -> Location:
        name = fingerprint(self.record["model"], self.record.get(_START), self.config.training.seed)
        return self.work / f"initial-{name}"

    @cached_property
    def _initial(self) -> "tuple[PairModel, SubwordTokenizer, ModelInfo]":
        from pairedrl.training.initial import initial_model

        return initial_model(self.config, self.start)

    def _segments(self, gold: GoldInput, topics: TopicChoice, cutting: Cutting, executor: Executor) -> Partitions:
        """Cuts a corpus as `resolve` would.

        The reader goes first if `cutting` wants its vectors, or the model its arguments. In partly labelled documents
        it then finds the mentions too.
        """
        work, tables = self.work, self.work / "documents"
        reads_roles = self.arguments is not None and self.arguments.source == "reader"
        reader = self.reader if cutting.vectors or reads_roles else None
        stored = (gold.with_raw_articles() if reader else gold).store(tables, work, executor)
        documents = prepare_documents(stored, Boilerplate(), "none", tables, work, executor).documents
        if reader:
            # The learnt score reads the roles of events. A model's own must come from its source.
            has_roles = reads_roles or (cutting.profiles and reader.info.finds_arguments and not self.arguments)
            documents = run_reader(documents, ReaderUse(reader, roles=has_roles), tables, executor, searched=False)
            documents = label_found(documents, gold.partly_labelled, tables, executor)
        cutting = replace(cutting, chain_thresholds={} if cutting.vectors else None)
        documents = label_arguments(documents, self.arguments, tables, executor)
        assigned = assign_topics(documents, topics, TopicSettings(method=self.config.dev.predict), work, executor)
        partitioning, folder = ExampleOrder.for_documents(gold.census.documents), work / f"segments-{fingerprint()}"
        return shuffle_by_topic(documents, assigned, cutting, partitioning, folder, work, executor).partitions

    def prepare(self, executor: Executor) -> Prepared:
        config = self.config
        claim(self.folder.location)
        if not (self._initial_place / ModelFolder.DESCRIPTION).exists():
            discard(self.work, self._initial_place)
            ModelFolder.save(self._initial_place, *self._initial)
        self.__dict__.pop("_initial", None)
        initial = ModelFolder.open(self._initial_place)
        cutting = Cutting.of(initial, config.model.kinds)
        score = self.reader.info.score if self.reader and "event" in config.model.kinds else None
        blended = replace(cutting, vectors=True, profiles=bool(score))
        for_train = blended if config.pairs.doubtful_per_linked else cutting
        train = self._segments(self.train, self.train_topics.choice, for_train, executor)
        sampling = Sampling(**config.pairs.model_dump(exclude={"topics"}))
        asking = Asking(config.blend, score) if for_train.profiles and score else None
        examples = build_examples(train, self.train.sheets, sampling, asking, config.training, self.work, executor)
        # All pairs of one sheet are tens of thousands of passes, so a budget spares them if other documents can serve.
        for_all = self.dev.without_sheets() if self.reader else self.dev
        partitions = self._segments(for_all, self.dev_topics, cutting, executor)
        within_only, budget = self.dev_topics.mode == "document", None
        if self.reader and not within_only:
            read = self._segments(self.dev, self.dev_topics, blended, executor)
            if not read.sizes:
                raise InputError(
                    f"{self.dev.name}: the reader {self.reader.name} finds no mention of model.kinds in it"
                )
            choice = choose_doubtful(read, config.blend, score, sys.maxsize, self.work, executor)
            budget = BudgetDev(
                choice, config.blend, score, config.model.kinds, DevKey.of(self.dev, config.dev), self.dev.sheets
            )
        executor.release()
        scopes: tuple[Scope, ...] = ("within",) if within_only else ("across", "within")
        dev = DevSet(partitions, config.model.kinds, scopes, DevKey.of(for_all, config.dev))
        self.folder.record.write_json(self.record)
        return Prepared(config, self.folder, initial, examples, dev, budget, self.train.sheets)

    def publish(self, target: Location | None = None, **notes: Any) -> ModelFolder:
        """Copies the best model so far to `--out`, or to `target`, with the record of its training."""
        state = self.folder.latest()
        best = state.best
        if self.reader and not isinstance(self.reader.place, str):
            self.reader.copy_to((target or self.out) / READER_IN_MODEL)
        dev = {"documents": self.dev.census.documents, "fingerprint": self.dev.fingerprint}
        if self.dev.partly_labelled:
            dev["partly_labelled"] = len(self.dev.partly_labelled)
        scores = {kind: {scope: each.score for scope, each in both.items()} for kind, both in best.curves.items()}
        return ModelFolder.open(self.folder.model_at(best.step)).copy_to(
            target or self.out,
            pairedrl=__version__,
            config=self.config.model_dump(mode="json", exclude={"resources"}),
            train={"documents": self.train.census.documents, "fingerprint": self.train.fingerprint},
            dev=dev | {"topics": self.dev_topics.mode},
            steps=state.step,
            best_step=best.step,
            dev_scores=scores,
            evaluations=[each.model_dump(exclude={"curves", "details", "seconds"}) for each in state.evaluations],
            **notes,
        )
