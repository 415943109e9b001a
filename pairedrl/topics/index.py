"""Keeps the index of a run's documents, by which `add` finds those like a new one without reading them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa
from scipy import sparse

from pairedrl.documents.parts import Documents
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import commit, part_in, read_receipt, read_where
from pairedrl.storage.tables import concatenated, counted, renamed, rows_of, semi_join
from pairedrl.topics.frequencies import Frequencies, sample_of
from pairedrl.topics.signatures import SIGNATURES, Weighing

SEGMENT_FILE = "home"
"""The column of this name says which part holds a document's segments. The parts of its paired scores begin so."""
INDEX = pa.schema(
    {"doc_id": pa.string(), "digest": pa.int64(), "topic_id": pa.string(), "increment": pa.int64()}
    | {SEGMENT_FILE: pa.string(), "stored_topic": pa.string()}
    | {name: SIGNATURES.field(name).type for name in SIGNATURES.names[1:]}
)
"""`topic_id` is a document's own, whatever a correction has joined that to. Its segments bear `stored_topic`."""
INDEX_GROUP = 4096
"""A row group of the index has so many rows."""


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
    def weighing(self) -> Weighing:
        return Weighing(Frequencies.of(self.sample[0].read_table() if self.sample else None))

    def with_sample(self, documents: Documents, folder: Location, work: Location, executor: Executor) -> "Index":
        """Adds the words of these documents to the frequencies, which it stores in `folder`."""
        if not documents.parts:
            return self
        part = part_in(folder, fingerprint([each.name for each in self.sample], documents.text_fingerprint))
        if read_receipt(part) is None:
            commit(part, self.weighing.frequencies.with_sample(sample_of(documents, work, executor)).to_table(), {})
        return replace(self, sample=[part])

    def __reduce__(self) -> tuple[type["Index"], tuple[object, ...]]:
        """Leaves behind what has been read, so that a stage which holds the index is small on its way to a worker."""
        return Index, (self.parts, self.sample, self.joined, self.in_memory)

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
        rows = self._whole if self.in_memory else self.rows("topic_id", "terms", "counts", "marks")
        return renamed(rows["topic_id"], self.joined), self.weighing.vectors(rows).T.tocsr()
