"""Defines the head that gives events their details, over the words of a finished reader.

It reads a sentence once for each event and each time expression in it, as the head for roles does. From that come the
event's status and rank, its choice of a date, and the role of each entity of the sentence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pairedrl.model.linear import Gelu
from pairedrl.model.questions import BASES, DIRECTIONS, FEATURES, HINTS, OWN_CHOICES, TIMES
from pairedrl.model.reader import NEVER
from pairedrl.model.reader_arrays import Offers, Questions, Tokens
from pairedrl.model.roles import PredicateReader
from pairedrl.model.segments import offsets_of, ranges
from pairedrl.model.transfer import Movable, upload
from pairedrl.vocabulary import EVENT_ROLES, MENTION_STATUSES, RANKS

_PAIRS_A_PIECE = 1 << 15


def _joined(arrays: Sequence[np.ndarray], starts: np.ndarray | None = None) -> np.ndarray:
    shifted = arrays if starts is None else [each + at for each, at in zip(arrays, starts, strict=False)]
    return np.concatenate(shifted, dtype=np.int64)


@dataclass
class Choices(Movable):
    """Holds the `Offers` of a batch."""

    askers: Tensor
    offered: Tensor
    slots: Tensor
    features: Tensor
    probes: Tensor
    """Per pair: its row among the states of `Scene.probes`, counted from 1. It is 0 across sentences."""


@dataclass
class Scene(Movable):
    """Holds the `Questions` of a batch, as if its documents lay end to end. A predicate is an event or a time."""

    predicates: np.ndarray
    sentences: np.ndarray
    """Per predicate: the first word and the stop of its sentence."""
    probes: np.ndarray
    """[2, probe]: a predicate, and a word of its sentence whose state is wanted. Their own words come first."""
    hints: Tensor
    entities: Tensor
    events: int
    actors: Choices
    dates: Choices
    bases: Choices

    @classmethod
    def of(cls, documents: Sequence[Tokens], questions: Sequence[Questions]) -> "Scene":
        hints, *listed, actors, dates, bases = zip(*questions, strict=True)
        words, *starts = (offsets_of(np.array(list(map(len, each)))) for each in (hints, *listed))
        events, entities, times = (_joined(each, words) for each in listed)
        predicates = np.append(events, times)
        probes = [np.stack([np.arange(len(predicates)), predicates])]

        def choices(offers: Sequence[Offers], asking: np.ndarray, offering: np.ndarray, places: np.ndarray) -> Choices:
            *columns, near = map(_joined, zip(*offers, strict=True), (asking, offering, None, None, None))
            near *= len(places) > 0
            numbers = near * (near.cumsum() + sum(each.shape[1] for each in probes))
            probes.append(np.stack([columns[0][near > 0], places[columns[1][near > 0]]]))
            return Choices(*map(torch.from_numpy, (*columns, numbers)))

        offers = (
            choices(actors, starts[0], starts[1], entities),
            choices(dates, starts[0], starts[2], times),
            choices(bases, starts[2], starts[2], times[:0]),
        )
        sentences = _joined([each.sentences for each in documents], words)[predicates]
        tensors = map(torch.from_numpy, (_joined(hints)[predicates], entities))
        return cls(predicates, sentences, np.hstack(probes), next(tensors), next(tensors), len(events), *offers)


class Logits(NamedTuple):
    """Holds the logits of `Details`."""

    statuses: Tensor
    ranks: Tensor
    dates: Tensor
    ways: Tensor
    roles: Tensor


def _mlp(width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Gelu(), nn.Linear(width, width), Gelu(), nn.Linear(width, outputs))


def _present(numbers: Tensor, count: int, like: Tensor) -> Tensor:
    return like.new_zeros(len(numbers), count).scatter_(1, numbers, 1.0)


class _Chooser(nn.Module):
    """Gives some logits for each offer."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.asker, self.offered = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width)
        self.mixing, self.output = nn.Linear(2 * width + FEATURES, width), _mlp(width, outputs)

    def forward(self, askers: Tensor, offered: Tensor, probed: Tensor, choices: Choices) -> Tensor:
        askers, offered, logits = self.asker(askers), self.offered(offered), []
        columns = choices.askers, choices.offered, choices.probes, choices.features
        for ones, others, probes, numbers in zip(*(each.split(_PAIRS_A_PIECE) for each in columns), strict=True):
            asker, asker_factor = askers.index_select(0, ones).chunk(2, 1)
            offer, offer_factor = offered.index_select(0, others).chunk(2, 1)
            pair = asker_factor * offer_factor, probed.index_select(0, probes), _present(numbers, FEATURES, askers)
            logits.append(self.output(asker + offer + self.mixing(torch.cat(pair, 1))))
        return torch.cat(logits).float()


