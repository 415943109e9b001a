"""Computes the vector score, which says from the reader's output whether two mentions corefer, with no encoder pass.

Its logit rises in a straight line with a weighted sum of four cosines: between the mentions' own vectors, their
chains', their documents' and their chains' words. Laid side by side, these are one vector for each mention, and the
sum is one dot product. So an index can search it, and the mean over all pairs of two clusters is the dot product of
their means. A score depends on its two documents alone.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

from pairedrl.config import BlendSettings
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.pairs.neighbours import dots, membership, whole_numbers
from pairedrl.pairs.table import chains_of, vectors_of
from pairedrl.text.english.stop_words import MENTION_STOP_WORDS
from pairedrl.text.lemmas import head_lemma
from pairedrl.text.words import split_words, word_set
from pairedrl.vocabulary import KINDS, Kind

_WORD_BYTES = 16
_LIGHT_VERBS = word_set("say tell add state report accord note ask write comment explain be have")
"""Two reports of one story each have a dozen of these, and they are seldom the same event."""
_SUREST_LOGIT = 5.0
_DAMPING = 0.5
_HUMILITY = 0.6
"""The logit is scaled by this for the doubt, since the vector score is surer than it has reason to be."""


def mean_shift(shifts: np.ndarray, asked: np.ndarray | int, pairs: np.ndarray | int) -> np.ndarray:
    """Returns how far the mean of so many pairs moves, given the sum of the shifts of those that were asked.

    One paired score counts for less than many, and for less between large clusters than between small ones.
    """
    return np.asarray(shifts / (asked + _DAMPING * np.sqrt(pairs)))


def _unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9))


def _pooled(groups: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the direction of each group's sum, and each row's group."""
    which = np.unique(groups, return_inverse=True)[1]
    return _unit(membership(which) @ rows), which


@lru_cache(1 << 14)
def _signs(word: str) -> np.ndarray:
    hashed = hashlib.blake2b(word.encode(), digest_size=_WORD_BYTES).digest()
    return 2 * np.unpackbits(np.frombuffer(hashed, np.uint8)).astype(np.float32) - 1


@lru_cache(1 << 14)
def _wording(text: str) -> np.ndarray:
    """Returns the sum of a text's words, each hashed to a row of signs."""
    words = {word.form.lower() for word in split_words(text) if word.form[0].isalnum()} - MENTION_STOP_WORDS
    return sum(map(_signs, words), np.zeros(8 * _WORD_BYTES, np.float32))


@dataclass(frozen=True)
class Likeness:
    """Holds the vectors of the mentions of one kind that have a vote, in some whole documents."""

    kind: Kind
    blend: BlendSettings
    places: np.ndarray
    """These are their rows among all that the column `mentions` lists."""
    segments: np.ndarray
    chains: np.ndarray
    vectors: np.ndarray
    """These hold whole numbers, as `neighbours` takes them."""

    @classmethod
    def of(cls, table: pa.Table, kind: Kind, blend: BlendSettings) -> "Likeness":
        lists = table["mentions"].combine_chunks()
        mentions, vectors, weights = lists.flatten(), vectors_of(table).astype(np.float32), blend.of(kind)
        voters = np.flatnonzero(mentions.field("votes").to_numpy(zero_copy_only=False))
        segments = pc.list_parent_indices(lists).to_numpy()[voters]
        ours = mentions.field("kind").to_numpy()[voters] == KINDS.index(kind)
        chosen = voters[ours]
        if not len(chosen):
            return cls(kind, blend, chosen, chosen, chosen, vectors[ours])
        chains = chains_of(mentions)[chosen]
        texts = mentions.field("text").take(chosen).to_pylist()
        light = [kind == "event" and head_lemma(text, (0, len(text))) in _LIGHT_VERBS for text in texts]
        documents, document_of = _pooled(table["document"].to_numpy()[segments], vectors)
        parts = [
            (weights.own, _unit(vectors[ours]), np.arange(len(chosen))),
            (weights.chain, *_pooled(chains, vectors[ours])),
            (weights.document, documents, document_of[ours]),
            (weights.words, *_pooled(chains, _unit(np.array(list(map(_wording, texts)))))),
        ]
        lengths = np.where(light, blend.light_verbs, 1).astype(np.float32)[:, None]
        total = sum(weight for weight, _, _ in parts)
        columns = [whole_numbers(rows[of] * lengths * (weight / total) ** 0.5) for weight, rows, of in parts if weight]
        return cls(kind, blend, chosen, segments[ours], chains, np.concatenate(columns, axis=1))

    def logit_of(self, products: np.ndarray) -> np.ndarray:
        """Turns dot products, or a mean of some, into logits."""
        return self.blend.steepness * (products - self.blend.of(self.kind).middle)

    def product_of(self, logit: float) -> float:
        return logit / self.blend.steepness + self.blend.of(self.kind).middle

    def without(self, rows: np.ndarray) -> Self:
        kept = ~np.isin(self.places, rows) if len(rows) else slice(None)
        columns = {name: getattr(self, name)[kept] for name in ("places", "segments", "chains", "vectors")}
        return replace(self, **columns)

    def logits(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.logit_of(dots(self.vectors, left, right))

    def doubts(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Returns what a pass would be worth to each pair."""
        chances = expit(_HUMILITY * self.logits(left, right))
        return np.asarray(chances * (1 - chances))

    def shifts(self, left: np.ndarray, right: np.ndarray, paired: np.ndarray) -> np.ndarray:
        """Returns how far the paired encoder's stored scores of these pairs pull their logits."""
        theirs = logit(paired / SCORE_SCALE).clip(-_SUREST_LOGIT, _SUREST_LOGIT) * self.blend.paired_scale
        return np.asarray(self.blend.paired_weight * (theirs - self.logits(left, right)))

    def blended(self, left: np.ndarray, right: np.ndarray, paired: np.ndarray) -> np.ndarray:
        """Returns the logits of these pairs, each moved by its paired score."""
        return np.asarray(self.logits(left, right) + mean_shift(self.shifts(left, right, paired), 1, 1))
