"""Stores segments in partitions that hold whole topics in a fixed order."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.pairs.table import CONTEXT_COLUMNS, MODEL_COLUMNS, flat, topic_rows
from pairedrl.pairs.tiles import triangle
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Receipt, commit, number_of, numbered, part_in
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.vocabulary import KINDS, Kind

_GROUP_ROWS = 256
"""Small row groups let `add` read a topic's segments without the rest of their file."""


@dataclass(frozen=True)
class Cutting:
    """Holds all that decides a document's segments."""

    tokenizer_definition: str | None
    max_length: int
    kinds: tuple[Kind, ...]
    lemmas: bool = False
    vectors: bool = False
    """They carry the reader's vectors, and not their documents' terms."""
    profiles: bool = False
    """They also carry the events' profiles, for a learnt score."""
    chain_thresholds: Mapping[Kind, float] | None = None
    """These differ from the reader's own. It is None where no reader has run, or its chains do not count."""

    @classmethod
    def of(cls, folder: ModelFolder, kinds: tuple[Kind, ...]) -> "Cutting":
        architecture = folder.info.architecture
        return cls(folder.load_tokenizer().definition, architecture.max_length, kinds, architecture.similarity)

    def segmenter(self) -> Segmenter:
        tokenizer = SubwordTokenizer(self.tokenizer_definition) if self.tokenizer_definition else None
        return Segmenter(tokenizer, self.max_length, self.kinds, self.lemmas)


class Sizes(NamedTuple):
    """Measures one partition. Its largest topic counts in segments, and its pairs lie inside its topics."""

    segments: int
    mentions: int
    largest_topic: int
    segment_pairs: int
    mention_pairs: int


def sizes_of(partition: pa.Table) -> Sizes:
    (kinds, starts), topics = flat(partition["kinds"]), [rows for _, rows in topic_rows(partition)]
    segments = [rows.stop - rows.start for rows in topics]
    counts = np.array(
        [np.bincount(kinds[starts[rows.start] : starts[rows.stop]], minlength=len(KINDS)) for rows in topics]
    )
    pairs = sum(map(triangle, segments)), int(triangle(counts - 1).sum())
    return Sizes(len(partition), pc.sum(pc.list_value_length(partition["mentions"])).as_py(), max(segments), *pairs)


def digest_of(partition: pa.Table) -> str:
    """Hashes all that the paired encoder reads of a partition, and the terms by which pairs may be chosen."""
    digest = hashlib.sha256(fingerprint([(topic, rows.stop) for topic, rows in topic_rows(partition)]).encode())
    for column in partition.select([name for name in (*MODEL_COLUMNS, "terms") if name in partition.schema.names]):
        for values in flat(column) if pa.types.is_list(column.type) else [column.to_numpy()]:
            digest.update(values.tobytes())
    return digest.hexdigest()


def commit_segments(part: Location, segments: pa.Table, receipt: Receipt) -> Receipt:
    """Writes segments. The vectors' high and low bytes are stored apart, which compresses them by a sixth."""
    split = ["vectors.list.element.list.element"]
    return commit(
        part, segments, receipt, row_group_size=_GROUP_ROWS, use_dictionary=False, use_byte_stream_split=split
    )


@dataclass(frozen=True)
class SegmentStore:
    """Says where the partitions lie."""

    folder: Location
    tag: str
    """Their files are named after this, which stands for all of their content."""
    name: str
    """This stands for what the model reads. Other chains or types leave it as it is, so the scores serve again."""
    chained: bool = False
    """The reader has judged the pairs inside each document, so they get no paired score."""
    has_context: bool = False
    """Known documents lie beside the new ones. Only a pair with a new side is scored."""

    def file(self, partition: str) -> Location:
        return part_in(self.folder, numbered(self.tag, number_of(partition)))

    def read(self, partition: str, *columns: str) -> pa.Table:
        """Reads the columns that the model needs, and these."""
        context = CONTEXT_COLUMNS if self.has_context else ()
        return self.file(partition).read_table([*MODEL_COLUMNS, *columns, *context])


@dataclass(frozen=True)
class Partitions:
    store: SegmentStore
    sizes: Mapping[str, Sizes]
    """These are by name, for the partitions that hold a segment."""
