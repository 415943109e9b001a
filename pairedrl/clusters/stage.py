"""Turns each bucket's links into the result tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.linking import Evidence, Linker
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS, cluster_id
from pairedrl.model.segment import SCORE_SCALE
from pairedrl.pairs.candidates import Pairing
from pairedrl.pairs.segments import mentions_of, read_bucket
from pairedrl.stages.stage import Receipt, Stage, Unit, commit, part_in, read_receipt
from pairedrl.storage import Location
from pairedrl.vocabulary import Kind


def summarise(clusters: pa.Table, weakest: Iterable[tuple[int, int, float]]) -> pa.Table:
    """One row per cluster, labelled with its commonest wording. `weakest` names rows of `clusters`."""
    members, links, mentions = defaultdict(list), {}, clusters.to_pylist()
    for row in mentions:
        members[row["cluster_id"]].append(row)
    for left, right, score in weakest:
        first, second = (cluster_id(mentions[each]["doc_id"], mentions[each]["mention_id"]) for each in (left, right))
        link = {"weakest_first": first, "weakest_second": second, "weakest_score": score / SCORE_SCALE}
        links[mentions[left]["cluster_id"]] = link
    rows = [
        rows[0]
        | links.get(name, {})
        | {
            "label": Counter(row["text"] for row in rows).most_common(1)[0][0],
            "mentions": len(rows),
            "documents": len({row["doc_id"] for row in rows}),
        }
        for name, rows in members.items()
    ]
    return pa.Table.from_pylist(rows, CLUSTER_SUMMARY)


@dataclass
class Cluster(Stage):
    summaries: Location
    segments: Location
    candidates: Location
    thresholds: dict[Kind, float]
    title = "Clustering"
    noun = "mentions"

    def stored_receipt(self, name: str) -> Receipt | None:
        return None if read_receipt(part_in(self.summaries, name)) is None else super().stored_receipt(name)

    def _tables(self, name: str, evidence: Evidence) -> tuple[pa.Table, pa.Table]:
        bucket = read_bucket(self.segments, name, ["topic_id", "doc_id", "segment", "mentions"])
        original = Pairing.read(self.candidates, name).original
        linker = Linker(bucket["segment"].combine_chunks(), original, evidence.scores, self.thresholds)
        labels = evidence.labels(name)
        labels, confidence, weakest = linker.with_copies(
            labels if labels is not None and evidence.settled else linker.link(labels)
        )
        mentions = mentions_of(bucket)
        smallest = mentions.select(["doc_id", "mention_id"]).take(labels).to_pydict().values()
        added = {
            "cluster_id": [cluster_id(*member) for member in zip(*smallest, strict=True)],
            "confidence": pa.array(np.round(confidence, 4), mask=np.isnan(confidence)),
        }
        table = pa.table({name: added[name] if name in added else mentions[name] for name in CLUSTERS.names}, CLUSTERS)
        return table, summarise(table, zip(*weakest, strict=True))

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        """A corpus with no mentions has one unit, with no evidence."""
        empty = CLUSTERS.empty_table(), CLUSTER_SUMMARY.empty_table()
        clusters, summary = self._tables(unit.name, unit.task) if unit.task else empty
        commit(part_in(self.summaries, unit.name), summary, {})
        counts = {
            "mentions": clusters["kind"],
            "clusters": summary["kind"],
            "cross_document_clusters": summary.filter(pc.greater(summary["documents"], 1))["kind"],
        }
        return clusters, {name: Counter(kinds.to_pylist()) for name, kinds in counts.items()}
