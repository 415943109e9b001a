"""Tunes thresholds on dev. For all pairs, one scoring and one dendrogram serve every threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.blend import Topic, topics_of
from pairedrl.clusters.linkage import Dendrogram
from pairedrl.config import BlendSettings
from pairedrl.errors import StorageError
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.model.segments import SCORE_SCALE, ScoredPairs
from pairedrl.pairs.candidates import Candidates, Choice
from pairedrl.pairs.segments import Partitions
from pairedrl.pairs.table import blended_columns, flat, mentions_of
from pairedrl.pairs.tiles import Tile, plan_tiles
from pairedrl.storage.tables import looked_up
from pairedrl.training.checkpoints import Curve
from pairedrl.training.combining import learn_blend
from pairedrl.training.dev_key import DevKey, Scoring
from pairedrl.training.known import Sheets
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


@dataclass(frozen=True)
class DevSet:
    partitions: Partitions
    kinds: tuple[Kind, ...]
    scopes: tuple[Scope, ...]
    """The first decides which model is best."""
    key: DevKey

    def tiles(self) -> list[Tile]:
        """Returns the tiles of every pair in every topic."""
        return plan_tiles({name: sizes.segment_pairs for name, sizes in self.partitions.sizes.items()})

    def _curve(self, mentions: pa.Table, edges: tuple[np.ndarray, ...], scoring: Scoring, *, within: bool) -> Curve:
        if within:
            documents = mentions["doc_id"].combine_chunks().dictionary_encode().indices.to_numpy()
            inside = documents[edges[0]] == documents[edges[1]]
            edges = tuple(each[inside] for each in edges)
        left, right, scores = edges
        cuts = np.round(THRESHOLDS * SCORE_SCALE)
        dendrogram = Dendrogram(len(mentions), left, right, scores, floor=cuts[0])
        return choose_threshold(np.array([scoring(dendrogram.cut(cut)) for cut in cuts]))

    def mentions(self) -> pa.Table:
        store, columns = self.partitions.store, ("topic_id", "doc_id", "mentions")
        return mentions_of(pa.concat_tables(store.read(name, *columns) for name in self.partitions.sizes))

    def tune(self, scored: ScoredPairs) -> dict[Kind, dict[Scope, Curve]]:
        """Raises unless every pair of dev has exactly one score. A scope of which no label speaks gets no curve."""
        table = self.mentions()
        curves: dict[Kind, dict[Scope, Curve]] = {}
        for kind in self.kinds:
            mentions = table.filter(pc.field("kind") == kind)
            edges = edges_among(mentions, scored)
            curves[kind] = {
                scope: self._curve(mentions, edges, scoring, within=scope == "within")
                for scope in self.scopes
                if (scoring := self.key.scoring(mentions, kind, within=scope == "within"))
            }
        return curves


@dataclass(frozen=True)
class BudgetDev:
    """Tunes the combinations and thresholds of a model that works on a budget, by resolving dev as `resolve` would."""

    choice: Choice
    blend: BlendSettings
    score: EventScore | None
    kinds: tuple[Kind, ...]
    key: DevKey
    sheets: Sheets

    def tiles(self) -> list[Tile]:
        """Returns the tiles of the doubtful pairs."""
        return plan_tiles(self.choice.pairs)

    def _topics(self, scored: ScoredPairs) -> Iterator[Topic]:
        columns = "topic_id", "doc_id", "mentions", *blended_columns(has_score=bool(self.score))
        for name in self.choice.pairs:
            table = self.choice.partitions.store.read(name, *columns)
            inside = np.isin(scored.left, flat(table["keys"])[0])
            paired = ScoredPairs(*(each[inside] for each in scored))
            yield from topics_of(
                table, Candidates.read(self.choice.folder, name).original, paired, self.blend, self.score
            )

    def _curve(self, kind: Kind, topics: Sequence[Topic], gold: pa.Table) -> Curve:
        thresholds = np.array([self.blend.thresholds[kind]]) if kind in self.blend.thresholds else _BUDGET_THRESHOLDS
        listed, responses, first = [], [], 0
        for topic in topics:
            ours = topic.members.kinds == KINDS.index(kind)
            listed.append(mentions_of(topic.table).select(["keys", "doc_id", "start", "end"]).filter(ours))
            responses.append([topic.link(kind, each)[0][ours] + first for each in thresholds])
            first += len(ours)
        mentions = pa.concat_tables(listed)
        mentions = mentions.append_column("gold", looked_up(mentions["keys"], gold["keys"], gold["gold"]))
        scoring = self.key.scoring(mentions, kind)
        assert scoring, "the plan has checked that dev has labels of each kind"
        return choose_threshold(np.array(list(map(scoring, np.hstack(responses)))), thresholds)

    def tune(self, scored: ScoredPairs, gold: pa.Table) -> tuple[dict[Kind, Curve], BlendSettings]:
        """Returns the curves, and the settings that were learnt for them.

        `gold` has that column and `keys` for every given mention, the pronouns too.
        """
        topics = list(self._topics(scored))
        learnt = learn_blend(topics, self.blend, self.sheets)
        topics = [replace(each, blend=learnt) for each in topics]
        return {kind: self._curve(kind, topics, gold) for kind in self.kinds}, learnt
