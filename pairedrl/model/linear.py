"""Runs linear layers on oneDNN, on CPUs with AVX-512.

PyTorch sends fp32 products to MKL, which leaves AVX-512 unused on AMD's processors and so runs at under half
their rate. oneDNN ships in the same wheel and uses it on every make. In scoring it also serves bf16.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from pairedrl.model.int8 import Int8Linear

HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
HAS_BF16 = HAS_ONEDNN and torch.cpu._is_avx512_bf16_supported()
"""Without those instructions, bf16 is several times slower than fp32."""
ROW_STEP = 32
"""oneDNN compiles a kernel for each new number of rows, which can take as long as the product. Scoring rounds up."""
SMALL_WEIGHT = 128 * 128
"""With fewer weights than this, compiling takes longer than the product, so scoring leaves the layer to MKL."""
_PACKED_TYPES = (torch.float32, torch.bfloat16) if HAS_BF16 else (torch.float32,)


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
        flat, kernel = _in_steps(rows), torch.ops.mkldnn._linear_pointwise
        if plus is not None:
            result = kernel.binary(flat, _in_steps(plus), self.packed, self.bias, "add")
        else:
            result = kernel(flat, self.packed, self.bias, "gelu" if gelu else "none", [], "none")
        return result[: rows.shape[:-1].numel()].unflatten(0, rows.shape[:-1])


def _in_steps(rows: Tensor) -> Tensor:
    flat = rows.reshape(-1, rows.shape[-1])
    return nn.functional.pad(flat, (0, 0, 0, -len(flat) % ROW_STEP)) if len(flat) % ROW_STEP else flat


def is_packed(*layers: nn.Module) -> bool:
    """Tells whether `fused` may stand in for these layers now."""
    scoring = not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
    return scoring and all(isinstance(layer, Linear) and layer.packed is not None for layer in layers)


def pack_weights(model: nn.Module, rows: int) -> None:
    """Packs the weights for scoring batches of about so many rows. They must not change afterwards."""
    for module in model.modules():
        if isinstance(module, Linear):
            weight = module.weight.detach()
            fits = weight.is_cpu and weight.dtype in _PACKED_TYPES and weight.numel() >= SMALL_WEIGHT
            module.packed = torch.ops.mkldnn._reorder_linear_weight(weight, rows) if fits else None


@contextmanager
def only_products_on_onednn(network: nn.Module) -> Iterator[None]:
    """Keeps GELU off oneDNN, which would compile and keep a kernel of over a megabyte for each batch.

    Layers in int8, or in half precision and not packed, have no other fast kernel, so with those it changes nothing.
    """
    backend: Any = torch.backends.mkldnn
    layers = (each for each in network.modules() if isinstance(each, nn.Linear) and each.weight.dtype != torch.float32)
    needed = any(getattr(each, "packed", None) is None for each in layers)
    needed |= any(isinstance(each, Int8Linear) for each in network.modules())
    before, backend.enabled = backend.enabled, backend.enabled and needed
    try:
        yield
    finally:
        backend.enabled = before


def use_onednn(model: nn.Module) -> None:
    """Changes the layers in place; their parameters and names stay."""
    if not HAS_ONEDNN:
        return
    # In training every batch has a new shape. A kernel for each of the last 1,024 fragments the heap by gigabytes.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "128")
    for module in model.modules():
        if type(module) in (nn.Linear, WideningLinear):
            module.__class__ = Linear
