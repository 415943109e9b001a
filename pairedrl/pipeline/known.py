"""Compares an input with the documents that a run holds, so that `add` skips them and `resolve` loses none.

The text that is extracted from a page changes with the extractor. A page is therefore also known by its markup, and
it keeps the text that the run stores, in which its mentions and corrections count their offsets.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.documents.census import Census
from pairedrl.documents.dates import date_of, with_settled_date
from pairedrl.documents.formats.columns import given_title
from pairedrl.documents.formats.markup import MARKUP_HASH
from pairedrl.documents.parts import Documents, Group, NewPart, Part, cut_placed
from pairedrl.documents.tables import Tables
from pairedrl.errors import InputError
from pairedrl.runs.lookup import text_digests
from pairedrl.runs.publishing import enter_documents
from pairedrl.runs.removed import removed_among
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import format_of
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.storage.stage import Receipt, Task, Unstored, name_of, part_in, read_where
from pairedrl.storage.tables import anti_join, distinct, looked_up, rows_of, semi_join
from pairedrl.vocabulary import DateOrder

GIVEN = f"given-{fingerprint()}"
"""An input waits in this working folder until it has been compared."""


class Overlap(NamedTuple):
    """Describes the documents of an input whose ids the run has."""

    known: int
    """So many of them are the same documents, counting the `extracted`."""
    extracted: list[str]
    """These are the same documents, but their stored text came from another extractor or decoder."""
    changed: list[str]
    """The run has these ids for other documents."""
    removed: list[str]
    """The run has removed the documents with these ids."""

    @classmethod
    def total(cls, parts: "Iterable[Overlap]") -> "Overlap":
        known, *lists = zip(cls(0, [], [], []), *parts, strict=True)
        return cls(sum(known), *(list(chain.from_iterable(each)) for each in lists))


def is_same_input(run: Run, parts: Iterable[Part | NewPart]) -> bool:
    """Tells whether these are the very parts that the run was resolved from. They are named after their content.

    Such an input needs no comparing, so it can also mend a run whose files are damaged.
    """
    stored = set(map(name_of, run.parts("documents")))
    return {part.name for part in parts} == stored.difference(run.manifest.added)


def _documents_of(rows: pa.Table, ids: Collection[str]) -> dict[str, Document]:
    """Makes the documents with these ids from the rows of a table of documents, without their mentions."""
    tables = replace(Tables.of([]), documents=semi_join(rows, "doc_id", ids))
    return {each.id: each for each in tables.to_documents()}


def _stored(run: Run, ids: Collection[str]) -> dict[str, Document]:
    return {each.id: each for each in run.documents(ids)}


def _are_alike(stored: Document, given: Document) -> bool:
    """Tells whether most words of the shorter text are in the other, as when two extractors read one article."""
    one, other = (set(each.text.lower().split()) for each in (stored, given))
    return 2 * len(one & other) > min(len(one), len(other))


def _has_same_source(run: Run, stored: Document, given: Document) -> bool:
    """Tells whether two texts differ only by how they were read.

    Versions before 0.3.0 kept no hash of the markup, could miss a page's whole article, and read every encoding of
    single bytes as Windows-1252.
    """
    if MARKUP_HASH in stored.meta or not run.began_before_hashes:
        return MARKUP_HASH in given.meta and given.meta[MARKUP_HASH] == stored.meta.get(MARKUP_HASH)
    if MARKUP_HASH in given.meta:
        return format_of(given.id) == "html" or _are_alike(stored, given)
    return stored.text.encode("ascii", "replace") == given.text.encode("ascii", "replace")


def _heading(meta: Mapping[str, Any], order: DateOrder | None) -> tuple[str | None, str | None]:
    return given_title(meta), date_of(meta, order)


def _retitled(run: Run, rows: pa.Table, order: DateOrder | None) -> set[str]:
    """Returns those of some known documents that now come with another title or date."""
    given = {doc_id: _heading(json.loads(meta or "{}"), order) for doc_id, meta in rows_of(rows, "doc_id", "meta")}
    parts = (read_where(part, ["doc_id", "meta"], doc_id=given) for part in run.parts("documents") if given)
    stored = (row for each in parts for row in rows_of(each, "doc_id", "meta"))
    return {id for id, meta in stored if _heading(json.loads(meta or "{}"), run.manifest.date_order) != given[id]}


class Replacing(NamedTuple):
    """Makes another title or date count as a change, like another text."""

    order: DateOrder | None
    """The input's dates are read in this order."""


