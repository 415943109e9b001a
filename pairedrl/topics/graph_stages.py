"""Predicts the topics of a large corpus, along a graph of each document's nearest.

Documents with the very same words are one *wording*. Wordings are partitioned by a range of their hash, so they have
one order whatever the input's, and terms by a range of theirs. Only the last stage, the linkage, is a single task.
It holds a fixed number of terms and of neighbours for each wording.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from pairedrl.config import TopicSettings
from pairedrl.documents.parts import Documents
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.storage.shuffle import Dealing, Fragment, gather, gathering
from pairedrl.storage.stage import Receipt, Stage, Task, commit, held, part_in
from pairedrl.text.terms import TERMS, terms_of
from pairedrl.text.vectors import POSTINGS, count_terms, heaviest, nearest, unit_rows, weigh
from pairedrl.topics.choice import texts_to_group
from pairedrl.topics.graph import group_documents

_SIGNATURE_TERMS = 128
_NEIGHBOURS = 10
_PARTITION_DOCUMENTS = 16
"""Times the square root of all documents."""


def _columns(matrix: sparse.csr_matrix) -> dict[str, pa.Array]:
    lists = {"places": matrix.indices, "values": matrix.data}
    return {name: pa.LargeListArray.from_arrays(matrix.indptr, values) for name, values in lists.items()}


def _matrix(table: pa.Table, width: int = TERMS) -> sparse.csr_matrix:
    places, values = (table[name].combine_chunks() for name in ("places", "values"))
    arrays = (values.values.to_numpy(), places.values.to_numpy(), places.offsets.to_numpy())
    return sparse.csr_matrix(arrays, (len(table), width), copy=True)


def _read(parts: Sequence[Location], columns: list[str] | None = None) -> pa.Table:
    return pa.concat_tables(part.read_table(columns) for part in parts)


def _range_of(values: np.ndarray, end: int, partitions: int) -> np.ndarray:
    return values.astype(np.int64) // (end // partitions + 1)


def _distinct(documents: pa.Table) -> tuple[sparse.csr_matrix, np.ndarray]:
    """The counts of each wording, and where its documents start. They must be sorted by wording."""
    starts = np.unique(documents["wording"].to_numpy(), return_index=True)[1]
    return _matrix(documents.take(starts)), starts


@dataclass
class CountTerms(Dealing):
    partitions: int
    only_blank: bool
    title = "Counting words"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        tables = []
        for number, part in task.payload.items():
            if not (stories := texts_to_group(part, self.only_blank)):
                continue
            bags = list(map(terms_of, stories.values()))
            counts = count_terms(np.concatenate(bags), np.cumsum([0, *map(len, bags)]), TERMS)
            wordings = np.array([key_of(bag.tobytes().hex()) for bag in bags])
            columns = {"partition": _range_of(wordings, 2**63 - 2, self.partitions), "wording": wordings}
            columns |= {"doc_id": pa.array(list(stories)), "part": np.full(len(bags), number)}
            tables.append(pa.table(columns | _columns(counts)))
        return pa.concat_tables(tables) if tables else pa.table({"partition": np.empty(0, int)}), {}


@dataclass
class Tally(Dealing):
    """In how many wordings of one partition each term is."""

    partitions: int
    title = "Counting the documents of each word"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        counts, _ = _distinct(gather(task.payload, "wording"))
        terms, rows = np.unique(counts.indices, return_counts=True)
        columns = {"partition": _range_of(terms, TERMS, self.partitions), "term": terms, "rows": rows}
        return pa.table(columns), {"rows": counts.shape[0]}


class Sum(Stage):
    title = "Summing those counts"
    is_brief = True

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        return gather(task.payload).group_by("term").aggregate([("rows", "sum")]), {}


@dataclass
class Sign(Dealing):
    """Stores each wording's heaviest terms, with its documents, and deals those terms to the index."""

    frequencies: list[Location]
    size: int
    partitions: int
    title = "Weighing words"

    def beside(self, name: str) -> list[Location]:
        return [part_in(self.folder, name)]

    def _frequencies(self) -> np.ndarray:
        frequencies = np.zeros(TERMS, np.int64)
        for table in map(Location.read_table, self.frequencies):
            frequencies[table["term"].to_numpy()] = table["rows_sum"].to_numpy()
        return frequencies

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        fragments, first = task.payload
        counts, starts = _distinct(documents := gather(fragments, "wording"))
        vectors = unit_rows(heaviest(weigh(counts, held(self.folder, self._frequencies), self.size), _SIGNATURE_TERMS))
        owners = {
            name: pa.LargeListArray.from_arrays(np.append(starts, len(documents)), documents[name].combine_chunks())
            for name in ("doc_id", "part")
        }
        commit(part_in(self.folder, task.name), pa.table(owners | _columns(vectors)), {}, use_dictionary=False)
        cells = vectors.tocoo()
        columns = {"term": cells.col, "row": cells.row + first, "value": cells.data}
        return pa.table({"partition": _range_of(cells.col, TERMS, self.partitions)} | columns), {}


