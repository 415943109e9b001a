"""Predicts the topics of a large corpus, along a graph of each document's nearest.

Documents with the very same words are one *wording*. Wordings are partitioned by a range of their hash, so they have
one order whatever the input's, and terms by a range of theirs. Only the last stage, the linkage, is a single task.
It holds a fixed number of terms and of neighbours for each wording.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from pairedrl.config import TopicSettings
from pairedrl.documents.parts import Documents, Group
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Fragments, Shuffle, Shuffled, gather, gathering
from pairedrl.storage.stage import Receipt, Stage, Task, commit, held, part_in
from pairedrl.text.terms import TERMS
from pairedrl.text.vectors import POSTINGS, heaviest, nearest, unit_rows, weigh
from pairedrl.topics.choice import FOUND, predicted_names
from pairedrl.topics.graph import group_documents

_SIGNATURE_TERMS = 128
_NEIGHBOURS = 10
_PARTITION_DOCUMENTS = 16
"""A partition has so many documents, times the square root of them all."""
_MATRIX = ["columns", "values"]


def _columns(matrix: sparse.csr_matrix) -> dict[str, pa.Array]:
    lists = zip(_MATRIX, (matrix.indices, matrix.data), strict=True)
    return {name: pa.LargeListArray.from_arrays(matrix.indptr, values) for name, values in lists}


def _matrix(table: pa.Table, width: int = TERMS) -> sparse.csr_matrix:
    columns, values = (table[name].combine_chunks() for name in _MATRIX)
    arrays = (values.values.to_numpy().astype(np.float32), columns.values.to_numpy(), columns.offsets.to_numpy())
    return sparse.csr_matrix(arrays, (len(table), width), copy=True)


def _read(parts: Sequence[Location], columns: list[str] | None = None) -> pa.Table:
    return pa.concat_tables(part.read_table(columns) for part in parts)


def _range_of(values: np.ndarray, end: int, partitions: int) -> np.ndarray:
    return values.astype(np.int64) // (end // partitions + 1)


def _distinct(documents: pa.Table) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Returns the counts of each wording, and where its documents start. They must be sorted by wording."""
    starts = np.unique(documents["wording"].to_numpy(), return_index=True)[1]
    return _matrix(documents.take(starts)), starts


@dataclass
class ShuffleWordings(Shuffle[Group]):
    partitions: int
    only_blank: bool
    title = "Sorting documents by their words"
    noun = "documents"

    def compute(self, task: Task[Group]) -> tuple[pa.Table, Receipt]:
        tables = []
        for number, part in task.payload.items():
            rows = part.read("prepared", ["wording", "doc_id", "terms", "counts"])
            rows = rows.rename_columns(["wording", "doc_id", *_MATRIX])
            rows = rows.append_column("part", pa.repeat(number, len(rows)))
            if self.only_blank:
                rows = rows.filter(part.read("documents", ["topic"])["topic"].is_null())
            tables.append(rows)
        rows = pa.concat_tables(tables)
        return rows.append_column("partition", [_range_of(rows["wording"].to_numpy(), 2**63 - 2, self.partitions)]), {}


class CountTerms(Stage[Fragments]):
    """Counts the wordings of one partition that have each term."""

    title = "Counting words"

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        counts, _ = _distinct(gather(task.payload, "wording"))
        terms, rows = np.unique(counts.indices, return_counts=True)
        return pa.table({"term": terms, "rows": rows}), {"rows": counts.shape[0]}


class Wordings(NamedTuple):
    fragments: Fragments
    first: int
    """This is the number of the partition's first wording among all."""


@dataclass
class WeighTerms(Shuffle[Wordings]):
    """Stores each wording's heaviest terms with its documents, and shuffles those terms to the index."""

    frequencies: list[Location]
    size: int
    partitions: int
    title = "Weighing words"

    def beside(self, task: Task[Wordings]) -> list[Location]:
        return [part_in(self.folder, task.name)]

    def _frequencies(self) -> np.ndarray:
        frequencies = np.zeros(TERMS, np.int64)
        for table in map(Location.read_table, self.frequencies):
            frequencies[table["term"].to_numpy()] += table["rows"].to_numpy()
        return frequencies

    def compute(self, task: Task[Wordings]) -> tuple[pa.Table, Receipt]:
        counts, starts = _distinct(documents := gather(task.payload.fragments, "wording"))
        vectors = unit_rows(heaviest(weigh(counts, held(self.folder, self._frequencies), self.size), _SIGNATURE_TERMS))
        owners = {
            name: pa.LargeListArray.from_arrays(np.append(starts, len(documents)), documents[name].combine_chunks())
            for name in ("doc_id", "part")
        }
        commit(part_in(self.folder, task.name), pa.table(owners | _columns(vectors)), {}, use_dictionary=False)
        cells = vectors.tocoo()
        columns = {"term": cells.col, "row": cells.row + task.payload.first, "value": cells.data}
        return pa.table({"partition": _range_of(cells.col, TERMS, self.partitions)} | columns), {}


