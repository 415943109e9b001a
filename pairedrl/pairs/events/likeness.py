"""Scores pairs of events by the reader's learnt score, where it has one. Their vectors only find the candidates."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import expit

from pairedrl.config import BlendSettings
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.pairs.combined import ENTITY_CUT, Combined
from pairedrl.pairs.events.features import Events
from pairedrl.pairs.likeness import Likeness
from pairedrl.pairs.table import found_rows
from pairedrl.vocabulary import Kind

_PAIRS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class LearntLikeness(Combined):
    score: EventScore
    events: Events
    listed: np.ndarray
    """These are the `places` of `events`, which keep the mentions that `without` drops."""

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        """Returns the rows of these mentions in `events`."""
        return self.listed.searchsorted(self.places[numbers])

    def inputs(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.score.inputs(self.events.features(self.rows(left), self.rows(right)))

    def logits(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        logits = np.empty(len(left))
        for at in range(0, len(left), _PAIRS_AT_ONCE):
            rows = slice(at, at + _PAIRS_AT_ONCE)
            logits[rows] = self.score.logits(self.inputs(left[rows], right[rows]))
        return logits

    def doubts(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        chances, worth = expit(self.logits(left, right) + self.cut), self.blend.worth
        return np.asarray(chances**worth.rise * (1 - chances) ** worth.fall)


def likeness_of(table: pa.Table, kind: Kind, blend: BlendSettings, score: EventScore | None) -> Likeness:
    """Returns what scores the voters of one kind in these segments."""
    found = found_rows(table)
    if score and kind == "event" and (listed := Events.of(table)):
        places, segments, chains, events = listed
        return LearntLikeness(
            kind, blend, places, segments, chains, events.vectors, score.cut, found, score, events, places
        )
    likeness = Likeness.of(table, kind, blend)
    if kind == "entity" and blend.given_entities and not found.all():
        return Combined(**vars(likeness), cut=ENTITY_CUT, found=found)
    return likeness