def _overlap(run: Run, documents: pa.Table, replacing: Replacing | None = None) -> Overlap:
    """Compares some rows of a table of documents with the run's."""
    digests = text_digests(run, doc_id=(given_ids := documents["doc_id"].to_pylist()))
    rows = documents.append_column("digest", looked_up(documents["doc_id"], *digests.columns))
    rows = rows.filter(rows["digest"].is_valid())
    ids = {doc_id for doc_id, text, digest in rows_of(rows, "doc_id", "text", "digest") if key_of(text) != digest}
    stored, given = _stored(run, ids) if ids else {}, _documents_of(rows, ids)
    is_same = {doc_id: _has_same_source(run, stored[doc_id], each) for doc_id, each in given.items()}
    changed = [doc_id for doc_id, same in is_same.items() if not same]
    if replacing:
        changed += sorted(_retitled(run, anti_join(rows, "doc_id", ids), replacing.order))
    extracted = [doc_id for doc_id, same in is_same.items() if same]
    return Overlap(len(rows) - len(changed), extracted, changed, sorted(removed_among(run, given_ids)))


@dataclass
class Compare(Unstored[Group]):
    run: Run
    replacing: Replacing | None
    title = "Looking for known documents"

    def compute(self, task: Task[Group]) -> tuple[pa.Table, Receipt]:
        documents = pa.concat_tables(part.read("documents") for part in task.payload.values())
        return pa.table({}), _overlap(self.run, documents, self.replacing)._asdict()


def compare(
    run: Run, given: Documents, work: Location, executor: Executor, replacing: Replacing | None = None
) -> Overlap:
    receipts = executor.run(Compare(work / "compared", run, replacing), given.groups())
    return Overlap.total(Overlap(**each) for each in receipts)


def compare_here(run: Run, parts: Iterable[NewPart]) -> Overlap:
    """Does what `compare` does for parts in memory, and writes nothing."""
    return Overlap.total(_overlap(run, part.tables.documents) for part in parts)


def kept_texts_note(ids: list[str]) -> str:
    return (
        f"{len(ids):,} known documents, such as {ids[0]!r}, keep the text that an earlier version read from them; "
        "to read them anew, give `resolve --overwrite` all of the run's files, since it drops what its input lacks"
    )


def loss_refusal(run: Run, ids: Collection[str], overlap: Overlap) -> InputError | None:
    """Returns the refusal of a `resolve` whose input, which has these ids, would take documents from the run.

    Added documents stay when the input lacks them, so they are lost only if it has their ids for other texts.
    """
    stored = text_digests(run)
    added = (part_in(run.location / "documents/documents", each) for each in run.manifest.added)
    staying = [*ids, *(doc_id for part in added for doc_id in part.read_table(["doc_id"])["doc_id"].to_pylist())]
    lacking = anti_join(stored, "doc_id", staying)["doc_id"].to_pylist()
    losses = {"lacks {:,}, such as {!r}": lacking, "has another text for {:,}, such as {!r}": overlap.changed}
    if not (causes := [cause.format(len(lost), lost[0]) for cause, lost in losses.items() if lost]):
        return None
    return InputError(
        f"{run.location}: this would drop {len(lacking) + len(overlap.changed):,} of the run's {len(stored):,} "
        f"documents, since the input {', and '.join(causes)}. Use `pairedrl add` to add documents to the run, another "
        "--out for a new run, or --overwrite (overwrite=True) to drop them"
    )


