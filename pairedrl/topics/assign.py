"""Decides where a corpus's topics come from, and gives each document one."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.config import TopicSettings
from pairedrl.errors import InputError
from pairedrl.formats.text import read_text
from pairedrl.pipeline.corpus import Corpus, Source
from pairedrl.schema import Document
from pairedrl.stages.stage import Executor, Receipt, Stage, Unit, commit, part_in, read_receipt
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.text.sentences import sentence_index

_SMALL_ENOUGH_TO_SCORE_WHOLE = 48
"""Sentences with mentions."""
_ONLY_TOPIC = "all"
_OWN_TOPIC: dict[str, Callable[[Document], Any]] = {
    "given": lambda document: document.topic,
    "document": lambda document: document.id,
    "none": lambda document: _ONLY_TOPIC,
    "gold_topic": lambda document: document.gold_topic or document.gold_subtopic or "",
    "gold_subtopic": lambda document: document.gold_subtopic or document.gold_topic or "",
}


@dataclass(frozen=True)
class TopicChoice:
    mode: str
    """given, predict, document, none, file, gold_topic or gold_subtopic."""
    from_file: dict[str, str] = field(default_factory=dict)


def read_topics_file(path: str) -> dict[str, str]:
    """Rows of `doc_id,topic`. With a header the columns may come in any order, and anything above it is a title."""
    text = read_text(Location.of(path))
    delimiter = max(",;\t|", key=lambda candidate: sum(candidate in line for line in text.splitlines()))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    columns = [0, 1]
    for place, (_, row) in enumerate(rows):
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in row]
        wanted = ({"docid", "documentid", "id", "document"}, {"topic", "topicid"})
        found = [number for known in wanted for number, name in enumerate(names) if name in known]
        if len(found) == len(wanted):
            columns, rows = found, rows[place + 1 :]
            break
    topics: dict[str, str] = {}
    for line, row in rows:
        if len(row) <= max(columns) or not all(row[column] for column in columns):
            raise InputError(f"{path}, line {line}: expected a document id and a topic")
        doc_id, topic = (row[column] for column in columns)
        if topics.setdefault(doc_id, topic) != topic:
            raise InputError(f"{path}, line {line}: document {doc_id!r} already has the topic {topics[doc_id]!r}")
    return topics


def choose_topics(source: Source, mode: str, file: str | None = None) -> TopicChoice:
    """Settle `auto`, and refuse a mode that this input cannot serve."""
    if file:
        topics = read_topics_file(file)
        if missing := [doc_id for doc_id in source.ids if doc_id not in topics]:
            raise InputError(f"{file}: no topic for {len(missing)} of the documents, such as {missing[0]!r}")
        return TopicChoice("file", {doc_id: topics[doc_id] for doc_id in source.ids})
    if mode == "auto":
        mode = "predict" if "topic" in source.lacking else "given"
    needed = {"given": "topic", "gold_topic": "gold_topic", "gold_subtopic": "gold_topic"}.get(mode, "")
    if needed in source.lacking:
        raise InputError(f"{source.name}, document {source.lacking[needed]!r}: topics `{mode}` needs its `{needed}`")
    return TopicChoice(mode)


def _predict(documents: list[Document], method: str) -> dict[str, str]:
    from pairedrl.topics.dense import predict_topics

    documents = sorted(documents, key=lambda document: document.id)
    sentences = {
        (document.id, sentence_index(document.sentences or [], (mention.start, mention.end)))
        for document in documents
        for mention in document.mentions or []
    }
    if len(sentences) <= _SMALL_ENOUGH_TO_SCORE_WHOLE:
        return {document.id: _ONLY_TOPIC for document in documents}
    labels = predict_topics([document.text for document in documents], method)
    names: dict[int, str] = {}
    return {each.id: names.setdefault(label, each.id) for each, label in zip(documents, labels, strict=True)}


def _topic_table(topics: dict[str, str]) -> pa.Table:
    columns = {"doc_id": list(topics), "topic_id": list(topics.values())}
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string())))


@dataclass
class Predict(Stage):
    corpus: Corpus
    method: str
    title = "Finding topics"
    noun = "documents"

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        return _topic_table(_predict(list(self.corpus), self.method)), {}


@dataclass(frozen=True)
class Topics:
    mode: str
    table: Location | None = None
    """Each document's topic, where the document itself does not tell."""

    @property
    def name(self) -> str:
        return self.table.parent.name if self.table else self.mode

    def reader(self) -> Callable[[list[Document]], list[str]]:
        if self.table is None:
            return lambda documents: [_OWN_TOPIC[self.mode](document) for document in documents]
        table = self.table.read_table()

        def look_up(documents: list[Document]) -> list[str]:
            ids = [document.id for document in documents]
            found = dict(zip(*table.filter(pc.field("doc_id").isin(ids)).to_pydict().values(), strict=True))
            return [found[doc_id] for doc_id in ids]

        return look_up


def assign_topics(
    corpus: Corpus, choice: TopicChoice, settings: TopicSettings, work: Location, executor: Executor
) -> Topics:
    if choice.mode in _OWN_TOPIC:
        return Topics(choice.mode)
    if choice.mode == "predict" and corpus.size > settings.whole_up_to:
        from pairedrl.topics.graph_stages import predict_stories

        return Topics(choice.mode, predict_stories(corpus, settings, work, executor))
    name = fingerprint(corpus.fingerprint, choice.mode, choice.from_file, settings.method)
    table = part_in(work / f"topics-{name}", "whole")
    if choice.mode == "predict":
        executor.run(Predict(table.parent, corpus, settings.method), [Unit("whole", weight=corpus.size)])
    elif read_receipt(table) is None:
        commit(table, _topic_table(choice.from_file), {})
    return Topics(choice.mode, table)
