"""Gives each drafted mention its entity, by one shuffle of the named clusters on their names' blocks, and back."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import astuple, dataclass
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
from pairedrl.pairs.table import flat, vectors_of
from pairedrl.storage import Location
from pairedrl.storage.hashing import key_of
from pairedrl.storage.shuffle import Dealing, dealt_by, gather, partitions_of
from pairedrl.storage.stage import Receipt, Task, commit, part_in, read_where
from pairedrl.storage.tables import among, looked_up, renamed, rows_of, table_of, with_columns

NAMES_GROUP = 256
"""Rows."""
_NAMING_MENTIONS = 4
_IDS = "cluster_id", "entity_id"
_NAMED = pa.schema([*DRAFTS, *((name, pa.string()) for name in ("was_cluster_id", "was_entity_id", "lender"))])
"""With a known mention's earlier ids, and the cluster whose entity is also its own."""
_LINKS = pa.schema({"partition": pa.int64(), "cluster_id": pa.string(), "entity_id": pa.string()})


class Draft(NamedTuple):
    """Of one partition."""

    number: int
    rows: Location
    known: Location | None = None
    """The run's rows for the clusters and entities that the new documents were compared with."""
    allowance: int = 0
    """So many of those mentions may get another cluster's id."""


def _seeking(
    clusters: list[EntityCluster], known: pa.Table, corrected: Collection[str], increment: int
) -> Iterator[tuple[EntityCluster, str]]:
    """The clusters that look for an entity, each with its own id for one.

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


@dataclass
class NameClusters(Dealing):
    vectors: SegmentStore | None
    parts_names: bool
    drawers: int
    increment: int
    title = "Reading names"

    def beside(self, name: str) -> list[Location]:
        return [part_in(self.folder, name)]

    def _vectors(self, name: str, rows: pa.Table, clusters: list[EntityCluster]) -> list[bytes | None]:
        if self.vectors is None or not clusters:
            return [None] * len(clusters)
        segments, ids = self.vectors.read(name, "vectors"), list(rows_of(rows, "doc_id", "mention_id"))
        vectors, places = vectors_of(segments), {key: at for at, key in enumerate(flat(segments["keys"])[0].tolist())}
        keys = ((key_of(*ids[row]) for row in each.naming) for each in clusters)
        naming = ([places[key] for key in own if key in places][:_NAMING_MENTIONS] for own in keys)
        return [packed(vectors[own]) if own else None for own in naming]

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        rows, stored = task.payload.rows.read_table(), KNOWN_ROWS.empty_table()
        if task.payload.known:
            rows = with_known(rows, stored := task.payload.known.read_table(), task.payload.allowance)
        known, corrected = rows.slice(0, len(stored)), stored.filter(stored["is_corrected"])["entity_id"].drop_null()
        rows = part_by_name(rows, len(known)) if self.parts_names else rows
        seeking = list(_seeking(list(entity_clusters(rows)), known, set(corrected.to_pylist()), self.increment))

        lenders, borrowed = {each.id: each.full_form.id for each, _ in seeking if each.full_form}, defaultdict(list)
        known_ids = set(known["cluster_id"].to_pylist())
        for each, own in seeking:  # An entity that is first named in full today keeps the id that its surname had.
            borrowed[lenders.get(each.id, each.id)].append((each.id not in known_ids, own))
        named = [each for each, _ in seeking if not each.full_form]
        seekers = [
            (each.name.block, each.id, *min(borrowed[each.id])[::-1], each.name.sort, each.keys, len(each.rows), vector)
            for each, vector in zip(named, self._vectors(task.name, rows, named), strict=True)
            if each.name
        ]
        ids = rows["cluster_id"]
        own = pc.if_else(pc.equal(rows["kind"], "entity"), pc.binary_join_element_wise(ENTITY_MARK, ids, ""), None)
        entities = pc.coalesce(looked_up(ids, known["cluster_id"], known["entity_id"]), own)
        none = pa.nulls(len(rows) - len(stored), pa.string())
        was = {f"was_{key}": pa.concat_arrays([stored[key].combine_chunks(), none]) for key in _IDS}
        rows = with_columns(rows, _NAMED, entity_id=entities, lender=renamed(ids, lenders), **was)
        commit(part_in(self.folder, task.name), rows, {})
        table = table_of(seekers, NAMED_CLUSTERS).append_column("source", [np.full(len(seekers), task.payload.number)])
        return dealt_by(table, "block", self.drawers), {}


@dataclass
class LinkEntities(Dealing):
    """A task has one drawer of blocks."""

    drawers: int
    aliases: list[Location]
    kept: Location | None
    """The folder for the drawers' new names. None leaves them as they are."""
    title = "Linking entities across topics"

    def beside(self, name: str) -> list[Location]:
        return [part_in(self.kept, name)] if self.kept else []

    def _known(self, file: Location | None, drawer: int, blocks: pa.ChunkedArray) -> pa.Table:
        if file is None:
            return NAMES.empty_table()
        names = file.read_table() if self.kept else read_where(file, block=set(blocks.to_pylist()))
        return names.filter(partitions_of(names["block"], self.drawers) == drawer).cast(NAMES)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        drawer, file, fragments = task.payload
        nobody = NAMED_CLUSTERS.empty_table().append_column("source", [[]])
        seekers = gather(fragments, "block") if fragments else nobody
        names, sources = self._known(file, drawer, seekers["block"]), dict(rows_of(seekers, "cluster_id", "source"))
        asked, known, links, rows = among(names, "block", seekers["block"]), defaultdict(list), [], []
        for row in rows_of(names.filter(asked), *NAMES.names):
            known[row[0]].append(Entity(*row))
        clusters = map(NamedCluster._make, rows_of(seekers, *NAMED_CLUSTERS.names))
        for block, own in groupby(clusters, lambda each: each.block):
            found, entities = link_block(known[block], list(own))
            links += [(sources[cluster], cluster, entity.entity_id) for cluster, entity in found.items()]
            rows += [astuple(each) for each in entities]
        if self.kept:
            names = pa.concat_tables([names.filter(pc.invert(asked)), table_of(rows, NAMES)]).sort_by("block")
            commit(part_in(self.kept, task.name), names, {}, row_group_size=NAMES_GROUP)
        table = table_of(links, _LINKS)
        for aliases in self.aliases:  # `add` can retire an id that a drawer has.
            retired = read_where(aliases, old_id=set(table["entity_id"].to_pylist()))
            table = with_columns(
                table, _LINKS, entity_id=renamed(table["entity_id"], dict(rows_of(retired, "old_id", "cluster_id")))
            )
        return table, {}


