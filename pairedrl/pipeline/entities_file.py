"""Reads and checks the table in which a user lists entities, as `id,name,type,aliases`."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from pairedrl.clusters.entities.known import KNOWN_ENTITIES, key_for
from pairedrl.documents.formats.columns import LostCell, same_name
from pairedrl.documents.formats.literals import parse_literal
from pairedrl.documents.reading import Reading, file_records, input_files
from pairedrl.errors import InputError
from pairedrl.names import lexicon
from pairedrl.runs.known_entities import KnownTable
from pairedrl.runs.manifest import KnownRecord
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.tables import table_of

AnyEntities = str | Path | Iterable[Mapping[str, Any]]
"""A string is a file's name or URI, or "none" for no table. A DataFrame and an Arrow table do too."""
_COLUMNS = "id", "name", "type", "aliases"
_SYNONYMS = {
    "person": ["per", "people"],
    "organization": ["organisation", "org", "company"],
    "place": ["location", "loc", "gpe", "city", "country"],
    "other": [],
    "": [],
}
_TYPES = {word: type for type, others in _SYNONYMS.items() for word in (type, *others)}
_BETWEEN_ALIASES = re.compile(r"[|;\n]")
_FLOAT = re.compile(r"-?\d+\.0")


@lru_cache(64)
def _columns(keys: tuple[Any, ...]) -> list[Any]:
    """Returns the key under which a record has each column, or None."""
    names = {same_name(key): key for key in reversed(keys)}
    return [names.get(column, names.get("alias") if column == "aliases" else None) for column in _COLUMNS]


def _text(cell: Any, column: str) -> str:
    """Returns a cell as text. pandas has NaN for a blank, and then the id 7 as 7.0."""
    if isinstance(cell, LostCell):
        raise ValueError(cell.fault)
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bool | bytes | Iterable):
        raise ValueError(f"the {column} must be text, not {cell!r}")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _aliases(cell: Any) -> list[str]:
    if cell is None:
        return []
    if isinstance(cell, str) and cell.startswith(("['", '["', "[]")):  # pandas writes a list so into CSV.
        cell = parse_literal("aliases", cell)
    if isinstance(cell, str | Mapping) or not isinstance(cell, Iterable):
        cell = _BETWEEN_ALIASES.split(_text(cell, "aliases"))
    aliases = (_text(each, "alias") for each in cell)
    return [each for each in aliases if any(map(str.isalnum, each))]


def _readings(written: str, type: str) -> list[str]:
    """Returns the names that a cell may mean. "Ames, Jo" is "Jo Ames", but without a type it may be "Paris, Texas"."""
    if type not in ("person", ""):  # The ending of "Moody's" in an article is often taken for a possessive.
        return [written, written[:-2]] if written.endswith(("'s", "’s")) else [written]
    if "," not in written:
        return [written]
    surname, given, *rest = (part.strip() for part in written.split(","))
    *firsts, last = given.split() or [""]
    if (ending := last.lower().replace(".", "")) in lexicon.GENERATIONS and firsts:
        given, rest = " ".join(firsts), [last, *rest]
    elif not ending or ending in lexicon.GENERATIONS or ending in lexicon.legal_forms():
        return [written]
    turned = " ".join([given, surname, *rest])
    return [turned] if type else [written, turned]


def _keyed(record: Any) -> list[tuple[str, str, str | None, str]]:
    """Returns a record as rows of `KNOWN_ENTITIES`, and a blank one as none."""
    if not isinstance(record, Mapping):
        raise ValueError("is not a table with the columns id and name")
    id, name, said, aliases = map(record.get, _columns(tuple(record)))
    id, name, said, aliases = _text(id, "id"), _text(name, "name"), _text(said, "type"), _aliases(aliases)
    if not (id and name):
        if not any(record.values()):
            return []
        raise ValueError(
            f"the row {id!r} has no name" if id else f"{name!r} has no id" if name else "has no id or name"
        )
    if (type := _TYPES.get(said.lower())) is None:
        raise ValueError(f"the type of {id!r} must be person, organization, place, other or blank, not {said!r}")
    names = dict.fromkeys(way for each in (name, *aliases) for way in _readings(" ".join(each.split()), type))
    keys, lines = {key_for(each, type): each for each in names}, "\n".join(names)
    if None in keys:
        raise ValueError(f"the name {keys[None]!r} of {id!r} has no letter or digit")
    return [(key, id, type or None, lines) for key in keys if key]


def _checked(records: Iterable[tuple[str, Any]], place: str | None, notes: list[str]) -> KnownTable:
    rows, seen = [], dict[str, str]()
    for location, record in records:
        if isinstance(record, InputError):
            raise InputError(str(record).replace("give --text-column one of", "it needs id and name, and has"))
        try:
            keyed = _keyed(record)
        except ValueError as error:
            raise InputError(f"{location}: {error}") from error
        if keyed:
            if (id := keyed[0][1]) in seen:
                raise InputError(f"{location}: repeats the id {id!r} of {seen[id]}; put its other names under aliases")
            seen[id] = location
            rows += keyed
    if all(map(_FLOAT.fullmatch, seen)):  # pandas writes whole numbers so if their column has a blank.
        rows = [(key, id.removesuffix(".0"), type, names) for key, id, type, names in rows]
    table = table_of(rows, KNOWN_ENTITIES).sort_by([("key", "ascending"), ("known_id", "ascending")])
    pyarrow.csv.write_csv(table, content := pa.BufferOutputStream())
    name = fingerprint(hashlib.sha256(content.getvalue()).hexdigest()) if rows else ""
    return KnownTable(KnownRecord(name, len(seen), place), table, list(dict.fromkeys(notes)))


def _file_records(path: str, notes: list[str]) -> Iterator[tuple[str, Any]]:
    reading = Reading(
        text_column=_COLUMNS[:2], note=lambda note: notes.append(f"{path}: {note.removeprefix(f'{path}: ')}")
    )
    for file, name in input_files(path, reading):
        yield from file_records(file, name, reading)


def read_entities(given: Any) -> KnownTable | None:
    """Reads `AnyEntities`, and raises at the first faulty row. None stays None."""
    if given is None:
        return None
    notes: list[str] = []
    if isinstance(given, str) and given == "none":
        given = []
    if isinstance(given, str | Path):
        table = _checked(_file_records(str(given), notes), str(Location.of(given)), notes)
        if not table.record.rows:  # A failed export must not take the run's table away.
            raise InputError(f"{given}: has no row of entities; to remove a run's table, give `--entities none`")
        return table
    if hasattr(given, "to_dict"):
        given = given.astype(object).where(given.notna(), None).to_dict("records")
    records = given.to_pylist() if isinstance(given, pa.Table) else given
    return _checked(((f"the entities, row {number}", each) for number, each in enumerate(records, 1)), None, notes)
