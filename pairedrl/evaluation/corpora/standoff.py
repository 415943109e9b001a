"""Reads annotation that is kept apart from a marked-up text and tied to it by character offsets, as in KBP and ACE."""

import html
import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import Corpus, mention_fields
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import read_text
from pairedrl.text.sentences import split_sentences
from pairedrl.text.tokens import trimmed
from pairedrl.vocabulary import Kind, Role, Span

_TAG = re.compile(r"""<(?P<name>[/?!]?[A-Za-z][\w:-]*)(?:"[^"<]*"|[^<>])*+>""")
_INLINE_TAGS = frozenset({"a", "/a", "img", "/img"})
_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")
# Other roles (giver, recipient, entity, origin, ...) take a position that depends on the trigger's word.
_PLAIN_ROLES: dict[str, Role] = {
    "agent": "arg0",
    "attacker": "arg0",
    "victim": "arg1",
    "target": "arg1",
    "defendant": "arg1",
    "artifact": "arg1",
    "thing": "arg1",
    "place": "loc",
    "time": "time",
    "time-within": "time",
}


class Quoted(NamedTuple):
    """Holds a span, with the words that the annotation says are there."""

    span: Span
    words: str


@dataclass(frozen=True)
class Annotation:
    id: str
    kind: Kind
    quoted: Quoted
    type: str | None
    cluster: str | None
    """The label is local to the document."""
    arguments: list[tuple[str, Span]] = field(default_factory=list)
    """They have the corpus's names for roles."""
    meta: dict[str, Any] = field(default_factory=dict)


def _comparable(words: str) -> str:
    return "".join(html.unescape(words).split())


def _misquoted(text: str, annotations: list[Annotation]) -> list[Annotation]:
    def fits(each: Annotation) -> bool:
        found = " ".join(text[start:end] for start, end in each.meta.get("pieces", [each.quoted.span]))
        # Some .tbf files list the words of a discontinuous mention out of order.
        same = sorted(found.split()) == sorted(each.quoted.words.split())
        return same or not each.quoted.words or _comparable(found) == _comparable(each.quoted.words)

    return [each for each in annotations if not fits(each)]


def _without_tags(raw: str) -> tuple[str, list[int]]:
    """Returns the text with its tags deleted, and the offsets at which they stood."""
    cuts, removed = [], 0
    for tag in _TAG.finditer(raw):
        cuts.append(tag.start() - removed)
        removed += len(tag[0])
    return _TAG.sub("", raw), cuts


def _blank_tags(raw: str, annotations: list[Annotation]) -> tuple[str, list[int]]:
    """Replaces tags by spaces, except for mentions inside one, such as the author of a post."""
    characters = list(raw)
    cuts: list[int] = []
    spans = [each.quoted.span for each in annotations]
    for tag in _TAG.finditer(raw):
        characters[tag.start() : tag.end()] = " " * len(tag[0])
        for start, end in spans:
            if tag.start() < start and end < tag.end():
                characters[start:end] = raw[start:end]
        if tag["name"].lower() not in _INLINE_TAGS:
            cuts += tag.span()
    return "".join(characters), cuts


def _sentences(text: str, cuts: list[int]) -> list[Span]:
    """Splits sentences. Tags and blank lines end one, but a single line break does not: newswire is wrapped."""
    cuts = sorted({0, len(text), *cuts, *(match.start() for match in _PARAGRAPH_BREAK.finditer(text))})
    unwrapped = re.sub(r"[\r\n]", " ", text)
    blocks = pairwise(cuts)
    return [
        (left + start, left + end) for left, right in blocks for start, end in split_sentences(unwrapped[left:right])
    ]


def _arguments(where: str, text: str, annotation: Annotation, corpus: Corpus) -> dict[Role, Span]:
    """Gives each of our roles the nearest argument that plainly has that role."""
    arguments: dict[Role, Span] = {}
    for name, span in sorted(annotation.arguments, key=lambda each: abs(each[1][0] - annotation.quoted.span[0])):
        is_arrested = name.lower() == "person" and (annotation.type or "").lower().startswith("justice")
        if role := "arg1" if is_arrested else _PLAIN_ROLES.get(name.lower()):
            arguments.setdefault(role, _visible(f"{where}, {name} of {annotation.id}", text, span))
    corpus.note("arguments with no plain role, kept only in meta.roles", len(annotation.arguments) - len(arguments))
    return arguments


def _visible(where: str, text: str, span: Span) -> Span:
    if span[1] > len(text) or not (visible := trimmed(text, span)):
        raise InputError(f"{where}: no word lies at {list(span)} in the source text of {len(text)} characters")
    return visible


def standoff_fields(
    where: str, document_id: str, location: Location, annotations: list[Annotation], corpus: Corpus, *, tags_count: bool
) -> dict[str, Any]:
    """Returns a document's fields. The corpus's offsets are kept, so that results can be scored against its keys."""
    raw = read_text(location)
    # A copy made on Windows may have gained carriage returns that the offsets do not count.
    readings = [(each, []) if tags_count else _without_tags(each) for each in (raw, raw.replace("\r\n", "\n"))]
    text, cuts = min(readings, key=lambda reading: len(_misquoted(reading[0], annotations)))
    if misquoted := _misquoted(text, annotations):
        (start, end), words = misquoted[0].quoted
        example = f"{where}, {misquoted[0].id}: expected {words!r} at [{start}, {end}], found {text[start:end]!r}"
        if 2 * len(misquoted) > len(annotations):
            raise InputError(f"{example}; is {location} the unchanged source text?")
        corpus.note(f"mentions kept at offsets that hold other words ({example})", len(misquoted))
    if tags_count:
        text, cuts = _blank_tags(text, annotations)
    mentions = []
    for each in sorted(annotations, key=lambda each: each.quoted.span):
        roles = [{"role": role, "start": start, "end": end} for role, (start, end) in each.arguments]
        meta = {key: value for key, value in (each.meta | {"roles": roles}).items() if value}
        span = _visible(f"{where}, {each.id}", text, each.quoted.span)
        cluster = each.cluster and f"{document_id}/{each.cluster}"
        arguments = _arguments(where, text, each, corpus)
        mentions.append(
            mention_fields(each.id, each.kind, span, type=each.type, cluster=cluster, arguments=arguments, meta=meta)
        )
    distinct = {(each.kind, each.quoted.span) for each in annotations}
    corpus.note("mentions on the span of another, kept", len(annotations) - len(distinct))
    return {"id": document_id, "text": text, "sentences": _sentences(text, cuts), "mentions": mentions}
