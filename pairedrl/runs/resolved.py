"""Reads a run as documents whose mentions carry their predicted clusters. Every export and `evaluate` start here."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from pydantic_core import to_json

from pairedrl.errors import InputError
from pairedrl.runs.by_document import ByDocument
from pairedrl.schema import Document
from pairedrl.storage.tables import rows_of


class Placement(NamedTuple):
    topic_id: str
    cluster_id: str
    confidence: float | None
    entity_id: str | None = None


class Placements(ByDocument):
    """Puts the mentions that a run clustered, or those of one kind among them, back into their documents."""

    def documents(self) -> Iterator[tuple[Document, dict[str, Placement]]]:
        """Yields one document at a time, with the topic, cluster and entity of each mention by its id."""
        lost, documents, columns = self.mentions, self._run.documents(), ("mention_id", *Placement._fields)
        for ids, batch in self.batches(columns):
            for document in islice(documents, len(ids)):
                by_id = {name: Placement(*rest) for name, *rest in rows_of(batch.of(document.id), *columns)}
                mentions = [
                    mention.model_copy(update={"cluster": by_id[mention.id].cluster_id})
                    for mention in document.mentions or []
                    if mention.id in by_id
                ]
                lost -= len(mentions)
                yield document.model_copy(update={"mentions": mentions}), by_id
        if lost:
            where = self._run.location
            raise InputError(f"{where}: {lost} clustered mentions are in none of its documents; resolve again")


def json_line(document: Document, entities: Mapping[str, str | None]) -> bytes:
    """Writes a document as `Document.to_json` does, and adds the `entity_id` that `entities` has for a mention's id."""
    record = document.model_dump(exclude_defaults=True)
    for mention in record.get("mentions", ()):
        if entity := entities.get(mention["id"]):
            mention["entity_id"] = entity
    return to_json(record, inf_nan_mode="null") + b"\n"
