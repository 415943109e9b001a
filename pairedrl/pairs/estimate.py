"""Refuses a job that costs too much, and measures the scorer's rate."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pairedrl.config import ResolveConfig
from pairedrl.errors import InputError
from pairedrl.pairs.candidates import Choice
from pairedrl.pairs.cost import Cost
from pairedrl.pairs.models import Model, PairScorer
from pairedrl.pairs.scoring import Expanded, expand
from pairedrl.pairs.tiles import Tile, triangle
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import NetworkStage, Receipt, Task, Unstored

_SAMPLED_TILES = 8
_SAMPLED_PAIRS = 256
_MEASURE_SECONDS = 2


def support_passes(cost: Cost, config: ResolveConfig) -> int:
    """Returns the most that the first test of the clusters of `nearest` can add. Later ones are far smaller."""
    return config.nearest.support * cost.segments_by_neighbours


def refusal(cost: Cost, config: ResolveConfig, *, on_budget: bool) -> InputError | None:
    """Says why the job may not start, with the ways out."""
    for plan in cost.most_crowded:
        if on_budget and plan.most_mentions > config.max_vector_mentions:
            return InputError(
                f"topic {plan.topic_id!r} has {plan.most_mentions:,} mentions of one kind, and one worker must hold "
                "all their vectors; split it with --topics predict, or raise max_vector_mentions"
            )
        if not on_budget and plan.most_mentions > config.max_topic_mentions:
            return InputError(
                f"topic {plan.topic_id!r} has {plan.most_mentions:,} mentions of one kind, or "
                f"{triangle(plan.most_mentions - 1):,} pairs, too many to score and hold them all; use --candidates "
                "nearest, split it with --topics predict, or raise max_topic_mentions"
            )
    if (passes := cost.passes + support_passes(cost, config)) <= config.max_passes:
        return None
    fewer = "lower nearest.neighbours" if config.candidates == "nearest" else "use --candidates nearest"
    plan = cost.largest[0]
    if on_budget:
        return InputError(
            f"the job needs up to {passes:,} encoder passes, and max_passes is {config.max_passes:,}; lower "
            f"passes_per_sentence, or allow it with --set max_passes={passes}. --dry-run estimates the time"
        )
    return InputError(
        f"the job needs about {passes:,} encoder passes ({plan.passes:,} in the topic {plan.topic_id!r}), and the "
        f"budget is {config.max_passes:,}; {fewer}, make smaller topics (--topics predict; set "
        f"predict.max_documents), or allow it with --set max_passes={passes}. --dry-run estimates the time"
    )


def passes_a_second(scorer: PairScorer, tiles: Sequence[Expanded]) -> float:
    """Times the scorer on ever larger samples of these pairs."""
    draw = np.random.default_rng(0)

    def seconds_for(count: int, tile: Expanded) -> float:
        pairs, started = draw.integers(len(tile.left), size=count), time.perf_counter()
        scorer.score(tile.segments, tile.left[pairs], tile.right[pairs])
        return time.perf_counter() - started

    seconds_for(count := 2, tiles[0])  # a GPU's first batch is slow
    while (seconds := sum(seconds_for(count, tile) for tile in tiles)) < _MEASURE_SECONDS:
        count *= 2
    return count * len(tiles) / seconds


@dataclass
class Measure(Unstored[list[Tile]], NetworkStage[list[Tile]]):
    """Times the scorer on the job's own pairs."""

    choice: Choice
    model: Model
    precision: str
    title = "Timing the scorer"

    def prepare(self, task: Task[list[Tile]]) -> list[Expanded]:
        tiles = (expand(self.choice.partitions.store, self.choice.folder, tile) for tile in task.payload)
        return [each for each in tiles if len(each.left)]

    def infer(self, prepared: list[Expanded]) -> float | None:
        return passes_a_second(self.model.load_scorer(self.precision), prepared) if prepared else None

    def finish(self, inferred: float | None) -> tuple[pa.Table, Receipt]:
        return pa.table({}), {"rate": inferred}


def measure_rate(choice: Choice, model: Model, precision: str, executor: Executor) -> float | None:
    """Returns one actor's passes a second, or None if there is no encoder or nothing to score."""
    if not (model.folder and choice.cost.passes):
        return None
    # Partitions are drawn by their cost. The job's own tiles may be too many to list.
    drawn = random.Random(0).choices(list(choice.pairs.items()), list(choice.pairs.values()), k=_SAMPLED_TILES)
    tiles = [Tile(name, range(0, pairs, max(pairs // _SAMPLED_PAIRS, 1))) for name, pairs in dict(drawn).items()]
    [(_, receipt)] = executor.execute(Measure(choice.folder, choice, model, precision), [Task("measure", tiles)])
    return receipt["rate"]
