"""The tables of mentions and of clusters, and the names in them."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

CLUSTERS = pa.schema(
    [
        ("doc_id", pa.string()),
        ("mention_id", pa.string()),
        ("kind", pa.string()),
        ("start", pa.int64()),
        ("end", pa.int64()),
        ("text", pa.string()),
        ("topic_id", pa.string()),
        ("cluster_id", pa.string()),
        ("confidence", pa.float64()),
        ("type", pa.string()),
        ("entity_id", pa.string()),
    ]
)
DRAFTS = pa.schema(
    [*CLUSTERS, ("weakest_second", pa.string()), ("weakest_score", pa.float64()), ("label", pa.string())]
)
"""Rows on their way into a run. The first mention of a cluster's weakest pair carries that pair. A `label` is
given only where a cluster must keep the one that it has."""
ALIASES = pa.schema({"old_id": pa.string(), "cluster_id": pa.string(), "increment": pa.int64()})
ENTITY_MARK = "entity:"
"""Starts an entity's id, which is otherwise made like a cluster's."""
CLUSTER_SUMMARY = pa.schema(
    [
        ("cluster_id", pa.string()),
        ("kind", pa.string()),
        ("topic_id", pa.string()),
        ("label", pa.string()),
        ("mentions", pa.int64()),
        ("documents", pa.int64()),
        ("weakest_first", pa.string()),
        ("weakest_second", pa.string()),
        ("weakest_score", pa.float64()),
    ]
)


def cluster_id(doc_id: str, mention_id: str) -> str:
    """Colons in the mention's id are escaped, so two different mentions never give one name."""
    return f"{doc_id}:{mention_id.replace('%', '%25').replace(':', '%3A')}"


def names_of(mentions: pa.Table) -> pa.Array:
    """`cluster_id` for each row."""
    escaped = pc.replace_substring(pc.replace_substring(mentions["mention_id"], "%", "%25"), ":", "%3A")
    return pc.binary_join_element_wise(mentions["doc_id"], escaped, ":").combine_chunks()


def with_columns(table: pa.Table, schema: pa.Schema, **columns: object) -> pa.Table:
    """In this schema, with these columns in place of its own. Those that it lacks are null."""
    own = {name: table[name] for name in table.schema.names} | columns
    filled = [own[field.name] if field.name in own else pa.nulls(len(table), field.type) for field in schema]
    return pa.table(filled, schema=schema)


def among(table: pa.Table, column: str, values: Iterable[str]) -> pa.ChunkedArray:
    """Whether each row has one of these texts in that column."""
    wanted = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(list(values), pa.string())
    return pc.is_in(table[column], wanted, skip_nulls=True)


def looked_up(keys: pa.ChunkedArray, listed: pa.ChunkedArray, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """For each key, the value beside its first place among the listed; null if it has none."""
    return values.take(pc.index_in(keys, listed, skip_nulls=True))


def renamed(texts: pa.ChunkedArray, names: Mapping[str, str]) -> pa.ChunkedArray:
    old, new = (pa.array(each, pa.string()) for each in (names.keys(), names.values()))
    return pc.coalesce(looked_up(texts, old, new), texts)
