"""Sums up what scoring will cost. Each partition sums up its topics, so the driver holds no row per topic."""

import heapq
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

_LARGEST = 5


class TopicPlan(NamedTuple):
    topic_id: str
    documents: int
    segments: int
    """This counts only distinct segments."""
    copies: int
    most_mentions: int
    """This counts the mentions of the commoner kind, in the distinct segments."""
    whole: bool
    passes: int
    mention_pairs: int


def _largest(plans: Iterable[TopicPlan]) -> list[TopicPlan]:
    return heapq.nsmallest(_LARGEST, plans, key=lambda plan: (-plan.segments, plan.topic_id))


def _most_crowded(plans: Iterable[TopicPlan]) -> list[TopicPlan]:
    return heapq.nlargest(1, plans, key=lambda plan: plan.most_mentions)


class Cost(NamedTuple):
    topics: int
    segments: int
    copies: int
    passes: int
    mention_pairs: int
    """The passes score so many pairs of mentions."""
    by_neighbours: int
    """In so many topics not all pairs are scored."""
    segments_by_neighbours: int
    largest: list[TopicPlan]
    largest_by_neighbours: list[TopicPlan]
    most_crowded: list[TopicPlan]
    """Of the topics that are scored whole, this one has the most mentions of a kind."""

    @classmethod
    def of(cls, plans: Sequence[TopicPlan]) -> "Cost":
        partial = [plan for plan in plans if not plan.whole]
        return cls(
            topics=len(plans),
            segments=sum(plan.segments + plan.copies for plan in plans),
            copies=sum(plan.copies for plan in plans),
            passes=sum(plan.passes for plan in plans),
            mention_pairs=sum(plan.mention_pairs for plan in plans),
            by_neighbours=len(partial),
            segments_by_neighbours=sum(plan.segments for plan in partial),
            largest=_largest(plans),
            largest_by_neighbours=_largest(partial),
            most_crowded=_most_crowded(plan for plan in plans if plan.whole),
        )

    @classmethod
    def total(cls, costs: Sequence[Sequence[Any]]) -> "Cost":
        """Adds up costs that come as lists, which is how receipts hold them."""
        *numbers, largest, partial, crowded = zip(cls.of([]), *costs, strict=True)
        plans = [[TopicPlan(*plan) for listed in column for plan in listed] for column in (largest, partial, crowded)]
        return cls._make([*map(sum, numbers), _largest(plans[0]), _largest(plans[1]), _most_crowded(plans[2])])
