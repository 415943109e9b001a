"""Reads labelled stories as `resolve` would, and draws the pairs that the learnt score is fitted to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pairedrl.documents.tables import SCHEMAS, Tables
from pairedrl.evaluation.links import shortest_overlapping
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.pairs.events.features import Events, Features
from pairedrl.pairs.events.profiles import profiles_of
from pairedrl.pairs.neighbours import neighbours
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.pairs.table import mentions_of, with_profiles, with_vectors
from pairedrl.schema import Document
from pairedrl.storage.tables import rows_of, semi_join, with_columns
from pairedrl.text.vectors import distinct_pairs
from pairedrl.training.known import NO_CLUSTER, UNLABELLED, GoldLabels, known_pairs
from pairedrl.vocabulary import FASTEST

_NEIGHBOURS, _AT_RANDOM = 16, 4
"""A mention is paired with so many of its nearest, and with so many others, as the samples of large clusters are."""
_EVERY = 4
"""One sheet in so many is also learnt without its dates, and another without its roles."""
_LONGEST_OPENING, _OTHER_SENTENCES = 3, (0, 1, 2, 3, 5)


@dataclass(frozen=True)
class Story:
    """Holds the segments of documents that were labelled together, and a label for each event that has a vote."""

    segments: pa.Table
    events: Events
    labels: GoldLabels
    is_sheet: bool

    @property
    def key(self) -> np.ndarray:
        """Returns the labelled clusters, in which a mention without one has a number of its own."""
        clusters = self.labels.clusters
        return np.where(clusters == NO_CLUSTER, clusters.max() + 1 + np.arange(len(clusters)), clusters)

    def pairs(self, random: np.random.Generator) -> tuple[Features, np.ndarray] | None:
        """Returns the features of some known pairs, and for each the size of its event, or 0 if it is two events."""
        rows = np.arange(len(self.labels.clusters))
        near = neighbours(self.events.vectors, rows, _NEIGHBOURS)
        drawn = rows.repeat(_AT_RANDOM), random.integers(len(rows), size=len(rows) * _AT_RANDOM)
        left, right = distinct_pairs(np.append(near[0], drawn[0]), np.append(near[1], drawn[1]), len(rows))
        if not (kept := known_pairs(self.labels, left, right) & (left != right)).any():
            return None
        left, right = left[kept], right[kept]
        return self.events.features(left, right), self.labels.linked_sizes(left, right)


def _labels(documents: Sequence[Document], mentions: pa.Table) -> GoldLabels:
    """Gives each mention the label of the shortest labelled event that overlaps it. Without one, it is unknown."""
    labels, places, first = GoldLabels.of(documents), {}, 0
    for number, document in enumerate(documents):
        listed = enumerate(document.mentions or [], first)
        places[document.id] = number, {(each.start, each.end): row for row, each in listed if each.kind == "event"}
        first += len(document.mentions or [])
    rows = []
    for doc_id, *span in rows_of(mentions, "doc_id", "start", "end"):
        number, spans = places[doc_id]
        if (row := spans.get((span[0], span[1]))) is None:
            place = shortest_overlapping((span[0], span[1]), list(spans))
            row = None if place is None else list(spans.values())[place]
        rows.append((UNLABELLED, number, NO_CLUSTER) if row is None else tuple(each[row] for each in labels))
    return GoldLabels(*np.array(rows, np.int64).T)


def _shortened(tables: Tables, others: int, random: np.random.Generator) -> Tables:
    """Keeps each document's first few sentences and about so many others, as a feed of brief items would have them."""
    sentences, mentions, opening = [], [], random.integers(1, _LONGEST_OPENING + 1)
    for doc_id in tables.documents["doc_id"].to_pylist():
        ours, listed = (semi_join(each, "doc_id", [doc_id]) for each in (tables.sentences, tables.mentions))
        kept = (np.arange(len(ours)) < opening) | (random.random(len(ours)) * len(ours) < others)
        places = ours["start"].to_numpy().searchsorted(listed["start"].to_numpy(), "right") - 1
        sentences.append(ours.filter(kept))
        mentions.append(listed.filter(kept[places]))
    return replace(tables, sentences=pa.concat_tables(sentences), mentions=pa.concat_tables(mentions))


def _variants(tables: Tables, number: int, random: np.random.Generator) -> Iterator[Tables]:
    """Yields a sheet as other inputs would have it, so that the score takes no lack for a sign of another corpus."""
    yield from (_shortened(tables, others, random) for others in _OTHER_SENTENCES)
    if number % _EVERY == 0:
        no_meta = pa.nulls(len(tables.documents), pa.large_string())
        yield replace(tables, documents=with_columns(tables.documents, SCHEMAS["documents"], meta=no_meta))
    if number % _EVERY == 1:
        yield replace(tables, arguments=tables.arguments[:0])


def stories_of(documents: Sequence[Document], number: int, reader: ReaderFolder) -> list[Story]:
    """Returns a story as it is, and then its variants. The reader finds a sheet's mentions; others are given."""
    is_sheet = documents[0].partly_labelled
    given = [each.model_copy(update={"mentions": None}) if is_sheet else each for each in documents]
    tables = Tables.of(sorted(given, key=lambda each: each.id), gold=False)
    reading = ReaderUse(reader, roles=reader.info.finds_arguments, precision=FASTEST).read(tables)
    tables = replace(tables, mentions=reading.mentions, arguments=reading.arguments)
    rows = pa.FixedSizeListArray.from_arrays(reading.vectors.ravel(), reading.vectors.shape[1])
    vectors, stories = pa.table({"key": reading.mentions["key"], "vector": rows}), []
    segmenter = Segmenter(reader.load_tokenizer(), 256, ("event",))
    for each in tables, *(_variants(tables, number, np.random.default_rng(number)) if is_sheet else ()):
        segments = with_profiles(with_vectors(segmenter.cut(each), vectors), profiles_of(each, None))
        segments = segments.append_column("topic_id", pa.repeat("", len(segments)))
        if found := Events.of(segments):
            stories.append(
                Story(segments, found[-1], _labels(documents, mentions_of(segments).take(found[0])), is_sheet)
            )
        elif not stories:
            break
    return stories
