"""Plays a run's corrections in their order: all of them on the model's groups, or new ones on the stored groups.

A *pair* merges or splits whole groups. A *move* takes what it names out of its group, and leaves the rest as it is.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import count, groupby
from typing import Literal, NamedTuple

import numpy as np

from pairedrl.clusters.corrections import Member, Pair, obey

Scope = Literal["mention", "cluster", "wording"]
_NONE = -1


class Move(NamedTuple):
    number: int
    scope: Scope
    first: int
    """This is a mention's row, or the key of a wording."""
    second: int | None
    """This mention stands for the group to join, or for the group that a wording leaves."""
    leaves: bool


class Step(NamedTuple):
    number: int
    said: Pair | Move

    @property
    def rows(self) -> list[int]:
        """Lists the mentions that it names."""
        is_wording = isinstance(self.said, Move) and self.said.scope == "wording"
        return [row for row in (None if is_wording else self.said.first, self.said.second) if row is not None]


class Played(NamedTuple):
    """Holds a key for each member's cluster and entity, its topic, and the number of the last move that took it."""

    clusters: list[int]
    entities: list[int | None]
    topics: list[str]
    moves: list[int | None]
    arrivals: dict[int, list[Pair]]
    """By a move's number, these pair what it has brought into a group with a mention that was there."""
    ends: dict[int, tuple[int | None, int | None]]
    """By the number of a wording's move, these are a mention of the group that it names, and one that it took."""


def _codes(keys: Iterable[Hashable]) -> np.ndarray:
    codes: dict[Hashable, int] = {}
    return np.array([_NONE if key is None else codes.setdefault(key, len(codes)) for key in keys], np.int64)


def _led_by(first: int, rows: np.ndarray) -> np.ndarray:
    return rows[np.argsort(rows != first, kind="stable")]


