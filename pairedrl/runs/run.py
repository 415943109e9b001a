"""Reads a finished run: its manifest, tables and documents. Readers follow the manifest, never a listing."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl import __version__
from pairedrl.clusters.articles import articles_of
from pairedrl.clusters.entities.counts import ENTITIES
from pairedrl.clusters.tables import ALIASES, ARTICLES, CLUSTER_SUMMARY, EVENTS, PUBLIC_CLUSTERS, TOPICS
from pairedrl.config import InputSettings
from pairedrl.documents.tables import SCHEMAS, Tables
from pairedrl.errors import InputError
from pairedrl.mentions.reader.chains import chained_at
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.runs.manifest import RUN_FORMAT, Counts, Increment, Manifest
from pairedrl.runs.migrations import documents_of_format_1, read_manifest
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.folders import is_claimed
from pairedrl.storage.stage import commit, part_in, part_name
from pairedrl.storage.tables import concatenated, renamed, rows_of, semi_join, with_columns
from pairedrl.topics.index import Index

MANIFEST = "manifest.json"
REPORT = "report.html"
SET_ASIDE = "set-aside.txt"
DOCUMENT_TABLES = ("documents", "sentences", "mentions", "arguments")
PUBLIC = {"clusters": PUBLIC_CLUSTERS, "cluster_summary": CLUSTER_SUMMARY, "entities": ENTITIES, "aliases": ALIASES}
PUBLIC |= {"events": EVENTS, "topics": TOPICS, "articles": ARTICLES}
"""These tables are also kept in a folder of their name, for other programs."""
SINGLE_FILE_ROWS = 50_000
"""A public table with more rows has a file for each partition."""


class Mark(NamedTuple):
    """Holds what the reader said of a mention."""

    pronoun: bool
    antecedent: str | None
    """This is the id of the earlier mention that it was linked to."""
    score: float


def is_run(location: Location) -> bool:
    """Tells whether `resolve` wrote this folder, finished or not."""
    if not location.is_dir():
        return False
    if is_claimed(location / "work"):
        return True
    manifest = (location / MANIFEST).read_json() if (location / MANIFEST).exists() else None
    return isinstance(manifest, dict) and {"pairedrl", "parts"} <= manifest.keys()


@dataclass(frozen=True)
class Run:
    location: Location
    manifest: Manifest

    @classmethod
    def open(cls, where: str | Path | Location) -> "Run":
        location = Location.of(where)
        if not is_run(location):
            raise InputError(f"{location}: not a run; give the --out folder of `pairedrl resolve`")
        if not (location / MANIFEST).exists():
            raise InputError(f"{location}: the run is unfinished; repeat its `pairedrl resolve` command")
        return cls(location, read_manifest(location / MANIFEST))

    @property
    def has_answers(self) -> bool:
        """Tells whether it has entities, events and topics, which format 1 lacks."""
        return self.manifest.format > 1

    @property
    def is_current(self) -> bool:
        """Tells whether it has today's format."""
        return self.manifest.format == RUN_FORMAT

    def check_answers(self) -> None:
        if not self.has_answers:
            raise InputError(
                f"{self.location}: is of an older format, without entities, and without events and topics; "
                "`pairedrl compact` upgrades it"
            )

    @property
    def increment(self) -> int:
        """Returns the number of the last one."""
        return self.next_increment - 1

    @property
    def next_increment(self) -> int:
        return len(self.manifest.increments)

    @property
    def has_changes(self) -> bool:
        """Tells whether it has ever been added to, removed from or corrected."""
        return any(each.command != "resolve" for each in self.manifest.increments)

    @property
    def began_before_hashes(self) -> bool:
        """Tells whether a version before 0.3.0 stored its first documents."""
        first = self.manifest.increments[0]
        return not first.pairedrl or bool(first.upgraded_from)

    @property
    def index(self) -> Index:
        return Index(self.parts("index"), self.parts("frequencies"), self.manifest.joined_topics)

    def with_hosts(self, topics: Collection[str]) -> set[str]:
        """Returns the topics in which the mentions of these topics' documents lie."""
        return {*topics, *(host for topic in topics for host in self.manifest.lent_events.get(topic, ()))}

    def with_lenders(self, topics: set[str]) -> set[str]:
        """Returns the topics of the documents whose mentions lie in these topics."""
        return topics | {topic for topic, hosts in self.manifest.lent_events.items() if not topics.isdisjoint(hosts)}

    def input_settings(self, **changes: Any) -> InputSettings:
        """Returns the settings with which its last `resolve` read the input, with these changes."""
        return InputSettings.model_validate(self.manifest.config.input.model_dump() | changes)

    def count(self, table: str) -> int:
        """Counts a table's parts."""
        return len(self.manifest.parts.get(table, ()))

    def parts(self, table: str) -> list[Location]:
        return [self.location / part for part in self.manifest.parts.get(table, ())]

    def partition(self, table: str, number: int) -> Location | None:
        """Returns the part that holds a partition's rows, also when the partitions are about to multiply."""
        names = self.manifest.parts.get(table)
        return self.location / names[number % len(names)] if names else None

    def read(self, table: str, schema: pa.Schema) -> pa.Table:
        return concatenated(schema, map(Location.read_table, self.parts(table)))

    def with_fields(self, **changes: Any) -> "Run":
        """Changes these fields of its manifest in memory, until it is committed."""
        return Run(self.location, replace(self.manifest, **changes))

    def with_parts(self, **tables: Iterable[Location]) -> "Run":
        folder = f"{self.location.path}/"
        names = {table: [part.path.removeprefix(folder) for part in parts] for table, parts in tables.items()}
        return self.with_fields(parts=self.manifest.parts | names)

    def with_current(self, table: str, rows: pa.Table, tag: str, **options: Any) -> "Run":
        """Stores the one part of a table that is replaced whole. `options` are Parquet's."""
        commit(part := part_in(self.location / "current" / table, tag), rows, {}, **options)
        return self.with_parts(**{table: [part]})

    def with_increment(self, increment: Increment) -> "Run":
        now = datetime.now(UTC).isoformat(timespec="seconds")
        increment = replace(increment, number=self.next_increment, time=now, pairedrl=__version__)
        return self.with_fields(increments=[*self.manifest.increments, increment])

    def public_files(self) -> dict[str, tuple[str, list[str]]]:
        """Returns the table and the parts of each file that other programs open."""
        manifest, files = self.manifest, {}
        rows = {"clusters": manifest.mentions, "entities": manifest.entities, "topics": manifest.topics.count}
        rows["cluster_summary"] = sum(each.clusters for each in manifest.counts.values())
        rows["events"] = manifest.counts.get("event", Counts()).clusters
        rows["articles"] = manifest.input.documents
        tables = [table for table in PUBLIC if self.is_current or table != "articles"]
        for table in tables if self.has_answers else ():
            parts = manifest.parts.get(table, [])
            is_split = rows.get(table, 0) > SINGLE_FILE_ROWS and self.is_current
            for number, sources in enumerate([[each] for each in parts] if is_split else [parts]):
                files[f"{table}/{part_name(number)}.parquet"] = table, sources
        return files

    def file_names(self) -> list[str]:
        """Lists the manifest, its parts, the input's own tables that go with them, and the public files."""
        parts = self.manifest.parts
        given = [part.rpartition("/")[2] for part in parts["documents"] if self.has_answers]
        tables = (f"documents/{table}/{name}" for table in DOCUMENT_TABLES for name in given)
        return list(dict.fromkeys([MANIFEST, *chain.from_iterable(parts.values()), *tables, *self.public_files()]))

    def count_of(self, table: str) -> int:
        """Counts the parts of a public table. Format 5 has its articles only among its notes."""
        return self.count("notes" if table == "articles" and not self.is_current else table)

    def part_of(self, table: str, number: int) -> pa.Table:
        if table == "articles" and not self.is_current:
            return self._noted_articles(self.location / self.manifest.parts["notes"][number])
        return with_columns((self.location / self.manifest.parts[table][number]).read_table(), PUBLIC[table])

    def tables(self, name: str) -> Iterator[pa.Table]:
        """Yields the parts of a public table."""
        return (self.part_of(name, number) for number in range(self.count_of(name)))

    def _noted_articles(self, part: Location) -> pa.Table:
        rows = articles_of(part.read_table(["doc_id", "topic_id", "text", "date", "mention_id"]))
        return with_columns(rows, ARTICLES, topic_id=renamed(rows["topic_id"], self.manifest.joined_topics))

    def chained(self, mentions: pa.Table) -> pa.Table:
        """Gives the stored mentions of whole documents their chains at the run's thresholds."""
        return chained_at(mentions, self.manifest.reader.thresholds if self.manifest.reader else {})

    def document_tables(self, ids: Collection[str] | None, *, chained: bool = False) -> Iterator[tuple[int, Tables]]:
        """Yields the number and the tables of each part of the documents, or only the rows of these documents."""
        wanted = pa.array(list(ids or ()), pa.string())
        for number, parts in enumerate(zip(*map(self.parts, DOCUMENT_TABLES), strict=True)):
            if ids is None or len(semi_join(parts[0].read_table(["doc_id"]), "doc_id", wanted)):
                read = zip(DOCUMENT_TABLES, map(Location.read_table, parts), strict=True)
                *by_document, arguments = (with_columns(table, SCHEMAS[name]) for name, table in read)
                documents, sentences, mentions = (
                    each if ids is None else semi_join(each, "doc_id", wanted) for each in by_document
                )
                mentions = self.chained(mentions) if chained else mentions
                arguments = semi_join(arguments, "key", mentions["key"])
                yield number, Tables(documents, sentences, mentions, arguments, SCHEMAS["gold"].empty_table())

    def documents(self, ids: Collection[str] | None = None) -> Iterator[Document]:
        """Yields the input as the model saw it: with sentences and arguments, without gold labels. Or only these."""
        if not self.has_answers:
            return chain.from_iterable(documents_of_format_1(part, ids) for part in self.parts("documents"))
        searched = bool(self.manifest.detector or self.manifest.reader)
        parts = (tables.to_documents(split=True, searched=searched) for _, tables in self.document_tables(ids))
        return chain.from_iterable(parts)

    def marks(self, doc_id: str) -> dict[str, Mark]:
        """Returns the reader's marks by the id of each of a document's mentions."""
        for _, tables in self.document_tables([doc_id], chained=True):
            names = dict(rows_of(tables.mentions, "key", "mention_id"))
            rows = rows_of(tables.mentions, "mention_id", "pronoun", "antecedent", "score")
            return {
                name: Mark(pronoun, names.get(key), (score or 0) / SCORE_SCALE) for name, pronoun, key, score in rows
            }
        return {}

    def clusters(self) -> pa.Table:
        """Returns one row per mention."""
        return self.read("clusters", PUBLIC_CLUSTERS)

    def cluster_summary(self) -> pa.Table:
        """Returns one row per cluster."""
        return self.read("cluster_summary", CLUSTER_SUMMARY)

    def entities(self) -> pa.Table:
        self.check_answers()
        return self.read("entities", ENTITIES)

    def events(self) -> pa.Table:
        self.check_answers()
        return self.read("events", EVENTS)

    def topics(self) -> pa.Table:
        self.check_answers()
        return self.read("topics", TOPICS)

    def articles(self) -> pa.Table:
        self.check_answers()
        return concatenated(ARTICLES, self.tables("articles"))

    def headings(self) -> pa.Table:
        """Returns the articles, where the id of a document stands in for a missing title."""
        rows = self.articles()
        return with_columns(rows, ARTICLES, title=pc.coalesce(rows["title"], rows["doc_id"]))
