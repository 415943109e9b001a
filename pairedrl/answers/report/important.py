"""Finds the events, and the documents that tell of them, which a page keeps when it cannot hold the whole run."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.choosing.statuses import SHOWN, has_status
from pairedrl.clusters.tables import EVENT_RANK, STORED_EVENTS
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_of, with_columns


def _shown_events(run: Run) -> Iterator[pa.Table]:
    """Yields the events that a timeline shows by default. An older run yields none, since it has no importance."""
    for part in run.parts("events"):
        events = with_columns(part.read_table(), STORED_EVENTS).filter(pc.field("importance").is_valid())
        yield events.filter(has_status(events, SHOWN))


def important_events(run: Run, limit: int) -> list[str]:
    """Returns the ids of the most important events."""
    top = STORED_EVENTS.empty_table()
    for part in _shown_events(run):
        both = pa.concat_tables([top, part])
        top = both.take(pc.sort_indices(both, EVENT_RANK)[:limit])
    ids: list[str] = top["cluster_id"].to_pylist()
    return ids


def importance_of_documents(run: Run) -> dict[str, float]:
    """Gives each document that describes or dates some events the importance of the greatest of them."""
    highest: dict[str, float] = {}
    for part in _shown_events(run):
        for column in ("description_mention", "date_mention"):
            documents = pc.replace_substring_regex(part[column], ":[^:]*$", "")
            table = pa.table({"doc_id": documents, "importance": part["importance"]}).drop_null()
            best = table.group_by("doc_id").aggregate([("importance", "max")])
            for id, importance in rows_of(best, "doc_id", "importance_max"):
                highest[id] = max(importance, highest.get(id, 0))
    return highest
