"""Runs as a program that reads a workbook from standard input, and prints its sheets as JSON Lines of text.

The library lays a whole sheet out in memory, with a copy of a text for each cell that holds it. So a small file can
need any amount, and only a process of its own can be stopped.
"""

import io
import json
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import IO, Any

from defusedxml.ElementTree import fromstring, iterparse
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

ERROR, FORMULA, ROUNDED, UNTOLD = "error", "formula", "rounded", "untold"
"""These say why a cell's value is lost. `UNTOLD` is a blank in a format in which an error looks like one."""
_EXACT_BELOW = 10**15
"""A spreadsheet keeps 15 digits of a number."""
Lost = dict[int, dict[int, tuple[str, str]]]
"""This maps the numbers of a row and a column to what that cell shows and why its value is lost."""


def _shown(cell: Any) -> str:
    """Returns a cell as text. A workbook has only floats, so the id 7 is stored as 7.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)


def _column_number(cell_name: str) -> int:
    letters = reversed(cell_name.rstrip("0123456789"))
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters))


def _lost_in(sheet: IO[bytes], *, is_computed: bool) -> Lost:
    """Finds the errors and the formulas without a value, both of which the library gives as blank cells.

    A program that computes no formula stores nothing or 0 for each, and asks the spreadsheet to compute them all.
    """
    lost: Lost = defaultdict(dict)
    number = 0
    for row in (element for _, element in iterparse(sheet) if element.tag.rpartition("}")[2] == "row"):
        number, column, space = int(row.get("r", number + 1)), 0, row.tag.removesuffix("row")
        for cell in row:
            column = _column_number(cell.get("r", "")) or column + 1
            value, formula = cell.findtext(f"{space}v"), cell.findtext(f"{space}f")
            is_missing = not value and cell.get("t") not in ("str", "inlineStr")
            if cell.get("t") == "e" and value:
                lost[number][column] = value, ERROR
            elif formula is not None and (is_missing or (value == "0" and not is_computed)):
                lost[number][column] = f"={formula}", FORMULA
        row.clear()
    return lost


def _lost_cells(content: IO[bytes], sheet_name: str) -> Lost | None:
    """Finds a sheet's cells whose value is lost. Returns None unless the workbook is an .xlsx file."""
    if not zipfile.is_zipfile(content) or "xl/workbook.xml" not in (archive := zipfile.ZipFile(content)).namelist():
        return None
    book, links = (fromstring(archive.read(f"xl/{name}")) for name in ("workbook.xml", "_rels/workbook.xml.rels"))
    is_computed = not any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    sheet = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet_name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    path = next(each.get("Target") for each in links if each.get("Id") == link).lstrip("/").removeprefix("xl/")
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    with archive.open(members[f"xl/{path}".lower()]) as stream:
        return _lost_in(stream, is_computed=is_computed)


def _sheet_rows(sheet: CalamineSheet, lost: Lost | None) -> Iterator[list[Any]]:
    """Yields each row's number, its cells, and the position, column and cause of those whose value is lost."""
    first, last_row = (sheet.start or (0, 0))[1] + 1, max([(sheet.end or (0, 0))[0] + 1, *(lost or ())])
    rows: Iterator[list[Any]] = chain(sheet.iter_rows(), repeat([""] * sheet.width))
    for number, row in enumerate(islice(rows, last_row), 1):
        lost_in_row = (lost or {}).get(number, {})
        if not lost_in_row and row.count("") == len(row):
            continue
        cells: list[str] = []
        causes = []
        for column, cell in enumerate(row, first):
            shown, cause = lost_in_row.get(column) or (_shown(cell), UNTOLD if lost is None and cell == "" else "")
            if isinstance(cell, float) and abs(cell) >= _EXACT_BELOW:
                shown, cause = f"{cell:.15G}", ROUNDED
            if cause:
                causes.append([len(cells), column, cause])
            cells.append(shown)
        yield [number, cells, causes]


def _rows() -> Iterator[list[Any]]:
    """Yields each row after its sheet's name. A hidden sheet has one row, with no number."""
    book = CalamineWorkbook.from_filelike(content := io.BytesIO(sys.stdin.buffer.read()))
    for each in book.sheets_metadata:
        if each.visible != SheetVisibleEnum.Visible:
            yield [each.name, None, [], []]
        elif each.typ == SheetTypeEnum.WorkSheet and (sheet := book.get_sheet_by_name(each.name)).start:
            yield from ([each.name, *row] for row in _sheet_rows(sheet, _lost_cells(content, each.name)))


if __name__ == "__main__":
    try:
        for row in _rows():
            sys.stdout.buffer.write(json.dumps(row).encode() + b"\n")
    except CalamineError as error:
        sys.exit(str(error))
