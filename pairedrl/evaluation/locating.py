"""States both sides' mentions of one document in common terms, so that equal positions mean the same words."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from pairedrl.errors import InputError
from pairedrl.evaluation.offsets import SpanMap, visible
from pairedrl.evaluation.sides import Side, SideDocument, SideMention
from pairedrl.text.tokens import trimmed
from pairedrl.vocabulary import Span

Carry = Callable[[Span], Span | None]
"""It converts a side's offsets to the common ones."""


class Located(NamedTuple):
    position: Hashable | None
    """It is equal on both sides for the same mention. None matches nothing."""
    mention: SideMention
    span: Span | None
    pieces: tuple[Span, ...]
    """There is one, unless the mention is discontinuous."""
    given_head: Span | None
    head: Hashable | None = None
    words: frozenset[Hashable] = frozenset()


@dataclass(frozen=True)
class BothSides:
    """Holds both sides' mentions of one document. All offsets count `text`, which is the key's if it has one."""

    key: list[Located]
    response: list[Located]
    text: str | None
    tokens: list[Span]
    parents: list[int | None]
    is_doubtful: bool
    """It is true if two tokenised documents have neither the same text nor the same length."""


def _counts_token_ids(document: SideDocument) -> bool:
    return any(isinstance(part, str) for mention in document.mentions for part in mention.position or ())


def _require_offsets(side: Side, document: SideDocument, text: str | None, *, joined_tokens: bool) -> None:
    """Raises unless a file without the text gives character offsets that point at the words that it quotes."""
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


def _token_for_token(key: SideDocument, response: SideDocument) -> Carry:
    pairs = [(mine, theirs) for mine, theirs in zip(response.tokens, key.tokens, strict=False) if mine[0] < mine[1]]
    starts, ends = ({mine[edge]: theirs[edge] for mine, theirs in pairs} for edge in (0, 1))
    return lambda span: (starts[span[0]], ends[span[1]]) if span[0] in starts and span[1] in ends else None


def _carry(
    key_side: Side, key: SideDocument, response_side: Side, response: SideDocument, trim: Carry
) -> tuple[Carry, bool]:
    """Returns how the response's offsets become the key's, and whether the format's positions decide instead."""
    formats = {key_side.format, response_side.format}
    if formats == {"tbf"} and _counts_token_ids(key) == _counts_token_ids(response) or not response.mentions:
        return trim, formats <= {"tbf", "conll"}
    if key.text is None or response.text is None:
        for side, document in ((key_side, key), (response_side, response)):
            if document.text is None and key.mentions:
                _require_offsets(side, document, key.text or response.text, joined_tokens="conll" in formats)
        return trim, False
    if formats <= {"conll", "conllu"} and len(key.tokens) == len(response.tokens):
        respaced = key.text.split() != response.text.split() and visible(key.text) == visible(response.text)
        if not respaced:
            return _token_for_token(key, response), formats == {"conll"}
    if key.text == response.text:
        return trim, False
    if (carry := SpanMap(response.text, key.text)).same_text:
        return carry, False
    if formats == {"conll"}:
        return _token_for_token(key, response), True
    raise InputError(
        f"{response_side.location}: the text of document {response.id!r} is not the one in {key_side.location}"
    )


def _joined(pieces: list[Span], text: str) -> tuple[Span, ...]:
    """Joins the pieces that have only white space between them."""
    joined: list[Span] = []
    for start, end in sorted(pieces):
        if joined and not text[joined[-1][1] : start].strip():
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return tuple(joined)


def _marks_gaps(side: Side, other: Side) -> bool:
    """Tells whether a side marks gaps. If not, it means a discontinuous mention by its first word and its last."""
    return side.format == "conllu" or side.is_detailed or (side.format, other.format) == ("documents", "conllu")


def locate(key_side: Side, key: SideDocument, response_side: Side, response: SideDocument) -> BothSides:
    text = key.text if key.text is not None else response.text
    by_pieces = text is not None and _marks_gaps(key_side, response_side) and _marks_gaps(response_side, key_side)

    def trim(span: Span) -> Span:
        return trimmed(text or "", span) or span

    carry, by_position = _carry(key_side, key, response_side, response, trim)

    def located(mention: SideMention, carry: Carry) -> Located:
        span = mention.span and carry(mention.span)
        pieces = _joined([each for each in map(carry, mention.pieces) if each], text) if text else ()
        pieces = (pieces or (span,)) if span else ()
        where = None if mention.span and not span else (pieces if by_pieces else span, mention.empty_nodes)
        head = mention.head and carry(mention.head)
        return Located(mention.position if by_position else where, mention, span, pieces, head)

    tokens, parents = key.tokens, key.parents
    if response.parents and not parents:
        tokens, parents = [], response.parents
        for token in response.tokens:
            tokens.append(carry(token) or (tokens[-1][1] if tokens else 0,) * 2)
    unlike = len(key.tokens) != len(response.tokens) and visible(key.text or "") != visible(response.text or "")
    is_doubtful = unlike and (by_position or key_side.format == response_side.format == "conllu")
    return BothSides(
        [located(mention, trim) for mention in key.mentions],
        [located(mention, carry) for mention in response.mentions],
        text,
        tokens,
        parents,
        is_doubtful=is_doubtful and bool(response.mentions),
    )
