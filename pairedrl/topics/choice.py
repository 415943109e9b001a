"""Decides where the documents' topics come from."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pairedrl.documents.census import Census
from pairedrl.documents.parts import Part
from pairedrl.errors import InputError
from pairedrl.storage.tables import rows_of
from pairedrl.topics.file import read_topics_file


@dataclass(frozen=True)
class TopicChoice:
    mode: str
    """given, partly_given, predict, document, none, file, gold_topic or gold_subtopic."""
    fixed: dict[str, str] = field(default_factory=dict)
    """The topics of single documents, which go before the mode's."""
    file: str | None = None
    most_unasked: int | None = None
    """More documents than this are grouped, however short they are."""

    def check_covers(self, ids: Iterable[str]) -> None:
        if self.file and (missing := [doc_id for doc_id in ids if doc_id not in self.fixed]):
            raise InputError(f"{self.file}: no topic for {len(missing)} of the documents, such as {missing[0]!r}")


def texts_to_group(part: Part, only_blank: bool) -> dict[str, str]:
    """By id, without their boilerplate. With `only_blank`, those of the documents that have no `topic`."""
    stories, given = part.stories(), rows_of(part.read("documents", ["doc_id", "topic"]), "doc_id", "topic")
    return {doc_id: stories[doc_id] for doc_id, topic in given if not (only_blank and topic)}


def topics_from_file(file: str) -> TopicChoice:
    return TopicChoice("file", read_topics_file(file), file)


def choose_topics(name: str, census: Census, mode: str) -> TopicChoice:
    """Settle `auto`, and refuse a mode that the input of this name cannot serve."""
    if mode == "auto":
        mode = "predict" if "topic" in census.lacking else "given"
    needed = {"given": "topic", "gold_topic": "gold_topic", "gold_subtopic": "gold_topic"}.get(mode, "")
    if needed in census.lacking:
        raise InputError(f"{name}, document {census.lacking[needed]!r}: topics `{mode}` needs its `{needed}`")
    return TopicChoice(mode)
