"""Notes what each document says of its events, so that the tables can follow the clusters without reading it again."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa

from pairedrl.answers.actors import Entity, actors_of, filling
from pairedrl.answers.tables import NOTES
from pairedrl.answers.times import date_in
from pairedrl.answers.titles import title_of
from pairedrl.clusters.labels import is_pronoun
from pairedrl.documents.dates import date_of
from pairedrl.documents.tables import rows_by, rows_of, table_of
from pairedrl.text.lemmas import head_lemma
from pairedrl.vocabulary import DateOrder, Span

_CONTEXT = 300
"""Of a longer sentence, so many characters are kept on each side of the mention."""
_SAYING = frozenset(
    {"say", "tell", "accord", "state", "report", "comment", "remark", "explain", "quote", "note", "add"}
)


@lru_cache(1 << 14)
def is_speech(wording: str, type: str | None) -> bool:
    """The reader and ECB+ have a type for it. Only a mention without a type goes by its word."""
    if type:
        return type == "speech" or "REPORTING" in type.upper()
    return head_lemma(wording, (0, len(wording))) in _SAYING


def _around(text: str, sentence: Span, event: Span) -> str:
    start, end = max(sentence[0], event[0] - _CONTEXT), min(sentence[1], min(event[1], event[0] + _CONTEXT) + _CONTEXT)
    words = text[start:end].split()
    if start > sentence[0]:
        words[:1] = ["…"]
    if end < sentence[1]:
        words[-1:] = ["…"]
    return " ".join(words)


def _by_sentence(text: str, sentences: Sequence[Span], mentions: Sequence[Any]) -> dict[Span, list[Any]]:
    """The text between two sentences counts as one."""
    bounds, grouped = sorted({0, len(text)}.union(*sentences)), defaultdict(list)
    for mention in mentions:
        at = bisect_right(bounds, mention[2])
        grouped[bounds[at - 1], bounds[at]].append(mention)
    return grouped


def _noted(
    text: str, written: str | None, sentence: Span, mentions: Sequence[Any], arguments: Mapping[int, Any]
) -> Iterator[tuple[Any, ...]]:
    entities = [Entity(*each[1:5]) for each in mentions if each[5] == "entity"]
    for key, mention_id, start, end, type, kind in mentions:
        if kind == "event":
            event, roles = (start, end), {role: (first, last) for role, first, last in arguments.get(key, ())}
            day = date_in(text, sentence, event, roles["time"], written) if "time" in roles else None
            place = None
            if where := roles.get("loc"):
                filler = filling(where, entities)
                place = " ".join(text[slice(*(filler[1:3] if filler else where))][:_CONTEXT].split())
            yield (
                mention_id,
                _around(text, (sentence[0], max(sentence[1], end)), event),
                day,
                place if place and not is_pronoun(place) else None,
                actors_of(text, event, roles, entities),
                is_speech(text[start:end][:_CONTEXT], type),
            )


def notes_of(tables: Mapping[str, pa.Table], topics: Sequence[str], order: DateOrder | None) -> pa.Table:
    """`tables` are those of one part of the documents, and `topics` has the topic of each document in it."""
    sentences = rows_by(tables["sentences"], "doc_id", "start", "end")
    mentions = rows_by(tables["mentions"], "doc_id", "key", "mention_id", "start", "end", "type", "kind")
    arguments, rows = rows_by(tables["arguments"], "key", "role", "start", "end"), []
    for topic, (doc_id, text, dumped) in zip(
        topics, rows_of(tables["documents"], "doc_id", "text", "meta"), strict=True
    ):
        meta = json.loads(dumped) if dumped else {}
        written, grouped = date_of(meta, order), _by_sentence(text, sentences[doc_id], mentions[doc_id])
        # Boilerplate has no mentions, so it gives no title.
        title = title_of(text, meta, sorted(grouped) or sentences[doc_id])
        rows.append((topic, doc_id, None, title, written, None, None, None))
        for sentence, own in grouped.items():
            rows += [(topic, doc_id, *note) for note in _noted(text, written, sentence, own, arguments)]
    return table_of(rows, NOTES)
