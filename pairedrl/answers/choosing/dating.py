"""Tells an event's own date from that of its first report."""

from collections.abc import Mapping
from typing import Any


def dates_of(event: Mapping[str, Any]) -> tuple[str | None, str | None]:
    """Returns an event's date and that of its first report. An older run stores the second in place of the first."""
    if event["date_source"] == "document" and event["first_reported"] is None:
        return None, event["date"]
    return event["date"], event["first_reported"]
