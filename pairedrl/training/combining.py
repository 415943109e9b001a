"""Learns from dev's passes how the paired logit is best combined with the reader's, and where a pass is worth most."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from pairedrl.clusters.blend import Topic
from pairedrl.config import BlendSettings, Combination, Worth
from pairedrl.pairs.combined import Combined
from pairedrl.pairs.events.likeness import likeness_of
from pairedrl.pairs.table import to_segments
from pairedrl.training.known import GoldLabels, Sheets, known_pairs, weights_of
from pairedrl.vocabulary import KINDS, Kind

_PRIOR = 5.0
"""Each weight is drawn towards its default with this precision, so that a small dev set moves it little."""
CAUTION = 0.35
"""The bias is lowered by this. Fitted chances alone make clusters too large, on sheets and on ECB+ alike."""
_MOVE = 0.3
"""Moves are counted in this unit, in which their squares vary about as much as counts do."""
_LEAST_POWER, _DIGITS = 0.25, 2
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Judged(NamedTuple):
    """Lists pairs of mentions that have had a pass, and of which the labels speak."""

    evidence: np.ndarray
    """It has the two logits of each pair."""
    sizes: np.ndarray
    """It has the size of a linked pair's cluster, and 0 for any other pair."""


def _fit(inputs: np.ndarray, start: np.ndarray, loss: Loss, least: float) -> np.ndarray:
    """Fits two weights of at least `least`, and a bias. `loss` takes the weighted sums, and also gives its slopes."""

    def total(values: np.ndarray) -> tuple[float, np.ndarray]:
        (summed, slopes), moved = loss(inputs @ values), values - start
        return summed + _PRIOR * moved @ moved / 2, slopes @ inputs + _PRIOR * moved

    return np.asarray(minimize(total, start, jac=True, bounds=[(least, None), (least, None), (None, None)]).x)


def fit_combination(judged: Sequence[Judged]) -> Combination:
    """Fits a logistic regression. Pairs weigh as they do for the learnt score, so both give chances on one scale."""
    evidence, sizes = map(np.concatenate, zip(*judged, strict=True))
    default, linked, weights = Combination(), sizes > 0, weights_of(sizes)
    inputs = np.column_stack([evidence, np.ones(len(sizes))])

    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        return weights @ (np.logaddexp(0, logits) - linked * logits), weights * (expit(logits) - linked)

    best = _fit(inputs, np.array([default.own, default.paired, default.bias + CAUTION]), loss, 0) - [0, 0, CAUTION]
    own, paired, bias = best.round(_DIGITS).tolist()
    return Combination(own=own, paired=paired, bias=bias)


def fit_worth(judged: Sequence[Judged], combination: Combination) -> Worth:
    """Fits the square of how far a pass moves a pair's chance, by a Poisson regression on the chance before."""
    evidence = np.concatenate([each.evidence for each in judged])
    own = evidence[:, 0]
    moved = ((expit(evidence @ [combination.own, combination.paired] + combination.bias) - expit(own)) / _MOVE) ** 2
    inputs, start = np.column_stack([log_expit(own), log_expit(-own), np.ones(len(own))]), np.array([1.0, 1, 0])

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        return (np.exp(logs) - moved * logs).sum(), np.exp(logs) - moved

    rise, fall, _ = _fit(inputs, start, loss, _LEAST_POWER).round(_DIGITS).tolist()
    return Worth(rise=rise, fall=fall)


def _judged(topic: Topic, kind: Kind, sheets: Sheets) -> Iterator[tuple[str, Judged]]:
    """Yields a topic's passes, under the key of the combination that applies to them."""
    if not isinstance(likeness := likeness_of(topic.table, kind, topic.blend, topic.score), Combined):
        return
    voters = (np.cumsum(topic.members.votes) - 1)[likeness.places]
    labels = GoldLabels(*(each[voters] for each in GoldLabels.of_segments(to_segments(topic.table), sheets)))
    left, right, scores = topic.among(likeness.places, topic.paired)
    for key, applies in likeness.sorts(left, right).items():
        if (rows := applies & known_pairs(labels, left, right)).any():
            ones, others = left[rows], right[rows]
            yield key, Judged(likeness.evidence(ones, others, scores[rows]), labels.linked_sizes(ones, others))


def learn_blend(topics: Sequence[Topic], blend: BlendSettings, sheets: Sheets) -> BlendSettings:
    """Fits each combination of which these topics have passes, and the worth. It leaves what is not at its default."""
    judged = defaultdict(list)
    for topic, kind in product(topics, KINDS):
        for key, each in _judged(topic, kind, sheets):
            judged[key].append(each)
    unset = (key for key in judged if getattr(blend, key) == Combination())
    blend = blend.model_copy(update={key: fit_combination(judged[key]) for key in unset})
    if "found_events" in judged and blend.worth == Worth():
        return blend.model_copy(update={"worth": fit_worth(judged["found_events"], blend.found_events)})
    return blend
