"""Multiplies in 8-bit integers on oneDNN, which needs no more of a processor than AVX2.

No scale depends on the other rows of a batch, so neither does a score.
"""

import torch
from torch import Tensor, nn

HAS_INT8 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
"""Elsewhere, as on ARM, PyTorch has no fast integer product."""
LARGEST, MIDDLE = 127, 128
"""Inputs are unsigned bytes, in which MIDDLE stands for zero."""


def as_bytes(rows: Tensor, factors: Tensor, offsets: Tensor) -> Tensor:
    """Returns `rows * factors + offsets`, rounded down to bytes."""
    scaled = torch.addcmul(offsets, rows.detach(), factors).clamp_(0, 255)
    return torch.from_numpy(scaled.numpy().astype("uint8"))  # PyTorch's own conversion takes four times as long.


class Int8Product:
    """Holds a weight with a scale for each output."""

    def __init__(self, weight: Tensor, bias: Tensor | None, zero: int = MIDDLE, mean: Tensor | None = None) -> None:
        """`zero` is the input byte that stands for 0. The bias makes up for the rounding of the weight at `mean`."""
        # Without VNNI, a processor adds each two neighbouring products in 16 bits. These scales keep that sum in range.
        pairs = nn.functional.pad(weight.abs(), (0, weight.shape[1] % 2))
        self._scales = (pairs[:, ::2] + pairs[:, 1::2]).amax(1).clamp_min(1e-12) / LARGEST
        integers = (weight / self._scales[:, None]).round_()
        if bias is not None and mean is not None:
            bias = bias + (weight - integers * self._scales[:, None]) @ mean
        self._bias, self._zero = bias, zero
        self._packed = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), None)
        self._no_offsets = torch.zeros(len(weight), dtype=torch.int64)

    def _product(self, rows: Tensor, *output: object) -> Tensor:
        weight = self._packed, self._scales, self._no_offsets, self._bias
        return torch.ops.onednn.qlinear_pointwise(rows, 1.0, self._zero, *weight, *output)

    def __call__(self, rows: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        return self._product(rows, 1.0, 0, dtype, "none", [], "")

    def with_gelu(self, rows: Tensor, step: float, zero: int) -> Tensor:
        """Returns the product's GELU as bytes, which count so large steps from the byte `zero`."""
        return self._product(rows, step, zero, None, "gelu", [], "none")


class Int8Module(nn.Module):
    """Marks a module that needs oneDNN."""


class Int8Linear(Int8Module):
    """Gives each row a scale of its own."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._product, self._middle = Int8Product(layer.weight.detach(), None), torch.tensor(MIDDLE + 0.5)
        self._bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()

    def forward(self, rows: Tensor) -> Tensor:
        flat = rows.flatten(0, -2)
        scales = flat.abs().amax(-1, keepdim=True).clamp_min_(1e-12).div_(LARGEST)
        sums = self._product(as_bytes(flat, scales.reciprocal(), self._middle))
        return torch.addcmul(self._bias, sums, scales, out=sums).unflatten(0, rows.shape[:-1])


def use_int8(encoder: nn.Module) -> None:
    """Replaces the layers in place."""
    for parent in list(encoder.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, Int8Linear(layer))
