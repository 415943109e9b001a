"""Regroups mentions so that a user's corrections hold, and changes as little else as it can.

The corrected mentions are first sorted into *sides*. Those called the same share one, and so do those that the model
put together, wherever no correction forbids it. Then the other members of their clusters and entities are shared out.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from pairedrl.clusters.sharing import Worded, overlap, share_out, words_of
from pairedrl.names.name import Name


class Pair(NamedTuple):
    """Says whether two mentions, given by their numbers, are the same or different."""

    first: int
    second: int
    is_same: bool
    is_ordered: bool = True
    """If they are different, the first is the one that leaves. Version 0.2.0 let the larger side stay."""


class Member(NamedTuple):
    doc_id: str
    topic_id: str
    text: str
    confidence: float | None
    cluster: str
    entity: str | None
    model_cluster: str
    model_entity: str | None
    """These are its groups without corrections. The entity is None for an event, and where it is not in question."""
    name: Name | None = None
    move: int | None = None
    """The correction with this number has moved it, or has moved those that it was later put with."""


class Sides:
    """Keeps disjoint sets of corrected mentions. A pair that contradicts the earlier ones is left out."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._parents: dict[int, int] = {}
        self._barred: defaultdict[int, set[int]] = defaultdict(set)
        for first, second, is_same, _ in pairs:
            (self.join if is_same else self._bar)(first, second)

    def of(self, mention: int) -> int:
        while (parent := self._parents.setdefault(mention, mention)) != mention:
            self._parents[mention], mention = self._parents[parent], parent
        return mention

    def _bar(self, first: int, second: int) -> None:
        if (first := self.of(first)) != (second := self.of(second)):
            self._barred[first].add(second)
            self._barred[second].add(first)

    def join(self, first: int, second: int) -> bool:
        kept, joined = sorted((self.of(first), self.of(second)))
        if kept in map(self.of, self._barred[joined]):
            return False
        if kept != joined:
            self._parents[joined] = kept
            self._barred[kept] |= self._barred.pop(joined)
        return True

    def is_barred(self, mention: int) -> bool:
        return bool(self._barred[self.of(mention)])


def first_contradiction(pairs: Sequence[Pair]) -> list[int]:
    """Returns the positions of a `different` pair and of the fewest `same` pairs that contradict it, if any do."""
    same, links = Sides(pair for pair in pairs if pair.is_same), defaultdict(list)
    for position, (first, second, is_same, _) in enumerate(pairs):
        if is_same:
            links[first].append((second, position))
            links[second].append((first, position))
    for position, (first, second, is_same, _) in enumerate(pairs):
        if not is_same and same.of(first) == same.of(second):
            paths, waiting = {first: [position]}, [first]
            for mention in waiting:
                for other, link in links[mention]:
                    if other not in paths:
                        paths[other] = [*paths[mention], link]
                        waiting.append(other)
            return sorted(paths[second])
    return []


def _grouped(numbers: Iterable[int], key: Callable[[int], Hashable]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for number in numbers:
        groups[key(number)].append(number)
    return groups


def _as_worded(cluster: list[Member]) -> Worded:
    """Describes a cluster by the words of its names, or else by those of all its wordings.

    Two stories that both say "US President" or "the mayor" are no likelier to mean one of two namesakes.
    """
    words = words_of({each.name.shown for each in cluster if each.name}) or words_of({each.text for each in cluster})
    return Worded(words, cluster[0].topic_id, cluster[0].entity)


class _Regrouping:
    def __init__(self, members: Sequence[Member], pairs: Sequence[Pair]) -> None:
        self._members, self._sides = members, Sides(pairs)
        named = dict.fromkeys(mention for pair in pairs for mention in pair[:2])
        # Where nothing else tells, the rest of a cluster stays with the mention that fitted it better.
        self._corrected = sorted(named, key=lambda number: (-(members[number].confidence or 0), number))
        self._strays = [pair for pair in pairs if not pair.is_same]
        self._words = {number: words_of([members[number].text]) for number in named}

    def _join(self, key: Callable[[Member], Hashable]) -> None:
        """Joins the sides of mentions with one key. One that could join several takes that worded most like it."""
        members, sides, words = self._members, self._sides, self._words
        for group in _grouped(self._corrected, lambda number: key(members[number])).values():
            heads: list[int] = []
            for one in sorted(group, key=lambda number: not sides.is_barred(number)):
                nearest = sorted(heads, key={each: -overlap(words[one], words[each]) for each in heads}.__getitem__)
                if not any(sides.join(one, other) for other in nearest):
                    heads.append(one)

    def _leaving(self) -> set[int]:
        return {self._sides.of(pair.first) for pair in self._strays if pair.is_ordered}

    def cluster_sides(self) -> dict[int, int]:
        """Returns the side of each member of a cluster that has a corrected mention."""
        members, sides = self._members, dict[int, int]()
        self._join(lambda each: (each.model_cluster, each.cluster))
        self._join(lambda each: each.model_cluster)
        corrected, leaving = _grouped(self._corrected, lambda number: members[number].model_cluster), self._leaving()
        for cluster, group in _grouped(range(len(members)), lambda number: members[number].model_cluster).items():
            if cluster in corrected:
                worded = [Worded(words_of([members[at].text]), members[at].doc_id, members[at].cluster) for at in group]
                given = {group.index(number): self._sides.of(number) for number in corrected[cluster]}
                sides |= dict(zip(group, share_out(worded, given, leaving), strict=True))
        return sides

    def entities(self, clusters: Sequence[Hashable], cluster_sides: dict[int, int]) -> list[Hashable]:
        members = self._members
        self._join(lambda each: (each.model_entity, each.entity) if each.model_entity else each)
        self._join(lambda each: each.model_entity or each)
        entities: list[Hashable] = [each.model_entity for each in members]
        firsts_of_pairs, leaving = {self._sides.of(pair.first) for pair in self._strays}, self._leaving()
        in_question = (number for number, entity in enumerate(entities) if entity)
        for group in _grouped(in_question, lambda number: members[number].model_entity).values():
            parts = list(_grouped(group, clusters.__getitem__).values())
            firsts = [part[0] for part in parts]
            given = {at: self._sides.of(cluster_sides[one]) for at, one in enumerate(firsts) if one in cluster_sides}
            if given := dict(sorted(given.items(), key=lambda item: item[1] in firsts_of_pairs)):
                worded = [_as_worded([members[at] for at in part]) for part in parts]
                for part, side in zip(parts, share_out(worded, given, leaving), strict=True):
                    for number in part:
                        entities[number] = side
        return entities


def obey(members: Sequence[Member], pairs: Sequence[Pair]) -> tuple[list[Hashable], list[Hashable]]:
    """Returns each member's cluster key and entity key under the corrections. No cluster leaves its topic.

    `members` holds whole clusters, in the order of the text.
    """
    regrouping = _Regrouping(members, pairs)
    sides = regrouping.cluster_sides()
    clusters: list[Hashable] = [(sides.get(at, each.model_cluster), each.topic_id) for at, each in enumerate(members)]
    return clusters, regrouping.entities(clusters, sides)
