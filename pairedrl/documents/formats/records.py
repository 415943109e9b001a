"""Reads records from JSON and JSON Lines. A row that cannot be read comes as its error, so that the rest is read."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from pairedrl.documents.formats.columns import Records, has_any, values_of
from pairedrl.documents.formats.replies import listed_documents, reported_failure
from pairedrl.errors import InputError
from pairedrl.storage.decoding import limits
from pairedrl.storage.decoding.text import Note, TextFile, fault_in

_GAP = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)
"""A tab or a line break typed inside a string can only mean itself."""


def _values(source: object, text: str, first_line: int) -> list[Any]:
    """Parses one value, or several in a row as jq prints them. On an error it returns that alone."""
    if fault := fault_in(text):
        return [InputError(f"{source}, line {first_line}: {fault}")]
    values, text, end = [], text.rstrip(), 0
    try:
        while end < len(text):
            gap = _GAP.match(text, end)
            value, end = _DECODER.raw_decode(text, gap.end() if gap else end)
            values.append(value)
    except json.JSONDecodeError as error:
        line = f"line {first_line + error.lineno - 1}"
        return [InputError(f"{source}, {line}: not valid JSON ({error.msg}, column {error.colno})")]
    except (RecursionError, ValueError):
        return [InputError(f"{source}, line {first_line}: the JSON is nested too deeply or a number is huge")]
    return values


def _spans_lines(head: str) -> bool:
    """Tells an array, or an object that goes on past its first line and is not merely a broken row."""
    first, _, rest = head.strip().replace("\r\n", "\n").replace("\r", "\n").partition("\n")
    if first[:1] != "{" or not rest:
        return first[:1] == "["
    return first.rstrip()[-1] == "[" or (first.rstrip()[-1] in "{," and rest[0] != "{")


def _labelled(rows: list[Any], index: Iterable[Any]) -> list[Any]:
    """Takes ids from the index that pandas writes beside a frame's rows, unless it repeats or counts them from 0."""
    labels = list(dict.fromkeys(map(str, index)))
    if len(labels) != len(rows) or set(labels) == set(map(str, range(len(rows)))) or has_any(rows[0], ["id"]):
        return rows
    return [{"id": label} | row for label, row in zip(labels, rows, strict=True)]


def _frame_layouts(value: dict[str, Any], columns: Sequence[str]) -> Iterator[list[Any]]:
    """Yields the rows that an object may stand for, if pandas wrote it by columns, by index or split in two."""
    cells = list(value.values())
    if cells and all(isinstance(each, dict) for each in cells):
        labels = dict.fromkeys(label for each in cells for label in each)
        if labels and has_any(value, [name for each in columns for name in (each, each.partition(".")[0])]):
            yield _labelled([{name: value[name].get(label) for name in value} for label in labels], labels)
        yield _labelled(cells, value)
    elif cells[1:] and all(isinstance(each, list) for each in cells):
        names, rows = value.get("columns"), value.get("data")
        if names and rows and all(isinstance(row, list) and len(row) == len(names) for row in rows):
            yield _labelled([dict(zip(map(str, names), row, strict=True)) for row in rows], value.get("index", ()))
        elif len(set(map(len, cells))) == 1 and not any(isinstance(each[0], dict) for each in cells if each):
            yield [dict(zip(value, row, strict=True)) for row in zip(*cells, strict=True)]


def _frame(value: Any, columns: Sequence[str]) -> list[Any] | None:
    if not isinstance(value, dict) or any(isinstance(each, str) for each in values_of(value, columns)):
        return None
    return next((rows for rows in _frame_layouts(value, columns) if rows and has_any(rows[0], columns)), None)


def _is_empty(value: Any) -> bool:
    """Tells whether it is `null`, `{}` or a table by columns that has no rows."""
    return value is None or (isinstance(value, dict) and all(each in ([], {}) for each in value.values()))


def _items(file: TextFile, value: Any, columns: Sequence[str], note: Note) -> list[Any] | None:
    """Returns the documents of an array, a table or a service's reply, and None for anything else."""
    if _is_empty(value):
        return []
    if rows := _frame(value, columns):
        if all(isinstance(each, list) for each in value.values()) and "columns" not in value:
            note("a JSON object of equally long lists was read as a table, with a document for each item")
        return rows
    if not isinstance(value, dict) or has_any(value, columns):
        return value if isinstance(value, list) else None
    listed = listed_documents(value, columns)
    if listed and listed.items:
        note(f"JSON documents were taken from the list under {listed.path!r}")
    elif failure := reported_failure(value):
        return [InputError(f"{file}: is a reply that reports an error, and holds no documents: {failure}")]
    return listed.items if listed else None


def _holds_rows(value: Any, columns: Sequence[str]) -> bool:
    """Tells whether the only line of a JSON Lines file is surely a table or a reply, and not itself a row."""
    is_wrapper = isinstance(value, dict) and not has_any(value, columns)
    listed = listed_documents(value, columns) if is_wrapper else None
    return bool(_frame(value, columns) or (listed and listed.is_usual))


def json_line_records(file: TextFile, first_line: int = 1) -> Records:
    """Yields the records of JSON Lines. `file` may be a piece of a file, which starts at `first_line`."""
    for number, line in enumerate(file.lines(), first_line):
        if line := line.lstrip("\ufeff").strip():
            yield from ((f"{file}, line {number}", value) for value in _values(file, line, number))


def json_records(file: TextFile, columns: Sequence[str], note: Note) -> Records:
    """Yields the records of JSON in any layout. `columns` are those of the text, by which documents are known."""
    named_lines = any(each in file.stream.name.lower() for each in (".jsonl", ".ndjson"))
    if is_whole := _spans_lines(file.head()):
        values = _values(file, file.read(limits.WHOLE_FILE_CHARACTERS, "store it as JSON Lines, which streams"), 1)
        location = str(file)
    if not is_whole or (named_lines and isinstance(values[0], InputError)):  # Its first row may merely be broken.
        rows = json_line_records(file)
        first = list(islice(rows, 2))
        if len(first) != 1 or (named_lines and not _holds_rows(first[0][1], columns)):
            yield from chain(first, rows)
            return
        location, values = first[0][0], [first[0][1]]
    lists = [_items(file, value, columns, note) for value in values]
    if lists == [None]:
        yield location, values[0]
    else:
        each_value = ([value] if items is None else items for value, items in zip(values, lists, strict=True))
        yield from ((f"{file}, item {number}", item) for number, item in enumerate(chain.from_iterable(each_value), 1))
