"""Chooses the entries of a brief from a table of events."""

import numpy as np
import pyarrow as pa

from pairedrl.answers.choosing.spreading import spread
from pairedrl.answers.choosing.statuses import SHOWN, Statuses, has_status
from pairedrl.clusters.events.accounts import days_in
from pairedrl.pairs.events.profiles import NO_DAY, days_of

LIMIT = 10
WEIGHED_BY = ("importance", "status", "is_speech", "documents", "date", "first_reported")
"""`worth_of` reads these columns."""
_STORY_DISCOUNT, _STORY_DISCOUNT_OF_DAY = 0.6, 0.45
"""A story has fewer things to tell on one day than in all, so its next entry is then worth less."""
_OF_SPEECH = 0.9
_FRESH_DAYS = 3
"""What happened at most so long before its first report is still news."""
_OF_UNDATED, _OF_UNREPORTED = 0.8, 0.7
"""An event is worth this share of its importance if its exact day is unknown, and if it happened on the brief's day but
was reported only later."""
_BACKGROUND_DAYS, _OF_BACKGROUND = 31, 0.5
"""What happened more than so long before its first report is background, which has this share in a brief of no day."""


def _standing(events: pa.Table) -> np.ndarray:
    """Weighs the events of a brief of no day.

    Importance is near 1 for all the main events of a run, so the number of documents counts again.
    """
    (first, last), reported = days_in(events["date"]).T, days_in(events["first_reported"])[:, 0]
    is_dated = first != NO_DAY
    is_background = is_dated & (reported != NO_DAY) & (last < reported - _BACKGROUND_DAYS)
    shares = np.select([is_background, is_dated & (first == last)], [_OF_BACKGROUND, 1], _OF_UNDATED)
    return np.asarray(shares * np.sqrt(events["documents"].to_numpy()))


def _newness(events: pa.Table, day: str) -> np.ndarray:
    """Tells from 0 to 1 how much each event is news of that day.

    It is if it has that date. It also is if it was first reported then, unless it is old background, or is known to
    have happened on a later day, whose news it is.
    """
    today, (first, last) = days_of(day)[0], days_in(events["date"]).T
    since, until = days_in(events["first_reported"]).T
    is_old = (first != NO_DAY) & (last < today - _FRESH_DAYS)
    is_later = (first > today) & has_status(events, "happened")
    is_reported = (since == today) & (until == today) & ~is_old & ~is_later
    is_exact = (first != NO_DAY) & (first == last)
    conditions = [is_exact & (first == today), is_reported & is_exact, is_reported]
    return np.select(conditions, [np.where(since > today, _OF_UNREPORTED, 1), 1, _OF_UNDATED], 0)


def worth_of(events: pa.Table, day: str | None = None, statuses: Statuses = SHOWN) -> np.ndarray:
    """Rates each event as an entry. One that does not belong in the brief gets 0."""
    worth = events["importance"].fill_null(1).to_numpy() * has_status(events, statuses)
    worth = worth * np.where(events["is_speech"].to_numpy(), _OF_SPEECH, 1)
    return np.asarray(worth * (_newness(events, day) if day else _standing(events)))


def entries_of(
    events: pa.Table,
    limit: int = LIMIT,
    *,
    day: str | None = None,
    statuses: Statuses = SHOWN,
    weights: np.ndarray | float = 1,
) -> pa.Table:
    """Returns the rows that make the brief, the best first: each thing once, and spread over the stories.

    `events` has the public columns. With `wordings` and `topic_title` too, more repeats are caught, and a `sentence`
    stands in for the description. `weights` multiply the worth of the rows.
    """
    worth = worth_of(events, day, statuses) * weights
    picked = spread(events, worth, limit, _STORY_DISCOUNT_OF_DAY if day else _STORY_DISCOUNT)
    return events.take(pa.array(picked, pa.int64()))
