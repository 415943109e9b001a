"""Decides where the documents' topics come from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.census import Census
from pairedrl.errors import InputError
from pairedrl.storage.shuffle import Fragments, Shuffled, gather
from pairedrl.storage.tables import looked_up, rows_of
from pairedrl.topics.file import read_topics_file
from pairedrl.topics.index import Index

ONLY_TOPIC = "all"
FOUND = pa.schema({"partition": pa.int64(), "doc_id": pa.string(), "topic_id": pa.string()})
"""A stage sends the topics that it has found to the parts of their documents in such rows."""
_SMALL_ENOUGH_TO_SCORE_WHOLE = 48
"""This counts the sentences with mentions."""
_TOPIC_COLUMNS = {
    "document": ["doc_id"],
    "gold_topic": ["gold_topic", "gold_subtopic"],
    "gold_subtopic": ["gold_subtopic", "gold_topic"],
}
"""In these modes a document has its topic in the first of these columns that is filled, and not in `topic`."""


@dataclass(frozen=True)
class TopicChoice:
    mode: str
    """It is given, partly_given, predict, document, none, file, gold_topic or gold_subtopic."""
    fixed: dict[str, str] = field(default_factory=dict)
    """These topics of single documents go before the mode's."""
    file: str | None = None
    most_unasked: int | None = None
    """More documents than this are grouped, however short they are."""

    def check_covers(self, ids: Iterable[str]) -> None:
        if self.file and (missing := [doc_id for doc_id in ids if doc_id not in self.fixed]):
            raise InputError(f"{self.file}: no topic for {len(missing)} of the documents, such as {missing[0]!r}")


def topics_from_file(file: str) -> TopicChoice:
    return TopicChoice("file", read_topics_file(file), file)


def choose_topics(name: str, census: Census, mode: str) -> TopicChoice:
    """Settles `auto`, and refuses a mode that the input of this name cannot serve."""
    if mode == "auto":
        mode = "predict" if "topic" in census.lacking else "given"
    needed = {"given": "topic", "gold_topic": "gold_topic", "gold_subtopic": "gold_topic"}.get(mode, "")
    if needed in census.lacking:
        raise InputError(f"{name}, document {census.lacking[needed]!r}: topics `{mode}` needs its `{needed}`")
    return TopicChoice(mode)


def is_one_topic(documents: int, sentences: int, most_unasked: int | None) -> bool:
    """Tells whether a collection is too small for its words to tell its stories apart."""
    return sentences <= _SMALL_ENOUGH_TO_SCORE_WHOLE and documents <= (most_unasked or documents)


def predicted_names(first_documents: pa.Array, *, beside_given: bool) -> pa.Array:
    """Names predicted topics after a document each. Beside given topics they are marked, since one may be so named."""
    return pc.binary_join_element_wise("predicted", first_documents, " ") if beside_given else first_documents


def named_topics(documents: pa.Table, mode: str) -> list[str]:
    """Returns the topic that each document names by itself, or an empty text."""
    if mode == "none":
        return [ONLY_TOPIC] * len(documents)
    return [next(filter(None, row), "") for row in rows_of(documents, *_TOPIC_COLUMNS.get(mode, ["topic"]))]


def topics_in(documents: pa.Table, mode: str, found: Fragments) -> pa.ChunkedArray:
    """Returns the topic of each of one part's documents: the first that was `found` for it, or the one it names."""
    rows = gather(found, schema=FOUND)
    listed = looked_up(documents["doc_id"], rows["doc_id"], rows["topic_id"])
    return pc.coalesce(listed, pa.array(named_topics(documents, mode)))


class Assignment(NamedTuple):
    """Says where the topics of a job's documents are to be read."""

    name: str
    """This names all that decided them."""
    mode: str
    found: Shuffled
    """These are by the number of a part."""
    queries: Shuffled = {}
    """When documents join a run, each partition has the signatures of its new documents here."""
    known: Index = Index([])
    """This is the index of that run."""
    in_known_topics: int = 0
    new_topics: int = 0
