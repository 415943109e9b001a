"""Defines the model of Yu, Yin and Roth, "Paired Representation Learning for Event and Entity Coreference".

v_i      = sum of the last-layer vectors of a span, from one pass over both sentences; zero for an absent role
v_role   = [v_i, v_j, v_i * v_j]                        for the trigger and for arg0, arg1, loc, time
a_role   = MLP_role(v_role)                             one number; one MLP serves the four roles
p(i, j)  = sigmoid(MLP([v_trigger, a_arg0, a_arg1, a_loc, a_time]))

The trigger-only variant, which entities always use, leaves the a_role out. In tensor names M counts mentions,
P mention pairs, S spans per mention, R roles, C clues and H the encoder's width.

`similarity` is not in the paper. It evens out each v_i, pairs them as [(v_i + v_j) / 2, |v_i - v_j|, v_i * v_j], and
gives the classifier clues that mean the same in any topic: the cosine of the two v_i, that of the spans' input
embeddings, and the batch's `overlaps`.

Everything above the encoder runs in fp32, whatever the encoder's precision: v_i * v_j overflows fp16 once both sums
pass 256, which a long argument does.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairedrl.model.architecture import Architecture
from pairedrl.model.batches import PairBatch
from pairedrl.model.features import DISTANCE_BINS, OVERLAPS
from pairedrl.model.linear import WideningLinear, use_onednn
from pairedrl.model.packed import encode
from pairedrl.vocabulary import ROLES

_DISTANCE_WIDTH = 32
_CLUE_WIDTH = 64
_CLUE_SCALE = 6.0
"""Clues run from 0 to 1. Stretched, they can decide a logit after a few dozen steps."""


def _mlp(inputs: int, width: int, layers: int, activation: type[nn.Module]) -> nn.Sequential:
    sizes = [inputs] + [width] * (layers - 1)
    hidden = [module for size in sizes for module in (WideningLinear(size, width), activation())]
    return nn.Sequential(*hidden, WideningLinear(width, 1))


class PairHead(nn.Module):
    """Holds everything above the encoder, for one kind of mention."""

    def __init__(self, hidden: int, architecture: Architecture, *, roles: bool) -> None:
        super().__init__()
        size = (architecture.head_width, architecture.head_layers)
        # Always tanh here: an argument sums many vectors, and a bounded layer keeps long ones from dominating.
        self.role = _mlp(3 * hidden, *size, nn.Tanh) if roles else None
        # Not in the paper: signed distances, in sentences and in mentions, inside one document.
        self.distance = nn.Embedding(2 * DISTANCE_BINS, _DISTANCE_WIDTH) if architecture.position else None
        self.clues = _mlp(2 + OVERLAPS, _CLUE_WIDTH, 1, nn.GELU) if architecture.similarity else None
        inputs = 3 * hidden + len(ROLES) * roles + 2 * _DISTANCE_WIDTH * architecture.position
        inputs += _CLUE_WIDTH * architecture.similarity
        self.classifier = _mlp(inputs, *size, nn.GELU if architecture.activation == "gelu" else nn.Tanh)

    def go_on_from(self, earlier: "PairHead") -> None:
        """Takes the weights of a head of the same shapes. If that one had no roles, they count for nothing at first."""
        weights = self.state_dict() | earlier.state_dict()
        if self.role is not None and earlier.role is None:
            first, trigger = weights["classifier.0.weight"], weights["role.0.weight"].shape[1]
            silent = first.new_zeros(len(first), len(ROLES))
            weights["classifier.0.weight"] = torch.cat([first[:, :trigger], silent, first[:, trigger:]], 1)
        self.load_state_dict(weights)

    def forward(
        self, left_PSH: Tensor, right_PSH: Tensor, distances_P2: Tensor | None = None, clues_PC: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        both = (
            (left_PSH, right_PSH) if self.clues is None else ((left_PSH + right_PSH) / 2, (left_PSH - right_PSH).abs())
        )
        paired_PS3H = torch.cat([*both, left_PSH * right_PSH], dim=-1)
        features = [paired_PS3H[:, 0]]
        matches_PR = left_PSH.new_zeros(len(left_PSH), len(ROLES))
        if self.role is not None:
            matches_PR = self.role(paired_PS3H[:, 1:]).squeeze(-1)
            features.append(matches_PR)
        if self.distance is not None:
            features.append(self.distance(distances_P2).flatten(1).float())
        if self.clues is None or clues_PC is None:
            return self.classifier(torch.cat(features, dim=-1)).squeeze(-1), matches_PR
        first, activation, last = self.clues
        features.append(activation(first(_CLUE_SCALE * (clues_PC - 0.5))))
        return (self.classifier(torch.cat(features, dim=-1)) + last(features[-1])).squeeze(-1), matches_PR


def _span_sums(rows: Tensor, batch: PairBatch) -> Tensor:
    """Returns [mention, span, width] in fp32, from a row for each wanted token."""
    sums = rows.new_zeros(batch.mentions * batch.spans, rows.shape[1], dtype=torch.float32)
    sums = sums.index_add(0, batch.span_of_token, rows.index_select(0, batch.state_of_token).float())
    return sums.unflatten(0, (batch.mentions, batch.spans))


def _evened(vectors: Tensor) -> Tensor:
    """Gives vectors one length and no outliers. Two dimensions hold most of a RoBERTa vector, whatever the word."""
    width = vectors.shape[-1:]
    return functional.layer_norm(torch.tanh(functional.layer_norm(vectors, width) / 2), width)


class PairModel(nn.Module):
    def __init__(self, encoder: Any, architecture: Architecture) -> None:
        super().__init__()
        self.encoder = encoder
        self.architecture = architecture
        self.checkpointing = False
        hidden = encoder.config.hidden_size
        self.heads = nn.ModuleDict(
            {
                kind: PairHead(hidden, architecture, roles=architecture.arguments and kind == "event")
                for kind in architecture.kinds
            }
        )
        use_onednn(self)

    def _clues(self, batch: PairBatch, vectors_MSH: Tensor) -> Tensor:
        words = self.encoder.get_input_embeddings()(batch.packed.ids[batch.packed.wanted])
        cosines = []
        for sums_MSH in (vectors_MSH, _span_sums(words, batch)):
            units_MH = functional.normalize(sums_MSH[:, 0])
            cosines.append((units_MH.index_select(0, batch.left) * units_MH.index_select(0, batch.right)).sum(1))
        return torch.cat([torch.stack(cosines, dim=1), batch.overlaps], dim=1)

    def forward(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Returns the logit of each mention pair, and its a_role (zeros where the head has no roles)."""
        states = encode(self.encoder, batch.packed, checkpointing=self.checkpointing)
        device = states.device.type
        with torch.autocast(device, enabled=False) if torch.amp.is_autocast_available(device) else nullcontext():
            return self._above_encoder(batch, states)

    def _above_encoder(self, batch: PairBatch, states: Tensor) -> tuple[Tensor, Tensor]:
        vectors_MSH, clues_PC = _span_sums(states, batch), batch.overlaps
        if self.architecture.similarity:
            vectors_MSH = _evened(vectors_MSH)
            clues_PC = self._clues(batch, vectors_MSH)
        per_pair = (batch.left, batch.right, batch.distances, clues_PC.float())
        by_kind = zip(*(each.split(batch.pairs_per_kind) for each in per_pair), strict=True)
        # A head runs even on no pairs, so that every parameter has a gradient on every worker.
        outputs = [
            head(vectors_MSH.index_select(0, left), vectors_MSH.index_select(0, right), *rest)
            for head, (left, right, *rest) in zip(self.heads.values(), by_kind, strict=True)
        ]
        logits_P, matches_PR = (torch.cat(column) for column in zip(*outputs, strict=True))
        return logits_P, matches_PR
