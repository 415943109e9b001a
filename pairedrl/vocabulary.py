"""The names that every layer shares. Standard library only, so that the model can import it."""

from typing import Literal, get_args

DateOrder = Literal["dmy", "mdy"]
Kind = Literal["event", "entity"]
Role = Literal["arg0", "arg1", "loc", "time"]
Status = Literal["happened", "planned", "possible", "not_happened"]
Rank = Literal["key", "major", "minor"]
Participation = Literal["agent", "patient", "other"]
"""This is the role of a participant: it acts, it is acted on, or it takes part in another way."""
Scope = Literal["within", "across", "blended"]
"""What a threshold is for. `blended` is across documents too, but on a budget."""
Precision = Literal["fp32", "bf16", "fp16"]
Span = tuple[int, int]
"""Start and exclusive end, in Unicode code points unless a name says tokens."""

FASTEST = "fastest"
"""The precision that `auto` stands for with a model that works on a budget."""
KINDS: tuple[Kind, ...] = ("event", "entity")
ROLES: tuple[Role, ...] = ("arg0", "arg1", "loc", "time")
STATUSES: tuple[Status, ...] = get_args(Status)
MENTION_STATUSES = (*STATUSES, "general")
"""A mention may also be general talk, or no event at all."""
RANKS: tuple[Rank, ...] = get_args(Rank)
PARTICIPATIONS: tuple[Participation, ...] = get_args(Participation)
EVENT_ROLES = (*PARTICIPATIONS, "place")
"""An entity can have these roles in an event of its sentence."""
TYPES: dict[Kind, tuple[str, ...]] = {
    "event": ("other", "speech"),
    "entity": ("other", "person", "organization", "place", "time"),
}
"""Those that the reader gives."""
