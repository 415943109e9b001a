"""Turns each partition's edges into the result tables."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.blend import link_blended
from pairedrl.clusters.labels import label_of
from pairedrl.clusters.linkage import Edges
from pairedrl.clusters.linker import Linked, Linker
from pairedrl.clusters.members import ChainRules
from pairedrl.clusters.support import Evidence
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS, cluster_id
from pairedrl.config import BlendSettings
from pairedrl.documents.tables import rows_of
from pairedrl.model.segments import SCORE_SCALE, ScoredPairs
from pairedrl.pairs.candidates import Candidates
from pairedrl.pairs.scoring import read_edges
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pairs.table import mentions_of
from pairedrl.stages.stage import Receipt, Stage, Task, commit, part_in, read_receipt
from pairedrl.storage import Location
from pairedrl.vocabulary import Kind


def _distinct(clusters: np.ndarray, column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """For each value that a cluster has in this column: the first row with it, and how many have it."""
    values = column.combine_chunks().dictionary_encode().indices.to_numpy()
    _, rows, counts = np.unique(clusters * len(values) + values, return_index=True, return_counts=True)
    return rows, counts


def summarise(table: pa.Table, names: pa.Array, memberships: np.ndarray, weakest: Edges) -> pa.Table:
    """One row per cluster, with its label. `names` has each row's own `DOC:MENTION`."""
    firsts, clusters, sizes = np.unique(memberships, return_inverse=True, return_counts=True)
    rows, counts = _distinct(clusters, table["text"])
    rows = rows[np.lexsort((rows, -counts, clusters[rows]))]
    wordings, bounds = table["text"].take(rows).to_pylist(), np.searchsorted(clusters[rows], range(len(firsts) + 1))
    labels = [
        label_of(wordings[start:end], kind) if end - start > 1 else wordings[start]
        for (start, end), kind in zip(pairwise(bounds.tolist()), table["kind"].take(firsts).to_pylist(), strict=True)
    ]
    left, right, scores = weakest
    link = pc.index_in(pa.array(np.arange(len(firsts))), pa.array(clusters[left]))
    columns = {name: table[name].take(firsts) for name in ("cluster_id", "kind", "topic_id")} | {
        "label": labels,
        "mentions": sizes,
        "documents": np.bincount(clusters[_distinct(clusters, table["doc_id"])[0]]),
        "weakest_first": names.take(left).take(link),
        "weakest_second": names.take(right).take(link),
        "weakest_score": pa.array(scores / SCORE_SCALE).take(link),
    }
    return pa.table(columns, CLUSTER_SUMMARY)


@dataclass
class Cluster(Stage):
    summaries: Location
    store: SegmentStore
    candidates: Location
    thresholds: dict[Kind, float]
    rules: ChainRules | None
    blend: BlendSettings | None = None
    title = "Clustering"
    noun = "mentions"

    def stored_receipt(self, name: str) -> Receipt | None:
        return None if read_receipt(part_in(self.summaries, name)) is None else super().stored_receipt(name)

    def _link(self, name: str, segments: pa.Table, evidence: Evidence) -> Linked:
        first = Candidates.read(self.candidates, name)
        if self.blend:
            paired = ScoredPairs.join(list(map(read_edges, evidence.edges)))
            return link_blended(segments, first.original, paired, self.blend, self.thresholds)
        linker = Linker(segments, first.original, evidence.edges, self.thresholds, self.rules)
        earlier = evidence.memberships(name)
        return linker.assess(earlier if earlier is not None and evidence.settled else linker.link(earlier, first.whole))

    def _tables(self, name: str, evidence: Evidence) -> tuple[pa.Table, pa.Table]:
        segments = self.store.read(name, "topic_id", "doc_id", "mentions", *["vectors"] * bool(self.blend))
        memberships, confidence, weakest = self._link(name, segments, evidence)
        mentions = mentions_of(segments)
        names = pa.array([cluster_id(*each) for each in rows_of(mentions, "doc_id", "mention_id")], pa.string())
        added = {
            "cluster_id": names.take(memberships),
            "confidence": pa.array(np.round(confidence, 4), mask=np.isnan(confidence)),
        }
        table = pa.table({name: added[name] if name in added else mentions[name] for name in CLUSTERS.names}, CLUSTERS)
        return table, summarise(table, names, memberships, weakest)

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        """A job with no mentions has one task, with no evidence."""
        empty = CLUSTERS.empty_table(), CLUSTER_SUMMARY.empty_table()
        clusters, summary = self._tables(task.name, task.payload) if task.payload else empty
        commit(part_in(self.summaries, task.name), summary, {})
        counts = {
            "mentions": clusters["kind"],
            "clusters": summary["kind"],
            "cross_document_clusters": summary.filter(pc.greater(summary["documents"], 1))["kind"],
        }
        return clusters, {name: Counter(kinds.to_pylist()) for name, kinds in counts.items()}
