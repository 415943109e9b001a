"""Plays a run's corrections in their order: new ones on the stored groups, and old ones again on the model's.

A *pair* merges or splits whole groups. A *move* takes what it names out of its group, and leaves the rest as it is.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from pairedrl.clusters.corrections import Member, Pair, obey
from pairedrl.clusters.linkage import components
from pairedrl.clusters.sparse_linkage import first_in_group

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
    batch: int
    """The pairs of one batch were given together, and are played together."""

    @property
    def rows(self) -> list[int]:
        """Lists the mentions that it names."""
        is_wording = isinstance(self.said, Move) and self.said.scope == "wording"
        return [row for row in (None if is_wording else self.said.first, self.said.second) if row is not None]


class Script(NamedTuple):
    """Holds the steps to play, the oldest first."""

    old: Sequence[Step]
    new: Sequence[Step]
    topics: Sequence[str]
    """The members' stored groups lie in these."""
    doubted: Sequence[int]
    """The stored groups obey the old steps, except around these members. There the old steps are played again."""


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
    """Has a number for each member's cluster, entity and topic. It starts with the stored ones."""

    def __init__(self, members: Sequence[Member], wordings: np.ndarray, script: Script) -> None:
        self._members, self._wordings, size = members, wordings, len(members)
        numbers, own = {step.number for step in script.old}, [each.topic_id for each in members]
        self._names = list(dict.fromkeys([*own, *script.topics]))
        self._own_topics, self._topics = np.split(_codes([*own, *script.topics]), [size])
        self._by_model = _codes((each.model_cluster, each.topic_id) for each in members)
        self._model_entities = _codes(each.model_entity for each in members)
        self._stored = _codes(each.cluster for each in members)
        self._followed = np.array([each.move if each.move in numbers else 0 for each in members], np.int64)
        self._clusters, self._moves = self._stored.copy(), self._followed.copy()
        self._entities = _codes(each.model_entity and each.entity for each in members)
        self._pairs: list[Pair] = []
        self._sides: dict[Move, tuple[np.ndarray, np.ndarray]] = {}

    def _unused(self) -> int:
        return int(max(self._clusters.max(initial=0), self._entities.max(initial=0))) + 1

    def _model_groups(self) -> np.ndarray:
        return np.where(self._model_entities == _NONE, self._by_model, self._model_entities + len(self._members))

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

    def reset(self, seeds: Sequence[int], steps: Sequence[Step]) -> np.ndarray:
        """Gives the model's groups back to all that a group or a step ties to the seeds, and marks those members."""
        size, rows = len(self._members), np.arange(len(self._members))
        if not seeds:
            return np.zeros(size, bool)
        stored = np.where(self._entities == _NONE, self._stored, self._entities + size)
        ends = np.array([(step.rows[0], step.rows[-1]) for step in steps], np.int64).reshape(-1, 2).T
        keys = [stored, self._model_groups(), _codes(each.model_cluster for each in self._members)]
        keys.append(np.where(self._followed > 0, -self._followed, rows))
        ties = [(rows, first_in_group(each)) for each in keys] + [ends]
        parts = components(size, [(left, right, np.ones(len(left))) for left, right in ties], 0)
        is_reset, unused = np.isin(parts, parts[list(seeds)]), self._unused()
        self._clusters[is_reset], self._topics[is_reset] = self._by_model[is_reset] + unused, self._own_topics[is_reset]
        is_entity = is_reset & (self._entities != _NONE)
        self._entities[is_entity], self._moves[is_reset] = self._model_entities[is_entity] + unused, 0
        return is_reset

    def resume(self, applied: Sequence[Step]) -> None:
        """Takes the groups as they are for the outcome of these steps."""
        by_model = self._model_groups()
        self._pairs = [step.said for step in applied if isinstance(step.said, Pair)]
        for move in (step.said for step in applied if isinstance(step.said, Move)):
            named = move.first if move.second is None else move.second
            level = by_model if self._moves[named] > move.number else self._level(named)
            stayed = np.flatnonzero((level == level[named]) & (self._moves < move.number))
            self._sides[move] = _led_by(named, stayed), np.flatnonzero(self._moves == move.number)

    def _member(self, row: int) -> Member:
        each = self._members[row]
        if self._followed[row] > self._moves[row]:
            # Its stored groups are those of a move that is still to come, so they say nothing of its side here.
            each = each._replace(cluster=f"\0{row}", entity=f"\0{row}")
        cluster, entity = str(self._clusters[row]), each.model_entity and str(self._entities[row])
        return each._replace(topic_id=str(self._topics[row]), model_cluster=cluster, model_entity=entity)

    def pair(self, pairs: Sequence[Pair]) -> None:
        """Makes these pairs hold. What was said before goes on holding, as far as they allow."""
        named = [row for pair in pairs for row in (pair.first, pair.second)]
        is_entity = np.isin(self._entities, self._entities[named]) & (self._entities != _NONE)
        rows = np.flatnonzero(is_entity | np.isin(self._clusters, self._clusters[named]))
        places = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        earlier = filter(self.holds, [*(pair for each in self._arrivals().values() for pair in each), *self._pairs])
        inside = (each for each in [*earlier, *pairs][::-1] if each.first in places and each.second in places)
        placed = [each._replace(first=places[each.first], second=places[each.second]) for each in inside]
        (clusters, entities), unused = map(_codes, obey(list(map(self._member, places)), placed)), self._unused()
        self._clusters[rows], self._entities[rows] = (
            clusters + unused,
            np.where(entities == _NONE, _NONE, entities + unused),
        )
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
        return int(clusters[sizes.argmax()]) if len(hosts) else self._unused()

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
            self._entities[rows] = self._entities[hosts[0]] if len(hosts) else self._unused()
        elif len(hosts):
            self._join_event(rows, hosts[0])
        else:
            topics = self._own_topics if move.scope == "mention" else self._topics
            self._clusters[rows], self._topics[rows] = self._unused(), topics[named]
        self._moves[rows], self._sides[move] = move.number, (stayed, rows)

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


def _play(groups: _Groups, steps: Iterable[Step]) -> None:
    for _, run in groupby(steps, lambda step: (step.batch, type(step.said))):
        said = [step.said for step in run]
        if pairs := [each for each in said if isinstance(each, Pair)]:
            groups.pair(pairs)
        for move in (each for each in said if isinstance(each, Move)):
            groups.take(move)


def play(members: Sequence[Member], wordings: np.ndarray, script: Script) -> Played:
    """Takes whole clusters in the order of the text, with the key of each member's wording."""
    groups = _Groups(members, wordings, script)
    is_reset = groups.reset(script.doubted, script.old)
    groups.resume([step for step in script.old if not is_reset[step.rows[0]]])
    _play(groups, (step for step in script.old if is_reset[step.rows[0]]))
    # On other groups than it was given for, a move can break an earlier pair. The pair then outranks it.
    pairs = [step.said for step in script.old if isinstance(step.said, Pair)]
    if is_reset.any() and not all(map(groups.holds, pairs)):
        groups.pair(pairs)
    _play(groups, script.new)
    return groups.played()
