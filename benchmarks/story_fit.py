"""Fits the two parts of the score for stories to labelled corpora."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import torch
from sklearn.linear_model import LogisticRegression

from benchmarks.story_corpora import UNKNOWN, Corpus
from pairedrl.config import TopicSettings
from pairedrl.text.vectors import best_of_each
from pairedrl.topics.groups import Groups
from pairedrl.topics.score import MERGE_FEATURES, TERM_FEATURES, StoryScore
from pairedrl.topics.signatures import days_of
from pairedrl.topics.stories import find_stories

_HIDDEN, _STEPS, _RATE, _DECAY = 12, 800, 0.03, 0.001
_FLATTENING = 0.6
"""Two documents are best compared by few terms. Groups average the noise away, and do better with flatter weights."""
_EMPHASIS = 2
"""Single stories and look-alikes hold few merges, which therefore weigh so much more."""
_AVERAGE_LINKAGE = {"bias": 10.0, "cosine": 4.0, "days_apart": -0.5}
_ROUNDS, _LENIENT = 2, 0.05
_MOST_DOCUMENTS = 300
"""A larger corpus teaches only the merging, since a step compares all its pairs."""
_UNFITTED = StoryScore(np.zeros(0), np.zeros(0), np.zeros(0))


class Lesson(NamedTuple):
    """Holds one corpus as tensors. The first three have a row for each term of each document."""

    features: torch.Tensor
    documents: torch.Tensor
    columns: torch.Tensor
    """The terms that only one document has share column 0, which no cosine reads."""
    gaps: torch.Tensor
    same: torch.Tensor
    weights: torch.Tensor
    is_ecb: bool

    @classmethod
    def of(cls, corpus: Corpus) -> "Lesson":
        """A document's pairs inside its story weigh 1 together, and so do those outside it."""
        is_known = corpus.stories != UNKNOWN
        rows, stories = corpus.rows.filter(is_known), corpus.stories[is_known]
        _, which, counts = np.unique(pc.list_flatten(rows["terms"]), return_inverse=True, return_counts=True)
        columns = (np.cumsum(counts > 1) * (counts > 1))[which]
        same, days = stories[:, None] == stories, days_of(rows)
        sizes = same.sum(axis=1)
        weights = np.where(same, 1 / sizes, 3 / np.maximum(len(rows) - sizes, 1)) * (1 - np.eye(len(rows)))
        gaps = np.log1p(np.nan_to_num(np.abs(days[:, None] - days)))
        features, *pairs = (
            torch.tensor(each, dtype=torch.float32)
            for each in (corpus.weighing(_UNFITTED).features(rows), gaps, same, weights)
        )
        documents = np.arange(len(rows)).repeat(pc.list_value_length(rows["terms"]))
        return cls(features, torch.tensor(documents), torch.tensor(columns), *pairs, corpus.is_ecb)

    def cosines(self, weights: torch.Tensor) -> torch.Tensor:
        size, width = len(self.same), int(self.columns.max()) + 1
        lengths = torch.zeros(size).index_add(0, self.documents, weights**2).sqrt()
        cells = torch.zeros(size * width).index_add(0, self.documents * width + self.columns, weights)
        vectors = cells.view(size, width)[:, 1:]
        return vectors @ vectors.T / lengths / lengths[:, None]


def _fit_terms(corpora: Sequence[Corpus]) -> StoryScore:
    """Learns the weights under which the cosine of two documents best tells whether they share a story."""
    torch.manual_seed(0)
    lessons = [Lesson.of(each) for each in corpora if len(each.rows) <= _MOST_DOCUMENTS]
    hidden = (0.3 * torch.randn(len(TERM_FEATURES) + 1, _HIDDEN)).requires_grad_()
    output, line = (0.3 * torch.randn(_HIDDEN)).requires_grad_(), torch.tensor([2, 0, 0, 0.0], requires_grad=True)
    optimizer = torch.optim.Adam([hidden, output, line], _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.02, _STEPS)
    for number in np.random.default_rng(0).integers(len(lessons), size=_STEPS):
        lesson = lessons[number]
        cosines = lesson.cosines((torch.tanh(lesson.features @ hidden[:-1] + hidden[-1]) @ output).exp())
        logits = line[0] * (10 * cosines + 0.05).log() + line[1] + line[2] * lesson.gaps + line[3] * lesson.is_ecb
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, lesson.same, lesson.weights, reduction="sum"
        )
        optimizer.zero_grad()
        (loss / 100 + _DECAY * (hidden[:-1].square().sum() + output.square().sum())).backward()
        optimizer.step()
        schedule.step()
    return StoryScore(*(each.detach().double().numpy() for each in (hidden, _FLATTENING * output, torch.zeros(0))))


