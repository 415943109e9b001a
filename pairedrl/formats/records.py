"""Records from plain text, JSON and Parquet. A row that cannot be read comes as its error, so that the rest can."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from pairedrl.errors import InputError
from pairedrl.formats import limits
from pairedrl.formats.text import (
    NOT_UTF8,
    decoder,
    is_binary,
    is_undecoded,
    lines,
    open_text,
    read_text,
    read_whole,
    refuse_long,
    refuse_undecoded,
)
from pairedrl.storage import Location

Records = Iterator[tuple[str, Any]]
"""A place such as `news.jsonl, line 7`, and what stands there or an `InputError`."""
_SAMPLES = 2
"""Few, since a short line of Windows-1252 prose may be UTF-8 by chance, as `groß“` is."""
_HEAD = 4096


def whole_text(source: Location, note: Callable[[str], None]) -> str:
    text = read_whole(source, limits.DOCUMENT_CHARACTERS, "a .txt file is one document, so split it")
    if is_binary(text):
        raise InputError(f"{source}: holds binary data, not text")
    return refuse_undecoded(source, decoder(text.split("\n"), _SAMPLES, note)(text))


def _parse(source: Location, text: str, first_line: int) -> Any:
    if is_undecoded(text):
        return InputError(f"{source}, line {first_line}: {NOT_UTF8}")
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}"
        return InputError(f"{source}, {place}: not valid JSON ({error.msg}, column {error.colno})")
    except (RecursionError, ValueError):
        return InputError(f"{source}, line {first_line}: the JSON is nested too deeply or a number is huge")


def _is_one_value(source: Location) -> bool:
    """An array, or an object that goes on past its first line and is not merely a broken row."""
    with open_text(source) as stream:
        head = stream.read(_HEAD).strip()
    first, _, rest = head.partition("\n")
    if first[:1] != "{" or not rest:
        return first[:1] == "["
    return first.rstrip()[-1] == "[" or (first.rstrip()[-1] in "{," and rest[0] != "{")


def _items(value: Any, text_column: str, note: Callable[[str], None]) -> list[Any] | None:
    """The documents of an array, or of a wrapper with one list of them, as in {"status": "ok", "articles": [...]}."""

    def has_text(record: Any) -> bool:
        return isinstance(record, dict) and text_column.lower() in map(str.lower, record)

    if isinstance(value, dict) and not has_text(value):
        keys = [key for key, each in value.items() if isinstance(each, list) and each and has_text(each[0])]
        if len(keys) == 1:
            note(f"JSON documents were taken from the list under {keys[0]!r}")
            return list(value[keys[0]])
    return value if isinstance(value, list) else None


def json_line_records(source: Location, text: Iterable[str], first_line: int = 1) -> Records:
    """The rows of some lines of JSON Lines, the first of which has this number in `source`."""
    numbered = enumerate(refuse_long(source, text, first_line), first_line)
    stripped = ((row, line.lstrip("\ufeff").strip()) for row, line in numbered)
    return ((f"{source}, line {row}", _parse(source, line, row)) for row, line in stripped if line)


def json_records(source: Location, text_column: str, note: Callable[[str], None]) -> Records:
    named_lines, is_whole = any(each in source.name.lower() for each in (".jsonl", ".ndjson")), _is_one_value(source)
    if is_whole:
        place, value = str(source), _parse(source, read_text(source, "store it as JSON Lines, which streams"), 1)
    if not is_whole or (named_lines and isinstance(value, InputError)):  # Its first row may merely be broken.
        rows = json_line_records(source, lines(source))
        if len(first := list(islice(rows, 2))) != 1 or named_lines:
            yield from chain(first, rows)
            return
        [(place, value)] = first
    if (items := _items(value, text_column, note)) is None:
        yield place, value
    else:
        yield from ((f"{source}, item {number}", item) for number, item in enumerate(items, 1))


def parquet_records(source: Location, name: str, row_groups: range | None = None, first_row: int = 1) -> Records:
    """Folders in `name` such as topic=3 are the columns that a partitioned table keeps out of its files."""
    folders = (map(unquote, folder.split("=", 1)) for folder in name.split("/")[:-1] if "=" in folder)
    shared = {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in folders}
    with source.reader() as stream:
        try:
            batches = pq.ParquetFile(stream).iter_batches(256, row_groups and list(row_groups))
            for row, record in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), first_row):
                yield f"{source}, row {row}", shared | record
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"{source}: not a readable Parquet file ({error})") from error
