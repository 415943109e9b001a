"""Checks what a brief is asked for, and makes its entries from a run."""

from datetime import date

import numpy as np
import pyarrow.compute as pc

from pairedrl.answers.brief.choice import LIMIT, entries_of
from pairedrl.answers.brief.coverage import Coverage
from pairedrl.answers.brief.shortlist import shortlist
from pairedrl.answers.choosing.statuses import SHOWN, Statuses, statuses_in
from pairedrl.answers.scanning import described, participant_names
from pairedrl.documents.fields import whole_characters
from pairedrl.errors import ConfigError, InputError
from pairedrl.runs.lookup import Row, parts_with
from pairedrl.runs.run import Run
from pairedrl.storage.stage import read_where
from pairedrl.storage.tables import distinct, renamed, rows_of


def iso_day(day: str | date) -> str:
    """Returns a day as `2024-03-05`. Of a datetime, only the day counts."""
    try:
        return (date.fromisoformat(day.strip()) if isinstance(day, str) else day).isoformat()[: len("2024-03-05")]
    except (ValueError, AttributeError) as error:
        raise ConfigError(f"day {day!r}: is no day of the calendar; write it as in 2024-03-05") from error


def _titles(run: Run, topics: set[str]) -> dict[str, str]:
    tables = (read_where(part, ["topic_id", "title"], topic_id=topics) for part in parts_with(run, "topics", topics))
    return {topic: title for rows in tables for topic, title in rows_of(rows, "topic_id", "title")}


def _current_topic(run: Run, typed: str) -> str:
    """Returns the topic, or the one that a correction has joined it to."""
    topic = run.manifest.joined_topics.get(typed, whole_characters(typed))
    if not _titles(run, {topic}):
        raise InputError(f"{run.location}: has no topic {typed!r}; give a topic_id from {run.location / 'topics'}")
    return topic


def brief(
    run: Run, day: str | date | None = None, topic: str | None = None, limit: int = LIMIT, statuses: Statuses = SHOWN
) -> list[Row]:
    """Returns what mattered, the best first.

    An entry is an event as `find` gives it, with the `sentence` to show, its `topic_title` and its `sources`.
    """
    if limit < 1:
        raise ConfigError("limit: must be 1 or more")
    day, statuses = None if day is None else iso_day(day), statuses_in(statuses)
    if not run.is_current:
        raise InputError(
            f"{run.location}: is of an older format, whose events have no importance; `pairedrl compact` upgrades it"
        )
    events = shortlist(run, limit, day, None if topic is None else _current_topic(run, topic), statuses)
    if not len(events):
        return []
    titles = _titles(run, distinct(events["topic_id"]))
    events = events.append_column("topic_title", renamed(events["topic_id"], titles))
    coverage, weights, sentences = None, np.ones(len(events)), events["description"]
    if day:
        weights, of_day = (coverage := Coverage(run, events)).of_day(events, day)
        sentences = pc.coalesce(of_day, sentences)
    events = events.append_column("sentence", sentences)
    entries = entries_of(events, limit, day=day, statuses=statuses, weights=weights)
    rows = described(entries, participant_names(run, [entries]), "sentence", "topic_title")
    coverage = coverage or Coverage(run, entries)
    return [row | {"sources": coverage.sources(row["cluster_id"])} for row in rows]
