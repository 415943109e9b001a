"""Sorts the named clusters of one block into entities, and joins what the blocks have decided.

A block decides for the clusters that are at home there. The others are its *guests*: a cluster may follow one, as
"NRA" follows "National Rifle Association", and learns that guest's entity when all blocks are done.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from pairedrl.clusters.entities.index import LISTED, home_of
from pairedrl.clusters.ids import born_in
from pairedrl.names.bearers import Bearer
from pairedrl.names.grouping import grouped


class Seeker(NamedTuple):
    """Describes a cluster that has a name, and no entity yet."""

    is_new: bool
    own_id: str
    """The entity gets this id if this cluster is its first."""
    cluster_id: str


class Found(NamedTuple):
    """Names an entity as one block knows it."""

    entity_id: str
    is_known: bool


class Decided(NamedTuple):
    entities: dict[str, str]
    """These are by cluster."""
    labels: dict[str, Found]
    """These give the largest entity of each label that is at home."""
    followers: list[tuple[Found, str]]
    """Each of these entities is that of a guest's label."""


def _groups(block: str, bearers: Sequence[Bearer]) -> dict[Bearer, list[Bearer]]:
    if block.startswith(LISTED):
        known = max((each for each in bearers if each.fixed), key=lambda each: each.count, default=bearers[0])
        return {known: list(bearers)}
    for each in bearers:
        each.may_follow = home_of(each) == block
    return grouped(bearers, "run")


def link_block(block: str, bearers: Sequence[Bearer], seekers: Mapping[Bearer, Seeker], increment: int) -> Decided:
    """Takes the block's known entities, whose `fixed` is their id, its guests and its seekers."""
    groups, decided = _groups(block, bearers), Decided({}, {}, [])
    taken = {each.fixed for each in groups if not each.main.is_lone}
    for group, members in sorted(groups.items(), key=lambda each: -each[0].count):
        ours = [seekers[each] for each in members if each in seekers]
        if not (ours or group.fixed):
            continue
        id = str(group.fixed or min(ours).own_id)
        found = Found(born_in(id, increment) if id in taken and not group.fixed else id, bool(group.fixed))
        decided.entities.update((each.cluster_id, found.entity_id) for each in ours)
        for each in members:
            if home_of(each) == block:
                decided.labels.setdefault(each.source, found)
        guests = [each for each in members if home_of(each) != block]
        if 0 < len(guests) < len(members) and not any(each.fixed for each in guests):
            decided.followers.append((found, guests[0].source))
    return decided


def joined(
    followers: Iterable[tuple[Found, str]], labels: Mapping[str, Found], in_table: Iterable[str] = ()
) -> dict[str, str]:
    """Returns the id that takes the place of each new one. Two known entities, or two of the user's, stay apart."""
    sets, heads, listed = DisjointSet(), dict[str, Found](), set(in_table)
    for follower, label in sorted(followers):
        for each in (follower, leader := labels[label]):
            sets.add(each.entity_id)
            heads.setdefault(each.entity_id, each)
        ours, theirs = sets[follower.entity_id], sets[leader.entity_id]
        if label.startswith(LISTED):
            listed.add(theirs)
        if not (heads[ours].is_known and heads[theirs].is_known) and not {ours, theirs} <= listed:
            sets.merge(ours, theirs)
            heads[sets[ours]] = heads[ours if heads[ours].is_known else theirs]
            if listed & {ours, theirs}:
                listed.add(sets[ours])
    return {id: heads[sets[id]].entity_id for id in sets if heads[sets[id]].entity_id != id}
