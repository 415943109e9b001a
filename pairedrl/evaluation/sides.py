"""Reduces a key or a response to what scoring needs, whatever format it came in."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pairedrl.schema import Document, Mention
from pairedrl.storage import Location
from pairedrl.vocabulary import Kind, Span

_GENERATED_ID = re.compile(r"[0-9a-f]{12}-\d+")


class EmptyNode(NamedTuple):
    sentence: int
    id: str


class Zero(NamedTuple):
    """Holds the head of a mention that the text leaves unsaid, such as a dropped subject."""

    node: EmptyNode
    dependencies: frozenset[tuple[str, str]]
    """It holds each parent, with the relation to it."""


@dataclass(frozen=True)
class SideMention:
    span: Span | None
    """It counts characters from first to last, and is None if the file gives only token ids or only empty nodes."""
    cluster: Hashable | None
    """It is unique on its side within a kind. None is a singleton."""
    kind: Kind | None = None
    id: str | None = None
    type: str | None = None
    text: str | None = None
    """The formats that lack the document's text give this."""
    position: tuple[Hashable, ...] | None = None
    """It is in the format's terms: CoNLL token offsets, or .tbf token ids or pieces."""
    pieces: tuple[Span, ...] = ()
    """Only a discontinuous mention has them."""
    head: Span | None = None
    """It is None unless the file gives it."""
    empty_nodes: frozenset[EmptyNode] = frozenset()
    zero: Zero | None = None


@dataclass(frozen=True)
class SideDocument:
    id: str
    mentions: list[SideMention]
    text: str | None = None
    annotated: list[Span] | None = None
    scope: str = ""
    """In a key, the documents of one scope are scored together as one, and the scopes' counts are summed."""
    aliases: tuple[str, ...] = ()
    """The other side may know the document by these ids."""
    tokens: list[Span] = field(default_factory=list)
    """These are the words of CoNLL and CoNLL-U."""
    parents: list[int | None] = field(default_factory=list)
    """It has each token's parent, if the file has dependency trees."""
    is_named: bool = True
    """It is false if the id was made up from the text or from the file's name."""
    partly_labelled: Document | None = None
    """This is the document itself, if it is partly labelled."""

    def of_kind(self, kind: Kind | None) -> "SideDocument":
        """Keeps the mentions of one kind, and those whose format does not say their kind."""
        return replace(self, mentions=[mention for mention in self.mentions if mention.kind in (None, kind)])


@dataclass(frozen=True)
class Side:
    location: Location
    format: Literal["documents", "csv", "conll", "conllu", "tbf"]
    """A run and our own exports count as documents, so that they all score alike."""
    documents: list[SideDocument]
    warnings: list[str] = field(default_factory=list)

    @property
    def kinds(self) -> set[Kind]:
        """Returns the kinds of its mentions, or none for a format that does not say, such as CoNLL."""
        return {mention.kind for document in self.documents for mention in document.mentions if mention.kind}

    @cached_property
    def is_detailed(self) -> bool:
        """Tells whether it says more of any mention than where it starts and ends."""
        return any(mention.pieces or mention.head for document in self.documents for mention in document.mentions)


def _inside(value: Any, mention: Mention) -> Span | None:
    """Reads a span from `meta`. Users may put anything there, so only the shape that `convert` writes counts."""
    match value:
        case [int(start), int(end)] if mention.start <= start <= end <= mention.end:
            return start, end
    return None


def _side_mention(mention: Mention) -> SideMention:
    listed = mention.meta.get("pieces")
    pieces = [_inside(piece, mention) for piece in listed] if isinstance(listed, list) else []
    return SideMention(
        (mention.start, mention.end),
        mention.cluster or None,
        mention.kind,
        mention.id,
        mention.type,
        pieces=tuple(filter(None, pieces)) if all(pieces) else (),
        head=_inside(mention.meta.get("head"), mention),
    )


def side_documents(documents: Iterable[Document]) -> list[SideDocument]:
    """Converts documents. One that has no `mentions` was never annotated, which is not the same as having none."""
    return [
        SideDocument(
            document.id,
            [_side_mention(mention) for mention in document.mentions or []],
            document.text,
            [] if document.mentions is None else document.annotated,
            is_named=not _GENERATED_ID.fullmatch(document.id),
            partly_labelled=document if document.partly_labelled else None,
        )
        for document in documents
    ]
