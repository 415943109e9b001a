"""Finds a run's rows by document, topic or any id that they have had, and reads only the partitions that hold them."""

from collections.abc import Callable, Collection
from functools import partial, reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.ids import Aliases, first_member
from pairedrl.clusters.tables import ALIASES, CLUSTERS, ENTITY_MARK, cluster_id
from pairedrl.runs.manifest import RUN_FORMAT
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.hashing import key_of
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import name_of, read_where
from pairedrl.storage.tables import among, concatenated, distinct, renamed, rows_of, semi_join, table_of, with_columns
from pairedrl.text.english.pronouns import is_pronoun

Row = dict[str, Any]
MENTION_MARK, EVENT_MARK = "mention:", "event:"
_NAMES = pa.schema({"entity_id": pa.string(), "name": pa.string()})
_ALIASES_GROUP = 4096


def read_aliases(run: Run) -> Aliases:
    return {old: (new, since) for old, new, since in rows_of(run.read("aliases", ALIASES), *ALIASES.names)}


def with_aliases(run: Run, aliases: Aliases, tag: str) -> Run:
    rows = table_of([(old, *aliases[old]) for old in sorted(aliases)], ALIASES)
    return run.with_current("aliases", rows, tag, row_group_size=_ALIASES_GROUP)


def current_ids(run: Run, ids: Collection[str]) -> dict[str, str]:
    """Returns what each id leads to, which is itself unless it is retired."""
    retired = (read_where(part, old_id=ids) for part in run.parts("aliases"))
    return {id: id for id in ids} | {old: new for rows in retired for old, new in rows_of(rows, "old_id", "cluster_id")}


def entity_names(run: Run, ids: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Reads the id and name of these entities only. A run of format 1 has none."""
    wanted, parts = pc.unique(ids), (part.read_table(_NAMES.names) for part in run.parts("entities"))
    return concatenated(_NAMES, (semi_join(each, "entity_id", wanted) for each in parts))


def segment_files(run: Run) -> dict[str, Location]:
    return {name_of(part): part for part in run.parts("segments")}


def edge_files(run: Run, segments: Collection[str]) -> list[Location]:
    """Returns the parts with the paired scores that were made together with the segment files of these names."""
    return [part for part in run.parts("edges") if part.name.rpartition("-")[0] in segments]


def text_digests(run: Run, **wanted: Collection[str]) -> pa.Table:
    """Returns the `doc_id` of the run's documents, or of the wanted ones, and the `digest` of each one's text."""
    rows = run.index.rows("doc_id", "digest", **wanted)
    return (
        rows if run.has_answers else table_of([(each.id, key_of(each.text)) for each in run.documents()], rows.schema)
    )


def parts_with(run: Run, table: str, keys: Collection[str]) -> list[Location]:
    """Returns the parts that hold these topics, or in a table of entities those that hold these entities."""
    parts = run.parts(table)
    return [parts[number] for number in sorted(set(partitions_of(list(keys), len(parts)).tolist()))]


def _topics_with(run: Run, column: str, values: Collection[str]) -> set[str]:
    if column == "doc_id":
        own = run.index.rows("topic_id", doc_id=values)["topic_id"]
        return run.with_hosts(distinct(renamed(own, run.manifest.joined_topics)))
    if column == "entity_id":
        parts = parts_with(run, "entity_counts", values)
        counts = (read_where(part, [column, "topic_id"], entity_id=values) for part in parts)
        return {topic for rows in counts for topic in distinct(rows["topic_id"])}
    return set(values)


def rows_with(run: Run, cluster_topics: Collection[str] | None = None, **wanted: Collection[str]) -> pa.Table:
    """Reads the mentions that have one of these values in any of these columns.

    A cluster's id does not tell its topic, so without `cluster_topics` it is looked for in every partition.
    """
    wanted, parts = {column: values for column, values in wanted.items() if values}, run.parts("clusters")
    is_unknown = "cluster_id" in wanted and cluster_topics is None
    if not (is_unknown or not run.has_answers or ("entity_id" in wanted and run.manifest.format < RUN_FORMAT)):
        topics = (_topics_with(run, column, values) for column, values in wanted.items() if column != "cluster_id")
        parts = parts_with(run, "clusters", set(cluster_topics or ()).union(*topics))
    tables = (with_columns(part.read_table(), CLUSTERS) for part in parts if wanted)
    found = (rows.filter(reduce(pc.or_, (among(rows, *each) for each in wanted.items()))) for rows in tables)
    return concatenated(CLUSTERS, found)


def mentions_named(
    run: Run, names: Collection[str], is_unfit: Callable[[Row], bool] = lambda row: False
) -> dict[str, Row]:
    """Returns the row for each `DOC:MENTION` or id that the run knows. `mention:` or `event:` says which a name is.

    An id stands for the mention that it is made from while that is a member, and else for the first that is no pronoun.
    It stands for an unfit one only if there is no other.
    """
    bare = {*names, *(name.removeprefix(MENTION_MARK) for name in names)}
    documents = {name[:at] for name in bare for at, each in enumerate(name) if each == ":"}
    found: dict[str, Row] = {}
    for row in rows_with(run, doc_id=documents).to_pylist():
        found.setdefault(f"{row['doc_id']}:{row['mention_id']}", row)
        found[name := cluster_id(row["doc_id"], row["mention_id"])] = row
        found.setdefault(MENTION_MARK + name, row)
    given = {name: name.removeprefix(EVENT_MARK) for name in names if name not in found}
    ids = current_ids(run, given.values())
    entities = {id for id in ids.values() if id.startswith(ENTITY_MARK)}
    members = rows_with(run, cluster_id={*ids.values()} - entities, entity_id=entities).to_pylist()

    def rank(row: Row, id: str) -> tuple[bool, bool, bool]:
        return is_unfit(row), cluster_id(row["doc_id"], row["mention_id"]) != first_member(id), is_pronoun(row["text"])

    for name, id in given.items():
        if of_id := [row for row in members if ids[id] in (row["cluster_id"], row["entity_id"])]:
            found[name] = min(of_id, key=partial(rank, id=id))
    return {name: found[name] for name in names if name in found}
