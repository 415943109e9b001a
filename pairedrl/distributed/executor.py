"""Runs stages on Ray Data: tasks for light ones, a pool of actors for those that hold a model."""

import gc
import math
import os
import pickle
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import ray
import ray.data

from pairedrl.config import Resources
from pairedrl.distributed.capacity import Capacity, plan_actors
from pairedrl.distributed.watch import Watch
from pairedrl.errors import PairedRLError
from pairedrl.progress import Progress
from pairedrl.stages.stage import Executor, Receipt, Stage, Unit


def quiet_context() -> Any:
    """Ray Data's settings for this process, with its own progress bars off."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    return context


def _work(row: dict[str, Any], stage: Stage) -> dict[str, Any]:
    """Our own errors travel as results, because Ray Data keeps only the text of one that is raised."""
    outcome: Receipt | PairedRLError
    try:
        outcome = stage(pickle.loads(row["unit"]))
    except PairedRLError as error:
        traceback.print_exc()
        outcome = error
    return {"number": row["number"], "outcome": pickle.dumps(outcome)}


def _receipts(dataset: Any) -> Iterator[tuple[int, Receipt]]:
    for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for row in batch.to_pylist():
            if isinstance(outcome := pickle.loads(row["outcome"]), PairedRLError):
                raise outcome
            yield row["number"], outcome


class _ModelActor:
    def __init__(self, stage: Stage, threads: int) -> None:
        if not ray.get_gpu_ids():  # Ray would let it see the node's GPUs, which belong to others
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        gc.disable()  # until the model is loaded: importing torch and transformers sets off a thousand collections
        import torch

        torch.set_num_threads(threads)
        self._stage = stage

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            return _work(row, self._stage)
        finally:
            if not gc.isenabled():
                gc.freeze()
                gc.enable()


class RayExecutor(Executor):
    def __init__(self, resources: Resources, progress: Progress, *, only_models: bool = False) -> None:
        """With `only_models`, the stages that hold no model run in this process."""
        super().__init__(progress)
        self._resources, self._only_models = resources, only_models

    def actors(self) -> int:
        capacity = Capacity.now()
        most, shape = plan_actors(self._resources, capacity)
        count = self._resources.actors or max(min(most, capacity.could_hold(shape)), 1)
        return math.ceil(count * (shape["GPU"] or 1))

    def _mapped(self, units: Any, stage: Stage, count: int) -> Any:
        if not stage.holds_model:
            return units.map(_work, fn_args=(stage,))
        capacity = Capacity.now()
        resources = self._resources.model_copy(
            update={} if stage.can_use_gpu else {"gpus_per_actor": 0, "actors": None}
        )
        most, shape = plan_actors(resources, capacity)
        most = min(most, self._resources.actors or most, count)
        # Start with what fits now, and let the pool grow as the cluster does.
        pool = ray.data.ActorPoolStrategy(
            min_size=1,
            max_size=most,
            initial_size=max(min(most, capacity.holds(shape)), 1),
            max_tasks_in_flight_per_actor=2,
        )
        arguments = (stage, self._resources.threads or self._resources.cpus_per_actor)
        return units.map(
            _ModelActor, fn_constructor_args=arguments, compute=pool, num_cpus=shape["CPU"], num_gpus=shape["GPU"]
        )

    def execute(self, stage: Stage, units: Sequence[Unit]) -> Iterator[tuple[Unit, Receipt]]:
        if self._only_models and not stage.holds_model:
            yield from super().execute(stage, units)
            return
        quiet_context()
        rows = [{"number": number, "unit": pickle.dumps(unit)} for number, unit in enumerate(units)]
        dataset = self._mapped(ray.data.from_items(rows, override_num_blocks=len(rows)), stage, len(rows))
        dataset.set_name(stage.title.lower().replace(" ", "_"))
        watch = Watch(stage.title, self._resources.stall_seconds, self.progress)
        for number, receipt in watch.follow(lambda: _receipts(dataset)):
            yield units[number], receipt
