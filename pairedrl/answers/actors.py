"""Which mentions of a sentence take part in one of its events."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pairedrl.vocabulary import Role, Span

_POSSESSIVES = frozenset({"my", "your", "his", "its", "our", "their", "whose"})


class Entity(NamedTuple):
    mention_id: str
    start: int
    end: int
    type: str | None


def filling(span: Span | None, entities: Sequence[Entity]) -> Entity | None:
    """The mention with that span, or else the first that overlaps it."""
    if not span:
        return None
    overlapping = (each for each in entities if each.start < span[1] and span[0] < each.end)
    return min(overlapping, key=lambda each: (each[1:3] != span, each.start, -each.end), default=None)


def actors_of(text: str, event: Span, arguments: Mapping[Role, Span], entities: Sequence[Entity]) -> list[str]:
    """Their ids: who acts, and then who or what is acted on."""
    found = filter(None, (filling(arguments.get(role), entities) for role in ("arg0", "arg1")))
    return [
        each.mention_id
        for each in found
        if text[each.start : each.end].lower() not in _POSSESSIVES
        or re.fullmatch(r" (\w+ )?", text[each.end : event[0]])
    ]
