"""Counts how common each term is in a sample of a run's documents."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import key_of
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import concatenated, with_columns
from pairedrl.text.terms import NAME, TERMS

SAMPLE_DOCUMENTS = 2000
_UNSEEN_DOCUMENTS = 20
"""So many more are counted, with no word of the sample. A few documents then make no word look common."""
_FORGOTTEN, _FORGOTTEN_MEMBER = 0.5, 0.02
COUNTED = pa.schema({"terms": pa.int32(), "counts": pa.float32(), "named": pa.float32()})
"""This is what some documents have added to the counts."""


def _keys(ids: Collection[str]) -> np.ndarray:
    return np.fromiter(map(key_of, ids), np.int64, len(ids))


@dataclass(frozen=True)
class Frequencies:
    """Counts the documents of a sample that have each term."""

    documents: int
    terms: np.ndarray
    counts: np.ndarray
    named: np.ndarray
    """So many have the term as a name."""
    members: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    weights: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    """The documents whose ids have those hashes count so much each, so that they can be taken out again."""

    @classmethod
    def of(cls, table: pa.Table | None = None) -> "Frequencies":
        """Reads a stored table. That of format 5 counts no names, and lists no members."""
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
        members = np.append(self.members, _keys(sample["doc_id"].to_pylist()))
        weights = np.append(self.weights * (kept / max(self.documents, 1)), np.ones(len(sample))).astype(np.float32)
        by_term = (each[counts > _FORGOTTEN] for each in (terms, counts, named))
        return Frequencies(
            kept + len(sample), *by_term, *(each[weights > _FORGOTTEN_MEMBER] for each in (members, weights))
        )

    def with_members(self, ids: Collection[str]) -> "Frequencies":
        """Lists these documents, all alike, where it is not known which of them the sample had."""
        weight = min(self.documents / max(len(ids), 1), 1)
        return replace(self, members=_keys(ids), weights=np.full(len(ids), weight, np.float32))

    def counted_for(self, documents: Iterable[tuple[str, np.ndarray, np.ndarray]]) -> pa.Table:
        """Takes the id, terms and marks of some documents, and returns their rows of `COUNTED`."""
        weights, rows = dict(zip(self.members.tolist(), self.weights.tolist(), strict=True)), []
        for doc_id, terms, marks in documents:
            weight = weights.get(key_of(doc_id), 0.0)
            rows.append(pa.table([terms, np.full(len(terms), weight), weight * (marks & NAME > 0)], COUNTED.names))
        summed = concatenated(COUNTED, rows).group_by("terms").aggregate([("counts", "sum"), ("named", "sum")])
        return with_columns(summed.rename_columns(COUNTED.names), COUNTED)

    def without(self, ids: Collection[str], counted: pa.Table) -> "Frequencies":
        """Takes documents out. A term of theirs that one document alone had is forgotten, whatever their weight."""
        rows = counted.filter(np.isin(counted["terms"].to_numpy(), self.terms))
        which, size = self.terms.searchsorted(rows["terms"].to_numpy()), len(self.terms)
        counts, named = (
            (getattr(self, name) - np.bincount(which, rows[name].to_numpy(), size)).clip(min=0).astype(np.float32)
            for name in ("counts", "named")
        )
        stays = (counts > _FORGOTTEN) & ((self.counts > 1) | (np.bincount(which, minlength=size) == 0))
        is_gone = np.isin(self.members, _keys(ids))
        documents = max(self.documents - round(float(self.weights[is_gone].sum())), 0)
        terms, counts, named = (each[stays] for each in (self.terms, counts, np.minimum(named, counts)))
        return Frequencies(documents, terms, counts, named, self.members[~is_gone], self.weights[~is_gone])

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
    tables = (part.read("prepared", ["doc_id", "wording", "terms", "marks"]) for part in parts)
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
