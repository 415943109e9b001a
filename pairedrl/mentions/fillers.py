"""Chooses an event's arguments, and maps them onto entity mentions, as the paper does."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pairedrl.schema import Mention
from pairedrl.vocabulary import ROLES, Role, Span

_TYPES_OF_ROLE = {"loc": ("LOC", "GPE", "FAC", "PLACE"), "time": ("TIM", "DATE")}
_PLACES_THAT_ACT = ("GPE", "FAC", "PLACE")


class Typed(NamedTuple):
    start: int
    end: int
    type: str | None


class Candidate(NamedTuple):
    probability: float
    role: Role
    span: Span


def choose(candidates: Iterable[Candidate], threshold: float) -> dict[Role, Span]:
    """Keeps the candidates above the threshold, and of two that overlap the likelier."""
    chosen: dict[Role, Span] = {}
    for probability, role, (start, end) in sorted(candidates, reverse=True):
        if probability > threshold and all(end <= other[0] or other[1] <= start for other in chosen.values()):
            chosen[role] = (start, end)
    return {role: chosen[role] for role in ROLES if role in chosen}


def _fits(role: Role, entity: Mention | Typed) -> bool:
    """Places fill loc, times fill time, and the rest fill arg0 and arg1. An untyped mention fills any."""
    if entity.type is None:
        return True
    name = entity.type.upper()
    if role in _TYPES_OF_ROLE:
        return name.startswith(_TYPES_OF_ROLE[role])
    return name.startswith(_PLACES_THAT_ACT) or not name.startswith(_TYPES_OF_ROLE["loc"] + _TYPES_OF_ROLE["time"])


def map_to_entities(roles: dict[Role, Span], entities: Sequence[Mention | Typed]) -> dict[Role, Span]:
    """Each role takes the first entity mention of a fitting type that overlaps it, or is dropped."""
    mapped = {}
    for role, (start, end) in roles.items():
        fitting = [each for each in entities if each.start < end and start < each.end and _fits(role, each)]
        if fitting:
            chosen = min(fitting, key=lambda each: (max(each.start, start), abs(each.end - end), each.start))
            mapped[role] = (chosen.start, chosen.end)
    return mapped
