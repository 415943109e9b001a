"""Reads the JSON that coreference corpora and tools write, and tells it from documents."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pairedrl.errors import InputError, describe
from pairedrl.storage import Location
from pairedrl.storage.decoding import limits
from pairedrl.storage.decoding.text import TextFile, read_text

_GAP = re.compile(r"[\s\ufeff]*")
_OPENING = re.compile(r"[\s\ufeff]*(\[\s*(?=\{))?")
_SPANS_ALONE = re.compile(r'[\s\ufeff]*(\[\s*){3,4}\d+\s*,\s*\d+\s*\]|[\s\ufeff]*(\[\s*){2,3}"')
_TOKEN_TABLE = re.compile(r'[\s\ufeff]*\{\s*"[^"]*"\s*:\s*\[\s*\[\s*\d+\s*,\s*\d+\s*,\s*"')
Shape = TypeVar("Shape")


def corpus_of(record: Mapping[str, Any]) -> str | None:
    """Returns the name that `convert` has for the format of this record, or None for a document."""
    if "doc_id" in record and ("tokens_number" in record or "tokens_ids" in record):
        return "mention-json"
    if isinstance(record.get("mentions"), list):
        return None
    if "doc_key" in record and isinstance(record.get("sentences"), list) and "clusters" in record:
        return "jsonlines"
    clusters = record.get("clusters")
    is_nested = isinstance(clusters, list) and all(isinstance(cluster, list) for cluster in clusters)
    return "fastcoref" if is_nested and "sentences" not in record else None


def _head(file: Location) -> str:
    return TextFile.of(file).head(limits.DOCUMENT_CHARACTERS)


def is_token_table(file: Location) -> bool:
    """Tells whether a file has mention JSON's documents: {"<id>": [[sentence, token, word, is annotated], ...]}."""
    return bool(_TOKEN_TABLE.match(_head(file)))


def corpus_in(file: Location) -> str | None:
    """Returns the format of the corpus in a file, going by its first record."""
    head = _head(file)
    if _SPANS_ALONE.match(head):
        return "fastcoref"
    if _TOKEN_TABLE.match(head):
        return "mention-json"
    return corpus_of(_first_in(head) or {})


def first_record(file: Location) -> dict[str, Any] | None:
    return _first_in(_head(file))


def _first_in(head: str) -> dict[str, Any] | None:
    try:
        record, _ = json.JSONDecoder().raw_decode(head, _skip(_OPENING, head, 0))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    return match.end() if (match := pattern.match(text, position)) else position


def _values(file: Location) -> Iterator[tuple[str, Any]]:
    text, decoder = re.sub(r"\r\n?", "\n", read_text(file)), json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (position := _skip(_GAP, text, end)) < len(text):
        line, start = line + text.count("\n", start, position), position
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{file}, line {error.lineno}: not valid JSON ({error.msg})") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{file}, line {line}: the JSON is nested too deeply or a number is huge") from error
        if isinstance(value, list):
            yield from ((f"{file}, item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"{file}, line {line}", value


def read_records(file: Location, shape: type[Shape]) -> Iterator[tuple[str, Shape]]:
    """Yields the location and content of each row of JSON Lines, or of each item of an array."""
    adapter = TypeAdapter(shape)
    for location, value in _values(file):
        try:
            yield location, adapter.validate_python(value)
        except ValidationError as error:
            raise InputError(f"{location}: {describe(error)}") from error
