"""Reads a run's clustered mentions document by document, in bounded memory. Exports and `evaluate` start here.

They are stored by topic, and the documents in the order of the input. So the table is read once for each batch of
documents, and only that batch's rows are kept.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from pairedrl.clusters.tables import CLUSTERS
from pairedrl.errors import InputError
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage.tables import among, concatenated, counted, distinct, rows_of
from pairedrl.vocabulary import KINDS, Kind

BATCH_MENTIONS = 1_000_000


class Batch:
    def __init__(self, table: pa.Table) -> None:
        self.table = table.sort_by("doc_id")
        sizes = counted(self.table["doc_id"])
        self._rows = dict(zip(sizes, pairwise(accumulate(sizes.values(), initial=0)), strict=True))

    def of(self, doc_id: str) -> pa.Table:
        start, end = self._rows.get(doc_id, (0, 0))
        return self.table.slice(start, end - start)


class ByDocument:
    """Counts a run's mentions, or those of one kind, and reads them in batches of documents."""

    def __init__(self, run: Run, kind: Kind | None = None) -> None:
        self._run, self._kind = run, kind
        self._sizes, kinds, self.clusters = Counter[str](), set(), 0
        for part in run.parts("clusters"):  # A cluster lies in one part, since its topic does.
            table = self._of_kind(part.read_table(["doc_id", "kind", "cluster_id"]))
            self._sizes.update(counted(table["doc_id"]))
            kinds.update(distinct(table["kind"]))
            self.clusters += pc.count_distinct(table["cluster_id"]).as_py()
        self.kinds = [each for each in KINDS if each in kinds]
        self.mentions = self._sizes.total()

    def _of_kind(self, table: pa.Table) -> pa.Table:
        return table.filter(pc.field("kind") == self._kind) if self._kind else table

    def _batched_ids(self) -> Iterator[list[str]]:
        column = "doc_id" if self._run.parts("mentions") else "id"
        ids: list[str] = []
        size = 0
        for part in self._run.parts("documents"):
            for doc_id in part.read_table([column])[column].to_pylist():
                if ids and size + self._sizes[doc_id] > BATCH_MENTIONS:
                    yield ids
                    ids, size = [], 0
                ids.append(doc_id)
                size += self._sizes[doc_id]
        yield ids

    def batches(self, columns: Sequence[str]) -> Iterator[tuple[list[str], Batch]]:
        """Yields the ids of each batch of documents, in the order of `Run.documents`, and these columns of its rows."""
        schema = pa.schema([CLUSTERS.field(name) for name in ("doc_id", *columns)])

        def rows(ids: pa.Array) -> Iterator[pa.Table]:
            for part in self._run.parts("clusters"):
                if pc.any(wanted := among(part.read_table(["doc_id"]), "doc_id", ids)).as_py():
                    yield self._of_kind(part.read_table().filter(wanted))

        for ids in self._batched_ids():
            yield ids, Batch(concatenated(schema, rows(pa.array(ids, pa.string()))))


class Placement(NamedTuple):
    topic_id: str
    cluster_id: str
    confidence: float | None
    entity_id: str | None = None


class Placements(ByDocument):
    """Puts the mentions that a run clustered, or those of one kind among them, back into their documents."""

    def documents(self) -> Iterator[tuple[Document, dict[str, Placement]]]:
        """Yields one document at a time, with the topic, cluster and entity of each mention by its id."""
        lost, documents, columns = self.mentions, self._run.documents(), ("mention_id", *Placement._fields)
        for ids, batch in self.batches(columns):
            for document in islice(documents, len(ids)):
                by_id = {name: Placement(*rest) for name, *rest in rows_of(batch.of(document.id), *columns)}
                mentions = [
                    mention.model_copy(update={"cluster": by_id[mention.id].cluster_id})
                    for mention in document.mentions or []
                    if mention.id in by_id
                ]
                lost -= len(mentions)
                yield document.model_copy(update={"mentions": mentions}), by_id
        if lost:
            where = self._run.location
            raise InputError(f"{where}: {lost} clustered mentions are in none of its documents; resolve again")


def json_line(document: Document, entities: Mapping[str, str | None]) -> bytes:
    """Writes a document as `Document.to_json` does, and adds the `entity_id` that `entities` has for a mention's id."""
    record = document.model_dump(exclude_defaults=True)
    for mention in record.get("mentions", ()):
        if entity := entities.get(mention["id"]):
            mention["entity_id"] = entity
    return to_json(record, inf_nan_mode="null") + b"\n"
