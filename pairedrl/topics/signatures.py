"""Reduces a document to its few heaviest words, by which a run finds the known documents that are like a new one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
from scipy import sparse

from pairedrl.documents.parts import Part
from pairedrl.text.english.stop_words import DOCUMENT_STOP_WORDS
from pairedrl.text.terms import TERMS, terms_of

SIGNATURES = pa.schema({"doc_id": pa.string(), "terms": pa.large_list(pa.int32()), "counts": pa.large_list(pa.uint8())})
SAMPLE_DOCUMENTS = 2000
_SIGNATURE_TERMS = 64
_UNSEEN_DOCUMENTS = 100
"""So many more are counted, with no word of the sample. In a run of one story, its words then still weigh."""
_STOPS = terms_of(" ".join(DOCUMENT_STOP_WORDS))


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
