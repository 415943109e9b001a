"""Cuts documents into segments and regroups them into buckets, each holding whole topics in a fixed order."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.model.segment import Segment
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.pipeline.corpus import Corpus
from pairedrl.schema import Document
from pairedrl.stages.shuffle import Collect, Dealing
from pairedrl.stages.stage import Executor, Receipt, Unit, part_in
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.text.terms import terms_of
from pairedrl.topics.assign import Topics
from pairedrl.vocabulary import KINDS, ROLES, Kind
from pairedrl.weights.model_folder import ModelFolder

_ARRAYS = ("ids", "keys", "kinds", "ranks", "spans", "labels", "lemmas")
SEGMENT = pa.struct({"doc_id": pa.string(), "index": pa.int64()} | dict.fromkeys(_ARRAYS, pa.list_(pa.int64())))
_MENTION = pa.struct({"mention_id": pa.string(), "start": pa.int64(), "end": pa.int64(), "text": pa.string()})
_ROW = pa.schema(
    {
        "share": pa.int64(),
        "topic_id": pa.string(),
        "subtopic": pa.string(),
        "doc_id": pa.string(),
        "index": pa.int64(),
        "segment": SEGMENT,
        "mentions": pa.list_(_MENTION),
        "terms": pa.list_(pa.int32()),  # of the whole document, on its first row
    }
)
_DOCUMENTS_PER_BUCKET = (64, 512)
_BUCKETS = 256
"""Buckets grow between those sizes while their number stays at this."""


def to_segments(column: pa.ChunkedArray | pa.StructArray) -> list[Segment]:
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    arrays = {}
    for name in _ARRAYS:
        values, lengths = column.field(name).flatten().to_numpy(), column.field(name).value_lengths().to_numpy()
        arrays[name] = np.split(values, np.cumsum(lengths))[:-1]
    arrays["spans"] = [spans.reshape(-1, 1 + len(ROLES), 2) for spans in arrays["spans"]]
    places = (column.field(name).to_pylist() for name in ("doc_id", "index"))
    return [Segment(*row) for row in zip(*places, *arrays.values(), strict=True)]


def topic_rows(bucket: pa.Table) -> Iterator[tuple[str, slice]]:
    """Each topic of a bucket, with its rows."""
    start = 0
    for topic, rows in groupby(bucket["topic_id"].to_pylist()):
        end = start + sum(1 for _ in rows)
        yield topic, slice(start, end)
        start = end


@dataclass(frozen=True)
class Cutting:
    """All that decides a document's segments."""

    tokenizer_definition: str | None
    max_length: int
    kinds: tuple[Kind, ...]
    lemmas: bool = False

    @classmethod
    def of(cls, folder: ModelFolder, kinds: tuple[Kind, ...]) -> "Cutting":
        architecture = folder.info.architecture
        return cls(folder.load_tokenizer().definition, architecture.max_length, kinds, architecture.similarity)

    def segmenter(self) -> Segmenter:
        tokenizer = SubwordTokenizer(self.tokenizer_definition) if self.tokenizer_definition else None
        return Segmenter(tokenizer, self.max_length, self.kinds, self.lemmas)


@dataclass
class Cut(Dealing):
    corpus: Corpus
    topics: Topics
    cutting: Cutting
    title = "Tokenising"
    noun = "documents"

    @cached_property
    def _segmenter(self) -> Segmenter:
        return self.cutting.segmenter()

    def _rows(self, document: Document, topic: str) -> Iterator[dict[str, Any]]:
        size = self.corpus.size
        buckets = min(-(-size // _DOCUMENTS_PER_BUCKET[0]), max(_BUCKETS, size // _DOCUMENTS_PER_BUCKET[1]))
        shared = {"share": key_of(topic) % buckets, "topic_id": topic, "subtopic": document.gold_subtopic or ""}
        for number, (segment, _, mentions) in enumerate(self._segmenter(document)):
            place: dict[str, Any] = {"doc_id": document.id, "index": segment.index}
            arrays = {name: getattr(segment, name).ravel() for name in _ARRAYS}
            named = [(each.id, each.start, each.end, document.text[each.start : each.end]) for each in mentions]
            terms = None if number else terms_of(document.text)
            yield shared | place | {"segment": place | arrays, "mentions": named, "terms": terms}

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        topics_of, tables = self.topics.reader(), []
        for documents in map(self.corpus.read, unit.task):
            rows = [row for each in zip(documents, topics_of(documents), strict=True) for row in self._rows(*each)]
            tables.append(pa.Table.from_pylist(rows, _ROW))
        return pa.concat_tables(tables), {}


class Topic(NamedTuple):
    id: str
    segments: int
    mentions: list[int]
    """By place in KINDS."""


class CollectTopics(Collect):
    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        table, _ = super().compute(unit)
        kinds = table["segment"].combine_chunks().field("kinds")
        topics = [
            Topic(topic, rows.stop - rows.start, np.bincount(kinds[rows].flatten(), minlength=len(KINDS)).tolist())
            for topic, rows in topic_rows(table)
        ]
        return table, {"topics": topics}


@dataclass(frozen=True)
class Buckets:
    folder: Location
    topics: dict[str, list[Topic]]
    """By the bucket's name, in the order of its rows."""

    def __iter__(self) -> Iterator[Topic]:
        return (topic for topics in self.topics.values() for topic in topics)

    def mention_pairs(self) -> int:
        return sum(count * (count - 1) // 2 for topic in self for count in topic.mentions)


def read_bucket(folder: Location, name: str, columns: list[str] | None = None) -> pa.Table:
    return part_in(folder, name).read_table(columns)


def mentions_of(bucket: pa.Table) -> pa.Table:
    """One row per mention, ordered by topic, document id and offsets."""
    segments, named = bucket["segment"].combine_chunks(), bucket["mentions"].combine_chunks()
    owners = bucket.select(["topic_id", "doc_id"]).take(pc.list_parent_indices(named))
    columns = {name: segments.field(name).flatten() for name in ("keys", "labels")}
    columns |= {field.name: named.flatten().field(field.name) for field in named.type.value_type}
    kinds = pa.array(KINDS).take(segments.field("kinds").flatten())
    return pa.table({name: owners[name] for name in owners.column_names} | columns | {"kind": kinds})


def cut_segments(corpus: Corpus, topics: Topics, cutting: Cutting, work: Location, executor: Executor) -> Buckets:
    name = fingerprint(corpus.fingerprint, topics.name, astuple(cutting))
    cut, shares = Cut(work / f"cut-{name}", corpus, topics, cutting), corpus.shares()
    units = Collect.units([unit.name for unit in shares], executor.run(cut, shares))
    collect = CollectTopics(work / f"segments-{name}", cut.folder, ("topic_id", "doc_id", "index"))
    receipts = zip(units, executor.run(collect, units), strict=True)
    return Buckets(collect.folder, {unit.name: [Topic(*each) for each in got["topics"]] for unit, got in receipts})
