"""Opens the runs that earlier versions stored. They are read as they are, until a command changes them.

Format 1 has each document as JSON, and only the tables of mentions and of clusters. Format 5 has every table of
format 6 but the articles. It counts an entity over all its topics at once, and has one file for each public table. Its
notes have other columns, and its events have the date of their first article where the text gives none.
"""

from collections.abc import Callable, Collection
from typing import Any

from pydantic import ValidationError

from pairedrl.errors import InputError, describe
from pairedrl.runs.manifest import RUN_FORMAT, Manifest
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.tables import semi_join

_FORMER_CAP = 200


def _without_cap(config: dict[str, Any]) -> dict[str, Any]:
    """Those versions stored their default for the size of a topic, which would now cut a story that grows."""
    if config.get("predict", {}).get("max_documents") != _FORMER_CAP:
        return config
    return config | {"predict": config["predict"] | {"max_documents": None}}


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    first = {"command": "resolve", "documents": stored["input"]["documents"]}
    return stored | {
        "config": _without_cap(stored["config"]),
        "base_fingerprint": stored["fingerprint"],
        "precision": stored["config"]["precision"],
        "increments": [first],
        "added": [],
        "joined_topics": {},
        "entities": 0,
    }


def _from_format_5(stored: dict[str, Any]) -> dict[str, Any]:
    names = {"register": "index", "tallies": "entity_counts"}
    parts = {names.get(table, table): files for table, files in stored["parts"].items()}
    known = {"base_fingerprint": stored["birth"], "parts": parts, "config": _without_cap(stored["config"])}
    known["changes_from"] = len(stored["increments"]) - 1
    return {"precision": stored["config"]["precision"]} | stored | known


_MIGRATIONS: dict[int, Callable[[Any], dict[str, Any]]] = {1: _from_format_1, 5: _from_format_5, RUN_FORMAT: dict}
_NEEDED = {"fingerprint", "base_fingerprint", "joined_topics", "counts", "entities", "increments", "added", "parts"}
"""These keys have defaults for a run that begins. In a stored one a default would lose what the run has."""


def read_manifest(file: Location) -> Manifest:
    """Reads the manifest of any released format in today's terms. It keeps the number of its format."""
    stored = file.read_json()
    if not isinstance(stored, dict) or not isinstance(format := stored.get("format"), int):
        raise InputError(f"{file}: not the manifest of a run")
    if format not in _MIGRATIONS:
        way = (
            "upgrade pairedrl to read it"
            if format > RUN_FORMAT
            else "no release wrote it, so resolve into a new folder"
        )
        raise InputError(f"{file.parent}: the run has format {format}; {way}")
    try:
        if missing := _NEEDED.difference(migrated := _MIGRATIONS[format](stored)):
            raise InputError(f"{file}: not the manifest of a run (it lacks {min(missing)!r})")
        return Manifest.from_json(migrated)
    except ValidationError as error:
        raise InputError(f"{file}: not the manifest of a run ({describe(error)})") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{file}: not the manifest of a run ({error!r})") from error


def documents_of_format_1(part: Location, ids: Collection[str] | None) -> list[Document]:
    table = part.read_table()
    rows = table if ids is None else semi_join(table, "id", ids)
    return list(map(Document.model_validate_json, rows["document"].to_pylist()))
