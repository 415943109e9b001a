"""Runs a stage as one Ray Dataset with a row per task. A stage with a network has three steps, of which the second
calls the job's actors.
"""

import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import ray
import ray.cloudpickle
import ray.data

from pairedrl.config import Resources
from pairedrl.distributed.actors import attempt, infer_on_actor, retire_workers, start_dispatcher
from pairedrl.distributed.capacity import Capacity, Shape, plan_actors
from pairedrl.distributed.gpus import with_usable_gpus
from pairedrl.distributed.preflight import check_storage, nodes_see
from pairedrl.distributed.watch import Watch
from pairedrl.errors import PairedRLError
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import NetworkStage, Receipt, Stage, Task

Row = dict[str, Any]
_BLOCK_TASKS = 16
_WORKER_BLOCKS = 16
_TASK_BYTES = 1 << 30


def quiet_context() -> Any:
    """Returns Ray Data's settings for this process, with its own progress bars off."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    return context


def _work(row: Row, stage: Stage) -> Row:
    return row | {"value": attempt(stage, row["task"]), "task": b""}


def _prepare(row: Row, stage: NetworkStage) -> Row:
    return row | {"value": attempt(stage.prepare, row["task"])}


def _infer(row: Row, dispatcher: Any, stage: bytes) -> Row:
    return row | {"value": infer_on_actor(dispatcher, stage, row["value"])}


def _commit(row: Row, stage: NetworkStage) -> Row:
    def commit(inferred: Any) -> Receipt:
        return stage.commit(pickle.loads(row["task"]), *stage.finish(inferred))

    return row | {"value": attempt(commit, row["value"]), "task": b""}


def _receipts(dataset: Any) -> Iterator[tuple[int, Receipt]]:
    for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for row in batch.to_pylist():
            if isinstance(outcome := pickle.loads(row["value"]), PairedRLError):
                raise outcome
            yield row["number"], outcome


def _rows(stage: Stage, tasks: Sequence[Task], workers: int) -> Any:
    """Makes a Dataset with a row for each task.

    Ray Data leaves a worker idle for up to a tenth of a second between blocks. So a block has several tasks wherever
    each worker still gets enough blocks to end with the others. For the same reason the heaviest tasks come first, each
    in another block.
    """
    order = sorted(range(len(tasks)), key=lambda number: -tasks[number].weight)
    together = min(max(len(order) // (_WORKER_BLOCKS * workers), 1), _BLOCK_TASKS)
    blocks = math.ceil(len(order) / (_BLOCK_TASKS if stage.is_brief else together))
    dealt = (number for block in range(blocks) for number in order[block::blocks])
    rows = [{"number": number, "task": pickle.dumps(tasks[number])} for number in dealt]
    dataset = ray.data.from_items(rows, override_num_blocks=blocks)
    if not stage.is_brief:
        dataset.context.target_max_block_size = 1  # Each row then goes on as soon as it is done.
    return dataset


def _beside_actors(most: int) -> dict[str, Any]:
    """Returns Ray's options for tasks that run while the actors may hold every CPU.

    They ask for none. Their memory bounds how many a node runs, and they keep off a head that has no CPUs.
    """
    nodes = [node for node in ray.nodes() if node["Alive"]]
    sizes = [node["Resources"] for node in nodes if node["Resources"].get("CPU")]
    barred = [node["NodeID"] for node in nodes if not node["Resources"].get("CPU")]
    return {
        "compute": ray.data.TaskPoolStrategy(size=most),
        "num_cpus": 0,
        "memory": int(min([_TASK_BYTES, *(each["memory"] / each["CPU"] / 2 for each in sizes)])),
        **({"label_selector": {"ray.io/node-id": f"!in({','.join(barred)})"}} if barred else {}),
    }


class RayExecutor(Executor):
    def __init__(self, resources: Resources, progress: Progress, *, private: bool = False) -> None:
        """The workers of a `private` cluster see all that this process sees."""
        super().__init__(progress)
        self._resources, self._private = resources, private
        self._dispatcher: Any = None
        self._shape: Shape = {}
        self._tasks_run = 0

    @cached_property
    def _for_networks(self) -> Resources:
        """Checks the GPUs only once a network needs them, since a broken one does not harm a job without networks."""
        return with_usable_gpus(self._resources, "gpus_per_actor", self.progress)

    def check(self, work: Location, readable: Sequence[Location] = (), fetches: Sequence[Callable] = ()) -> None:
        if fetches:
            plan_actors(self._for_networks, Capacity.now())
        if not self._private:
            check_storage(work, readable, self._resources.wait_seconds, self.progress, fetches)

    def sees(self, files: Sequence[Location]) -> bool:
        if self._private:
            return True
        # A node that an autoscaler adds later cannot be asked what its disks hold.
        return not (files[0].is_local and Capacity.now().grows) and nodes_see(files, self._resources.wait_seconds)

    def actors(self) -> int:
        capacity = Capacity.now()
        most, shape = plan_actors(self._for_networks, capacity)
        count = self._resources.actors or max(min(most, capacity.could_hold(shape)), 1)
        return math.ceil(count * (shape["GPU"] or 1))

    def release(self) -> None:
        if self._dispatcher:
            ray.kill(self._dispatcher)
        self._dispatcher, self._shape = None, {}

    def _have_actors(self, stage: NetworkStage, tasks: int) -> int:
        """Starts the actors that fit now, unless an earlier stage has. Returns the most that this stage may get."""
        capacity, resources = Capacity.now(), self._resources
        on_cpus = resources.model_copy(update={"gpus_per_actor": 0, "actors": None})
        most, shape = plan_actors(self._for_networks if stage.can_use_gpu else on_cpus, capacity)
        if shape != self._shape:
            self.release()
            if self._tasks_run > _WORKER_BLOCKS * (cores := capacity.holds({"CPU": 1})):
                retire_workers(cores)
            self._dispatcher = start_dispatcher(shape, resources.threads or resources.cpus_per_actor)
            self._shape = shape
        most = min(most, resources.actors or most, tasks)
        self._dispatcher.allow.remote(max(min(most, capacity.holds(shape)), 1), most)
        return most

    def _dataset(self, stage: Stage, tasks: Sequence[Task]) -> Any:
        if not (isinstance(stage, NetworkStage) and stage.needs_actors):
            capacity, core = Capacity.now(), {"CPU": 1.0}
            options = _beside_actors(max(capacity.holds(core), 1)) if self._dispatcher else {}
            return _rows(stage, tasks, max(capacity.could_hold(core), 1)).map(_work, fn_args=(stage,), **options)
        # A CPU actor and its task take turns on a core. A GPU keeps up with many cores that prepare and finish work.
        most = self._have_actors(stage, len(tasks))
        if self._shape["GPU"]:
            most = max(2 * most, Capacity.now().holds({"CPU": 1}))
        step = partial(ray.data.Dataset.map, **_beside_actors(most))
        dataset = step(_rows(stage, tasks, most), _prepare, fn_args=(stage,))
        dataset = step(dataset, _infer, fn_args=(self._dispatcher, ray.cloudpickle.dumps(stage)))
        return step(dataset, _commit, fn_args=(stage,))

    def execute(self, stage: Stage, tasks: Sequence[Task]) -> Iterator[tuple[Task, Receipt]]:
        quiet_context()
        dataset = self._dataset(stage, tasks)
        dataset.set_name(stage.title.lower().replace(" ", "_"))
        watch = Watch(stage.title, self._resources.stall_seconds, self.progress)
        for number, receipt in watch.follow(lambda: _receipts(dataset)):
            self._tasks_run += 1
            yield tasks[number], receipt
