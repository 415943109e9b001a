"""Runs the encoder's linear layers in 8-bit integers, for scoring on CPUs with VNNI.

Weights have a scale per output and activations one per token, so a score does not depend on its batch.
"""

import torch
from torch import Tensor, nn

_LARGEST = 127
HAS_VNNI = torch.cpu._is_vnni_supported()
"""Without it PyTorch's integer product takes 40 times as long as fp32's, so the integers are multiplied as floats."""


def _quantised(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = rows.abs().amax(-1, keepdim=True).clamp_min_(1e-12).div_(_LARGEST)
    return (rows * scales.reciprocal()).round_().to(torch.int8), scales


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, scales = _quantised(layer.weight.detach())
        self._weight, self._scales = (weight if HAS_VNNI else weight.float()).t(), scales.flatten()
        self._bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()

    def forward(self, rows: Tensor) -> Tensor:
        integers, scales = _quantised(rows.flatten(0, -2))
        sums = torch._int_mm(integers, self._weight).float() if HAS_VNNI else integers.float() @ self._weight
        sums.mul_(scales)
        return torch.addcmul(self._bias, sums, self._scales, out=sums).unflatten(0, rows.shape[:-1])


def use_int8(encoder: nn.Module) -> None:
    """Replaces the layers in place."""
    for parent in list(encoder.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, Int8Linear(layer))
