"""Groups the names of one article, before any pronoun or description is linked."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from scipy.cluster.hierarchy import DisjointSet

from pairedrl.names.bearers import Bearer, Named
from pairedrl.names.facts import Placed, is_alias
from pairedrl.names.grouping import grouped


def _alike(names: Sequence[Placed], facts: Sequence[list[str]]) -> list[list[int]]:
    """Returns the mentions that are decided together. A surname that two people here bear is decided each time."""
    bearers = Counter(word for name in {each.name.words for each in names if each.name.is_person} for word in name[1:])
    together = defaultdict[object, list[int]](list)
    for at, (each, stated) in enumerate(zip(names, facts, strict=True)):
        is_shared = len(each.name.words) == 1 and bearers[each.name.key] > 1
        telling = [fact for fact in stated if fact.startswith(("in:", "sex:f"))]
        together[at if is_shared else (each.name.words, *telling)].append(at)
    return list(together.values())


def _places(bearer: Bearer, options: Sequence[Sequence[Bearer]]) -> list[dict[str, float]]:
    """Tells where the names of each option lie, as seen from a bearer's first mention. Its `source` lists them all."""
    at, firsts, lasts, nearest = bearer.source[0], [], [], []
    for members in options:
        named = [each.source for each in members if each.main.words != bearer.main.words] or [members[0].source]
        before = [rows[bisect_left(rows, at) - 1] for rows in named if rows[0] < at]
        firsts.append(min(rows[0] for rows in named))
        lasts.append(max(before, default=-1))
        nearest.append(min(abs(each - at) for each in (*before, firsts[-1])))
    return [
        {
            "named before": last >= 0,
            "nearest": last == max(lasts) >= 0,
            "named first": first == min(firsts),
            "names between": math.log1p(distance),
            "uses before": math.log1p(bisect_left(bearer.source, first)),
            "names before theirs": math.log1p(max(first - at, 0)),
            "place": math.log1p(at),
        }
        for first, last, distance in zip(firsts, lasts, nearest, strict=True)
    ]


def groups_in(doc_id: str, text: str, names: Sequence[Placed], facts: Sequence[list[str]]) -> list[int]:
    """Returns for each of an article's names, which are in order, a number that those of one bearer share."""
    bearers, sets = [], DisjointSet(range(len(names)))
    for rows in _alike(names, facts):
        bearers.append(Bearer.of([Named(doc_id, names[row].name, facts[row], None) for row in rows]))
        bearers[-1].source, bearers[-1].start = rows, names[rows[0]].span[0]
    for members in grouped(bearers, "article", _places).values():
        for one, other in pairwise(row for each in members for row in each.source):
            sets.merge(one, other)
    for at, pair in enumerate(pairwise(names)):
        if is_alias(text, *pair):
            sets.merge(at, at + 1)
    return [sets[at] for at in range(len(names))]
