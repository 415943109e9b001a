"""Stores the documents that a run does not have yet as parts of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import pyarrow as pa

from pairedrl.documents.census import Census
from pairedrl.documents.dates import with_settled_date
from pairedrl.documents.parts import Group, Part, cut_placed
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Task, Unstored
from pairedrl.storage.tables import distinct, semi_join
from pairedrl.vocabulary import DateOrder


@dataclass
class Sift(Unstored[Group]):
    taken: list[Location]
    tables: Location
    topics: Mapping[str, str]
    """These documents get this `topic`."""
    order: DateOrder | None
    """Their dates are read in this order."""
    title = "Storing documents"

    def _settled(self, document: Document) -> Document:
        topic, meta = self.topics.get(document.id, document.topic), with_settled_date(document.meta, self.order)
        return document.model_copy(update={"topic": topic, "meta": meta})

    def compute(self, task: Task[Group]) -> tuple[pa.Table, Receipt]:
        ids = {doc_id for part in task.payload.values() for doc_id in part.ids()}
        for file in self.taken:
            ids -= distinct(semi_join(file.read_table(["doc_id"]), "doc_id", ids)["doc_id"])
        with_new = (part for part in task.payload.values() if not ids.isdisjoint(part.ids()))
        kept = (each for part in with_new for each in part.tables().to_documents(wanted=ids))
        placed = (("an added document", self._settled(each)) for each in kept)
        parts = [each.store(self.tables) for each in cut_placed(placed)]
        return pa.table({}), {"parts": [(part.name, asdict(part.census)) for part in parts]}


def sift(
    groups: Sequence[Task[Group]],
    taken: list[Location],
    tables: Location,
    work: Location,
    executor: Executor,
    topics: Mapping[str, str] = {},
    order: DateOrder | None = None,
) -> list[Part]:
    """Stores in `tables` those documents of these groups whose `doc_id` is in none of the files `taken`."""
    receipts = executor.run(Sift(work / "sifted", taken, tables, topics, order), groups)
    return [Part.given(tables, name, Census(**census)) for receipt in receipts for name, census in receipt["parts"]]
