"""Reads records from CSV and TSV. A row that cannot be read comes as its error, so that the rest is read."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from pairedrl.documents.formats.columns import NoDocuments, Records, same_name
from pairedrl.documents.formats.delimited import Header, find_header, possible_headers, rows_below
from pairedrl.documents.formats.literals import holds_spans, parse_literal
from pairedrl.errors import InputError
from pairedrl.storage.decoding.text import Note, TextFile, fault_in

TITLE_LINES = 50
_NO_DELIMITER = "\x1f"
"""This serves a single column of prose. Where Excel separates by semicolons, it does not quote a cell for commas."""
_COMMENT_MARKS = ("#", "//", "%", "--", "/*")
_NO_NAME = re.compile(r"^[-\d/.: ]+$|[.!?]$|^(?:\S++\s++){5}")
"""This matches a number, a date or a sentence."""
Rows = Iterator[tuple[str, list[str] | str]]
"""Each is a location, and the row's cells or what is wrong with it."""


def _filled(row: Header) -> int:
    return sum(map(bool, row.cells))


def _is_comment(row: Header) -> bool:
    return row.cells[0].lstrip().startswith(_COMMENT_MARKS)


def _is_bare(row: Header) -> bool:
    """Tells whether a row is several names with no spaces after its delimiters, unlike a title or a sentence."""
    return not row.spaced and _filled(row) > 1 and not any(map(str.isdigit, row.cells))


def _has_only_names(row: Header) -> bool:
    return not any(_NO_NAME.search(cell.strip()) for cell in row.cells)


def _is_data(row: Header, tried: list[Header]) -> bool:
    """Tells a row of data that holds the word `text` from a header below a title. No row of data also says `id`.

    A title is a comment, is narrower than the header, has spaced commas, or has a blank line below it.
    """
    lines = {each.line for each in tried if each.delimiter == row.delimiter}
    if "id" in map(same_name, row.cells) or (row.line - 1 not in lines and row.line + 1 in lines):
        return False
    above = (each for each in tried if each.line < row.line and each.delimiter == row.delimiter)
    above = (each for each in above if not (_is_comment(each) and _has_only_names(row)))
    return any(_filled(each) >= len(row.cells) > 1 and (row.spaced or not each.spaced) for each in above)


