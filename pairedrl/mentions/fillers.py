"""Maps an event's arguments onto entity mentions, as the paper does."""

from collections.abc import Sequence

from pairedrl.schema import Mention
from pairedrl.vocabulary import Role, Span

_TYPES_OF_ROLE = {"loc": ("LOC", "GPE", "FAC", "PLACE"), "time": ("TIM", "DATE")}
_PLACES_THAT_ACT = ("GPE", "FAC", "PLACE")


def _fits(role: Role, entity: Mention) -> bool:
    """Places fill loc, times fill time, and the rest fill arg0 and arg1. An untyped mention fills any."""
    if entity.type is None:
        return True
    name = entity.type.upper()
    if role in _TYPES_OF_ROLE:
        return name.startswith(_TYPES_OF_ROLE[role])
    return name.startswith(_PLACES_THAT_ACT) or not name.startswith(_TYPES_OF_ROLE["loc"] + _TYPES_OF_ROLE["time"])


def map_to_entities(roles: dict[Role, Span], entities: Sequence[Mention]) -> dict[Role, Span]:
    """Each role takes the first entity mention of a fitting type that overlaps it, or is dropped."""
    mapped = {}
    for role, (start, end) in roles.items():
        fitting = [each for each in entities if each.start < end and start < each.end and _fits(role, each)]
        if fitting:
            chosen = min(fitting, key=lambda each: (max(each.start, start), abs(each.end - end), each.start))
            mapped[role] = (chosen.start, chosen.end)
    return mapped
