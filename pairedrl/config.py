"""Defines the settings of `train` and `resolve`. They are frozen, checked before work, and saved with the output."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from pairedrl.errors import ConfigError, describe
from pairedrl.storage import Location
from pairedrl.storage.decoding.encodings import known_encoding
from pairedrl.storage.decoding.text import read_text
from pairedrl.vocabulary import DateOrder, Kind, Precision

Fraction = Annotated[float, Field(ge=0, le=1)]
TopicMode = Literal["auto", "given", "predict", "document", "none"]
Rule = Literal["names", "numbers", "dates", "settings", "opposites"]
GoldTopicMode = Literal[TopicMode, "gold_topic", "gold_subtopic"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Resources(Settings):
    """Says where work runs. None means as the cluster allows. Results do not depend on these settings."""

    workers: PositiveInt | None = None
    gpus_per_worker: Literal[0, 1] | None = None
    cpus_per_worker: PositiveFloat | None = None
    threads: PositiveInt | None = None
    actors: PositiveInt | None = None
    gpus_per_actor: Fraction | None = None
    cpus_per_actor: PositiveInt = 1
    wait_seconds: PositiveFloat = 900
    stall_seconds: PositiveFloat = 3600


class ArgumentSettings(Settings):
    source: Literal["given", "reader", "labeller", "allennlp"] = "labeller"
    model: str | None = None
    encoder: str | None = None
    """It names a local copy of the labeller's base encoder."""
    environment: str | None = None
    map_to_entities: bool = True

    @field_validator("model", "encoder", "environment")
    @classmethod
    def _absolute(cls, path: str | None) -> str | None:
        """Makes a path absolute, since a model stores it and workers open it from other working directories."""
        return path if not path or "://" in path else Location.of(path).path

    @model_validator(mode="after")
    def _archive_is_named(self) -> Self:
        if self.source == "allennlp" and not self.model:
            raise ValueError("the allennlp source needs arguments.model, the path or URL of an SRL archive")
        return self

    @property
    def has_labeller(self) -> bool:
        """Tells whether a network of their own finds the arguments, in place of any that are given."""
        return self.source in ("labeller", "allennlp")


class ModelSettings(Settings):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    revision: str | None = None
    kinds: tuple[Kind, ...] = Field(default=("event",), min_length=1)
    arguments: bool = False
    position: bool = False
    similarity: bool = False
    max_length: int = Field(default=256, ge=16)
    head_width: PositiveInt = 512
    head_layers: PositiveInt = 1
    activation: Literal["gelu", "tanh"] = "gelu"


class PairSettings(Settings):
    topics: GoldTopicMode = "auto"
    unlinked_per_linked: NonNegativeFloat | None = 1.0
    sibling_per_linked: NonNegativeFloat = 0.15
    doubtful_per_linked: NonNegativeFloat = 0
    changed_per_linked: NonNegativeFloat = 0
    max_per_topic: PositiveInt | None = None


class VectorWeights(Settings):
    """Weighs the cosines in the vector score of one kind of mention. Only the ratios of the weights count."""

    own: PositiveFloat = 0.65
    chain: NonNegativeFloat = 0.1
    document: NonNegativeFloat = 0.2
    words: NonNegativeFloat = 0.05
    middle: Fraction = 0.56
    """The score is one half where the weighted mean of the cosines has this value."""


class EntityWeights(VectorWeights):
    own: PositiveFloat = 0.5
    chain: NonNegativeFloat = 0.2
    document: NonNegativeFloat = 0.15
    words: NonNegativeFloat = 0.15
    middle: Fraction = 0.46


class Combination(Settings):
    """Gives a pair that has had a pass its logit, as a weighted sum of the reader's logit and the paired encoder's."""

    own: float = 0.6
    paired: float = 0.4
    bias: float = 0


class Worth(Settings):
    """Says what a pass is worth to two events to which the learnt score gives the chance p: p^rise (1 - p)^fall."""

    rise: PositiveFloat = 1
    fall: PositiveFloat = 1


NO_LIMITS: dict[str, Any] = {"passes_per_found_sentence": None, "passes_per_document": None, "all_pairs_up_to": 0}
"""With these settings, `passes_per_sentence` alone decides the budget."""


