"""Parses the table in which a user says which mentions are the same, which are not, and where some belong."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from pairedrl.documents.formats.delimited import read_table
from pairedrl.documents.formats.spreadsheet import unguard
from pairedrl.errors import InputError
from pairedrl.storage import Location

COLUMNS = "first", "second", "relation"
_TEXTS = "firsttext", "secondtext"
TAKE_BACK = "take_back"
_RELATIONS = "same", "different", "belongs", "leaves", TAKE_BACK
_EXPECTED = "expected two mentions, each as DOC:MENTION, and then the relation; for leaves the second may be empty"
_GUARDED_SPACE = re.compile(r"'+\s")
"""Spaces around a cell are dropped, so the report guards an id that starts with one as it would a formula."""


class Given(NamedTuple):
    place: str
    first: str
    second: str
    relation: str
    texts: Mapping[str, str] = {}
    """The report saves the words of each mention beside its name, perhaps cut short."""


def _in_file(cell: str) -> str:
    return (cell[1:] if _GUARDED_SPACE.match(cell) else unguard(cell.lstrip())).rstrip()


def _text(cell: Any) -> Any:
    """Reads a DataFrame's empty cell, and a number that is given as such."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return f"{cell:.0f}" if isinstance(cell, Real) and float(cell).is_integer() else cell


def _given(place: str, cells: Sequence[Any], read: Callable[[str], str] = str.strip) -> Given:
    cells = list(map(_text, cells))
    if len(cells) != len(COLUMNS) or not all(isinstance(cell, str) for cell in cells) or not cells[0].strip():
        raise InputError(f"{place}: {_EXPECTED}")
    first, second, written = map(read, cells)
    if (relation := re.sub("[ -]", "_", written.lower())) not in _RELATIONS:
        raise InputError(
            f"{place}: the relation must be same, different, belongs, leaves or take_back, not {written!r}"
        )
    if relation == TAKE_BACK and (second or not re.fullmatch("[0-9]{1,9}", first)):
        raise InputError(f"{place}: take_back needs the number of a correction under `first`, and no `second`")
    if not second and relation not in ("leaves", TAKE_BACK):
        raise InputError(f"{place}: {_EXPECTED}")
    return Given(place, first, second, relation)


def read_corrections_file(path: str) -> list[Given]:
    """Reads rows of `first,second,relation`. With a header the columns may come in any order, among others."""
    names, rows = read_table(Location.of(path), [{name} for name in COLUMNS], spaced=True)
    columns = list(map(names.index, COLUMNS)) if names else range(len(COLUMNS))
    worded, given = [names.index(name) for name in _TEXTS if name in names], []
    for line, cells in rows:
        row = _given(f"{path}, line {line}", [cells[column] for column in columns if column < len(cells)], _in_file)
        texts = [_in_file(cells[column]) for column in worded if column < len(cells)]
        given.append(row._replace(texts=dict(zip(row[1:3], texts, strict=True))) if len(texts) == 2 else row)
    return given


def corrections_in(rows: Iterable[Sequence[Any] | Mapping[str, Any]]) -> list[Given]:
    """Reads triples, or dictionaries with the file's columns."""
    cells = ([row.get(name) for name in COLUMNS] if isinstance(row, Mapping) else row for row in rows)
    return [_given(f"row {number}", row) for number, row in enumerate(cells, 1)]
