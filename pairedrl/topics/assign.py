"""Gives each document of a new run its topic: the one that it names, a listed one, or a predicted one."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pairedrl.config import TopicSettings
from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Shuffle, Shuffled
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import rows_by, rows_of, table_of
from pairedrl.text.sentences import sentence_index
from pairedrl.topics.choice import FOUND, ONLY_TOPIC, Assignment, TopicChoice, is_one_topic, predicted_names
from pairedrl.topics.groups import Groups
from pairedrl.topics.index import Index
from pairedrl.topics.stories import find_stories
from pairedrl.vocabulary import DateOrder


def _sentences_with_mentions(part: Part, ids: Container[str]) -> int:
    """Counts the sentences that have a mention, or all where a dry run has not looked for mentions."""
    sentences = rows_by(part.read("sentences"), "doc_id", "start", "end")
    if part.census.unmarked and part.files["mentions"].parent.name == "mentions":
        return sum(len(spans) for doc_id, spans in sentences.items() if doc_id in ids)
    mentions = rows_of(part.read("mentions"), "doc_id", "start", "end")
    return len({(doc_id, sentence_index(sentences[doc_id], span)) for doc_id, *span in mentions if doc_id in ids})


def _wanted(part: Part, rows: pa.Table, only_blank: bool) -> pa.Table:
    """Keeps the rows of a part's documents whose topic is to be predicted."""
    return rows.filter(part.read("documents", ["topic"])["topic"].is_null()) if only_blank else rows


@dataclass
class WeighTerms(Stage[Group]):
    """Lists the signatures of the documents whose topic is to be predicted, each with the number of its part."""

    index: Index
    order: DateOrder | None
    only_blank: bool
    title = "Weighing words"
    noun = "documents"

    def compute(self, task: Task[Group]) -> tuple[pa.Table, Receipt]:
        tables = []
        for number, part in task.payload.items():
            rows = _wanted(part, self.index.weighing.signatures([part], self.order), self.only_blank)
            tables.append(rows.append_column("part", pa.repeat(number, len(rows))))
        return pa.concat_tables(tables), {}


@dataclass
class PredictTopics(Shuffle[Sequence[Part]]):
    """Groups all documents in one task, which holds a signature and a few neighbours for each."""

    weighing: WeighTerms
    signatures: list[Location]
    """Without these, the corpus is small enough for this task to weigh its terms too."""
    settings: TopicSettings
    most_unasked: int | None
    title = "Finding topics"
    noun = "documents"

    def _groups(self, rows: pa.Table, parts: Sequence[Part]) -> np.ndarray:
        if self.settings.method == "paper" and not self.signatures:
            from pairedrl.topics.paper import paper_topics

            texts = {doc_id: text for part in parts for doc_id, text in part.stories().items()}
            return paper_topics([texts[doc_id] for doc_id in rows["doc_id"].to_pylist()])
        weighing = self.weighing.index.weighing
        return find_stories(Groups.of(rows, weighing), weighing.score, self.settings)

    def _is_tiny(self, ids: list[str], parts: Sequence[Part]) -> bool:
        if self.signatures:
            return False
        wanted = set(ids)
        return is_one_topic(len(ids), sum(_sentences_with_mentions(part, wanted) for part in parts), self.most_unasked)

    def compute(self, task: Task[Sequence[Part]]) -> tuple[pa.Table, Receipt]:
        if self.signatures:
            rows = pa.concat_tables(map(Location.read_table, self.signatures))
        else:
            rows, _ = self.weighing.compute(Task(task.name, dict(enumerate(task.payload))))
        rows = rows.sort_by("doc_id")
        topics = [ONLY_TOPIC] * len(ids := rows["doc_id"].to_pylist())
        if not self._is_tiny(ids, task.payload):
            names: dict[int, str] = {}
            topics = list(map(names.setdefault, self._groups(rows, task.payload).tolist(), ids))
        named = predicted_names(pa.array(topics), beside_given=self.weighing.only_blank)
        return pa.table([rows["part"], ids, named], schema=FOUND), {}


@dataclass
class ListTopics(Shuffle[Group]):
    """Sends each part the topics that were listed for it. It runs in the driver, which holds the list."""

    listed: dict[str, str]
    title = "Looking up topics"
    noun = "documents"

    def compute(self, task: Task[Group]) -> tuple[pa.Table, Receipt]:
        ids = ((number, doc_id) for number, part in task.payload.items() for doc_id in part.ids())
        return table_of([(*row, self.listed[row[1]]) for row in ids if row[1] in self.listed], FOUND), {}


def assign_topics(
    documents: Documents,
    choice: TopicChoice,
    settings: TopicSettings,
    work: Location,
    executor: Executor,
    index: Index | None = None,
    order: DateOrder | None = None,
) -> Assignment:
    """Finds the topics of documents that have no known topic to join.

    `index` has the frequencies of their words, if those are counted already. Their dates are read in this `order`.
    """
    name, found, census = choice.mode, Shuffled(), documents.census
    if choice.mode in ("predict", "partly_given") and documents.parts:
        index = index or Index([]).with_sample(documents, work / f"frequencies-{fingerprint()}", work, executor)
        only_blank = choice.mode == "partly_given"
        words, size = (documents.text_fingerprint, order, only_blank), census.documents
        size = census.without_topic if only_blank else size
        weighing = WeighTerms(work / f"signatures-{fingerprint(words)}", index, order, only_blank)
        signatures = executor.stored(weighing, documents.groups()) if size > settings.whole_up_to else []
        name = fingerprint(documents.fingerprint, words, settings.model_dump(), choice.most_unasked)
        stage = PredictTopics(work / f"predicted-{name}", weighing, signatures, settings, choice.most_unasked)
        found, _ = stage.run([Task("part-0", documents.parts, size)], executor)
    if choice.file or choice.fixed:
        name = fingerprint(name, documents.text_fingerprint, choice.fixed)
        choice.check_covers(doc_id for part in documents.parts for doc_id in part.ids())
        listed, _ = ListTopics(work / f"listed-{name}", choice.fixed).run(documents.groups(), executor, here=True)
        found |= {number: fragments + found.get(number, []) for number, fragments in listed.items()}
    return Assignment(name, choice.mode, found)
