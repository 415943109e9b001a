"""Gives each cluster its entity, by one shuffle of the named clusters on their names' blocks, and back."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.linking import NAMED_CLUSTERS, NAMES, Entity, NamedCluster, link_block, packed
from pairedrl.clusters.entities.merging import KNOWN_ROWS, with_known
from pairedrl.clusters.entities.naming import EntityCluster, entity_clusters
from pairedrl.clusters.entities.parting import part_by_name
from pairedrl.clusters.ids import born_in
from pairedrl.clusters.tables import DRAFTS, ENTITY_MARK
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pairs.table import flat, mentions_of, vectors_of
from pairedrl.storage import Location
from pairedrl.storage.hashing import key_of
from pairedrl.storage.shuffle import Fragments, Shuffle, gather, partitioned_by, partitions_of
from pairedrl.storage.stage import Receipt, Task, commit, number_of, part_in, read_where
from pairedrl.storage.tables import (
    anti_join,
    distinct,
    looked_up,
    renamed,
    rows_of,
    semi_join,
    table_of,
    with_columns,
)

NAMES_GROUP = 256
"""A row group of the index of names has so many rows."""
_NAMING_MENTIONS = 4
_IDS = "cluster_id", "entity_id"
_MENTION = "doc_id", "mention_id", "kind", "start", "end", "text", "type", "topic_id"
_NAMED = pa.schema([*DRAFTS, ("follows", pa.string())])
"""A cluster has the entity of the one that it `follows`, which is itself unless it has only a short name."""
DECISIONS = pa.schema(field for field in _NAMED if field.name not in _MENTION)
_LINKS = pa.schema({"partition": pa.int64(), "cluster_id": pa.string(), "entity_id": pa.string()})


def _seeking(
    clusters: list[EntityCluster], known: pa.Table, corrected: Collection[str], increment: int
) -> Iterator[tuple[EntityCluster, str]]:
    """Yields the clusters that look for an entity, each with its own id for one.

    A known one does so only if it has gained its first name, or a full name that is not the one that it had borrowed.
    It never leaves a `corrected` entity.
    """
    entities = dict(rows_of(known, "cluster_id", "entity_id"))
    earlier = {each.id: each for each in entity_clusters(known)}
    named = {entities[each.id] for each in earlier.values() if each.sought}
    for each in (each for each in clusters if each.sought and entities.get(each.id) not in corrected):
        if each.id not in entities:
            yield each, ENTITY_MARK + each.id
        elif entities[each.id] not in named:
            yield each, entities[each.id]
        elif earlier[each.id].full_form and each.name != earlier[each.id].name and not each.full_form:
            yield each, born_in(ENTITY_MARK + each.id, increment)


@dataclass(frozen=True)
class Draft:
    """Locates the rows of one partition on their way into a run: first the known ones, and then the new mentions."""

    store: SegmentStore
    partition: str
    decisions: Location
    known: Location | None
    """This has the run's rows for the clusters and entities that the new documents were compared with."""
    links: Fragments = ()
    """These give its named clusters their entities."""

    def segments(self, *, vectors: bool = False) -> pa.Table:
        return self.store.read(self.partition, "topic_id", "doc_id", "mentions", *(["vectors"] if vectors else []))

    def mentions(self, segments: pa.Table) -> pa.Table:
        """Returns the mentions of the segments with their topics, and not their comparison groups."""
        topics = segments["topic" if self.store.has_context else "topic_id"]
        return mentions_of(with_columns(segments, segments.schema, topic_id=topics))

    def known_rows(self) -> pa.Table:
        return self.known.read_table() if self.known else KNOWN_ROWS.empty_table()

    def patch(self) -> tuple[pa.Table, Receipt]:
        """Returns the rows of every cluster that is new or has changed, and which ids have given way to others."""
        known, links = self.known_rows(), gather(self.links, schema=_LINKS)
        new = with_columns(anti_join(self.mentions(self.segments()), "doc_id", known["doc_id"]), DRAFTS)
        mentions = pa.concat_tables([known.select(_MENTION), new.select(_MENTION)])
        decisions = self.decisions.read_table()
        ids = decisions["cluster_id"]
        linked = pc.coalesce(looked_up(ids, links["cluster_id"], links["entity_id"]), decisions["entity_id"])
        columns = {name: mentions[name] for name in _MENTION}
        rows = with_columns(decisions, DRAFTS, entity_id=looked_up(decisions["follows"], ids, linked), **columns)
        before, after = known.select(_IDS), rows.slice(0, len(known))
        both = pa.table([*before.columns, *after.select(_IDS).columns], ["was_cluster_id", "was_entity_id", *_IDS])
        merged, moved = (both.filter(pc.field(f"was_{key}") != pc.field(key)) for key in _IDS)
        changed = distinct(merged["cluster_id"]) | distinct(moved["cluster_id"])
        return semi_join(rows, "cluster_id", changed | distinct(ids[len(known) :])), {
            "merged": dict(rows_of(merged, "was_cluster_id", "cluster_id")),
            "moved": dict(rows_of(moved, "was_entity_id", "entity_id")),
            "joined": len(semi_join(rows.slice(len(known)), "cluster_id", after["cluster_id"])),
        }


