"""Finds a run's mentions by what users call them: `DOC:MENTION`, or any id that a cluster or an entity has had."""

from collections.abc import Collection
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.ids import Aliases, first_member
from pairedrl.clusters.tables import ALIASES, CLUSTERS, cluster_id
from pairedrl.runs.run import Run
from pairedrl.storage.stage import commit, part_in, read_where
from pairedrl.storage.tables import among, rows_of, table_of
from pairedrl.text.english.pronouns import is_pronoun

Row = dict[str, Any]
_NAMES = pa.schema({"entity_id": pa.string(), "name": pa.string()})
_ALIASES_GROUP = 4096


def read_aliases(run: Run) -> Aliases:
    return {old: (new, since) for old, new, since in rows_of(run.read("aliases", ALIASES), *ALIASES.names)}


def with_aliases(run: Run, aliases: Aliases, tag: str) -> Run:
    part = part_in(run.location / "current/aliases", tag)
    commit(
        part, table_of([(old, *aliases[old]) for old in sorted(aliases)], ALIASES), {}, row_group_size=_ALIASES_GROUP
    )
    return run.with_parts(aliases=[part])


def current_ids(run: Run, ids: Collection[str]) -> dict[str, str]:
    """Each leads to itself, unless it is retired."""
    retired = (read_where(part, old_id=ids) for part in run.parts("aliases"))
    return {id: id for id in ids} | {old: new for rows in retired for old, new in rows_of(rows, "old_id", "cluster_id")}


def entity_names(run: Run, ids: pa.Array | pa.ChunkedArray) -> pa.Table:
    """The id and name of these entities only. A run of an older format has none."""
    wanted, parts = pc.unique(ids), (part.read_table(_NAMES.names) for part in run.parts("entities"))
    return pa.concat_tables([_NAMES.empty_table(), *(each.filter(among(each, "entity_id", wanted)) for each in parts)])


def rows_with(run: Run, **wanted: Collection[str]) -> pa.Table:
    """The mentions that have one of these values in any of these columns. It reads the whole run, part by part."""
    found = [CLUSTERS.empty_table()]
    for rows in run.tables("clusters") if any(wanted.values()) else ():
        is_wanted = pa.repeat(False, len(rows))
        for column, values in wanted.items():
            is_wanted = pc.or_(is_wanted, among(rows, column, values))
        found.append(rows.filter(is_wanted))
    return pa.concat_tables(found)


def mentions_named(run: Run, names: Collection[str]) -> dict[str, Row]:
    """The row for each name that the run knows. An id stands for the mention that it is made from, while that is
    still a member, and else for the first that is no pronoun.
    """
    documents = {name[:at] for name in names for at, each in enumerate(name) if each == ":"}
    found: dict[str, Row] = {}
    for row in rows_with(run, doc_id=documents).to_pylist():
        found.setdefault(f"{row['doc_id']}:{row['mention_id']}", row)
        found[cluster_id(row["doc_id"], row["mention_id"])] = row
    ids = current_ids(run, [name for name in names if name not in found])
    members = rows_with(run, cluster_id=ids.values(), entity_id=ids.values()).to_pylist()
    for name, id in ids.items():
        own = (row for row in members if id in (row["cluster_id"], row["entity_id"]))
        ranked = (
            ((cluster_id(row["doc_id"], row["mention_id"]) != first_member(name), is_pronoun(row["text"]), at), row)
            for at, row in enumerate(own)
        )
        if best := min(ranked, default=None):
            found[name] = best[1]
    return {name: found[name] for name in names if name in found}