class _Groups:
    """Has a number for each member's cluster, entity and topic. Those of new groups count on from the members'."""

    def __init__(self, members: Sequence[Member], wordings: np.ndarray, numbers: set[int]) -> None:
        self._members, self._wordings = members, wordings
        self._names = list(dict.fromkeys(each.topic_id for each in members))
        self._own_topics = _codes(each.topic_id for each in members)
        self._by_model = _codes((each.model_cluster, each.topic_id) for each in members)
        self._stored = _codes(each.cluster for each in members)
        self._followed = np.array([each.move if each.move in numbers else 0 for each in members], np.int64)
        self._clusters, self._topics = self._by_model.copy(), self._own_topics.copy()
        self._entities, self._moves = _codes(each.model_entity for each in members), np.zeros(len(members), np.int64)
        self._fresh = count(len(members))
        self._pairs: list[Pair] = []
        self._sides: dict[Move, tuple[np.ndarray, np.ndarray]] = {}

    def _level(self, row: int) -> np.ndarray:
        return self._clusters if self._entities[row] == _NONE else self._entities

    def holds(self, pair: Pair) -> bool:
        return bool(self._level(pair.first)[pair.first] == self._level(pair.first)[pair.second]) == pair.is_same

    def _ends(self, move: Move) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rows of the group that a move named and those that it took, if no later move has taken them."""
        stayed, taken = self._sides[move]
        return stayed[self._moves[stayed] <= move.number], taken[self._moves[taken] == move.number]

    def _arrivals(self) -> dict[int, list[Pair]]:
        arrivals = {}
        for move in (each for each in self._sides if not each.leaves):
            stayed, taken = self._ends(move)
            firsts = taken[np.unique(self._by_model[taken], return_index=True)[1]].tolist() if len(stayed) else []
            arrivals[move.number] = [Pair(row, int(stayed[0]), True) for row in firsts]
        return arrivals

    def resume(self, applied: Sequence[Step], topics: Sequence[str]) -> None:
        """Takes the stored groups, which lie in these topics, as the outcome of some steps."""
        by_model = np.where(self._entities == _NONE, self._by_model, self._entities + len(self._members))
        self._names = list(dict.fromkeys([*self._names, *topics]))
        self._clusters, self._topics = self._stored.copy(), _codes([*self._names, *topics])[len(self._names) :]
        self._entities = _codes(each.model_entity and each.entity for each in self._members)
        self._moves = self._followed.copy()
        self._pairs = [said for _, said in applied if isinstance(said, Pair)]
        for move in (said for _, said in applied if isinstance(said, Move)):
            named = move.first if move.second is None else move.second
            level = by_model if self._moves[named] > move.number else self._level(named)
            stayed = np.flatnonzero((level == level[named]) & (self._moves < move.number))
            self._sides[move] = _led_by(named, stayed), np.flatnonzero(self._moves == move.number)

    def pair(self, pairs: Sequence[Pair]) -> None:
        """Makes these pairs hold. What was said before goes on holding, as far as they allow."""
        earlier = [*(pair for each in self._arrivals().values() for pair in each), *self._pairs]
        members = [
            each._replace(
                topic_id=str(topic), model_cluster=str(cluster), model_entity=each.model_entity and str(entity)
            )
            for each, topic, cluster, entity in zip(
                self._members, self._topics.tolist(), self._clusters.tolist(), self._entities.tolist(), strict=True
            )
        ]
        for at in np.flatnonzero(self._followed > self._moves).tolist():
            # Its stored groups are those of a move that is still to come, so they say nothing of its side here.
            members[at] = members[at]._replace(cluster=f"\0{at}", entity=f"\0{at}")
        self._clusters, self._entities = map(_codes, obey(members, [*filter(self.holds, earlier), *pairs][::-1]))
        for first, second, is_same, *_ in pairs:
            # Two events that are one can still lie in two topics. The first goes to the second's.
            if is_same and self._entities[first] == _NONE and self._topics[first] != self._topics[second]:
                self._join_event(self._clusters == self._clusters[first], second)
        self._pairs += pairs

    def _join_event(self, rows: np.ndarray, host: int) -> None:
        self._clusters[rows], self._topics[rows] = self._clusters[host], self._topics[host]

    def _taken(self, move: Move, named: int) -> np.ndarray:
        """Finds what a move takes. That includes the later mentions that the model has put with those."""
        level = self._level(named)
        if move.scope == "wording":
            rows = (self._wordings == move.first) & ((level == level[named]) == move.leaves)
            rows &= (self._topics == self._topics[named]) if level is self._clusters else self._entities != _NONE
        elif move.scope == "cluster":
            rows = self._clusters == self._clusters[move.first]
        else:
            rows = np.arange(len(level)) == move.first
        return np.flatnonzero(rows | (self._followed == move.number))

    def _cluster_for(self, rows: np.ndarray, hosts: np.ndarray) -> int:
        """Chooses among the `hosts` the cluster for some rows of one topic: the one they are in, or the largest."""
        hosts = hosts[self._topics[hosts] == self._topics[rows[0]]]
        mates = hosts[np.isin(self._stored[hosts], self._stored[rows])]
        clusters, sizes = np.unique(self._clusters[mates if len(mates) else hosts], return_counts=True)
        return int(clusters[sizes.argmax()]) if len(hosts) else next(self._fresh)

    def take(self, move: Move) -> None:
        named = move.first if move.second is None else move.second
        level, rows = self._level(named), self._taken(move, named)
        stayed = _led_by(named, np.setdiff1d(np.flatnonzero(level == level[named]), rows))
        if not move.leaves and named in rows:  # The group that they joined has since lost all its own mentions.
            stayed = stayed[:0]
        hosts = stayed[:0] if move.leaves else stayed
        if level is self._entities:
            for topic in np.unique(self._topics[rows]).tolist():
                ours = rows[self._topics[rows] == topic]
                is_beside = len(hosts) and self._topics[hosts[0]] == topic
                self._clusters[ours] = self._cluster_for(ours, hosts[:1] if is_beside else hosts)
            self._entities[rows] = self._entities[hosts[0]] if len(hosts) else next(self._fresh)
        elif len(hosts):
            self._join_event(rows, hosts[0])
        else:
            topics = self._own_topics if move.scope == "mention" else self._topics
            self._clusters[rows], self._topics[rows] = next(self._fresh), topics[named]
        self._moves[rows], self._sides[move] = move.number, (stayed, rows)

    def first_moves(self, moves: Iterable[Move]) -> np.ndarray:
        """Returns for each member the number of the first move that may take it, or infinity."""
        first = np.where(self._followed > self._moves, self._followed, np.inf)
        for move in moves:
            if move.scope == "cluster":
                rows = (self._by_model == self._by_model[move.first]) | (self._stored == self._stored[move.first])
            else:
                rows = self._wordings == move.first if move.scope == "wording" else np.array([move.first])
            first[rows] = first[rows].clip(max=move.number)
        return first

    def played(self) -> Played:
        worded = {move.number: self._ends(move) for move in self._sides if move.scope == "wording"}
        return Played(
            self._clusters.tolist(),
            [None if each == _NONE else each for each in self._entities.tolist()],
            [self._names[each] for each in self._topics.tolist()],
            [each or None for each in self._moves.tolist()],
            self._arrivals(),
            {number: (_first(stayed), _first(taken)) for number, (stayed, taken) in worded.items()},
        )


def _first(rows: np.ndarray) -> int | None:
    return int(rows[0]) if len(rows) else None


def _play(groups: _Groups, steps: Sequence[Step]) -> None:
    """Plays first, and together, the pairs that no earlier move bears on. Each round of pairs passes over all rows."""
    moved_at = groups.first_moves(said for _, said in steps if isinstance(said, Move))

    def waits(step: Step) -> bool:
        return isinstance(step.said, Move) or bool(moved_at[step.rows].min() < step.number)

    for _, run in groupby(sorted(steps, key=waits), lambda step: type(step.said)):
        said = [step.said for step in run]
        if pairs := [each for each in said if isinstance(each, Pair)]:
            groups.pair(pairs)
        for move in (each for each in said if isinstance(each, Move)):
            groups.take(move)


class Script(NamedTuple):
    """Holds the steps to play, the oldest first."""

    old: Sequence[Step]
    new: Sequence[Step]
    topics: Sequence[str] | None
    """If the members' stored groups obey the old steps, these are their topics, and only the new steps are played."""


def play(members: Sequence[Member], wordings: np.ndarray, script: Script) -> Played:
    """Takes whole clusters in the order of the text, with the key of each member's wording."""
    old, new, topics = script
    groups = _Groups(members, wordings, {step.number for step in (*old, *new)})
    if topics is None:
        _play(groups, old)
        # On other groups than it was given for, a move can break an earlier pair. The pair then outranks it.
        pairs = [said for _, said in old if isinstance(said, Pair)]
        if not all(map(groups.holds, pairs)):
            groups.pair(pairs)
    else:
        groups.resume(old, topics)
    _play(groups, new)
    return groups.played()
