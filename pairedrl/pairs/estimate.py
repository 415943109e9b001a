"""What a job will cost, the refusal of one that costs too much, and a short measurement of the scorer's rate."""

import heapq
import random
import time
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

from pairedrl.config import ResolveConfig
from pairedrl.errors import InputError
from pairedrl.pairs.candidates import Candidates, TopicPlan
from pairedrl.pairs.scoring import Score, Tile
from pairedrl.pairs.tiles import Block, triangle
from pairedrl.stages.stage import Executor, Receipt, Unit

_LARGEST = 5
_SAMPLED_TILES = 8
_SAMPLED_SIDE = 16
_MEASURE_SECONDS = 2


class Cost(NamedTuple):
    topics: int
    largest: list[tuple[str, TopicPlan]]
    by_neighbours: int
    """The number of topics in which not all pairs are scored."""
    largest_by_neighbours: list[str]
    sentences: int
    copies: int
    mention_pairs: int
    """In all topics, scored or not."""
    mention_pairs_to_score: int
    passes: int
    support_passes: int
    """The most that the first test of the clusters of `nearest` can add. Later ones are far smaller."""

    @classmethod
    def of(cls, candidates: Candidates, config: ResolveConfig) -> "Cost":
        plans = list(candidates)
        partial = [(name, plan) for name, plan in plans if not plan.whole]
        sentences = sum(topic.segments for topic in candidates.buckets)

        def largest(among: list[tuple[str, TopicPlan]]) -> list[tuple[str, TopicPlan]]:
            return heapq.nsmallest(_LARGEST, among, key=lambda each: (-each[1].sentences, each[0]))

        return cls(
            topics=len(plans),
            largest=largest(plans),
            by_neighbours=len(partial),
            largest_by_neighbours=[name for name, _ in largest(partial)],
            sentences=sentences,
            copies=sentences - sum(plan.sentences for _, plan in plans),
            mention_pairs=candidates.buckets.mention_pairs(),
            mention_pairs_to_score=sum(plan.mention_pairs for _, plan in plans),
            passes=sum(plan.passes for _, plan in plans),
            support_passes=config.nearest.support * sum(plan.sentences for _, plan in partial),
        )


def refusal(candidates: Candidates, config: ResolveConfig) -> InputError | None:
    """Why the job may not start, with the ways out."""
    cost = Cost.of(candidates, config)
    for name, plan in candidates:
        if plan.whole and plan.most_mentions > config.max_topic_mentions:
            return InputError(
                f"topic {name!r} has {plan.most_mentions:,} mentions of one kind, or "
                f"{triangle(plan.most_mentions - 1):,} pairs, too many to score and hold them all; use --candidates "
                "nearest, split it with --topics predict, or raise max_topic_mentions"
            )
    if (passes := cost.passes + cost.support_passes) <= config.max_passes:
        return None
    fewer = "lower nearest.neighbours" if config.candidates == "nearest" else "use --candidates nearest"
    name, plan = cost.largest[0]
    return InputError(
        f"the job needs about {passes:,} encoder passes ({plan.passes:,} in the topic {name!r}), and the budget is "
        f"{config.max_passes:,}; {fewer}, make smaller topics (--topics predict; lower predict.whole_up_to and "
        f"predict.max_documents), or allow it with --set max_passes={passes}. --dry-run estimates the time"
    )


@dataclass
class Measure(Score):
    """Times the scorer on ever larger samples of the job's own pairs. Stores nothing."""

    def __call__(self, unit: Unit) -> Receipt:
        reader, scorer = self._tools
        pool = [pair for tile in unit.task for pair in reader.pairs(tile)]
        random.Random(0).shuffle(pool)
        count, seconds = 8, 0.0
        scorer.score(pool[:count])  # a GPU's first batch is slow
        while pool and seconds < _MEASURE_SECONDS:
            count *= 2
            started = time.perf_counter()
            scorer.score(list(islice(cycle(pool), count)))
            seconds = time.perf_counter() - started
        return {"rate": count / seconds if pool else None}


class Estimate(NamedTuple):
    cost: Cost
    refusal: InputError | None
    rate: float | None
    """Passes a second of one actor; None if there is no encoder, or nothing to score."""
    actors: int

    @property
    def seconds(self) -> float | None:
        return (self.cost.passes + self.cost.support_passes) / (self.rate * self.actors) if self.rate else None


def _sample_tiles(candidates: Candidates) -> list[Tile]:
    """Small tiles from topics drawn by their cost. The job's own tiles may be too many to list."""
    draw, places, weights = random.Random(0), [], []
    for bucket, plans in candidates.topics.items():
        start = 0
        for plan in plans:
            places.append((bucket, start, plan.sentences * plan.whole))
            weights.append(plan.passes)
            start += plan.sentences * plan.whole
    tiles = []
    for bucket, start, size in draw.choices(places, weights, k=_SAMPLED_TILES) if any(weights) else ():
        top = start + draw.randrange(max(size - _SAMPLED_SIDE, 0) + 1)
        bottom = min(top + _SAMPLED_SIDE, start + size)
        listed = slice(0, None, max(candidates.listed[bucket] // triangle(_SAMPLED_SIDE), 1))
        tiles.append(Tile(bucket, [Block(top, bottom, top, bottom)], listed))
    return tiles


def measure_rate(stage: Measure, candidates: Candidates, executor: Executor) -> float | None:
    if not (stage.holds_model and (tiles := _sample_tiles(candidates))):
        return None
    [(_, receipt)] = executor.execute(stage, [Unit("measure", tiles)])
    return receipt["rate"]
