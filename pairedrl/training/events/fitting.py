"""Fits the learnt score, and chooses its cut by clustering each story with a score that has not seen it."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logit
from torch import nn

from pairedrl.clusters.blend import topics_of
from pairedrl.config import BlendSettings
from pairedrl.errors import InputError
from pairedrl.evaluation.links import Links, count_links
from pairedrl.evaluation.metrics import score_labels
from pairedrl.mentions.reader.event_score import EventScore, Layer
from pairedrl.model.segments import ScoredPairs
from pairedrl.training.events.examples import Story
from pairedrl.training.known import UNLABELLED, weights_of

FOLDS = 3
_WIDTHS, _EPOCHS, _BATCH, _FEWEST_STEPS, _RATE = (48, 24), 3, 1024, 1000, 5e-3
_LEAST_SCALE = 0.03
_CHANCES = 0.16, 0.21, 0.26, 0.32, 0.4
"""The cut is the best of these."""
_RECALL = 0.75
"""This is the beta of the F score that chooses the cut. It is under 1, since a wrong link does the greater harm."""
_DIGITS = 4


class Pairs(NamedTuple):
    names: list[str]
    features: np.ndarray
    sizes: np.ndarray
    """It has the size of a linked pair's event, and 0 for any other pair."""

    @classmethod
    def of(cls, stories: Sequence[Story], seed: int) -> "list[Pairs]":
        drawn = filter(None, (each.pairs(np.random.default_rng(seed)) for each in stories))
        return [cls(list(found), np.stack(list(found.values()), 1, dtype=np.float32), sizes) for found, sizes in drawn]


def _rounded(values: torch.Tensor) -> list:
    return list(values.detach().double().round(decimals=_DIGITS).tolist())


def fit_network(
    names: Sequence[str], features: np.ndarray, targets: np.ndarray, weights: np.ndarray, widths: Sequence[int]
) -> EventScore:
    """Fits a score with hidden layers of these widths to targets from 0 to 1. Its cut is 0."""
    inputs, wanted, counted = (torch.from_numpy(each).float() for each in (features, targets, weights))
    means = inputs.mean(0).round(decimals=_DIGITS)
    scales = (inputs.std(0, correction=0) + _LEAST_SCALE).round(decimals=_DIGITS)
    inputs = (inputs - means) / scales
    torch.manual_seed(0)
    layers = [nn.Linear(*each) for each in pairwise([inputs.shape[1], *widths, 1])]
    network = nn.Sequential(*(each for layer in layers for each in (layer, nn.ReLU())))[:-1]
    epochs = max(_EPOCHS, _FEWEST_STEPS * _BATCH // max(len(inputs), _BATCH))
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(inputs)).split(_BATCH)]
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, fused=True)
    for step, rows in enumerate(batches):
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / len(batches))
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(
            network(inputs[rows])[:, 0], wanted[rows], counted[rows]
        ).backward()
        optimizer.step()
    return EventScore(
        features=dict(zip(names, zip(_rounded(means), _rounded(scales), strict=True), strict=True)),
        layers=[Layer(weights=_rounded(each.weight), biases=_rounded(each.bias)) for each in layers],
        cut=0,
    )


def fit(pairs: Sequence[Pairs]) -> EventScore:
    if not any(each.sizes.any() for each in pairs):
        raise InputError("--train: too few stories have linked events that the reader finds; label more sheets")
    features, sizes = map(np.concatenate, list(zip(*pairs, strict=True))[1:])
    return fit_network(pairs[0].names, features, sizes > 0, weights_of(sizes), _WIDTHS)


def clusters_of(story: Story, score: EventScore) -> np.ndarray:
    """Clusters a story as `resolve` would without a paired pass. It returns a number for each labelled row."""
    [topic] = topics_of(story.segments, np.arange(len(story.segments)), ScoredPairs.join([]), BlendSettings(), score)
    return topic.link("event", 0.5)[0][topic.members.votes]


def _figures(stories: Sequence[Story], clusters: Sequence[np.ndarray]) -> dict[str, float]:
    """Scores the links of the sheets, or of all stories if none is one. Fully labelled ones also get a CoNLL F1."""
    counts, keys, responses, only_sheets = [], [], [], any(each.is_sheet for each in stories)
    for number, (story, response) in enumerate(zip(stories, clusters, strict=True)):
        known = story.labels.sheets != UNLABELLED
        key, response, documents = story.key[known], response[known], story.labels.documents[known]
        if story.is_sheet or not only_sheets:
            counts.append(count_links(key, response, documents, np.zeros_like(key)))
        if not story.is_sheet:
            keys.append(key * len(stories) + number)
            responses.append(response * len(stories) + number)
    links = Links(*map(np.concatenate, zip(*counts, strict=True))).metric
    figures = {"precision": links.precision, "recall": links.recall, "f1": links.f1}
    if keys:
        figures["conll_f1"] = score_labels(np.concatenate(keys), np.concatenate(responses)).conll_f1
    return {name: round(float(each), _DIGITS) for name, each in figures.items()}


def _worth(figures: dict[str, float]) -> float:
    precision, recall = figures["precision"], figures["recall"]
    return precision * recall / max(_RECALL**2 * precision + recall, 1e-9)


def fit_with_cut(
    stories: Sequence[Sequence[Story]], say: Callable[[float, dict[str, float]], None]
) -> tuple[EventScore, dict[str, float]]:
    """Takes each story with its variants. Returns the score of them all, and the cross-validated figures of its cut."""
    pairs = [Pairs.of(each, number) for number, each in enumerate(stories)]
    folds = [fit([one for at, each in enumerate(pairs) if at % FOLDS != fold for one in each]) for fold in range(FOLDS)]
    plain, curve = [each[0] for each in stories], {}
    for chance in _CHANCES:
        cut = round(float(logit(chance)), _DIGITS)
        scores = [each.model_copy(update={"cut": cut}) for each in folds]
        curve[cut] = _figures(plain, [clusters_of(each, scores[at % FOLDS]) for at, each in enumerate(plain)])
        say(chance, curve[cut])
    best = max(curve, key=lambda cut: _worth(curve[cut]))
    return fit([one for each in pairs for one in each]).model_copy(update={"cut": best}), curve[best]
