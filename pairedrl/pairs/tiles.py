"""Cuts the triangle of segment pairs into tiles of even cost: large topics split, small ones packed together."""

from collections.abc import Iterator, Sequence
from math import isqrt
from typing import NamedTuple


class Block(NamedTuple):
    """Rows `top:bottom` against rows `left:right` of a table of segments; on the diagonal, the upper triangle."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def size(self) -> int:
        height = self.bottom - self.top
        return triangle(height) if self.top == self.left else height * (self.right - self.left)

    def pairs(self) -> Iterator[tuple[int, int]]:
        return (
            (row, column) for row in range(self.top, self.bottom) for column in range(max(row, self.left), self.right)
        )


def triangle(segments: int) -> int:
    """The pairs among so many segments, each with itself too."""
    return segments * (segments + 1) // 2


def plan_tiles(topic_sizes: Sequence[int], tile_size: int) -> list[list[Block]]:
    """Tiles of at most `tile_size` pairs over topics whose segments lie one after another."""
    side = isqrt(tile_size)
    tiles: list[list[Block]] = []
    room = start = 0
    for size in topic_sizes:
        end = start + size
        for top in range(start, end, side):
            for left in range(top, end, side):
                block = Block(top, min(top + side, end), left, min(left + side, end))
                if block.size > room:
                    tiles.append([])
                    room = tile_size
                tiles[-1].append(block)
                room -= block.size
        start = end
    return tiles
