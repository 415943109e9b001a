"""Makes a row for each cluster from the rows of its mentions."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.labels import label_of, names_given
from pairedrl.clusters.linkage import Edges, weakest_within
from pairedrl.clusters.tables import CLUSTER_SUMMARY, names_of

WEAKEST = ["weakest_first", "weakest_second", "weakest_score"]


def _distinct(clusters: np.ndarray, column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Returns for each value that a cluster has in this column the first row with it, and how many have it."""
    values = column.combine_chunks().dictionary_encode().indices.to_numpy()
    _, rows, counts = np.unique(clusters * len(values) + values, return_index=True, return_counts=True)
    return rows, counts


def _weakest(names: pa.Array, memberships: np.ndarray, pairs: pa.Table) -> Edges:
    left, right = (pc.index_in(pairs[side], names).fill_null(-1).to_numpy() for side in WEAKEST[:2])
    there = (left >= 0) & (right >= 0)
    return weakest_within(memberships, (left[there], right[there], pairs["weakest_score"].to_numpy()[there]))


def summarise(table: pa.Table, pairs: pa.Table) -> pa.Table:
    """Returns one row per cluster, with its label. Its weakest pair is the lowest of these `pairs` inside it."""
    if not len(table):
        return CLUSTER_SUMMARY.empty_table()
    names, memberships = names_of(table), pc.index_in(table["cluster_id"], table["cluster_id"]).to_numpy()
    firsts, clusters, sizes = np.unique(memberships, return_inverse=True, return_counts=True)
    rows, counts = _distinct(clusters, table["text"])
    rows = rows[np.lexsort((rows, -counts, clusters[rows]))]
    wordings, bounds = table["text"].take(rows).to_pylist(), np.searchsorted(clusters[rows], range(len(firsts) + 1))
    named = [name is not None for name in names_given(table.take(rows))]
    labels = [
        label_of(wordings[start:end], named[start:end]) if end - start > 1 else wordings[start]
        for start, end in pairwise(bounds.tolist())
    ]
    left, right, scores = _weakest(names, memberships, pairs)
    link = pc.index_in(pa.array(np.arange(len(firsts))), pa.array(clusters[left]))
    columns = {name: table[name].take(firsts) for name in ("cluster_id", "kind", "topic_id")} | {
        "label": labels,
        "mentions": sizes,
        "documents": np.bincount(clusters[_distinct(clusters, table["doc_id"])[0]]),
        "weakest_first": names.take(left).take(link),
        "weakest_second": names.take(right).take(link),
        "weakest_score": pa.array(scores).take(link),
    }
    return pa.table(columns, CLUSTER_SUMMARY)


def drafted(rows: pa.Table, pairs: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Returns the columns by which these rows carry the weakest `pairs` in a draft."""
    carried = pairs.take(pc.index_in(names_of(rows), pairs["weakest_first"], skip_nulls=True))
    return {name: carried[name] for name in WEAKEST[1:]}


def pairs_in(draft: pa.Table) -> pa.Table:
    """Returns the weakest pairs that a draft carries."""
    carriers = draft.filter(draft["weakest_second"].is_valid())
    return pa.table([names_of(carriers), carriers["weakest_second"], carriers["weakest_score"]], WEAKEST)
