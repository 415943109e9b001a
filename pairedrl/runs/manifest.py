"""Defines `manifest.json`, which lists a run's parts and records how they were made."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from pairedrl import __version__
from pairedrl.config import BlendSettings, ResolveConfig
from pairedrl.documents.preparing import Amount
from pairedrl.vocabulary import DateOrder, Kind

RUN_FORMAT = 6


@dataclass(frozen=True)
class InputRecord:
    name: str
    fingerprint: str
    documents: int = 0
    places: list[str] = field(default_factory=list)
    """The run's commands have read these files, and no export may replace them."""


@dataclass(frozen=True)
class NetworkRecord:
    name: str
    fingerprint: str | None = None
    documents: int = 0
    """It has found the mentions of so many documents."""
    thresholds: dict[Kind, float] = field(default_factory=dict)
    """A reader's chains were made with these."""


@dataclass(frozen=True)
class KnownRecord:
    """Describes the user's table of entities. A run without one has no rows."""

    fingerprint: str = ""
    rows: int = 0
    place: str | None = None
    """It was read from this file."""


@dataclass(frozen=True)
class TopicsRecord:
    source: str
    count: int = 0
    """So many topics have a mention."""


@dataclass(frozen=True)
class NearestRecord:
    """Counts the topics in which not all pairs were scored, and names the largest."""

    topics: int = 0
    largest: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ScoredRecord:
    sentences: int = 0
    copies: int = 0
    sentence_pairs: int = 0
    mention_pairs: int = 0


@dataclass(frozen=True)
class Counts:
    mentions: int = 0
    clusters: int = 0
    cross_document_clusters: int = 0


@dataclass(frozen=True)
class Increment:
    """Records one command that changed the run. What does not apply to that command is None, and is not stored."""

    command: Literal["resolve", "add", "remove", "correct"]
    number: int = 0
    time: str | None = None
    pairedrl: str | None = None
    """Versions before 0.3.0 did not record themselves here."""
    upgraded_from: int | None = None
    input: str | None = None
    documents: int | None = None
    replaced: int | None = None
    brought_back: int | None = None
    """So many of the added documents are new versions, and so many had been removed."""
    dated: int | None = None
    in_known_topics: int | None = None
    new_topics: int | None = None
    mentions: int | None = None
    in_known_clusters: int | None = None
    given: int | None = None
    taken_back: int | None = None
    known_entities: int | None = None
    """The increment gave the run a table of entities with so many rows."""
    retired: int | None = None
    seconds: float | None = None
    stage_seconds: dict[str, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = RUN_FORMAT
    pairedrl: str = __version__
    fingerprint: str = ""
    """This names the result as it is now."""
    base_fingerprint: str = ""
    """This names the result of the last `resolve`, which `add` and `correct` have built on."""
    input: InputRecord
    model: NetworkRecord
    detector: NetworkRecord | None = None
    reader: NetworkRecord | None = None
    config: ResolveConfig
    thresholds: dict[Kind, float]
    blend: BlendSettings | None = None
    score: str | None = None
    """This is the fingerprint of the reader's learnt score, if the run uses one."""
    precision: str
    date_order: DateOrder | None = None
    topics: TopicsRecord
    joined_topics: dict[str, str] = field(default_factory=dict)
    """Corrections of version 0.2.0 have joined each of these topics to another."""
    lent_events: dict[str, list[str]] = field(default_factory=dict)
    """Corrections have moved events of each of these topics to the others that it lists."""
    warnings: list[str] = field(default_factory=list)
    set_aside: int = 0
    dated: int = 0
    boilerplate: Amount = Amount()
    nearest: NearestRecord = NearestRecord()
    scored: ScoredRecord = ScoredRecord()
    role_coverage: dict[str, float] = field(default_factory=dict)
    counts: dict[Kind, Counts] = field(default_factory=dict)
    entities: int = 0
    known_entities: KnownRecord = KnownRecord()
    seconds: float = 0
    stage_seconds: dict[str, float] = field(default_factory=dict)
    increments: list[Increment] = field(default_factory=list)
    changes_from: int = 0
    """The run has the log of its changes since this increment."""
    added: list[str] = field(default_factory=list)
    """These parts of documents came by `add`, and stay in a repeated `resolve`."""
    parts: dict[str, list[str]] = field(default_factory=dict)
    """Each table has these files, by their names below the run's folder."""

    @property
    def mentions(self) -> int:
        return sum(each.mentions for each in self.counts.values())

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Manifest":
        return _ADAPTER.validate_python(stored)

    def to_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = _ADAPTER.dump_python(self, mode="json")
        increments = [{key: value for key, value in each.items() if value is not None} for each in stored["increments"]]
        return stored | {"increments": increments}


_ADAPTER = TypeAdapter(Manifest)
