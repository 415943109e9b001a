"""Defines the head that says all that is known of an event, over the words of a finished reader.

A few layers of its own read the words again. From those come each event's vector, chain, status, rank and date, and
the roles that the entities of its sentence have in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pairedrl.model.grid import Grid
from pairedrl.model.linear import use_onednn
from pairedrl.model.questions import BASES, DIRECTIONS, FEATURES, HINTS, OWN_CHOICES, TIMES
from pairedrl.model.reader import NEVER, TAPS, Anchors, LinkHead, Pairs, Words, running_totals
from pairedrl.model.reader_arrays import Offers, Questions, Tokens
from pairedrl.model.segments import offsets_of
from pairedrl.model.transfer import Movable
from pairedrl.model.word_layers import WordLayers
from pairedrl.vocabulary import EVENT_ROLES, MENTION_STATUSES, RANKS

_VIEWS = 7 + TAPS
"""An event's surroundings are so many vectors of the encoder's width."""
_PAIRS_A_PIECE = 1 << 15
_REACH, _FADING = 12, 4
"""So many words on each side are near an anchor. Their weight falls by a factor of e within the second number."""


def _sentence_means(rows: Tensor, sentences: Tensor) -> Tensor:
    totals = running_totals(rows)
    return ((totals[sentences[:, 1]] - totals[sentences[:, 0]]) / sentences.diff()).float()


def _near_means(rows: Tensor, anchors: Anchors) -> Tensor:
    steps = torch.arange(-_REACH, _REACH + 1, device=rows.device)
    places = anchors.words[:, None] + steps
    inside = (places >= anchors.sentences[:, :1]) & (places < anchors.sentences[:, 1:]) & (steps != 0)
    weights = inside * (-steps.abs() / _FADING).exp()
    return functional.embedding_bag(
        places.clamp(0, len(rows) - 1), rows.float(), mode="sum", per_sample_weights=weights
    )


def _surroundings(words: Words, anchors: Anchors) -> Tensor:
    """Returns [mention, _VIEWS * hidden]: what the reader made of its anchor, the words near it and its sentence."""
    layers = words.layers.chunk(TAPS, 1)
    views = [each[anchors.words].float() for each in (words.states, words.static, *layers)]
    views += [_near_means(each, anchors) for each in (words.static, layers[1])]
    views += [_sentence_means(each, anchors.sentences) for each in (words.static, layers[0], words.states)]
    return functional.layer_norm(torch.stack(views, 1), views[0].shape[1:]).flatten(1)


def _joined(arrays: Sequence[np.ndarray], starts: np.ndarray | None = None) -> Tensor:
    shifted = arrays if starts is None else [each + at for each, at in zip(arrays, starts, strict=False)]
    return torch.from_numpy(np.concatenate(shifted, dtype=np.int64))


@dataclass
class Choices(Movable):
    """Holds the `Offers` of a batch."""

    askers: Tensor
    offered: Tensor
    slots: Tensor
    features: Tensor

    @classmethod
    def of(cls, offers: Sequence[Offers], askers: np.ndarray, offered: np.ndarray) -> "Choices":
        """The two arrays say where each document's rows start."""
        return cls(*map(_joined, zip(*offers, strict=True), (askers, offered, None, None)))


@dataclass
class Scene(Movable):
    """Holds the `Questions` of a batch, as if its documents lay end to end."""

    windows: Grid
    hints: Tensor
    events: Anchors
    entities: Tensor
    times: Tensor
    actors: Choices
    dates: Choices
    bases: Choices

    @classmethod
    def of(cls, documents: Sequence[Tokens], questions: Sequence[Questions]) -> "Scene":
        hints, anchored, entities, times, actors, dates, bases = zip(*questions, strict=True)
        words, of_events, of_entities, of_times = (
            offsets_of(np.array(list(map(len, each))))
            for each in (hints, [each.words for each in anchored], entities, times)
        )
        counts = np.concatenate([each.word_counts for each in documents])
        return cls(
            Grid.of_batches(counts, np.array([0, len(counts)]))[0],
            _joined(hints),
            Anchors.of(documents, anchored),
            _joined(entities, words),
            _joined(times, words),
            Choices.of(actors, of_events, of_entities),
            Choices.of(dates, of_events, of_times),
            Choices.of(bases, of_times, of_times),
        )


class Logits(NamedTuple):
    """Holds the logits of `Details`."""

    statuses: Tensor
    ranks: Tensor
    dates: Tensor
    ways: Tensor
    roles: Tensor


class Said(NamedTuple):
    """Holds all that the head says of a batch, as training needs it."""

    vectors: Tensor
    nothing: Tensor
    links: Tensor
    details: Logits


