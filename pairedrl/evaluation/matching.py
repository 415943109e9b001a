"""Matches the key's and the response's mentions within one document."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from pairedrl.errors import InputError
from pairedrl.evaluation.offsets import SpanMap, visible
from pairedrl.evaluation.sides import Side, SideDocument, SideMention
from pairedrl.text.tokens import trimmed
from pairedrl.vocabulary import Span


class Twins(NamedTuple):
    """One mention, on the sides that have it."""

    key: SideMention | None
    response: SideMention | None


@dataclass(frozen=True)
class Matching:
    twins: list[Twins]
    repeats: list[SideMention]
    """Response mentions left out because CoNLL marks their span more than once."""
    unannotated: list[SideMention]
    """Response mentions left out because the key says nothing about their part of the text."""
    by_position_only: bool
    """Two CoNLL documents have neither the same text nor the same length."""


class _Placed(NamedTuple):
    place: Hashable | None
    """Equal on both sides for the same words; None matches nothing."""
    span: Span | None
    """In the key's offsets."""
    mention: SideMention


def _plain(label: str | None) -> str:
    """`Conflict_Attack`, `Conflict.Attack` and `conflictattack` are one type."""
    return "".join(filter(str.isalnum, label or "")).lower()


def _by_position(document: SideDocument) -> list[_Placed]:
    return [_Placed(mention.position, mention.span, mention) for mention in document.mentions]


def _by_span(document: SideDocument, carry: Callable[[Span], Span | None]) -> list[_Placed]:
    spans = [mention.span and carry(mention.span) for mention in document.mentions]
    return [_Placed(span, span, mention) for span, mention in zip(spans, document.mentions, strict=True)]


def _counts_token_ids(document: SideDocument) -> bool:
    return any(isinstance(part, str) for mention in document.mentions for part in mention.position or ())


def _require_offsets(side: Side, document: SideDocument, text: str | None, *, joined_tokens: bool) -> None:
    """A file without the text must give character offsets, and they must point at the words that it quotes."""
    if any(mention.span is None for mention in document.mentions):
        raise InputError(
            f"{side.location}: counts token ids where the other side counts characters; "
            f"put {document.id}.tab beside it, or in a tkn folder there"
        )
    if text is None:
        return
    whole = [each for each in document.mentions if len(each.position or ()) < 2]
    quoted = [(each.text, each.span) for each in whole if each.text and each.span]
    wrong = [(words, span) for words, span in quoted if visible(words) != visible(text[slice(*span)])]
    # Against a real text a few odd quotations are the file's own slips; against joined tokens they show a drift.
    if len(wrong) > (0 if joined_tokens else max(1, len(quoted) / 2)):
        words, span = wrong[0]
        raise InputError(
            f"{side.location}, document {document.id!r}: its offsets count another text than the other side's "
            f"({list(span)} is {text[slice(*span)]!r} there, not {words!r}); use a form that holds the text: "
            "a run, documents or CoNLL"
        )


def _place(
    key_side: Side, key: SideDocument, response_side: Side, response: SideDocument
) -> tuple[list[_Placed], list[_Placed], bool]:
    """Both sides' mentions in common terms, and whether that took bare token positions on trust."""
    text = key.text if key.text is not None else response.text

    def trim(span: Span) -> Span:
        return trimmed(text or "", span) or span

    formats = {key_side.format, response_side.format}
    if formats == {"tbf"} and _counts_token_ids(key) == _counts_token_ids(response) or not response.mentions:
        return _by_position(key), _by_position(response), False
    if key.text is None or response.text is None:
        for side, document in ((key_side, key), (response_side, response)):
            if document.text is None and key.mentions:
                _require_offsets(side, document, text, joined_tokens="conll" in formats)
        return _by_span(key, trim), _by_span(response, trim), False
    if formats == {"conll"} and key.tokens == response.tokens:
        respaced = key.text.split() != response.text.split() and visible(key.text) == visible(response.text)
        if not respaced:
            return _by_position(key), _by_position(response), False
    if key.text == response.text:
        return _by_span(key, trim), _by_span(response, trim), False
    carry = SpanMap(response.text, key.text)
    if carry.same_text:
        return _by_span(key, trim), _by_span(response, carry), False
    if formats == {"conll"}:
        return _by_position(key), _by_position(response), True
    raise InputError(
        f"{response_side.location}: the text of document {response.id!r} is not the one in {key_side.location}"
    )


def _match(key: list[SideMention], response: list[SideMention], *, typed: bool) -> Iterator[tuple[int, int]]:
    """Match the mentions of one span: those with the same id, then with the same type, then the rest in order."""

    def same_type(a: SideMention, b: SideMention) -> bool:
        return _plain(a.type) == _plain(b.type)

    def allowed(a: SideMention, b: SideMention) -> bool:
        return not (typed and a.type and b.type) or same_type(a, b)

    def same_id(a: SideMention, b: SideMention) -> bool:
        return a.id is not None and a.id == b.id and allowed(a, b)

    free_key, free_response = list(range(len(key))), list(range(len(response)))
    for agree in (same_id, same_type, allowed):
        for i in list(free_key):
            if (j := next((j for j in free_response if agree(key[i], response[j])), None)) is not None:
                free_key.remove(i)
                free_response.remove(j)
                yield i, j


def _is_annotated(span: Span | None, ranges: list[Span] | None) -> bool:
    if ranges is None or span is None:
        return ranges != []
    return all(any(start <= offset < end for start, end in ranges) for offset in (span[0], span[1] - 1))


def match_mentions(key_side: Side, key: SideDocument, response_side: Side, response: SideDocument) -> Matching:
    """Both documents hold the mentions of one kind."""
    placed_key, placed_response, by_position_only = _place(key_side, key, response_side, response)
    groups: dict[Hashable, tuple[list[SideMention], list[_Placed]]] = defaultdict(lambda: ([], []))
    for each in placed_key:
        groups[each.place or object()][0].append(each.mention)
    for each in placed_response:
        groups[each.place or object()][1].append(each)
    matching = Matching([], [], [], by_position_only)
    for expected, found in groups.values():
        if response_side.format == "conll":
            room = max(len(expected), 1)
            matching.repeats.extend(each.mention for each in found[room:])
            found = found[:room]
        given = [each.mention for each in found]
        twin_of = dict(_match(expected, given, typed="tbf" in (key_side.format, response_side.format)))
        matching.twins.extend(
            Twins(each, given[twin_of[i]] if i in twin_of else None) for i, each in enumerate(expected)
        )
        for extra in (each for j, each in enumerate(found) if j not in twin_of.values()):
            if _is_annotated(extra.span, key.annotated):
                matching.twins.append(Twins(None, extra.mention))
            else:
                matching.unannotated.append(extra.mention)
    return matching


def of_kind(document: SideDocument, kind: str | None) -> SideDocument:
    """Mentions whose format does not say their kind are taken to be of the one asked for."""
    return replace(document, mentions=[mention for mention in document.mentions if mention.kind in (None, kind)])
