"""Stored documents. A part is the same documents in each table, and is named after their content.

A part also ends where the content says, not after a fixed number of documents. So a document that is added, changed
or removed changes its own part, and the stages that work by document redo no other.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.documents.census import Census
from pairedrl.documents.dates import placed_date, readings_of, written_date
from pairedrl.documents.tables import SCHEMAS, Tables
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import ends_group, fingerprint
from pairedrl.storage.stage import Receipt, Stage, Task, commit, part_in, read_receipt
from pairedrl.storage.tables import rows_by, rows_of
from pairedrl.text.spans import text_outside
from pairedrl.vocabulary import Span

_WORK_FORMAT = 7
"""Part of every part's name, and so of every stage's. Raise it with any change to what a stage writes."""
_PART_CHARACTERS = 1 << 19
"""Of JSON, on average. No part is more than four times that, unless one document is."""
_GOLD: Any = {"gold_topic": True, "gold_subtopic": True, "mentions": {"__all__": {"cluster"}}}


@dataclass(frozen=True)
class Part:
    name: str
    census: Census
    folders: Mapping[str, Location]
    """By table. A stage that fills a table for this part points it to its own folder."""
    earlier_names: Mapping[str, str] = field(default_factory=dict)
    """Of the tables that were stored before it got its name."""

    def file(self, table: str) -> Location:
        return part_in(self.folders[table], self.earlier_names.get(table, self.name))

    def with_table(self, table: str, folder: Location) -> "Part":
        earlier = {other: name for other, name in self.earlier_names.items() if other != table}
        return replace(self, folders={**self.folders, table: folder}, earlier_names=earlier)

    def with_boilerplate(self, folder: Location, name: str) -> "Part":
        """Its boilerplate depends on all documents. Later stages know it by the part's new name."""
        folders = {**self.folders, "boilerplate": folder}
        return Part(f"part-{fingerprint(self.name, name)}", self.census, folders, dict.fromkeys(folders, self.name))

    def boilerplate(self) -> dict[str, list[Span]]:
        """By the id of each document that has any."""
        return (
            dict(rows_by(self.read("boilerplate"), "doc_id", "start", "end")) if "boilerplate" in self.folders else {}
        )

    def stories(self) -> dict[str, str]:
        """By its id, each document's text without the boilerplate."""
        spans, texts = self.boilerplate(), rows_of(self.read("documents", ["doc_id", "text"]), "doc_id", "text")
        return {doc_id: text_outside(text, spans.get(doc_id, [])) for doc_id, text in texts}

    def read(self, table: str, columns: list[str] | None = None) -> pa.Table:
        return self.file(table).read_table(columns) if table in self.folders else SCHEMAS[table].empty_table()

    def tables(self) -> Tables:
        return Tables(**{table: self.read(table) for table in SCHEMAS})


class NewPart(NamedTuple):
    """A part in memory."""

    name: str
    census: Census
    tables: Tables
    gold: bool

    @classmethod
    def of(cls, documents: list[Document], gold: bool, digests: Iterable[bytes] | None = None) -> "NewPart":
        content = hashlib.sha256(b"".join(digests or (_digest(each, gold)[0] for each in documents))).hexdigest()
        tables = Tables.of(documents, gold=gold, split=False)
        return cls(f"part-{fingerprint(content, _WORK_FORMAT)}", Census.of(documents), tables, gold)

    def store(self, folder: Location) -> Part:
        part = Part(self.name, self.census, folders_in(folder, gold=self.gold))
        for table in part.folders:
            if read_receipt(part.file(table)) is None:
                commit(part.file(table), getattr(self.tables, table), {})
        return part


def folders_in(folder: Location, *, gold: bool) -> dict[str, Location]:
    """Where the input's own tables lie."""
    return {table: folder / table for table in SCHEMAS if gold or table != "gold"}


def _digest(document: Document, gold: bool) -> tuple[bytes, int]:
    line = document.model_dump_json(exclude_defaults=True, exclude=None if gold else _GOLD)
    return hashlib.blake2b(line.encode(), digest_size=16).digest(), len(line)


def cut_parts(documents: Iterable[Document], *, gold: bool) -> Iterator[NewPart]:
    """In the input's order. Without `gold`, gold clusters and topics are left out."""
    group, digests, size = [], [], 0
    for document in documents:
        digest, length = _digest(document, gold)
        group.append(document)
        digests.append(digest)
        if (size := size + length) >= 4 * _PART_CHARACTERS or ends_group(digest, length / _PART_CHARACTERS):
            yield NewPart.of(group, gold, digests)
            group, digests, size = [], [], 0
    if group:
        yield NewPart.of(group, gold, digests)


def cut_placed(documents: Iterable[tuple[str, Document]]) -> Iterator[NewPart]:
    """The parts of (place, document) pairs, without gold. A census then knows the rows of its examples."""
    rows: dict[str, str] = {}

    def noting() -> Iterator[Document]:
        for place, document in documents:
            if document.topic is None:
                rows.setdefault("topic_row", place)
            if written := written_date(document.meta):
                rows.setdefault(readings_of(written).sort, placed_date(place, written))
            yield document

    for part in cut_parts(noting(), gold=False):
        part.census.lacking |= rows
        rows.clear()
        yield part


def in_groups(parts: list[Any]) -> list[list[Any]]:
    """Their number and their size both grow with the square root of the parts, as the partitions of a shuffle do.
    The fragments, one for each group and partition, then grow no faster than the corpus.
    """
    step = max(math.isqrt(len(parts)) // 2, 1)
    return [parts[start : start + step] for start in range(0, len(parts), step)]


@dataclass(frozen=True)
class Documents:
    parts: list[Part]
    lineage: str = ""
    """A name for all that stages have added. With a part's name, it decides that part's content."""
    set_aside: list[str] = field(default_factory=list)
    """The error of each row of the input that was skipped."""
    notes: list[str] = field(default_factory=list)
    superseded: list[Part] = field(default_factory=list)
    """Parts that were stored, and then written again with other ids."""

    @cached_property
    def census(self) -> Census:
        return Census.total(part.census for part in self.parts)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint([part.name for part in self.parts], self.lineage)

    def tasks(self) -> list[Task]:
        """One for each part."""
        return [Task(part.name, part, part.census.documents) for part in self.parts]

    def groups(self) -> list[Task]:
        """Tasks that each have some parts, by number, for the first half of a shuffle."""
        groups = map(dict, in_groups(list(enumerate(self.parts))))
        return [
            Task(f"group-{number:05d}", group, sum(part.census.documents for part in group.values()))
            for number, group in enumerate(groups)
        ]

    def with_table(self, table: str, folder: Location, names: Iterable[str] | None = None) -> "Documents":
        """These documents with one table in another folder, for the parts of these names or for all."""
        moved = {part.name for part in self.parts} if names is None else set(names)
        parts = [part.with_table(table, folder) if part.name in moved else part for part in self.parts]
        return replace(self, parts=parts)

    def fill(self, table: str, stage: Stage, tasks: list[Task], executor: Executor) -> "Documents":
        """Run a stage that writes one table of some parts. Its receipts are the numbers of the census that change."""
        receipts: dict[str, Receipt] = dict(zip((task.name for task in tasks), executor.run(stage, tasks), strict=True))
        parts = [replace(part, census=replace(part.census, **receipts.get(part.name, {}))) for part in self.parts]
        return replace(self, parts=parts).with_table(table, stage.folder, receipts)
