"""The clusters that a run wrongly merged, and the gold clusters that it wrongly split."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import cluster_id
from pairedrl.errors import InputError
from pairedrl.report.groups import Listing, top_groups
from pairedrl.schema import Document


def with_gold(mentions: pa.Table, gold: Iterable[Document], place: str) -> pa.Table:
    """The mentions that the gold has too, with its cluster as `gold`. They match by span, and then by id."""
    by_span: dict[tuple[str, str, int, int], dict[str, str]] = {}
    clustered = False
    for document in gold:
        for mention in document.mentions or []:
            alone = f"gold {mention.kind}, alone: {cluster_id(document.id, mention.id)}"
            name = alone if mention.cluster is None else f"gold {mention.kind}: {mention.cluster}"
            by_span.setdefault((document.id, mention.kind, mention.start, mention.end), {})[mention.id] = name
            clustered |= mention.cluster is not None
    if not clustered:
        raise InputError(f"{place}: no mention has a `cluster`, so it cannot serve as gold")
    names = []
    columns = mentions.select(["mention_id", "doc_id", "kind", "start", "end"]).to_pydict().values()
    for mention_id, *span in zip(*columns, strict=True):
        there = by_span.get(tuple(span), {})
        names.append(there.get(mention_id) or next(iter(there.values()), None))
    matched = mentions.append_column("gold", pa.array(names, pa.string())).filter(pc.field("gold").is_valid())
    if len(mentions) and not len(matched):
        raise InputError(f"{place}: shares no mention with the run; they match by document id, kind and offsets")
    return matched


def _mixed(mentions: pa.Table, limit: int, key: str, other: str) -> Listing:
    """The groups under `key` whose mentions lie in several under `other`."""
    aggregates = {
        "kind": ("kind", "first"),
        "topic_id": ("topic_id", "first"),
        "label": ("text", "first"),
        "mentions": ("doc_id", "count"),
        "documents": ("doc_id", "count_distinct"),
        "parts": (other, "count_distinct"),
    }
    grouped = mentions.group_by(key, use_threads=False).aggregate(list(aggregates.values()))
    summary = pa.table({"cluster_id": grouped[key]} | {name: grouped["_".join(of)] for name, of in aggregates.items()})
    parted = mentions.append_column("part", mentions[other])
    return top_groups(summary.filter(pc.field("parts") > 1), parted, limit, key=key, vary="part")


def mistakes(matched: pa.Table, limit: int) -> dict[str, Listing]:
    return {
        "merges": _mixed(matched, limit, "cluster_id", "gold"),
        "splits": _mixed(matched, limit, "gold", "cluster_id"),
    }
