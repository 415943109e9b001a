"""Defines what every parser returns: documents by split, and counts of what could not be carried over as it stood."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from pairedrl.errors import InputError, describe
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.vocabulary import Kind, Span

SPLITS = ("train", "dev", "test")
UNSPLIT = "documents"


class Counts(NamedTuple):
    mentions: int
    clusters: int
    singletons: int


def count(documents: list[Document], kind: Kind) -> Counts:
    clusters = [each.cluster for document in documents for each in document.mentions or [] if each.kind == kind]
    sizes = Counter(clusters)
    alone = sizes.pop(None, 0)
    return Counts(len(clusters), len(sizes) + alone, sum(size == 1 for size in sizes.values()) + alone)


def mention_fields(mention_id: str, kind: Kind, span: Span, **rest: Any) -> dict[str, Any]:
    return {"id": mention_id, "kind": kind, "start": span[0], "end": span[1], **rest}


@dataclass(frozen=True)
class Labelling:
    """Supplies what a bracket format leaves unsaid: the kind of its mentions, and the reach of its labels."""

    kind: Kind = "entity"
    cross_document: bool = False

    def cluster(self, document_id: str, label: str) -> str:
        return label if self.cross_document else f"{document_id}/{label}"


@dataclass
class Corpus:
    splits: dict[str, list[Document]] = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)
    """It counts how often each thing was changed or left out, for the user to see."""
    origins: dict[str, str] = field(default_factory=dict)
    """It says where each document came from."""
    files: list[Location] = field(default_factory=list)
    """These are the files that were read, which no output may replace."""

    def add(self, where: object, split: str = UNSPLIT, **fields: Any) -> None:
        try:
            document = Document(**fields)
        except ValidationError as error:
            raise InputError(f"{where}: {describe(error)}") from error
        if document.id in self.origins:
            raise InputError(
                f"{where}: the document id {document.id!r} is already used in {self.origins[document.id]}; "
                "convert one copy of the corpus at a time"
            )
        self.origins[document.id] = str(where)
        self.splits.setdefault(split, []).append(document)

    @property
    def documents(self) -> list[Document]:
        return [document for documents in self.splits.values() for document in documents]

    def note(self, what: str, times: int = 1) -> None:
        if times:
            self.notes[what] += times
