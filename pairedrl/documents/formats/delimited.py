"""Parses CSV and TSV as spreadsheets and scripts write them. The row with the wanted columns tells the delimiter."""

import csv
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pairedrl.documents.formats.columns import bare_name
from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.storage.decoding import limits
from pairedrl.storage.decoding.streams import Source
from pairedrl.storage.decoding.text import read_text

Wanted = Sequence[Collection[str]]
"""This lists for each column the names that it may have."""

_DELIMITERS = ",;\t|"
_WRAPPED_LINES = 5
"""A cell of the header may hold line breaks."""
TITLE_LINES = 1000


class Header(NamedTuple):
    line: int
    """This is the number of its last line."""
    delimiter: str
    cells: list[str]
    spaced: bool
    """A space follows each delimiter."""


class Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]
    fault: str = ""


def rows_below(header: Header, lines: Iterable[str], **dialect: Any) -> Iterator[Row]:
    """Yields the rows that are not blank. One that cannot be parsed comes with its fault, so that the rest is read."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    below = islice(lines, header.line, None)
    reader = csv.reader(below, delimiter=header.delimiter, skipinitialspace=header.spaced, **dialect)
    while True:
        first = header.line + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield Row(first, header.line + reader.line_num, [], str(error))
        else:
            if any(cell.strip() for cell in cells):
                yield Row(first, header.line + reader.line_num, cells)


def possible_headers(location: Source, head: list[str]) -> list[Header]:
    """Returns the row that starts at each line, as each delimiter cuts it.

    Later starts come first: a title's stray quotation mark can run into the header, and must lose the tie.
    """
    return [
        Header(number + row.last_line, mark, row.cells, spaced=f"{mark} " in line)
        for number, line in reversed(list(enumerate(head)))
        for mark in dict.fromkeys(("\t" if ".tsv" in location.name.lower() else "") + _DELIMITERS)
        for row in islice(rows_below(Header(0, mark, [], spaced=True), head[number : number + _WRAPPED_LINES]), 1)
        if row.first_line == 1
    ]


def find_header(
    possible: list[Header], wanted: Wanted, name_of: Callable[[str], str], skip: Callable[[Header], bool] | None = None
) -> Header | None:
    """Returns the first and widest row that names every wanted column."""
    naming = (each for each in possible if all(any(name_of(cell) in one for cell in each.cells) for one in wanted))
    fitting = (each for each in naming if not (skip and skip(each)))
    return min(fitting, key=lambda each: (each.line, -len(each.cells)), default=None)


def read_table(
    location: Location, wanted: Wanted, name_of: Callable[[str], str] = bare_name, *, spaced: bool = False
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Returns a file's column names, which are empty if it has no header, and each row's line and cells."""
    lines = io.StringIO(read_text(location), newline="").readlines()
    header = find_header(possible_headers(location, lines[:TITLE_LINES]), wanted, name_of)
    if not header:
        header = Header(0, max(_DELIMITERS, key=lambda mark: sum(mark in line for line in lines)), [], spaced=False)
    rows = []
    for row in rows_below(header._replace(spaced=spaced or header.spaced), lines):
        if row.fault:
            raise InputError(f"{location}, line {row.last_line}: {row.fault}")
        rows.append((row.last_line, row.cells))
    return [name_of(cell) for cell in header.cells], rows
