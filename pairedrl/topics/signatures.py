"""Reduces a document to its *signature*, which is its day and its heaviest terms, and makes a vector of that."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pairedrl.documents.dates import date_of
from pairedrl.documents.parts import Part
from pairedrl.storage.tables import concatenated
from pairedrl.text.terms import NAME, PLACE, TERMS
from pairedrl.text.vectors import best_of_each, unit_rows
from pairedrl.topics.frequencies import Frequencies
from pairedrl.topics.score import StoryScore, focus_of, ordinary_shares, shipped, term_features
from pairedrl.vocabulary import DateOrder

_BYTES = pa.large_list(pa.uint8())
SIGNATURES = pa.schema(
    {"doc_id": pa.string(), "terms": pa.large_list(pa.int32()), "counts": _BYTES, "marks": _BYTES, "day": pa.int32()}
)
"""A run of format 5 stored neither `marks` nor `day`, so they are null for its documents."""
_SIGNATURE_TERMS = 96
_USUAL_PLACE = 5 * PLACE
_ROWS_AT_ONCE = 1024


def _day(meta: str | None, order: DateOrder | None) -> int | None:
    """A month or a year alone is too rough to tell stories apart."""
    written = date_of(json.loads(meta), order) if meta else None
    return date.fromisoformat(written).toordinal() if written and written.count("-") == 2 else None


def all_terms(part: Part, order: DateOrder | None) -> pa.Table:
    """Returns the rows of a prepared part as signatures that still have every term."""
    days = [_day(meta, order) for meta in part.read("documents", ["meta"])["meta"].to_pylist()]
    return part.read("prepared", SIGNATURES.names[:-1]).append_column("day", pa.array(days, pa.int32()))


def days_of(signatures: pa.Table) -> np.ndarray:
    """Returns each document's day, or NaN."""
    return np.asarray(signatures["day"].cast(pa.float64()).fill_null(np.nan).to_numpy())


def _flat(rows: pa.Table, column: str) -> np.ndarray:
    return np.asarray(pc.list_flatten(rows[column]).to_numpy())


def _lengths(rows: pa.Table) -> np.ndarray:
    return np.asarray(pc.list_value_length(rows["terms"]).to_numpy())


@dataclass(frozen=True)
class Weighing:
    """Weighs the terms of one corpus."""

    frequencies: Frequencies
    score: StoryScore = field(default_factory=shipped)
    ordinary: np.ndarray = field(default_factory=ordinary_shares)

    @cached_property
    def focus(self) -> float:
        return focus_of(self.ordinary[self.frequencies.terms], self.frequencies.named_shares)

    def features(self, rows: pa.Table) -> np.ndarray:
        """Returns what the score sees of each term. Where marks are lacking, an unusual word is taken for a name."""
        terms = _flat(rows, "terms")
        ordinary, counts = self.ordinary[terms], np.minimum(_flat(rows, "counts"), 255)
        marks = _USUAL_PLACE + NAME * (ordinary == 0)
        marks[rows["marks"].is_valid().to_numpy().repeat(_lengths(rows))] = _flat(rows, "marks")
        return term_features(counts, marks, ordinary, self.frequencies.shares[terms], self.focus)

    def _weights(self, rows: pa.Table) -> np.ndarray:
        pieces = (rows.slice(start, _ROWS_AT_ONCE) for start in range(0, len(rows) or 1, _ROWS_AT_ONCE))
        return np.concatenate([self.score.term_weights(self.features(each)) for each in pieces])

    def shortened(self, rows: pa.Table) -> pa.Table:
        """Keeps only the heaviest terms of each row."""
        lengths = _lengths(rows)
        kept = np.sort(best_of_each(np.arange(len(rows)).repeat(lengths), self._weights(rows), _SIGNATURE_TERMS))
        offsets = np.append(0, np.minimum(lengths, _SIGNATURE_TERMS).cumsum())
        values = _flat(rows, "terms")[kept], np.minimum(_flat(rows, "counts")[kept], 255), _flat(rows, "marks")[kept]
        lists = (pa.LargeListArray.from_arrays(offsets, each) for each in values)
        return pa.table([rows["doc_id"], *lists, rows["day"]], SIGNATURES.names).cast(SIGNATURES)

    def signatures(self, parts: Iterable[Part], order: DateOrder | None = None) -> pa.Table:
        """Returns the signatures of prepared parts, whose dates are read in this order."""
        return concatenated(SIGNATURES, (self.shortened(all_terms(part, order)) for part in parts))

    def vectors(self, signatures: pa.Table) -> sparse.csr_matrix:
        """Returns a row of length 1, or 0, for each signature."""
        arrays = (
            self._weights(signatures),
            _flat(signatures, "terms").copy(),
            np.append(0, _lengths(signatures).cumsum()),
        )
        return unit_rows(sparse.csr_matrix(arrays, (len(signatures), TERMS)))
