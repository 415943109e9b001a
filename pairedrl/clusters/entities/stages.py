"""Gives each cluster its entity, by one shuffle of the named clusters on their names' blocks, and back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.claims import claimed
from pairedrl.clusters.entities.index import LISTED, NAMES, bearer_from, blocks_of, clusters_named, home_of, traits_of
from pairedrl.clusters.entities.linking import Found, Seeker, joined, link_block
from pairedrl.clusters.entities.merging import KNOWN_ROWS, with_known
from pairedrl.clusters.ids import Births, born_in, first_member
from pairedrl.clusters.tables import DRAFTS, ENTITY_MARK, names_of
from pairedrl.clusters.wordings import reworded
from pairedrl.names.bearers import Bearer
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pairs.table import mentions_of
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import Fragments, Shuffle, Shuffled, gather, partitioned_by
from pairedrl.storage.stage import Receipt, Task, commit, part_in, read_where
from pairedrl.storage.tables import (
    anti_join,
    distinct,
    looked_up,
    renamed,
    rows_of,
    semi_join,
    table_of,
    unequal,
    with_columns,
)

_IDS = "cluster_id", "entity_id"
_MENTION = "doc_id", "mention_id", "kind", "start", "end", "text", "type", "topic_id", "name", "facts", "month"
DECISIONS = pa.schema(field for field in DRAFTS if field.name not in _MENTION)
_SEEKING = pa.schema(
    dict.fromkeys(["block", "label", "cluster_id", "own_id"], pa.string())
    | {"is_new": pa.bool_(), "source": pa.int64(), "traits": pa.list_(pa.string()), "counts": pa.list_(pa.int64())}
)
"""A cluster has a row in each of its blocks. `source` is its partition."""
_LINKS = pa.schema({"partition": pa.int64(), "cluster_id": pa.string(), "entity_id": pa.string()})
_LABELS = pa.schema({"label": pa.string(), "entity_id": pa.string(), "is_known": pa.bool_()})
_JOINS = pa.schema({"old": pa.string(), "new": pa.string()})
_GROUP_ROWS = 4096


def _seekers(
    bearers: Mapping[str, Bearer], known: pa.Table, corrected: Collection[str], increment: int
) -> Iterator[Seeker]:
    """Yields the clusters that look for an entity.

    A known one does so only if it has gained its first name, its first name in full, or its row of the user's table.
    It never leaves a `corrected` entity.
    """
    entities, earlier = dict(rows_of(known, *_IDS)), clusters_named(known)
    named = {entities[id] for id in earlier}
    holders = dict(zip(names_of(known).to_pylist(), known["cluster_id"].to_pylist(), strict=True))
    for id, each in bearers.items():
        if (entity := entities.get(id)) is None:
            yield Seeker(True, ENTITY_MARK + id, id)
        elif entity in corrected:
            continue
        elif entity not in named:
            yield Seeker(False, entity, id)
        elif (was := earlier.get(id)) and was.source != each.source:
            is_listed, is_own = each.source.startswith(LISTED), holders.get(first_member(entity)) == id
            if is_listed or (was.main.is_lone and not each.main.is_lone):
                yield Seeker(False, entity if is_own and not is_listed else born_in(ENTITY_MARK + id, increment), id)


def linked_entities(decisions: pa.Table, links: Fragments, joins: Location | None) -> pa.ChunkedArray:
    """Returns each row's entity: the one that its cluster has found, or else its own."""
    linked = gather(links, schema=_LINKS)
    found = linked["entity_id"]
    if joins:
        found = renamed(found, dict(rows_of(read_where(joins, old=distinct(found)), *_JOINS.names)))
    return pc.coalesce(looked_up(decisions["cluster_id"], linked["cluster_id"], found), decisions["entity_id"])


