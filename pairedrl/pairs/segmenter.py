"""Cuts a document into segments, once, so that no later step truncates or searches for a mention."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pairedrl.model.segment import Segment
from pairedrl.schema import Document, Mention
from pairedrl.storage.hashing import key_of
from pairedrl.text.lemmas import head_lemma
from pairedrl.text.sentences import sentence_index, sentences_of
from pairedrl.text.subwords import Subwords, SubwordTokenizer, cut_points
from pairedrl.vocabulary import KINDS, ROLES, Kind, Span


class Placed(NamedTuple):
    """A segment with the characters and mentions that it stands for."""

    segment: Segment
    span: Span
    mentions: list[Mention]


class _Piece(NamedTuple):
    span: Span
    ids: np.ndarray
    mentions: list[Mention]
    spans: list[list[Span]]
    lemmas: list[int]


def _token_spans(piece: Subwords, mention: Mention) -> list[Span]:
    trigger = piece.covering((mention.start, mention.end))
    if trigger[0] == trigger[1] and len(piece):
        # A mention of blank or invisible characters reads the subword beside it.
        beside = min(trigger[0], len(piece) - 1)
        trigger = (beside, beside + 1)
    return [trigger, *(piece.covering(mention.arguments.get(role, (0, 0))) for role in ROLES)]


def _lemma(text: str, mention: Mention) -> int:
    return key_of(head_lemma(text, (mention.start, mention.end)))


class Segmenter:
    """With no tokenizer it serves the baseline: each mention is a segment whose one token is its head lemma.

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

    def _pieces(self, text: str, sentence: Span, mentions: list[Mention]) -> Iterator[_Piece]:
        if self._tokenizer is None:
            for mention in mentions:
                lemma = np.array([_lemma(text, mention)], np.int64)
                yield _Piece(sentence, lemma, [mention], [[(0, 1), *[(0, 0)] * len(ROLES)]], [0])
            return
        subwords = self._tokenizer.encode(text, sentence)
        cuts = cut_points(subwords.opens_word, self._limit)
        held = defaultdict(list)
        for mention in mentions:
            first = subwords.covering((mention.start, mention.end))[0]
            held[min(bisect_right(cuts, first), len(cuts) - 1) - 1].append(mention)
        for number, (start, end) in enumerate(pairwise(cuts)):
            piece = subwords[start:end]
            span = (int(piece.starts[0]), int(piece.ends[-1])) if len(cuts) > 2 else sentence
            lemmas = [_lemma(text, each) if self._lemmas else 0 for each in held[number]]
            yield _Piece(span, piece.ids, held[number], [_token_spans(piece, each) for each in held[number]], lemmas)

    def __call__(self, document: Document) -> list[Placed]:
        """The segments that hold a mention. A mention belongs where it starts, and is clipped to that segment."""
        sentences = sentences_of(document)
        by_sentence = defaultdict(list)
        counts: Counter[Kind] = Counter()
        ranks = {}
        for mention in sorted(document.mentions or [], key=lambda each: (each.start, each.end, each.id)):
            if mention.kind in self._kinds:
                by_sentence[sentence_index(sentences, (mention.start, mention.end))].append(mention)
                ranks[mention.id] = counts[mention.kind]
                counts[mention.kind] += 1
        pieces = (
            piece
            for number, sentence in enumerate(sentences)
            for piece in (self._pieces(document.text, sentence, by_sentence[number]) if by_sentence[number] else [None])
        )
        return [
            _place(document.id, index, piece, ranks) for index, piece in enumerate(pieces) if piece and piece.mentions
        ]


def _place(doc_id: str, index: int, piece: _Piece, ranks: dict[str, int]) -> Placed:
    keys = [key_of(doc_id, mention.id) for mention in piece.mentions]
    labels = [
        key if mention.cluster is None else key_of("gold", mention.kind, mention.cluster)
        for key, mention in zip(keys, piece.mentions, strict=True)
    ]
    kinds = [KINDS.index(mention.kind) for mention in piece.mentions]
    places = [ranks[mention.id] for mention in piece.mentions]
    columns = (piece.ids, keys, kinds, places, piece.spans, labels, piece.lemmas)
    return Placed(Segment(doc_id, index, *(np.array(each, np.int64) for each in columns)), piece.span, piece.mentions)
