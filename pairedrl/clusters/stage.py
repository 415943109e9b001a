"""Turns each partition's edges into a draft of its mentions' rows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.blend import link_blended
from pairedrl.clusters.linker import Linked, Linker
from pairedrl.clusters.members import ChainRules
from pairedrl.clusters.summary import WEAKEST, drafted
from pairedrl.clusters.support import Evidence
from pairedrl.clusters.tables import DRAFTS, names_of
from pairedrl.config import BlendSettings
from pairedrl.model.segments import SCORE_SCALE, ScoredPairs
from pairedrl.pairs.candidates import Candidates
from pairedrl.pairs.scoring import read_edges
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pairs.table import known_clusters, mentions_of
from pairedrl.storage import Location
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import with_columns
from pairedrl.vocabulary import Kind


@dataclass
class Cluster(Stage):
    store: SegmentStore
    candidates: Location
    thresholds: dict[Kind, float]
    rules: ChainRules | None
    blend: BlendSettings | None = None
    title = "Clustering"
    noun = "mentions"

    def _link(self, name: str, segments: pa.Table, evidence: Evidence) -> Linked:
        first = Candidates.read(self.candidates, name)
        if self.blend:
            paired = ScoredPairs.join(list(map(read_edges, evidence.edges)))
            return link_blended(segments, first.original, paired, self.blend, self.thresholds)
        linker = Linker(segments, first.original, evidence.edges, self.thresholds, self.rules)
        earlier = evidence.memberships(name)
        return linker.assess(earlier if earlier is not None and evidence.settled else linker.link(earlier, first.whole))

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        """A cluster is named after its first mention, unless that is known and has a cluster's id."""
        segments = self.store.read(task.name, "topic_id", "doc_id", "mentions", *["vectors"] * bool(self.blend))
        memberships, confidence, (left, right, scores) = self._link(task.name, segments, task.payload)
        if self.store.recalls:
            segments = with_columns(segments, segments.schema, topic_id=segments["topic"])
        names = names_of(mentions := mentions_of(segments))
        weakest = pa.table([names.take(left), names.take(right), scores / SCORE_SCALE], WEAKEST)
        return with_columns(
            mentions,
            DRAFTS,
            cluster_id=pc.coalesce(known_clusters(segments), names).take(memberships),
            confidence=pa.array(np.round(confidence, 4), mask=np.isnan(confidence)),
            **drafted(mentions, weakest),
        ), {}
