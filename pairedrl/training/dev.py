"""Tunes thresholds on dev. For all pairs, one scoring and one dendrogram serve every threshold."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.blend import topics_of
from pairedrl.clusters.linkage import Dendrogram
from pairedrl.config import BlendSettings, DevSettings
from pairedrl.errors import StorageError
from pairedrl.evaluation.metrics import score_labels
from pairedrl.model.segments import SCORE_SCALE, ScoredPairs
from pairedrl.pairs.candidates import Candidates, Choice
from pairedrl.pairs.likeness import COLUMNS
from pairedrl.pairs.segments import Partitions
from pairedrl.pairs.table import flat, mentions_of
from pairedrl.pairs.tiles import Tile, plan_tiles
from pairedrl.training.checkpoints import Curve
from pairedrl.vocabulary import KINDS, Kind, Scope

THRESHOLDS = np.round(np.arange(0.02, 1, 0.02), 2)
_SMOOTHING = 5
"""The curve is jagged on a small dev set, so the choice is the best mean of this many neighbours."""
_BUDGET_THRESHOLDS = np.round(np.arange(0.1, 0.95, 0.05), 2)
"""Each takes a linkage of its own, so there are fewer than for all pairs."""


def choose_threshold(scores: np.ndarray, thresholds: np.ndarray = THRESHOLDS) -> Curve:
    padded = np.pad(scores, _SMOOTHING // 2, mode="edge")
    smooth = np.round(np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHING).mean(axis=1), 12)
    level = np.flatnonzero(smooth == smooth.max())
    best = level[len(level) // 2]
    return Curve(threshold=thresholds[best], score=scores[best], scores=dict(zip(thresholds, scores, strict=True)))


def edges_among(mentions: pa.Table, scored: ScoredPairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the scored pairs of these mentions as row numbers, and checks that each topic has all its pairs."""
    keys = mentions["keys"].combine_chunks()
    left, right = (pc.index_in(pa.array(side), keys).fill_null(-1).to_numpy() for side in (scored.left, scored.right))
    ours = (left >= 0) & (right >= 0)
    sizes = np.asarray(pc.value_counts(mentions["topic_id"]).field("counts"))
    expected = int((sizes * (sizes - 1) // 2).sum())
    left, right = left[ours].astype(np.int64), right[ours].astype(np.int64)
    distinct = len(np.unique(np.minimum(left, right) * len(keys) + np.maximum(left, right)))
    if not len(left) == distinct == expected:
        raise StorageError(f"{expected} mention pairs should have one score each; found {len(left)} for {distinct}")
    return left, right, scored.scores[ours].astype(np.float64)


def _numbered(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.combine_chunks().dictionary_encode().indices)


@dataclass(frozen=True)
class DevSet:
    partitions: Partitions
    kinds: tuple[Kind, ...]
    scopes: tuple[Scope, ...]
    """The first decides which model is best."""
    settings: DevSettings

    def tiles(self) -> list[Tile]:
        """Returns the tiles of every pair in every topic."""
        return plan_tiles({name: sizes.segment_pairs for name, sizes in self.partitions.sizes.items()})

    def _curve(self, key: np.ndarray, edges: tuple[np.ndarray, ...], documents: np.ndarray | None) -> Curve:
        """With `documents`, only the links inside each one count."""
        if documents is not None:
            inside = documents[edges[0]] == documents[edges[1]]
            edges = tuple(each[inside] for each in edges)
        left, right, scores = edges
        cuts = np.round(THRESHOLDS * SCORE_SCALE)
        dendrogram = Dendrogram(len(key), left, right, scores, floor=cuts[0])
        results = (
            score_labels(key, dendrogram.cut(cut), singletons=self.settings.singletons, documents=documents)
            for cut in cuts
        )
        return choose_threshold(np.array([getattr(result, self.settings.metric) for result in results]))

    def mentions(self) -> pa.Table:
        store, columns = self.partitions.store, ("topic_id", "doc_id", "mentions")
        return mentions_of(pa.concat_tables(store.read(name, *columns) for name in self.partitions.sizes))

    def tune(self, scored: ScoredPairs) -> dict[Kind, dict[Scope, Curve]]:
        """Raises unless every pair of dev has exactly one score."""
        table = self.mentions()
        curves: dict[Kind, dict[Scope, Curve]] = {}
        for kind in self.kinds:
            mentions = table.filter(pc.field("kind") == kind)
            edges = edges_among(mentions, scored)
            key, documents = _numbered(mentions["gold"]), _numbered(mentions["doc_id"])
            curves[kind] = {
                scope: self._curve(key, edges, documents if scope == "within" else None) for scope in self.scopes
            }
        return curves


@dataclass(frozen=True)
class BudgetDev:
    """Tunes the thresholds of a model that works on a budget, by resolving dev as `resolve` would."""

    choice: Choice
    blend: BlendSettings
    kinds: tuple[Kind, ...]
    settings: DevSettings

    def tiles(self) -> list[Tile]:
        """Returns the tiles of the doubtful pairs."""
        return plan_tiles(self.choice.pairs)

    def _curve(self, kind: Kind, scored: ScoredPairs, gold: pa.Table) -> Curve:
        thresholds = np.array([self.blend.thresholds[kind]]) if kind in self.blend.thresholds else _BUDGET_THRESHOLDS
        keys, responses, first = [], [], 0
        for name in self.choice.pairs:
            table = self.choice.partitions.store.read(name, "topic_id", "doc_id", *COLUMNS)
            inside = np.isin(scored.left, flat(table["keys"])[0])
            paired = ScoredPairs(*(each[inside] for each in scored))
            original = Candidates.read(self.choice.folder, name).original
            for topic in topics_of(table, original, paired, self.blend):
                ours = topic.members.kinds == KINDS.index(kind)
                keys.append(topic.members.keys.filter(ours))
                responses.append([topic.link(kind, each)[0][ours] + first for each in thresholds])
                first += len(ours)
        clusters = gold["gold"].take(pc.index_in(pa.chunked_array(keys), gold["keys"]))
        key = np.unique(clusters.to_numpy(), return_inverse=True)[1]
        results = (score_labels(key, each, singletons=self.settings.singletons) for each in np.hstack(responses))
        return choose_threshold(np.array([getattr(result, self.settings.metric) for result in results]), thresholds)

    def tune(self, scored: ScoredPairs, gold: pa.Table) -> dict[Kind, Curve]:
        """`gold` has that column and `keys` for every mention, the pronouns too."""
        return {kind: self._curve(kind, scored, gold) for kind in self.kinds}
