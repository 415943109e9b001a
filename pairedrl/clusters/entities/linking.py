"""Sorts the named clusters of one block into entities.

A cluster is compared only with the entities whose name fits, and there with the vectors of a few members. So the
work is linear in the clusters, however common the name.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.clusters.entities.names import first_name, may_be_one_person

_TEXTS = pa.list_(pa.string())
NAMES = pa.schema(
    {"block": pa.string(), "entity_id": pa.string(), "is_person": pa.bool_(), "keys": _TEXTS}
    | {"vectors": pa.list_(pa.binary())}
)
"""This table has a row for each entity that later clusters can find by name."""
NAMED_CLUSTERS = pa.schema(
    {"block": pa.string(), "cluster_id": pa.string(), "own_id": pa.string(), "is_new": pa.bool_(), "sort": pa.string()}
    | {"keys": _TEXTS, "mentions": pa.int64(), "vector": pa.binary()}
)
MEMBERS = 4
LEAST_LIKENESS = 0.3
"""An acronym needs this cosine, and so does another form of a name. The very same name needs none, since the
vectors of one person in two stories are often no more alike than those of two."""


class NamedCluster(NamedTuple):
    """Describes a cluster that has a name, and no entity yet."""

    block: str
    cluster_id: str
    own_id: str
    """The entity gets this id if this cluster is its first."""
    is_new: bool
    sort: str
    keys: list[str]
    mentions: int
    vector: bytes | None


def packed(vectors: np.ndarray) -> bytes:
    """Returns the direction of the vectors' sum, with a byte for each dimension."""
    total = vectors.astype(np.float32).sum(axis=0)
    return bytes(np.rint(total * 127 / float(np.abs(total).max(initial=1e-9))).astype(np.int8).tobytes())


def _cosine(one: bytes, other: bytes) -> float:
    ours, theirs = (np.frombuffer(each, np.int8).astype(np.float64) for each in (one, other))
    return float(ours @ theirs / max(math.sqrt((ours @ ours) * (theirs @ theirs)), 1.0))


@dataclass(eq=False)
class Entity:
    block: str
    entity_id: str | None
    """A new entity has none until all its clusters are known."""
    is_person: bool
    keys: list[str]
    vectors: list[bytes]

    def likeness(self, cluster: NamedCluster) -> float:
        """Returns the best cosine with a member, or -1 if the names conflict. Without vectors, the name decides."""
        unknown = (key for key in cluster.keys if key not in self.keys)
        if self.is_person and not all(may_be_one_person(one, other) for one in unknown for other in self.keys):
            return -1
        cosine = max((_cosine(cluster.vector, each) for each in self.vectors), default=1) if cluster.vector else 1
        return max(cosine, LEAST_LIKENESS) if cluster.keys[0] in self.keys and cluster.sort != "acronym" else cosine

    def take(self, cluster: NamedCluster) -> None:
        self.keys = list(dict.fromkeys(self.keys + cluster.keys))
        self.vectors = [*self.vectors, *filter(None, [cluster.vector])][:MEMBERS]


def handle_of(key: str, is_person: bool) -> tuple[str, bool]:
    """Returns a key that is equal for those names of a block that may be one entity's."""
    return first_name(key) if is_person else key, is_person


def _fullest_first(cluster: NamedCluster) -> tuple[int, int, str]:
    return -max(key.count(" ") for key in cluster.keys), -cluster.mentions, cluster.cluster_id


def link_block(known: Iterable[Entity], clusters: Sequence[NamedCluster]) -> tuple[dict[str, Entity], list[Entity]]:
    """Returns the entity of each cluster by the cluster's id, and all the entities that the block then has.

    The fullest names choose first. A word that may be a surname finds no entity, if anyone has that surname.
    """
    entities, found, members = list(known), {}, defaultdict(list)
    by_handle: defaultdict[tuple[str, bool], dict[Entity, None]] = defaultdict(dict)

    def enter(entity: Entity) -> None:
        for key in entity.keys:
            by_handle[handle_of(key, entity.is_person)][entity] = None

    for entity in entities:
        enter(entity)
    has_people = any(each.is_person for each in entities) or any(each.sort == "person" for each in clusters)
    for cluster in sorted(clusters, key=_fullest_first):
        if cluster.sort == "word" and has_people:
            continue
        is_person = cluster.sort == "person"
        fits = {each: each.likeness(cluster) for each in by_handle[handle_of(cluster.keys[0], is_person)]}
        fitting = (each for each, likeness in fits.items() if likeness >= LEAST_LIKENESS)
        if (best := max(fitting, key=lambda each: (cluster.keys[0] in each.keys, fits[each]), default=None)) is None:
            entities.append(best := Entity(cluster.block, None, is_person=is_person, keys=[], vectors=[]))
        best.take(cluster)
        enter(best)
        found[cluster.cluster_id] = best
        members[best].append((cluster.is_new, cluster.own_id))
    for entity, ids in members.items():
        entity.entity_id = entity.entity_id or min(ids)[1]
    return found, entities
