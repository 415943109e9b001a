"""Keeps the index of names true when entities are merged, split or given other ids."""

from collections import defaultdict
from dataclasses import astuple, dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.linking import MEMBERS, NAMES, Entity, handle_of, packed
from pairedrl.clusters.entities.naming import entity_clusters
from pairedrl.clusters.entities.stages import NAMES_GROUP
from pairedrl.pairs.table import flat, vectors_of
from pairedrl.runs.lookup import segment_files
from pairedrl.runs.run import Run
from pairedrl.runs.upsert import rewritten
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import key_of
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import Receipt, Task, Unstored, commit, number_of, numbered, read_where
from pairedrl.storage.tables import among, distinct, looked_up, rows_by, rows_of, table_of, with_columns
from pairedrl.topics.index import SEGMENT_FILE


def _vectors(run: Run, mentions: set[tuple[str, str]]) -> dict[tuple[str, str], bytes]:
    """Returns vectors by document and mention id. Only a run on a budget has any."""
    if not (mentions and run.manifest.blend):
        return {}
    keys, parts = {key_of(*each): each for each in mentions}, segment_files(run)
    found: dict[tuple[str, str], bytes] = {}
    documents = run.index.rows(SEGMENT_FILE, "stored_topic", doc_id={doc_id for doc_id, _ in mentions})
    for name, rows in rows_by(documents, SEGMENT_FILE, "stored_topic", "doc_id").items():
        topics, ids = zip(*rows, strict=True)
        segments = read_where(parts[name], ["keys", "vectors", "topic_id", "doc_id"], topic_id=topics, doc_id=ids)
        vectors = zip(flat(segments["keys"])[0].tolist(), vectors_of(segments), strict=True)
        found |= {keys[key]: packed(vector[None]) for key, vector in vectors if key in keys}
    return found


def _names_in(run: Run, rows: pa.Table) -> pa.Table:
    """Returns the rows of the index for some whole entities."""
    mentions, entities = list(rows_of(rows, "doc_id", "mention_id")), rows["entity_id"].to_pylist()
    found: dict[object, Entity] = {}
    members = defaultdict(list)
    for each in entity_clusters(rows):
        if each.name and each.sought and not each.full_form:
            new = Entity(each.name.block, entities[each.rows[0]], each.name.sort == "person", [], [])
            entity = found.setdefault((new.entity_id, new.block, handle_of(each.name.key, new.is_person)), new)
            entity.keys = list(dict.fromkeys(entity.keys + each.keys))
            members[entity].append(mentions[each.naming[0]])
    vectors = _vectors(run, {mention for naming in members.values() for mention in naming[:MEMBERS]})
    for entity, naming in members.items():
        entity.vectors = [vectors[mention] for mention in naming[:MEMBERS] if mention in vectors]
    return table_of([astuple(each) for each in members], NAMES)


@dataclass
class RenameEntities(Unstored[pa.Table]):
    """Adds some rows to one partition of the index, and changes its ids. It writes no partition that stays the same."""

    run: Run
    moves: Location
    title = "Renaming entities"
    noun = "parts"
    is_light = True

    def compute(self, task: Task[pa.Table]) -> tuple[pa.Table, Receipt]:
        names = self.run.parts("names")[number_of(task.name)].read_table()
        moves = read_where(self.moves, old=distinct(ids := names["entity_id"]))
        if is_changed := bool(len(moves) or len(task.payload)):
            ids = pc.if_else(among(names, "entity_id", moves["old"]), looked_up(ids, moves["old"], moves["new"]), ids)
            names = pa.concat_tables([with_columns(names, NAMES, entity_id=ids).filter(ids.is_valid()), task.payload])
            commit(self.part(task.name), names.sort_by("block"), {}, row_group_size=NAMES_GROUP)
        return pa.table({}), {"is_changed": is_changed}


def with_names(run: Run, moves: Location, entities: pa.Table, tag: str, executor: Executor) -> Run:
    """Lists the entities of these rows anew. `moves` has the `new` id for each `old` one, or null for one to drop."""
    listed, count = _names_in(run, entities), run.count("names")
    partitions = partitions_of(listed["block"], count)
    tasks = [Task(numbered(tag, number), listed.filter(partitions == number)) for number in range(count)]
    receipts = executor.run(RenameEntities(run.location / "current/names", run, moves), tasks)
    changed = {number for number, receipt in enumerate(receipts) if receipt["is_changed"]}
    return run.with_parts(names=rewritten(run, "names", count, tag, changed))