@dataclass(frozen=True)
class Draft:
    """Locates the rows of one partition on their way into a run: first the known ones, and then the new mentions."""

    store: SegmentStore
    partition: str
    decisions: Location
    known: Location | None
    """This has the run's rows for the clusters and entities that the new documents were compared with."""
    births: Births
    rules: Location | None
    """This has the corrections of wordings."""
    links: Fragments = ()
    """These give its named clusters their entities."""
    joins: Location | None = None
    """This has the ids among those that have given way, once the blocks were joined."""

    def segments(self, *columns: str) -> pa.Table:
        return self.store.read(self.partition, "topic_id", "doc_id", "mentions", *columns)

    def mentions(self, segments: pa.Table) -> pa.Table:
        """Returns the mentions of the segments with their topics, and not their comparison groups."""
        topics = segments["topic" if self.store.has_context else "topic_id"]
        return mentions_of(with_columns(segments, segments.schema, topic_id=topics))

    def known_rows(self) -> pa.Table:
        return self.known.read_table() if self.known else KNOWN_ROWS.empty_table()

    def patch(self) -> tuple[pa.Table, Receipt]:
        """Returns the rows of every cluster that is new or has changed, and which ids have given way to others."""
        known = self.known_rows()
        new = with_columns(anti_join(self.mentions(self.segments()), "doc_id", known["doc_id"]), DRAFTS)
        mentions = pa.concat_tables([known.select(_MENTION), new.select(_MENTION)])
        decisions = self.decisions.read_table()
        columns = {name: mentions[name] for name in _MENTION}
        # A correction may have moved a known event to another topic. Those that join it go there too.
        hosts = looked_up(decisions["cluster_id"], known["cluster_id"], known["topic_id"])
        columns["topic_id"] = pc.coalesce(hosts, mentions["topic_id"])
        rows = with_columns(decisions, DRAFTS, entity_id=linked_entities(decisions, self.links, self.joins), **columns)
        if self.rules:
            rows = reworded(rows, len(known), self.rules.read_table(), self.births)
        before, after = known.select(_IDS), rows.slice(0, len(known))
        both = pa.table([*before.columns, *after.select(_IDS).columns], ["was_cluster_id", "was_entity_id", *_IDS])
        merged, moved = (both.filter(pc.field(f"was_{key}") != pc.field(key)) for key in _IDS)
        listed = after.filter(unequal(after["known_id"], known["known_id"]))
        changed = distinct(merged["cluster_id"]) | distinct(moved["cluster_id"]) | distinct(listed["cluster_id"])
        return semi_join(rows, "cluster_id", changed | distinct(rows["cluster_id"][len(known) :])), {
            "merged": dict(rows_of(merged, "was_cluster_id", "cluster_id")),
            "moved": dict(rows_of(moved, "was_entity_id", "entity_id")),
            "joined": len(semi_join(rows.slice(len(known)), "cluster_id", after["cluster_id"])),
        }


@dataclass(frozen=True)
class Naming:
    """Reads the names of one partition's clusters."""

    partitions: int
    """The index of names has so many."""
    births: Births
    allowance: int
    """So many known mentions of a partition may get another cluster's id."""
    table: Location | None = None
    """This is the user's table of entities."""

    def name(self, rows: pa.Table, source: int, stored: pa.Table | None = None) -> tuple[pa.Table, pa.Table]:
        """Returns the known and the new rows with their own entities, and the clusters that look for another.

        `source` is the partition's number, and `stored` has its `KNOWN_ROWS`.
        """
        if stored is None:
            stored = KNOWN_ROWS.empty_table()
        else:
            rows = with_known(rows, stored, self.allowance, self.births)
        known, corrected = rows.slice(0, len(stored)), stored.filter(stored["is_corrected"])
        if self.table:
            rows = claimed(rows, len(stored), distinct(corrected["cluster_id"]), self.table, self.births)
        bearers, seeking = clusters_named(rows), []
        for is_new, own_id, id in _seekers(bearers, known, distinct(corrected["entity_id"]), self.births.increment):
            traits = list(zip(*traits_of(each := bearers[id]), strict=True))
            seeking += [(block, each.source, id, own_id, is_new, source, *traits) for block in sorted(blocks_of(each))]
        ids = rows["cluster_id"]
        alone = pc.if_else(pc.equal(rows["kind"], "entity"), pc.binary_join_element_wise(ENTITY_MARK, ids, ""), None)
        entities = pc.coalesce(looked_up(ids, known["cluster_id"], known["entity_id"]), alone)
        rows = with_columns(rows, DRAFTS, entity_id=entities)
        return rows, partitioned_by(table_of(seeking, _SEEKING), "block", self.partitions)


