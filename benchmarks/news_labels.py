"""Reads a folder of labelled news. Each kind of label has a file of its own, which a folder may lack."""

import csv
import gzip
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

Place = tuple[str, int, int]
"""This is a document's id, a start and an end."""
_UNKNOWN_STORY = "?"


class Event(BaseModel):
    mentions: list[int]
    """These are numbers of the sheet's candidates."""
    rank: Literal["key", "major", "minor"]
    date: str | None = None
    who: str | None = None


class Sheet(BaseModel):
    """Holds the events that some articles share. A candidate in none of them is in no other article of the sheet."""

    candidates: list[Place]
    events: list[Event]
    unsure: list[int] = []
    junk: list[int] = []


class Name(BaseModel):
    """Holds the places where one person, organization or place is named."""

    name: str
    mentions: list[Place]


def read_lines(file: Path) -> list[dict[str, Any]]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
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
            [Sheet(**line) for line in read_lines(events)] if events.exists() else [],
            [Name(**line) for line in read_lines(names)] if names.exists() else [],
            {row["doc_id"]: row["story"] for row in rows if row["story"] != _UNKNOWN_STORY},
        )
