"""Defines the head that gives events their vectors and chains, over the words of a finished reader."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairedrl.model.linear import Mlp, use_onednn
from pairedrl.model.reader import TAPS, Anchors, LinkHead, Pairs, Words, running_totals

VIEWS = 7 + TAPS
"""An event's surroundings are so many vectors of the encoder's width."""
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


def surroundings(words: Words, anchors: Anchors) -> Tensor:
    """Returns [mention, VIEWS, hidden]: what the reader made of its anchor, the words near it and its sentence."""
    layers = words.layers.chunk(TAPS, 1)
    views = [each[anchors.words].float() for each in (words.states, words.static, *layers)]
    views += [_near_means(each, anchors) for each in (words.static, layers[1])]
    views += [_sentence_means(each, anchors.sentences) for each in (words.static, layers[0], words.states)]
    return functional.layer_norm(torch.stack(views, 1), views[0].shape[1:])


class EventHead(nn.Module):
    def __init__(self, hidden: int, width: int, vector_width: int, link_width: int) -> None:
        super().__init__()
        self.direct = nn.Linear(VIEWS * hidden, vector_width)
        self.mixed = Mlp(VIEWS * hidden, width, vector_width)
        self.nothing = nn.Parameter(torch.tensor([0.5]))
        """In training, an event's own mentions must lie above this cosine, and all others under it."""
        self.link = LinkHead(hidden, link_width)
        use_onednn(self)

    def vectors(self, surroundings: Tensor) -> Tensor:
        inputs = surroundings.flatten(1).to(self.nothing.dtype)
        return functional.normalize((self.direct(inputs) + self.mixed(inputs)).float())

    def forward(self, surroundings: Tensor, states: Tensor, anchors: Anchors, pairs: Pairs) -> tuple[Tensor, ...]:
        """Runs both halves, as training needs it. It returns the vectors, `nothing`, and the logits of the pairs."""
        sides = self.link.sides_of(states, anchors)
        return self.vectors(surroundings), self.nothing.float(), self.link(sides, pairs)
