"""A finished run: its manifest, clusters and documents. Readers follow the manifest, never a listing."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.tallies import ENTITIES
from pairedrl.clusters.tables import ALIASES, CLUSTER_SUMMARY, CLUSTERS, EVENTS, TOPICS
from pairedrl.config import InputSettings
from pairedrl.documents.tables import SCHEMAS, Tables
from pairedrl.documents.validation import documents_from_table, documents_to_table
from pairedrl.errors import InputError
from pairedrl.mentions.reader.chains import chained_at
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.folders import is_claimed
from pairedrl.storage.stage import read_where
from pairedrl.storage.tables import renamed, rows_of, with_columns

RUN_FORMAT = 5
MANIFEST = "manifest.json"
REPORT = "report.html"
SET_ASIDE = "set-aside.txt"
DOCUMENT_TABLES = ("documents", "sentences", "mentions", "arguments")
"""Format 1 has only the first, with each document as JSON."""
SHOWN = {"clusters": CLUSTERS, "cluster_summary": CLUSTER_SUMMARY, "entities": ENTITIES, "aliases": ALIASES}
_ANSWERS = {"events": EVENTS, "topics": TOPICS}
SHOWN |= _ANSWERS
"""The tables that are also kept whole in a folder of that name, for other programs."""


def shown_file(table: str) -> str:
    return f"{table}/part-00000.parquet"


class Mark(NamedTuple):
    """What the reader said of a mention."""

    pronoun: bool
    antecedent: str | None
    """The id of the earlier mention that it was linked to."""
    score: float


def is_run(location: Location) -> bool:
    """Whether `resolve` wrote this folder, finished or not."""
    if not location.is_dir():
        return False
    if is_claimed(location / "work"):
        return True
    manifest = (location / MANIFEST).read_json() if (location / MANIFEST).exists() else None
    return isinstance(manifest, dict) and {"pairedrl", "parts"} <= manifest.keys()


@dataclass(frozen=True)
class Run:
    location: Location
    manifest: dict[str, Any]

    @classmethod
    def open(cls, where: str | Path | Location) -> "Run":
        location = Location.of(where)
        if not is_run(location):
            raise InputError(f"{location}: not a run; give the --out folder of `pairedrl resolve`")
        if not (location / MANIFEST).exists():
            raise InputError(f"{location}: the run is unfinished; repeat its `pairedrl resolve` command")
        manifest = (location / MANIFEST).read_json()
        if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
            raise InputError(f"{location / MANIFEST}: not the manifest of a run")
        if manifest["format"] > RUN_FORMAT:
            raise InputError(f"{location}: the run has format {manifest['format']}; upgrade pairedrl to read it")
        return cls(location, manifest)

    @property
    def reader(self) -> dict[str, Any] | None:
        """What the manifest says of the reader; None if none ran."""
        return self.manifest.get("reader")

    @property
    def is_living(self) -> bool:
        """Whether it can be added to and corrected as it is. One of an older format is upgraded first."""
        return "increments" in self.manifest

    @property
    def has_answers(self) -> bool:
        """Whether it has the tables of events and topics."""
        return "events" in self.manifest["parts"]

    def check_answers(self) -> None:
        if not self.has_answers:
            raise InputError(
                f"{self.location}: is of an older format, without events and topics; `pairedrl compact` upgrades it"
            )

    @property
    def birth(self) -> str:
        """The fingerprint of the result of its last `resolve`. `add` and `correct` change only `fingerprint`."""
        return str(self.manifest.get("birth", self.manifest["fingerprint"]))

    @property
    def next_increment(self) -> int:
        return len(self.manifest.get("increments", [{}]))

    @property
    def has_lived(self) -> bool:
        return any(each["command"] != "resolve" for each in self.manifest.get("increments", []))

    @property
    def began_before_hashes(self) -> bool:
        """Whether a version before 0.3.0 stored its first documents. The increments of those name no version."""
        first = self.manifest.get("increments", [{}])[0]
        return "pairedrl" not in first or "upgraded_from" in first

    def input_settings(self, **changes: Any) -> InputSettings:
        """Returns the settings with which its last `resolve` read the input, with these changes."""
        return InputSettings.model_validate(self.manifest["config"].get("input", {}) | changes)

    def parts(self, table: str) -> list[Location]:
        return [self.location / part for part in self.manifest["parts"].get(table, [])]

    def read(self, table: str, schema: pa.Schema) -> pa.Table:
        return pa.concat_tables(
            [schema.empty_table(), *(with_columns(part.read_table(), schema) for part in self.parts(table))]
        )

    def with_parts(self, **tables: Iterable[Location]) -> "Run":
        """In memory, until it is committed."""
        folder = f"{self.location.path}/"
        names = {table: [part.path.removeprefix(folder) for part in parts] for table, parts in tables.items()}
        return self.with_values(parts=self.manifest.get("parts", {}) | names)

    def with_values(self, **values: Any) -> "Run":
        return Run(self.location, self.manifest | values)

    def file_names(self) -> list[str]:
        """The manifest and the parts that it lists, with the input's own tables that go with them."""
        parts = self.manifest["parts"]
        given = [part.rpartition("/")[2] for part in parts["documents"] if "mentions" in parts]
        tables = (f"documents/{table}/{name}" for table in DOCUMENT_TABLES for name in given)
        shown = (shown_file(table) for table in SHOWN if self.is_living and (self.has_answers or table not in _ANSWERS))
        return list(dict.fromkeys([MANIFEST, *chain.from_iterable(parts.values()), *tables, *shown]))

    def _parts(self, ids: Collection[str] | None) -> Iterator[list[Document]]:
        """The documents of each part, or of the parts that have one of these ids."""
        parts, wanted = self.manifest["parts"], pa.array(list(ids or ()), pa.string())
        for number, part in enumerate(self.location / each for each in parts["documents"]):
            if "mentions" not in parts:
                table = part.read_table()
                yield documents_from_table(table if ids is None else table.filter(pc.is_in(table["id"], wanted)))
            elif ids is None or pc.any(pc.is_in(part.read_table(["doc_id"])["doc_id"], wanted)).as_py():
                tables = {name: (self.location / parts[name][number]).read_table() for name in DOCUMENT_TABLES}
                stored = Tables(**tables, gold=SCHEMAS["gold"].empty_table())
                searched = bool(self.manifest["detector"] or self.reader)
                yield stored.to_documents(split=True, searched=searched, wanted=ids)

    def tables(self, name: str) -> Iterator[pa.Table]:
        """The parts of one of the `SHOWN`; or of `documents`, with an `id` and the `document` as JSON."""
        if name == "documents":
            return map(documents_to_table, self._parts(None))
        return (with_columns(part.read_table(), SHOWN[name]) for part in self.parts(name))

    def chained(self, mentions: pa.Table) -> pa.Table:
        """Returns the stored mentions of whole documents with their chains at the run's thresholds."""
        return chained_at(mentions, self.reader["thresholds"] if self.reader else {})

    def marks(self, doc_id: str) -> dict[str, Mark]:
        """By the id of each of a document's mentions. Only for a run with a reader."""
        columns = ["mention_id", "pronoun", "antecedent", "score"]
        for part in self.parts("mentions"):
            if len(own := self.chained(read_where(part, doc_id=[doc_id]))):
                names = dict(rows_of(own, "key", "mention_id"))
                return {
                    name: Mark(pronoun, names.get(key), (score or 0) / SCORE_SCALE)
                    for name, pronoun, key, score in rows_of(own, *columns)
                }
        return {}

    def readings(self, ids: Collection[str]) -> Iterator[tuple[Tables, pa.Table]]:
        """These documents as the reader left them, part by part, each with its part's vectors."""
        parts, ours = self.manifest["parts"], pc.field("doc_id").isin(list(ids))
        for number, part in enumerate(parts["documents"]):
            if len((self.location / part).read_table(["doc_id"]).filter(ours)):
                tables = {name: (self.location / parts[name][number]).read_table() for name in DOCUMENT_TABLES}
                tables |= {name: table.filter(ours) for name, table in tables.items() if "doc_id" in table.schema.names}
                tables["mentions"] = self.chained(tables["mentions"])
                vectors = (self.location / parts["vectors"][number]).read_table()
                yield Tables(**tables, gold=SCHEMAS["gold"].empty_table()), vectors

    def documents(self, ids: Collection[str] | None = None) -> Iterator[Document]:
        """The input as the model saw it: with sentences and arguments, without gold labels. Or only these of it."""
        return chain.from_iterable(self._parts(ids))

    def clusters(self) -> pa.Table:
        """One row per mention."""
        return self.read("clusters", CLUSTERS)

    def cluster_summary(self) -> pa.Table:
        """One row per cluster."""
        return self.read("cluster_summary", CLUSTER_SUMMARY)

    def entities(self) -> pa.Table:
        """One row per entity."""
        if not self.is_living:
            raise InputError(
                f"{self.location}: is of an older format, without entities; `pairedrl compact` upgrades it"
            )
        return self.read("entities", ENTITIES)

    def events(self) -> pa.Table:
        """One row per cluster of events."""
        self.check_answers()
        return self.read("events", EVENTS)

    def topics(self) -> pa.Table:
        """One row per topic."""
        self.check_answers()
        return self.read("topics", TOPICS)

    def headings(self) -> pa.Table:
        """Each document's `doc_id`, `topic_id`, `title` and `date`."""
        self.check_answers()
        notes = (part.read_table(["doc_id", "topic_id", "text", "date", "mention_id"]) for part in self.parts("notes"))
        rows = pa.concat_tables(each.filter(each["mention_id"].is_null()) for each in notes)
        topics, titles = (
            renamed(rows["topic_id"], self.manifest["joined_topics"]),
            pc.coalesce(rows["text"], rows["doc_id"]),
        )
        return pa.table({"doc_id": rows["doc_id"], "topic_id": topics, "title": titles, "date": rows["date"]})
