"""Makes the user's table hold after corrections have regrouped some mentions.

A row has one entity, so of the halves of a split one only one keeps it. And two rows never share an entity, so a
correction that would join them has no effect.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from itertools import combinations
from typing import NamedTuple

import pyarrow as pa

from pairedrl.clusters.corrections import Member, Pair, Sides
from pairedrl.names.bearers import MENTION_COLUMNS, bearers_of
from pairedrl.storage.tables import rows_of


class Groups(NamedTuple):
    """Holds for each mention a key of its cluster, one of its entity, and its id in the user's table."""

    clusters: Sequence[Hashable]
    entities: Sequence[Hashable]
    known_ids: Sequence[str | None]


def _kept_ids(rows: pa.Table, groups: Groups, strays: Collection[int]) -> list[str | None]:
    """Leaves each row with the half that has its main name. If both do, it is the one that has none of the `strays`."""
    _, entities, ids = groups
    leaving = {entities[at] for at in strays}
    listed = [at for at, id in enumerate(ids) if id and entities[at] is not None]
    described = list(rows_of(rows.take(pa.array(listed, pa.int64())), *MENTION_COLUMNS))
    mains = {id: each.main.words for id, each in bearers_of((ids[at] for at in listed), described)}
    ranks = defaultdict[str, dict[Hashable, tuple[bool, bool, int]]](dict)
    for (id, entity), each in bearers_of(((ids[at], entities[at]) for at in listed), described):
        ranks[id][entity] = mains[id] in (name.words for name in each.names), entity not in leaving, each.count
    keepers = {id: max(halves, key=halves.__getitem__) for id, halves in ranks.items()}
    return [
        id if entity is None or (id and keepers.get(id) == entity) else None
        for id, entity in zip(ids, entities, strict=True)
    ]


def _sides(members: Sequence[Member], groups: Groups, pairs: Sequence[Pair]) -> list[int | None]:
    """Parts each entity that has several rows. The mentions of the others have no side."""
    _, entities, ids = groups
    firsts = defaultdict[Hashable, dict[str, int]](dict)
    for at, (entity, id) in enumerate(zip(entities, ids, strict=True)):
        if id and entity is not None:
            firsts[entity].setdefault(id, at)
    shared = {entity: own for entity, own in firsts.items() if len(own) > 1}
    inside = [at for at, entity in enumerate(entities) if entity in shared]
    sides = Sides(Pair(*two, is_same=False) for own in shared.values() for two in combinations(own.values(), 2))
    for at in inside:
        if id := ids[at]:
            sides.join(at, shared[entities[at]][id])
    for level in ([each.model_cluster for each in members], [each.model_entity for each in members]):
        heads: dict[Hashable, int] = {}
        for at in inside:
            sides.join(at, heads.setdefault((entities[at], level[at]), at))
    for first, second, is_same, _ in pairs:
        if is_same and entities[first] in shared:
            sides.join(first, second)
    return [sides.of(at) if entity in shared else None for at, entity in enumerate(entities)]


def outranked(rows: pa.Table, members: Sequence[Member], groups: Groups, pairs: Sequence[Pair]) -> Groups:
    """Takes the corrected groups, with the ids that they have without corrections. The oldest pair comes first."""
    if not any(groups.known_ids):
        return groups
    moved = (at for at, each in enumerate(members) if each.move)
    ids = _kept_ids(rows, groups, [*moved, *(pair.first for pair in pairs if not pair.is_same)])
    sides = _sides(members, groups._replace(known_ids=ids), pairs)
    clusters = list(zip(groups.clusters, sides, strict=True))
    entities = [None if entity is None else (entity, side) for entity, side in zip(groups.entities, sides, strict=True)]
    of_clusters = {cluster: id for cluster, id in zip(clusters, ids, strict=True) if id}
    return Groups(clusters, entities, list(map(of_clusters.get, clusters)))
