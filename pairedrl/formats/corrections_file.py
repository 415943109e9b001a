"""Parses the table in which a user says which mentions are the same, and which are not."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pairedrl.errors import InputError
from pairedrl.formats.delimited import read_table
from pairedrl.formats.spreadsheet import unguard
from pairedrl.storage import Location

COLUMNS = "first", "second", "relation"
_RELATIONS = "same", "different"


class Given(NamedTuple):
    place: str
    first: str
    second: str
    relation: str


def _given(place: str, cells: Sequence[Any]) -> Given:
    if len(cells) != len(COLUMNS) or not all(isinstance(cell, str) and cell.strip() for cell in cells):
        raise InputError(f"{place}: expected two mentions, each as DOC:MENTION, and then same or different")
    first, second, relation = (cell.strip() for cell in cells)
    if relation.lower() not in _RELATIONS:
        raise InputError(f"{place}: the relation must be same or different, not {relation!r}")
    return Given(place, first, second, relation.lower())


def read_corrections_file(path: str) -> list[Given]:
    """Rows of `first,second,relation`. With a header the columns may come in any order, among others."""
    names, rows = read_table(Location.of(path), [{name} for name in COLUMNS], spaced=True)
    columns = list(map(names.index, COLUMNS)) if names else range(len(COLUMNS))
    return [
        _given(f"{path}, line {line}", [unguard(cells[column]) for column in columns if column < len(cells)])
        for line, cells in rows
    ]


def corrections_in(rows: Iterable[Sequence[Any] | Mapping[str, Any]]) -> list[Given]:
    """From triples, or from dictionaries with the file's columns."""
    cells = ([row.get(name) for name in COLUMNS] if isinstance(row, Mapping) else row for row in rows)
    return [_given(f"row {number}", own) for number, own in enumerate(cells, 1)]