def _is_title_of(title: Header, header: Header, tried: list[Header]) -> bool:
    """Tells whether a line that names the columns only describes the table, whose header comes further down."""
    names = [same_name(cell) for cell in header.cells if cell]
    if header.line <= title.line or names == [same_name(cell) for cell in title.cells if cell]:
        return False
    between = (each for each in tried if title.line < each.line < header.line and each.delimiter == title.delimiter)
    rows = (each for each in between if not _is_comment(each) and (title.spaced or not each.spaced))
    if any(_filled(each) >= min(2, _filled(title)) for each in rows):
        return False
    if (title.spaced or _filled(title) == 1) and _is_bare(header):
        return True
    line = " ".join(title.cells).lower()
    repeats = len(set(names)) > 1 and all(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", line) for name in names)
    looks_like_a_title = _is_comment(title) or ": " in line or len(names) > len(title.cells)
    return repeats or (looks_like_a_title and _has_only_names(header))


def choose_header(source: object, tried: list[Header], columns: Sequence[str]) -> Header:
    wanted = [{same_name(each)} for each in columns]

    def header_below(title: Header) -> Header:
        found = find_header(tried, wanted, same_name, lambda row: not _is_title_of(title, row, tried))
        return header_below(found) if found else title

    if header := find_header(tried, wanted, same_name, lambda row: _is_data(row, tried)):
        return header_below(header)
    first = min((each.line for each in tried), default=0)
    top = sorted((each for each in tried if each.line < first + 3), key=lambda each: each.line)
    widest = max(([cell for cell in each.cells if cell] for each in top), key=len, default=[])
    names = ", ".join(repr(cell[:30]) for cell in widest[:12])
    lacking = next((each for each in columns if same_name(each) not in map(same_name, widest)), columns[0])
    raise NoDocuments(f"{source}: no header row has a column {lacking!r}; give --text-column one of {names}")


def _rows(file: TextFile, header: Header, *, quoted: bool) -> Rows:
    width, quoting = len(header.cells), csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    for first, last, cells, fault in rows_below(header, file.lines(), strict=quoted, quoting=quoting):
        if fault:
            fault = f"not valid CSV ({fault}); a quotation mark inside a quoted cell must be doubled"
        elif unread := next(filter(None, map(fault_in, cells)), None):
            fault = unread
        elif len(cells) < width:
            fault = (
                f"has {len(cells)} cells, and the header has {width}; "
                "quote a cell that holds a line break, and keep the empty cells at a row's end"
            )
        elif any(cell.strip() for cell in cells[width:]):
            fault = f"has {len(cells)} cells, and the header has {width}; quote a cell that holds {header.delimiter!r}"
        yield f"{file}, line {first}" if last <= first else f"{file}, lines {first} to {last}", fault or cells


def _names(cells: list[str]) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = cell.strip()
        names.append(name if name and name not in names else f"{name} (column {number})".strip())
    return names


def _record(location: str, cells: dict[str, str], texts: set[str], ours: set[str]) -> dict[str, Any] | InputError:
    record: dict[str, Any] = {}
    for name, cell in cells.items():
        if name.lower() in texts:
            record[name] = cell
        elif cell.strip() and name in ours:
            try:
                record[name] = parse_literal(name, cell)
            except ValueError as error:
                return InputError(f"{location}: {error}")
        else:
            record[name] = cell if cell.strip() else None
    return record


def _is_quoted(file: TextFile, header: Header) -> bool:
    """Tells whether a file quotes its cells. Many TSV files never do, so a text may start with a quotation mark."""

    def sound_rows(*, quoted: bool) -> int:
        return sum(isinstance(row, list) for _, row in _rows(file, header, quoted=quoted))

    if header.delimiter != "\t":
        return True
    if len(header.cells) == 1:  # Every line would pass for a row.
        return not any(isinstance(row, str) for _, row in _rows(file, header, quoted=True))
    return sound_rows(quoted=True) >= sound_rows(quoted=False)


def _json_columns(rows: Iterable[tuple[str, list[str] | str]], names: list[str]) -> set[str]:
    """Finds the columns that hold our JSON, by any one cell. A user may have a count or @-mentions under our names."""

    def is_ours(name: str, cell: str) -> bool:
        return holds_spans(name.lower(), cell) or (name == "meta" and bool(re.match(r'\s*{\s*"', cell)))

    keys = "mentions", "sentences", "annotated", "meta"
    positions = {name: at for at, name in enumerate(names) if name.lower() in keys}
    sound = (row for _, row in (rows if positions else ()) if isinstance(row, list))
    return {name for row in sound for name, at in positions.items() if is_ours(name, row[at])}


def cell_records(rows: Callable[[], Rows], header: list[str], columns: Sequence[str]) -> Records:
    """Yields a record for each row. It skips the header where that comes again, as in tables that were joined."""
    names, texts = _names(header), set(map(same_name, columns))
    ours = _json_columns(rows(), names)
    for location, row in rows():
        if isinstance(row, str):
            yield location, InputError(f"{location}: {row}")
        elif len(names) == 1 or [cell.strip("\ufeff ") for cell in row] != [cell.strip() for cell in header]:
            yield location, _record(location, dict(zip(names, row, strict=False)), texts, ours)


def has_header(file: TextFile, columns: Sequence[str], *, may_be_prose: bool = False) -> bool:
    """Tells whether a row names the columns. In prose that must be bare names, at the top or above a row as wide."""
    head = file.head().lstrip().splitlines(keepends=True)[:TITLE_LINES]
    if not all(same_name(each) in "".join(head).lower() for each in columns):
        return False

    def is_prose(row: Header) -> bool:
        if row.line == 1 or not _is_bare(row):
            return row.line > 1 or row.spaced or len(row.cells) < 2
        return [len(each.cells) for each in islice(rows_below(row, head), 1)] != [len(row.cells)]

    wanted = [{same_name(each)} for each in columns]
    return bool(find_header(possible_headers(file.stream, head), wanted, same_name, is_prose if may_be_prose else None))


def table_records(file: TextFile, columns: Sequence[str], note: Note) -> Records:
    head = list(islice(file.lines(), TITLE_LINES))
    if not "".join(head).strip().strip('"'):  # pandas writes "" for a table without columns.
        return
    header = choose_header(file, possible_headers(file.stream, head), columns)
    if "".join(head[: header.line - 1]).strip():
        note("lines above a table's header were taken for a title, and skipped")
    if len(header.cells) == 1 and header.delimiter == "," and ", " in "".join(head[header.line :]):
        header = header._replace(delimiter=_NO_DELIMITER)
    quoted = _is_quoted(file, header)
    yield from cell_records(lambda: _rows(file, header, quoted=quoted), header.cells, columns)
