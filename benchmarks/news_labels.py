"""Reads a folder of labelled news. Each kind of label has a file of its own, which a folder may lack."""

import csv
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from xopen import xopen

from pairedrl.evaluation.sheets.sheet import Place, Sheet, read_sheets
from pairedrl.storage import Location

_UNKNOWN_STORY = "?"


class Name(BaseModel):
    """Holds the places where one person, organization or place is named."""

    name: str
    mentions: list[Place]


def read_lines(file: Path) -> list[dict[str, Any]]:
    with xopen(file, "rt", encoding="utf-8", threads=0) as lines:
        return [json.loads(line) for line in lines]


@dataclass(frozen=True)
class Labels:
    sheets: list[Sheet] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)
    stories: dict[str, str] = field(default_factory=dict)
    """These are by document, for those whose story is known."""

    @classmethod
    def read(cls, folder: Path) -> "Labels":
        events, names, stories = (folder / name for name in ("events.jsonl.gz", "names.jsonl.gz", "stories.csv"))
        rows = csv.DictReader(stories.read_text(encoding="utf-8").splitlines()) if stories.exists() else ()
        return cls(
            read_sheets(Location.of(events)) if events.exists() else [],
            [Name(**line) for line in read_lines(names)] if names.exists() else [],
            {row["doc_id"]: row["story"] for row in rows if row["story"] != _UNKNOWN_STORY},
        )
