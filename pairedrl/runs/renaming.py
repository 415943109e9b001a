"""Keeps the drawers of names true when entities are merged, split or given other ids."""

from collections import defaultdict
from dataclasses import astuple, dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.linking import MEMBERS, NAMES, Entity, handle_of, packed
from pairedrl.clusters.entities.naming import entity_clusters
from pairedrl.clusters.entities.stages import NAMES_GROUP
from pairedrl.pairs.table import flat, vectors_of
from pairedrl.runs.register import registered, segments_by_home
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.hashing import key_of
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, held, read_where
from pairedrl.storage.tables import among, looked_up, rows_of, table_of, with_columns


def _vectors(run: Run, mentions: set[tuple[str, str]]) -> dict[tuple[str, str], bytes]:
    """By document and mention id. Only a run on a budget has any."""
    if not (mentions and run.manifest.get("blend")):
        return {}
    keys, parts = {key_of(*each): each for each in mentions}, segments_by_home(run)
    found: dict[tuple[str, str], bytes] = {}
    documents = registered(run, {doc_id for doc_id, _ in mentions})
    for home in set(documents["home"].to_pylist()):
        own = documents.filter(pc.field("home") == home)
        wanted = {"topic_id": own["stored_topic"].to_pylist(), "doc_id": own["doc_id"].to_pylist()}
        segments = read_where(parts[home], ["keys", "vectors", *wanted], **wanted)
        vectors = zip(flat(segments["keys"])[0].tolist(), vectors_of(segments), strict=True)
        found |= {keys[key]: packed(vector[None]) for key, vector in vectors if key in keys}
    return found


def names_in(run: Run, rows: pa.Table) -> pa.Table:
    """The rows of the drawers for some whole entities."""
    mentions, entities = list(rows_of(rows, "doc_id", "mention_id")), rows["entity_id"].to_pylist()
    found: dict[object, Entity] = {}
    members = defaultdict(list)
    for each in entity_clusters(rows):
        if each.name and each.sought and not each.full_form:
            new = Entity(each.name.block, entities[each.rows[0]], each.name.sort == "person", [], [])
            entity = found.setdefault((new.entity_id, new.block, handle_of(each.name.key, new.is_person)), new)
            entity.keys = list(dict.fromkeys(entity.keys + each.keys))
            members[entity].append(mentions[each.naming[0]])
    vectors = _vectors(run, {mention for own in members.values() for mention in own[:MEMBERS]})
    for entity, own in members.items():
        entity.vectors = [vectors[mention] for mention in own[:MEMBERS] if mention in vectors]
    return table_of([astuple(each) for each in members], NAMES)


@dataclass
class Rename(Stage):
    """A task has one drawer."""

    moves: Location
    """For each `old` id, the `new` one; null for an entity whose names are listed anew."""
    listed: Location
    drawers: int
    title = "Renaming entities"
    group_rows = NAMES_GROUP

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        (drawer, part), (moves, listed) = (
            task.payload,
            held(self.moves, lambda: (self.moves.read_table(), self.listed.read_table())),
        )
        names = part.read_table()
        ids = names["entity_id"]
        ids = pc.if_else(among(names, "entity_id", moves["old"]), looked_up(ids, moves["old"], moves["new"]), ids)
        kept = with_columns(names, NAMES, entity_id=ids).filter(ids.is_valid())
        own = listed.filter(partitions_of(listed["block"], self.drawers) == drawer).cast(NAMES)
        return pa.concat_tables([kept, own]).sort_by("block"), {}
