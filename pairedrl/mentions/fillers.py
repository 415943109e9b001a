"""Maps an event's arguments onto entity mentions, as the paper does."""

from collections.abc import Sequence

from pairedrl.schema import Mention
from pairedrl.vocabulary import Role, Span

_TYPES_OF_ROLE = {"loc": ("LOC", "GPE", "FAC", "PLACE"), "time": ("TIM", "DATE")}
_PLACES_THAT_ACT = ("GPE", "FAC", "PLACE")


def _fits(role: Role, entity: Mention) -> bool:
    """Tells whether a type fits a role: places fill loc, times fill time, the rest arg0 and arg1, and no type any."""
    if entity.type is None:
        return True
    name = entity.type.upper()
    if role in _TYPES_OF_ROLE:
        return name.startswith(_TYPES_OF_ROLE[role])
    return name.startswith(_PLACES_THAT_ACT) or not name.startswith(_TYPES_OF_ROLE["loc"] + _TYPES_OF_ROLE["time"])


def map_to_entities(roles: dict[Role, Span], entities: Sequence[Mention]) -> dict[Role, Span]:
    """Gives each role the first entity mention of a fitting type that overlaps it, or else drops the role."""
    mapped = {}
    for role, (start, end) in roles.items():
        fitting = [each for each in entities if each.start < end and start < each.end and _fits(role, each)]
        if fitting:
            chosen = min(fitting, key=lambda each: (max(each.start, start), abs(each.end - end), each.start))
            mapped[role] = (chosen.start, chosen.end)
    return mapped
