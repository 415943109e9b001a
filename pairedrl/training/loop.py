"""The one training loop. Every worker runs it, on either engine, from step 0 or from the newest checkpoint."""

import math
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pyarrow as pa
import safetensors.torch
import torch
import torch.distributed as dist

from pairedrl.config import TrainingSettings
from pairedrl.errors import ConfigError
from pairedrl.model.batches import PairBatch, build_batch
from pairedrl.model.engine import Engine, StepSettings
from pairedrl.model.pairwise import PairModel
from pairedrl.model.scorer import Scorer, choose_precision
from pairedrl.model.segment import ScoredPairs, Segment, SegmentPair
from pairedrl.pairs.scoring import TileReader, tile_units
from pairedrl.storage.hashing import key_of
from pairedrl.training.checkpoints import Evaluation
from pairedrl.training.examples import batches_in
from pairedrl.training.job import Prepared
from pairedrl.training.journal import Journal
from pairedrl.training.trainable import exported, make_trainable
from pairedrl.weights.model_folder import ModelFolder


@dataclass(frozen=True)
class Worker:
    """What the loop needs from whoever started it."""

    rank: int
    count: int
    device: torch.device
    read: Callable[[range], Iterable[pa.Table]]
    """This worker's examples for some steps, in order."""
    report: Callable[[Evaluation], None]


def rate_factor(step: int, total: int, settings: TrainingSettings) -> float:
    """The share of the peak learning rate that step number `step`, counted from 0, uses."""
    if step < settings.warmup_steps:
        return (step + 1) / settings.warmup_steps
    return 1.0 if settings.schedule == "constant" else (total - step) / (total - settings.warmup_steps)


