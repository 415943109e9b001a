"""Counts how common each term is in a sample of a run's documents."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.text.terms import NAME, TERMS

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
    named: np.ndarray
    """So many have the term as a name."""

    @classmethod
    def of(cls, table: pa.Table | None = None) -> "Frequencies":
        """Reads a stored table. That of format 5 counts no names."""
        if table is None:
            return cls(0, np.empty(0, np.int32), np.empty(0), np.empty(0))
        lists = {name: table[name][0].values.to_numpy() for name in table.schema.names[1:]}
        return cls(table["documents"][0].as_py(), **{"named": np.zeros(len(lists["terms"]))} | lists)

    def to_table(self) -> pa.Table:
        return pa.table({each.name: [getattr(self, each.name)] for each in fields(self)})

    def with_sample(self, sample: pa.Table) -> "Frequencies":
        """Adds these prepared documents, of which copies count once. Earlier counts fade to make room for them."""
        sample = sample.take(np.unique(sample["wording"].to_numpy(), return_index=True)[1])
        new, marks = (pc.list_flatten(sample[name]).to_numpy() for name in ("terms", "marks"))
        kept = min(self.documents, max(SAMPLE_DOCUMENTS - len(sample), 0))
        terms, which = np.unique(np.append(self.terms, new), return_inverse=True)
        counts, named = (
            np.bincount(which, np.append(earlier * (kept / max(self.documents, 1)), added)).astype(np.float32)
            for earlier, added in ((self.counts, np.ones(len(new))), (self.named, marks & NAME > 0))
        )
        return Frequencies(kept + len(sample), *(each[counts > _FORGOTTEN] for each in (terms, counts, named)))

    def _shares(self, counts: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(counts - 1, 0) / (self.documents + _UNSEEN_DOCUMENTS))

    @cached_property
    def shares(self) -> np.ndarray:
        """Gives for every possible term the share of the other documents that have it."""
        shares = np.zeros(TERMS, np.float32)
        shares[self.terms] = self._shares(self.counts)
        return shares

    @property
    def named_shares(self) -> np.ndarray:
        """Gives for each of `terms` the share of the other documents that have it as a name."""
        return self._shares(self.named)


def _sampled(parts: Iterable[Part], share: float) -> pa.Table:
    """Chooses by a hash of the words, so that neither the order of the documents nor their parts matter."""
    tables = (part.read("prepared", ["wording", "terms", "marks"]) for part in parts)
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
