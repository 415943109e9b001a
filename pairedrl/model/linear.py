"""Runs linear layers on oneDNN, on CPUs with AVX-512.

PyTorch sends fp32 products to MKL, which leaves AVX-512 unused on AMD's processors and so runs at under half
their rate. oneDNN ships in the same wheel and uses it on every make. In scoring it also serves bf16.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from pairedrl.model.int8 import Int8Module

HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
HAS_BF16 = HAS_ONEDNN and torch.cpu._is_avx512_bf16_supported()
"""Without those instructions, bf16 is several times slower than fp32."""
ROW_STEP = 32
"""oneDNN compiles a kernel for each new number of rows, which can take as long as the product. Scoring rounds up."""
SMALL_WEIGHT = 128 * 128
"""With fewer weights than this, compiling takes longer than the product, so scoring leaves fp32 to MKL."""
_REST_STEP, _BULK_STEP, _MOST_ROWS = 64, 256, 2048


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Returns `rows @ weight.T + bias`, without a gradient."""
    # oneDNN refuses no rows. They must still pass through `_Product`: ZeRO reduces gradients in the order in which
    # they are ready, so every worker needs the same graph.
    if not rows.numel():
        return nn.functional.linear(rows, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(rows, weight)
        return product(rows, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = context.saved_tensors
        for_rows, for_weight, for_bias = context.needs_input_grad
        flat = gradient.flatten(0, -2)
        return (
            product(gradient, weight.t()) if for_rows else None,
            product(flat.t(), rows.flatten(0, -2).t()) if for_weight else None,
            flat.sum(0) if for_bias else None,
        )


class WideningLinear(nn.Linear):
    """Answers fp32 rows in fp32, even where DeepSpeed holds its weights in half precision."""

    def forward(self, rows: Tensor) -> Tensor:
        if rows.dtype != torch.float32 or self.weight.dtype == torch.float32:
            return super().forward(rows)
        return nn.functional.linear(rows, self.weight.float(), None if self.bias is None else self.bias.float())


class Linear(WideningLinear):
    packed: Tensor | None = None
    """The weight in oneDNN's own layout, which it would otherwise make anew for every batch."""

    def forward(self, rows: Tensor) -> Tensor:
        fits = rows.is_cpu and rows.dtype == self.weight.dtype == torch.float32
        small = self.weight.numel() < SMALL_WEIGHT and not torch.is_grad_enabled()
        if is_packed(self) and rows.numel():
            return self.fused(rows)
        if small or not fits or torch.is_autocast_enabled("cpu"):
            return super().forward(rows)
        return _Product.apply(rows, self.weight, self.bias)

    def fused(self, rows: Tensor, *, gelu: bool = False, plus: Tensor | None = None) -> Tensor:
        """Returns the packed product, with GELU or a sum applied while each block of it is still in cache."""
        kernel, weight = torch.ops.mkldnn._linear_pointwise, (self.packed, self.bias)
        if plus is not None:
            return _in_blocks(lambda *block: kernel.binary(*block, *weight, "add"), rows, plus)
        after = "gelu" if gelu else "none"
        return _in_blocks(lambda block: kernel(block, *weight, after, [], "none"), rows.to(self.weight.dtype)).to(rows)


def _in_blocks(kernel: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """Applies a kernel that treats each row by itself, and shows it only a few different numbers of rows."""
    flat, count = [each.reshape(-1, each.shape[-1]) for each in inputs], inputs[0].shape[:-1].numel()
    if count % ROW_STEP == 0 and count <= _MOST_ROWS:
        return kernel(*flat).unflatten(0, inputs[0].shape[:-1])
    bulk, rest = count - count % _BULK_STEP, count % _BULK_STEP
    results = [kernel(*(each[at : min(at + _MOST_ROWS, bulk)] for each in flat)) for at in range(0, bulk, _MOST_ROWS)]
    if rest:
        results.append(kernel(*(nn.functional.pad(each[bulk:], (0, 0, 0, -rest % _REST_STEP)) for each in flat))[:rest])
    return torch.cat(results).unflatten(0, inputs[0].shape[:-1])


def scores_on_onednn(rows: Tensor) -> bool:
    """Tells whether oneDNN is scoring, which compiles a kernel for each shape. That takes longer than running it."""
    return rows.is_cpu and not torch.is_grad_enabled() and bool(torch.backends.mkldnn.enabled)


def gelu(rows: Tensor) -> Tensor:
    return _in_blocks(nn.functional.gelu, rows) if scores_on_onednn(rows) and rows.numel() else nn.functional.gelu(rows)


class Gelu(nn.Module):
    def forward(self, rows: Tensor) -> Tensor:
        return gelu(rows)


class Mlp(nn.Sequential):
    """Has one hidden layer."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__(nn.Linear(inputs, width), Gelu(), nn.Linear(width, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        first: Any = self[0]
        return self[2](first.fused(rows, gelu=True)) if is_packed(first) and rows.numel() else super().forward(rows)


def is_packed(*layers: nn.Module) -> bool:
    """Tells whether `fused` may stand in for these layers now."""
    scoring = not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
    return scoring and all(isinstance(layer, Linear) and layer.packed is not None for layer in layers)


def pack_weights(model: nn.Module, rows: int) -> None:
    """Packs the weights for scoring batches of about so many rows. They must not change afterwards."""
    for module in model.modules():
        if isinstance(module, Linear):
            weight = module.weight.detach()
            is_large = weight.dtype == torch.float32 and weight.numel() >= SMALL_WEIGHT
            fits = weight.is_cpu and (is_large or (weight.dtype == torch.bfloat16 and HAS_BF16))
            module.packed = torch.ops.mkldnn._reorder_linear_weight(weight, rows) if fits else None


@contextmanager
def only_products_on_onednn(network: nn.Module) -> Iterator[None]:
    """Keeps GELU off oneDNN, which would compile and keep a kernel of over a megabyte for each batch.

    Layers in int8, or in half precision and not packed, have no other fast kernel, so with those it changes nothing.
    """
    backend: Any = torch.backends.mkldnn
    layers = (each for each in network.modules() if isinstance(each, nn.Linear) and each.weight.dtype != torch.float32)
    needed = any(getattr(each, "packed", None) is None for each in layers)
    needed |= any(isinstance(each, Int8Module) for each in network.modules())
    before, backend.enabled = backend.enabled, backend.enabled and needed
    try:
        yield
    finally:
        backend.enabled = before


def keep_kernels(count: int) -> None:
    """Bounds oneDNN's caches, which read their size when they are first used."""
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, str(count))


def use_onednn(model: nn.Module) -> None:
    """Changes the layers in place; their parameters and names stay."""
    keep_kernels(128)  # In training every batch has a new shape. The usual 1,024 fragment the heap by gigabytes.
    if not HAS_ONEDNN:
        return
    for module in model.modules():
        if type(module) in (nn.Linear, WideningLinear):
            module.__class__ = Linear
