"""The pair model's objective: whether each two mentions of a pair of segments corefer."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from pairedrl.model.batches import build_batch
from pairedrl.model.engine import AdamSettings, Batch
from pairedrl.model.loss import summed_loss
from pairedrl.model.pairwise import PairModel
from pairedrl.model.scorer import Scorer
from pairedrl.model.segments import ScoredPairs, Segments
from pairedrl.pairs.scoring import expand
from pairedrl.storage import Location
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.examples import Pair, pairs_by_step
from pairedrl.training.objective import Objective, Recipe, Worker
from pairedrl.training.rates import rate_factor
from pairedrl.training.trainable import make_trainable, merged
from pairedrl.weights.model_folder import ModelFolder

if TYPE_CHECKING:
    from pairedrl.training.job import Prepared


class PairObjective(Objective[PairModel, Pair]):
    def __init__(self, prepared: "Prepared") -> None:
        self._prepared, self._config, self._training = prepared, prepared.config, prepared.config.training
        self._tokenizer = prepared.initial.load_tokenizer()
        self._template = self._tokenizer.template(2)
        self.recipe = Recipe(
            seed=self._training.seed,
            batch_size=self._training.batch_size,
            adam=AdamSettings(weight_decay=self._training.weight_decay, clip=self._training.clip),
            rate_key="training.learning_rate",
            patience=self._config.dev.patience,
        )

    def network(self) -> PairModel:
        model = self._prepared.initial.load_model()
        make_trainable(model, self._training)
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
        segments, *columns = zip(*examples or [Pair(Segments.blank(), 0, 0, False)], strict=True)
        (first, second, reverse), gold = map(np.array, columns), segments[0].gold
        architecture = self._prepared.initial.info.architecture
        inputs = build_batch(segments[0], first, second, self._template, architecture, reverse)
        targets = torch.as_tensor(gold[inputs.left_rows] == gold[inputs.right_rows], dtype=torch.float32, device=device)
        return Batch(inputs.to(device), targets, len(targets))

    def loss(self, network: Any, batch: Batch) -> Tensor:
        logits, matches = network(batch.inputs)
        weights = self._training.role_loss, self._training.entity_loss
        return summed_loss(logits, matches, batch.targets, batch.inputs, *weights)

    def _score_dev(self, model: PairModel, worker: Worker, show: Callable[[str], None]) -> ScoredPairs:
        """Tiles are dealt by hand: Ray Train evens out shards by dropping rows."""
        dev, scored = self._prepared.dev, []
        scorer = Scorer(model, self._template, worker.device, self._config.engine.precision)
        tiles = worker.shard(dev.tiles())
        for number, tile in enumerate(tiles):
            show(f"scoring dev, {number / len(tiles):.0%}")
            scored.append(scorer.score(*expand(dev.partitions.store, None, tile)))
        return ScoredPairs.join(worker.gather(ScoredPairs.join(scored)))

    def evaluate(self, network: PairModel, worker: Worker, show: Callable[[str], None]) -> DevResult:
        dev, scored = self._prepared.dev, self._score_dev(merged(network), worker, show)
        curves = worker.gather(dev.tune(scored) if worker.rank == 0 else {})[0]
        score = fmean(scopes[dev.scopes[0]].score for scopes in curves.values())
        return DevResult(score=score, mention_pairs=len(scored.scores), curves=curves)

    def save(self, network: PairModel, place: Location, evaluations: Sequence[Evaluation]) -> None:
        curves = evaluations[-1].curves
        thresholds = {kind: {scope: each.threshold for scope, each in both.items()} for kind, both in curves.items()}
        arguments = self._config.arguments if self._config.model.arguments else None
        info = self._prepared.initial.info.model_copy(update={"thresholds": thresholds, "arguments": arguments})
        ModelFolder.save(place, merged(network), self._tokenizer, info)
