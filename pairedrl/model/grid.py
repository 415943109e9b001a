"""The rectangle that attention needs, with one line per sequence, for rows that lie end to end."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pairedrl.model.segments import offsets_of, ranges
from pairedrl.model.transfer import Movable


def split(values: np.ndarray, sizes: np.ndarray) -> tuple[Tensor, ...]:
    """A tensor for each batch, without a copy."""
    return torch.from_numpy(values).split_with_sizes(sizes.tolist())


def within_batch(offsets: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Where each list starts, counted from the start of its batch. Batch `b` has the lists `cuts[b]:cuts[b + 1]`."""
    return offsets[:-1] - offsets[cuts[:-1]].repeat(np.diff(cuts))


@dataclass(frozen=True)
class Grid(Movable):
    """Made on the host: a GPU that had to find these shapes would stop to report them."""

    counts: np.ndarray
    """Per line: its rows."""
    width: int
    slots: Tensor
    """Per row: its place in the flattened rectangle."""
    rows: Tensor
    """Per slot: its row. Padding repeats row 0."""
    real: Tensor
    """Per slot: false for padding."""

    @classmethod
    def of_batches(cls, counts: np.ndarray, cuts: np.ndarray) -> "list[Grid]":
        """One for each batch, which has the lines `cuts[b]:cuts[b + 1]`."""
        widths = np.maximum.reduceat(counts, cuts[:-1])
        lines, held = offsets_of(widths.repeat(np.diff(cuts))), np.add.reduceat(counts, cuts[:-1])
        sizes, slots = np.diff(lines[cuts]), ranges(lines[:-1], counts)
        rows, real = np.zeros(lines[-1], np.int64), np.zeros(lines[-1], bool)
        rows[slots], real[slots] = ranges(np.zeros_like(held), held), True
        slots -= lines[cuts[:-1]].repeat(held)
        bounds = cuts.tolist()
        by_batch = (counts[start:end] for start, end in zip(bounds, bounds[1:], strict=False))
        return list(map(cls, by_batch, widths.tolist(), split(slots, held), split(rows, sizes), split(real, sizes)))

    @property
    def is_full(self) -> bool:
        return len(self.slots) == len(self.rows)

    @property
    def mask(self) -> Tensor:
        return self.real.view(len(self.counts), self.width)

    def spread(self, rows: Tensor) -> Tensor:
        rows = rows[: len(self.rows)] if self.is_full else rows.index_select(0, self.rows)
        return rows.unflatten(0, (len(self.counts), self.width))

    def pack(self, rectangle: Tensor) -> Tensor:
        rows = rectangle.flatten(0, 1)
        return rows if self.is_full else rows.index_select(0, self.slots)
