"""Lays rows that lie end to end into the rectangle that attention needs, with one line per sequence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pairedrl.model.segments import ranges
from pairedrl.model.transfer import Movable


def split(values: np.ndarray, sizes: np.ndarray) -> tuple[Tensor, ...]:
    """Returns a tensor for each batch, without a copy."""
    return torch.from_numpy(values).split_with_sizes(sizes.tolist())


def views(values: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Splits as `split` does, for what stays on the host."""
    ends = sizes.cumsum().tolist()
    return [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def within_batch(offsets: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Returns where each list starts inside its batch. Batch `b` has the lists `cuts[b]:cuts[b + 1]`."""
    return offsets[:-1] - offsets[cuts[:-1]].repeat(np.diff(cuts))


@dataclass
class Grid(Movable):
    """Places rows in a rectangle. Its shapes are kept on the host, since a GPU would stop to report them."""

    counts: np.ndarray
    """Per line: its rows."""
    width: int
    slots: Tensor
    """Per row: its place in the flattened rectangle."""

    @classmethod
    def of_batches(cls, counts: np.ndarray, cuts: np.ndarray) -> "list[Grid]":
        """Returns one for each batch, which has the lines `cuts[b]:cuts[b + 1]`."""
        widths, lines = np.maximum.reduceat(counts, cuts[:-1]), cuts[1:] - cuts[:-1]
        slots = ranges((np.arange(len(counts)) - cuts[:-1].repeat(lines)) * widths.repeat(lines), counts)
        return list(map(cls, views(counts, lines), widths.tolist(), split(slots, np.add.reduceat(counts, cuts[:-1]))))

    @property
    def size(self) -> int:
        return len(self.counts) * self.width

    @property
    def is_full(self) -> bool:
        return len(self.slots) == self.size

    @cached_property
    def mask(self) -> Tensor:
        """Returns [line, width], which is false for padding."""
        flat = self.slots.new_zeros(self.size, dtype=torch.bool).index_fill_(0, self.slots, True)
        return flat.view(len(self.counts), self.width)

    @cached_property
    def _rows(self) -> Tensor:
        """Returns the row of each slot. Padding repeats row 0, so that one gather fills the rectangle."""
        rows = torch.arange(len(self.slots), device=self.slots.device)
        return self.slots.new_zeros(self.size).index_copy_(0, self.slots, rows)

    def spread(self, rows: Tensor) -> Tensor:
        rows = rows[: self.size] if self.is_full else rows.index_select(0, self._rows)
        return rows.unflatten(0, (len(self.counts), self.width))

    def pack(self, rectangle: Tensor) -> Tensor:
        rows = rectangle.flatten(0, 1)
        return rows if self.is_full else rows.index_select(0, self.slots)
