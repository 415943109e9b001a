"""Defines the pair model's objective, which is whether each two mentions of a pair of segments corefer."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from pairedrl.config import BlendSettings
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.model.batches import build_batch
from pairedrl.model.engine import AdamSettings, Batch
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.model.loss import summed_loss
from pairedrl.model.pairwise import PairModel
from pairedrl.model.scorer import Scorer
from pairedrl.model.segments import ScoredPairs, Segments
from pairedrl.pairs.scoring import expand
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pairs.tiles import Tile
from pairedrl.storage import Location
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.examples import Pair, pairs_by_step
from pairedrl.training.known import GoldLabels, known_pairs
from pairedrl.training.objective import Objective, Recipe, Worker
from pairedrl.training.rates import rate_factor
from pairedrl.training.trainable import make_trainable, merged, without_input_casts

if TYPE_CHECKING:
    from pairedrl.training.job import Prepared

DevPairs = tuple[SegmentStore, Location | None, Sequence[Tile]]
"""It holds the segments, the folder of their candidates unless all pairs count, and the tiles."""


class PairObjective(Objective[PairModel, Pair]):
    def __init__(self, prepared: "Prepared") -> None:
        self._prepared, self._config, self._training = prepared, prepared.config, prepared.config.training
        self._tokenizer = prepared.initial.load_tokenizer()
        self._template = self._tokenizer.template(2)
        self.recipe = Recipe(
            seed=self._training.seed,
            batch_size=prepared.examples.batch_size,
            adam=AdamSettings(weight_decay=self._training.weight_decay, clip=self._training.clip),
            rate_key="training.learning_rate",
            patience=self._config.dev.patience,
        )

    def network(self) -> PairModel:
        model = self._prepared.initial.load_model()
        make_trainable(model, self._training)
        without_input_casts(model.encoder)
        return model

    def rates(self, step: int) -> tuple[float, float]:
        training = self._training
        factor = rate_factor(step, self._prepared.steps, training)
        return training.learning_rate * factor, (training.head_learning_rate or training.learning_rate) * factor

    def examples(self, steps: range, worker: Worker) -> Iterable[Sequence[Pair]]:
        stored = self._prepared.examples
        read = partial(stored.shard, steps=steps, rank=worker.rank, workers=worker.count)
        return pairs_by_step(worker.stream(read, stored.parts(steps)), steps)

    def batch(self, examples: Sequence[Pair], device: torch.device) -> Batch:
        segments, *columns = zip(*examples or [Pair(Segments.blank(), 0, 0, reverse=False)], strict=True)
        (first, second, reverse), gold = map(np.array, columns), segments[0].gold
        architecture = self._prepared.initial.info.architecture
        inputs = build_batch(segments[0], first, second, self._template, architecture, reverse)
        ones, others = gold[inputs.left_rows], gold[inputs.right_rows]
        labels = GoldLabels.of_segments(segments[0], self._prepared.sheets)
        known = known_pairs(labels, inputs.left_rows, inputs.right_rows)
        targets = torch.as_tensor(np.where(known, ones == others, np.nan), dtype=torch.float32, device=device)
        return Batch(inputs.to(device), targets, int(known.sum()))

    def loss(self, network: Any, batch: Batch) -> Tensor:
        logits, matches = network(batch.inputs)
        weights = self._training.role_loss, self._training.entity_loss
        return summed_loss(logits, matches, batch.targets, batch.inputs, *weights)

    def _score(self, scorer: Scorer, pairs: DevPairs, worker: Worker, show: Callable[[str], None]) -> ScoredPairs:
        """Scores dev's pairs. The tiles are sharded here, since Ray Train evens out shards by dropping rows."""
        store, candidates, tiles = pairs
        scored, tiles = [], worker.shard(tiles)
        for number, tile in enumerate(tiles):
            show(f"scoring dev, {number / len(tiles):.0%}")
            scored.append(scorer.score(*expand(store, candidates, tile)))
        return ScoredPairs.join(worker.gather(ScoredPairs.join(scored)))

    def evaluate(self, network: PairModel, worker: Worker, show: Callable[[str], None]) -> DevResult:
        """Scores dev and tunes the thresholds. A model that works on a budget is judged by its score there."""
        dev, budget = self._prepared.dev, self._prepared.budget
        scorer = Scorer(merged(network), self._template, worker.device, self._config.engine.precision)
        scored = self._score(scorer, (dev.partitions.store, None, dev.tiles()), worker, show)
        curves = dev.tune(scored) if worker.rank == 0 else {}
        details: dict[str, Any] = {}
        if budget:
            pairs = budget.choice.partitions.store, budget.choice.folder, budget.tiles()
            doubtful = self._score(scorer, pairs, worker, show)
            if worker.rank == 0:
                blended, learnt = budget.tune(doubtful, dev.mentions())
                curves = {kind: both | {"blended": blended[kind]} for kind, both in curves.items()}
                details = learnt.model_dump(mode="json")
        curves = worker.gather(curves)[0]
        score = fmean(scopes["blended" if budget else dev.scopes[0]].score for scopes in curves.values())
        return DevResult(score=score, details=details, mention_pairs=len(scored.scores), curves=curves)

    def save(self, network: PairModel, place: Location, evaluations: Sequence[Evaluation]) -> None:
        config, curves = self._config, evaluations[-1].curves
        thresholds = {kind: {scope: each.threshold for scope, each in both.items()} for kind, both in curves.items()}
        blended = {kind: both.pop("blended") for kind, both in thresholds.items() if "blended" in both}
        arguments = config.arguments if config.model.arguments else None
        update: dict[str, Any] = {"thresholds": thresholds, "arguments": arguments}
        if config.reader:
            update["reader"] = config.reader if config.reader in ReaderFolder.NAMES else None
            tuned = {"thresholds": config.blend.thresholds | blended}
            update["blend"] = BlendSettings.model_validate(config.blend.model_dump() | evaluations[-1].details | tuned)
        ModelFolder.save(place, merged(network), self._tokenizer, self._prepared.initial.info.model_copy(update=update))