def _name_vectors(segments: pa.Table, rows: pa.Table, clusters: list[EntityCluster]) -> list[bytes | None]:
    """Returns for each cluster the vector of the first few mentions that give its name."""
    if "vectors" not in segments.schema.names or not clusters:
        return [None] * len(clusters)
    vectors, ids = vectors_of(segments), list(rows_of(rows, "doc_id", "mention_id"))
    numbers = {key: at for at, key in enumerate(flat(segments["keys"])[0].tolist())}
    keys = ((key_of(*ids[row]) for row in each.naming) for each in clusters)
    naming = ([numbers[key] for key in cluster if key in numbers][:_NAMING_MENTIONS] for cluster in keys)
    return [packed(vectors[each]) if each else None for each in naming]


@dataclass(frozen=True)
class Naming:
    """Reads the names of one partition's clusters."""

    has_vectors: bool
    parts_names: bool
    """A cluster with two people's names is split."""
    partitions: int
    """The index of names has so many."""
    increment: int
    allowance: int
    """So many known mentions of a partition may get another cluster's id."""

    def name(self, rows: pa.Table, segments: pa.Table, draft: Draft) -> tuple[pa.Table, pa.Table]:
        """Returns the known and the new rows with their own entities, and the clusters that look for another."""
        stored = draft.known_rows()
        rows = with_known(rows, stored, self.allowance) if draft.known else rows
        known, corrected = rows.slice(0, len(stored)), distinct(stored.filter(stored["is_corrected"])["entity_id"])
        rows = part_by_name(rows, len(known)) if self.parts_names else rows
        seeking = list(_seeking(list(entity_clusters(rows)), known, corrected, self.increment))

        follows, offers = {each.id: each.full_form.id for each, _ in seeking if each.full_form}, defaultdict(list)
        known_ids = distinct(known["cluster_id"])
        for each, offer in seeking:  # An entity that is first named in full today keeps the id that its surname had.
            offers[follows.get(each.id, each.id)].append((each.id not in known_ids, offer))
        named = [each for each, _ in seeking if not each.full_form]
        asking = [
            (each.name.block, each.id, *min(offers[each.id])[::-1], each.name.sort, each.keys, len(each.rows), vector)
            for each, vector in zip(named, _name_vectors(segments, rows, named), strict=True)
            if each.name
        ]
        ids = rows["cluster_id"]
        alone = pc.if_else(pc.equal(rows["kind"], "entity"), pc.binary_join_element_wise(ENTITY_MARK, ids, ""), None)
        entities = pc.coalesce(looked_up(ids, known["cluster_id"], known["entity_id"]), alone)
        sources = np.full(len(asking), number_of(draft.partition))
        table = table_of(asking, NAMED_CLUSTERS).append_column("source", [sources])
        rows = with_columns(rows, _NAMED, entity_id=entities, follows=renamed(ids, follows))
        return rows, partitioned_by(table, "block", self.partitions)


class Blocks(NamedTuple):
    """Holds one partition of the index of names, with the clusters that look for an entity there."""

    stored: Location | None
    clusters: Fragments


@dataclass
class LinkEntities(Shuffle[Blocks]):
    """Sends the entity of each named cluster back to that cluster's partition."""

    partitions: int
    aliases: Sequence[Location]
    kept: Location | None
    """The index of names is written to this folder. None leaves it as it is."""
    title = "Linking entities across topics"

    def beside(self, task: Task[Blocks]) -> list[Location]:
        return [part_in(self.kept, task.name)] if self.kept else []

    def _known(self, task: Task[Blocks], blocks: pa.ChunkedArray) -> pa.Table:
        if (file := task.payload.stored) is None:
            return NAMES.empty_table()
        names = file.read_table() if self.kept else read_where(file, block=distinct(blocks))
        return names.filter(partitions_of(names["block"], self.partitions) == number_of(task.name)).cast(NAMES)

    def compute(self, task: Task[Blocks]) -> tuple[pa.Table, Receipt]:
        asking = gather(task.payload.clusters, "block", schema=NAMED_CLUSTERS.append(pa.field("source", pa.int64())))
        names, sources = self._known(task, asking["block"]), dict(rows_of(asking, "cluster_id", "source"))
        known, links, rows = defaultdict(list), [], []
        for row in rows_of(semi_join(names, "block", asking["block"]), *NAMES.names):
            known[row[0]].append(Entity(*row))
        named = map(NamedCluster._make, rows_of(asking, *NAMED_CLUSTERS.names))
        for block, clusters in groupby(named, lambda each: each.block):
            found, entities = link_block(known[block], list(clusters))
            links += [(sources[cluster], cluster, entity.entity_id) for cluster, entity in found.items()]
            rows += [tuple(vars(each).values()) for each in entities]
        for part in self.beside(task):
            names = pa.concat_tables([anti_join(names, "block", asking["block"]), table_of(rows, NAMES)])
            commit(part, names.sort_by("block"), {}, row_group_size=NAMES_GROUP)
        table = table_of(links, _LINKS)
        for aliases in self.aliases:  # `add` can retire an id that the index has.
            retired = dict(rows_of(read_where(aliases, old_id=distinct(table["entity_id"])), "old_id", "cluster_id"))
            table = with_columns(table, _LINKS, entity_id=renamed(table["entity_id"], retired))
        return table, {}
