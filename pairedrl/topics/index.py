"""Keeps the index of a run's documents, by which `add` finds those like a new one without reading them.

A document's *signature* there is its few heaviest words.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
from scipy import sparse

from pairedrl.documents.parts import Documents, Part
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import commit, part_in, read_receipt, read_where
from pairedrl.storage.tables import concatenated, counted, renamed, rows_of, semi_join
from pairedrl.text.english.stop_words import DOCUMENT_STOP_WORDS
from pairedrl.text.terms import TERMS, terms_of

SIGNATURES = pa.schema({"doc_id": pa.string(), "terms": pa.large_list(pa.int32()), "counts": pa.large_list(pa.uint8())})
SAMPLE_DOCUMENTS = 2000
_SIGNATURE_TERMS = 64
_UNSEEN_DOCUMENTS = 100
"""So many more are counted, with no word of the sample. In a run of one story, its words then still weigh."""
_STOPS = terms_of(" ".join(DOCUMENT_STOP_WORDS))
SEGMENT_FILE = "home"
"""The column of this name says which part holds a document's segments. The parts of its paired scores begin so."""
INDEX = pa.schema(
    {"doc_id": pa.string(), "digest": pa.int64(), "topic_id": pa.string(), "increment": pa.int64()}
    | {SEGMENT_FILE: pa.string(), "stored_topic": pa.string()}
    | {name: SIGNATURES.field(name).type for name in ("terms", "counts")}
)
"""`topic_id` is a document's own, whatever a correction has joined that to. Its segments bear `stored_topic`."""


@dataclass(frozen=True)
class Frequencies:
    """Counts the documents of a sample that have each term."""

    documents: int
    terms: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, table: pa.Table | None = None) -> "Frequencies":
        if table is None:
            return cls(0, np.empty(0, np.int32), np.empty(0, np.int64))
        return cls(table["documents"][0].as_py(), *(table[name][0].values.to_numpy() for name in ("terms", "counts")))

    def to_table(self) -> pa.Table:
        return pa.table({"documents": [self.documents], "terms": [self.terms], "counts": [self.counts]})

    def with_parts(self, parts: Iterable[Part]) -> "Frequencies":
        """Adds as many of their documents as the sample has room for."""
        documents = (terms for part in parts for terms in part.read("prepared", ["terms"])["terms"].to_numpy())
        new = list(islice(documents, SAMPLE_DOCUMENTS - self.documents))
        terms, which = np.unique(np.concatenate([self.terms, *new]), return_inverse=True)
        counts = np.bincount(which, np.append(self.counts, np.ones(len(which) - len(self.counts))))
        return Frequencies(self.documents + len(new), terms, counts.astype(np.int64))

    @cached_property
    def weights(self) -> np.ndarray:
        """Gives the weight of every term."""
        weights = np.full(TERMS, np.log(self.documents + _UNSEEN_DOCUMENTS), np.float32)
        weights[self.terms] -= np.log(self.counts + 1)
        weights[_STOPS] = 0
        return weights

    def signatures(self, parts: Iterable[Part]) -> pa.Table:
        """Returns each document's id, and its heaviest `terms` with their `counts`."""
        rows = pa.concat_tables(part.read("prepared", SIGNATURES.names) for part in parts)
        all_terms, all_counts = [], []
        for terms, counts in zip(rows["terms"].to_numpy(), rows["counts"].to_numpy(), strict=True):
            weights = (1 + np.log(counts)) * self.weights[terms]
            kept = np.sort(np.argsort(-weights, kind="stable")[: min(_SIGNATURE_TERMS, np.count_nonzero(weights))])
            all_terms.append(terms[kept])
            all_counts.append(counts[kept].clip(max=255).astype(np.uint8))
        return pa.table([rows["doc_id"], all_terms, all_counts], schema=SIGNATURES)

    def vectors(self, signatures: pa.Table) -> sparse.csr_matrix:
        """Returns a row of length 1, or 0, for each signature."""
        terms, counts = (signatures[name].combine_chunks() for name in ("terms", "counts"))
        columns, offsets = terms.values.to_numpy(), terms.offsets.to_numpy()
        values = (1 + np.log(counts.values.to_numpy(), dtype=np.float32)) * self.weights[columns]
        lengths = np.sqrt(np.add.reduceat(np.append(values**2, np.float32(0)), offsets[:-1])) if len(terms) else values
        return sparse.csr_matrix((values / lengths.repeat(np.diff(offsets)), columns, offsets), (len(terms), TERMS))


@dataclass(frozen=True)
class Index:
    parts: Sequence[Location]
    sample: Sequence[Location] = ()
    """This part has the frequencies of the words."""
    joined: Mapping[str, str] = field(default_factory=dict)
    """These topics have been joined to others by corrections."""
    in_memory: bool = False
    """It is read once and kept, for many questions in one process. Otherwise each question reads it part by part."""

    @cached_property
    def frequencies(self) -> Frequencies:
        return Frequencies.of(self.sample[0].read_table() if self.sample else None)

    def with_sample(self, documents: Documents, folder: Location) -> "Index":
        """Adds the words of these documents to the frequencies, while the sample has room."""
        if self.frequencies.documents == SAMPLE_DOCUMENTS:
            return self
        part = part_in(folder, fingerprint([each.name for each in self.sample], documents.text_fingerprint))
        if read_receipt(part) is None:
            commit(part, self.frequencies.with_parts(documents.parts).to_table(), {})
        return replace(self, sample=[part])

    @cached_property
    def _whole(self) -> pa.Table:
        return concatenated(INDEX, map(Location.read_table, self.parts))

    def rows(self, *columns: str, **wanted: Collection[str]) -> pa.Table:
        """Reads these columns of the rows that have a wanted value in one column, or of all rows."""
        schema = pa.schema(map(INDEX.field, dict.fromkeys([*columns, *wanted])))
        if not all(wanted.values()):
            return schema.empty_table()
        if self.in_memory:
            return semi_join(self._whole.select(schema.names), *wanted, *wanted.values())
        return concatenated(schema, (read_where(part, schema.names, **wanted) for part in self.parts))

    def members(self, topics: Collection[str], *columns: str) -> pa.Table:
        """Reads the documents of these topics and of those joined to them. `topic_id` is the one they are in now."""
        guests = [topic for topic, host in self.joined.items() if host in topics]
        rows = self.rows("topic_id", *columns, topic_id={*topics, *guests})
        return rows.set_column(0, "topic_id", renamed(rows["topic_id"], self.joined))

    def sizes(self, topics: Collection[str]) -> Counter[str]:
        """Counts the documents of those of these topics that the run has."""
        return counted(self.members(topics)["topic_id"])

    def increments(self, ids: Collection[str]) -> dict[str, int]:
        """Returns the increment in which each of these documents came."""
        return dict(rows_of(self.rows("doc_id", "increment", doc_id=ids), "doc_id", "increment"))

    @cached_property
    def by_term(self) -> tuple[pa.ChunkedArray, sparse.csr_matrix]:
        """Gives every document's topic, and the signatures with a row for each term."""
        rows = self._whole if self.in_memory else self.rows("topic_id", "terms", "counts")
        return renamed(rows["topic_id"], self.joined), self.frequencies.vectors(rows).T.tocsr()
