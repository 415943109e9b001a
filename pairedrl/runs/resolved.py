"""A run as documents whose mentions carry their predicted clusters: what every export and `evaluate` start from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from pydantic_core import to_json

from pairedrl.errors import InputError
from pairedrl.runs.by_document import ByDocument
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage.tables import rows_of
from pairedrl.vocabulary import Kind


class Placement(NamedTuple):
    topic_id: str
    cluster_id: str
    confidence: float | None
    entity_id: str | None = None


class Placements(ByDocument):
    """The mentions that a run clustered, or those of one kind among them, in their documents."""

    def documents(self) -> Iterator[tuple[Document, dict[str, Placement]]]:
        """One at a time, each with its placements by mention id."""
        lost, documents, columns = self.mentions, self._run.documents(), ("mention_id", *Placement._fields)
        for ids, batch in self.batches(columns):
            for document in islice(documents, len(ids)):
                placed = {name: Placement(*rest) for name, *rest in rows_of(batch.of(document.id), *columns)}
                mentions = [
                    mention.model_copy(update={"cluster": placed[mention.id].cluster_id})
                    for mention in document.mentions or []
                    if mention.id in placed
                ]
                lost -= len(mentions)
                yield document.model_copy(update={"mentions": mentions}), placed
        if lost:
            place = self._run.location
            raise InputError(f"{place}: {lost} clustered mentions are in none of its documents; resolve again")


def json_line(document: Document, entities: Mapping[str, str | None]) -> bytes:
    """As `Document.to_json`, with an `entity_id` for the mentions that have one. `entities` are by their ids."""
    record = document.model_dump(exclude_defaults=True)
    for mention in record.get("mentions", ()):
        if entity := entities.get(mention["id"]):
            mention["entity_id"] = entity
    return to_json(record, inf_nan_mode="null") + b"\n"


@dataclass(frozen=True)
class Resolved:
    """All of it in memory."""

    documents: list[Document]
    placements: dict[tuple[str, str], Placement]
    """By document id and mention id."""

    @classmethod
    def of(cls, run: Run, kind: Kind | None = None) -> "Resolved":
        found = list(Placements(run, kind).documents())
        placements = {(document.id, name): each for document, placed in found for name, each in placed.items()}
        return cls([document for document, _ in found], placements)
