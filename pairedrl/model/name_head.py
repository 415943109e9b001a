"""Defines the head that marks names: a few narrow convolutions over the words of a finished reader."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairedrl.model.linear import gelu, use_onednn
from pairedrl.model.name_tags import CLASSES, HINTS, TAGS


class NameHead(nn.Module):
    def __init__(self, hidden: int, taps: int, width: int, layers: int) -> None:
        super().__init__()
        self.states, self.static = nn.Linear(hidden, width), nn.Linear(hidden, width)
        self.tapped = nn.Linear(taps * hidden, width)
        self.hint = nn.Embedding(HINTS, width)
        self.dropout = nn.Dropout(0.15)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.layers = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(layers))
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, TAGS + len(CLASSES)))
        nn.init.normal_(self.hint.weight, std=0.3)
        use_onednn(self)

    def forward(self, states: Tensor, static: Tensor, tapped: Tensor, hints: Tensor, opens: Tensor) -> Tensor:
        """Returns each word's logits of the tags and then of the classes, from the three parts of `Words`.

        `opens` tells which words start a sentence. Nothing passes between sentences, and so none between documents.
        """
        dtype = self.hint.weight.dtype
        static = functional.layer_norm(static.to(dtype), static.shape[1:])
        words = self.states(states.to(dtype)) + self.static(static) + self.tapped(tapped.to(dtype))
        words, joined = self.dropout(words) + self.hint(hints), ~opens[1:, None]
        for norm, layer in zip(self.norms, self.layers, strict=True):
            own = norm(words)
            left = functional.pad(own[:-1] * joined, (0, 0, 1, 0))
            right = functional.pad(own[1:] * joined, (0, 0, 0, 1))
            words = words + gelu(layer(torch.cat([left, own, right], 1)))
        return self.output(words).float()
