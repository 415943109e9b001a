"""Cuts documents into segments, and regroups those into partitions that hold whole topics in a fixed order."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.parts import Documents, Part
from pairedrl.mentions.reader.chains import chained_at
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.pairs.table import MODEL_COLUMNS, RECALLED, flat, topic_rows, with_vectors
from pairedrl.pairs.tiles import triangle
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.storage.shuffle import Dealing, gather, gathering
from pairedrl.storage.stage import Receipt, Stage, Task, held, part_in
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.vocabulary import KINDS, Kind

FEWEST_DOCUMENTS = 64
"""Of a partition, on average."""


@dataclass(frozen=True)
class Cutting:
    """All that decides a document's segments."""

    tokenizer_definition: str | None
    max_length: int
    kinds: tuple[Kind, ...]
    lemmas: bool = False
    vectors: bool = False
    """Whether they carry the reader's vectors."""
    chain_thresholds: Mapping[Kind, float] = field(default_factory=dict)

    @classmethod
    def of(cls, folder: ModelFolder, kinds: tuple[Kind, ...]) -> "Cutting":
        architecture = folder.info.architecture
        return cls(folder.load_tokenizer().definition, architecture.max_length, kinds, architecture.similarity)

    def segmenter(self) -> Segmenter:
        tokenizer = SubwordTokenizer(self.tokenizer_definition) if self.tokenizer_definition else None
        return Segmenter(tokenizer, self.max_length, self.kinds, self.lemmas)


@dataclass
class Cut(Stage):
    cutting: Cutting
    arguments_later: bool
    title = "Tokenising"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        segmenter = held(self.folder, self.cutting.segmenter)
        tables, stories = task.payload.tables(), task.payload.stories()
        tables = replace(tables, mentions=chained_at(tables.mentions, self.cutting.chain_thresholds))
        table = segmenter.cut(tables, arguments_later=self.arguments_later, stories=stories)
        return with_vectors(table, task.payload.read("vectors")) if self.cutting.vectors else table, {}


def partition_of(topic: str, partitions: int) -> int:
    return key_of(topic) % partitions


@dataclass
class DealByTopic(Dealing):
    """Sends each row of a table that has a `doc_id` to the partition of that document's topic."""

    partitions: int
    title = "Sorting by topic"
    noun = "documents"

    def rows(self, part: Part) -> pa.Table:
        return part.read("segments")

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        tables = []
        for part in task.payload.values():
            rows, topics = self.rows(part), part.read("topics")
            places = [partition_of(topic, self.partitions) for topic in topics["topic_id"].to_pylist()]
            topics = topics.append_column("partition", [places]).take(pc.index_in(rows["doc_id"], topics["doc_id"]))
            tables.append(
                rows.append_column("topic_id", topics["topic_id"]).append_column("partition", topics["partition"])
            )
        return pa.concat_tables(tables), {}


class Sizes(NamedTuple):
    """Of one partition."""

    segments: int
    mentions: int
    largest_topic: int
    """In segments."""
    segment_pairs: int
    mention_pairs: int
    """Both inside its topics."""


def _digest(table: pa.Table) -> str:
    """Of all that decides which pairs are scored, and their scores."""
    digest = hashlib.sha256(fingerprint([(topic, rows.stop) for topic, rows in topic_rows(table)]).encode())
    for column in table.select([*MODEL_COLUMNS, "terms"]).columns:
        for values in flat(column) if pa.types.is_list(column.type) else [column.to_numpy()]:
            digest.update(values.tobytes())
    return digest.hexdigest()


def sizes_of(partition: pa.Table) -> Sizes:
    (kinds, starts), topics = flat(partition["kinds"]), [rows for _, rows in topic_rows(partition)]
    segments = [rows.stop - rows.start for rows in topics]
    counts = np.array(
        [np.bincount(kinds[starts[rows.start] : starts[rows.stop]], minlength=len(KINDS)) for rows in topics]
    )
    pairs = sum(map(triangle, segments)), int(triangle(counts - 1).sum())
    return Sizes(len(partition), pc.sum(pc.list_value_length(partition["mentions"])).as_py(), max(segments), *pairs)


class CollectTopics(Stage):
    title = "Grouping"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        table = gather(task.payload, "topic_id", "doc_id", "index")
        return table, {"sizes": sizes_of(table), "digest": _digest(table)}


@dataclass(frozen=True)
class SegmentStore:
    """Where the partitions lie."""

    folder: Location
    spans: Location | None = None
    """The column `spans`, where arguments were labelled after the segments were cut."""
    content: str | None = None
    """A name for what the model reads. Other chains or types leave it as it is, so the scores serve again."""
    chained: bool = False
    """The reader has judged the pairs inside each document, so they get no paired score."""
    recalls: bool = False
    """Known documents lie beside the new ones. Only a pair with a new side is scored."""

    @property
    def name(self) -> str:
        return self.spans.name if self.spans else self.content or self.folder.name

    def read(self, partition: str, *columns: str) -> pa.Table:
        """The columns that the model reads, and these."""
        table = part_in(self.folder, partition).read_table([*MODEL_COLUMNS, *columns, *RECALLED * self.recalls])
        if self.spans is None:
            return table
        return table.drop_columns("spans").append_column("spans", part_in(self.spans, partition).read_table()["spans"])


@dataclass(frozen=True)
class Partitions:
    store: SegmentStore
    count: int
    sizes: Mapping[str, Sizes]
    """By name, for those that hold a segment."""


def partitions_for(documents: int) -> int:
    return max(min(-(-documents // FEWEST_DOCUMENTS), math.ceil(math.sqrt(documents) / 2)), 1)


def cut_segments(
    documents: Documents,
    topics: str,
    cutting: Cutting,
    count: int,
    work: Location,
    executor: Executor,
    *,
    arguments_later: bool = False,
    chained: bool = False,
) -> Partitions:
    """`topics` names the documents' table of topics, and `count` is the number of partitions."""
    cut = Cut(
        work / f"cut-{fingerprint(documents.lineage, astuple(cutting), arguments_later)}", cutting, arguments_later
    )
    documents = documents.fill("segments", cut, documents.tasks(), executor)
    name = fingerprint(documents.fingerprint, cut.folder.name, topics, count)
    tasks = gathering(DealByTopic(work / f"dealt-{name}", count).deal(documents.groups(), executor)[0])
    collect = CollectTopics(work / f"segments-{name}")
    receipts = dict(zip((task.name for task in tasks), executor.run(collect, tasks), strict=True))
    content = fingerprint({name: receipt["digest"] for name, receipt in receipts.items()}, chained)
    sizes = {name: Sizes(*receipt["sizes"]) for name, receipt in receipts.items()}
    return Partitions(SegmentStore(collect.folder, content=content, chained=chained), count, sizes)
