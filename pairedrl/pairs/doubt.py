"""Spends a topic's budget of paired passes on the segment pairs about which the reader's scores are most in doubt."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pairedrl.config import BlendSettings
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.pairs.candidates import NONE, Choice, Choose, Chosen, with_new, worth_scoring
from pairedrl.pairs.cost import TopicPlan
from pairedrl.pairs.events.likeness import likeness_of
from pairedrl.pairs.neighbours import neighbours
from pairedrl.pairs.segments import Partitions
from pairedrl.pairs.table import blended_columns, found_rows, new_rows
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.vocabulary import KINDS

_NEIGHBOURS = 16
"""Only so many count for a mention's doubt. Its further pairs would repeat these, or could not change its cluster."""
_LEAST_DOUBT = 0.05
"""A pass that settles less is not made, even if the budget has room for it."""
_DECIDING = {"passes_per_sentence", "passes_per_found_sentence", "passes_per_document", "all_pairs_up_to"}
_DECIDING |= {"worth", "event", "entity", "steepness", "light_verbs"}
"""The other settings only weigh the scores, so the same passes serve."""


def doubtful_pairs(
    table: pa.Table, asked: np.ndarray, blend: BlendSettings, score: EventScore | None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns pairs of one topic's segments, across documents. A small topic has all, and those inside a given one.

    Only the segments `asked` take part. The new among them pay for the passes, and every pair has one of those.
    A pair's doubt is the sum over its mention pairs. Under a learnt score, entities count only if they were given.
    """
    documents, is_new, is_found = table["document"].to_numpy(), new_rows(table), found_rows(table)
    if len(asked) <= blend.all_pairs_up_to:
        left, right = with_new(asked, is_new)
        kept = (documents[left] != documents[right]) | ~is_found[left]
        return left[kept], right[kept]
    paying = asked[is_new[asked]]
    if not (budget := blend.budget(len(paying), len(np.unique(documents[paying])), int(is_found[paying].sum()))):
        return NONE, NONE
    codes, doubts = [], []
    for kind in KINDS:
        likeness = likeness_of(table, kind, blend, score)
        rows = np.flatnonzero(
            np.isin(likeness.segments, asked[~is_found[asked]] if score and kind == "entity" else asked)
        )
        found = neighbours(likeness.vectors[rows], documents[likeness.segments[rows]], _NEIGHBOURS)
        left, right = (rows[side] for side in found)
        has_new = is_new[likeness.segments[right]]
        left, right = left[has_new], right[has_new]
        codes.append(likeness.segments[left] * len(table) + likeness.segments[right])
        doubts.append(likeness.doubts(left, right))
    pairs, which = np.unique(np.concatenate(codes), return_inverse=True)
    totals = np.bincount(which, np.concatenate(doubts))
    best = np.argsort(-totals, kind="stable")[:budget]
    return np.divmod(np.sort(pairs[best[totals[best] >= _LEAST_DOUBT]]), len(table))


@dataclass
class ChooseDoubtful(Choose):
    blend: BlendSettings
    score: EventScore | None
    most_mentions: int
    """A job with more of one kind in one topic will be refused, so nothing is computed for it."""
    title = "Comparing vectors"

    @property
    def columns(self) -> list[str]:
        return ["mentions", *blended_columns(has_score=bool(self.score))]

    def _choose(
        self, topic: str, table: pa.Table, counts: np.ndarray, original: np.ndarray, documents: np.ndarray
    ) -> tuple[Chosen, TopicPlan]:
        is_copy, most = original != np.arange(len(original)), int(counts.sum(axis=0).max())
        asked = np.flatnonzero(counts.any(axis=1) & ~is_copy) if most <= self.most_mentions else NONE
        left, right, mention_pairs = worth_scoring(counts, *doubtful_pairs(table, asked, self.blend, self.score))
        sizes = int(np.ptp(documents)) + 1, int((~is_copy).sum()), int(is_copy.sum()), most
        return (left, right, NONE, original), TopicPlan(topic, *sizes, True, len(left), mention_pairs)


def choose_doubtful(
    partitions: Partitions,
    blend: BlendSettings,
    score: EventScore | None,
    most_mentions: int,
    work: Location,
    executor: Executor,
) -> Choice:
    store, settings = partitions.store, blend.model_dump(include=_DECIDING)
    learnt = score and score.fingerprint
    most_mentions = min(most_mentions, max((each.mentions for each in partitions.sizes.values()), default=0))
    folder = work / f"candidates-{fingerprint(store.name, store.tag, settings, learnt, most_mentions)}"
    return ChooseDoubtful(folder, store, False, blend, score, most_mentions).choose(partitions, executor)
