"""A job's input. A small one is checked at once and held, so that it fails before any cluster starts."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from pairedrl.config import InputSettings
from pairedrl.documents.census import Census
from pairedrl.documents.ingest import Parse, ingest, listening
from pairedrl.documents.parts import Documents, NewPart, cut_placed
from pairedrl.documents.pieces import Piece, cut_pieces, records_of, whole_file
from pairedrl.documents.reading import input_files
from pairedrl.documents.validation import checked_documents
from pairedrl.errors import InputError
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.owned import discard

HELD_BYTES = 16 << 20
_UNPACKED = 8
"""An input whose tables outgrow so many times HELD_BYTES was compressed, and is large after all."""


def _refuse_all_invalid(name: str, documents: int, set_aside: Sequence[str]) -> None:
    if set_aside and not documents:
        raise InputError(f"{name}: nothing in it is valid; the first fault is {set_aside[0]}")


@dataclass
class HeldInput:
    """Validated by this process, and in its memory as tables."""

    name: str
    parts: list[NewPart] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    path: str | None = None

    @classmethod
    def of_records(cls, name: str, records: Iterable[tuple[str, Any]], settings: InputSettings) -> Self:
        held = cls(name)
        held.read(lambda reading: iter(records), settings)
        return held

    def read(self, parse: Parse, settings: InputSettings, room: float = float("inf")) -> bool:
        """Whether all of it fitted in so many bytes."""
        reading = listening(settings, self.set_aside, self.notes)
        for part in cut_placed(row[:2] for row in checked_documents(parse(reading), reading)):
            self.parts.append(part)
            if (room := room - part.tables.documents.nbytes - part.tables.mentions.nbytes) < 0:
                return False
        _refuse_all_invalid(self.name, len(self.parts), self.set_aside)
        return True

    @cached_property
    def census(self) -> Census:
        return Census.total(part.census for part in self.parts)

    def ids(self) -> list[str]:
        return [doc_id for part in self.parts for doc_id in part.tables.documents["doc_id"].to_pylist()]

    def store(self, folder: Location, work: Location, executor: Executor) -> Documents:
        return Documents([part.store(folder) for part in self.parts], set_aside=self.set_aside, notes=self.notes)


@dataclass(frozen=True)
class LargeInput:
    """Validated and stored by the workers, once the job has them."""

    name: str
    settings: InputSettings
    cut: Callable[[Location, Executor], tuple[list[Parse], bool]]
    """Given a scratch folder: its pieces, and whether only this process can read them."""
    notes: Sequence[str] = ()
    path: str | None = None

    def store(self, folder: Location, work: Location, executor: Executor) -> Documents:
        discard(work, work / "ingest")
        scratch = work / "ingest" / uuid.uuid4().hex  # which no worker of a killed job writes to
        pieces, here = self.cut(scratch / "lines", executor)
        documents = ingest(pieces, self.settings, folder, scratch, executor, here)
        discard(work, scratch.parent)
        _refuse_all_invalid(self.name, len(documents.parts), documents.set_aside)
        return replace(documents, notes=[*self.notes, *documents.notes])


Input = HeldInput | LargeInput


def _cut_files(files: list[Piece], scratch: Location, executor: Executor) -> tuple[list[Parse], bool]:
    ends = [each.file for each in (files[0], files[-1]) if isinstance(each.file, Location)]
    here = not ends or not executor.sees(ends)
    return [partial(records_of, pieces) for pieces in cut_pieces(files, scratch, executor, here=here)], here


def open_input(path: str, settings: InputSettings) -> Input:
    """A file, a folder, a glob or a pipe, without its gold labels."""
    notes: list[str] = []
    files = [whole_file(*found) for found in input_files(path, listening(settings, [], notes))]
    held = HeldInput(path, notes=list(notes), path=path)
    parse = partial(records_of, files)
    if sum(file.size for file in files) <= HELD_BYTES and held.read(parse, settings, _UNPACKED * HELD_BYTES):
        return held
    return LargeInput(path, settings, partial(_cut_files, files), notes, path)


AnyDocuments = str | Path | Iterable[str | Document | Mapping[str, Any]]
"""A string is a text, never a file's name; a `Path` is read as `pairedrl resolve` reads it. A DataFrame does too."""


def input_of(documents: Any, settings: InputSettings) -> Input:
    """From `AnyDocuments`."""
    if isinstance(documents, Path):
        return open_input(str(documents), settings)
    if isinstance(documents, str | Document | Mapping):
        documents = [documents]
    elif hasattr(documents, "columns") and hasattr(documents, "to_dict"):
        documents = documents.to_dict("records")
    column = settings.text_column if isinstance(settings.text_column, str) else settings.text_column[0]
    records = (
        (f"document {number}", {column: each} if isinstance(each, str) else each)
        for number, each in enumerate(documents, 1)
    )
    return HeldInput.of_records("the documents", records, settings)
