"""Checks which statuses a user asks for, and tells the events that have them."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from pairedrl.errors import ConfigError
from pairedrl.storage.tables import among
from pairedrl.vocabulary import STATUSES

SHOWN = ("happened", "planned")
"""Events of the other statuses are shown only on request."""
Statuses = str | Collection[str]
"""These are statuses or `all`. A text may have several, with commas between them."""


def statuses_in(asked: Statuses) -> frozenset[str]:
    names = {name.strip() for each in ([asked] if isinstance(asked, str) else asked) for name in each.split(",")}
    if unknown := names.difference(STATUSES, ["all"]) if names else {""}:
        raise ConfigError(f"status {min(unknown)!r}: use {', '.join(STATUSES)} or all")
    return frozenset(STATUSES if "all" in names else names)


def has_status(events: pa.Table, asked: Statuses) -> np.ndarray:
    """Tells which events have one of the statuses. An event that was not judged counts as having happened."""
    judged = pa.table({"status": events["status"].fill_null("happened")})
    return np.asarray(among(judged, "status", statuses_in(asked)).to_numpy())
