"""Gives each document a topic. Whatever the method, the result is one table, in the documents' own parts."""

from collections.abc import Container
from dataclasses import dataclass

import pyarrow as pa

from pairedrl.config import TopicSettings
from pairedrl.documents.parts import Documents, Part
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Dealing, Fragment, gather
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import rows_by, rows_of
from pairedrl.text.sentences import sentence_index
from pairedrl.topics.choice import TopicChoice, texts_to_group

_SMALL_ENOUGH_TO_SCORE_WHOLE = 48
"""Sentences with mentions."""
ONLY_TOPIC = "all"
_OWN_TOPIC = {
    "given": ["topic"],
    "document": ["doc_id"],
    "none": [],
    "gold_topic": ["gold_topic", "gold_subtopic"],
    "gold_subtopic": ["gold_subtopic", "gold_topic"],
}
"""The columns in which a document may have its topic, in order."""


def is_one_topic(documents: int, sentences: int, most_unasked: int | None) -> bool:
    """Whether a collection is too small for its words to tell its stories apart."""
    return sentences <= _SMALL_ENOUGH_TO_SCORE_WHOLE and documents <= (most_unasked or documents)


def own_topics(documents: pa.Table, mode: str) -> list[str]:
    """By a mode that needs no other document."""
    if mode == "none":
        return [ONLY_TOPIC] * len(documents)
    return [next(filter(None, row), "") for row in rows_of(documents, *_OWN_TOPIC[mode])]


def _table(ids: pa.ChunkedArray, topics: object) -> pa.Table:
    return pa.table({"doc_id": ids, "topic_id": topics}, pa.schema({"doc_id": pa.string(), "topic_id": pa.string()}))


@dataclass
class Own(Stage):
    mode: str
    title = "Storing topics"
    noun = "documents"
    is_brief = True

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        documents = task.payload.read("documents", list({"doc_id", *_OWN_TOPIC[self.mode]}))
        return _table(documents["doc_id"], own_topics(documents, self.mode)), {}


@dataclass
class Place(Stage):
    """Gathers a part's predicted topics, in the order of its documents."""

    keeps_given: bool
    title = "Storing topics"
    noun = "documents"
    is_brief = True

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        part, fragments = task.payload
        ids, given = part.read("documents", ["doc_id", "topic"]).columns
        found = dict(rows_of(gather(fragments), "doc_id", "topic_id")) if fragments else {}
        if not self.keeps_given:
            return _table(ids, [found[doc_id] for doc_id in ids.to_pylist()]), {}
        # A predicted topic is named after a document, which may be the name of a given one too.
        rows = zip(ids.to_pylist(), given.to_pylist(), strict=True)
        return _table(ids, [topic or f"predicted {found[doc_id]}" for doc_id, topic in rows]), {}


@dataclass
class Fix(Stage):
    """Runs in the driver, which holds the topics that the user listed."""

    fixed: dict[str, str]
    title = "Storing topics"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        part = task.payload
        ids = part.read("documents", ["doc_id"])["doc_id"]
        others = dict(rows_of(part.read("topics"), "doc_id", "topic_id")) if "topics" in part.folders else {}
        return _table(ids, [self.fixed.get(doc_id, others.get(doc_id)) for doc_id in ids.to_pylist()]), {}


def _sentences_with_mentions(part: Part, ids: Container[str]) -> int:
    """Or all sentences, where a dry run has not looked for mentions."""
    sentences = rows_by(part.read("sentences"), "doc_id", "start", "end")
    if part.census.unmarked and part.folders["mentions"].name == "mentions":
        return sum(len(own) for doc_id, own in sentences.items() if doc_id in ids)
    mentions = rows_of(part.read("mentions"), "doc_id", "start", "end")
    return len(
        {(doc_id, sentence_index(sentences[doc_id], (start, end))) for doc_id, start, end in mentions if doc_id in ids}
    )


@dataclass
class Predict(Dealing):
    """Compares all documents with each other, so it is one task, and serves only up to `whole_up_to` of them."""

    method: str
    only_blank: bool
    most_unasked: int | None
    title = "Finding topics"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        parts: list[Part] = task.payload
        rows = (
            (*row, number) for number, part in enumerate(parts) for row in texts_to_group(part, self.only_blank).items()
        )
        ids, texts, numbers = zip(*sorted(rows), strict=True)
        topics = [ONLY_TOPIC] * len(ids)
        sentences = sum(_sentences_with_mentions(part, set(ids)) for part in parts)
        if not is_one_topic(len(ids), sentences, self.most_unasked):
            from pairedrl.topics.dense import predict_topics

            names: dict[int, str] = {}
            topics = list(map(names.setdefault, predict_topics(list(texts), self.method).tolist(), ids))
        return pa.table({"partition": numbers, "doc_id": ids, "topic_id": topics}), {}


def _predict(
    documents: Documents, choice: TopicChoice, settings: TopicSettings, folder: Location, executor: Executor
) -> dict[int, list[Fragment]]:
    """By the number of a part, its documents' topics."""
    only_blank = choice.mode == "partly_given"
    if (size := documents.census.without_topic if only_blank else documents.census.documents) > settings.whole_up_to:
        from pairedrl.topics.graph_stages import predict_along_graph

        return predict_along_graph(documents, settings, only_blank, folder, executor)
    stage = Predict(folder, settings.method, only_blank, choice.most_unasked)
    return stage.deal([Task("whole", documents.parts, size)], executor)[0]


def assign_topics(
    documents: Documents, choice: TopicChoice, settings: TopicSettings, work: Location, executor: Executor
) -> tuple[Documents, str]:
    """The documents with their table `topics`, and a name for all that decided it."""
    name, tasks = choice.mode, documents.tasks()
    if choice.mode in _OWN_TOPIC:
        documents = documents.fill("topics", Own(work / f"topics-{name}", choice.mode), tasks, executor)
    elif choice.mode in ("predict", "partly_given") and tasks:
        only_blank = choice.mode == "partly_given"
        name = fingerprint(documents.fingerprint, settings.model_dump(), only_blank, choice.most_unasked)
        found = _predict(documents, choice, settings, work / f"predicted-{name}", executor)
        tasks = [Task(task.name, (task.payload, found.get(number)), task.weight) for number, task in enumerate(tasks)]
        documents = documents.fill("topics", Place(work / f"topics-{name}", only_blank), tasks, executor)
    if choice.file or choice.fixed:
        name = fingerprint(name, choice.fixed)
        ids = (each for part in documents.parts for each in part.read("documents", ["doc_id"])["doc_id"].to_pylist())
        choice.check_covers(ids)
        executor.run(stage := Fix(work / f"topics-{name}", choice.fixed), documents.tasks(), here=True)
        documents = documents.with_table("topics", stage.folder)
    return documents, name
