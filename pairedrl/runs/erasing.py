"""Copies the parts that a run never changes, leaving out some documents: their tables, segments, scores and terms.

No network runs. A part that has none of those documents stays, and one that has only them is dropped.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.documents.dates import date_of
from pairedrl.documents.formats.columns import given_title
from pairedrl.mentions.reader.stage import AS_VECTORS
from pairedrl.pairs.segments import commit_segments
from pairedrl.runs.lookup import segment_files
from pairedrl.runs.publishing import enter_documents
from pairedrl.runs.run import DOCUMENT_TABLES, Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import (
    Payload,
    Receipt,
    Task,
    Unstored,
    commit,
    held,
    in_threads,
    name_of,
    numbered,
    part_in,
)
from pairedrl.storage.tables import anti_join, concatenated, distinct, renamed, rows_of, semi_join, with_columns
from pairedrl.text.terms import marked_terms
from pairedrl.topics.frequencies import COUNTED
from pairedrl.topics.index import INDEX, INDEX_GROUP, SEGMENT_FILE
from pairedrl.vocabulary import DateOrder

_KEYS = pa.schema({"key": pa.int64()})


@dataclass
class _Erase(Unstored[Payload]):
    """Its receipt has `name`: that of the part which replaces the task's, or None if nothing is left of it."""

    removed: Location
    """This lists the documents."""
    tag: str
    noun = "parts"

    def _ids(self) -> pa.ChunkedArray:
        return self.removed.read_table()["doc_id"]

    def name_after(self, part: Location) -> str:
        return fingerprint(self.tag, part.name)


class _Files(NamedTuple):
    """Locates one part of the documents."""

    documents: Location
    others: list[Location]
    """These are its other tables, both as they were given and as the networks have filled them."""


@dataclass
class EraseDocuments(_Erase[_Files]):
    """Also writes the keys of the removed mentions, and what the removed documents have added to the frequencies."""

    run: Run
    title = "Removing documents"

    def name_after(self, part: Location) -> str:
        return f"part-{super().name_after(part)}"

    def found(self, table: str, name: str) -> Location:
        return part_in(self.folder / table, name)

    def _counted(self, gone: pa.Table, order: DateOrder | None) -> tuple[pa.Table, int]:
        frequencies, terms, dated = held(self.folder, lambda: self.run.index.weighing.frequencies), [], 0
        for doc_id, text, dumped in rows_of(gone, "doc_id", "text", "meta"):
            meta = json.loads(dumped) if dumped else {}
            found, _, marks = marked_terms(text, given_title(meta))
            terms.append((doc_id, found, marks))
            dated += date_of(meta, order) is not None
        return frequencies.counted_for(terms), dated

    def compute(self, task: Task[_Files]) -> tuple[pa.Table, Receipt]:
        (documents, others), ids, name = task.payload, self._ids(), self.name_after(task.payload.documents)
        tables = {file: file.read_table() for file in (documents, *others)}
        mentions = (rows for rows in tables.values() if "mention_id" in rows.schema.names)
        keys = concatenated(_KEYS, (semi_join(rows, "doc_id", ids) for rows in mentions))
        gone = semi_join(tables[documents], "doc_id", ids)
        counted, dated = self._counted(gone, self.run.manifest.date_order)
        commit(self.found("keys", task.name), keys, {})
        commit(self.found("terms", task.name), counted, {})
        if len(gone) == len(tables[documents]):
            return pa.table({}), {"name": None, "dated": dated}
        for file, rows in tables.items():
            by = ("doc_id", ids) if "doc_id" in rows.schema.names else ("key", keys["key"])
            options = AS_VECTORS if "vector" in rows.schema.names else {}
            commit(part_in(file.parent, name), anti_join(rows, *by), {}, **options)
        return pa.table({}), {"name": name, "dated": dated}


class EraseSegments(_Erase[Location]):
    title = "Removing sentences"
    is_light = True

    def compute(self, task: Task[Location]) -> tuple[pa.Table, Receipt]:
        owners, name = task.payload.read_table(["doc_id"]), numbered(self.name_after(task.payload), 0)
        if kept := len(anti_join(owners, "doc_id", ids := self._ids())):
            commit_segments(part_in(task.payload.parent, name), anti_join(task.payload.read_table(), "doc_id", ids), {})
        return pa.table({}), {"name": name if kept else None, "sentences": len(owners) - kept}


@dataclass
class EraseEdges(_Erase[tuple[Location, str]]):
    """Takes the paired scores that were made with one segment file, and that file's name from now on.

    Here `removed` lists the mentions, which later documents may have been scored with.
    """

    title = "Removing paired scores"
    is_light = True

    def compute(self, task: Task[tuple[Location, str]]) -> tuple[pa.Table, Receipt]:
        (part, segments), keys = task.payload, self.removed.read_table()["key"]
        kept = anti_join(anti_join(edges := part.read_table(), "left", keys), "right", keys)
        if len(kept) == len(edges) and part.name.startswith(segments):
            return pa.table({}), {"name": name_of(part)}
        commit(part_in(part.parent, name := f"{segments}-{self.name_after(part)}"), kept, {})
        return pa.table({}), {"name": name}


