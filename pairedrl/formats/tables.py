"""Records of documents from CSV and TSV. A row that cannot be read comes as its error, so that the rest can."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from pairedrl.errors import InputError
from pairedrl.formats.delimited import Header, find_header, possible_headers, rows_below
from pairedrl.formats.records import Records
from pairedrl.formats.text import NOT_UTF8, decoder, is_binary, is_undecoded, lines
from pairedrl.storage import Location

_TITLE_LINES = 50
_SAMPLES = 100
_JSON_COLUMNS = {"mentions": '[{"', "sentences": "[[", "annotated": "[[", "meta": '{"'}
"""How some cell starts if the column is ours. One of that name may also hold a count, or a tweet's @-mentions."""


def _is_data(row: Header, tried: list[Header]) -> bool:
    """A cell of data may hold the word `text`, too. A title is narrower than the header, or has spaced commas."""
    above = (each for each in tried if each.line < row.line and each.delimiter == row.delimiter)
    return any(sum(map(bool, each.cells)) >= len(row.cells) > 1 and (row.spaced or not each.spaced) for each in above)


def _header(source: Location, head: list[str], text_column: str) -> Header:
    tried = possible_headers(source, head)
    wanted = [{text_column.lower()}]
    if header := find_header(tried, wanted, lambda cell: cell.strip().lower(), lambda row: _is_data(row, tried)):
        return header
    top = sorted((each for each in tried if each.line <= 3), key=lambda each: each.line)
    widest = max((each.cells for each in top), key=len, default=[])
    names = ", ".join(repr(cell[:30]) for cell in widest[:12])
    raise InputError(f"{source}: no header row has a column {text_column!r}; give --text-column one of {names}")


def _rows(text: Iterable[str], header: Header, *, quoted: bool) -> Iterator[tuple[str, list[str] | str]]:
    """The lines that each row takes, and its cells or what is wrong with it."""
    width, quoting = len(header.cells), csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    for first, last, cells, fault in rows_below(header, text, strict=quoted, quoting=quoting):
        if fault:
            fault = f"not valid CSV ({fault}); a quotation mark inside a quoted cell must be doubled"
        elif len(cells) < width or any(cell.strip() for cell in cells[width:]):
            fault = f"has {len(cells)} cells, and the header has {width}; quote a cell that holds {header.delimiter!r}"
        yield f"line {first}" if last <= first else f"lines {first} to {last}", fault or cells


def _names(cells: list[str]) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = cell.strip()
        names.append(name if name and name not in names else f"{name} (column {number})".strip())
    return names


def _record(place: str, cells: dict[str, str], text_column: str, ours: set[str]) -> dict[str, Any] | InputError:
    if any(map(is_undecoded, cells.values())):
        return InputError(f"{place}: {NOT_UTF8}")
    record: dict[str, Any] = {}
    for name, cell in cells.items():
        if name.lower() == text_column.lower():
            record[name] = cell
        elif cell.strip() and name in ours:
            try:
                record[name] = json.loads(cell)
            except (ValueError, RecursionError) as error:
                return InputError(f"{place}: the cell under {name!r} is not valid JSON ({error})")
        else:
            record[name] = cell if cell.strip() else None
    return record


def _is_quoted(text: Callable[[], Iterable[str]], header: Header) -> bool:
    """Many TSV files never quote, so a cell may start with a quotation mark of its own."""

    def sound_rows(*, quoted: bool) -> int:
        return sum(isinstance(row, list) for _, row in _rows(text(), header, quoted=quoted))

    if header.delimiter != "\t":
        return True
    if len(header.cells) == 1:  # Every line would pass for a row.
        return not any(isinstance(row, str) for _, row in _rows(text(), header, quoted=True))
    return sound_rows(quoted=True) >= sound_rows(quoted=False)


def _json_columns(rows: Iterable[tuple[str, list[str] | str]], names: list[str]) -> set[str]:
    places = {name: names.index(name) for name in _JSON_COLUMNS if name in names}
    return {
        name
        for _, row in (rows if places else ())
        for name, place in places.items()
        if isinstance(row, list) and "".join(row[place][:80].split()).startswith(_JSON_COLUMNS[name])
    }


def table_records(source: Location, text_column: str, note: Callable[[str], None]) -> Records:
    decode = decoder(lines(source), _SAMPLES, note)

    def text() -> Iterator[str]:
        return map(decode, lines(source))

    head = list(islice(text(), _TITLE_LINES))
    if not "".join(head).strip():
        return
    if is_binary("".join(head)):
        raise InputError(f"{source}: holds binary data, not CSV; a spreadsheet can save it as CSV")
    header = _header(source, head, text_column)
    if "".join(head[: header.line - 1]).strip():
        note("lines above a table's header were taken for a title, and skipped")
    names, quoted = _names(header.cells), _is_quoted(text, header)
    ours = _json_columns(_rows(text(), header, quoted=quoted), names)
    for where, row in _rows(text(), header, quoted=quoted):
        place = f"{source}, {where}"
        if isinstance(row, str):
            yield place, InputError(f"{place}: {row}")
        elif len(names) == 1 or [cell.strip("\ufeff ") for cell in row] != [cell.strip() for cell in header.cells]:
            yield place, _record(place, dict(zip(names, row, strict=False)), text_column, ours)
