"""Reads records of documents from the sheets of a workbook."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, groupby, islice
from string import ascii_uppercase
from tempfile import TemporaryFile
from typing import IO, Any

import psutil

from pairedrl.documents.formats import workbook_cells
from pairedrl.documents.formats.columns import LostCell, NoDocuments, Records, same_name
from pairedrl.documents.formats.delimited import Header
from pairedrl.documents.formats.tables import TITLE_LINES, cell_records, choose_header
from pairedrl.errors import InputError
from pairedrl.storage.decoding import limits
from pairedrl.storage.decoding.streams import Stream
from pairedrl.storage.decoding.text import Note

_LOOK_SECONDS = 0.01
_CELL_CHARACTERS = 32_767
_QUOTED_CHARACTERS = 40
_CAUSES = {
    workbook_cells.ERROR: "holds the error {}; correct it or clear it",
    workbook_cells.FORMULA: "holds the formula {} and no value; recalculate and save the workbook in a spreadsheet",
    workbook_cells.ROUNDED: "holds the number {}, of which a workbook keeps only 15 digits; store it as text",
    workbook_cells.UNTOLD: "is empty or holds an error such as #N/A; only in .xlsx can the two be told apart",
}


def _wait_within(child: subprocess.Popen[bytes], limit: int) -> None:
    """Waits for a child, and kills it if it holds more bytes. macOS has no limit that a process can set on itself."""
    try:
        with suppress(psutil.NoSuchProcess):
            while child.poll() is None and psutil.Process(child.pid).memory_info().rss <= limit:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_LOOK_SECONDS)
    finally:
        child.kill()
        child.wait()


@contextmanager
def _printed_cells(source: Stream) -> Iterator[IO[bytes]]:
    limit = limits.WORKBOOK_MEMORY_TIMES * limits.unpacked_bytes(source.size)
    with TemporaryFile() as book, TemporaryFile() as rows, TemporaryFile() as errors:
        with source.reader() as stream:
            shutil.copyfileobj(stream, book)
        book.seek(0)
        command = [sys.executable, "-P", workbook_cells.__file__]
        _wait_within(child := subprocess.Popen(command, stdin=book, stdout=rows, stderr=errors), limit)
        if child.returncode < 0:
            raise InputError(
                f"{source}: unpacks to more than {limit:,} bytes in memory, the limit for a workbook of its size; "
                "delete stray cells far from the table, or save it as CSV"
            )
        if child.returncode:
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"{source}: not a readable workbook ({cause}); save its table as CSV")
        rows.seek(0)
        yield rows


def _column_name(number: int) -> str:
    before, last = divmod(number - 1, len(ascii_uppercase))
    return (_column_name(before) if before else "") + ascii_uppercase[last]


def _lost_cell(shown: str, column: int, row: int, cause: str) -> LostCell:
    cell = LostCell(shown)
    cell.fault = f"the cell {_column_name(column)}{row} {_CAUSES[cause].format(shown[:_QUOTED_CHARACTERS])}"
    return cell


def _sheet_records(sheet: str, rows: Iterator[Any], columns: Sequence[str], note: Note) -> Records:
    head = list(islice(rows, TITLE_LINES))
    header = choose_header(sheet, [Header(number, "", cells, spaced=False) for _, number, cells, _ in head], columns)
    if head[0][1] < header.line:
        note("lines above a table's header were taken for a title, and skipped")
    names, texts = list(map(same_name, header.cells)), set(map(same_name, columns))
    table: list[tuple[str, list[str] | str]] = []
    faults: dict[int, list[str]] = defaultdict(list)
    for _, number, cells, causes in (row for row in chain(head, rows) if row[1] > header.line):
        if _CELL_CHARACTERS in map(len, cells):
            note(f"{sheet}: some cells have {_CELL_CHARACTERS:,} characters, so the spreadsheet may have cut them")
        for at, column, cause in causes:
            cell = _lost_cell(cells[at], column, number, cause)
            if cause != workbook_cells.UNTOLD:
                cells[at] = cell
            if cause != workbook_cells.UNTOLD or names[at] in (*texts, "id", "date", "topic"):
                faults[column].append(cell.fault)
        # A formula that was filled down past the table's end makes no row.
        named = zip(names, cells, strict=True)
        if any(cell.strip() and (name in texts or not isinstance(cell, LostCell)) for name, cell in named):
            table.append((f"{sheet}, row {number}", cells))
    for found in faults.values():
        note(f"{sheet}: {found[0]}. Such cells in its column: {len(found):,}")
    return cell_records(lambda: iter(table), header.cells, columns)


def workbook_records(source: Stream, columns: Sequence[str], note: Note) -> Records:
    """Yields the records of every visible sheet that has the text's columns."""
    unread: list[str] = []
    read: list[str] = []
    with _printed_cells(source) as printed:
        for (name, hidden), rows in groupby(map(json.loads, printed), lambda row: (row[0], row[1] is None)):
            sheet = f"{source}, sheet {name!r}"
            if hidden:
                unread.append(f"{sheet}: is hidden")
                continue
            try:
                yield from _sheet_records(sheet, rows, columns, note)
                read.append(name)
            except NoDocuments as error:
                unread.append(str(error))
    if unread and not read:
        raise NoDocuments(unread[0])
    if read[1:]:
        note(f"{source}: documents were taken from {len(read):,} sheets, such as {read[0]!r} and {read[-1]!r}")
    for cause in unread:
        note(f"{cause.partition('; give --text-column')[0]}, so it was not read")
