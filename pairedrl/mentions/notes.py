"""Notes what each document says of its events, so that the tables can follow the clusters without reading it again."""

import json
import re
import textwrap
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.documents.dates import date_of
from pairedrl.documents.formats.columns import given_title
from pairedrl.documents.publishers import publisher_of, url_of
from pairedrl.documents.tables import CHANCES
from pairedrl.mentions.details import Details, actors, datings, is_likely
from pairedrl.storage.tables import looked_up, rows_by, rows_of, with_columns
from pairedrl.text.english.pronouns import is_pronoun
from pairedrl.text.lemmas import head_lemma
from pairedrl.vocabulary import EVENT_ROLES, DateOrder, Kind, Role, Span

_TEXT, _OFFSET = pa.string(), pa.int32()
_DATING = {"date": _TEXT, "chance": pa.uint8(), "start": _OFFSET, "end": _OFFSET, "in_sentence": pa.bool_()}
NOTES = pa.schema(
    dict.fromkeys(["topic_id", "doc_id", "mention_id", "text", "date", "source", "url", "place"], _TEXT)
    | {"increment": pa.int64()}
    | {"sentence": _OFFSET, "is_speech": pa.bool_(), "statuses": CHANCES, "ranks": CHANCES}
    | {"dates": pa.list_(pa.struct(_DATING)), "parts": pa.list_(pa.struct({"mention_id": _TEXT, "roles": CHANCES}))}
)
"""A row has all that a document says of one event mention: its sentence, and the chances of its status, rank and dates,
and of the parts that entity mentions take in it. A row without a `mention_id` has the document's title, date, source
and url. `topic_id` is its own topic, whatever a correction has joined that to, so a note never changes."""
_CONTEXT = 300
"""Of a longer sentence, so many characters are kept on each side of the mention."""
_SAYING = {"say", "tell", "accord", "state", "report", "comment", "remark", "explain", "quote", "note", "add"}
_LONGEST_TITLE = 140
_LINE = re.compile(r"\S[^\n]*")


class _Phrase(NamedTuple):
    key: int
    mention_id: str
    start: int
    end: int
    type: str | None
    kind: Kind
    details: Details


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


def _by_sentence(text: str, sentences: Sequence[Span], phrases: Iterable[_Phrase]) -> dict[Span, list[_Phrase]]:
    """Groups the mentions by their sentence. The text between two sentences counts as one."""
    bounds, grouped = sorted({0, len(text)}.union(*sentences)), defaultdict(list)
    for phrase in phrases:
        at = bisect_right(bounds, phrase.start)
        grouped[bounds[at - 1], bounds[at]].append(phrase)
    return grouped


def _filler(span: Span, phrases: Sequence[_Phrase]) -> int | None:
    """Returns the key of the entity mention with that span, or else of the first that overlaps it."""
    overlapping = (each for each in phrases if each.start < span[1] and span[0] < each.end and each.kind == "entity")
    best = min(overlapping, key=lambda each: ((each.start, each.end) != span, each.start, -each.end), default=None)
    return best and best.key


def _place(text: str, spans: Iterable[Span]) -> str | None:
    wordings = (" ".join(text[start:end][:_CONTEXT].split()) for start, end in spans)
    return next((each for each in wordings if not is_pronoun(each)), None)


def _note(
    text: str,
    written: str | None,
    sentence: Span,
    event: _Phrase,
    arguments: Mapping[Role, Span],
    phrases: Mapping[int, _Phrase],
) -> dict[str, Any]:
    """`phrases` are the mentions of its sentence, by their keys."""
    span, details, listed = (event.start, event.end), event.details or {}, list(phrases.values())
    fillers = {role: key for role, each in arguments.items() if (key := _filler(each, listed)) is not None}
    parts = [(phrases[key], roles) for key, roles in actors(details, fillers).items() if key in phrases]
    places = [(each.start, each.end) for each, roles in parts if is_likely(roles[EVENT_ROLES.index("place")])]
    return {
        "mention_id": event.mention_id,
        "text": _around(text, (sentence[0], max(sentence[1], event.end)), span),
        "place": _place(text, places or filter(None, [arguments.get("loc")])),
        "is_speech": is_speech(text[event.start : min(event.end, event.start + _CONTEXT)], event.type),
        "statuses": details.get("statuses"),
        "ranks": details.get("ranks"),
        "dates": datings(text, sentence, span, details, arguments.get("time"), written),
        "parts": [(each.mention_id, roles) for each, roles in parts],
    }


def _noted(
    text: str, written: str | None, grouped: Mapping[Span, list[_Phrase]], arguments: Mapping[int, list[Any]]
) -> Iterator[dict[str, Any]]:
    for number, (sentence, inside) in enumerate(sorted(grouped.items())):
        phrases = {each.key: each for each in inside}
        for event in (each for each in inside if each.kind == "event"):
            spans = {role: (start, end) for role, start, end in arguments.get(event.key, ())}
            yield {"sentence": number} | _note(text, written, sentence, event, spans, phrases)


def notes_of(tables: Mapping[str, pa.Table], topics: Sequence[str], order: DateOrder | None) -> pa.Table:
    """Returns the notes of one part of the documents, from that part's `tables` and the topic of each document."""
    sentences = rows_by(tables["sentences"], "doc_id", "start", "end")
    mentions = rows_by(tables["mentions"], "doc_id", *_Phrase._fields)
    arguments = rows_by(tables["arguments"], "key", "role", "start", "end")
    rows: list[dict[str, Any]] = []
    documents = rows_of(tables["documents"], "doc_id", "text", "meta")
    for topic, (doc_id, text, dumped) in zip(topics, documents, strict=True):
        meta, ours = json.loads(dumped) if dumped else {}, {"topic_id": topic, "doc_id": doc_id}
        written = date_of(meta, order)
        grouped = _by_sentence(text, sentences[doc_id], map(_Phrase._make, mentions[doc_id]))
        # Boilerplate has no mentions, so it gives no title.
        title, url = title_of(text, meta, sorted(grouped) or sentences[doc_id]), url_of(doc_id, meta)
        rows.append(ours | {"text": title, "date": written, "source": publisher_of(meta, url), "url": url})
        rows += [ours | note for note in _noted(text, written, grouped, arguments)]
    return pa.Table.from_pylist(rows, NOTES)


def with_increments(notes: pa.Table, indexed: pa.Table) -> pa.Table:
    """Gives each note the increment of its document, from those documents' rows in the index."""
    return with_columns(notes, NOTES, increment=looked_up(notes["doc_id"], indexed["doc_id"], indexed["increment"]))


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
