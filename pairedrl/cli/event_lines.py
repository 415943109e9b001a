"""Words an event for the terminal, alike in `find`, `brief` and the demo."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pairedrl.answers.choosing.dating import dates_of
from pairedrl.cli.messages import plain

Event = Mapping[str, Any]
_MARKS = {"planned": "planned", "possible": "only possible", "not_happened": "did not happen"}
_BEFORE_NAMES = {"agent": "by ", "patient": "affects ", "other": "with ", None: ""}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def when(event: Event) -> str:
    date, reported = dates_of(event)
    return date or (f"reported {reported}" if reported else "undated")


def what(event: Event) -> str:
    """Returns its word, with its status unless it has happened."""
    marks = ", ".join(filter(None, [_MARKS.get(event["status"]), "speech" if event["is_speech"] else None]))
    return plain(f"{event['label']} ({marks})" if marks else event["label"])


def what_and_who(event: Event) -> str:
    """Returns its word, its participants by their roles, and its place."""
    names, by_role = event["participant_names"], defaultdict(list)
    for name, role in zip(names, event["roles"] or [None] * len(names), strict=True):
        by_role[role].append(name)
    parts = [before + ", ".join(by_role[role]) for role, before in _BEFORE_NAMES.items() if role in by_role]
    return plain(" | ".join([what(event), *parts, *([f"at {event['place']}"] if event["place"] else [])]))