def groups_of(corpus: Corpus, score: StoryScore) -> Groups:
    weighing = corpus.weighing(score)
    return Groups.of(weighing.shortened(corpus.rows), weighing)


def _credit(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Sums the B-cubed precision and recall of each group's documents, from how many it has of each story."""
    return np.asarray((counts**2 * (1 / np.maximum(counts.sum(axis=1, keepdims=True), 1) + 1 / totals)).sum(axis=1))


@dataclass(frozen=True)
class Watched(Groups):
    """Notes the features of each merge that the linkage makes, and what the labels say that it gains."""

    counts: np.ndarray
    """It has a row for each group and a column for each labelled story."""
    examples: list[tuple[np.ndarray, np.ndarray]]

    def merged(self, labels: np.ndarray) -> tuple["Watched", np.ndarray]:
        largest = best_of_each(labels, self.traits.documents, 1)
        hosts, totals = largest[np.searchsorted(labels[largest], labels)], self.counts.sum(axis=0)
        is_labelled = self.counts.any(axis=1)
        guests = np.flatnonzero((hosts != np.arange(len(self))) & is_labelled & is_labelled[hosts])
        ones, others = self.counts[hosts[guests]], self.counts[guests]
        gains = _credit(ones + others, totals) - _credit(ones, totals) - _credit(others, totals)
        self.examples.append((self.features(hosts[guests], guests), gains))
        groups, numbers = super().merged(labels)
        np.add.at(counts := np.zeros((len(groups), len(totals))), numbers, self.counts)
        return Watched(groups.sums, groups.squares, groups.traits, self.focus, counts, self.examples), numbers


def _examples(corpus: Corpus, groups: Groups, score: StoryScore) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the merges of a linkage that goes further than the score would, so that wrong ones are among them."""
    counts = corpus.stories[:, None] == np.unique(corpus.stories[corpus.stories != UNKNOWN])
    watched = Watched(groups.sums, groups.squares, groups.traits, groups.focus, counts.astype(float), [])
    find_stories(watched, score, TopicSettings(similarity=_LENIENT))
    emphasis = _EMPHASIS if corpus.is_ecb or corpus.kind.startswith("one ") else 1
    return ((features, emphasis * gains) for features, gains in watched.examples)


def _fit_merging(corpora: Sequence[Corpus], score: StoryScore) -> StoryScore:
    """Learns which merges gain, from those of plain average linkage and then from its own. Large gains weigh more."""
    score = replace(score, merging=np.array([_AVERAGE_LINKAGE.get(name, 0) for name in MERGE_FEATURES]))
    grouped, examples = [(each, groups_of(each, score)) for each in corpora], []
    for _ in range(_ROUNDS):
        examples += [example for corpus, groups in grouped for example in _examples(corpus, groups, score)]
        features, gains = map(np.concatenate, zip(*examples, strict=True))
        model = LogisticRegression(C=10, solver="newton-cholesky").fit(
            features[:, 1:], gains > 0, np.abs(gains) ** 0.75
        )
        score = replace(score, merging=np.append(model.intercept_, model.coef_))
    return score


def fitted(corpora: Sequence[Corpus]) -> StoryScore:
    corpora = [each for each in corpora if (each.stories != UNKNOWN).sum() > 2]
    return _fit_merging(corpora, _fit_terms(corpora))
