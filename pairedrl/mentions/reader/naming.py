"""Gives a document's entity mentions their names, and groups those before any chain is built."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairedrl.mentions.reader.layout import Layout
from pairedrl.model.reader_arrays import ENTITY, Scores
from pairedrl.names.article import groups_in
from pairedrl.names.bearers import commonest
from pairedrl.names.facts import Placed, facts_around
from pairedrl.names.name import name_from, plain_type, state_for
from pairedrl.names.parsing import name_in
from pairedrl.vocabulary import TYPES

_JOINED = re.compile(r"\s(?:and|or|&)\s")


class Naming(NamedTuple):
    """Has a row per mention."""

    groups: np.ndarray
    """Mentions of one bearer share a number. One without a name has -1."""
    names: list[str]
    facts: list[str]
    types: list[str]
    """A named mention has the commonest type of its group."""


def _marked(layout: Layout, scores: Scores, spans: np.ndarray) -> tuple[list[Placed], dict[int, int]]:
    """Returns the names that the reader has marked, and for each mention that one of them heads, its number."""
    text, (anchors, kinds), placed, numbers = layout.text, scores.anchored, list[Placed](), {}
    assert scores.names is not None
    for first, last, place in scores.names.tolist():
        start, end, type = int(layout.starts[first]), int(layout.ends[last]), TYPES["entity"][place]
        has_stop = type == "place" and state_for(text[start : end + 1])
        if name := name_from(text[start : end + bool(has_stop)], type):
            opening = start
            for row in range(anchors.searchsorted(first), anchors.searchsorted(last, "right")):
                left, right = spans[row].tolist()
                is_whole = name.is_person or (left <= start and end - 1 <= right)
                if kinds[row] == ENTITY and is_whole and not _is_joined(text, (left, start), (end, right)):
                    numbers[row], opening = len(placed), min(left, opening)
            placed.append(Placed(name, (start, end), opening))
    return placed, numbers


def _is_joined(text: str, before: tuple[int, int], after: tuple[int, int]) -> bool:
    """Tells whether a mention is of several, as "Ames and Bell" is, but not "singer and actor Ann Bell"."""
    earlier = _JOINED.search(text, *before)
    return bool((earlier and text[earlier.end() : before[1]].strip() in ("", "the")) or _JOINED.match(text, *after))


def _parsed(text: str, scores: Scores, spans: np.ndarray, types: Sequence[str]) -> tuple[list[Placed], dict[int, int]]:
    """Does what `_marked` does for a reader without a head for names."""
    placed, numbers = list[Placed](), {}
    for row in np.flatnonzero(scores.anchored.kinds == ENTITY).tolist():
        left, right = spans[row].tolist()
        if name := name_in(text[left:right], plain_type(types[row])):
            start = max(text.find(name.shown, left, right), left)
            span = start, min(start + len(name.shown), right)
            if not _is_joined(text, (left, start), (span[1], right)):
                numbers[row] = len(placed)
                placed.append(Placed(name, span, left))
    return placed, numbers


def naming_of(doc_id: str, layout: Layout, scores: Scores, spans: np.ndarray, types: Sequence[str]) -> Naming:
    """Takes each mention's characters and its type, in the order of the anchors."""
    text = layout.text
    placed, numbers = _parsed(text, scores, spans, types) if scores.names is None else _marked(layout, scores, spans)
    facts = facts_around(text, placed)
    groups, votes = groups_in(doc_id, text, placed, facts), defaultdict[int, Counter[str]](Counter)
    for group, each in zip(groups, placed, strict=True):
        votes[group][each.name.type] += 1
    naming = Naming(np.full(len(types), -1), [""] * len(types), [""] * len(types), list(types))
    for row, at in numbers.items():
        naming.groups[row], naming.types[row] = groups[at], commonest(votes[groups[at]])
        naming.names[row], naming.facts[row] = placed[at].name.shown, " ".join(facts[at])
    return naming