def _in_slots(own: Tensor, offers: Tensor, choices: Choices, slots: int) -> Tensor:
    grid = own.new_full((len(own), slots, offers.shape[1]), NEVER).index_put((choices.askers, choices.slots), offers)
    return torch.cat([own, grid.flatten(1)], 1)


class DetailHead(nn.Module):
    def __init__(self, encoder_width: int, width: int, layers: int) -> None:
        super().__init__()
        self.reader, self.dropout = PredicateReader(encoder_width, width, layers), nn.Dropout(0.0)
        self.word, self.sentence, self.entity = (nn.Linear(encoder_width, width) for _ in range(3))
        self.read, self.hints, self.norm = nn.Linear(width, width), nn.Linear(HINTS, width), nn.LayerNorm(width)
        self._sizes = [len(MENTION_STATUSES), len(RANKS), OWN_CHOICES]
        self.own, self.way = _mlp(width, sum(self._sizes)), _mlp(width, DIRECTIONS)
        self.date, self.base = _Chooser(width, 1), _Chooser(width, DIRECTIONS)
        self.role = _Chooser(width, 1 + len(EVENT_ROLES))

    def _probed(self, layers: Tensor, scene: Scene, cells: int) -> Tensor:
        """Returns a row of zeros, and then the state at each probe."""
        (asking, words), found, order = scene.probes, [self.read.weight.new_zeros(1, self.read.in_features)], [[-1]]
        places = np.empty(len(scene.predicates), np.int64)
        for rows, inputs, asked in self.reader.batches(layers, scene.predicates, scene.sentences, cells):
            states, ours = self.reader.states(inputs, asked), np.flatnonzero(np.isin(asking, rows))
            places[rows] = np.arange(len(rows)) * states.shape[1] - scene.sentences[rows, 0]
            wanted = upload(torch.from_numpy(places[asking[ours]] + words[ours]), layers.device)
            found.append(states.flatten(0, 1).index_select(0, wanted))
            order.append(ours.tolist())
        return torch.cat(found)[upload(torch.from_numpy(np.concatenate(order).argsort()), layers.device)]

    def _predicates(self, layers: Tensor, own: Tensor, scene: Scene) -> Tensor:
        starts, firsts, which = np.unique(scene.sentences[:, 0], return_index=True, return_inverse=True)
        lengths = scene.sentences[firsts, 1] - starts
        columns = ranges(starts, lengths), offsets_of(lengths)[:-1], which, scene.predicates
        words, offsets, sentences, anchors = (upload(torch.from_numpy(each), layers.device) for each in columns)
        means = self.sentence(self.dropout(functional.embedding_bag(words, layers, offsets)))
        rows = self.word(self.dropout(layers[anchors])) + means.index_select(0, sentences)
        return self.norm(rows + self.read(own) + self.hints(_present(scene.hints, HINTS, rows)))

    def forward(self, layers: Tensor, scene: Scene, cells: int) -> Logits:
        """Takes `Words.layers`. Its sentences are read about so many `cells` at once."""
        layers = layers.to(self.read.weight.dtype)
        probed = self._probed(layers, scene, cells)
        rows = self._predicates(layers, probed[1 : 1 + len(scene.predicates)], scene)
        events, times = rows[: scene.events], rows[scene.events :]
        statuses, ranks, dates = self.own(events).float().split(self._sizes, 1)
        return Logits(
            statuses,
            ranks,
            _in_slots(dates, self.date(events, times, probed, scene.dates), scene.dates, TIMES),
            _in_slots(self.way(times).float(), self.base(times, times, probed, scene.bases), scene.bases, BASES),
            self.role(events, self.entity(self.dropout(layers[scene.entities])), probed, scene.actors),
        )