class _Chooser(nn.Module):
    """Gives some logits for each offer."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.asker, self.offered = nn.Linear(width, width), nn.Linear(width, width)
        self.features = nn.Linear(FEATURES, width // 2)
        self.product = nn.Linear(width // 2, width // 2)
        self.output = nn.Sequential(nn.Linear(width // 2, width // 2), nn.GELU(), nn.Linear(width // 2, outputs))

    def _logits(self, askers: Tensor, offered: Tensor, numbers: Tensor) -> Tensor:
        (asker, asker_factor), (offer, offer_factor) = askers.chunk(2, 1), offered.chunk(2, 1)
        features = self.features(askers.new_zeros(len(numbers), FEATURES).scatter_(1, numbers, 1.0))
        return self.output(functional.gelu(asker + offer + self.product(asker_factor * offer_factor) + features))

    def forward(self, askers: Tensor, offered: Tensor, choices: Choices) -> Tensor:
        askers, offered = self.asker(askers), self.offered(offered)
        pieces = (each.split(_PAIRS_A_PIECE) for each in (choices.askers, choices.offered, choices.features))
        logits = [
            self._logits(askers.index_select(0, ones), offered.index_select(0, others), numbers)
            for ones, others, numbers in zip(*pieces, strict=True)
        ]
        return torch.cat(logits).float()


def _in_slots(own: Tensor, offers: Tensor, choices: Choices, slots: int) -> Tensor:
    grid = own.new_full((len(own), slots, offers.shape[1]), NEVER).index_put((choices.askers, choices.slots), offers)
    return torch.cat([own, grid.flatten(1)], 1)


class EventHead(nn.Module):
    def __init__(self, hidden: int, width: int, layers: int, vector_width: int, link_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.0)
        self.words, self.hints = nn.Linear((2 + TAPS) * hidden, width), nn.Linear(HINTS, width)
        self.layers, self.lift = WordLayers(width, layers), nn.Linear(width, hidden)
        self.direct = nn.Linear(_VIEWS * hidden, vector_width)
        self.mixed = nn.Sequential(nn.Linear(_VIEWS * hidden, width), nn.GELU(), nn.Linear(width, vector_width))
        self.nothing = nn.Parameter(torch.tensor([0.5]))
        """In training, an event's own mentions must lie above this cosine, and all others under it."""
        self.link = LinkHead(hidden, link_width)
        self._sizes = [len(MENTION_STATUSES), len(RANKS), OWN_CHOICES]
        self.own = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, sum(self._sizes)))
        self.way, self.base = nn.Linear(width, DIRECTIONS), _Chooser(width, DIRECTIONS)
        self.date, self.role = _Chooser(width, 1), _Chooser(width, 1 + len(EVENT_ROLES))
        for parameter in self.lift.parameters():  # So the link head can start from the reader's own.
            nn.init.zeros_(parameter)
        use_onednn(self)

    def _details(self, rows: Tensor, scene: Scene) -> Logits:
        events, times = rows[scene.events.words], rows[scene.times].mean(1)
        statuses, ranks, dates = self.own(events).float().split(self._sizes, 1)
        return Logits(
            statuses,
            ranks,
            _in_slots(dates, self.date(events, times, scene.dates), scene.dates, TIMES),
            _in_slots(self.way(times).float(), self.base(times, times, scene.bases), scene.bases, BASES),
            self.role(events, rows[scene.entities], scene.actors),
        )

    def read(self, words: Words, scene: Scene) -> tuple[Tensor, Tensor, Logits]:
        """Returns the words' states as the link head takes them, and the events' vectors and details."""
        dtype, hidden = self.nothing.dtype, words.states.shape[1]
        inputs = torch.cat([each.to(dtype) for each in words], 1)
        inputs = functional.layer_norm(inputs.unflatten(1, (-1, hidden)), (hidden,)).flatten(1)
        hints = inputs.new_zeros(len(inputs), HINTS).scatter_(1, scene.hints, 1.0)
        rows = self.layers(self.words(self.dropout(inputs)) + self.hints(hints), scene.windows)
        states = words.states.to(dtype) + self.lift(rows)
        views = self.dropout(_surroundings(words._replace(states=states), scene.events).to(dtype))
        vectors = functional.normalize((self.direct(views) + self.mixed(views)).float())
        return states, vectors, self._details(rows, scene)

    def forward(self, words: Words, scene: Scene, pairs: Pairs) -> Said:
        states, vectors, details = self.read(words, scene)
        return Said(vectors, self.nothing.float(), self.link(self.link.sides_of(states, scene.events), pairs), details)