@dataclass
class Index(Stage):
    """For each term of a range, the wordings in which it weighs most."""

    size: int
    title = "Indexing words"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        term, row, value = (column.to_numpy() for column in gather(task.payload).columns)
        terms, numbered = np.unique(term, return_inverse=True)
        index = heaviest(sparse.csr_matrix((value, (numbered, row)), (len(terms), self.size)), POSTINGS)
        return pa.table({"term": terms} | _columns(index)), {}


@dataclass
class Search(Stage):
    signatures: Location
    index: list[Location]
    size: int
    title = "Finding similar documents"
    noun = "documents"

    def _index(self) -> tuple[np.ndarray, sparse.csr_matrix]:
        table = _read(self.index)
        return table["term"].to_numpy(), _matrix(table, self.size)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        terms, index = held(self.folder, self._index)
        vectors = _matrix(part_in(self.signatures, task.name).read_table(["places", "values"]))
        arrays = vectors.data, np.searchsorted(terms, vectors.indices), vectors.indptr
        left, right = nearest(sparse.csr_matrix(arrays, (vectors.shape[0], len(terms))), index, _NEIGHBOURS + 1)
        return pa.table({"left": left + task.payload, "right": right}), {}


@dataclass
class Group(Dealing):
    signatures: list[Location]
    neighbours: list[Location]
    settings: TopicSettings
    title = "Finding topics"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        vectors = sparse.vstack([_matrix(part.read_table(["places", "values"])) for part in self.signatures], "csr")
        left, right = (
            (each.to_numpy() for each in _read(self.neighbours).columns) if self.neighbours else np.zeros((2, 0))
        )
        groups = group_documents(vectors, left, right, self.settings.similarity, self.settings.max_documents)
        ids, parts = (each.combine_chunks() for each in _read(self.signatures, ["doc_id", "part"]).columns)
        columns = {"partition": parts.flatten(), "doc_id": ids.flatten(), "group": groups.repeat(ids.value_lengths())}
        names = pa.table(columns).group_by("group").aggregate([("doc_id", "min")]).rename_columns(["group", "topic_id"])
        return pa.table(columns).join(names, "group").drop_columns("group"), {}


def predict_along_graph(
    documents: Documents, settings: TopicSettings, only_blank: bool, folder: Location, executor: Executor
) -> dict[int, list[Fragment]]:
    """By the number of a part, its documents' topics. The search for neighbours serves any settings."""
    partitions = math.isqrt(documents.census.documents) // _PARTITION_DOCUMENTS + 1

    def place(name: str) -> Location:
        return folder.parent / f"{name}-{fingerprint(documents.fingerprint, only_blank)}"

    wordings = gathering(CountTerms(place("terms"), partitions, only_blank).deal(documents.groups(), executor)[0])
    tallies, receipts = Tally(place("tallies"), partitions).deal(wordings, executor)
    rows = [receipt["rows"] for receipt in receipts]
    *firsts, size = np.cumsum([0, *rows]).tolist()
    sign = Sign(place("signatures"), executor.stored(Sum(place("frequencies")), gathering(tallies)), size, partitions)
    signing = [Task(task.name, (task.payload, first)) for task, first in zip(wordings, firsts, strict=True)]
    index = executor.stored(Index(place("index"), size), gathering(sign.deal(signing, executor)[0]))
    searches = [Task(task.name, *rest) for task, *rest in zip(wordings, firsts, rows, strict=True) if index]
    neighbours = executor.stored(Search(place("similar"), sign.folder, index, size), searches)
    signatures = [part_in(sign.folder, task.name) for task in wordings]
    return Group(folder, signatures, neighbours, settings).deal([Task("whole", None)], executor)[0]
