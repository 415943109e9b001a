"""Scores the chosen pairs, tile by tile. Pairs are expanded inside the worker."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.errors import StorageError
from pairedrl.model.segment import SegmentPair
from pairedrl.pairs.candidates import Candidates, Pairing
from pairedrl.pairs.models import Model, PairScorer
from pairedrl.pairs.segments import Buckets, read_bucket, to_segments
from pairedrl.pairs.tiles import Block, plan_tiles, triangle
from pairedrl.stages.stage import Executor, Receipt, Stage, Unit, part_in
from pairedrl.storage import Location

_TILE_PAIRS = (256, 65_536)
_TILES = 1000
"""Tiles grow until a job has about this many: enough to balance workers, few enough to list."""


class Tile(NamedTuple):
    bucket: str
    blocks: Sequence[Block] = ()
    """Over the rows of the topics that are scored whole."""
    listed: slice = slice(0)


def plan_units(whole: Mapping[str, list[int]], listed: Mapping[str, int]) -> list[Unit]:
    """One unit per tile, weighted by its pairs, from each bucket's whole topics and its number of listed pairs."""
    pairs = sum(triangle(size) for sizes in whole.values() for size in sizes) + sum(listed.values())
    size, units = min(max(pairs // _TILES, _TILE_PAIRS[0]), _TILE_PAIRS[1]), []
    for bucket in sorted({*whole, *listed}):
        tiles = [Tile(bucket, blocks) for blocks in plan_tiles(whole.get(bucket, []), size)]
        count = listed.get(bucket, 0)
        bounds = np.linspace(0, count, -(-count // size) + 1).astype(int).tolist()
        tiles += [Tile(bucket, listed=slice(start, end)) for start, end in zip(bounds, bounds[1:], strict=False)]
        weights = [sum(block.size for block in tile.blocks) + len(range(count)[tile.listed]) for tile in tiles]
        # The light tiles come last, so that the workers end together.
        for number in sorted(range(len(tiles)), key=lambda each: -weights[each]):
            units.append(Unit(f"{bucket}-{number:06d}", tiles[number], weights[number]))
    return units


def tile_units(buckets: Buckets) -> list[Unit]:
    """Every pair of every topic, copies too."""
    return plan_units({name: [topic.segments for topic in held] for name, held in buckets.topics.items()}, {})


def candidate_units(candidates: Candidates) -> list[Unit]:
    whole = {name: [plan.sentences for plan in held if plan.whole] for name, held in candidates.topics.items()}
    return plan_units(whole, candidates.listed)


class TileReader:
    """Keeps the last bucket, since tiles of one bucket come in a row."""

    def __init__(self, segments: Location, pairings: Location | None = None) -> None:
        self._segments, self._pairings = segments, pairings
        self._held: dict[str, tuple[pa.StructArray, Pairing]] = {}

    def _bucket(self, name: str) -> tuple[pa.StructArray, Pairing]:
        if name not in self._held:
            column = read_bucket(self._segments, name, ["segment"])["segment"].combine_chunks()
            rows = np.arange(len(column))
            pairing = Pairing.read(self._pairings, name) if self._pairings else Pairing(rows[:0], rows[:0], rows)
            self._held = {name: (column, pairing)}
        return self._held[name]

    def pairs(self, tile: Tile) -> list[SegmentPair]:
        """The tile's segment pairs that have a mention pair, the earlier segment first."""
        column, pairing = self._bucket(tile.bucket)
        places = np.array([pair for block in tile.blocks for pair in block.pairs()], np.int64).reshape(-1, 2)
        listed = np.stack([pairing.left[tile.listed], pairing.right[tile.listed]], axis=1)
        rows, ends = np.unique(np.concatenate([pairing.whole[places], listed]), return_inverse=True)
        segments = to_segments(column.take(rows))
        pairs = (SegmentPair(segments[first], segments[second]) for first, second in ends.reshape(-1, 2).tolist())
        return [pair for pair in pairs if len(pair.oriented()[2])]


@dataclass
class Score(Stage):
    segments: Location
    pairings: Location
    model: Model
    precision: str
    title = "Scoring"
    noun = "sentence pairs"

    @property
    def holds_model(self) -> bool:
        return self.model.folder is not None

    @cached_property
    def _tools(self) -> tuple[TileReader, PairScorer]:
        return TileReader(self.segments, self.pairings), self.model.load_scorer(self.precision)

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        reader, scorer = self._tools
        pairs = reader.pairs(unit.task)
        scored = scorer.score(pairs)
        return pa.table(scored._asdict()), {"sentence_pairs": len(pairs), "mention_pairs": len(scored.scores)}


class ScoreSupport(Score):
    title = "Scoring pairs inside clusters"


@dataclass(frozen=True)
class Scores:
    parts: dict[str, list[Location]]
    """By bucket."""
    sentence_pairs: int
    mention_pairs: int


def score_tiles(stage: Score, tiles: list[Unit], planned: int, executor: Executor) -> Scores:
    """Raises unless the parts hold the `planned` number of mention pairs."""
    receipts, parts = executor.run(stage, tiles), defaultdict(list)
    for tile in tiles:
        parts[tile.task.bucket].append(part_in(stage.folder, tile.name))
    scores = Scores(parts, *(sum(each[key] for each in receipts) for key in ("sentence_pairs", "mention_pairs")))
    if scores.mention_pairs != planned:
        raise StorageError(f"{stage.folder}: holds {scores.mention_pairs} scores of {planned}; delete it and repeat")
    return scores