@dataclass
class Assemble(Dealing):
    """Deals the rows of every cluster that is new or has changed to the shelf of its topic."""

    named: Location
    shelves: int
    title = "Sorting mentions by topic"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        rows = part_in(self.named, task.name).read_table()
        links, ids = gather(task.payload) if task.payload else _LINKS.empty_table(), rows["cluster_id"]
        linked = pc.coalesce(looked_up(ids, links["cluster_id"], links["entity_id"]), rows["entity_id"])
        rows = with_columns(rows, rows.schema, entity_id=looked_up(rows["lender"], ids, linked))
        is_new = rows["was_cluster_id"].is_null()
        merged, moved = (rows.filter(pc.not_equal(rows[f"was_{key}"], rows[key])) for key in _IDS)
        changed = pa.concat_tables([merged, moved, rows.filter(is_new)])["cluster_id"]
        receipt = {
            "merged": dict(rows_of(merged, "was_cluster_id", "cluster_id")),
            "moved": dict(rows_of(moved, "was_entity_id", "entity_id")),
            "joined": len(rows.filter(pc.and_(is_new, among(rows, "cluster_id", ids.filter(pc.invert(is_new)))))),
        }
        patch = rows.filter(among(rows, "cluster_id", changed)).select(DRAFTS.names)
        return dealt_by(patch, "topic_id", self.shelves), receipt
