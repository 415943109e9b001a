"""Chooses mentions from the scores of the heads that find them."""

from typing import NamedTuple

import numpy as np

from pairedrl.model.reader_arrays import ENTITY, EVENT, PHRASE, SIGN, Anchored, Edges

Found = tuple[int, int, int]
"""A mention's start and end, and its place in KINDS."""


class Limits(NamedTuple):
    """Says above which probability a word is an anchor, and how much PHRASE weighs in that of an entity."""

    event: float
    entity: float
    phrase_weight: float


def entity_chances(chances: np.ndarray, limits: Limits) -> np.ndarray:
    return limits.phrase_weight * chances[:, PHRASE] + (1 - limits.phrase_weight) * chances[:, ENTITY]


def is_entity(chances: np.ndarray, limits: Limits, *, event_nouns: bool) -> np.ndarray:
    as_noun = event_nouns & (chances[:, PHRASE] > limits.entity)
    return np.where(chances[:, EVENT] > limits.event, as_noun, entity_chances(chances, limits) > limits.entity)


def choose_anchors(cases: np.ndarray, chances: np.ndarray, limits: Limits, *, event_nouns: bool) -> Anchored:
    """Gives a word at most one mention, unless `event_nouns` makes "the attack" an entity too."""
    events, entities = chances[:, EVENT] > limits.event, is_entity(chances, limits, event_nouns=event_nouns)
    return Anchored(*np.nonzero(np.stack([events, entities], 1) & (cases != SIGN)[:, None]))


def choose_reaches(anchored: Anchored, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
    """Returns the best distance on each side. An event stops short of the next, so "shot to death" is two."""
    events = np.flatnonzero(anchored.kinds == EVENT)
    room = np.full((2, len(anchored.kinds)), np.inf)
    room[0, events[1:]] = room[1, events[:-1]] = np.diff(anchored.words[events])
    return [
        np.where(np.arange(logits.shape[1]) < limits[:, None], logits, -np.inf).argmax(1)
        for logits, limits in zip((before, after), room, strict=True)
    ]


def extents(edges: Edges, sentences: np.ndarray, anchored: Anchored, reaches: list[np.ndarray]) -> dict[Found, int]:
    """Returns each mention with its row of `anchored`. Of two anchors that give one span, the later stands for it."""
    words, (before, after) = anchored.words, np.where(edges.is_alone[anchored.words], 0, reaches)
    firsts, lasts = words - before, words + after
    starts, ends = edges.starts[firsts], edges.ends[lasts]
    for row in np.flatnonzero((ends > edges.plain_until[firsts]) | (edges.plain_until[lasts] < 0)).tolist():
        first, stop = sentences[words[row]]
        sentence, span = (int(edges.starts[first]), int(edges.ends[stop - 1])), (int(starts[row]), int(ends[row]))
        starts[row], ends[row] = edges.trimmed(sentence, span, int(edges.starts[words[row]]))
    found = zip(starts.tolist(), ends.tolist(), anchored.kinds.tolist(), strict=True)
    return {mention: row for row, mention in enumerate(found) if mention[0] < mention[1]}


def without_overlapping_events(found: dict[Found, int], chances: np.ndarray) -> dict[Found, int]:
    """Keeps the likelier of two events that claim one word. `chances` has each row's of being an event."""
    kept: dict[Found, int] = {}
    last = None
    for mention, row in found.items():
        if mention[2] == EVENT:
            if last and mention[0] < last[1]:
                if chances[row] <= chances[kept[last]]:
                    continue
                del kept[last]
            last = mention
        kept[mention] = row
    return kept
