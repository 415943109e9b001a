"""Holds what the paired encoder reads as flat arrays. A worker can expand tiles with it, without torch."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairedrl.vocabulary import KINDS, ROLES

SCORE_SCALE = 10_000
UNKNOWN = 0
"""As a mention's `gold`: nothing is learnt from its pairs."""
_PER_MENTION = ("keys", "kinds", "ranks", "spans", "lemmas", "gold")


def as_indices(values: np.ndarray) -> np.ndarray:
    """Returns int64. Narrow integers overflow in sums, unsigned ones wrap, and NumPy widens others at each use."""
    return np.asarray(values, np.int64)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Returns `arange(start, start + length)` for each start, end to end."""
    starts, lengths = as_indices(starts), as_indices(lengths)
    ends = lengths.cumsum()
    values = (starts - ends + lengths).repeat(lengths)
    values += np.arange(len(values))
    return values


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Returns where each of some lists starts when they lie end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


@dataclass(frozen=True, eq=False)
class Segments:
    """Sentences, or pieces of over-long ones, with their mentions in text order.

    Segment `s` has the tokens `token_offsets[s]:token_offsets[s + 1]`, and its mentions are found likewise.
    """

    documents: np.ndarray
    """Per segment: a number that is equal only for segments of one document."""
    indices: np.ndarray
    """Per segment: its place among the document's segments, those without mentions included."""
    token_offsets: np.ndarray
    token_ids: np.ndarray
    mention_offsets: np.ndarray
    keys: np.ndarray
    """Per mention: a hash of the document's id and its own."""
    kinds: np.ndarray
    """Per mention: its place in KINDS."""
    ranks: np.ndarray
    """Per mention: how many of its kind come before it in the document."""
    spans: np.ndarray
    """[mention, trigger then ROLES, start and end] in its segment's tokens. An absent role has an empty span."""
    lemmas: np.ndarray
    """Per mention: a hash of its head lemma, or 0 for a model that does not read it."""
    gold: np.ndarray
    """Per mention: a hash of its gold cluster, or its key if it has none."""

    def __post_init__(self) -> None:
        for name in ("token_offsets", "mention_offsets", "kinds"):
            object.__setattr__(self, name, as_indices(getattr(self, name)))

    @classmethod
    def blank(cls) -> "Segments":
        """Returns one segment, with no tokens and no mentions."""
        one, bounds, none = (np.zeros(size, np.int64) for size in (1, 2, 0))
        return cls(one, one, bounds, none, bounds, none, none, none, none.reshape(0, 1 + len(ROLES), 2), none, none)

    def __len__(self) -> int:
        return len(self.indices)

    def take(self, rows: np.ndarray) -> "Segments":
        """Returns these segments alone, in this order."""
        rows = as_indices(rows)
        tokens, mentions = (ends[rows + 1] - ends[rows] for ends in (self.token_offsets, self.mention_offsets))
        held = ranges(self.mention_offsets[rows], mentions)
        return replace(
            self,
            documents=self.documents[rows],
            indices=self.indices[rows],
            token_offsets=offsets_of(tokens),
            token_ids=self.token_ids[ranges(self.token_offsets[rows], tokens)],
            mention_offsets=offsets_of(mentions),
            **{name: getattr(self, name)[held] for name in _PER_MENTION},
        )

    def segment_of_mention(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), np.diff(self.mention_offsets))

    def mention_counts(self) -> np.ndarray:
        """Counts the mentions, as [segment, kind]."""
        codes = self.segment_of_mention() * len(KINDS) + self.kinds
        return np.bincount(codes, minlength=len(self) * len(KINDS)).reshape(-1, len(KINDS))

    def mention_pairs(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Lists each pair of mentions of one kind: its place in `left` and `right`, and the rows of its mentions.

        A segment that is paired with itself gives each pair of its mentions once, the earlier one first.
        """
        left, right = as_indices(left), as_indices(right)
        counts = self.mention_offsets[left + 1] - self.mention_offsets[left]
        pair, first = np.arange(len(left)).repeat(counts), ranges(self.mention_offsets[left], counts)
        counts, second = self.partners(first, right[pair], self.is_itself(left, right)[pair])
        return pair.repeat(counts), first.repeat(counts), second

    def is_itself(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Tells for each pair whether its two rows hold one segment."""
        return (self.documents[left] == self.documents[right]) & (self.indices[left] == self.indices[right])

    def partners(self, mentions: np.ndarray, rows: np.ndarray, itself: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns how many of its kind each mention meets in its segment of `rows`, and their rows, end to end.

        Where that segment is the mention's own, only later mentions count.
        """
        grouped, offsets, places = self._by_kind
        groups = rows * len(KINDS) + self.kinds[mentions]
        starts = offsets[groups] + itself * (places[mentions] + 1)
        counts = offsets[groups + 1] - starts
        return counts, grouped[ranges(starts, counts)]

    @cached_property
    def _by_kind(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the mentions by segment and kind, where each group starts, and each mention's place in its group."""
        counts = self.mention_counts().ravel()
        grouped = (self.segment_of_mention() * len(KINDS) + self.kinds).argsort(kind="stable")
        places = np.empty_like(grouped)
        places[grouped] = ranges(np.zeros_like(counts), counts)
        return grouped, offsets_of(counts), places


class ScoredPairs(NamedTuple):
    """Lists mention pairs by key. Scores are whole ten-thousandths, so that rounding noise cannot decide a tie."""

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
