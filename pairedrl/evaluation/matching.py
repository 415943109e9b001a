"""Pairs the key's and the response's mentions within one document.

As in the CorefUD scorer, there are three rounds: zeros by their dependencies, then mentions at the same position,
then mentions with the same head.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from pairedrl.evaluation.locating import BothSides, Located
from pairedrl.evaluation.sides import SideMention
from pairedrl.vocabulary import TYPES

Pairs = Iterator[tuple[int, int]]
Twins = tuple[Located | None, Located | None]
"""It holds one mention as the key and as the response have it. None stands for a side that lacks it."""
_WEIGHT_OF_RELATIONS = 10


def _plain(label: str | None) -> str:
    """Normalises a type, so that `Conflict_Attack`, `Conflict.Attack` and `conflictattack` are one."""
    return "".join(filter(str.isalnum, label or "")).lower()


def _same_type(a: SideMention, b: SideMention) -> bool:
    return _plain(a.type) == _plain(b.type)


def _may_pair(a: SideMention, b: SideMention, *, typed: bool) -> bool:
    """Tells whether two mentions' types agree. The reader's event types make no claim about those of an ontology."""
    both_say = all(each.type and each.type not in TYPES["event"] for each in (a, b))
    return not (typed and both_say) or _same_type(a, b)


def _at_one_position(key: list[Located], response: list[Located], *, typed: bool) -> Pairs:
    """Pairs the mentions of one span: those with the same id, then with the same type, then the rest in order."""
    allowed = partial(_may_pair, typed=typed)

    def same_id(a: SideMention, b: SideMention) -> bool:
        return a.id is not None and a.id == b.id and allowed(a, b)

    free_key, free_response = list(range(len(key))), list(range(len(response)))
    for agree in (same_id, _same_type, allowed):
        for i in list(free_key):
            if (j := next((j for j in free_response if agree(key[i].mention, response[j].mention)), None)) is not None:
                free_key.remove(i)
                free_response.remove(j)
                yield i, j


def _best_pairs(score: Callable[[Located, Located], float], key: list[Located], response: list[Located]) -> Pairs:
    """Returns the pairing with the highest total. A tie goes to the mentions that start and end first."""
    rows, columns = (sorted(range(len(side)), key=lambda i: side[i].span or (0, 0)) for side in (key, response))
    scores = np.array([[score(key[i], response[j]) for j in columns] for i in rows])
    lateness = 1e-12 * np.add.outer(range(len(rows)), range(len(columns)))
    chosen = zip(*linear_sum_assignment(scores - lateness, maximize=True), strict=True)
    return ((rows[i], columns[j]) for i, j in chosen if scores[i, j] > 0)


def _share_of_words(key: Located, response: Located, *, typed: bool) -> float:
    shared = len(key.words & response.words) / max(len(key.words), 1)
    return shared if _may_pair(key.mention, response.mention, typed=typed) else 0


def _shared_dependencies(key: Located, response: Located) -> float:
    def f1(one: frozenset[Hashable], other: frozenset[Hashable]) -> float:
        return 2 * len(one & other) / max(len(one) + len(other), 1)

    links = [each.mention.zero.dependencies if each.mention.zero else frozenset() for each in (key, response)]
    return _WEIGHT_OF_RELATIONS * f1(*links) + f1(*(frozenset(parent for parent, _ in each) for each in links))


def _sentence_of_zero(each: Located) -> int | None:
    return each.mention.zero.node.sentence if each.mention.zero else None


def pair_mentions(both: BothSides, *, typed: bool, by_head: bool, uncounted: Collection[int]) -> list[Twins]:
    """Pairs the mentions. `uncounted` has the `id` of each unscored singleton, which must take no other's partner."""
    key, response, twin_of = both.key, both.response, {}
    free = [dict(enumerate(side)) for side in (key, response)]

    def play(group_of: Callable[[Located], Hashable], pair: Callable[..., Pairs], barred: Collection[int]) -> None:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, mentions in enumerate(free):
            for index, each in mentions.items():
                if (group := group_of(each)) is not None and id(each) not in barred:
                    groups[group][side].append(index)
        for rows, columns in filter(all, groups.values()):
            for i, j in pair([key[row] for row in rows], [response[column] for column in columns]):
                del free[0][rows[i]]
                twin_of[rows[i]] = free[1].pop(columns[j])

    play(_sentence_of_zero, partial(_best_pairs, _shared_dependencies), uncounted)
    play(lambda each: each.position, partial(_at_one_position, typed=typed), uncounted if by_head else ())
    play(lambda each: each.head, partial(_best_pairs, partial(_share_of_words, typed=typed)), uncounted)
    return [*((each, twin_of.get(i)) for i, each in enumerate(key)), *((None, each) for each in free[1].values())]
