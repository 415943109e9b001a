"""Defines a reader's settings and its folder."""

import math
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from pairedrl.config import Fraction, Settings
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.model.finding import Limits
from pairedrl.model.folders.stackable_folder import StackableFolder, StackableInfo
from pairedrl.storage.hashing import fingerprint
from pairedrl.vocabulary import KINDS, Kind

if TYPE_CHECKING:
    from pairedrl.model.detail_head import DetailHead
    from pairedrl.model.event_head import EventHead
    from pairedrl.model.reader import ReaderNetwork

DEFAULT_READER = "reader-v2"
READER_IN_MODEL = "reader"
"""A model's folder may hold a reader under this name, as those of `pairedrl download` do."""


class CorpusSettings(Settings):
    train: str
    dev: str | None = None
    passes: PositiveFloat = 1
    """How often an epoch reads it. Of a fraction, each epoch takes the next documents."""
    excerpts: NonNegativeFloat = 0.5
    """How many short texts are cut from a document for each time that it is read whole."""
    complete: bool = True
    """False if it marks only some sorts of mention, so that an unmarked word teaches nothing."""
    extents: tuple[Kind, ...] = KINDS
    """The kinds whose found mentions should start and end as they do here."""


class Finding(Settings):
    """Says when a word counts as an anchor."""

    event: Fraction = 0.5
    entity: Fraction = 0.5
    phrase_weight: Fraction = 0.6
    """In an entity's probability: the weight of the corpora without events, against that of those with them."""

    def limits(self, kinds: tuple[Kind, ...]) -> Limits:
        """Returns these settings for a reader that finds only those kinds."""
        event, entity = (getattr(self, kind) if kind in kinds else math.inf for kind in KINDS)
        return Limits(event, entity, self.phrase_weight)


class ReaderSettings(Settings):
    corpora: dict[str, CorpusSettings] = Field(min_length=1)
    init_from: str | None = None
    """A reader to go on from. Its encoder and widths are kept."""
    encoder: str = "sentence-transformers/all-MiniLM-L12-v2"
    head_width: int = Field(default=256, ge=4, multiple_of=4)
    vector_width: PositiveInt = 128
    lora_rank: PositiveInt = 64
    epochs: PositiveInt = 6
    batch_subwords: PositiveInt = 1500
    learning_rate: PositiveFloat = 6e-4
    head_learning_rate: PositiveFloat = 1.5e-3
    dropout: float = Field(default=0.1, ge=0, lt=1)
    recased: Fraction = 0.03
    """Of the documents in an epoch, those that are read in capitals or in small letters alone."""
    finding: Finding = Finding()
    thresholds: dict[Kind, Fraction] = {}
    """For chains. A kind without one gets the best on dev."""
    seed: int = Field(default=0, ge=0, lt=2**32)


class RoleHeadInfo(Settings):
    width: PositiveInt
    layers: PositiveInt
    labels: list[str]
    threshold: Fraction


class NameSettings(Settings):
    """Gives the size of the head that marks names, and how it is trained."""

    width: PositiveInt = 160
    layers: PositiveInt = 3
    epochs: PositiveInt = 6
    batch_words: PositiveInt = 1000
    learning_rate: PositiveFloat = 2e-3
    recased: Fraction = 0.06
    """Of the sentences, those that are read in Title Case, in capitals or in small letters."""
    seed: int = Field(default=0, ge=0, lt=2**32)


class EventSettings(Settings):
    """Gives the size of the head for the events' vectors and chains, and how it is trained."""

    width: PositiveInt = 256
    held_out: float = Field(default=0.3, gt=0, lt=1)
    """This share of the stories chooses the best epoch, and is left for the learnt score."""
    epochs: PositiveInt = 8
    documents: PositiveInt = 9
    """A step takes about so many documents of one story."""
    learning_rate: PositiveFloat = 1e-3
    dropout: float = Field(default=0.1, ge=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)


