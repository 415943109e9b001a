"""Reads what one document says of an event mention's date and participants, as chances.

They come from the reader's head for details. Arguments from any other source, such as the user, count as sure.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pairedrl.mentions.time_argument import date_in
from pairedrl.mentions.times import Tense, date_counted, date_named, days_of
from pairedrl.text.english.calendar import WEEKDAYS
from pairedrl.vocabulary import EVENT_ROLES, Role, Span

SURE = 255
"""A stored chance is a whole number up to this."""
ROLE_OF_ARGUMENT: dict[Role, str] = {"arg0": "agent", "arg1": "patient", "loc": "place"}
Details = Mapping[str, Any] | None
"""This is a value of the mentions' column `details`."""


class Step(NamedTuple):
    """Holds a time expression, and the direction in which it looks from the date before it."""

    words: str
    tense: Tense


class Dating(NamedTuple):
    date: str
    chance: int
    start: int | None
    end: int | None
    """These are the offsets of the words that give it. They are None if it is the document's date."""
    in_sentence: bool


def is_likely(chance: int) -> bool:
    return 2 * chance > SURE


def joined(steps: Iterable[Step]) -> str:
    return "|".join(f"{tense}:{words}" for words, tense in steps)


def _date_of(steps: str, written: str | None) -> str | None:
    if not steps:
        return written
    earlier, _, last = steps.rpartition("|")
    direction, _, words = last.partition(":")
    tense: Tense = "past" if direction == "past" else "future"
    if not earlier:
        return date_named(words, written, tense)
    return (base := _date_of(earlier, written)) and date_counted(words, base, tense)


@lru_cache(1 << 14)
def _dates_of(steps: str, written: str | None) -> list[str]:
    """A story that is updated overnight keeps its date, so a weekday that lies behind may also be tomorrow."""
    if not (date := _date_of(steps, written)):
        return []
    words = steps.removeprefix("past:")
    ahead = date_named(words, written, "future") if written and words in WEEKDAYS else None
    return [date, ahead] if ahead and written and (days_of(ahead)[0] - days_of(written)[0]).days == 1 else [date]


def datings(
    text: str, sentence: Span, event: Span, details: Details, time: Span | None, written: str | None
) -> list[Dating]:
    """Returns each date that the mention may have, the likeliest first. `time` is its argument."""
    options = sorted(details["times"] if details else (), key=lambda each: -each["chance"])
    ours = [each for each in options if time and each["steps"] and each["start"] < time[1] and time[0] < each["end"]]
    if time and not any(is_likely(each["chance"]) for each in ours):
        if stated := date_in(text, sentence, event, time, written):
            return [Dating(stated, SURE, *time, True)]
        options = [each | {"chance": SURE} for each in ours[:1]] or options
    found: dict[str, Dating] = {}
    for each in options:
        for date in _dates_of(each["steps"], written):
            is_near = bool(each["steps"]) and sentence[0] <= each["start"] < sentence[1]
            best = found.get(date, Dating(date, 0, None, None, False))
            if best.start is None or (is_near and not best.in_sentence):
                best = best._replace(start=each["start"], end=each["end"], in_sentence=is_near)
            found[date] = best._replace(chance=min(best.chance + each["chance"], SURE))
    return sorted(found.values(), key=lambda each: -each.chance)


def actors(details: Details, fillers: Mapping[Role, int]) -> dict[int, Sequence[int]]:
    """Returns the chances of EVENT_ROLES by the key of each entity mention. `fillers` are those of its arguments."""
    found = {each["key"]: each["roles"] for each in (details["actors"] if details else ())}
    for argument, key in fillers.items():
        role = ROLE_OF_ARGUMENT.get(argument)
        if role and not (key in found and is_likely(found[key][EVENT_ROLES.index(role)])):
            at = EVENT_ROLES.index(role)
            found = {other: [*chances[:at], 0, *chances[at + 1 :]] for other, chances in found.items()}
            found[key] = [SURE * (each == role) for each in EVENT_ROLES]
    return found
