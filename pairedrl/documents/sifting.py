"""Stores the documents that a run does not have yet as parts of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.census import Census
from pairedrl.documents.dates import with_settled_date
from pairedrl.documents.parts import Part, cut_placed, folders_in
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Stage, Task, held
from pairedrl.vocabulary import DateOrder


class Unstored(Stage):
    """Its result is its receipt. It runs again each time, since what it found may have been deleted since."""

    noun = "documents"

    def commit(self, task: Task, table: pa.Table, receipt: Receipt) -> Receipt:
        return receipt


def _listed(parts: Sequence[Location], *columns: str) -> pa.Table:
    return held((*parts, *columns), lambda: pa.concat_tables(part.read_table(list(columns)) for part in parts))


@dataclass
class Sift(Unstored):
    taken: list[Location]
    tables: Location
    topics: Mapping[str, str]
    """These documents get this `topic`."""
    order: DateOrder | None
    """Of their dates."""
    title = "Storing documents"

    def _settled(self, document: Document) -> Document:
        topic, meta = self.topics.get(document.id, document.topic), with_settled_date(document.meta, self.order)
        return document.model_copy(update={"topic": topic, "meta": meta})

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        def documents(part: Part) -> list[Document]:
            ids = part.read("documents", ["doc_id"])["doc_id"]
            ids = ids.filter(pc.invert(pc.is_in(ids, _listed(self.taken, "doc_id")["doc_id"]))) if self.taken else ids
            return part.tables().to_documents(wanted=set(ids.to_pylist())) if len(ids) else []

        kept = (each for part in task.payload.values() for each in documents(part))
        placed = (("an added document", self._settled(each)) for each in kept)
        parts = [each.store(self.tables) for each in cut_placed(placed)]
        return pa.table({}), {"parts": [(part.name, asdict(part.census)) for part in parts]}


def sift(
    groups: Sequence[Task],
    taken: list[Location],
    tables: Location,
    work: Location,
    executor: Executor,
    topics: Mapping[str, str] = {},
    order: DateOrder | None = None,
) -> list[Part]:
    """The documents of these groups of parts whose `doc_id` is in none of the files `taken`, stored in `tables`."""
    receipts, folders = (
        executor.run(Sift(work / "sifted", taken, tables, topics, order), groups),
        folders_in(tables, gold=False),
    )
    return [Part(name, Census(**census), folders) for receipt in receipts for name, census in receipt["parts"]]
