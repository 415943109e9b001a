"""Lists what the head for details may choose from: entities for an event's roles, and time expressions for its date.

Each list is bounded, so time and memory grow with a document's length and not its square. It needs no torch.
"""

import numpy as np

from pairedrl.model.reader_arrays import ENTITY, EVENT, SENTENCE, STEM, Anchored, Offers, Questions, Text

_NEAREST_ENTITIES, _NEAREST_TIMES, _OPENING_TIMES = 12, 6, 4
"""The first two count on each side of the event."""
BASES, DIRECTIONS = 3, 2
WAYS = (1 + BASES) * DIRECTIONS
"""An expression looks back or ahead, from the document's date or from one of the few expressions before it."""
TIMES = 2 * _NEAREST_TIMES + _OPENING_TIMES
OWN_CHOICES = 2
"""So many choices of a date come before those among the offers."""
UNKNOWN_DATE, DOCUMENT_DATE = range(OWN_CHOICES)
HINTS, FEATURES = 36, 66
_STEPS = np.array([1, 2, 3, 5, 8, 13, 25])


def _offers(asking: np.ndarray, words: np.ndarray, grid: np.ndarray, traits: np.ndarray) -> Offers:
    """Takes the words of the askers and of the offered, and [asker, slot] with numbers of the offered or -1."""
    sentences, stems = traits[:, [SENTENCE, STEM]].T.astype(np.int64)
    askers, slots = np.nonzero(grid >= 0)
    offered = grid[askers, slots]
    gaps, between = words[offered] - asking[askers], sentences[words[offered]] - sentences[asking[askers]]
    features = [
        15 + np.sign(gaps) * (1.6 * np.log2(1 + np.abs(gaps))).clip(max=15).astype(int),
        37 + between.clip(-6, 6),
        51 + (offered - words.searchsorted(asking)[askers]).clip(-7, 6),
        58 + offered.clip(max=5),
        64 + np.isin(sentences[words[offered]] << 32 | stems[asking[askers]], sentences << 32 | stems),
    ]
    codes = slots.astype(np.int8), np.stack(features, 1).astype(np.int8)
    return Offers(askers.astype(np.int32), offered.astype(np.int32), *codes, between == 0)


def _around(asking: np.ndarray, words: np.ndarray, reach: int) -> np.ndarray:
    grid = words.searchsorted(asking)[:, None] + np.arange(-reach, reach)
    return np.where((grid >= 0) & (grid < len(words)), grid, -1)


def _hints(text: Text) -> np.ndarray:
    """Codes each word's shape, the place of its sentence, how often its stem occurs, and whether that is at the top."""
    sentences, stems = text.traits[:, SENTENCE], text.traits[:, STEM]
    hints = [
        text.tokens.shapes[text.tokens.ends[0]],
        20 + _STEPS.searchsorted(sentences, "right"),
        27 + _STEPS.searchsorted(np.bincount(stems)[stems].clip(max=8), "right"),
        33 + np.bincount(stems, sentences < 2)[stems].clip(max=2),
    ]
    return np.stack(hints, 1).astype(np.int8)


def questions_of(text: Text, anchored: Anchored) -> Questions:
    """Takes mentions whose entities are in the order of their anchors."""
    events, entities = (anchored.words[anchored.kinds == kind] for kind in (EVENT, ENTITY))
    sentences, times = text.traits[:, SENTENCE], text.times
    actors = _around(events, entities, _NEAREST_ENTITIES)
    theirs = np.append(entities, 0)[actors]
    actors[(sentences[theirs] != sentences[events, None]) | (theirs == events[:, None])] = -1
    near, opening = _around(events, times, _NEAREST_TIMES), np.arange(_OPENING_TIMES)
    dates = np.hstack([near, np.where(opening < near[:, :1], opening, -1)])
    bases = np.arange(len(times))[:, None] - 1 - np.arange(BASES)
    return Questions(
        _hints(text),
        events,
        entities,
        text.times,
        _offers(events, entities, actors, text.traits),
        _offers(events, times, dates, text.traits),
        _offers(times, times, bases, text.traits),
    )