@dataclass
class StoreInput(Unstored[tuple[Part, set[str]]]):
    """Copies a part of the input into the run, without removed documents. Those in the task keep their texts."""

    run: Run
    title = "Storing documents"

    def compute(self, task: Task[tuple[Part, set[str]]]) -> tuple[pa.Table, Receipt]:
        part, ids = task.payload
        new = NewPart(part.name, part.census, part.tables(), gold=False)
        removed = removed_among(self.run, part.ids())
        if ids or removed:
            stored = _stored(self.run, ids) if ids else {}
            given = (each for each in new.tables.to_documents() if each.id not in removed)
            new = NewPart.of(
                [_with_text_of(stored[each.id], each) if each.id in ids else each for each in given], gold=False
            )
            placed = {*new.census.lacking, *(["topic_row"] if new.census.without_topic else [])}
            new.census.lacking |= {key: place for key, place in part.census.lacking.items() if key in placed}
        if new.census.documents:
            new.store(self.run.location / "documents")
        return pa.table({}), {"name": new.name, "census": asdict(new.census), "removed": sorted(removed)}


def _with_text_of(stored: Document, given: Document) -> Document:
    """Gives a known document its stored text. It keeps its new title and date only if they go with that text.

    A stored text without a hash gets none, since nothing shows that it came from this markup.
    """
    meta = {key: value for key, value in given.meta.items() if key != MARKUP_HASH or key in stored.meta}
    return given.model_copy(update={"text": stored.text, "meta": meta if _are_alike(stored, given) else stored.meta})


def store_input(run: Run, given: Documents, kept: Collection[str], work: Location, executor: Executor) -> Documents:
    """Copies an input from its working folder into the run. The documents `kept` keep their stored texts."""
    tables, ids = run.location / "documents", set(kept)
    keeping = ((part, ids.intersection(part.ids() if ids else ())) for part in given.parts)
    tasks = [Task(part.name, (part, of_part), part.census.documents) for part, of_part in keeping]
    enter_documents(run.location, (part_in(tables / "documents", part.name) for part in given.parts))
    receipts = executor.run(StoreInput(work / "stored", run), tasks)
    parts, notes = [Part.given(tables, each["name"], Census(**each["census"])) for each in receipts], given.notes
    if removed := [doc_id for each in receipts for doc_id in each["removed"]]:
        note = f"{len(removed):,} documents, such as {removed[0]!r}, stay out since they were removed"
        notes = [*notes, f"{note}; `pairedrl add --replace` brings them back"]
    return replace(given, parts=[part for part in parts if part.census.documents], superseded=[], notes=notes)


@dataclass
class Sift(Unstored[Group]):
    """Stores in `tables` the documents whose `doc_id` is in none of the files `taken`, as parts of their own."""

    taken: list[Location]
    tables: Location
    topics: Mapping[str, str] = field(default_factory=dict)
    """These documents get this `topic`."""
    order: DateOrder | None = None
    """Their dates are read in this order."""
    again: frozenset[str] = frozenset()
    """These are stored although they are taken."""
    title = "Storing documents"

    def _settled(self, document: Document) -> Document:
        topic, meta = self.topics.get(document.id, document.topic), with_settled_date(document.meta, self.order)
        return document.model_copy(update={"topic": topic, "meta": meta})

    def compute(self, task: Task[Group]) -> tuple[pa.Table, Receipt]:
        ids = {doc_id for part in task.payload.values() for doc_id in part.ids()}
        for file in self.taken:
            ids -= distinct(semi_join(file.read_table(["doc_id"]), "doc_id", ids)["doc_id"]) - self.again
        with_new = (part for part in task.payload.values() if not ids.isdisjoint(part.ids()))
        kept = (each for part in with_new for each in part.tables().to_documents(wanted=ids))
        placed = (("an added document", self._settled(each)) for each in kept)
        parts = [each.store(self.tables) for each in cut_placed(placed)]
        return pa.table({}), {"parts": [(part.name, asdict(part.census)) for part in parts]}

    def parts(self, groups: Sequence[Task[Group]], executor: Executor) -> list[Part]:
        stored = (part for receipt in executor.run(self, groups) for part in receipt["parts"])
        return [Part.given(self.tables, name, Census(**census)) for name, census in stored]