class Loop:
    def __init__(self, prepared: Prepared, worker: Worker) -> None:
        self.prepared, self.worker, self.config = prepared, worker, prepared.config
        self.state = prepared.folder.latest()
        self.tokenizer = prepared.initial.load_tokenizer()
        self.template = self.tokenizer.template(2)
        self.precision = choose_precision(self.config.engine.precision, worker.device)
        share = math.ceil(self.config.training.batch_size / worker.count)
        self.accumulation = math.ceil(share / (self.config.engine.micro_batch or share))
        self.unsharded = prepared.initial.load_model()
        make_trainable(self.unsharded, self.config.training)
        self.engine = self._start_engine(deepcopy(self.unsharded))
        self.journal = Journal(prepared.folder, self.state.step) if worker.rank == 0 else None

    def _start_engine(self, model: PairModel) -> Engine:
        training, engine = self.config.training, self.config.engine
        model.checkpointing = engine.gradient_checkpointing
        settings = StepSettings(
            training.weight_decay, training.clip, training.role_loss, self.precision, training.entity_loss
        )
        if engine.name == "torch":
            return Engine(model, settings, self.worker.device)
        from pairedrl.training.zero import ZeroEngine

        return ZeroEngine(model, settings, self.worker.device, stage=engine.zero_stage, accumulation=self.accumulation)

    def _micro_batches(self, pairs: list[SegmentPair]) -> list[PairBatch]:
        """Always the same number, so that workers stay in step; a blank pair fills an empty one."""
        blank = [SegmentPair(Segment.blank(), Segment.blank())]
        shares = (pairs[start :: self.accumulation] or blank for start in range(self.accumulation))
        return [build_batch(share, self.template, self.unsharded.architecture) for share in shares]

    def _status(self, remark: str) -> None:
        if self.journal:
            self.journal.status(self.state.step, remark)

    def _step(self, pairs: list[SegmentPair]) -> None:
        training, state = self.config.training, self.state
        # Dropout depends on the step alone, so a resumed run draws what an unbroken one would.
        torch.manual_seed(key_of(str(training.seed), str(state.step), str(self.worker.rank)))
        factor = rate_factor(state.step, self.prepared.steps, training)
        rates = training.learning_rate * factor, (training.head_learning_rate or training.learning_rate) * factor
        loss = self.engine.step(self._micro_batches(pairs), *rates)
        if not math.isfinite(loss):
            raise ConfigError(f"the loss is {loss} at step {state.step + 1}; lower training.learning_rate")
        state.step += 1
        state.losses.append(loss)
        if self.journal:
            self.journal.step(state.step, loss, rates[0])
        best = f", dev {100 * state.best.score:.1f}" if state.evaluations else ""
        self._status(f"loss {fmean(state.losses[-50:]):.3f}{best}")

    def _from_all(self, value: Any) -> list[Any]:
        values = [value] * self.worker.count
        if self.worker.count > 1:
            dist.all_gather_object(values, value)
        return values

    def _score_dev(self, model: PairModel) -> ScoredPairs:
        """Tiles are dealt by hand: Ray Train evens out shards by dropping rows."""
        scorer = Scorer(model, self.template, self.worker.device, self.precision)
        reader = TileReader(self.prepared.dev.buckets.folder)
        tiles = tile_units(self.prepared.dev.buckets)[self.worker.rank :: self.worker.count]
        scored = []
        for number, tile in enumerate(tiles):
            self._status(f"scoring dev, {number / len(tiles):.0%}")
            scored.append(scorer.score(reader.pairs(tile.task)))
        return ScoredPairs.join(self._from_all(ScoredPairs.join(scored)))

    def _evaluate(self) -> None:
        dev, state, weights = self.prepared.dev, self.state, self.engine.whole()
        scored = self._score_dev(exported(self.unsharded, weights))
        curves = self._from_all(dev.tune(scored) if self.worker.rank == 0 else None)[0]
        score = fmean(scopes[dev.scopes[0]].score for scopes in curves.values())
        loss, state.losses = fmean(state.losses), []
        evaluation = Evaluation(
            step=state.step,
            percent=100 * state.step // self.prepared.steps,
            loss=loss,
            score=score,
            mention_pairs=len(scored.scores),
            curves=curves,
        )
        state.evaluations.append(evaluation)
        if self.journal:
            self.journal.evaluation(evaluation)
        if self.worker.rank == 0 and state.best is evaluation:
            thresholds = {
                kind: {scope: each.threshold for scope, each in both.items()} for kind, both in curves.items()
            }
            arguments = self.config.arguments if self.config.model.arguments else None
            info = self.prepared.initial.info.model_copy(update={"thresholds": thresholds, "arguments": arguments})
            place = self.prepared.folder.model_at(state.step)
            ModelFolder.save(place, exported(self.unsharded, weights), self.tokenizer, info)
        since_best = sum(each.step > state.best.step for each in state.evaluations)
        state.finished = state.step == self.prepared.steps or since_best == self.config.dev.patience

    def _checkpoint(self) -> None:
        folder, state = self.prepared.folder, self.state
        tensors = None if state.finished else self.engine.state(self._micro_batches([]))
        if self.journal:
            if tensors:
                folder.tensors(state).write_bytes(safetensors.torch.save(tensors))
            self.journal.flush()
            folder.commit(state)

    def run(self) -> None:
        try:
            self._train()
        finally:
            if self.journal:
                self.journal.close()

    def _train(self) -> None:
        state, prepared = self.state, self.prepared
        if state.finished:
            return
        if state.step:
            tensors = safetensors.torch.load(prepared.folder.tensors(state).read_bytes())
            self.engine.restore(tensors, self._micro_batches([]))
            del tensors
        steps, evaluate_at = range(state.step, prepared.steps), prepared.evaluation_steps
        for pairs in batches_in(self.worker.read(steps), steps):
            self._step(pairs)
            if state.step in evaluate_at:
                self._evaluate()
                self._checkpoint()
                self.worker.report(state.evaluations[-1])
            elif state.step % self.config.engine.checkpoint_every == 0:
                self._checkpoint()
            if state.finished:
                return
