"""Groups the names of one article, before any pronoun or description is linked."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from scipy.cluster.hierarchy import DisjointSet

from pairedrl.names.bearers import Bearer, Named
from pairedrl.names.facts import Placed, is_alias
from pairedrl.names.grouping import grouped

_WORD = re.compile(r"\b[a-z]{4,}\b")
_AROUND, _MOST_COMPARED, _MOST_MEMBERS = 120, 16, 64
_IN_HEADINGS = 2
"""A headline and a caption may use a surname so often before the text gives the full name."""
_FADING = 0.85
"""One name later, a mention counts this much towards who is being talked about."""


def _alike(names: Sequence[Placed], facts: Sequence[list[str]]) -> list[list[int]]:
    """Returns the mentions that are decided together. A surname that two people here bear is decided each time."""
    bearers = Counter(word for name in {each.name.words for each in names if each.name.is_person} for word in name[1:])
    together = defaultdict[object, list[int]](list)
    for at, (each, stated) in enumerate(zip(names, facts, strict=True)):
        is_shared = len(each.name.words) == 1 and bearers[each.name.key] > 1
        telling = [fact for fact in stated if fact.startswith(("in:", "sex:f"))]
        together[at if is_shared else (each.name.words, *telling)].append(at)
    return list(together.values())


def _window(rows: list[int], at: int) -> list[int]:
    place = bisect_left(rows, at)
    return rows[max(place - _MOST_COMPARED, 0) : place + _MOST_COMPARED]


class _Article:
    """Describes where the names of a doubt lie. A bearer's `source` lists the numbers of its names."""

    def __init__(self, text: str, names: Sequence[Placed]) -> None:
        self._text, self._names = text, names

    @cached_property
    def _around(self) -> list[set[str]]:
        """Gives the longer words in small letters that stand around each name."""
        spans = (each.span for each in self._names)
        return [set(_WORD.findall(self._text, max(start - _AROUND, 0), end + _AROUND)) for start, end in spans]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(_WORD.findall(self._text))

    def _shared(self, at: int, rows: list[int]) -> float:
        """Weighs the words around a name that also stand around those others. A rare word counts for more."""
        near = sorted(_window(rows, at), key=lambda row: abs(row - at))[:_MOST_COMPARED]
        shared = self._around[at] & set[str]().union(*(self._around[row] for row in near))
        return math.fsum(1 / max(self._counts[word], 1) for word in shared) / math.sqrt(len(near))

    def features(self, bearer: Bearer, options: Sequence[Sequence[Bearer]]) -> list[dict[str, float] | None]:
        """Sees each option from the bearer's first mention. Mentions with the bearer's own name tell nothing.

        A surname that is in use long before a full name mostly means a better known relative, so the topic decides it.
        """
        at, named = bearer.source[0], []
        for members in options:
            others = [each for each in members[:_MOST_MEMBERS] if each.main.words != bearer.main.words] or members[:1]
            named.append(sorted({row for each in others for row in (each.source[0], *_window(each.source, at))}))
        lasts = [rows[bisect_left(rows, at) - 1] if rows[0] < at else -1 for rows in named]
        shared = [self._shared(at, rows) if len(named) > 1 else 0.0 for rows in named]
        start, first = self._names[at].span[0], min(rows[0] for rows in named)
        recent = [sum(_FADING ** (at - row) for row in rows if row < at) for rows in named]
        return [
            {
                "named before": last >= 0,
                "nearest": last == max(lasts) >= 0,
                "named first": rows[0] == first,
                "names between": math.log1p(abs(at - (rows[0] if last < 0 else last))),
                "letters between": math.log1p(abs(start - self._names[rows[0] if last < 0 else last].span[1])),
                "uses before": math.log1p(bisect_left(bearer.source, rows[0])),
                "names before theirs": math.log1p(max(rows[0] - at, 0)),
                "share of the recent": weight / (sum(recent) or 1),
                "share of the words": words / (sum(shared) or 1),
                "place": math.log1p(at),
            }
            if not bearer.main.is_lone or bisect_left(bearer.source, rows[0]) <= _IN_HEADINGS
            else None
            for rows, last, words, weight in zip(named, lasts, shared, recent, strict=True)
        ]


def groups_in(doc_id: str, text: str, names: Sequence[Placed], facts: Sequence[list[str]]) -> list[int]:
    """Returns for each of an article's names, which are in order, a number that those of one bearer share."""
    bearers, sets = [], DisjointSet(range(len(names)))
    for rows in _alike(names, facts):
        bearers.append(Bearer.of([Named(doc_id, names[row].name, facts[row], None) for row in rows]))
        bearers[-1].source, bearers[-1].start = rows, names[rows[0]].span[0]
    for members in grouped(bearers, "article", _Article(text, names).features).values():
        for one, other in pairwise(row for each in members for row in each.source):
            sets.merge(one, other)
    for at, pair in enumerate(pairwise(names)):
        if is_alias(text, *pair):
            sets.merge(at, at + 1)
    return [sets[at] for at in range(len(names))]
