"""Cuts the run's tables to the rows that the chosen mentions refer to, and turns them into columns for the page."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.report.articles import Articles
from pairedrl.answers.report.briefs import Briefs
from pairedrl.answers.report.columns import NONE, Column, coded, numbers_in
from pairedrl.answers.report.events import PageEvents
from pairedrl.answers.report.groups import ranked
from pairedrl.answers.report.passages import shortened
from pairedrl.answers.report.selection import Selection
from pairedrl.answers.standing import has_name, is_form
from pairedrl.clusters.entities.counts import ENTITIES, ENTITY_RANK
from pairedrl.clusters.ids import first_member
from pairedrl.clusters.tables import ALIASES, CLUSTER_SUMMARY, ENTITY_MARK, STORED_EVENTS, names_of
from pairedrl.runs.run import Run
from pairedrl.storage.tables import concatenated, looked_up, rows_of, semi_join

Columns = dict[str, Any]


def _short(texts: Column) -> list[str | None]:
    return [text and shortened(text) for text in texts.to_pylist()]


def _other_names(name: str, names: list[str], type: str, *, is_named: bool) -> tuple[list[str], int]:
    """Returns an entity's other names with the forms of its own name first, and the number of those."""
    others = [each for each in names if each != name]
    forms = [each for each in others if is_named and is_form(each, name, type)]
    return list(map(shortened, dict.fromkeys([*forms, *others]))), len(forms)


class PageTables:
    """Builds the page's tables, each in the order in which the page lists it."""

    def __init__(self, run: Run, selection: Selection) -> None:
        self._run, self._selection, self._mentions = run, selection, selection.mentions
        self.names = names_of(self._mentions)
        clusters, entities = (pc.unique(self._mentions[key]) for key in ("cluster_id", "entity_id"))
        self.clusters = ranked(self._held("cluster_summary", CLUSTER_SUMMARY, "cluster_id", clusters))
        self._entities = self._held("entities", ENTITIES, "entity_id", entities).sort_by(ENTITY_RANK)
        # A correction can move a cluster to a story of which the page holds no article.
        topics = {
            topic for topic in (*selection.topics.values(), *self.clusters["topic_id"].to_pylist()) if topic is not None
        }
        self._topics = pa.array(sorted(topics, key=lambda id: (-selection.topic_sizes[id], id)), pa.string())

    def _held(self, table: str, schema: pa.Schema, key: str, ids: Column) -> pa.Table:
        return concatenated(schema, (semi_join(part, key, ids) for part in self._run.tables(table)))

    def _ids(self, ids: Column, mark: str = "") -> list[int | str]:
        """Encodes ids. Most are `mark` and the name of a mention, and are stored as that mention's number."""
        texts = ids.to_pylist()
        names = list(map(first_member, texts))
        numbers = numbers_in(pa.array(names, pa.string()), self.names)
        return [
            number if number != NONE and id == mark + name else id
            for id, name, number in zip(texts, names, numbers, strict=True)
        ]

    def headings(self) -> Columns:
        """Returns each document's topic, title, date and publisher."""
        ids = pa.array(list(self._selection.topics), pa.string())
        columns: Columns = {"topic": numbers_in(pa.array(self._selection.topics.values(), pa.string()), self._topics)}
        return columns | self._described(self._run.headings, "doc_id", ids, "title", "date", "source")

    def topics(self) -> Columns:
        ids = self._topics.to_pylist()
        described = self._described(self._run.topics, "topic_id", self._topics, "title", "first_date", "last_date")
        return {"id": ids, "documents": [self._selection.topic_sizes[id] for id in ids]} | described

    def _described(self, read: Callable[[], pa.Table], key: str, ids: pa.Array, *columns: str) -> Columns:
        if not self._run.has_answers:
            return {name: [None] * len(ids) for name in columns}
        table = read()
        return {name: _short(looked_up(ids, table[key], table[name])) for name in columns}

    def mention_columns(self) -> Columns:
        return {
            "id": coded([name.rpartition(":")[2] for name in self.names.to_pylist()]),
            "cluster": numbers_in(self._mentions["cluster_id"], self.clusters["cluster_id"]),
            "confidence": coded(pc.round(self._mentions["confidence"], 2).to_pylist()),
            "type": coded(_short(self._mentions["type"])),
        }

    def cluster_columns(self) -> Columns:
        clusters, mentions = self.clusters, self._mentions
        entities = looked_up(clusters["cluster_id"], mentions["cluster_id"], mentions["entity_id"])
        return {
            "id": self._ids(clusters["cluster_id"]),
            "label": _short(clusters["label"]),
            "kind": coded(clusters["kind"].to_pylist()),
            "topic": numbers_in(clusters["topic_id"], self._topics),
            "entity": numbers_in(entities, self._entities["entity_id"]),
            "mentions": clusters["mentions"].to_pylist(),
            "documents": clusters["documents"].to_pylist(),
        }

    def entities(self) -> Columns:
        named = [has_name(*row) for row in rows_of(self._entities, "name", "type", "is_named")]
        rows = zip(rows_of(self._entities, "name", "names", "type"), named, strict=True)
        others = [_other_names(*row, is_named=is_named) for row, is_named in rows]
        return {
            "id": self._ids(self._entities["entity_id"], ENTITY_MARK),
            "name": _short(self._entities["name"]),
            "others": [names for names, _ in others],
            "forms": [count for _, count in others],
            "named": list(map(int, named)),
            "known_id": self._entities["known_id"].to_pylist(),
            "type": coded(self._entities["type"].to_pylist()),
            "mentions": self._entities["mentions"].to_pylist(),
            "documents": self._entities["documents"].to_pylist(),
        }

    def events(self, articles: Articles, topics: Columns, written: list[str | None]) -> Columns:
        """Returns the events, their participants and the lists of main events. `written` are the articles' dates."""
        clusters = self.clusters["cluster_id"]
        parts = (semi_join(part.read_table(), "cluster_id", clusters) for part in self._run.parts("events"))
        events = PageEvents(concatenated(STORED_EVENTS, parts), self.names, self._mentions["cluster_id"], articles)
        briefs = Briefs(self._run, events, topics)
        return {
            "events": events.columns(clusters),
            "participants": events.participants(self._entities["entity_id"]),
            "briefs": {
                "run": briefs.of_run(),
                "stories": briefs.of_stories(),
                "days": briefs.of_days(written),
                "entities": briefs.of_entities(self._entities),
            },
        }

    def aliases(self) -> Columns:
        """Pairs each retired id with the current one, if the page holds that."""
        held = pa.chunked_array([*self.clusters["cluster_id"].chunks, *self._entities["entity_id"].chunks], pa.string())
        retired = self._held("aliases", ALIASES, "cluster_id", held)
        ids = list(rows_of(retired, "old_id", "cluster_id"))
        return {"ids": ids, "topics": list(self._run.manifest.joined_topics.items())}
