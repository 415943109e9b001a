"""Gives a pair that has had a pass a new chance, by a learnt combination of the reader's logit and the paired one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from pairedrl.config import Combination
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.pairs.likeness import Likeness

ENTITY_CUT = -1.5
"""It does for the vector score of entities what `EventScore.cut` does for events."""
_DIGITS = 6


@dataclass(frozen=True)
class Combined(Likeness):
    """Its clusters merge by the mean of their chances, and not of their logits."""

    cut: float
    """A pair's chance is that of its logit plus this."""
    found: np.ndarray
    """This tells for each segment whether its mentions were found, and not given."""

    def evidence(self, left: np.ndarray, right: np.ndarray, paired: np.ndarray) -> np.ndarray:
        """Returns [pair, 2]: the logits of its own chance and of its paired score, which may be rounded to 0 or 1."""
        return np.stack([self.logits(left, right) + self.cut, logit((paired + 0.5) / (SCORE_SCALE + 1))], 1)

    def sorts(self, left: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
        """Tells which of these pairs each combination applies to, under its key in the settings."""
        is_found = self.found[self.segments[left]] | self.found[self.segments[right]]
        if self.kind == "entity":
            return {"given_entities": ~is_found}
        return {"found_events": is_found, "given_events": ~is_found}

    def blended(self, left: np.ndarray, right: np.ndarray, paired: np.ndarray) -> np.ndarray:
        """A pair to which no combination applies is blended as under the vector score."""
        evidence, logits = self.evidence(left, right, paired), np.empty(len(left))
        if self.kind == "entity":
            logits = super().blended(left, right, paired) + self.cut
        for key, rows in self.sorts(left, right).items():
            weights: Combination = getattr(self.blend, key)
            logits[rows] = evidence[rows] @ [weights.own, weights.paired] + weights.bias
        return (logits - self.cut).round(_DIGITS)
