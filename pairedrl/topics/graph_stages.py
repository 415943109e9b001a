"""Predicts the topics of a large corpus. Workers count words and search for neighbours, each for its own share.

Three short steps run on one worker. They stream their input, and hold a fixed number of terms per document.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from pairedrl.config import TopicSettings
from pairedrl.pipeline.corpus import Corpus
from pairedrl.stages.stage import Executor, Receipt, Stage, Unit, part_in
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.text.terms import TERMS, terms_of
from pairedrl.text.vectors import count_terms, heaviest, nearest, postings, unit_rows, weigh
from pairedrl.topics.graph import group_documents

_SIGNATURE_TERMS = 128
_NEIGHBOURS = 10
_WHOLE = "whole"


def _columns(matrix: sparse.csr_matrix) -> dict[str, pa.Array]:
    lists = {"places": matrix.indices, "values": matrix.data}
    return {name: pa.LargeListArray.from_arrays(matrix.indptr, values) for name, values in lists.items()}


def _matrix(table: pa.Table, width: int = TERMS) -> sparse.csr_matrix:
    places, values = (table[name].combine_chunks() for name in ("places", "values"))
    arrays = (values.values.to_numpy(), places.values.to_numpy(), places.offsets.to_numpy())
    return sparse.csr_matrix(arrays, (len(table), width), copy=True)


@dataclass
class CountTerms(Stage):
    corpus: Corpus
    title = "Counting words"
    noun = "documents"

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        ids, bags = [], []
        for document in (each for name in unit.task for each in self.corpus.read(name)):
            ids.append(document.id)
            bags.append(terms_of(document.text))
        counts = count_terms(np.concatenate(bags), np.cumsum([0, *map(len, bags)]), TERMS)
        wordings = [key_of(bag.tobytes().hex()) for bag in bags]
        return pa.table({"doc_id": ids, "wording": wordings} | _columns(counts)), {}


@dataclass
class Sign(Stage):
    """One row for each wording, in an order that comes from content: its heaviest terms, and its documents."""

    counts: list[Location]
    title = "Weighing words"

    def _distinct(self) -> Iterator[tuple[np.ndarray, sparse.csr_matrix]]:
        seen = np.empty(0, np.int64)
        for part in self.counts:
            table = part.read_table()
            wordings, rows = np.unique(table["wording"].to_numpy(), return_index=True)
            new = ~np.isin(wordings, seen)
            seen = np.concatenate([seen, wordings[new]])
            yield wordings[new], _matrix(table)[rows[new]]

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        frequencies, size = np.zeros(TERMS, np.int64), 0
        for wordings, counts in self._distinct():
            np.add.at(frequencies, counts.indices, 1)
            size += len(wordings)
        keys, signatures = [], []
        for wordings, counts in self._distinct():
            keys.append(wordings)
            signatures.append(unit_rows(heaviest(weigh(counts, frequencies, size), _SIGNATURE_TERMS)))
        vectors = sparse.vstack(signatures, "csr")[np.argsort(np.concatenate(keys))]
        owners = pa.concat_tables(part.read_table(["wording", "doc_id"]) for part in self.counts)
        owners = owners.group_by("wording").aggregate([("doc_id", "list")]).sort_by("wording")
        return pa.table({"doc_ids": owners["doc_id_list"]} | _columns(vectors)), {"rows": size}


@dataclass
class Index(Stage):
    signatures: Location
    title = "Indexing words"

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        index = postings(_matrix(self.signatures.read_table(["places", "values"])))
        terms = np.flatnonzero(np.diff(index.indptr))
        return pa.table({"term": terms} | _columns(index[terms])), {}


@dataclass
class Search(Stage):
    signatures: Location
    index: Location
    title = "Finding similar documents"
    noun = "documents"

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        vectors, index = _matrix(self.signatures.read_table(["places", "values"])), self.index.read_table()
        queries = vectors[unit.task][:, index["term"].to_numpy()]
        left, right = nearest(queries, _matrix(index, vectors.shape[0]), _NEIGHBOURS + 1)
        return pa.table({"left": left + unit.task.start, "right": right}), {}


@dataclass
class Group(Stage):
    signatures: Location
    neighbours: list[Location]
    settings: TopicSettings
    title = "Finding topics"

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        table, edges = self.signatures.read_table(), pa.concat_tables(each.read_table() for each in self.neighbours)
        left, right = edges["left"].to_numpy(), edges["right"].to_numpy()
        labels = group_documents(_matrix(table), left, right, self.settings.similarity, self.settings.max_documents)
        owners = table["doc_ids"].combine_chunks()
        documents = pa.table({"doc_id": owners.flatten(), "label": labels.repeat(owners.value_lengths())})
        names = documents.group_by("label").aggregate([("doc_id", "min")]).rename_columns(["label", "topic_id"])
        return documents.join(names, "label").select(["doc_id", "topic_id"]).sort_by("doc_id"), {}


def predict_stories(corpus: Corpus, settings: TopicSettings, work: Location, executor: Executor) -> Location:
    """The table of each document's topic."""
    name, shares, whole = corpus.fingerprint, corpus.shares(), [Unit(_WHOLE)]
    count = CountTerms(work / f"terms-{name}", corpus)
    executor.run(count, shares)
    sign = Sign(work / f"signatures-{name}", [part_in(count.folder, unit.name) for unit in shares])
    [signed] = executor.run(sign, whole)
    signatures = part_in(sign.folder, _WHOLE)
    index = Index(work / f"index-{name}", signatures)
    executor.run(index, whole)
    search = Search(work / f"similar-{name}", signatures, part_in(index.folder, _WHOLE))
    bounds = np.linspace(0, signed["rows"], len(shares) + 1).astype(int).tolist()
    searches = [Unit(unit.name, slice(*bounds[at : at + 2]), unit.weight) for at, unit in enumerate(shares)]
    executor.run(search, searches)
    found = [part_in(search.folder, unit.name) for unit in searches]
    group = Group(work / f"topics-{fingerprint(name, settings.model_dump())}", signatures, found, settings)
    executor.run(group, whole)
    return part_in(group.folder, _WHOLE)
