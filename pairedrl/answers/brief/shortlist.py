"""Scans a run for the events that may enter a brief. It holds a few columns of a few parts, and then the shortlist."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.answers.brief.choice import WEIGHED_BY, worth_of
from pairedrl.answers.choosing.statuses import Statuses
from pairedrl.clusters.events.groups import Groups, codes_of
from pairedrl.clusters.tables import EVENT_RANK, STORED_EVENTS
from pairedrl.runs.lookup import parts_with
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.stage import in_threads, read_rows
from pairedrl.storage.tables import among, concatenated

_FEWEST_ENTRIES = 20
"""A shorter brief has the shortlist of this one, and so is its start."""
_STORIES_PER_ENTRY, _EVENTS_PER_ENTRY = 2, 10
"""For each entry, so many stories are shortlisted, and so many events of each."""
_RANK = attrgetter("worth", "topic")


class _Story(NamedTuple):
    worth: float
    """This is that of its best event."""
    topic: str
    part: Location
    rows: np.ndarray


def shortlist(run: Run, limit: int, day: str | None, topic: str | None, statuses: Statuses) -> pa.Table:
    """Returns the worthiest stored events of the worthiest stories, in order of rank."""
    entries = max(limit, _FEWEST_ENTRIES)

    def stories_in(part: Location) -> Iterator[_Story]:
        events = part.read_table([*WEIGHED_BY, "topic_id"])
        worth = worth_of(events, day, statuses)
        if topic is not None:
            worth = worth * among(events, "topic_id", [topic]).to_numpy()
        rows = np.flatnonzero(worth)
        stories = Groups(codes_of(events["topic_id"])[rows])
        rows = rows[np.lexsort((-worth[rows], stories.of_row))]
        for start, size in zip(stories.sizes.cumsum() - stories.sizes, stories.sizes, strict=True):
            own = rows[start : start + min(size, _EVENTS_PER_ENTRY * entries)].copy()
            yield _Story(worth[own[0]], events["topic_id"][own[0]].as_py(), part, own)

    def best_in(part: Location) -> list[_Story]:
        return heapq.nlargest(_STORIES_PER_ENTRY * entries, stories_in(part), _RANK)

    parts = run.parts("events") if topic is None else parts_with(run, "events", [topic])
    found, by_part = (story for stories in in_threads(best_in, parts) for story in stories), defaultdict(list)
    for story in heapq.nlargest(_STORIES_PER_ENTRY * entries, found, _RANK):
        by_part[story.part].append(story.rows)
    tables = in_threads(lambda part: read_rows(part, np.concatenate(by_part[part])), by_part)
    return concatenated(STORED_EVENTS, tables).sort_by(EVENT_RANK)
