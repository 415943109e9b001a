"""Gives new documents their topics in a run that has some. The search of its index is spread over the workers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.config import TopicSettings
from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Shuffle
from pairedrl.storage.stage import Receipt, Stage, Task, part_name
from pairedrl.storage.tables import among, concatenated, distinct, table_of
from pairedrl.text.vectors import best_of_each
from pairedrl.topics.choice import FOUND, ONLY_TOPIC, Assignment, TopicChoice, is_one_topic, named_topics
from pairedrl.topics.groups import Groups
from pairedrl.topics.index import Index
from pairedrl.topics.known import nearest_rows
from pairedrl.topics.partitioning import Partitioning
from pairedrl.topics.signatures import SIGNATURES
from pairedrl.topics.stories import find_stories

_BLOCK_DOCUMENTS = 50_000
"""One task searches so many documents of the index."""
_NEAREST = 16
"""A new document can join the topics of so many known ones."""
_SIMILAR = pa.schema({"doc_id": pa.string(), "cosine": pa.float32(), "topic_id": pa.string()})


class Search(NamedTuple):
    block: Index
    queries: Group


class FindSimilar(Stage[Search]):
    """Finds the nearest of some new documents in one block of the index."""

    title = "Searching the known documents"

    def compute(self, task: Task[Search]) -> tuple[pa.Table, Receipt]:
        block, queries = task.payload
        (topics, by_term), signatures = block.by_term, block.weighing.signatures(queries.values())
        found = nearest_rows(block.weighing.vectors(signatures), by_term, _NEAREST)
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
    settings: TopicSettings
    partitioning: Partitioning


@dataclass
class JoinTopics(Shuffle[Sequence[Part]]):
    """Sends each part its topics, and in a second table each partition the signatures of its new documents.

    It is one task, since new documents also group with each other. Of the run it holds only the topics near them.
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

    def _near_topics(self) -> set[str]:
        """Returns the topics of each new document's nearest, over all blocks of the index."""
        rows = concatenated(_SIMILAR, map(Location.read_table, self.similar)).sort_by("topic_id")
        queries = rows["doc_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        return distinct(rows["topic_id"].take(best_of_each(queries, rows["cosine"].to_numpy(), _NEAREST)))

    def _stories(self, rows: pa.Table, settled: np.ndarray | None = None) -> np.ndarray:
        weighing = self.known.index.weighing
        return find_stories(Groups.of(rows, weighing), weighing.score, self.known.settings, settled)

    def _settled(self, rows: pa.Table) -> np.ndarray:
        """Numbers the topics. Where a run began too small to be grouped, each story of that topic gets a number."""
        numbers = np.array(rows["topic_id"].combine_chunks().dictionary_encode().indices.fill_null(-1))
        if (is_mixed := among(rows, "topic_id", [ONLY_TOPIC]).to_numpy()).any():
            numbers[is_mixed] = len(rows) + self._stories(rows.filter(is_mixed))
        return numbers

    def _taken(self, names: set[str], given: set[str]) -> set[str]:
        return names & {*self.known.index.sizes(names), *self.known.index.joined, *given}

    def _predicted(self, new: pa.Table) -> dict[str, str]:
        """Groups the new documents with the topics near them. A new topic gets a name from its first document."""
        index, named = self.known.index, distinct(new["topic_id"])
        members = index.members(self._near_topics() | named, *SIGNATURES.names)
        rows = concatenated(members.schema, [members, new]).sort_by("doc_id")
        stories = self._stories(rows, self._settled(rows)).tolist()
        ids, given = rows["doc_id"].to_pylist(), rows["topic_id"].to_pylist()
        names = {story: topic for story, topic in zip(stories, given, strict=True) if topic is not None}
        founders = {story: ids[story] for story in stories if story not in names}
        for story, name in founders.items():
            names[story] = f"predicted {name}" if self.choice.mode == "given" else name
        # A topic keeps its name after its first document is removed, and that document may come again.
        while taken := self._taken({names[story] for story in founders}, named):
            names |= {story: f"predicted {names[story]}" for story in founders if names[story] in taken}
        return dict(zip(ids, map(names.__getitem__, stories), strict=True))

    def compute(self, task: Task[Sequence[Part]]) -> tuple[list[pa.Table], Receipt]:
        parts, index, mode = task.payload, self.known.index, self.choice.mode
        documents = pa.concat_tables(part.read("documents", ["doc_id", "topic"]) for part in parts)
        ids, signatures = documents["doc_id"].to_pylist(), index.weighing.signatures(parts)
        named = [""] * len(ids) if mode == "predict" else named_topics(documents, mode)
        otherwise = ONLY_TOPIC if self._is_tiny(parts) else None
        given = [index.joined.get(topic, topic) or otherwise for topic in named]
        new = signatures.append_column("topic_id", pa.array(given, pa.string()))
        predicted = self._predicted(new) if None in given else {}
        topics = [topic or predicted[doc_id] for doc_id, topic in zip(ids, given, strict=True)]

        numbers = [number for number, part in enumerate(parts) for _ in range(part.census.documents)]
        stored = [name or topic for name, topic in zip(named, topics, strict=True)]
        found, sizes = pa.table([numbers, ids, stored], schema=FOUND), index.sizes(set(topics))
        is_mixed = ONLY_TOPIC not in {*given, *index.joined.values()}
        queries = signatures.append_column("topic_id", [topics])
        queries = queries.append_column("is_mixed", [[is_mixed and each == ONLY_TOPIC for each in topics]])
        receipt = {"in_known_topics": sum(topic in sizes for topic in topics), "new_topics": len({*topics} - {*sizes})}
        return [found, self.known.partitioning.apply(queries, queries["topic_id"])], receipt


def join_known_topics(
    documents: Documents, choice: TopicChoice, known: KnownTopics, work: Location, executor: Executor
) -> Assignment:
    """Gives each document the topic that it names, or the known one that it fits, or a new one."""
    index = known.index
    inputs = [part.name for part in (*index.parts, *index.sample)], index.joined, documents.text_fingerprint
    name = fingerprint(inputs, choice.mode, repr(known.partitioning), known.settings.model_dump())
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
