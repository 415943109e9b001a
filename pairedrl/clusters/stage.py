"""Clusters the mentions of each partition, and sends the clusters that have names to find their entities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.blend import link_blended
from pairedrl.clusters.entities.stages import DECISIONS, Draft, Naming
from pairedrl.clusters.linker import Linked, Linker
from pairedrl.clusters.members import ChainRules
from pairedrl.clusters.summary import WEAKEST, drafted
from pairedrl.clusters.tables import DRAFTS, names_of
from pairedrl.config import BlendSettings
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.model.segments import SCORE_SCALE, ScoredPairs
from pairedrl.pairs.candidates import Candidates
from pairedrl.pairs.scoring import read_edges
from pairedrl.pairs.support import Evidence
from pairedrl.pairs.table import known_clusters
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Shuffle
from pairedrl.storage.stage import Receipt, Task, commit, number_of
from pairedrl.storage.tables import with_columns
from pairedrl.vocabulary import Kind


class Clustering(NamedTuple):
    """Holds what one task needs besides its segments."""

    draft: Draft
    candidates: Location
    evidence: Evidence
    known_edges: list[Location]
    """These are the stored paired scores among the known mentions."""
    kept_edges: Location | None
    """The new paired scores are kept here, for later documents."""


class Method(ABC):
    """Gives the mentions of a partition their clusters."""

    @abstractmethod
    def cluster(self, segments: pa.Table, mentions: pa.Table, task: Task[Clustering]) -> pa.Table:
        """Returns the mentions as rows of `DRAFTS`."""


@dataclass(frozen=True)
class Linkage(Method):
    """Clusters by average linkage. A cluster is named after its first mention, unless that has a cluster already."""

    thresholds: dict[Kind, float]
    rules: ChainRules | None
    blend: BlendSettings | None
    score: EventScore | None

    @property
    def fingerprint(self) -> str:
        method = self.blend.model_dump() if self.blend else self.rules
        return fingerprint(self.thresholds, method, self.score and self.score.fingerprint)

    def linker(self, segments: pa.Table, original: np.ndarray, edges: Sequence[Location]) -> Linker:
        return Linker(segments, original, edges, self.thresholds, self.rules)

    def _link(self, segments: pa.Table, task: Task[Clustering]) -> Linked:
        _, candidates, evidence, known_edges, _ = task.payload
        first, edges = Candidates.read(candidates, task.name), evidence.edges + known_edges
        if self.blend:
            paired = ScoredPairs.join(list(map(read_edges, edges)))
            return link_blended(segments, first.original, paired, self.blend, self.score, self.thresholds)
        linker, earlier = self.linker(segments, first.original, edges), evidence.memberships(task.name)
        return linker.assess(earlier if earlier is not None and evidence.settled else linker.link(earlier, first.whole))

    def cluster(self, segments: pa.Table, mentions: pa.Table, task: Task[Clustering]) -> pa.Table:
        (memberships, confidence, (left, right, scores)), names = self._link(segments, task), names_of(mentions)
        weakest = pa.table([names.take(left), names.take(right), scores / SCORE_SCALE], WEAKEST)
        ids = pc.coalesce(known_clusters(segments), task.payload.draft.births.labels(mentions)).take(memberships)
        rounded = pa.array(np.round(confidence, 4), mask=np.isnan(confidence))
        return with_columns(mentions, DRAFTS, cluster_id=ids, confidence=rounded, **drafted(mentions, weakest))


@dataclass
class Cluster(Shuffle[Clustering]):
    """Stores only what it decides about each mention. The mention's own row stays in the segments."""

    method: Method
    naming: Naming
    columns: Sequence[str]
    """The method needs these of the segments, besides the usual ones."""
    title = "Clustering"
    noun = "mentions"

    def beside(self, task: Task[Clustering]) -> list[Location]:
        return [task.payload.draft.decisions, *filter(None, [task.payload.kept_edges])]

    def compute(self, task: Task[Clustering]) -> tuple[pa.Table, Receipt]:
        draft = task.payload.draft
        segments = draft.segments(*self.columns)
        rows = self.method.cluster(segments, draft.mentions(segments), task)
        rows, seeking = self.naming.name(rows, number_of(draft.partition), draft.known_rows() if draft.known else None)
        commit(draft.decisions, rows.select(DECISIONS.names), {})
        if kept := task.payload.kept_edges:
            commit(kept, pa.concat_tables(map(Location.read_table, task.payload.evidence.edges)), {})
        return seeking, {}
