"""Gives new documents their topics in a run that has some. The search of its index is spread over the workers."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import pyarrow as pa

from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Shuffle
from pairedrl.storage.stage import Receipt, Stage, Task, part_name
from pairedrl.storage.tables import rows_of, table_of
from pairedrl.topics.choice import FOUND, ONLY_TOPIC, Assignment, TopicChoice, is_one_topic, named_topics
from pairedrl.topics.index import Index
from pairedrl.topics.known import NEIGHBOURS, join_topics, nearest_rows
from pairedrl.topics.partitioning import Partitioning

_BLOCK_DOCUMENTS = 50_000
"""One task searches so many documents of the index."""
_SIMILAR = pa.schema({"doc_id": pa.string(), "cosine": pa.float32(), "topic_id": pa.string()})


class Search(NamedTuple):
    block: Index
    queries: Group


class FindSimilar(Stage[Search]):
    """Finds the nearest of some new documents in one block of the index."""

    title = "Searching the known documents"

    def compute(self, task: Task[Search]) -> tuple[pa.Table, Receipt]:
        block, queries = task.payload
        (topics, by_term), signatures = block.by_term, block.frequencies.signatures(queries.values())
        found = nearest_rows(block.frequencies.vectors(signatures), by_term, NEIGHBOURS)
        by_query = zip(signatures["doc_id"].to_pylist(), found, strict=True)
        rows = [(doc_id, cosine, topics[row].as_py()) for doc_id, nearest in by_query for cosine, row in nearest]
        return table_of(rows, _SIMILAR), {}


@dataclass(frozen=True)
class KnownTopics:
    """Describes the topics of a run to the documents that join it."""

    index: Index
    documents: int
    sentences: int
    """The run has so many that hold a mention."""
    most_documents: float
    """A predicted topic of this size takes no more."""
    partitioning: Partitioning


@dataclass
class JoinTopics(Shuffle[Sequence[Part]]):
    """Sends each part its topics, and in a second table each partition the signatures of its new documents.

    It is one task, since a document may follow the one before it. Of the run it holds only the nearest documents.
    """

    known: KnownTopics
    similar: list[Location]
    choice: TopicChoice
    title = "Finding known topics"

    def _is_tiny(self, parts: Sequence[Part]) -> bool:
        """Tells whether one run of the known documents and these would be a single topic, as this run is."""
        if not is_one_topic(self.known.documents, self.known.sentences, self.choice.most_unasked):
            return False
        documents = self.known.documents + sum(part.census.documents for part in parts)
        sentences = self.known.sentences + sum(len(part.read("sentences")) for part in parts)
        is_one = self.known.index.sizes([ONLY_TOPIC]).total() == self.known.documents
        return is_one and is_one_topic(documents, sentences, self.choice.most_unasked)

    def _nearest(self, ids: list[str]) -> dict[int, list[tuple[float, str]]]:
        numbers = {doc_id: at for at, doc_id in enumerate(ids)}
        nearest = defaultdict[int, list[tuple[float, str]]](list)
        for rows in map(Location.read_table, self.similar):
            for doc_id, cosine, topic in rows_of(rows, *_SIMILAR.names):
                nearest[numbers[doc_id]].append((cosine, topic))
            for number in map(numbers.__getitem__, rows["doc_id"].unique().to_pylist()):
                nearest[number] = sorted(nearest[number], reverse=True)[:NEIGHBOURS]
        return nearest

    def compute(self, task: Task[Sequence[Part]]) -> tuple[list[pa.Table], Receipt]:
        parts, index, mode = task.payload, self.known.index, self.choice.mode
        documents = pa.concat_tables(part.read("documents", ["doc_id", "topic"]) for part in parts)
        ids, signatures = documents["doc_id"].to_pylist(), index.frequencies.signatures(parts)
        named = [""] * len(ids) if mode == "predict" else named_topics(documents, mode)
        otherwise = ONLY_TOPIC if self._is_tiny(parts) else None
        given, nearest = [index.joined.get(topic, topic) or otherwise for topic in named], self._nearest(ids)
        sizes = index.sizes({*ids, *filter(None, given), *(topic for each in nearest.values() for _, topic in each)})
        taken, whole = {*sizes, *index.joined, *given}, {*given, *index.joined.values()}
        names = [f"predicted {each}" if each in taken or mode == "given" else each for each in ids]
        sizes += index.sizes({name for name in names if name not in sizes and name.startswith("predicted ")})
        vectors = index.frequencies.vectors(signatures)
        topics = join_topics(vectors, given, names, nearest, sizes, self.known.most_documents)

        numbers = [number for number, part in enumerate(parts) for _ in range(part.census.documents)]
        stored = [name or topic for name, topic in zip(named, topics, strict=True)]
        found = pa.table([numbers, ids, stored], schema=FOUND)
        is_whole = [each in whole for each in topics]
        queries = signatures.append_column("topic_id", [topics]).append_column("is_whole", [is_whole])
        receipt = {"in_known_topics": sum(topic in sizes for topic in topics), "new_topics": len({*topics} - {*sizes})}
        return [found, self.known.partitioning.apply(queries, queries["topic_id"])], receipt


def join_known_topics(
    documents: Documents, choice: TopicChoice, known: KnownTopics, work: Location, executor: Executor
) -> Assignment:
    """Gives each document the topic that it names, or the known one that it fits, or a new one."""
    index = known.index
    inputs = [part.name for part in (*index.parts, *index.sample)], index.joined, documents.text_fingerprint
    name = fingerprint(inputs, choice.mode, repr(known.partitioning))
    step = math.ceil(len(index.parts) * _BLOCK_DOCUMENTS / max(known.documents, 1))
    starts = range(0, len(index.parts), step or 1)
    blocks = [index] if index.in_memory else [replace(index, parts=index.parts[at : at + step]) for at in starts]
    is_needed = choice.mode == "predict" or (choice.mode in ("given", "auto") and documents.census.without_topic)
    searches = product(blocks, documents.groups() if is_needed else [])
    tasks = [Task(part_name(at), Search(block, group.payload)) for at, (block, group) in enumerate(searches)]
    similar = executor.stored(FindSimilar(work / f"similar-{name}"), tasks)
    stage = JoinTopics(work / f"joined-{name}", known, similar, choice)
    whole: list[Task[Sequence[Part]]] = [Task("part-0", documents.parts)]
    found, [receipt] = stage.run(whole, executor)
    queries = stage.fragments(whole, [receipt], 1)
    return Assignment(name, choice.mode, found, queries, index, receipt["in_known_topics"], receipt["new_topics"])