class BlendSettings(Settings):
    """Says how the vector score and the paired encoder work together. docs/budget.md explains each setting."""

    passes_per_sentence: NonNegativeFloat = 2
    passes_per_found_sentence: NonNegativeFloat | None = None
    """It takes the place of the first in a document that came without mentions."""
    passes_per_document: PositiveFloat | None = None
    all_pairs_up_to: NonNegativeInt = 0
    """A topic with at most so many sentences has all their pairs read, whatever the budget."""
    worth: Worth = Worth()
    event: VectorWeights = VectorWeights()
    entity: EntityWeights = EntityWeights()
    steepness: PositiveFloat = 12
    light_verbs: Fraction = 0.85
    paired_scale: PositiveFloat = 0.9
    paired_weight: Fraction = 0.75
    given_events: Combination = Combination()
    found_events: Combination = Combination()
    """Under a learnt score, these two take the place of `paired_scale` and `paired_weight`."""
    given_entities: Combination | None = None
    """If it is set, it does the same for two entity mentions that were both given."""
    binding: Fraction = 0.9
    chained: NonNegativeFloat = 0.5
    unchained: NonNegativeFloat = 2
    misfit: NonNegativeFloat = 1
    apart: tuple[Rule, ...] = get_args(Rule)
    thresholds: dict[Kind, Fraction] = {}
    """In training, a kind without one gets the best on dev."""

    def of(self, kind: Kind) -> VectorWeights:
        return self.event if kind == "event" else self.entity

    def rate(self, *, found: bool) -> float:
        """Returns the passes for a sentence whose mentions were found, or for one whose mentions were given."""
        rate = self.passes_per_found_sentence if found else None
        return self.passes_per_sentence if rate is None else rate

    def may_spend(self, *, found: bool) -> bool:
        """Tells whether a job can make any pass. `found` says that none of its documents came with mentions."""
        return bool(self.all_pairs_up_to or self.rate(found=True) or self.rate(found=found))

    def budget(self, sentences: int, documents: int, found: int = 0) -> int:
        """Returns the passes that so many sentences of a larger topic buy. `found` of them came without mentions."""
        passes = self.rate(found=False) * (sentences - found) + self.rate(found=True) * found
        return int(min(passes, self.passes_per_document * documents) if self.passes_per_document else passes)


class TrainingSettings(Settings):
    init_from: str | None = None
    epochs: PositiveInt = 1
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt = 16
    batch_counts: Literal["sentence_pairs", "mention_pairs"] = "sentence_pairs"
    learning_rate: PositiveFloat = 1e-4
    head_learning_rate: PositiveFloat | None = 5e-4
    schedule: Literal["linear", "constant"] = "linear"
    warmup_steps: NonNegativeInt = 50
    weight_decay: NonNegativeFloat = 0.01
    clip: PositiveFloat | None = 1.0
    dropout: float = Field(default=0.1, ge=0, lt=1)
    attention_dropout: bool = True
    role_loss: NonNegativeFloat = 0.1
    entity_loss: PositiveFloat = 1.0
    freeze_embeddings: bool = True
    frozen_layers: NonNegativeInt = 0
    lora_rank: PositiveInt | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)


class DevSettings(Settings):
    topics: GoldTopicMode = "auto"
    predict: Literal["neighbours", "paper"] = "neighbours"
    singletons: bool = True
    metric: Literal["conll_f1", "avg_f"] = "conll_f1"
    evaluations: PositiveInt | None = None
    patience: PositiveInt | None = None

    @property
    def metric_name(self) -> str:
        return "CoNLL F1" if self.metric == "conll_f1" else "AVG-F"


class EngineSettings(Settings):
    """Says how a step is computed. A training may resume with other values."""

    name: Literal["torch", "deepspeed"] = "torch"
    zero_stage: Literal[1, 2, 3] = 2
    precision: Literal["auto", Precision] = "auto"
    micro_batch: PositiveInt | None = None
    gradient_checkpointing: bool = False
    checkpoint_every: PositiveInt = 200
    max_failures: NonNegativeInt = 3
    timeout_seconds: PositiveInt = 1800