@dataclass
class IndexTerms(Stage[Fragments]):
    """Lists for each term of a range the wordings in which it weighs most."""

    size: int
    title = "Indexing words"

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        term, row, value = (column.to_numpy() for column in gather(task.payload).columns)
        terms, numbered = np.unique(term, return_inverse=True)
        index = heaviest(sparse.csr_matrix((value, (numbered, row)), (len(terms), self.size)), POSTINGS)
        return pa.table({"term": terms} | _columns(index)), {}


@dataclass
class FindNeighbours(Stage[Wordings]):
    signatures: Location
    index: list[Location]
    size: int
    title = "Finding similar documents"

    def _index(self) -> tuple[np.ndarray, sparse.csr_matrix]:
        table = _read(self.index)
        return table["term"].to_numpy(), _matrix(table, self.size)

    def compute(self, task: Task[Wordings]) -> tuple[pa.Table, Receipt]:
        terms, index = held(self.folder, self._index)
        vectors = _matrix(part_in(self.signatures, task.name).read_table(_MATRIX))
        arrays = vectors.data, np.searchsorted(terms, vectors.indices), vectors.indptr
        left, right = nearest(sparse.csr_matrix(arrays, (vectors.shape[0], len(terms))), index, _NEIGHBOURS + 1)
        return pa.table({"left": left + task.payload.first, "right": right}), {}


@dataclass
class LinkDocuments(Shuffle[None]):
    signatures: list[Location]
    neighbours: list[Location]
    settings: TopicSettings
    only_blank: bool
    title = "Finding topics"

    def compute(self, task: Task[None]) -> tuple[pa.Table, Receipt]:
        vectors = sparse.vstack([_matrix(part.read_table(_MATRIX)) for part in self.signatures], "csr")
        left, right = (
            (each.to_numpy() for each in _read(self.neighbours).columns) if self.neighbours else np.zeros((2, 0))
        )
        groups = group_documents(vectors, left, right, self.settings.similarity, self.settings.max_documents)
        ids, parts = (each.combine_chunks() for each in _read(self.signatures, ["doc_id", "part"]).columns)
        rows = pa.table({"part": parts.flatten(), "doc_id": ids.flatten(), "group": groups.repeat(ids.value_lengths())})
        rows = rows.join(rows.group_by("group").aggregate([("doc_id", "min")]), "group")
        names = predicted_names(rows["doc_id_min"], beside_given=self.only_blank)
        return pa.table([rows["part"], rows["doc_id"], names], schema=FOUND), {}


def predict_along_graph(
    documents: Documents, settings: TopicSettings, only_blank: bool, folder: Location, executor: Executor
) -> Shuffled:
    """Returns the topics by the number of each part. The search for neighbours serves any settings."""
    partitions = math.isqrt(documents.census.documents) // _PARTITION_DOCUMENTS + 1

    def beside(name: str) -> Location:
        return folder.parent / f"{name}-{fingerprint(documents.text_fingerprint, only_blank)}"

    wordings = gathering(ShuffleWordings(beside("terms"), partitions, only_blank).run(documents.groups(), executor)[0])
    counting = CountTerms(beside("frequencies"))
    *firsts, size = np.cumsum([0, *(receipt["rows"] for receipt in executor.run(counting, wordings))]).tolist()
    tasks = [Task(task.name, Wordings(task.payload, first)) for task, first in zip(wordings, firsts, strict=True)]
    weighing = WeighTerms(beside("signatures"), [counting.part(task.name) for task in tasks], size, partitions)
    index = executor.stored(IndexTerms(beside("index"), size), gathering(weighing.run(tasks, executor)[0]))
    search = FindNeighbours(beside("similar"), weighing.folder, index, size)
    neighbours = executor.stored(search, tasks if index else [])
    signatures = [part_in(weighing.folder, task.name) for task in tasks]
    return LinkDocuments(folder, signatures, neighbours, settings, only_blank).run([Task("part-0", None)], executor)[0]
