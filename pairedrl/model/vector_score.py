"""Defines the two scores that train the reader's vectors. `pairs/likeness.py` has the one that `resolve` uses."""

import torch
from torch import Tensor, nn

_STEEPNESS, _MIDDLE = 10.0, 0.6


class VectorScore(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.correction = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, 1))

    def forward(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        """Returns two logits for each pair of unit vectors. The first is the cosine's, which an index can search.

        The second adds a learnt correction. Neither depends on the order of the two.
        """
        product, width = left * right, left.shape[1]
        by_cosine = _STEEPNESS * (product.float().sum(1) - _MIDDLE)
        inputs = torch.cat([product * width / 2, (left - right).abs() * width**0.5], 1)
        return by_cosine, by_cosine + self.correction(inputs)[:, 0].float()