class Blocks(NamedTuple):
    """Holds one partition of the index of names, with the clusters that look for an entity there."""

    stored: Location | None
    clusters: Fragments


@dataclass
class LinkEntities(Shuffle[Blocks]):
    """Sends the entity of each named cluster back to that cluster's partition."""

    increment: int
    title = "Linking entities across topics"

    def beside(self, task: Task[Blocks]) -> list[Location]:
        return [part_in(self.folder / "labels", task.name)]

    def compute(self, task: Task[Blocks]) -> tuple[pa.Table, Receipt]:
        seeking, stored = gather(task.payload.clusters, "cluster_id"), task.payload.stored
        known = read_where(stored, block=distinct(seeking["block"])) if stored else NAMES.empty_table()
        summed = defaultdict[tuple[str, str | None, str], list[tuple[str, int]]](list)
        for block, entity, label, *trait in sorted(rows_of(known, *NAMES.names)):
            summed[block, entity, label].append(tuple(trait))
        blocks, seekers, sources = defaultdict[str, list[Bearer]](list), {}, {}
        for block, label, id, own_id, is_new, source, *traits in rows_of(seeking, *_SEEKING.names):
            if home_of(each := bearer_from(label, zip(*traits, strict=True))) == block:
                blocks[block].append(each)
                seekers[each], sources[id], each.doc_id = Seeker(is_new, own_id, id), source, id.rpartition(":")[0]
            else:
                summed[block, None, label] += zip(*traits, strict=True)
        for (block, entity, label), traits in summed.items():
            blocks[block].append(each := bearer_from(label, traits))
            each.fixed = entity
        links, labels, followers = [], [], []
        for block, bearers in blocks.items():
            decided = link_block(block, bearers, seekers, self.increment)
            links += [(sources[cluster], cluster, entity) for cluster, entity in decided.entities.items()]
            labels += [(label, *found) for label, found in decided.labels.items()]
            followers += decided.followers
        commit(self.beside(task)[0], table_of(sorted(labels), _LABELS), {}, row_group_size=_GROUP_ROWS)
        return table_of(links, _LINKS), {"followers": followers}

    def link(
        self,
        tasks: Sequence[Task[Blocks]],
        executor: Executor,
        listed: Callable[[set[str]], Collection[str]] | None = None,
    ) -> tuple[Shuffled, Location | None]:
        """Runs the stage, and returns a `Draft`'s `links` by partition, and its `joins`.

        The driver holds only the entities that have followed a guest, and those guests' labels. `listed` tells which of
        some known entities are in the user's table.
        """
        links, receipts = self.run(tasks, executor)
        followers = [(Found(*found), label) for receipt in receipts for found, label in receipt["followers"]]
        if not followers:
            return links, None
        wanted = {label for _, label in followers}
        found = (read_where(part, label=wanted) for task in tasks for part in self.beside(task))
        labels = {label: Found(*rest) for rows in found for label, *rest in rows_of(rows, *_LABELS.names)}
        ids = {each.entity_id for each in (*labels.values(), *(found for found, _ in followers))}
        joins = table_of(sorted(joined(followers, labels, listed(ids) if listed else ()).items()), _JOINS)
        commit(part := part_in(self.folder / "labels", "joins-0"), joins, {}, row_group_size=_GROUP_ROWS)
        return links, part