class FullPrecisionEngine(EngineSettings):
    precision: Literal["auto", Precision] = "fp32"


class Execution(Settings):
    """Says how and where `train-reader`, `train-mentions` and `train-roles` run. They use fp32 unless asked."""

    engine: FullPrecisionEngine = FullPrecisionEngine()
    resources: Resources = Resources()

    @property
    def needs_ray(self) -> bool:
        return self.engine.name != "torch" or bool(self.resources.model_fields_set)


class TrainConfig(Settings):
    model: ModelSettings = ModelSettings()
    reader: str | None = None
    """It names the reader that the model will work behind. With one, the model works on a budget, as `blend` says."""
    blend: BlendSettings = BlendSettings()
    arguments: ArgumentSettings = ArgumentSettings()
    pairs: PairSettings = PairSettings()
    training: TrainingSettings = TrainingSettings()
    dev: DevSettings = DevSettings()
    engine: EngineSettings = EngineSettings()
    resources: Resources = Resources()

    @model_validator(mode="after")
    def _arguments_have_events(self) -> Self:
        if self.model.arguments and "event" not in self.model.kinds:
            raise ValueError("model.arguments applies to events, and model.kinds has none")
        return self

    @model_validator(mode="after")
    def _vectors_have_a_reader(self) -> Self:
        if not self.reader and (self.pairs.doubtful_per_linked or self.blend != BlendSettings()):
            key = "pairs.doubtful_per_linked" if self.pairs.doubtful_per_linked else "blend"
            raise ValueError(f"{key} needs the vectors of a reader; set reader, say to reader-v2")
        if not self.reader and self.model.arguments and self.arguments.source == "reader":
            raise ValueError("arguments.source=reader needs a reader; set reader, say to reader-v2")
        return self


class TopicSettings(Settings):
    method: Literal["neighbours", "paper"] = "neighbours"
    whole_up_to: int = Field(default=1000, ge=0, le=5000)
    """One task finds the topics of so many documents. The paper's method takes no more, since it holds all pairs."""
    similarity: Fraction = 0.1
    """It shifts the learnt score, so that a higher value gives smaller topics. At its default it does nothing."""
    max_documents: PositiveInt | None = None


class NearestSettings(Settings):
    above_passes: PositiveInt = 32
    neighbours: PositiveInt = 16
    support: NonNegativeInt = 4


class InputSettings(Settings):
    text_column: Annotated[str | list[Annotated[str, Field(min_length=1)]], Field(min_length=1)] = "text"
    """Several columns are joined by a blank line."""
    keep_markup: bool = False
    id_column: str | None = Field(default=None, min_length=1)
    date_column: str | None = Field(default=None, min_length=1)
    date_order: DateOrder | None = None
    """It decides a date such as 03/04/2024. None goes by the input's other dates."""
    encoding: str | None = None
    """It names the encoding of files that are not UTF-8, such as windows-1250. None guesses it for each file."""
    skip_invalid: bool = False

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        if name is not None:
            known_encoding(name)
        return name


