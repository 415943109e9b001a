"""Reads documents with gold clusters, and chooses the topics in which their pairs are drawn."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
from scipy.cluster.hierarchy import DisjointSet

from pairedrl.documents.census import Census
from pairedrl.documents.formats.columns import Records
from pairedrl.documents.inputs import HeldInput
from pairedrl.documents.parts import cut_parts
from pairedrl.documents.reading import Reading, file_records, input_files
from pairedrl.documents.validation import validate_documents
from pairedrl.schema import Document
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.topics.choice import TopicChoice, choose_topics, named_topics
from pairedrl.training.known import Sheets
from pairedrl.vocabulary import Kind


@dataclass
class Corpus:
    """Describes a file, together with all others to which a gold cluster ties it."""

    name: str
    census: Census = field(default_factory=Census)
    links_documents: bool = False


def _corpora(files: dict[str, Corpus], links: set[tuple[str, str]]) -> dict[str, Corpus]:
    tied = DisjointSet(files)
    for link in links:
        tied.merge(*link)
    corpora: dict[str, Corpus] = {}
    for name, file in files.items():
        corpus = corpora.setdefault(tied[name], Corpus(name))
        corpus.census = Census.total([corpus.census, file.census])
    for name, _ in links:
        corpora[tied[name]].links_documents = True
    return {name: corpora[tied[name]] for name in files}


def _without_entity_clusters(document: Document) -> Document:
    """Leaves a partly labelled document its entities, which may fill roles, but no label of theirs."""
    if document.mentions is None:
        return document
    mentions = [
        each if each.kind == "event" else each.model_copy(update={"cluster": None}) for each in document.mentions
    ]
    return document.model_copy(update={"mentions": mentions})


@dataclass
class GoldInput(HeldInput):
    fingerprint: str = ""
    """It covers all documents in their order. Stored trainings record it, so it must always be computed like this."""
    clustered: Counter[Kind] = field(default_factory=Counter)
    corpora: list[Corpus] = field(default_factory=list)
    """It has the corpus of each document."""
    partly_labelled: list[Document] = field(default_factory=list)
    """The stored tables do not say which documents these are."""

    @property
    def sheets(self) -> Sheets:
        return {key_of(each.id): key_of(each.gold_topic or "") for each in self.partly_labelled}

    def _documents(self) -> Iterator[Document]:
        return (each for part in self.parts for each in part.tables.to_documents())

    def with_raw_articles(self) -> HeldInput:
        """Returns the documents with no mentions in the partly labelled ones, so that a reader finds them."""
        if not (ids := {each.id for each in self.partly_labelled}):
            return self
        raw = (each.model_copy(update={"mentions": None}) if each.id in ids else each for each in self._documents())
        return HeldInput(self.name, parts=list(cut_parts(raw, gold=True)))

    def without_sheets(self) -> "GoldInput":
        """Returns the fully labelled documents, unless they have no cluster of events."""
        if not (ids := {each.id for each in self.partly_labelled}):
            return self
        kept = [each for each in self._documents() if each.id not in ids]
        if not any(one.kind == "event" and one.cluster for each in kept for one in each.mentions or []):
            return self
        return GoldInput(self.name, parts=list(cut_parts(kept, gold=True)))

    @classmethod
    def open(cls, path: str) -> "GoldInput":
        gold, digest, reading, current = cls(path), hashlib.sha256(), Reading(cleans_topics=False), ""
        first_seen: dict[tuple[Kind, str], tuple[str, str]] = {}
        files: dict[str, Corpus] = {}
        links: set[tuple[str, str]] = set()

        def records() -> Records:
            nonlocal current
            for file, current in input_files(path, reading):
                yield from file_records(file, current, reading)

        def documents() -> Iterator[Document]:
            for document in validate_documents(records(), reading):
                digest.update(document.to_json().encode())
                if document.partly_labelled:
                    gold.partly_labelled.append(document := _without_entity_clusters(document))
                file = files.setdefault(current, Corpus(current))
                file.census = Census.total([file.census, Census.of([document])])
                for mention in document.mentions or []:
                    if mention.cluster is not None:
                        gold.clustered[mention.kind] += 1
                        doc_id, name = first_seen.setdefault((mention.kind, mention.cluster), (document.id, current))
                        if doc_id != document.id:
                            links.add((name, current))
                yield document

        gold.parts = list(cut_parts(documents(), gold=True))
        gold.fingerprint = fingerprint(digest.hexdigest())
        corpora = _corpora(files, links)
        gold.corpora = [corpora[name] for name, file in files.items() for _ in range(file.census.documents)]
        return gold


class TrainingTopics(NamedTuple):
    choice: TopicChoice
    reasons: list[str]
    """It has a line for each choice that was made."""
    mixed: bool = False
    """It is true if the corpora do not all get their topics in the same way."""


def _mode_of(corpus: Corpus) -> tuple[str, str]:
    if not corpus.links_documents:
        return "document", "no cluster crosses documents"
    if "gold_topic" not in corpus.census.lacking:
        return "gold_topic", "every document has one"
    lacks = f"the document {corpus.census.lacking['gold_topic']!r} has no `gold_topic`"
    return choose_topics(corpus.name, corpus.census, "auto").mode, lacks


def training_topics(mode: str, train: GoldInput, *, by_corpus: bool = True) -> TrainingTopics:
    """Chooses the topics. `auto` decides for the whole input, or for each corpus if gold topics would be lost."""
    if mode != "auto":
        return TrainingTopics(choose_topics(train.name, train.census, mode), [f"{mode}, from pairs.topics"])
    has_links = any(each.links_documents for each in train.corpora)
    mode, reason = _mode_of(Corpus(train.name, train.census, links_documents=has_links))
    choices = {corpus.name: _mode_of(corpus) for corpus in train.corpora}
    modes = [each for each, _ in choices.values()]
    if not by_corpus or mode in ("document", "gold_topic") or "gold_topic" not in modes:
        return TrainingTopics(TopicChoice(mode), [f"{mode}, since {reason}"])
    table = pa.concat_tables(part.tables.documents for part in train.parts)
    fixed: dict[str, str] = {}
    for mode in dict.fromkeys(each for each in modes if each != "predict"):
        rows = table.filter([choices[corpus.name][0] == mode for corpus in train.corpora])
        # Two modes may give one name to unrelated topics.
        topics = (f"{mode} {topic}" for topic in named_topics(rows, mode))
        fixed |= dict(zip(rows["doc_id"].to_pylist(), topics, strict=True))
    # A folder may have a corpus for each document, so only the first of each mode is named.
    firsts = {mode: (name, reason) for name, (mode, reason) in reversed(choices.items())}
    reasons = [
        f"{mode} in {name}{f' and {count - 1:,} more' if count > 1 else ''}, since {reason}"
        for mode, count in Counter(modes).items()
        for name, reason in [firsts[mode]]
    ]
    return TrainingTopics(TopicChoice("predict" if "predict" in modes else "none", fixed), reasons, mixed=True)
