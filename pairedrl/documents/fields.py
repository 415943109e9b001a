"""Turns a user's record into one with our keys: finds its text and id, and tells our fields from the user's own."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from pairedrl.documents.dates import written_date
from pairedrl.documents.formats.columns import LostCell, offered, path_to, same_name, take, values_of
from pairedrl.documents.formats.corpus_json import corpus_of
from pairedrl.documents.formats.literals import holds_spans, parse_literal
from pairedrl.documents.reading import Reading
from pairedrl.storage.decoding import limits

SPAN_KEYS = ("mentions", "sentences", "annotated")
_ANY_CASE = (*SPAN_KEYS, "gold_topic", "gold_subtopic")
_OF_AN_ACCOUNT = {"username", "screen_name", "user_id", "user", "handle", "acct", "did", "indices"}
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_JOINT = "\n\n"
_CUT_SHORT = re.compile(r"\[\+?\d[\d,]* char(?:acter)?s\]\s*$")
"""NewsAPI and its kin send an article's first lines, and count the rest."""
_CUT_MARK_CHARACTERS = 40


def _plain(value: Any, levels: int) -> Any:
    """Converts a cell of pandas or Parquet to what JSON can hold, to so many levels below itself."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if levels and isinstance(value, dict):
        return {key: _plain(each, levels - 1) for key, each in value.items()}
    if levels and isinstance(value, list | tuple):
        return [_plain(each, levels - 1) for each in value]
    if isinstance(value, LostCell):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    is_null = math.isnan(value) if isinstance(value, float) else type(value).__name__ in ("NaTType", "NAType")
    return None if is_null else value


def whole_characters(value: Any) -> Any:
    """Replaces by U+FFFD the half of an emoji that a cut text may keep, since no file can hold it."""
    if isinstance(value, dict):
        return {whole_characters(key): whole_characters(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(whole_characters, value))
    return _HALF_CHARACTER.sub("\ufffd", value) if isinstance(value, str) else value


def _names_an_account(mention: dict[str, Any], text: Any) -> bool:
    start = mention.get("start")
    at_sign = isinstance(text, str) and isinstance(start, int) and text[start : start + 1] == "@"
    return at_sign or not _OF_AN_ACCOUNT.isdisjoint(mention)


def _is_foreign(key: str, value: Any, text: Any) -> bool:
    """Tells a user's field that has one of our names, such as a tweet's @-mentions or a number of sentences."""
    if key not in SPAN_KEYS:
        return isinstance(value, list | dict if key == "topic" else str | int | float | list if key == "meta" else ())
    if not isinstance(value, list):
        return isinstance(value, str | int | float)
    first = value[0] if value and key == "mentions" else None
    if isinstance(first, dict) and first.keys().isdisjoint(("kind", "cluster")):
        return first.keys().isdisjoint(("start", "end")) or _names_an_account(first, text)
    return str in map(type, value)


def _paragraphs(value: Any, column: str) -> list[str]:
    if isinstance(value, list):
        return [paragraph for each in value for paragraph in _paragraphs(each, column)]
    if isinstance(value, dict):
        inside = offered({column: value})
        raise ValueError(f"{column!r} holds an object, not text; --text-column can name a key in it ({inside})")
    return [] if value is None or not str(value).strip() else [str(value)]


def _lacking(record: Mapping[str, Any], ours: str, wanted: str) -> ValueError:
    fix = f"`resolve`, `add` and `match` can name another with --{ours}-column"
    return ValueError(f"has no {wanted!r}; {fix} (it has {offered(record)})")


def _take_text(record: dict[str, Any], reading: Reading) -> tuple[Any, dict[str, Any]]:
    """Returns the text and the rest of the record. Several columns, and a list's items, are joined by a blank line."""
    values, rest = {}, record
    for column in reading.text_columns:
        if path := path_to(rest, column):
            values[column], rest = take(rest, path)
    if not values:
        raise _lacking(record, "text", reading.text_columns[0])
    for column in (each for each in reading.text_columns if each not in values):
        reading.note(f"some documents have no {column!r}, so their text is that of the other columns")
    if all(value is None for value in values.values()):
        raise ValueError(f"{' and '.join(map(repr, values))}: null, where the text should be")
    [only, *others] = values.values()
    if not others and not isinstance(only, list | dict):
        return only, rest
    return _JOINT.join(each for column, value in values.items() for each in _paragraphs(value, column)), rest


