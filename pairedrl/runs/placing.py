"""Gives each new document its topic, and chooses the known documents that it is compared with."""

from dataclasses import dataclass

import pyarrow as pa

from pairedrl.documents.parts import Part
from pairedrl.runs.register import Index
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import rows_of, table_of
from pairedrl.topics.assign import ONLY_TOPIC, is_one_topic
from pairedrl.topics.choice import TopicChoice

PLACED = pa.schema(dict.fromkeys(["doc_id", "topic_id", "circle", "stored_topic", "home"], pa.string()))
"""A *circle* is some documents of a topic that are compared with each other. A new document lacks the last two."""


@dataclass
class Place(Stage):
    """One task, which holds the run's register."""

    index: Index
    topics: TopicChoice
    most_documents: float
    recalled: int
    sentences: int
    """The run's, that have a mention."""
    title = "Finding known topics"

    def _given(self, doc_id: str, topic: str | None) -> str | None:
        return {"none": ONLY_TOPIC, "document": doc_id, "predict": None}.get(self.topics.mode, topic)

    def _is_tiny(self, parts: list[Part]) -> bool:
        """Whether one run of the known documents and these would be a single topic, as this run is."""
        if not self.index.topics.sizes.keys() <= {ONLY_TOPIC}:
            return False
        documents = len(self.index.rows) + sum(part.census.documents for part in parts)
        sentences = self.sentences + sum(len(part.read("sentences")) for part in parts)
        return is_one_topic(documents, sentences, self.topics.most_unasked)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        known, frequencies, parts = self.index.topics, self.index.frequencies, task.payload
        documents = pa.concat_tables(part.read("documents", ["doc_id", "topic"]) for part in parts)
        named = {doc_id: self._given(doc_id, topic) for doc_id, topic in rows_of(documents, "doc_id", "topic")}
        ids, joined = list(named), self.index.joined
        given = [topic and joined.get(topic, topic) for topic in named.values()]
        given = [topic or ONLY_TOPIC for topic in given] if self._is_tiny(parts) else given
        texts = (text for part in parts for text in part.stories().values())
        vectors, taken = frequencies.vectors(pa.table(frequencies.signatures(texts))), {*known.sizes, *joined, *given}
        own = [f"predicted {each}" if each in taken or self.topics.mode == "given" else each for each in ids]
        topics = known.place(vectors, given, own, self.most_documents)

        rows: list[tuple[str | None, ...]] = []
        whole = {*given, *joined.values()}
        for number, (topic, new, recalled) in enumerate(known.circles(vectors, topics, self.recalled, whole)):
            circle = topic if topic in whole else f"{topic}\0{number}"
            stored = self.index.rows.take(pa.array(recalled, pa.int64()))
            rows += [(ids[place], topic, circle, None, None) for place in new]
            rows += [
                (doc_id, topic, circle, *own) for doc_id, *own in rows_of(stored, "doc_id", "stored_topic", "home")
            ]
        in_known, opened = sum(topic in known.sizes for topic in topics), set(topics) - known.sizes.keys()
        own_topics = {doc_id: topic for doc_id, topic in named.items() if topic in joined}
        counts = {"in_known_topics": in_known, "new_topics": len(opened)}
        return table_of(rows, PLACED), {"counts": counts, "own_topics": own_topics}
