"""Stores documents in parts. A part is the same documents in each table, and is named after their content.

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
from pairedrl.storage.tables import rows_of, with_columns
from pairedrl.text.spans import text_outside
from pairedrl.vocabulary import Span

_WORK_FORMAT = 18
"""It enters every part's name, and so every stage's. Raise it with any change to what a stage writes.

A new fit of the score for names or for stories, or of those that describe events, is such a change.
"""
_PART_CHARACTERS = 1 << 19
"""A part has so many characters of JSON on average, and at most four times that unless one document has."""
_GOLD: Any = {"gold_topic": True, "gold_subtopic": True, "partly_labelled": True, "mentions": {"__all__": {"cluster"}}}


@dataclass(frozen=True)
class Part:
    name: str
    census: Census
    files: Mapping[str, Location]
    """There is one for each table. A stage that fills a table points it to its own folder."""

    @classmethod
    def given(cls, folder: Location, name: str, census: Census, *, gold: bool = False) -> "Part":
        """Returns a part with the input's own tables, which lie in `folder`."""
        return cls(name, census, {table: part_in(folder / table, name) for table in SCHEMAS if gold or table != "gold"})

    def with_table(self, table: str, folder: Location) -> "Part":
        return replace(self, files={**self.files, table: part_in(folder, self.name)})

    def read(self, table: str, columns: list[str] | None = None) -> pa.Table:
        return self.files[table].read_table(columns) if table in self.files else SCHEMAS[table].empty_table()

    def tables(self) -> Tables:
        return Tables(**{table: with_columns(self.read(table), schema) for table, schema in SCHEMAS.items()})

    def ids(self) -> list[str]:
        return list(self.read("documents", ["doc_id"])["doc_id"].to_pylist())

    def boilerplate(self) -> dict[str, list[Span]]:
        """Returns the passages by the id of each document that has any. They are known once the part is prepared."""
        columns = ["doc_id", "boilerplate"]
        rows = rows_of(self.read("prepared", columns), *columns) if "prepared" in self.files else ()
        return {doc_id: list(map(tuple, spans)) for doc_id, spans in rows if spans}

    def stories(self) -> dict[str, str]:
        """Returns each document's text without the boilerplate, by its id."""
        spans, texts = self.boilerplate(), rows_of(self.read("documents", ["doc_id", "text"]), "doc_id", "text")
        return {doc_id: text_outside(text, spans.get(doc_id, [])) for doc_id, text in texts}


Group = Mapping[int, Part]
"""One task of a shuffle has these parts, by their numbers."""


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
        part = Part.given(folder, self.name, self.census, gold=self.gold)
        for table, file in part.files.items():
            if read_receipt(file) is None:
                commit(file, getattr(self.tables, table), {})
        return part


def _digest(document: Document, gold: bool) -> tuple[bytes, int]:
    line = document.model_dump_json(exclude_defaults=True, exclude=None if gold else _GOLD)
    return hashlib.blake2b(line.encode(), digest_size=16).digest(), len(line)


def cut_parts(documents: Iterable[Document], *, gold: bool) -> Iterator[NewPart]:
    """Cuts documents into parts, in their order. Without `gold`, gold clusters and topics are left out."""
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
    """Cuts (row, document) pairs into parts without gold. A census then knows the rows of its examples."""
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


@dataclass(frozen=True)
class Documents:
    parts: list[Part]
    lineage: str = ""
    """This names all that stages have added. With a part's name, it decides that part's content."""
    set_aside: list[str] = field(default_factory=list)
    """These are the errors of the input's rows that were skipped."""
    notes: list[str] = field(default_factory=list)
    superseded: list[Part] = field(default_factory=list)
    """These parts were stored, and then written again with other ids."""

    @cached_property
    def census(self) -> Census:
        return Census.total(part.census for part in self.parts)

    @cached_property
    def text_fingerprint(self) -> str:
        """Names the documents and their boilerplate, whatever has been found in them."""
        return fingerprint([part.name for part in self.parts])

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.text_fingerprint, self.lineage)

    def tasks(self) -> list[Task[Part]]:
        return [Task(part.name, part, part.census.documents) for part in self.parts]

    def groups(self) -> list[Task[Group]]:
        """Returns the tasks of a shuffle. Their number and their size both grow with the square root of the parts.

        The fragments, one for each group and partition, then grow no faster than the corpus.
        """
        step, numbered = max(math.isqrt(len(self.parts)) // 2, 1), list(enumerate(self.parts))
        groups = (dict(numbered[start : start + step]) for start in range(0, len(numbered), step))
        return [
            Task(f"group-{number:05d}", group, sum(part.census.documents for part in group.values()))
            for number, group in enumerate(groups)
        ]

    def with_table(self, table: str, folder: Location, names: Iterable[str] | None = None) -> "Documents":
        """Returns the documents with one table in another folder, for the parts of these names or for all."""
        moved = {part.name for part in self.parts} if names is None else set(names)
        parts = [part.with_table(table, folder) if part.name in moved else part for part in self.parts]
        return replace(self, parts=parts)

    def fill(self, table: str, stage: Stage[Part], tasks: list[Task[Part]], executor: Executor) -> "Documents":
        """Runs a stage that writes one table of some parts. Its receipts are the numbers of the census that change."""
        receipts: dict[str, Receipt] = dict(zip((task.name for task in tasks), executor.run(stage, tasks), strict=True))
        parts = [replace(part, census=replace(part.census, **receipts.get(part.name, {}))) for part in self.parts]
        return replace(self, parts=parts).with_table(table, stage.folder, receipts)
