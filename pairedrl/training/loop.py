"""Runs the one training loop on every worker, for any objective, on either engine, from the newest checkpoint."""

import math
import time
from collections.abc import Sequence
from copy import deepcopy
from statistics import fmean
from typing import Any

import safetensors.torch
import torch

from pairedrl.errors import ConfigError
from pairedrl.model.engine import Batch, Engine
from pairedrl.model.folders.loaded import using_device
from pairedrl.model.precision import choose_precision
from pairedrl.storage.hashing import key_of
from pairedrl.training.checkpoints import Evaluation
from pairedrl.training.engines import require_deepspeed
from pairedrl.training.journal import Journal
from pairedrl.training.objective import Plan, Worker
from pairedrl.training.trainable import with_weights


class Loop:
    def __init__(self, plan: Plan, worker: Worker) -> None:
        self.plan, self.worker, self.settings = plan, worker, plan.config.engine
        self.state = plan.folder.latest()
        self.objective = plan.objective()
        self.recipe = self.objective.recipe
        shard = math.ceil(self.recipe.batch_size / worker.count)
        self.accumulation = math.ceil(shard / (self.settings.micro_batch or shard))
        with using_device(str(worker.device)):  # An objective may load a finished network, to read its examples.
            self.unsharded = self.objective.network()
        self.engine = self._start_engine(deepcopy(self.unsharded))
        self.journal = Journal(plan.folder, self.state.step) if worker.rank == 0 else None
        self._clocked = time.monotonic()

    def _start_engine(self, network: Any) -> Engine:
        settings, device = self.settings, self.worker.device
        network.checkpointing = settings.gradient_checkpointing
        parts = (network, self.objective.loss, self.recipe.adam, choose_precision(settings.precision, device), device)
        if settings.name == "torch":
            return Engine(*parts)
        require_deepspeed()
        from pairedrl.training.zero import ZeroEngine

        return ZeroEngine(*parts, stage=settings.zero_stage, accumulation=self.accumulation)

    def _micro_batches(self, examples: Sequence[Any]) -> list[Batch]:
        """Splits a step's examples, always into the same number of batches, so that workers stay in step."""
        groups = (examples[start :: self.accumulation] for start in range(self.accumulation))
        return [self.objective.batch(group, self.worker.device) for group in groups]

    def _show(self, remark: str) -> None:
        self.worker.show(self.state.step, remark)
        if self.journal:
            self.journal.status(self.state.step, remark)

    def _clock(self) -> None:
        before, self._clocked = self._clocked, time.monotonic()
        self.state.seconds += self._clocked - before

    def _step(self, examples: Sequence[Any]) -> None:
        state = self.state
        # Dropout depends on the step alone, so a resumed run draws what an unbroken one would.
        torch.manual_seed(key_of(str(self.recipe.seed), str(state.step), str(self.worker.rank)))
        rates = self.objective.rates(state.step)
        loss = self.engine.step(self._micro_batches(examples), *rates)
        if not math.isfinite(loss):
            raise ConfigError(f"the loss is {loss} at step {state.step + 1}; lower {self.recipe.rate_key}")
        state.step += 1
        state.losses.append(loss)
        if self.journal:
            self.journal.step(state.step, loss, rates[0])
        best = f", dev {100 * state.best.score:.1f}" if state.evaluations else ""
        self._show(f"loss {fmean(state.losses[-50:]):.3f}{best}")

    def _evaluate(self) -> None:
        state, weights = self.state, self.engine.whole()
        ours = self.objective.evaluate(with_weights(self.unsharded, weights), self.worker, self._show)
        result = self.worker.gather(ours)[0]
        self._clock()
        percent = 100 * state.step // self.plan.steps
        evaluation = Evaluation(
            step=state.step, percent=percent, loss=fmean(state.losses), seconds=state.seconds, **dict(result)
        )
        state.losses, state.seconds = [], 0
        state.evaluations.append(evaluation)
        if self.journal:
            self.journal.evaluation(evaluation)
        if self.worker.rank == 0 and state.best is evaluation:
            folder = self.plan.folder.model_at(state.step)
            self.plan.folder.discard(folder)  # what an attempt left that was lost while saving
            self.objective.save(with_weights(self.unsharded, weights), folder, state.evaluations)
        since_best = sum(each.step > state.best.step for each in state.evaluations)
        state.finished = state.step == self.plan.steps or since_best == self.recipe.patience

    def _checkpoint(self) -> None:
        folder, state = self.plan.folder, self.state
        tensors = None if state.finished else self.engine.state(self._micro_batches([]))
        if self.journal:
            if tensors:
                folder.tensors(state).write_bytes(safetensors.torch.save(tensors))
            self.journal.flush()
            self._clock()
            folder.commit(state)

    def run(self) -> None:
        try:
            with using_device(str(self.worker.device)):
                self._train()
        finally:
            if self.journal:
                self.journal.close()

    def _train(self) -> None:
        state, plan = self.state, self.plan
        if state.finished:
            return
        if state.step:
            tensors = safetensors.torch.load(plan.folder.tensors(state).read_bytes())
            self.engine.restore(tensors, self._micro_batches([]))
            del tensors
        evaluate_at = plan.evaluation_steps
        for examples in self.objective.examples(range(state.step, plan.steps), self.worker):
            self._step(examples)
            if state.step in evaluate_at:
                self._evaluate()
                self._checkpoint()
                self.worker.report(state.evaluations[-1])
            elif state.step % self.settings.checkpoint_every == 0:
                self._checkpoint()
            if state.finished:
                return
