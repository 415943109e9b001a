"""Turns the chances of the head for details into each event's details and arguments. It needs no torch.

A date stays in words here, so that a reading does not depend on the document's date.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from pairedrl.mentions.details import ROLE_OF_ARGUMENT, SURE, Step, is_likely, joined
from pairedrl.mentions.times import TENSES
from pairedrl.model.questions import DIRECTIONS, DOCUMENT_DATE, OWN_CHOICES
from pairedrl.model.reader_arrays import Details, Questions
from pairedrl.vocabulary import EVENT_ROLES, Role, Span

_LEAST_DATE, _LEAST_ROLE = 0.03, 0.1
"""Smaller chances are not kept."""
_MOST_STEPS = 4


def _whole(chances: np.ndarray) -> Any:
    return (SURE * chances).round().astype(int).tolist()


def _steps(wordings: Sequence[str], ways: np.ndarray, time: int, way: int) -> str:
    """Follows an expression back to the document's date. Those that it counts from are read in their likeliest way."""
    steps: list[Step] = []
    while True:
        back, direction = divmod(way, DIRECTIONS)
        steps.insert(0, Step(wordings[time], TENSES[direction]))
        if not back:
            return joined(steps)
        time -= back
        way = int(ways[time, : DIRECTIONS if len(steps) == _MOST_STEPS else None].argmax())


def details_of(
    text: str, times: Sequence[Span], questions: Questions, said: Details, keys: Sequence[int | None]
) -> list[dict[str, Any]]:
    """Returns a value of the column `details` for each event. `keys` has those of the entities that are kept."""
    rows: list[dict[str, Any]] = [
        {"statuses": statuses, "ranks": ranks, "times": [], "actors": []}
        for statuses, ranks in zip(_whole(said.statuses), _whole(said.ranks), strict=True)
    ]
    own = said.dates[:, DOCUMENT_DATE]
    dated = np.flatnonzero(own >= _LEAST_DATE)
    for event, chance in zip(dated.tolist(), _whole(own[dated]), strict=True):
        rows[event]["times"].append({"steps": "", "chance": chance})
    offers, wordings = questions.dates, [" ".join(text[slice(*span)].split()) for span in times]
    chances = said.dates[offers.askers, OWN_CHOICES + offers.slots, None] * said.ways[offers.offered]
    pairs, ways = np.nonzero(chances >= _LEAST_DATE)
    steps = cache(partial(_steps, wordings, said.ways))
    columns = offers.askers[pairs].tolist(), offers.offered[pairs].tolist(), ways.tolist(), _whole(chances[pairs, ways])
    for event, time, way, chance in zip(*columns, strict=True):
        start, end = times[time]
        rows[event]["times"].append({"steps": steps(time, way), "chance": chance, "start": start, "end": end})
    offers, pairs = questions.actors, np.flatnonzero(1 - said.roles[:, 0] >= _LEAST_ROLE)
    acting = offers.askers[pairs].tolist(), offers.offered[pairs].tolist(), _whole(said.roles[pairs, 1:])
    for event, entity, roles in zip(*acting, strict=True):
        if (key := keys[entity]) is not None:
            rows[event]["actors"].append({"key": key, "roles": roles})
    return rows


def likely_arguments(details: dict[str, Any], sentence: Span, spans: dict[int, Span]) -> dict[Role, Span]:
    """Returns the paper's four roles: the likeliest filler of each, if it is likely. `spans` are the entities'."""
    found: dict[Role, Span] = {}
    for role, name in ROLE_OF_ARGUMENT.items():
        chances = ((each["roles"][EVENT_ROLES.index(name)], spans[each["key"]]) for each in details["actors"])
        chance, span = max(chances, default=(0, sentence))
        if is_likely(chance):
            found[role] = span
    stated = (each for each in details["times"] if each["steps"] and sentence[0] <= each["start"] < sentence[1])
    if time := next((each for each in stated if is_likely(each["chance"])), None):
        found["time"] = time["start"], time["end"]
    return found
