"""Gives each document of a new run its topic: the one that it names, a listed one, or a predicted one."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import pyarrow as pa

from pairedrl.config import TopicSettings
from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Shuffle, Shuffled
from pairedrl.storage.stage import Receipt, Task
from pairedrl.storage.tables import rows_by, rows_of, table_of
from pairedrl.text.sentences import sentence_index
from pairedrl.topics.choice import FOUND, ONLY_TOPIC, Assignment, TopicChoice, is_one_topic, predicted_names


def _sentences_with_mentions(part: Part, ids: Container[str]) -> int:
    """Counts the sentences that have a mention, or all where a dry run has not looked for mentions."""
    sentences = rows_by(part.read("sentences"), "doc_id", "start", "end")
    if part.census.unmarked and part.files["mentions"].parent.name == "mentions":
        return sum(len(spans) for doc_id, spans in sentences.items() if doc_id in ids)
    mentions = rows_of(part.read("mentions"), "doc_id", "start", "end")
    return len({(doc_id, sentence_index(sentences[doc_id], span)) for doc_id, *span in mentions if doc_id in ids})


@dataclass
class PredictTopics(Shuffle[Sequence[Part]]):
    """Compares all documents with each other, so it is one task, and serves only up to `whole_up_to` of them."""

    method: str
    only_blank: bool
    most_unasked: int | None
    title = "Finding topics"
    noun = "documents"

    def compute(self, task: Task[Sequence[Part]]) -> tuple[pa.Table, Receipt]:
        rows = []
        for number, part in enumerate(task.payload):
            stories, given = part.stories(), rows_of(part.read("documents", ["doc_id", "topic"]), "doc_id", "topic")
            rows += [(doc_id, stories[doc_id], number) for doc_id, topic in given if not (self.only_blank and topic)]
        ids, texts, numbers = zip(*sorted(rows), strict=True)
        topics = [ONLY_TOPIC] * len(ids)
        sentences = sum(_sentences_with_mentions(part, set(ids)) for part in task.payload)
        if not is_one_topic(len(ids), sentences, self.most_unasked):
            from pairedrl.topics.dense import predict_topics

            names: dict[int, str] = {}
            topics = list(map(names.setdefault, predict_topics(list(texts), self.method).tolist(), ids))
        return pa.table([numbers, ids, predicted_names(pa.array(topics), beside_given=self.only_blank)], FOUND), {}


@dataclass
class ListTopics(Shuffle[Group]):
    """Sends each part the topics that were listed for it. It runs in the driver, which holds the list."""

    listed: dict[str, str]
    title = "Looking up topics"
    noun = "documents"

    def compute(self, task: Task[Group]) -> tuple[pa.Table, Receipt]:
        ids = ((number, doc_id) for number, part in task.payload.items() for doc_id in part.ids())
        return table_of([(*row, self.listed[row[1]]) for row in ids if row[1] in self.listed], FOUND), {}


def _predict(
    documents: Documents, choice: TopicChoice, settings: TopicSettings, folder: Location, executor: Executor
) -> Shuffled:
    only_blank = choice.mode == "partly_given"
    if (size := documents.census.without_topic if only_blank else documents.census.documents) > settings.whole_up_to:
        from pairedrl.topics.graph_stages import predict_along_graph

        return predict_along_graph(documents, settings, only_blank, folder, executor)
    stage = PredictTopics(folder, settings.method, only_blank, choice.most_unasked)
    return stage.run([Task("part-0", documents.parts, size)], executor)[0]


def assign_topics(
    documents: Documents, choice: TopicChoice, settings: TopicSettings, work: Location, executor: Executor
) -> Assignment:
    """Finds the topics of documents that have no known topic to join."""
    name, found = choice.mode, Shuffled()
    if choice.mode in ("predict", "partly_given") and documents.parts:
        name = fingerprint(documents.fingerprint, settings.model_dump(), choice.mode, choice.most_unasked)
        found = _predict(documents, choice, settings, work / f"predicted-{name}", executor)
    if choice.file or choice.fixed:
        name = fingerprint(name, documents.text_fingerprint, choice.fixed)
        choice.check_covers(doc_id for part in documents.parts for doc_id in part.ids())
        listed, _ = ListTopics(work / f"listed-{name}", choice.fixed).run(documents.groups(), executor, here=True)
        found |= {number: fragments + found.get(number, []) for number, fragments in listed.items()}
    return Assignment(name, choice.mode, found)