class ResolveConfig(Settings):
    input: InputSettings = InputSettings()
    model: str = "small"
    reader: str | None = None
    """None means the model's own, if it has one. `none` switches that off."""
    event_nouns: bool | None = None
    """If true, a noun for an event, such as "the attack", is an entity too. None means only if events are left out."""
    detector: str | None = None
    """None means the reader; without one, the detector in the model's folder, or else the shipped one."""
    kind: Literal[Kind, "both"] | None = None
    topics: TopicMode = "auto"
    topics_file: str | None = None
    boilerplate: Literal["ignore", "keep"] = "ignore"
    """`keep` does not look for boilerplate, and so reads it as part of the story."""
    predict: TopicSettings = TopicSettings()
    candidates: Literal["auto", "doubtful", "all", "nearest"] = "auto"
    passes_per_sentence: NonNegativeFloat | None = None
    """None means the model's own."""
    blend: dict[str, Any] = {}
    """These keys of `BlendSettings` override the model's values."""
    nearest: NearestSettings = NearestSettings()
    thresholds: dict[Kind, Fraction] = {}
    arguments: ArgumentSettings | None = None
    """None means the source that the model was trained with. For a trigger-only model they are only shown."""
    precision: Literal["auto", Precision, "int8"] = "auto"
    max_passes: PositiveInt = 100_000_000
    max_topic_mentions: PositiveInt = 10_000
    max_vector_mentions: PositiveInt = 500_000
    resources: Resources = Resources()

    @model_validator(mode="before")
    @classmethod
    def _as_from_python(cls, given: Any) -> Any:
        """Accepts `Path`s for paths, and lets the keys of `input` stand alone, as their flags do."""
        if not isinstance(given, dict):
            return given
        given = {key: str(value.absolute()) if isinstance(value, Path) else value for key, value in given.items()}
        if alone := {key: given.pop(key) for key in InputSettings.model_fields if key in given}:
            given["input"] = dict(given.get("input", {})) | alone
        return given

    @model_validator(mode="after")
    def _one_source_of_topics(self) -> Self:
        if self.topics_file and self.topics != "auto":
            raise ValueError(f"--topics-file and --topics {self.topics} both choose the topics; give one")
        return self

    @field_validator("blend")
    @classmethod
    def _known_keys(cls, blend: dict[str, Any]) -> dict[str, Any]:
        return BlendSettings.model_validate(blend).model_dump(mode="json", exclude_unset=True)

    @property
    def changed_blend(self) -> dict[str, Any]:
        """Returns the overrides by dotted key. A budget for each sentence lifts the model's other limits."""
        budget = {} if self.passes_per_sentence is None else {"passes_per_sentence": self.passes_per_sentence}
        changed = dict(flatten(self.blend)) | budget
        return NO_LIMITS | changed if "passes_per_sentence" in changed else changed

    @model_validator(mode="after")
    def _a_budget_is_for_doubtful_pairs(self) -> Self:
        if self.candidates in ("all", "nearest") and self.changed_blend:
            key = "blend" if self.passes_per_sentence is None else "passes_per_sentence"
            raise ValueError(f"{key} is for --candidates doubtful, and --candidates {self.candidates} has no budget")
        return self


AnySettings = TypeVar("AnySettings", bound=Settings)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the dotted key and the value of every leaf."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def with_values(tree: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a copy of `tree` with these dotted keys set."""
    result = deepcopy(dict(tree))
    for key, value in values.items():
        *parents, leaf = key.split(".")
        branch = result
        for parent in parents:
            if branch.get(parent) is None:
                branch[parent] = {}
            branch = branch[parent]
            if not isinstance(branch, dict):
                raise ConfigError(f"{key}: {parent} is a value, not a section")
        branch[leaf] = value
    return result


def _parse_yaml(text: str, where: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise ConfigError(f"{where}{line}: not valid YAML ({getattr(error, 'problem', error)})") from error


def check(schema: type[AnySettings], tree: Mapping[str, Any], place: str = "settings") -> AnySettings:
    try:
        return schema.model_validate(tree)
    except ValidationError as error:
        raise ConfigError(f"{place}: {describe(error)}") from error


def load_config(
    schema: type[AnySettings],
    path: str | None = None,
    assignments: Sequence[str] = (),
    flags: Mapping[str, Any] | None = None,
) -> AnySettings:
    """Applies to the defaults the YAML file, then `KEY=VALUE` assignments, then the flags that are not None."""
    tree = (_parse_yaml(read_text(Location.of(path)), path) or {}) if path else {}
    if not isinstance(tree, dict):
        raise ConfigError(f"{path}: expected keys and values at the top level")
    for assignment in assignments:
        key, has_value, value = assignment.partition("=")
        if not (key and has_value):
            raise ConfigError(f"--set {assignment}: expected KEY=VALUE")
        tree = with_values(tree, {key.strip(): _parse_yaml(value, f"--set {key}")})
    given = {key: value for key, value in (flags or {}).items() if value is not None}
    sources = [path, "--set" if assignments else None, "the flags" if given else None]
    return check(schema, with_values(tree, given), " or ".join(filter(None, sources)) or "settings")
