"""Applies a patch to the partitions of the topics, and describes the clusters, events and topics that it touches."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.articles import articles_of
from pairedrl.clusters.entities.counts import count_entities, total
from pairedrl.clusters.entities.index import count_names, summed
from pairedrl.clusters.events.table import events_of
from pairedrl.clusters.summary import WEAKEST, pairs_in, summarise
from pairedrl.clusters.tables import (
    CLUSTER_SUMMARY,
    CLUSTERS,
    DRAFTS,
    TEXT_ORDER,
    names_of,
)
from pairedrl.clusters.titles import topics_of
from pairedrl.mentions.notes import NOTES
from pairedrl.runs.lookup import parts_with
from pairedrl.runs.manifest import Counts
from pairedrl.runs.partitions import BY_TOPIC, aliased, stored_rows
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.shuffle import Shuffle, Shuffled, gather, partitioned_by, partitions_of
from pairedrl.storage.stage import Receipt, Task, commit, numbered, part_in
from pairedrl.storage.tables import (
    among,
    anti_join,
    concatenated,
    counted,
    distinct,
    looked_up,
    renamed,
    semi_join,
    with_columns,
)
from pairedrl.topics.partitioning import Partitioning

_GROUP_ROWS = 8192


class Patch(Protocol):
    def patch(self) -> tuple[pa.Table, Receipt]:
        """Returns rows of `DRAFTS`. One without a cluster only removes its mention, which has moved."""


def _counts(rows: pa.Table, summary: pa.Table) -> Counter[str]:
    tables = zip(fields(Counts), (rows, summary, summary.filter(pc.field("documents") > 1)), strict=True)
    return Counter(
        {f"{kind} {field.name}": count for field, table in tables for kind, count in counted(table["kind"]).items()}
    )


def _touched(rows: pa.Table, patch: pa.Table) -> set[str]:
    """Returns the clusters that a patch takes mentions from or gives them to."""
    return distinct(rows["cluster_id"].filter(pc.is_in(names_of(rows), names_of(patch)))) | distinct(
        patch["cluster_id"]
    )


def _patched(rows: pa.Table, summary: pa.Table, patch: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Puts a patch's rows in place of those of the same mentions, and sums up the clusters that this touches."""
    is_replaced, touched = pc.is_in(names_of(rows), names_of(patch)), _touched(rows, patch)
    patch = patch.filter(patch["cluster_id"].is_valid())
    rows = pa.concat_tables([rows.filter(pc.invert(is_replaced)), patch.select(CLUSTERS.names)]).sort_by(TEXT_ORDER)
    pairs = pa.concat_tables([semi_join(summary, "cluster_id", touched).select(WEAKEST).drop_null(), pairs_in(patch)])
    renewed = summarise(semi_join(rows, "cluster_id", touched), pairs)
    labels = looked_up(renewed["cluster_id"], patch["cluster_id"], patch["label"])
    renewed = with_columns(renewed, CLUSTER_SUMMARY, label=pc.coalesce(labels, renewed["label"]))
    is_alone = among(rows, "cluster_id", renewed.filter(pc.field("mentions") == 1)["cluster_id"])
    rows = with_columns(rows, CLUSTERS, confidence=pc.if_else(is_alone, None, rows["confidence"]))
    return rows, pa.concat_tables([anti_join(summary, "cluster_id", touched), renewed]).sort_by("topic_id")


class _Changed(NamedTuple):
    """Holds what one stored partition changes in the entities' counts, in their names and in the run's counts."""

    entities: pa.Table
    names: pa.Table
    counts: Counter[str]
    ended: list[str]


class Change(NamedTuple):
    """Holds what one partition of a job changes in its stored partitions."""

    stored: list[int]
    patch: Patch | None
    notes: Shuffled
    """These are the new notes of this partition, and of those whose topics have joined one of its own."""


