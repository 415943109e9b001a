"""Decides doubtful joins of names by a learnt score, which is stored as plain data."""

from collections.abc import Callable

from pairedrl.names.bearers import Bearer
from pairedrl.names.doubts import Doubt, Features, features_of

OBSERVERS: list[Callable[[Doubt], None]] = []
"""Each is shown every doubt of this process. That is how the score's examples are collected."""


def chance(f: Features) -> float:
    g = lambda k: f.get(k, 0)
    if g("contradiction") or g("sex agrees") < 0:
        return 0
    if g("shape same") or g("shape order") or g("shape initials"):
        return 0.6 + 0.3 * g("share") - 0.5 * (g("lone") and g("in the run"))
    if (
        not g("same type")
        or g("short is place")
        or g("change spelling")
        or g("change clipped")
        or g("extra generation")
    ):
        return 0
    if g("short is person"):
        return 0.2 + 0.5 * g("share") + 0.2 * g("nearest") - 0.3 * (g("in the run") and g("shape first"))
    return g("share") * (0.7 if g("in the article") or g("goes by it") > 0.2 else 0)


def judge(doubt: Doubt) -> Bearer | None:
    """Returns the likeliest option, if it is likely enough."""
    for observe in OBSERVERS:
        observe(doubt)
    chances = list(map(chance, features_of(doubt)))
    return doubt.options[chances.index(max(chances))].bearer if max(chances) > 0.5 else None
