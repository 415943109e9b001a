"""A key or a response, reduced to what scoring needs whatever format it came in."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.vocabulary import Kind, Span


@dataclass(frozen=True)
class SideMention:
    span: Span | None
    """Characters, from first to last. None where the file gives only token ids."""
    cluster: Hashable | None
    """Unique on its side within a kind. None is a singleton."""
    kind: Kind | None = None
    id: str | None = None
    type: str | None = None
    text: str | None = None
    """Given by the formats that lack the document's text."""
    position: tuple[Hashable, ...] | None = None
    """In the format's own terms: CoNLL token offsets, or .tbf token ids or pieces."""


@dataclass(frozen=True)
class SideDocument:
    id: str
    mentions: list[SideMention]
    text: str | None = None
    annotated: list[Span] | None = None
    scope: str = ""
    """In a key, the documents of one scope are scored together as one, and the scopes' counts are summed."""
    aliases: tuple[str, ...] = ()
    """Other ids that the other side may know it by."""
    tokens: int | None = None
    """The number of CoNLL rows."""


@dataclass(frozen=True)
class Side:
    location: Location
    format: Literal["documents", "csv", "conll", "tbf"]
    """A run and our own exports count as documents, so that they all score alike."""
    documents: list[SideDocument]
    warnings: list[str] = field(default_factory=list)

    @property
    def kinds(self) -> set[Kind]:
        """Empty for CoNLL, which does not say."""
        return {mention.kind for document in self.documents for mention in document.mentions if mention.kind}


def side_documents(documents: Iterable[Document]) -> list[SideDocument]:
    """A document that has no `mentions` was never annotated, which is not the same as having none."""
    return [
        SideDocument(
            document.id,
            [
                SideMention(
                    (mention.start, mention.end), mention.cluster or None, mention.kind, mention.id, mention.type
                )
                for mention in document.mentions or []
            ],
            document.text,
            [] if document.mentions is None else document.annotated,
        )
        for document in documents
    ]
