"""Counts how common each term is in a sample of a run's documents."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.text.terms import TERMS

SAMPLE_DOCUMENTS = 2000
_UNSEEN_DOCUMENTS = 20
"""So many more are counted, with no word of the sample. A few documents then make no word look common."""
_FORGOTTEN = 0.5


@dataclass(frozen=True)
class Frequencies:
    """Counts the documents of a sample that have each term."""

    documents: int
    terms: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, table: pa.Table | None = None) -> "Frequencies":
        if table is None:
            return cls(0, np.empty(0, np.int32), np.empty(0))
        return cls(table["documents"][0].as_py(), *(table[name][0].values.to_numpy() for name in ("terms", "counts")))

    def to_table(self) -> pa.Table:
        return pa.table({"documents": [self.documents], "terms": [self.terms], "counts": [self.counts]})

    def with_sample(self, sample: pa.Table) -> "Frequencies":
        """Adds these prepared documents, of which copies count once. Earlier counts fade to make room for them."""
        new = sample["terms"].take(np.unique(sample["wording"].to_numpy(), return_index=True)[1])
        kept = min(self.documents, max(SAMPLE_DOCUMENTS - len(new), 0))
        terms, which = np.unique(np.append(self.terms, pc.list_flatten(new).to_numpy()), return_inverse=True)
        faded = self.counts * (kept / max(self.documents, 1))
        counts = np.bincount(which, np.append(faded, np.ones(len(which) - len(faded)))).astype(np.float32)
        return Frequencies(kept + len(new), terms[counts > _FORGOTTEN], counts[counts > _FORGOTTEN])

    @cached_property
    def shares(self) -> np.ndarray:
        """Gives for every term the share of the other documents that have it."""
        shares = np.zeros(TERMS, np.float32)
        shares[self.terms] = np.maximum(self.counts - 1, 0) / (self.documents + _UNSEEN_DOCUMENTS)
        return shares


def _sampled(parts: Iterable[Part], share: float) -> pa.Table:
    """Chooses by a hash of the words, so that neither the order of the documents nor their parts matter."""
    tables = (part.read("prepared", ["wording", "terms"]) for part in parts)
    return pa.concat_tables(rows.filter(rows["wording"].to_numpy() <= share * 2.0**63) for rows in tables)


@dataclass
class SampleTerms(Stage[Group]):
    share: float
    title = "Counting words"
    noun = "documents"

    def compute(self, task: Task[Group]) -> tuple[pa.Table, Receipt]:
        return _sampled(task.payload.values(), self.share), {}


def sample_of(documents: Documents, work: Location, executor: Executor) -> pa.Table:
    """Returns the terms of about SAMPLE_DOCUMENTS of the documents. Only for more than those does it take a stage."""
    if (size := documents.census.documents) <= SAMPLE_DOCUMENTS:
        return _sampled(documents.parts, 1)
    stage = SampleTerms(work / f"sample-{documents.text_fingerprint}", SAMPLE_DOCUMENTS / size)
    return pa.concat_tables(map(Location.read_table, executor.stored(stage, documents.groups())))
