"""Reads every document once: it finds the mentions of those that have none, and gives all their chains and vectors."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.documents.parts import Documents
from pairedrl.documents.tables import SCHEMAS, Tables
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.mentions.stage import Searchable
from pairedrl.model.segments import SCORE_SCALE, offsets_of
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import NetworkStage, Receipt, Task, commit, part_in
from pairedrl.vocabulary import Kind

_ARGUMENTS = "arguments"
"""The key under which that table travels from `finish` to `commit`, in the receipt."""


class ReaderUse(NamedTuple):
    """A reader, and all that a job tells it."""

    folder: ReaderFolder
    thresholds: dict[Kind, float]
    """For chains."""
    event_nouns: bool
    roles: bool = False
    """Whether it gives the events their arguments."""
    precision: str = "fp32"


class _Read(NamedTuple):
    """The readings of one part, end to end. Unlike a `Reading`, it unpickles without torch."""

    documents: list[Document]
    chains: np.ndarray
    antecedents: np.ndarray
    scores: np.ndarray
    pronouns: np.ndarray
    vectors: np.ndarray


@dataclass
class Read(NetworkStage):
    """Writes a part's mentions to its own folder, and their vectors and any arguments to those folders."""

    vectors: Location
    arguments: Location
    use: ReaderUse
    searched: bool
    """A detector has found the mentions."""
    title = "Reading documents"
    noun = "documents"

    def prepare(self, task: Task) -> Searchable:
        return task.payload.tables().to_documents(split=True, searched=self.searched), task.payload.boilerplate()

    def infer(self, prepared: Searchable) -> _Read:
        from pairedrl.mentions.reader.reader import load_reader

        folder, thresholds, event_nouns, roles, precision = self.use
        readings = load_reader(folder, precision).read(*prepared, thresholds, event_nouns, roles)
        columns = (np.concatenate([getattr(each, name) for each in readings]) for name in _Read._fields[1:])
        return _Read([each.document for each in readings], *columns)

    def finish(self, inferred: _Read) -> tuple[pa.Table, Receipt]:
        tables = Tables.of(inferred.documents)
        mentions, unlinked = tables.mentions, inferred.antecedents < 0
        counts = np.array([len(each.mentions or []) for each in inferred.documents])
        earlier = inferred.antecedents + offsets_of(counts)[:-1].repeat(counts)
        columns = {name: mentions[name] for name in mentions.column_names} | {
            "chain": inferred.chains,
            "antecedent": mentions["key"].take(pa.array(earlier, mask=unlinked)),
            "score": pa.array(np.rint(np.nan_to_num(inferred.scores) * SCORE_SCALE).astype(np.uint16), mask=unlinked),
            "pronoun": inferred.pronouns,
        }
        vectors = pa.FixedSizeListArray.from_arrays(inferred.vectors.ravel(), inferred.vectors.shape[1])
        table = pa.table(columns, SCHEMAS["mentions"]).append_column("vector", vectors)
        receipt: Receipt = {"mentions": Counter(mentions["kind"].to_pylist())}
        if self.use.roles:
            receipt |= {"roles": Counter(tables.arguments["role"].to_pylist()), _ARGUMENTS: tables.arguments}
        return table, receipt

    def commit(self, task: Task, table: pa.Table, receipt: Receipt) -> Receipt:
        commit(part_in(self.vectors, task.name), table.select(["key", "vector"]), {}, use_dictionary=False)
        if self.use.roles:
            commit(part_in(self.arguments, task.name), receipt.pop(_ARGUMENTS), {})
        return super().commit(task, table.drop_columns("vector"), receipt)

    def beside(self, task: Task) -> list[Location]:
        return [part_in(each, task.name) for each in [self.vectors, self.arguments][: 1 + self.use.roles]]


def run_reader(
    documents: Documents, use: ReaderUse, folder: Location, executor: Executor, *, searched: bool
) -> Documents:
    lineage = fingerprint(documents.lineage, use.folder.fingerprint, *use[1:])
    mentions, vectors, arguments = (folder / f"{name}-{lineage}" for name in ("mentions", "vectors", "arguments"))
    stage = Read(mentions, vectors, arguments, use, searched)
    documents = documents.fill("mentions", stage, documents.tasks(), executor)
    if use.roles:
        documents = documents.with_table("arguments", arguments)
    return replace(documents.with_table("vectors", stage.vectors), lineage=lineage)
