"""Takes documents in: checks them all first, then stores them in parts and gives them sentences and arguments."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import pyarrow as pa

from pairedrl.arguments.annotate import add_arguments, open_source
from pairedrl.arguments.identity import source_identity
from pairedrl.arguments.source import RoleSource
from pairedrl.config import ArgumentSettings, InputSettings
from pairedrl.documents import Reading, documents_from_table, documents_to_table, read_documents, validate_documents
from pairedrl.errors import InputError
from pairedrl.schema import Document
from pairedrl.stages.stage import Executor, Receipt, Stage, Unit, commit, part_in, part_name, read_receipt
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.text.sentences import sentences_of
from pairedrl.vocabulary import ROLES, Kind
from pairedrl.weights.loaded import visible_device

_WORK_FORMAT = 3
"""Every stage's folder is named after this too. Raise it with any change to what a stage writes."""
_PART_DOCUMENTS = 256
_SHARES = 64
_AS_WRITTEN = InputSettings()


@dataclass(frozen=True)
class Corpus:
    """Documents in storage: one unit per part, weighted by its documents."""

    folder: Location
    units: list[Unit]
    fingerprint: str

    @property
    def size(self) -> int:
        return sum(unit.weight for unit in self.units)

    def shares(self) -> list[Unit]:
        """A bounded number of units, each naming some parts, for stages whose output is all read together."""
        step = max(-(-len(self.units) // _SHARES), 1)
        groups = (self.units[start : start + step] for start in range(0, len(self.units), step))
        return [Unit(held[0].name, [each.name for each in held], sum(each.weight for each in held)) for held in groups]

    def read(self, name: str) -> list[Document]:
        return documents_from_table(part_in(self.folder, name).read_table())

    def __iter__(self) -> Iterator[Document]:
        return (document for unit in self.units for document in self.read(unit.name))


def without_gold(document: Document) -> Document:
    mentions = document.mentions and [mention.model_copy(update={"cluster": None}) for mention in document.mentions]
    return document.model_copy(update={"mentions": mentions, "gold_topic": None, "gold_subtopic": None})


@dataclass
class Source:
    """An input that has been read once, in a stream, and found sound."""

    name: str
    read: Callable[[], Iterable[Document]]
    fingerprint: str = ""
    ids: list[str] = field(default_factory=list)
    digests: dict[int, str] = field(default_factory=dict)
    """By part, a hash of the input up to its end."""
    mentions: Counter[Kind] = field(default_factory=Counter)
    clustered: Counter[Kind] = field(default_factory=Counter)
    with_arguments: int = 0
    links_documents: bool = False
    lacking: dict[str, str] = field(default_factory=dict)
    """For `mentions`, `topic` and `gold_topic`, the first document that has none."""
    unmarked: int = 0
    """Documents whose mentions have yet to be found."""
    declared_empty: int = 0
    """Documents that have text, and `mentions: []`."""
    set_aside: list[str] = field(default_factory=list)
    """The error of each row that was skipped."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def check(cls, name: str, read: Callable[[], Iterable[Document]]) -> "Source":
        source, digest = cls(name, read), hashlib.sha256()
        homes: dict[tuple[Kind, str], str] = {}
        for document in read():
            if document.mentions is None and document.text.strip():
                source.unmarked += 1
                source.lacking.setdefault("mentions", document.id)
            source.declared_empty += document.mentions == [] and bool(document.text.strip())
            digest.update(document.to_json().encode())
            source.digests[len(source.ids) // _PART_DOCUMENTS] = digest.hexdigest()
            source.ids.append(document.id)
            for mention in document.mentions or []:
                source.mentions[mention.kind] += 1
                source.with_arguments += bool(mention.arguments)
                if mention.cluster is not None:
                    source.clustered[mention.kind] += 1
                    source.links_documents |= (
                        homes.setdefault((mention.kind, mention.cluster), document.id) != document.id
                    )
            if document.topic is None:
                source.lacking.setdefault("topic", document.id)
            if document.gold_topic is None and document.gold_subtopic is None:
                source.lacking.setdefault("gold_topic", document.id)
        source.fingerprint = fingerprint(digest.hexdigest())
        return source

    @classmethod
    def _read(cls, name: str, read: Callable[[Reading], Iterable[Document]], settings: InputSettings) -> "Source":
        errors: list[str] = []
        notes: list[str] = []
        reading = Reading(settings.text_column, settings.id_column, errors.append, notes.append)
        source = cls.check(name, lambda: read(reading if settings.skip_invalid else replace(reading, set_aside=None)))
        if errors and not source.ids:
            raise InputError(f"{name}: nothing in it is valid; the first fault is {errors[0]}")
        source.set_aside, source.notes = list(errors), list(dict.fromkeys(notes))
        return source

    @classmethod
    def open(cls, path: str, *, gold: bool, settings: InputSettings = _AS_WRITTEN) -> "Source":
        def read(reading: Reading) -> Iterable[Document]:
            return read_documents(path, reading) if gold else map(without_gold, read_documents(path, reading))

        return cls._read(path, read, settings)

    @classmethod
    def of_records(
        cls, name: str, records: Callable[[], Iterable[tuple[str, Any]]], settings: InputSettings
    ) -> "Source":
        return cls._read(name, lambda reading: map(without_gold, validate_documents(records(), reading)), settings)

    def store(self, work: Location) -> Corpus:
        name = fingerprint(self.fingerprint, _WORK_FORMAT)
        folder = work / f"input-{name}"
        starts = range(0, len(self.ids), _PART_DOCUMENTS)
        units = [
            Unit(part_name(number), weight=min(_PART_DOCUMENTS, len(self.ids) - start))
            for number, start in enumerate(starts)
        ]
        if any(read_receipt(part_in(folder, unit.name)) is None for unit in units):
            documents, digest = iter(self.read()), hashlib.sha256()
            for number, unit in enumerate(units):
                table = documents_to_table(list(islice(documents, unit.weight)))
                digest.update("".join(table["document"].to_pylist()).encode())
                if digest.hexdigest() != self.digests[number]:
                    raise InputError(f"{self.name}: changed while the job was reading it; repeat the command")
                commit(part_in(folder, unit.name), table, {})
        return Corpus(folder, units, name)


@dataclass
class Annotate(Stage):
    corpus: Corpus
    arguments: ArgumentSettings | None
    title = "Reading sentences and arguments"
    noun = "documents"

    @property
    def holds_model(self) -> bool:
        return self.arguments is not None and self.arguments.source != "given"

    @property
    def can_use_gpu(self) -> bool:
        return self.arguments is not None and self.arguments.source == "labeller"

    @cached_property
    def _source(self) -> RoleSource | None:
        return open_source(self.arguments, str(visible_device())) if self.arguments and self.holds_model else None

    def close(self) -> None:
        if source := self.__dict__.pop("_source", None):
            source.close()

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        documents = [each.model_copy(update={"sentences": sentences_of(each)}) for each in self.corpus.read(unit.name)]
        if self.arguments and self._source:
            documents = add_arguments(documents, self._source, to_entities=self.arguments.map_to_entities)
        events = [mention for each in documents for mention in each.mentions or [] if mention.kind == "event"]
        roles = Counter(role for event in events for role in event.arguments)
        return documents_to_table(documents), {"events": len(events), "roles": roles}


def annotate(
    corpus: Corpus, arguments: ArgumentSettings | None, parent: Location, executor: Executor
) -> tuple[Corpus, dict[str, float]]:
    """The corpus with sentences and arguments, and the share of its events that have each role."""
    name = fingerprint(corpus.fingerprint, arguments and source_identity(arguments))
    stage = Annotate(parent / f"annotated-{name}", corpus, arguments)
    try:
        receipts = executor.run(stage, corpus.units)
    finally:
        stage.close()
    roles: Counter[str] = sum((Counter(receipt["roles"]) for receipt in receipts), Counter())
    events = sum(receipt["events"] for receipt in receipts)
    coverage: dict[str, float] = {role: roles[role] / events for role in ROLES} if arguments and events else {}
    return replace(corpus, folder=stage.folder, fingerprint=name), coverage