def _check_joined(record: dict[str, Any], reading: Reading) -> None:
    """Checks offsets by the mentions that carry their words, since the user may have counted in only one column."""
    reading.note("the text was joined from several parts, and the given offsets are taken to count all of it")
    mentions = record.get("mentions")
    for mention in mentions if isinstance(mentions, list) else []:
        match mention:
            case {"start": int(start), "end": int(end), "text": str(words)}:
                if (found := record["text"][start:end]).split() != words.split():
                    raise ValueError(
                        f"the mention {words[:40]!r} has offsets that give {found[:40]!r}; they must count the joined "
                        "text, which has a blank line between its parts"
                    )


def _check_corpus(record: dict[str, Any], reading: Reading) -> None:
    """Refuses a corpus's record whose words are in lists, which would pass for paragraphs, and warns of any other."""
    if not (name := corpus_of(record)) or record.get("clusters") == []:
        return
    if not any(isinstance(each, str) for each in values_of(record, reading.text_columns)):
        raise ValueError(f"is in the format {name}; `pairedrl convert` turns that into documents")
    reading.note(
        f"some rows are in the format {name}, and only their text is used; `pairedrl convert` reads their mentions"
    )


def _check_cells(record: Mapping[Any, Any], reading: Reading) -> None:
    """Refuses a row of a workbook that has lost a value on which the clusters depend."""
    for key, value in record.items():
        if isinstance(value, LostCell):
            needed = *reading.text_columns, reading.id_column or "id", "topic", "gold_topic", "gold_subtopic"
            if same_name(key) in map(same_name, needed):
                raise ValueError(value.fault)


def _our_key(key: str, record: Mapping[str, Any]) -> str:
    return name if (name := same_name(key)) in (*_ANY_CASE, "topic") and name not in record else key


def _no_date(fields: dict[str, Any]) -> dict[str, str]:
    """Returns a blank `date` where another column would otherwise stand in for the one that the user named."""
    return {"date": ""} if written_date(fields) else {}


def _with_date(rest: dict[str, Any], record: dict[str, Any], reading: Reading) -> dict[str, Any]:
    """Copies the column that the user named to `date`. The column also stays as it is."""
    if not reading.date_column:
        return rest
    path = path_to(record, reading.date_column)
    meta = rest["meta"] if isinstance(rest.get("meta"), dict) else {}
    if same_name(reading.date_column) == "date":
        return rest if path and take(record, path)[0] is not None else rest | _no_date(rest | meta)
    if not path:
        reading.note(f"some documents have no {reading.date_column!r}, which --date-column names, and so no date")
    renamed = {f"{key} (as given)" if same_name(key) == "date" else key: value for key, value in rest.items()}
    if "date" in meta:
        meta = renamed["meta"] = {"date (as given)" if key == "date" else key: value for key, value in meta.items()}
    date = take(record, path)[0] if path else None
    return renamed | (_no_date(renamed | meta) if date is None else {"date": date})


def with_our_keys(given: Mapping[Any, Any], reading: Reading) -> dict[str, Any]:
    """Returns a user's record under our keys. Raises ValueError with the cause."""
    record = {str(key): _plain(value, 0 if key in SPAN_KEYS else limits.NESTING) for key, value in given.items()}
    if limits.is_too_deep(record):
        raise ValueError(f"is nested more than {limits.NESTING} levels deep")
    _check_cells(given, reading)
    _check_corpus(record, reading)
    text, rest = _take_text(record, reading)
    if isinstance(text, str) and _CUT_SHORT.search(text[-_CUT_MARK_CHARACTERS:]):
        reading.note(
            "some texts end in a mark such as [+2841 chars], so their source sent only the start of each article; "
            "fetch the whole articles to have all their events found"
        )
    found = {"text": text}
    if path := path_to(record, reading.id_column or "id"):
        found["id"], rest = take(record, path)[0], take(rest, path)[1]
    elif reading.id_column:
        raise _lacking(record, "id", reading.id_column)
    for key, value in _with_date(rest, record, reading).items():
        ours = _our_key(key, rest)
        value = parse_literal(key, value) if holds_spans(ours, value) else value
        if ours in found or _is_foreign(ours, value, text):
            found[f"{key} (as given)" if key == ours or ours == "topic" else key] = value
        else:
            found[ours] = value
    has_spans = any(found.get(key) for key in SPAN_KEYS)
    if has_spans and _JOINT in str(text) and text not in values_of(record, reading.text_columns):
        _check_joined(found, reading)
    return found
