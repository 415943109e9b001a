"""Notes what each document says of its events, so that the tables can follow the clusters without reading it again."""

import json
import re
import textwrap
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa

from pairedrl.documents.dates import date_of
from pairedrl.documents.formats.columns import given_title
from pairedrl.mentions.actors import Phrase, actors_in, filling, is_preposition
from pairedrl.mentions.time_argument import date_in
from pairedrl.storage.tables import rows_by, rows_of, table_of
from pairedrl.text.english.pronouns import is_pronoun
from pairedrl.text.lemmas import head_lemma
from pairedrl.vocabulary import DateOrder, Span

NOTES = pa.schema(
    dict.fromkeys(["topic_id", "doc_id", "mention_id", "text", "date", "place"], pa.string())
    | {"actors": pa.list_(pa.string()), "borrowed": pa.bool_(), "is_speech": pa.bool_()}
)
"""A row has all that a document says of one event mention: its sentence, and the ids of the mentions that take part.
A row without a `mention_id` has the document's title and date. `topic_id` is the topic that it was given, whatever a
correction has joined that to, so a note never changes."""
_CONTEXT = 300
"""Of a longer sentence, so many characters are kept on each side of the mention."""
_SAYING = {"say", "tell", "accord", "state", "report", "comment", "remark", "explain", "quote", "note", "add"}
_LONGEST_TITLE = 140
_LINE = re.compile(r"\S[^\n]*")


@lru_cache(1 << 14)
def is_speech(wording: str, type: str | None) -> bool:
    """Tells an event of saying by the type that the reader or ECB+ gives it, or by its word if it has no type."""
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


def _by_sentence(text: str, sentences: Sequence[Span], phrases: Iterable[Phrase]) -> dict[Span, list[Phrase]]:
    """Groups the mentions by their sentence. The text between two sentences counts as one."""
    bounds, grouped = sorted({0, len(text)}.union(*sentences)), defaultdict(list)
    for phrase in phrases:
        at = bisect_right(bounds, phrase.start)
        grouped[bounds[at - 1], bounds[at]].append(phrase)
    return grouped


def _place(text: str, event: Phrase, phrases: Sequence[Phrase]) -> str | None:
    if not (span := event.arguments.get("loc")):
        return None
    start, end = filler[1:3] if (filler := filling(span, phrases)) else span
    words = " ".join(text[start:end][:_CONTEXT].split())
    return None if is_pronoun(words) else words


def _noted(text: str, written: str | None, sentence: Span, phrases: Sequence[Phrase]) -> Iterator[tuple[Any, ...]]:
    if not (events := [each for each in phrases if each.kind == "event"]):
        return
    actors = actors_in(text, sentence[0], phrases)
    for event in events:
        span, wording = (event.start, event.end), text[event.start : min(event.end, event.start + _CONTEXT)]
        time = None if is_preposition(wording) else event.arguments.get("time")
        yield (
            event.mention_id,
            _around(text, (sentence[0], max(sentence[1], event.end)), span),
            time and date_in(text, sentence, span, time, written),
            _place(text, event, phrases),
            *actors[event.mention_id],
            is_speech(wording, event.type),
        )


def notes_of(tables: Mapping[str, pa.Table], topics: Sequence[str], order: DateOrder | None) -> pa.Table:
    """Returns the notes of one part of the documents, from that part's `tables` and the topic of each document."""
    sentences = rows_by(tables["sentences"], "doc_id", "start", "end")
    mentions = rows_by(tables["mentions"], "doc_id", "key", "mention_id", "start", "end", "type", "kind")
    arguments = rows_by(tables["arguments"], "key", "role", "start", "end")
    rows: list[tuple[Any, ...]] = []
    documents = rows_of(tables["documents"], "doc_id", "text", "meta")
    for topic, (doc_id, text, dumped) in zip(topics, documents, strict=True):
        meta = json.loads(dumped) if dumped else {}
        phrases = (
            Phrase._make([*rest, {role: (start, end) for role, start, end in arguments.get(key, ())}])
            for key, *rest in mentions[doc_id]
        )
        written, grouped = date_of(meta, order), _by_sentence(text, sentences[doc_id], phrases)
        # Boilerplate has no mentions, so it gives no title.
        title = title_of(text, meta, sorted(grouped) or sentences[doc_id])
        rows.append((topic, doc_id, None, title, written, None, None, None, None))
        for sentence, inside in grouped.items():
            rows += [(topic, doc_id, *note) for note in _noted(text, written, sentence, inside)]
    return table_of(rows, NOTES)


def _shortened(text: str) -> str:
    words = " ".join(text[: 4 * _LONGEST_TITLE].split())
    return words if len(words) <= _LONGEST_TITLE else (textwrap.wrap(words, _LONGEST_TITLE - 1)[0] + "…")


def title_of(text: str, meta: Mapping[str, Any], sentences: Sequence[Span]) -> str | None:
    """Returns the given title, or the first sentence with the rest of its line if that is as short as a headline."""
    if title := given_title(meta):
        return _shortened(title)
    start, end = sentences[0] if sentences else (0, 0)
    if not (line := _LINE.search(text, start)):
        return None
    is_headline = len(line[0]) <= _LONGEST_TITLE and end <= line.end() < len(text.rstrip())
    return _shortened(line[0] if is_headline or end <= line.start() else text[line.start() : end])