@dataclass
class Upsert(Shuffle[Change]):
    """Writes some partitions of the tables that go by topic, and shuffles the changes to entities.

    A third table has the new mentions that have joined an event of another topic.
    """

    target: Run
    tag: str
    partitioning: Partitioning
    joined: Mapping[str, str]
    rejoined: set[str]
    """These topics have gained or lost another, or hold events of one that has changed."""
    entity_partitions: int
    removed: Location | None
    """This lists the documents that leave the run."""
    title = "Storing clusters and events"
    is_light = True

    def _files(self, number: int) -> list[Location]:
        return [part_in(self.target.location / "current" / table, numbered(self.tag, number)) for table in BY_TOPIC]

    def beside(self, task: Task[Change]) -> list[Location]:
        return [file for number in task.payload.stored for file in self._files(number)]

    def _in(self, rows: pa.Table, number: int) -> pa.Table:
        return rows.filter(partitions_of(rows["topic_id"], self.partitioning.stored) == number)

    def _notes_of(self, topics: set[str], notes: pa.Table, number: int, new: pa.Table) -> pa.Table:
        """Returns the notes of these topics. Those of a topic that has joined one lie in that topic's own partition."""
        own = [*topics.difference(self.joined), *(topic for topic, host in self.joined.items() if host in topics)]
        found = [notes]
        for other in sorted(set(partitions_of(own, self.partitioning.stored).tolist()) - {number}):
            found += [stored_rows(self.target, "notes", other, self.partitioning.stored), self._in(new, other)]
        notes = semi_join(pa.concat_tables(found), "topic_id", own)
        return with_columns(notes, NOTES, topic_id=renamed(notes["topic_id"], self.joined))

    def _gone(self) -> pa.ChunkedArray:
        return self.removed.read_table()["doc_id"] if self.removed else pa.chunked_array([], pa.string())

    def _with_entities_of(self, topics: set[str], table: str, rows: pa.Table) -> pa.Table:
        """Adds the stored entity rows of these topics, which take part in the events that they have lent."""
        stored = (semi_join(part.read_table(), "topic_id", topics) for part in parts_with(self.target, table, topics))
        return concatenated(rows.schema, [rows, *(each.filter(pc.field("kind") == "entity") for each in stored)])

    def _upsert(self, number: int, patch: pa.Table, new_notes: pa.Table) -> _Changed:
        """Writes one stored partition."""
        old = {table: stored_rows(self.target, table, number, self.partitioning.stored) for table in BY_TOPIC}
        gone, notes = self._gone(), pa.concat_tables([old.pop("notes"), self._in(new_notes, number)])
        leaving = semi_join(old["clusters"], "doc_id", gone).drop_columns("cluster_id")
        patch = concatenated(DRAFTS, [self._in(patch, number), leaving])
        named = [*distinct(patch["topic_id"]), *distinct(renamed(new_notes["topic_id"], self.joined)), *self.rejoined]
        named += distinct(semi_join(old["articles"], "doc_id", gone)["topic_id"])
        topics = distinct(self._in(pa.table({"topic_id": pa.array(named, pa.string())}), number)["topic_id"])
        before = [semi_join(old[table], "topic_id", topics) for table in ("clusters", "cluster_summary")]
        rows, summary = _patched(before[0], before[1], patch)
        notes, lenders = anti_join(notes, "doc_id", gone), self.target.with_lenders(topics) - topics
        of_topics = anti_join(self._notes_of(topics | lenders, notes, number, new_notes), "doc_id", gone)
        around = (self._with_entities_of(lenders, *each) for each in (("clusters", rows), ("cluster_summary", summary)))
        events = events_of(next(around), next(around), of_topics).sort_by("cluster_id")
        headings = semi_join(of_topics.filter(of_topics["mention_id"].is_null()), "topic_id", topics)
        renewed = rows, summary, events, topics_of(headings), articles_of(headings)
        tables = [
            pa.concat_tables([anti_join(table, "topic_id", topics), changed]).sort_by("topic_id")
            for table, changed in zip(old.values(), renewed, strict=True)
        ]
        for file, table in zip(self._files(number), [*tables, notes], strict=True):
            commit(file, table, {}, row_group_size=_GROUP_ROWS)
        counts = _counts(rows, summary)
        counts.subtract(_counts(*before))
        counts["topics"] = len(distinct(rows["topic_id"])) - len(distinct(before[0]["topic_id"]))
        ended = aliased(self.target, before[1], summary, "cluster_id") if self.removed else []
        if not self.target.count("entity_counts"):
            return _Changed(count_entities(tables[0]), count_names(tables[0]), counts, ended)
        now, was = (semi_join(each, "cluster_id", _touched(before[0], patch)) for each in (rows, before[0]))
        entities = total(count_entities(rows), count_entities(before[0], -1))
        return _Changed(entities, summed(count_names(now), count_names(was, -1)), counts, ended)

    def compute(self, task: Task[Change]) -> tuple[list[pa.Table], Receipt]:
        patch, receipt = task.payload.patch.patch() if task.payload.patch else (DRAFTS.empty_table(), {})
        notes = gather([each for fragments in task.payload.notes.values() for each in fragments], schema=NOTES)
        own = renamed(looked_up(patch["doc_id"], notes["doc_id"], notes["topic_id"]), self.joined)
        is_lent = pc.not_equal(own, patch["topic_id"]).fill_null(False)
        changes = [self._upsert(number, patch.filter(pc.invert(is_lent)), notes) for number in task.payload.stored]
        counts = Counter[str]()
        for each in changes:
            counts.update(each.counts)
        tables = (pa.concat_tables(each[at] for each in changes) for at in range(2))
        shuffled = [partitioned_by(each, each.schema.names[0], self.entity_partitions) for each in tables]
        shuffled.append(partitioned_by(patch.filter(is_lent), "topic_id", self.partitioning.stored))
        return shuffled, receipt | {"counts": counts, "ended": [id for each in changes for id in each.ended]}