class DetailSettings(Settings):
    """Gives the size of the head for the events' details, and how it is trained."""

    width: int = Field(default=160, ge=2, multiple_of=2)
    layers: PositiveInt = 2
    held_out: float = Field(default=0.3, gt=0, lt=1)
    epochs: PositiveInt = 8
    documents: PositiveInt = 6
    """A step takes some events of so many documents."""
    learning_rate: PositiveFloat = 1.5e-3
    dropout: float = Field(default=0.2, ge=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)

    def head(self, hidden: int) -> "DetailHead":
        from pairedrl.model.detail_head import DetailHead
        from pairedrl.model.reader import TAPS

        return DetailHead(TAPS * hidden, self.width, self.layers)


class ReaderInfo(StackableInfo, frozen=True):
    settings: ReaderSettings
    kinds: tuple[Kind, ...]
    """Those that it has learnt to find."""
    finding: Finding
    thresholds: dict[Kind, Fraction]
    roles: RoleHeadInfo | None = None
    """None if it has no head for events' arguments."""
    names: NameSettings | None = None
    """None if it has no head for names."""
    events: EventSettings | None = None
    """None if its events have no head of their own for their vectors and chains."""
    details: DetailSettings | None = None
    """None if it has no head for the events' status, rank, date and participants."""
    score: EventScore | None = None
    """None if events are compared by the vector score, as entities are. A reading does not depend on it."""
    quick: bool = False
    """Whether it keeps its accuracy in int8, with less overlap between windows, and with fewer candidates."""

    NEWEST_FORMAT = 2

    @property
    def finds_arguments(self) -> bool:
        return bool(self.roles or self.details)

    def event_head(self, hidden: int, settings: EventSettings) -> "EventHead":
        from pairedrl.model.event_head import EventHead

        return EventHead(hidden, settings.width, self.settings.vector_width, self.settings.head_width)

    def stored(self) -> dict[str, Any]:
        """Returns the JSON. A reader that has no use for format 2 keeps format 1, which older releases open."""
        newer = {"names", "events", "details", "score", "quick", "packed_over"}
        if any(getattr(self, name) for name in newer):
            return super().stored() | {"format": self.NEWEST_FORMAT}
        return self.model_dump(mode="json", exclude=newer) | {"format": 1}


class ReaderFolder(StackableFolder[ReaderInfo]):
    DESCRIPTION = "reader.json"
    INFO = ReaderInfo
    NOUN = "reader"
    NAMES = {name: name for name in ("reader-v1", "reader-v2")}
    ABSENT = f"not a reader; give `{DEFAULT_READER}` or the --out folder of `pairedrl train-reader`"

    @property
    def fingerprint(self) -> str:
        """Changes with anything that changes a reading."""
        info = self.info
        return fingerprint(
            info.files, info.kinds, info.finding.model_dump(), info.thresholds, info.roles and info.roles.threshold
        )

    def with_score(self, score: EventScore) -> Self:
        return type(self)(self.place, self.info.model_copy(update={"score": score}))

    def _offline_advice(self) -> str:
        return (
            "Without a network, run `pairedrl download small DIR` on a machine that has one, copy DIR here, and give "
            f"--model DIR or --set reader=DIR/{READER_IN_MODEL}."
        )

    def _around(self, encoder: Any) -> "ReaderNetwork":
        from pairedrl.model.name_head import NameHead
        from pairedrl.model.reader import TAPS, ReaderNetwork
        from pairedrl.model.roles import RoleHead

        network = ReaderNetwork(encoder, self.info.settings.head_width, self.info.settings.vector_width)
        if roles := self.info.roles:
            network.roles = RoleHead(TAPS * encoder.config.hidden_size, roles.width, roles.layers, len(roles.labels))
        if names := self.info.names:
            network.names = NameHead(encoder.config.hidden_size, TAPS, names.width, names.layers)
        if events := self.info.events:
            network.events = self.info.event_head(encoder.config.hidden_size, events)
        if details := self.info.details:
            network.details = details.head(encoder.config.hidden_size)
        return network

    def load_model(self) -> "ReaderNetwork":
        return self._load(self._around)

    def load_to_read(self) -> "ReaderNetwork":
        """Gives the same readings as `load_model`, and loads a shipped reader faster."""
        return self._load_bare(self._around) if isinstance(self.place, str) else self.load_model()
