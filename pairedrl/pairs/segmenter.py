"""Cuts documents into segments, once, so that no later step truncates or searches for a mention."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.documents.dates import date_of
from pairedrl.documents.tables import Tables
from pairedrl.model.segments import UNKNOWN
from pairedrl.pairs.table import SEGMENTS
from pairedrl.storage.hashing import key_of
from pairedrl.storage.tables import rows_by, rows_of, table_of
from pairedrl.text.lemmas import head_lemma
from pairedrl.text.sentences import sentence_index
from pairedrl.text.subwords import SubwordTokenizer, cut_points
from pairedrl.vocabulary import KINDS, ROLES, DateOrder, Kind, Span

_NO_ROLES = [0, 0] * len(ROLES)


class _Mention(NamedTuple):
    start: int
    end: int
    id: str
    key: int
    kind: Kind
    type: str | None
    antecedent: int | None
    score: int | None
    pronoun: bool | None
    name: str | None
    facts: str | None

    def listed(self, text: str, month: int | None, *, found: bool) -> tuple[Any, ...]:
        """Returns it as the column `mentions` holds it."""
        fields = self.key, KINDS.index(self.kind), self.id, self.start, self.end, text[self.start : self.end]
        naming = self.name, self.facts, month if self.kind == "entity" and self.name != "" else None
        return *fields, self.type, self.antecedent, self.score, not self.pronoun, *naming, found


class _Piece(NamedTuple):
    span: Span
    ids: list[int]
    starts: list[int]
    ends: list[int]
    mentions: list[_Mention]


def _covering(starts: Sequence[int], ends: Sequence[int], start: int, end: int) -> Span:
    """Returns the tokens that overlap a range of characters; an empty range if there are none."""
    first = bisect_right(ends, start)
    return first, max(first, bisect_left(starts, end))


def _role_spans(starts: Sequence[int], ends: Sequence[int], arguments: Sequence[tuple[str, int, int]]) -> list[int]:
    """Returns the first and the end token of each role in turn, from (role, start, end) in characters."""
    spans = {role: _covering(starts, ends, start, end) for role, start, end in arguments}
    return [edge for role in ROLES for edge in spans.get(role, (0, 0))]


def _trigger(piece: _Piece, mention: _Mention) -> Span:
    first, end = _covering(piece.starts, piece.ends, mention.start, mention.end)
    if first == end and piece.ids:  # A mention of blank or invisible characters reads the subword beside it.
        first = min(first, len(piece.ids) - 1)
        return first, first + 1
    return first, end


_key_of_lemma = lru_cache(1 << 16)(key_of)


def _lemma(text: str, mention: _Mention) -> int:
    return _key_of_lemma(head_lemma(text, (mention.start, mention.end)))


def _gold(mention: _Mention, clusters: Mapping[int, str | None]) -> int:
    if mention.key not in clusters:
        return mention.key
    return UNKNOWN if (cluster := clusters[mention.key]) is None else key_of("gold", mention.kind, cluster)


class Segmenter:
    """Cuts documents. With no tokenizer each mention is a segment whose one token is its head lemma, for the baseline.

    Mentions of one lemma are then copies of each other, so the baseline is exact whichever pairs are scored.
    """

    def __init__(
        self, tokenizer: SubwordTokenizer | None, max_length: int, kinds: Sequence[Kind], lemmas: bool = False
    ) -> None:
        self._tokenizer = tokenizer
        self._lemmas = lemmas
        self._kinds = kinds
        specials = len(tokenizer.template(2)) - 2 if tokenizer else 0
        self._limit = (max_length - specials) // 2

    def _pieces(self, text: str, sentence: Span, mentions: list[_Mention]) -> Iterator[_Piece]:
        if self._tokenizer is None:
            for each in mentions:
                yield _Piece(sentence, [_lemma(text, each)], [each.start], [each.end], [each])
            return
        subwords = self._tokenizer.encode(text, sentence)
        ids, starts, ends = subwords.ids.tolist(), subwords.starts.tolist(), subwords.ends.tolist()
        if len(cuts := cut_points(subwords.opens_word, self._limit)) == 2:
            yield _Piece(sentence, ids, starts, ends, mentions)
            return
        placed = defaultdict(list)
        for mention in mentions:
            placed[min(bisect_right(cuts, bisect_right(ends, mention.start)), len(cuts) - 1) - 1].append(mention)
        for number, (first, end) in enumerate(pairwise(cuts)):
            rows = slice(first, end)
            yield _Piece((starts[first], ends[end - 1]), ids[rows], starts[rows], ends[rows], placed[number])

    def _numbered(self, text: str, sentences: list[Span], mentions: list[_Mention]) -> Iterator[tuple[int, _Piece]]:
        """Yields the pieces that hold a mention. A mention belongs where it starts, and is clipped to that piece."""
        by_sentence = defaultdict(list)
        for mention in mentions:
            by_sentence[sentence_index(sentences, (mention.start, mention.end))].append(mention)
        pieces = (
            piece
            for number, sentence in enumerate(sentences)
            for piece in (self._pieces(text, sentence, by_sentence[number]) if number in by_sentence else [None])
        )
        return ((index, piece) for index, piece in enumerate(pieces) if piece and piece.mentions)

    def _spans(self, piece: _Piece, mentions: list[_Mention], arguments: Mapping[int, Any]) -> list[int]:
        spans: list[int] = []
        for mention in mentions:
            roles = self._tokenizer and arguments.get(mention.key)
            spans += _trigger(piece, mention)
            spans += _role_spans(piece.starts, piece.ends, roles) if roles else _NO_ROLES
        return spans

    def cut(self, tables: Tables, *, gold: bool = True, order: DateOrder | None = None) -> pa.Table:
        """Returns the segments of these documents. Only the sentences with a mention are tokenised.

        Without `gold` that column has zeros, which take no room. `order` decides the documents' doubtful dates.
        """
        sentences = rows_by(tables.sentences, "doc_id", "start", "end")
        mentions = rows_by(tables.mentions, "doc_id", "start", "end", "mention_id", *_Mention._fields[3:])
        arguments = rows_by(tables.arguments, "key", "role", "start", "end")
        clusters, rows = dict(rows_of(tables.gold, "key", "cluster")), []
        documents = rows_of(tables.documents, "doc_id", "text", "gold_subtopic", "meta", "has_mentions")
        for doc_id, text, subtopic, meta, is_given in documents:
            month = _month(meta and date_of(json.loads(meta), order))
            wanted = [each for each in map(_Mention._make, sorted(mentions[doc_id])) if each.kind in self._kinds]
            ranks, document = _ranks(wanted), key_of(doc_id)
            for index, piece in self._numbered(text, sentences[doc_id], wanted):
                inside = [each for each in piece.mentions if not each.pronoun]
                rows.append(
                    (
                        document,
                        index,
                        piece.ids,
                        [each.key for each in inside],
                        [KINDS.index(each.kind) for each in inside],
                        [ranks[each.key] for each in inside],
                        self._spans(piece, inside, arguments),
                        [_lemma(text, each) if self._lemmas else 0 for each in inside],
                        [_gold(each, clusters) if gold else 0 for each in inside],
                        [each.listed(text, month, found=not is_given) for each in piece.mentions],
                        doc_id,
                        subtopic or "",
                        *piece.span,
                    )
                )
        return table_of(rows, SEGMENTS)


def _month(date: str | None) -> int | None:
    return 12 * int(date[:4]) + int(date[5:7] or 6) - 1 if date else None


def _ranks(mentions: list[_Mention]) -> dict[int, int]:
    counts: Counter[Kind] = Counter()
    ranks = {}
    for mention in mentions:
        ranks[mention.key] = counts[mention.kind]
        counts[mention.kind] += 1
    return ranks
