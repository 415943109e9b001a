"""The unit that the encoder reads. Needs only NumPy, so that the model can import it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairedrl.vocabulary import ROLES

SCORE_SCALE = 10_000


@dataclass(frozen=True, eq=False)
class Segment:
    """A sentence, or a piece of an over-long one, with its mentions in text order."""

    doc_id: str
    index: int
    """Its place among the document's segments, those without mentions included."""
    ids: np.ndarray
    keys: np.ndarray
    """Per mention: a hash of the document's id and its own."""
    kinds: np.ndarray
    """Per mention: its place in KINDS."""
    ranks: np.ndarray
    """Per mention: how many of its kind come before it in the document."""
    spans: np.ndarray
    """[mention, trigger then ROLES, start and end] in `ids`. A role that is absent has an empty span."""
    labels: np.ndarray
    """Per mention: a hash of its gold cluster, or its key if it has none."""
    lemmas: np.ndarray
    """Per mention: a hash of its head lemma, or 0 for a model that does not read it."""

    @classmethod
    def blank(cls) -> "Segment":
        """No tokens and no mentions."""
        nothing = np.empty(0, np.int64)
        return cls("", 0, nothing, nothing, nothing, nothing, nothing.reshape(0, 1 + len(ROLES), 2), nothing, nothing)


class SegmentPair(NamedTuple):
    """One encoder pass. A segment is paired with itself for the mentions inside it."""

    first: Segment
    second: Segment
    reverse: bool = False
    """Show the model the later mention first."""

    def oriented(self) -> tuple[Segment, Segment, np.ndarray, np.ndarray]:
        """Left and right segment, and each pair of mentions of one kind as a place in either."""
        first, second = self.first, self.second
        comparable = first.kinds[:, None] == second.kinds[None, :]
        if (first.doc_id, first.index) == (second.doc_id, second.index):
            comparable &= first.ranks[:, None] < second.ranks[None, :]
        in_first, in_second = np.nonzero(comparable)
        return (second, first, in_second, in_first) if self.reverse else (first, second, in_first, in_second)


class ScoredPairs(NamedTuple):
    """Mention pairs by key. Scores are whole ten-thousandths, so that rounding noise cannot decide a tie."""

    left: np.ndarray
    right: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, left: np.ndarray, right: np.ndarray, probabilities: np.ndarray) -> "ScoredPairs":
        return cls(left, right, np.rint(probabilities.astype(np.float64) * SCORE_SCALE).astype(np.uint16))

    @classmethod
    def join(cls, parts: "list[ScoredPairs]") -> "ScoredPairs":
        nothing = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.uint16))
        return cls(*(np.concatenate(column) for column in zip(nothing, *parts, strict=True)))