@dataclass
class EraseIndex(_Erase[Location]):
    segments: Mapping[str, str]
    """These segment files have a new name."""
    title = "Removing documents from the index"
    is_light = True

    def compute(self, task: Task[Location]) -> tuple[pa.Table, Receipt]:
        part, ids = task.payload, self._ids()
        listed = part.read_table(["doc_id", SEGMENT_FILE])
        if not (len(semi_join(listed, "doc_id", ids)) or len(semi_join(listed, SEGMENT_FILE, self.segments))):
            return pa.table({}), {"name": name_of(part)}
        if not len(rows := anti_join(part.read_table(), "doc_id", ids)):
            return pa.table({}), {"name": None}
        rows = with_columns(rows, INDEX, **{SEGMENT_FILE: renamed(rows[SEGMENT_FILE], self.segments)})
        commit(part_in(part.parent, name := self.name_after(part)), rows, {}, row_group_size=INDEX_GROUP)
        return pa.table({}), {"name": name}


def _new_names(stage: _Erase[Any], payloads: Mapping[Location, Any], executor: Executor) -> dict[str, Receipt]:
    """Runs a stage on some parts, and returns its receipts by their names."""
    tasks = [Task(name_of(part), payload) for part, payload in payloads.items()]
    return dict(zip((task.name for task in tasks), executor.run(stage, tasks), strict=True))


def _replaced(parts: Sequence[Location], by: Sequence[Location], receipts: Mapping[str, Receipt]) -> list[Location]:
    """Returns the parts that are left. Each goes by the receipt for the part beside it in `by`."""
    names = (receipts.get(name_of(key), {"name": name_of(part)})["name"] for part, key in zip(parts, by, strict=True))
    return [part_in(part.parent, name) for part, name in zip(parts, names, strict=True) if name]


def _without_documents(
    run: Run, removed: Location, tag: str, work: Location, executor: Executor
) -> tuple[Run, Location]:
    """Also returns a part that lists the removed mentions."""
    ids, given = removed.read_table()["doc_id"], run.parts("documents")
    tables = {table: run.parts(table) for table in (*DOCUMENT_TABLES, "vectors") if run.count(table)}
    stage, touched = EraseDocuments(work / f"erased-{tag}", removed, tag, run), {}
    for at, (part, listed) in enumerate(
        zip(given, in_threads(lambda part: part.read_table(["doc_id"]), given), strict=True)
    ):
        if len(semi_join(listed, "doc_id", ids)):
            as_given = (run.location / "documents" / table / part.name for table in DOCUMENT_TABLES)
            others = dict.fromkeys([*as_given, *(parts[at] for parts in tables.values())])
            touched[part] = _Files(part, [each for each in others if each != part])
    enter_documents(run.location, (part_in(part.parent, stage.name_after(part)) for part in touched))
    receipts = _new_names(stage, touched, executor)
    keys, terms = (
        concatenated(schema, (stage.found(table, name).read_table() for name in receipts))
        for table, schema in (("keys", _KEYS), ("terms", COUNTED))
    )
    commit(listing := stage.found("keys", "all-0"), keys, {})
    frequencies = run.index.weighing.frequencies.without(ids.to_pylist(), terms)
    run = run.with_current("frequencies", frequencies.to_table(), tag)
    added = [receipts[name]["name"] if name in receipts else name for name in run.manifest.added]
    dated = run.manifest.dated - sum(each["dated"] for each in receipts.values())
    run = run.with_parts(**{table: _replaced(parts, given, receipts) for table, parts in tables.items()})
    return run.with_fields(added=list(filter(None, added)), dated=dated), listing


def erased(run: Run, removed: Location, tag: str, work: Location, executor: Executor) -> Run:
    """Returns the run without the documents that the part `removed` lists. Its clusters still have their mentions."""
    ids, stored = removed.read_table()["doc_id"].to_pylist(), segment_files(run)
    homes = [
        stored[name]
        for name in sorted(distinct(run.index.rows(SEGMENT_FILE, doc_id=ids)[SEGMENT_FILE]) & stored.keys())
    ]
    run, mentions = _without_documents(run, removed, tag, work, executor)
    stage = work / f"erased-{tag}"
    receipts = _new_names(EraseSegments(stage, removed, tag), {part: part for part in homes}, executor)
    moved = {name: each["name"] for name, each in receipts.items()}
    owners = ((part, moved.get(name := part.name.rpartition("-")[0], name)) for part in run.parts("edges"))
    edges = {part: (part, name) for part, name in owners if name}
    scored = _new_names(EraseEdges(stage, mentions, tag), edges, executor)
    index = EraseIndex(stage, removed, tag, {old: new for old, new in moved.items() if new})
    indexed = _new_names(index, {part: part for part in run.parts("index")}, executor)
    left = {
        "segments": (run.parts("segments"), receipts),
        "edges": (list(edges), scored),
        "index": (run.parts("index"), indexed),
    }
    manifest = run.manifest
    return run.with_parts(
        **{table: _replaced(parts, parts, names) for table, (parts, names) in left.items()}
    ).with_fields(
        input=replace(manifest.input, documents=manifest.input.documents - len(ids)),
        scored=replace(
            manifest.scored, sentences=manifest.scored.sentences - sum(each["sentences"] for each in receipts.values())
        ),
        # These quote the documents of the last `resolve`.
        boilerplate=replace(manifest.boilerplate, example=None),
        nearest=replace(manifest.nearest, largest=[]),
        warnings=[],
    )
