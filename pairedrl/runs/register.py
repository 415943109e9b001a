"""What a run keeps so that `add` need not read its documents: a row for each, and their segments by topic.

A document's *home* names the part that holds its segments, and the parts that hold the paired scores made when it came.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.parts import Part
from pairedrl.pairs.segments import SegmentStore, partition_of
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.hashing import key_of
from pairedrl.storage.stage import Receipt, Stage, Task, held
from pairedrl.storage.tables import among, looked_up, renamed, rows_of, table_of
from pairedrl.topics.known import KnownTopics
from pairedrl.topics.signatures import Frequencies

REGISTER = pa.schema(
    {"doc_id": pa.string(), "digest": pa.int64(), "topic_id": pa.string(), "increment": pa.int64()}
    | {"home": pa.string(), "stored_topic": pa.string()}
    | {"terms": pa.large_list(pa.int32()), "counts": pa.large_list(pa.uint8())}
)
"""`topic_id` is a document's own, whatever a correction has joined that to. Its segments bear `stored_topic`."""


def numbered(tag: str, number: int) -> str:
    return f"{tag}-{number:05d}"


def segments_by_home(run: Run) -> dict[str, Location]:
    return {part.name.removesuffix(".parquet"): part for part in run.parts("segments")}


def home_of(edges: Location) -> str:
    return edges.name.rpartition("-")[0]


def read_register(parts: Sequence[Location], *columns: str) -> pa.Table:
    schema = pa.schema([REGISTER.field(name) for name in columns or REGISTER.names])
    return pa.concat_tables([schema.empty_table(), *(part.read_table(schema.names) for part in parts)])


def text_digests(run: Run) -> pa.Table:
    """The `doc_id` of each of a run's documents, and the `digest` of its text. An older format has no register."""
    rows = read_register(run.parts("register"), "doc_id", "digest")
    return rows if run.is_living else table_of([(each.id, key_of(each.text)) for each in run.documents()], rows.schema)


def registered(run: Run, ids: Collection[str]) -> pa.Table:
    """The topics and homes of these documents."""
    rows = read_register(run.parts("register"), "doc_id", "topic_id", "home", "stored_topic")
    return rows.filter(among(rows, "doc_id", ids))


def added_in(register: Sequence[Location]) -> dict[str, int]:
    """The increment of each document that came after the first."""
    rows = read_register(register, "doc_id", "increment")
    return dict(rows_of(rows.filter(pc.field("increment") > 0), "doc_id", "increment"))


def read_frequencies(parts: Sequence[Location]) -> Frequencies:
    return Frequencies.of(parts[0].read_table() if parts else None)


@dataclass(frozen=True)
class Index:
    """A run's whole register in memory."""

    register: list[Location]
    sample: list[Location]
    joined: dict[str, str]
    """The topics that corrections have joined to others."""

    @classmethod
    def of(cls, run: Run) -> "Index":
        return cls(run.parts("register"), run.parts("frequencies"), run.manifest["joined_topics"])

    @cached_property
    def frequencies(self) -> Frequencies:
        return read_frequencies(self.sample)

    @cached_property
    def _read(self) -> tuple[pa.Table, KnownTopics]:
        rows = read_register(self.register, "doc_id", "topic_id", "home", "stored_topic", "terms", "counts")
        topics = KnownTopics(renamed(rows["topic_id"], self.joined).combine_chunks(), self.frequencies.vectors(rows))
        return rows.drop_columns(["terms", "counts"]), topics

    @property
    def rows(self) -> pa.Table:
        return self._read[0]

    @property
    def topics(self) -> KnownTopics:
        return self._read[1]


@dataclass
class Sample(Stage):
    """One task, which reads only as many parts as the sample has room for."""

    earlier: list[Location]
    title = "Sampling words"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        texts = (text for part in task.payload for text in part.stories().values())
        frequencies = read_frequencies(self.earlier).with_texts(texts)
        return frequencies.to_table(), {"documents": frequencies.documents}


@dataclass
class Register(Stage):
    sample: list[Location]
    segments: str
    partitions: int
    """The tag and the number of the parts of segments."""
    increment: int
    earlier: list[Location]
    """A register whose documents keep their increments."""
    own_topics: Mapping[str, str]
    """Of the documents that came to a topic which had joined another."""
    title = "Registering documents"
    noun = "documents"

    def _rows(self, part: Part, frequencies: Frequencies, earlier: pa.Table) -> pa.Table:
        (ids, texts), topics = part.read("documents", ["doc_id", "text"]).columns, part.read("topics")["topic_id"]
        columns = {
            "doc_id": ids,
            "digest": list(map(key_of, texts.to_pylist())),
            "topic_id": [self.own_topics.get(*row) for row in zip(ids.to_pylist(), topics.to_pylist(), strict=True)],
            "stored_topic": topics,
            "increment": looked_up(ids, *earlier.columns).fill_null(self.increment),
            "home": [numbered(self.segments, partition_of(topic, self.partitions)) for topic in topics.to_pylist()],
        }
        return pa.table(columns | frequencies.signatures(part.stories().values()), REGISTER)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        frequencies, earlier = held(
            (self.segments, *self.sample, *self.earlier),
            lambda: (read_frequencies(self.sample), read_register(self.earlier, "doc_id", "increment")),
        )
        return pa.concat_tables(self._rows(part, frequencies, earlier) for part in task.payload.values()), {}


def kept_columns(vectors: bool) -> tuple[str, ...]:
    """Of the segments, besides the model's."""
    return "topic_id", "doc_id", "mentions", "vectors" if vectors else "terms"


@dataclass
class KeepSegments(Stage):
    store: SegmentStore
    vectors: bool
    title = "Keeping segments"
    group_rows = 256

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        return self.store.read(task.payload, *kept_columns(self.vectors)), {}


class KeepEdges(Stage):
    title = "Keeping paired scores"
    is_brief = True

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        return pa.concat_tables(map(Location.read_table, task.payload)), {}
