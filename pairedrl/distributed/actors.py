"""Keeps a job's networks in actors. Ray Data would end its own actors with each Dataset, so the job owns these.

A dispatcher on the driver's node starts them, lends each to one piece of work at a time, and replaces a lost one.
The work and its result go from node to node without passing through it.
"""

import asyncio
import gc
import os
import pickle
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pairedrl.distributed.gpus import fault_here, refusal
from pairedrl.errors import ClusterError, PairedRLError
from pairedrl.processes import suit_busy_threads

_MOST_LOSSES = 5
"""Work that was on so many lost actors is taken to be what kills them."""
_RETIRING_SECONDS = 1
_MOST_WAITING = 100_000
_OBJECTS_PER_COLLECTION = 100_000


@contextmanager
def _frugally() -> Iterator[None]:
    """Collects cycles seldom, since steps make many objects and few cycles, and hands freed memory back afterwards."""
    suit_busy_threads()
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        for pool in (pa.default_memory_pool(), pa.system_memory_pool()):  # The second is also NumPy's and torch's.
            pool.release_unused()


@_frugally()
def attempt(step: Callable[[Any], Any], given: bytes) -> bytes:
    """Takes a step from a pickle to a pickle. Our errors travel as results, since Ray Data keeps only their text."""
    if isinstance(value := pickle.loads(given), PairedRLError):
        return given
    try:
        return pickle.dumps(step(value), pickle.HIGHEST_PROTOCOL)
    except PairedRLError as error:
        traceback.print_exc()
        return pickle.dumps(error)


class NetworkActor:
    def __init__(self, threads: int) -> None:
        if not ray.get_gpu_ids():  # Ray would let it see the node's GPUs, which belong to others
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._threads, self._pickled = threads, b""
        self._stage: Any = None

    def ready(self) -> ClusterError | None:
        """Returns once the cluster has found room for it, perhaps on a node that has come since the job was planned."""
        fault = ray.get_gpu_ids() and fault_here()
        return refusal(ray.util.get_node_ip_address(), fault, "gpus_per_actor") if fault else None

    def infer(self, stage: bytes, prepared: bytes) -> tuple[None, bytes]:
        if stage != self._pickled:
            if self._stage:
                self._stage.close()
            with _frugally():
                import torch

                torch.set_num_threads(self._threads)
                self._stage, self._pickled = pickle.loads(stage), stage
        return None, attempt(self._stage.infer, prepared)


class Dispatcher:
    def __init__(self, shape: Mapping[str, float], threads: int) -> None:
        self._actor = ray.remote(num_cpus=shape["CPU"], num_gpus=shape["GPU"])(NetworkActor)
        self._threads, self._most, self._count = threads, 0, 0
        self._idle: asyncio.Queue[Any] = asyncio.Queue()
        self._starting: set[asyncio.Task[None]] = set()

    async def _add_one(self) -> None:
        """Starts an actor. One that cannot start would fail again, so its error takes its place in the queue."""
        while True:
            actor = self._actor.remote(self._threads)
            try:
                return self._idle.put_nowait(await actor.ready.remote() or actor)
            except ray.exceptions.RayError as error:
                if not isinstance(error, ray.exceptions.RayActorError) or error.actor_init_failed:
                    cause = str(error).strip().splitlines()[-1]
                    return self._idle.put_nowait(ClusterError(f"an actor failed to start: {cause}"))
            await asyncio.sleep(1)

    def _add(self, count: int) -> None:
        for _ in range(min(count, self._most - self._count)):
            self._count += 1
            self._starting.add(adding := asyncio.create_task(self._add_one()))
            adding.add_done_callback(self._starting.discard)

    async def allow(self, now: int, most: int) -> None:
        """Starts actors up to `now`. While all are busy their number doubles up to `most`, which an autoscaler sees."""
        self._most = max(self._most, most)
        self._add(now - self._count)

    async def infer(self, stage: bytes, prepared: list[Any]) -> list[Any] | None:
        """Takes and gives a reference, in a list so that Ray does not fetch it. None if the actor was lost."""
        if self._idle.empty() and not self._starting:
            self._add(self._count)
        if isinstance(actor := await self._idle.get(), ClusterError):
            self._idle.put_nowait(actor)
            return [ray.put(pickle.dumps(actor))]
        done, inferred = actor.infer.options(num_returns=2).remote(stage, prepared[0])
        try:
            await done
        except ray.exceptions.RayActorError:
            ray.kill(actor)
            actor, self._count = None, self._count - 1
            self._add(1)
            return None
        finally:
            if actor:
                self._idle.put_nowait(actor)
        return [inferred]


def retire_workers(count: int) -> None:
    """Ends this job's idle workers. Each keeps some 150 MB that its tasks have freed, and the actors need the room."""
    # Each task waits a moment, so that all go to different workers.
    last_task = ray.remote(num_cpus=1, max_calls=1)(lambda: time.sleep(_RETIRING_SECONDS / 4))
    tasks = [last_task.remote() for _ in range(count)]
    for waiting in ray.wait(tasks, num_returns=count, timeout=_RETIRING_SECONDS)[1]:
        ray.cancel(waiting)


def beside_driver() -> NodeAffinitySchedulingStrategy:
    """Places an actor on the driver's node, which the job cannot outlive anyway."""
    return NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)


def start_dispatcher(shape: Mapping[str, float], threads: int) -> Any:
    """Starts a dispatcher. Its actors end with it, and it ends with the driver."""
    actor = ray.remote(num_cpus=0, max_concurrency=_MOST_WAITING, scheduling_strategy=beside_driver())
    return actor(Dispatcher).remote(shape, threads)


def infer_on_actor(dispatcher: Any, stage: bytes, prepared: bytes) -> bytes:
    work = [ray.put(prepared)]
    for _ in range(_MOST_LOSSES):
        with suppress(ray.exceptions.ObjectLostError):  # The actor's node was lost with the result on it.
            if inferred := ray.get(dispatcher.infer.remote(stage, work)):
                return bytes(ray.get(inferred[0]))
    message = f"one task lost {_MOST_LOSSES} actors; if they ran out of memory, lower resources.actors"
    return pickle.dumps(ClusterError(f"{message}. Repeat the command to resume"))
