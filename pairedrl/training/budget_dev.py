"""Tunes the thresholds of a model that works on a budget, by resolving dev as `resolve` would."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.blend import topics_of
from pairedrl.config import BlendSettings, DevSettings
from pairedrl.evaluation.metrics import score_labels
from pairedrl.model.segments import ScoredPairs
from pairedrl.pairs.candidates import Candidates, Choice
from pairedrl.pairs.likeness import COLUMNS
from pairedrl.pairs.table import flat
from pairedrl.pairs.tiles import Tile, plan_tiles
from pairedrl.training.checkpoints import Curve
from pairedrl.training.dev import choose_threshold
from pairedrl.vocabulary import KINDS, Kind

_THRESHOLDS = np.round(np.arange(0.1, 0.95, 0.05), 2)
"""Each takes a linkage of its own, so there are fewer than for all pairs."""


@dataclass(frozen=True)
class BudgetDev:
    choice: Choice
    blend: BlendSettings
    kinds: tuple[Kind, ...]
    settings: DevSettings

    def tiles(self) -> list[Tile]:
        """Of the doubtful pairs."""
        return plan_tiles(self.choice.pairs)

    def _curve(self, kind: Kind, scored: ScoredPairs, gold: pa.Table) -> Curve:
        thresholds = np.array([self.blend.thresholds[kind]]) if kind in self.blend.thresholds else _THRESHOLDS
        keys, responses, first = [], [], 0
        for name in self.choice.pairs:
            table = self.choice.partitions.store.read(name, "topic_id", *COLUMNS)
            own = np.isin(scored.left, flat(table["keys"])[0])
            paired, original = ScoredPairs(*(each[own] for each in scored)), Candidates.read(self.choice.folder, name)
            for topic in topics_of(table, original.original, paired, self.blend):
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
