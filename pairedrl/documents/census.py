"""What some documents hold, in a few numbers: all that the driver needs to plan a job."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from pairedrl.documents.dates import placed_date, readings_of, written_date
from pairedrl.schema import Document


@dataclass
class Census:
    documents: int = 0
    unsplit: int = 0
    """Documents whose sentences have yet to be found."""
    unmarked: int = 0
    """Documents whose mentions have yet to be found."""
    declared_empty: int = 0
    """Documents that have text, and `mentions: []`."""
    with_arguments: int = 0
    without_topic: int = 0
    mentions: dict[str, int] = field(default_factory=dict)
    """By kind."""
    roles: dict[str, int] = field(default_factory=dict)
    """The events that have each role."""
    dates: dict[str, int] = field(default_factory=dict)
    """The documents that have a date, by its `Readings.sort`."""
    lacking: dict[str, str] = field(default_factory=dict)
    """For `mentions`, `topic` and `gold_topic`, the first document that has none. `topic_row` is that one's place.
    For each sort of date, the first one and its place."""

    @classmethod
    def of(cls, documents: Iterable[Document]) -> "Census":
        census, mentions = cls(), []
        for document in documents:
            has_text = bool(document.text.strip())
            census.documents += 1
            census.unsplit += document.sentences is None
            census.declared_empty += has_text and document.mentions == []
            if has_text and document.mentions is None:
                census.unmarked += 1
                census.lacking.setdefault("mentions", document.id)
            if document.topic is None:
                census.without_topic += 1
                census.lacking.setdefault("topic", document.id)
            if document.gold_topic is None and document.gold_subtopic is None:
                census.lacking.setdefault("gold_topic", document.id)
            if written := written_date(document.meta):
                sort = readings_of(written).sort
                census.dates[sort] = census.dates.get(sort, 0) + 1
                census.lacking.setdefault(sort, placed_date(f"document {document.id!r}", written))
            mentions += document.mentions or []
        census.with_arguments = sum(bool(each.arguments) for each in mentions)
        census.mentions = dict(Counter(each.kind for each in mentions))
        census.roles = dict(Counter(role for each in mentions if each.kind == "event" for role in each.arguments))
        return census

    @classmethod
    def total(cls, parts: "Iterable[Census]") -> "Census":
        total = cls()
        for part in parts:
            total.lacking = part.lacking | total.lacking
            for name in (each.name for each in fields(cls) if each.name != "lacking"):
                ours, theirs = getattr(total, name), getattr(part, name)
                setattr(total, name, ours + theirs if isinstance(ours, int) else dict(Counter(ours) + Counter(theirs)))
        return total
