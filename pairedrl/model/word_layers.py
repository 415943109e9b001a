"""Defines a few narrow transformer layers that read a finished encoder's words again, window by window."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairedrl.model.attention import without_cudnn
from pairedrl.model.grid import Grid

_HEAD_WIDTH, _LONGEST_WAVE = 32, 1000


def _turned(rows: Tensor, angles: Tensor) -> Tensor:
    """Rotates queries or keys by their position, so that attention sees distances (Su et al. 2021, "RoFormer")."""
    ones, others = rows.chunk(2, -1)
    return rows * angles[0] + torch.cat([-others, ones], -1) * angles[1]


class _Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.projection = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.mixing, self.dropout = nn.Linear(width, width), nn.Dropout(0.0)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )

    def forward(self, rows: Tensor, windows: Grid, angles: Tensor) -> Tensor:
        projected = windows.spread(self.projection(self.norm(rows)))
        heads = projected.unflatten(2, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        query, key = _turned(heads[:2], angles.to(heads.dtype))
        mask = None if windows.is_full else windows.mask[:, None, None, :]
        with without_cudnn(rows.device):
            context = functional.scaled_dot_product_attention(query, key, heads[2], attn_mask=mask)
        rows = rows + self.dropout(self.mixing(windows.pack(context.transpose(1, 2).flatten(2))))
        return rows + self.dropout(self.mlp(rows))


class WordLayers(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.layers, self.norm = nn.ModuleList(_Layer(width) for _ in range(layers)), nn.LayerNorm(width)

    def forward(self, rows: Tensor, windows: Grid) -> Tensor:
        """Takes and returns [word, width], with the windows end to end."""
        speeds = _LONGEST_WAVE ** -torch.linspace(0, 1, _HEAD_WIDTH // 2, device=rows.device).repeat(2)
        turns = torch.arange(windows.width, device=rows.device)[:, None] * speeds
        angles = torch.stack([turns.cos(), turns.sin()])
        for layer in self.layers:
            rows = layer(rows, windows, angles)
        return self.norm(rows)
