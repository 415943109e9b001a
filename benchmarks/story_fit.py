"""Fits the two parts of the score for stories to labelled corpora."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import torch
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.linear_model import LogisticRegression

from benchmarks.story_corpora import UNKNOWN, Corpus
from pairedrl.topics.groups import Groups
from pairedrl.topics.score import TERM_FEATURES, StoryScore, Traits
from pairedrl.topics.signatures import days_of

_HIDDEN, _STEPS, _RATE, _DECAY = 8, 500, 0.03, 0.002
_FLATTENING = 0.6
"""Two documents are best compared by few terms. Groups average the noise away, and do better with flatter weights."""
_EMPHASIS = 2
"""Single stories and look-alikes hold few merges, which therefore weigh so much more."""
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
    lessons = [Lesson.of(each) for each in corpora if 2 < len(each.rows) <= _MOST_DOCUMENTS]
    hidden = (0.3 * torch.randn(len(TERM_FEATURES) + 1, _HIDDEN)).requires_grad_()
    output, line = (0.3 * torch.randn(_HIDDEN)).requires_grad_(), torch.tensor([2, 0, 0, 0.0], requires_grad=True)
    optimizer = torch.optim.Adam([hidden, output, line], _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.02, _STEPS)
    for number in np.random.default_rng(0).integers(len(lessons), size=_STEPS):
        lesson = lessons[number]
        cosines = lesson.cosines((torch.tanh(lesson.features @ hidden[:-1] + hidden[-1]) @ output).exp())
        logits = line[0] * (10 * cosines + 0.05).log() + line[1] + line[2] * lesson.gaps + line[3] * lesson.is_ecb
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, lesson.same, lesson.weights, reduction="sum")
        optimizer.zero_grad()
        (loss / 100 + _DECAY * (hidden[:-1].square().sum() + output.square().sum())).backward()
        optimizer.step()
        schedule.step()
    return StoryScore(*(each.detach().double().numpy() for each in (hidden, _FLATTENING * output, torch.zeros(0))))


def groups_of(corpus: Corpus, score: StoryScore) -> Groups:
    weighing = corpus.weighing(score)
    return Groups.of(weighing.vectors(weighing.shortened(corpus.rows)), days_of(corpus.rows))


def _gains(members: sparse.csr_matrix, merges: np.ndarray, stories: np.ndarray) -> np.ndarray:
    """Returns what each merge adds to the sum of all documents' B-cubed precision and recall."""
    labels = np.array([each for each in np.unique(stories) if each != UNKNOWN])
    counts = members @ (stories[:, None] == labels).astype(float)
    credit = (counts**2 * (1 / np.maximum(counts.sum(axis=1, keepdims=True), 1) + 1 / counts[-1])).sum(axis=1)
    return np.asarray(credit[len(stories) :] - credit[merges].sum(axis=1))


def _merges(corpora: Sequence[Corpus], score: StoryScore) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the features and gains of the merges that average linkage makes, until each corpus is one group."""
    for corpus in (each for each in corpora if len(each.rows) > 1):
        groups = groups_of(corpus, score)
        distances = squareform(1 - (groups.sums @ groups.sums.T).toarray().clip(max=1), checks=False)
        merges, rows = linkage(distances, "average")[:, :2].astype(int), list(np.eye(len(groups), dtype=np.float32))
        for one, other in merges:
            rows.append(rows[one] + rows[other])
        members = sparse.csr_matrix(np.array(rows))
        sums, traits = (members @ groups.sums).sorted_indices(), Traits(*(members @ each for each in groups.traits))
        nodes = Groups(sums, np.asarray(sums.power(2).sum(axis=1)).ravel(), traits)
        emphasis = _EMPHASIS if corpus.is_ecb or corpus.kind == "one story" else 1
        yield nodes.features(*merges.T), emphasis * _gains(members, merges, corpus.stories)


def fit_merging(corpora: Sequence[Corpus], score: StoryScore) -> StoryScore:
    """Learns which merges gain. One that gains or loses much weighs more."""
    features, gains = map(np.concatenate, zip(*_merges(corpora, score), strict=True))
    model = LogisticRegression(C=10, max_iter=1000).fit(features[:, 1:], gains > 0, np.abs(gains) ** 0.75)
    return replace(score, merging=np.append(model.intercept_, model.coef_))


def fitted(corpora: Sequence[Corpus]) -> StoryScore:
    return fit_merging(corpora, _fit_terms(corpora))
