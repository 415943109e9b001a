"""Lists the main events of a page's run, stories, days and entities, as `brief` and `find` choose them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.brief.choice import entries_of, worth_of
from pairedrl.answers.brief.coverage import Coverage
from pairedrl.answers.choosing.statuses import SHOWN, has_status
from pairedrl.answers.report.events import PageEvents
from pairedrl.answers.timeline import ROWS, events_with, timeline_of
from pairedrl.runs.run import Run
from pairedrl.storage.tables import looked_up, rows_of

_OF_RUN, _OF_STORY, _OF_DAY = 20, 10, 15
_WEIGHED_DAYS = 40
"""Only so many days, those with the most articles, are weighed by their coverage, since each reads the run again."""
_WEIGHED_EVENTS = 1000
_ENTITIES = 200
"""Only so many entities, those with the most events, get a list."""
_DAY = len("2024-03-05")


def _rows_by(keys: Iterable[Iterable[str | None]]) -> dict[str, list[int]]:
    """Takes the keys of each row, and returns the rows of each key."""
    rows = defaultdict(list)
    for row, own in enumerate(keys):
        for key in filter(None, dict.fromkeys(own)):
            rows[key].append(row)
    return rows


class Briefs:
    """Chooses among the page's events, and names each by its row there. `stories` has their ids and titles."""

    def __init__(self, run: Run, events: PageEvents, stories: Mapping[str, Any]) -> None:
        self._run, self._events, self._stories = run, events, stories["id"]
        ids, titles = (pa.array(stories[name], pa.string()) for name in ("id", "title"))
        table = events.table.append_column("row", pa.array(np.arange(len(events.table))))
        table = table.append_column("topic_title", looked_up(table["topic_id"], ids, titles))
        # Without an importance, "said" would lead every list of an older run.
        is_noise = pc.and_(table["importance"].is_null(), table["is_speech"]).to_numpy()
        self._table = table.filter(has_status(table, SHOWN) & ~is_noise).combine_chunks()

    def of_run(self) -> list[int]:
        return self._chosen(self._table, _OF_RUN)

    def of_stories(self) -> list[list[int]]:
        rows = _rows_by(rows_of(self._table, "topic_id"))
        return [self._chosen(self._table.take(rows[id]), _OF_STORY) if id in rows else [] for id in self._stories]

    def _chosen(self, events: pa.Table, limit: int) -> list[int]:
        return list(entries_of(events.drop_columns("evidence"), limit)["row"].to_pylist()) if len(events) else []

    def of_days(self, written: Iterable[str | None]) -> dict[str, list[tuple[int, int]]]:
        """Returns each day's events, each with the mention to show. `written` has the dates of the page's articles."""
        busiest = {day for day, _ in Counter(filter(None, written)).most_common(_WEIGHED_DAYS)}
        rows, table = _rows_by(rows_of(self._table, "date", "first_reported")), self._table.drop_columns("evidence")
        return {
            day: self._of_day(table.take(own), day, is_weighed=self._run.is_current and day in busiest)
            for day, own in rows.items()
            if len(day) == _DAY
        }

    def _of_day(self, events: pa.Table, day: str, *, is_weighed: bool) -> list[tuple[int, int]]:
        events = events.filter(worth_of(events, day) > 0)[:_WEIGHED_EVENTS]
        if not len(events):
            return []
        weights, sentences = np.ones(len(events)), events["description"]
        if is_weighed:
            weights, of_day = Coverage(self._run, events).of_day(events, day)
            sentences = pc.coalesce(of_day, sentences)
        entries = entries_of(events.append_column("sentence", sentences), _OF_DAY, day=day, weights=weights)
        return [(row, self._events.mention_in(row, sentence)) for row, sentence in rows_of(entries, "row", "sentence")]

    def of_entities(self, entities: pa.Table) -> list[tuple[int, list[int]]]:
        """Pairs the number of each entity that has too many events to read with those of its timeline in `find`."""
        rows, ids = _rows_by(self._table["participants"].to_pylist()), entities["entity_id"].to_pylist()
        sizes = Counter({number: len(rows[id]) for number, id in enumerate(ids) if len(rows.get(id, ())) > ROWS})
        listed = []
        for number, _ in sizes.most_common(_ENTITIES):
            (entity,) = entities.slice(number, 1).to_pylist()
            timeline = timeline_of(events_with(self._table.take(rows[ids[number]]), ids[number]), entity)
            listed.append((number, timeline.filter(timeline["in_timeline"])["row"].to_pylist()))
        return listed
