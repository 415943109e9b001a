"""Runs the layers of a reader's encoder in 8-bit integers, with scales that are fixed when it is loaded.

The scales come from one pass in fp32 over a sample text. Each input is centred, and a wide one hands part of its range
to its weights (Xiao et al. 2023, "SmoothQuant"). The few neurons of a feed-forward block that grow far larger than the
rest stay in fp32, so that the rest can go from one product to the next as bytes.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairedrl.model.int8 import LARGEST, MIDDLE, Int8Module, Int8Product, as_bytes
from pairedrl.model.linear import HAS_BF16, ROW_STEP

_SMOOTHING = 0.75
_HEADROOM, _GELU_HEADROOM = 1.1, 1.35
"""Another text may reach so much further than the sample before its values are clipped."""
_WIDE_NEURONS, _COPIES = 64, 32
_LEAST_GELU = 0.17
_HEADS_IN_CACHE = 6


class _Scaled:
    """Holds a linear layer with the scales of its input."""

    def __init__(self, weight: Tensor, bias: Tensor, seen: Tensor, copies: int = 0) -> None:
        """The widest inputs share so many `copies`. Each is rounded at another place, so that their sum is finer."""
        mean = seen.mean(0)
        reach = (seen - mean).abs_().amax(0).clamp_min(1e-6)
        reach, counts, copied = reach.clamp_min(reach.median()), torch.ones(len(mean)), []
        for _ in range(copies):
            copied.append(widest := int((reach / counts).argmax()))
            counts[widest] += 1
        self._copied, inputs = torch.tensor(copied, dtype=torch.int64), [*range(len(mean)), *copied]
        turns = torch.tensor([0] * len(mean) + [copied[: at + 1].count(each) for at, each in enumerate(copied)])
        bias, weight = bias + weight @ mean, weight[:, inputs]
        mean, reach, counts = mean[inputs], (reach / counts)[inputs], counts[inputs]
        steps = reach**_SMOOTHING / weight.abs().amax(0).clamp_min(1e-6) ** (1 - _SMOOTHING)
        steps *= _HEADROOM * (reach / steps).max() / LARGEST
        self.product, self._factors = Int8Product(weight * steps, bias), 1 / (steps * counts)
        self._offsets = MIDDLE + (turns + 0.5) / counts - mean * self._factors

    def bytes_of(self, rows: Tensor) -> Tensor:
        rows = torch.cat([rows, rows.index_select(1, self._copied)], 1) if len(self._copied) else rows
        return as_bytes(rows, self._factors, self._offsets)

    def __call__(self, rows: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        return self.product(self.bytes_of(rows), dtype)


def _packed(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 10 * ROW_STEP)


class _FeedForward:
    def __init__(self, up: nn.Linear, down: nn.Linear, seen: Tensor, seen_inside: Tensor) -> None:
        highest, order = seen_inside.amax(0).sort(descending=True, stable=True)
        count = min(_WIDE_NEURONS, len(order) // 2)
        wide, rest = order[:count], order[count:]
        self._step = (_GELU_HEADROOM * max(float(highest[count]), 0) + _LEAST_GELU) / 255
        self._zero = round(_LEAST_GELU / self._step)
        self._up, mean = _Scaled(up.weight[rest], up.bias[rest], seen, _COPIES), seen_inside.mean(0)[rest] / self._step
        self._down = Int8Product(down.weight[:, rest] * self._step, down.bias, self._zero, mean)
        self._wide_up, self._wide_down = (_packed(up.weight[wide]), up.bias[wide]), _packed(down.weight[:, wide])

    def __call__(self, rows: Tensor) -> Tensor:
        inside = self._up.product.with_gelu(self._up.bytes_of(rows), self._step, self._zero)
        linear = torch.ops.mkldnn._linear_pointwise
        wide = linear(rows, *self._wide_up, "gelu", [], "none")
        return linear.binary(wide, self._down(inside), self._wide_down, None, "add")


def _attend(projected: Tensor, length: int) -> Tensor:
    """Takes [row, 3, head, width], of which only `length` rows are real. Its scores are logarithms to the base 2."""
    if projected.dtype == torch.bfloat16:
        # PyTorch's fused kernel takes three times as long. The keys are centred, so the powers seldom leave the range.
        queries, keys, values = projected.permute(1, 2, 0, 3).contiguous()
        keys[:, length:], values[:, length:], context = 0, 0, torch.empty(projected[:, 0].shape)
        pieces = (each.split(_HEADS_IN_CACHE) for each in (queries, keys, values, context.transpose(0, 1)))
        for query, key, value, out in zip(*pieces, strict=True):
            weights = (query @ key.mT).exp2_()
            torch.div(weights @ value, weights[..., :length].sum(2, keepdim=True).float(), out=out)
        if context.sum().isfinite():
            return context.flatten(1)
    query, key, value = projected.float().permute(1, 2, 0, 3)[:, None]
    context = functional.scaled_dot_product_attention(
        query, key[:, :, :length], value[:, :, :length], scale=math.log(2)
    )
    return context[0].transpose(0, 1).flatten(1)


class _Layer:
    def __init__(self, layer: Any, seen: Sequence[Tensor]) -> None:
        """`seen` has the sample's input to each of the layer's four products."""
        attention, mixing = layer.attention.self, layer.attention.output.dense
        query, key, value = attention.query, attention.key, attention.value
        scale = 1 / math.log(2) / math.sqrt(attention.attention_head_size)
        weight = torch.cat([query.weight * scale, key.weight, value.weight])
        centring = -key.weight @ seen[0].mean(0)  # No softmax sees a key's bias, so it is free to choose.
        bias = torch.cat([query.bias * scale, centring, value.bias])
        self._heads, self._projecting = attention.num_attention_heads, _Scaled(weight, bias, seen[0])
        self._mixing = _Scaled(mixing.weight, mixing.bias, seen[1])
        self._feeding = _FeedForward(layer.intermediate.dense, layer.output.dense, *seen[2:])
        self._norms = layer.attention.output.LayerNorm, layer.output.LayerNorm

    def __call__(self, states: Tensor, length: int) -> Tensor:
        projected = self._projecting(states, torch.bfloat16 if HAS_BF16 else torch.float32)
        context = _attend(projected.view(len(states), 3, self._heads, -1), length)
        states = self._norms[0](self._mixing(context).add_(states))
        return self._norms[1](self._feeding(states).add_(states))


def products_of(layer: Any) -> list[nn.Module]:
    """Returns the linear layers of one of BERT's layers whose inputs differ."""
    return [layer.attention.self.query, layer.attention.output.dense, layer.intermediate.dense, layer.output.dense]


class Int8Layers(Int8Module):
    """Takes the place of the layers of an encoder with BERT's layout."""

    def __init__(self, layers: Sequence[Any], seen: dict[nn.Module, Tensor]) -> None:
        """`seen` has the sample's input to each of `products_of`."""
        super().__init__()
        self._layers = [_Layer(layer, [seen[each] for each in products_of(layer)]) for layer in layers]

    def forward(self, states: Tensor, lengths: list[int]) -> list[Tensor]:
        """Returns each layer's output, for sequences that lie end to end."""
        outputs: list[list[Tensor]] = [[] for _ in self._layers]
        for rows, length in zip(states.split(lengths), lengths, strict=True):
            rows = functional.pad(rows, (0, 0, 0, -length % (ROW_STEP // 2)))
            for layer, output in zip(self._layers, outputs, strict=True):
                output.append((rows := layer(rows, length))[:length])
        return [each[0] if len(each) == 1 else torch.cat(each) for each in outputs]
