"""Turns the run's events into columns for the page, with the mentions and words that support what it says of them."""

from collections import defaultdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.report.articles import Articles
from pairedrl.answers.report.columns import NONE, Column, coded, numbers_in
from pairedrl.answers.report.passages import shortened
from pairedrl.clusters.tables import EVENT_RANK, STORED_EVENTS
from pairedrl.storage.tables import rows_of, with_columns


def _letters(text: str) -> str:
    return "".join(text.split()).strip("…")


def _without_filled_dates(events: pa.Table) -> pa.Table:
    """An older run gave an undated event the date of its first article. That becomes its `first_reported`."""
    is_filled = pc.and_(events["first_reported"].is_null(), pc.equal(events["date_source"], "document")).fill_null(
        False
    )
    return with_columns(
        events,
        STORED_EVENTS,
        date=pc.if_else(is_filled, None, events["date"]),
        date_source=pc.if_else(is_filled, None, events["date_source"]),
        first_reported=pc.if_else(is_filled, events["date"], events["first_reported"]),
    )


class PageEvents:
    """Holds the page's events as its `table`, the most important first."""

    def __init__(self, events: pa.Table, names: Column, owners: Column, articles: Articles) -> None:
        """Takes stored events, and the names and clusters of the page's mentions."""
        self.table = _without_filled_dates(events).sort_by(EVENT_RANK).combine_chunks()
        self._names, self._articles, self._members = names, articles, defaultdict[int, list[int]](list)
        for mention, event in enumerate(numbers_in(owners, self.table["cluster_id"])):
            self._members[event].append(mention)
        self._typical = numbers_in(self.table["description_mention"], names)
        descriptions = self.table["description"].to_pylist()
        # A run of an older format names no describing mention, and a page may lack that mention's article.
        for event in [event for event, mention in enumerate(self._typical) if mention == NONE]:
            self._typical[event] = self._members[event][0]
            self._typical[event] = self.mention_in(event, descriptions[event])

    def mention_in(self, event: int, sentence: str | None) -> int:
        """Returns an event's longest mention in that sentence, since another may be a pronoun, or its typical one."""
        mentions, wanted, articles = self._members[event], _letters(sentence or ""), self._articles
        there = [each for each in mentions if len(mentions) > 1 and wanted in _letters(articles.sentence_of(each))]
        return max(there, key=articles.spans["length"].__getitem__, default=self._typical[event])

    def columns(self, clusters: Column) -> dict[str, Any]:
        """Returns a row for each event. `clusters` are the ids of the page's clusters."""
        events = self.table
        dating = numbers_in(events["date_mention"], self._names)
        words = [
            None if mention == NONE or span[0] is None else self._articles.span_beside(mention, span)
            for mention, span in zip(dating, rows_of(events, "date_start", "date_end"), strict=True)
        ]
        return {
            "cluster": numbers_in(events["cluster_id"], clusters),
            "typical": self._typical,
            "date_mention": dating,
            "date_words": coded(words),
            "place": coded([place and shortened(place) for place in events["place"].to_pylist()]),
            "speech": list(map(int, events["is_speech"].to_pylist())),
        } | {name: coded(events[name].to_pylist()) for name in ("status", "date", "date_source", "first_reported")}

    def participants(self, entities: Column) -> dict[str, Any]:
        """Returns a row for each participant that is among `entities`, with the two mentions that show its part."""
        listed = self.table["participants"]
        ids, evidence, roles = (pc.list_flatten(self.table[name]) for name in ("participants", "evidence", "roles"))
        if len(roles) != len(ids):
            # An older run has neither.
            evidence, roles = pa.nulls(len(ids), evidence.type), pa.nulls(len(ids), roles.type)
        table = pa.table({"event": pc.list_parent_indices(listed), "id": ids, "evidence": evidence, "role": roles})
        table = table.filter(pc.is_in(table["id"], entities))
        return {
            "event": table["event"].to_pylist(),
            "entity": numbers_in(table["id"], entities),
            "role": coded(table["role"].to_pylist()),
        } | {
            name: numbers_in(pc.struct_field(table["evidence"], name), self._names)
            for name in ("event_mention", "entity_mention")
        }
