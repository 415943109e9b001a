"""Decides doubtful joins of names by a learnt score, which is stored as plain data."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from scipy.special import expit

from pairedrl.names.bearers import Bearer
from pairedrl.names.doubts import Doubt, Features, features_of

SCORE_FILE = Path(__file__).with_name("score.json")
THRESHOLD = 0.55
"""It is above one half, since a wrong join does more harm than a missed one."""
OBSERVERS: list[Callable[[Doubt], None]] = []
"""Each is shown every doubt of this process. That is how the score's examples are collected."""


class Trees(NamedTuple):
    """Holds boosted trees. A tree is a logit, or a feature, a limit, and the trees up to the limit and above it."""

    trees: list[Any]

    def chance(self, features: Features) -> float:
        logit, value = 0.0, features.get
        for node in self.trees:
            while type(node) is list:
                node = node[3] if value(node[0], 0) > node[1] else node[2]
            logit += node
        return float(expit(logit))

    def stored(self) -> str:
        return "[\n" + ",\n".join(json.dumps(each, separators=(",", ":")) for each in self.trees) + "\n]\n"


@cache
def shipped() -> Trees:
    return Trees(json.loads(SCORE_FILE.read_text()))


def chosen(chances: Sequence[float], are_lone: Sequence[bool]) -> int | None:
    """Returns the place of the likeliest option that is likely enough. A full name goes before a lone one."""
    likely = (at for at, chance in enumerate(chances) if chance > THRESHOLD)
    return max(likely, key=lambda at: (not are_lone[at], chances[at]), default=None)


def judge(doubt: Doubt) -> Bearer | None:
    for observe in OBSERVERS:
        observe(doubt)
    chances = list(map(shipped().chance, features_of(doubt)))
    best = chosen(chances, [each.bearer.main.is_lone for each in doubt.options])
    return None if best is None else doubt.options[best].bearer
