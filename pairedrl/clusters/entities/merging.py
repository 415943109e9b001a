"""Merges the known clusters that new documents have shown to be one, as far as ids can afford it."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.corrections import Pair, Sides
from pairedrl.clusters.entities.index import clusters_named
from pairedrl.clusters.ids import Births
from pairedrl.clusters.summary import drafted, pairs_in
from pairedrl.clusters.tables import CLUSTERS, DRAFTS, names_of
from pairedrl.names.bearers import Bearer
from pairedrl.names.forms import are_akin
from pairedrl.storage.tables import among, anti_join, counted, looked_up, renamed, rows_of, semi_join, with_columns

KNOWN_ROWS = pa.schema([*CLUSTERS, ("age", pa.int64()), ("is_corrected", pa.bool_()), ("is_fixed", pa.bool_())])
"""The last columns are of a row's cluster: the increment in which its id was born, whether a user has corrected it or
its entity, and whether it is *fixed*. Two fixed clusters never merge."""


@dataclass
class _Known:
    size: int
    is_named: bool
    id: str
    entity: str | None
    age: int
    is_corrected: bool
    is_fixed: bool

    def cost(self, other: "_Known") -> int:
        """Counts the mentions that would get another id."""
        return max(self, other, key=_Known.rank).size

    def rank(self) -> tuple[int, int, str]:
        return self.age, -self.size, self.id

    def may_take(self, other: "_Known") -> bool:
        are_two = self.is_named and other.is_named and self.entity != other.entity
        return not (self.is_corrected or other.is_corrected or are_two)

    def take(self, other: "_Known") -> None:
        older = min(self, other, key=_Known.rank)
        self.entity = (self if self.is_named else other if other.is_named else older).entity
        self.id, self.age, self.size = older.id, older.age, self.size + other.size
        self.is_named |= other.is_named


def _proposed(known: pa.Table, labels: pa.ChunkedArray) -> list[list[str]]:
    """Returns the groups of known clusters that share a label in the draft."""
    pairs = {pair for pair in zip(known["cluster_id"].to_pylist(), labels.to_pylist(), strict=True) if pair[1]}
    numbers = {
        id: number for number, id in enumerate(sorted({id for pair in pairs if pair[0] != pair[1] for id in pair}))
    }
    sides = Sides(Pair(numbers[one], numbers[other], True) for one, other in pairs if one != other)
    groups = defaultdict(list)
    for id, number in numbers.items():
        groups[sides.of(number)].append(id)
    return list(groups.values())


def _merged(known: pa.Table, groups: list[list[str]], allowance: int) -> tuple[dict[str, _Known], dict[str, _Known]]:
    """Returns by a known id the cluster that it is now part of, and the one that takes its group's new mentions."""
    sizes, entities = Counter(known["cluster_id"].to_pylist()), dict(rows_of(known, "cluster_id", "entity_id"))
    named = {entities[id] for id in clusters_named(known)}
    rows = rows_of(known, "cluster_id", "entity_id", "age", "is_corrected", "is_fixed")
    clusters = {row[0]: _Known(sizes[row[0]], row[1] in named, *row) for row in rows}
    hosts: dict[str, _Known] = {}
    for group in groups:
        hosts |= dict.fromkeys(
            group, min((clusters[id] for id in group), key=lambda each: (not each.is_fixed, -each.size))
        )
    now = {id: clusters[id] for id in hosts}
    for id in sorted(hosts, key=lambda id: (hosts[id].cost(clusters[id]), id)):
        host, guest = hosts[id], clusters[id]
        if guest is not host and host.may_take(guest) and (cost := host.cost(guest)) <= allowance:
            host.take(guest)
            now[id], allowance = host, allowance - cost
    return now, hosts


def _may_be(one: Bearer, other: Bearer) -> bool:
    return any(are_akin(one.main, name) for name in other.names)


def _without_strangers(new: pa.Table, fixed: pa.Table, births: Births) -> pa.Table:
    """Gives new mentions a cluster of their own where they would bring another name into a fixed cluster.

    The clustering saw only part of that cluster, and perhaps none of its names. A model without a reader stores no
    names and does not cluster by them, so its clusters stay.
    """
    named = semi_join(new.filter(new["name"].is_valid()), "cluster_id", fixed["cluster_id"])
    theirs, labels = clusters_named(semi_join(fixed, "cluster_id", named["cluster_id"])), {}
    for id, ours in clusters_named(named).items():
        if id in theirs and not (_may_be(ours, theirs[id]) or _may_be(theirs[id], ours)):
            labels[id] = births.labels(semi_join(new, "cluster_id", [id]))[0].as_py()
    alone = [id for id, count in counted(new["cluster_id"]).items() if count == 1 and id in labels]
    confidence = pc.if_else(among(new, "cluster_id", alone), None, new["confidence"])
    return with_columns(new, DRAFTS, cluster_id=renamed(new["cluster_id"], labels), confidence=confidence)


def with_known(draft: pa.Table, known: pa.Table, allowance: int, births: Births) -> pa.Table:
    """Returns the known rows, and then the draft's new ones.

    At most `allowance` known mentions get another cluster's id. A known mention keeps its confidence, if it had one.
    """
    theirs = draft.take(pc.index_in(names_of(known), names_of(draft)))
    groups = _proposed(known, theirs["cluster_id"])
    now, hosts = _merged(known, groups, allowance) if groups else ({}, {})
    old = pa.array(now.keys(), pa.string())
    entities = looked_up(known["cluster_id"], old, pa.array([each.entity for each in now.values()], pa.string()))
    rows = with_columns(
        known,
        DRAFTS,
        cluster_id=renamed(known["cluster_id"], {id: each.id for id, each in now.items()}),
        entity_id=pc.coalesce(entities, known["entity_id"]),
        confidence=pc.coalesce(known["confidence"], theirs["confidence"]),
        **drafted(known, pairs_in(draft)),
    )
    new = anti_join(draft, "doc_id", known["doc_id"])
    new = with_columns(new, DRAFTS, cluster_id=renamed(new["cluster_id"], {id: each.id for id, each in hosts.items()}))
    fixed = semi_join(rows, "cluster_id", rows["cluster_id"].filter(known["is_fixed"]))
    return pa.concat_tables([rows, _without_strangers(new, fixed, births)])
