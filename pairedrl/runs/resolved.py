"""A run as documents whose mentions carry their predicted clusters: what every export and `evaluate` start from."""

from dataclasses import dataclass
from typing import NamedTuple

from pairedrl.errors import InputError
from pairedrl.runs import Run
from pairedrl.schema import Document
from pairedrl.vocabulary import KINDS, Kind


class Placement(NamedTuple):
    topic_id: str
    cluster_id: str
    confidence: float | None


@dataclass(frozen=True)
class Resolved:
    documents: list[Document]
    placements: dict[tuple[str, str], Placement]
    """By document id and mention id."""

    @classmethod
    def of(cls, run: Run, kind: Kind | None = None) -> "Resolved":
        """The mentions that the run clustered, or those of one kind among them."""
        table = run.clusters().select(["doc_id", "mention_id", "kind", *Placement._fields])
        placements = {
            (document_id, mention_id): Placement(*placement)
            for document_id, mention_id, its_kind, *placement in zip(*table.to_pydict().values(), strict=True)
            if kind in (None, its_kind)
        }
        documents = []
        for document in run.documents():
            mentions = [
                mention.model_copy(update={"cluster": placement.cluster_id})
                for mention in document.mentions or []
                if (placement := placements.get((document.id, mention.id)))
            ]
            documents.append(document.model_copy(update={"mentions": mentions}))
        if lost := len(placements) - sum(len(document.mentions or []) for document in documents):
            raise InputError(f"{run.location}: {lost} clustered mentions are in none of its documents; resolve again")
        return cls(documents, placements)

    @property
    def kinds(self) -> list[Kind]:
        present = {mention.kind for document in self.documents for mention in document.mentions or []}
        return [kind for kind in KINDS if kind in present]
