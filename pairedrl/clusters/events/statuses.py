"""Chooses each event's status. A plan and its happening are one event, so the latest reports count most."""

import numpy as np
import pyarrow as pa

from pairedrl.clusters.events.accounts import Accounts, Options, capped
from pairedrl.vocabulary import MENTION_STATUSES, STATUSES

_OF_MENTION = np.array([STATUSES.index(each if each in STATUSES else "possible") for each in MENTION_STATUSES])
"""General talk tells of nothing that happened or is planned."""


def status_options(accounts: Accounts) -> Options:
    """Offers each event every status of a mention."""
    groups, count = accounts.events, len(MENTION_STATUSES)
    is_latest, events = accounts.written == accounts.last_day[groups.of_row], np.arange(len(groups)).repeat(count)
    ways = {
        "mean": groups.mean,
        "highest": groups.max,
        "sum": lambda chances: capped(groups.sum(chances)),
        "latest": lambda chances: groups.sum(chances * is_latest) / groups.sum(is_latest),
    }
    features = accounts.sizes(events)
    for name, way in ways.items():
        values = np.stack(list(map(way, accounts.statuses.T)), 1)
        features |= {name: values.ravel(), f"{name}_happened": values[events, 0]}
    features |= {f"is_{each}": np.tile(np.eye(count)[at], len(groups)) for at, each in enumerate(MENTION_STATUSES)}
    return Options(events, pa.array(MENTION_STATUSES).take(np.tile(np.arange(count), len(groups))), features)


def statuses_of(accounts: Accounts) -> pa.Array:
    """Returns null for an event of which no mention has been judged."""
    chosen = status_options(accounts).chances("status").reshape(-1, len(MENTION_STATUSES)).argmax(1)
    is_judged = accounts.events.max(accounts.column("statuses").is_valid().to_numpy(zero_copy_only=False))
    return pa.array(STATUSES).take(pa.array(_OF_MENTION[chosen], mask=~is_judged))
