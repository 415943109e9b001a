"""Scores pairs of events by the reader's learnt score, where it has one. Their vectors only find the candidates."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pairedrl.config import BlendSettings
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.pairs.events.features import Events
from pairedrl.pairs.likeness import Likeness
from pairedrl.vocabulary import Kind

_PAIRS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class LearntLikeness(Likeness):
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

    @property
    def _weights(self) -> np.ndarray:
        is_given = self.events.traits["is_given"][self.rows(np.arange(len(self.places)))]
        return np.where(is_given, self.blend.given_weight, self.blend.found_weight)

    def paired_weights(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        weights = self._weights
        return np.minimum(weights[left], weights[right])

    @property
    def may_ask(self) -> np.ndarray:
        return self._weights > 0


def likeness_of(table: pa.Table, kind: Kind, blend: BlendSettings, score: EventScore | None) -> Likeness:
    """Returns what scores the voters of one kind in these segments."""
    if not score or kind != "event" or (found := Events.of(table)) is None:
        return Likeness.of(table, kind, blend)
    places, segments, chains, events = found
    return LearntLikeness(kind, blend, places, segments, chains, events.vectors, score, events, places)
