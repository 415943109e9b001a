"""Numbers the segment pairs of a partition, so that a tile is a range of numbers until a worker expands it."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

_TILE_PAIRS = (256, 65_536)
_TILE_SCALE = 6
"""A tile has this times the root of a round's pairs, so a larger job has both more tiles and larger ones."""


class Tile(NamedTuple):
    partition: str
    pairs: range


def triangle(segments: Any) -> Any:
    """Counts the pairs among so many segments, each with itself too."""
    return segments * (segments + 1) // 2


def pairs_in_triangles(sizes: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the two rows of each numbered pair. Topics of these sizes lie end to end, and pairs count row by row."""
    partners = np.repeat(np.cumsum(sizes), sizes) - np.arange(sizes.sum())
    firsts = np.cumsum(partners) - partners
    left = np.searchsorted(firsts, numbers, side="right") - 1
    return left, left + numbers - firsts[left]


def plan_tiles(pairs: Mapping[str, int]) -> list[Tile]:
    """Cuts each partition's pairs into tiles. These do not depend on the workers, so neither does any score."""
    size, tiles = min(max(_TILE_SCALE * math.isqrt(sum(pairs.values())), _TILE_PAIRS[0]), _TILE_PAIRS[1]), []
    for partition, count in pairs.items():
        pieces = -(-count // size)
        bounds = [count * piece // pieces for piece in range(pieces + 1)] if count else []
        tiles += [Tile(partition, range(start, end)) for start, end in pairwise(bounds)]
    return tiles
