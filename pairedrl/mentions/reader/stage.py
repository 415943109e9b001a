"""Reads every document once: it finds the mentions of those that have none, and gives all their chains and vectors."""

import pickle
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.documents.parts import Documents, Part
from pairedrl.documents.tables import Tables
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.mentions.reader.inputs import lay_out, sample_of
from pairedrl.mentions.reader.layout import CONTEXT, QUICK_CONTEXT
from pairedrl.mentions.reader.rows import Reading, reading_of, unread
from pairedrl.model.folders.loaded import kept, visible_device
from pairedrl.model.reader_arrays import Scores, Text
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import NetworkStage, Receipt, Task, commit, held, part_in
from pairedrl.vocabulary import Kind, Span

if TYPE_CHECKING:
    from pairedrl.model.batch_reader import BatchReader

_ARGUMENTS = "arguments"
"""The key under which that table travels from `finish` to `commit`, in the receipt."""
_REPEATING = ["doc_id", "mention_id", "kind", "type"]
"""A dictionary makes the other columns larger."""
AS_VECTORS = {"use_dictionary": False, "use_byte_stream_split": True}
"""Apart from their low bytes, the high bytes of half-precision numbers compress."""
_KERNELS = 512
"""The heads together meet about so many shapes, and compiling a kernel takes as long as running it."""
Prepared = tuple[list[Text], bytes]
Inferred = tuple[list[Scores], bytes]
"""The bytes are what `prepare` leaves for `finish`. They pass through the actor unopened."""


class ReaderUse(NamedTuple):
    """Holds a reader and all that a job tells it, and reads in three steps, of which only the second needs torch."""

    folder: ReaderFolder
    thresholds: Mapping[Kind, float] = {}
    """The job's, for chains. The reader always chains at its own, and `chained_at` applies these afterwards."""
    event_nouns: bool = False
    roles: bool = False
    """Whether it gives arguments to the events of each document that has none."""
    precision: str = "fp32"
    details: bool = True
    """A job that has no use for the details of events saves their time."""

    @property
    def changed_thresholds(self) -> dict[Kind, float]:
        return {kind: value for kind, value in self.thresholds.items() if value != self.folder.info.thresholds[kind]}

    def load(self) -> "BatchReader":
        from pairedrl.model.batch_reader import BatchReader
        from pairedrl.model.precision import ready_to_read

        def load() -> BatchReader:
            network, info = self.folder.load_to_read(), self.folder.info
            sample = sample_of(self.folder.load_tokenizer())
            ready_to_read(network, self.precision, visible_device(), sample, quick=info.quick)
            return BatchReader(network, info.finding.limits(info.kinds), quick=info.quick)

        return kept("reader", (self.folder.fingerprint, self.precision, self.folder.info.quick), load)

    def prepare(
        self, tables: Tables, boilerplate: Mapping[str, list[Span]] = {}, *, searched: bool = False
    ) -> Prepared:
        """Tokenises the documents. `searched` says that a detector has looked for mentions, so none is missing."""
        tokenizer = held(("reader", self.folder.fingerprint), self.folder.load_tokenizer)
        texts, documents, overlap = [], [], QUICK_CONTEXT if self.folder.info.quick else CONTEXT
        for each in tables.to_documents(split=True, searched=searched):
            laid_out, text = lay_out(each, boilerplate.get(each.id, []), tokenizer, overlap)
            roles = self.roles and not any(one.arguments for one in each.mentions or [])
            documents.append((each.id, len(each.mentions or []), laid_out if text else None, roles))
            if text:
                texts.append(text)
        return texts, pickle.dumps((tables.mentions, tables.arguments, documents))

    def infer(self, prepared: Prepared) -> Inferred:
        from pairedrl.model.linear import keep_kernels

        keep_kernels(_KERNELS)
        return self.load().read(prepared[0], roles=self.roles, details=self.details), prepared[1]

    def finish(self, inferred: Inferred) -> Reading:
        (mentions, stated, documents), scores, info = pickle.loads(inferred[1]), iter(inferred[0]), self.folder.info
        readings = [unread(mentions[:0], info)._replace(arguments=stated)]
        for doc_id, count, laid_out, roles in documents:
            given, mentions, options = (
                mentions[:count],
                mentions[count:],
                {"event_nouns": self.event_nouns, "roles": roles},
            )
            readings.append(
                reading_of(doc_id, given, laid_out, next(scores), info, **options) if laid_out else unread(given, info)
            )
        tables, vectors, arguments = zip(*readings, strict=True)
        return Reading(pa.concat_tables(tables), np.concatenate(vectors), pa.concat_tables(arguments))

    def read(self, tables: Tables) -> Reading:
        """Takes all three steps in this process."""
        return self.finish(self.infer(self.prepare(tables)))


@dataclass
class Read(NetworkStage[Part]):
    """Writes a part's mentions to its own folder, and their vectors and any arguments to those folders."""

    vectors: Location
    arguments: Location
    use: ReaderUse
    searched: bool
    title = "Reading documents"
    noun = "documents"

    def prepare(self, task: Task[Part]) -> Prepared:
        return self.use.prepare(task.payload.tables(), task.payload.boilerplate(), searched=self.searched)

    def infer(self, prepared: Prepared) -> Inferred:
        return self.use.infer(prepared)

    def finish(self, inferred: Inferred) -> tuple[pa.Table, Receipt]:
        mentions, vectors, arguments = self.use.finish(inferred)
        receipt: Receipt = {"mentions": Counter(mentions["kind"].to_pylist())}
        if self.use.roles:
            receipt |= {"roles": Counter(arguments["role"].to_pylist()), _ARGUMENTS: arguments}
        return mentions.append_column(
            "vector", pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        ), receipt

    def commit(self, task: Task[Part], table: pa.Table, receipt: Receipt) -> Receipt:
        commit(part_in(self.vectors, task.name), table.select(["key", "vector"]), {}, **AS_VECTORS)
        if self.use.roles:
            commit(part_in(self.arguments, task.name), receipt.pop(_ARGUMENTS), {})
        return commit(self.part(task.name), table.drop_columns("vector"), receipt, use_dictionary=_REPEATING)

    def beside(self, task: Task[Part]) -> list[Location]:
        return [
            part_in(each, task.name) for each in ([self.vectors, self.arguments] if self.use.roles else [self.vectors])
        ]


def run_reader(
    documents: Documents, use: ReaderUse, folder: Location, executor: Executor, *, searched: bool
) -> Documents:
    """Reads the parts that have no reading yet. Only the settings that change a reading are in its name."""
    event_nouns = use.event_nouns and documents.census.unmarked > 0 and not searched
    settings = event_nouns, use.roles, use.precision, use.details, use.folder.info.quick
    lineage = fingerprint(documents.lineage, use.folder.fingerprint, *settings)
    mentions, vectors, arguments = (folder / f"{name}-{lineage}" for name in ("mentions", "vectors", "arguments"))
    stage = Read(mentions, vectors, arguments, use, searched)
    documents = documents.fill("mentions", stage, documents.tasks(), executor)
    if use.roles:
        documents = documents.with_table("arguments", arguments)
    return replace(documents.with_table("vectors", stage.vectors), lineage=lineage)
