"""Parses the table in which a user says which mentions are the same, and which are not."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pairedrl.documents.formats.delimited import read_table
from pairedrl.documents.formats.spreadsheet import unguard
from pairedrl.errors import InputError
from pairedrl.storage import Location

COLUMNS = "first", "second", "relation"
_RELATIONS = "same", "different"
_GUARDED_SPACE = re.compile(r"'+\s")
"""Spaces around a cell are dropped, so the report guards an id that starts with one as it would a formula."""


class Given(NamedTuple):
    place: str
    first: str
    second: str
    relation: str


def _in_file(cell: str) -> str:
    return (cell[1:] if _GUARDED_SPACE.match(cell) else unguard(cell.lstrip())).rstrip()


def _given(place: str, cells: Sequence[Any], read: Callable[[str], str] = str.strip) -> Given:
    if len(cells) != len(COLUMNS) or not all(isinstance(cell, str) and cell.strip() for cell in cells):
        raise InputError(f"{place}: expected two mentions, each as DOC:MENTION, and then same or different")
    first, second, relation = map(read, cells)
    if relation.lower() not in _RELATIONS:
        raise InputError(f"{place}: the relation must be same or different, not {relation!r}")
    return Given(place, first, second, relation.lower())


def read_corrections_file(path: str) -> list[Given]:
    """Reads rows of `first,second,relation`. With a header the columns may come in any order, among others."""
    names, rows = read_table(Location.of(path), [{name} for name in COLUMNS], spaced=True)
    columns = list(map(names.index, COLUMNS)) if names else range(len(COLUMNS))
    return [
        _given(f"{path}, line {line}", [cells[column] for column in columns if column < len(cells)], _in_file)
        for line, cells in rows
    ]


def corrections_in(rows: Iterable[Sequence[Any] | Mapping[str, Any]]) -> list[Given]:
    """Reads triples, or dictionaries with the file's columns."""
    cells = ([row.get(name) for name in COLUMNS] if isinstance(row, Mapping) else row for row in rows)
    return [_given(f"row {number}", row) for number, row in enumerate(cells, 1)]
