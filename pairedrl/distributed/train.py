"""Runs the training loop on Ray Train, and starts it again from its checkpoint when a worker is lost."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray
import ray.data
import ray.train
from ray.train.torch import TorchTrainer, get_device
from ray.util.placement_group import PlacementGroup

from pairedrl.config import Resources
from pairedrl.distributed.capacity import READER_CPUS, Capacity, Team, plan_team, wait_for
from pairedrl.distributed.executor import quiet_context
from pairedrl.distributed.failures import raised_by_worker
from pairedrl.distributed.gpus import require_usable_gpus, with_usable_gpus
from pairedrl.distributed.preflight import check_storage
from pairedrl.distributed.rendezvous import torch_config
from pairedrl.distributed.watch import Watch
from pairedrl.errors import ClusterError
from pairedrl.processes import spare_full_collections
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.training.checkpoints import TrainingFolder
from pairedrl.training.engines import engine_checks
from pairedrl.training.objective import Plan

if TYPE_CHECKING:
    from pairedrl.training.epoch_job import EpochJob

_OBITUARY_SECONDS = 30
"""How long Ray may take to mark a silent node as dead."""


def _stream(read: Callable[[int], pa.Table], parts: Sequence[int]) -> Iterator[pa.Table]:
    """Has Ray Data read the next part while the worker computes on this one.

    Each part is a dataset of its own, which runs to its end at once. A dataset that has to wait for its consumer
    spins in a thread of the worker, and takes half of its time.
    """

    def read_parts(batch: dict[str, Any]) -> pa.Table:  # Nested, or its task would import this module, and torch.
        return pa.concat_tables(read(int(part)) for part in batch["item"])

    def fetch(part: int) -> list[pa.Table]:
        shard = ray.data.from_items([part]).map_batches(read_parts, batch_size=None, num_cpus=READER_CPUS)
        return list(shard.iter_batches(batch_size=512, batch_format="pyarrow"))

    quiet_context().execution_options.preserve_order = True
    with ThreadPoolExecutor(1) as pool:
        started = (pool.submit(fetch, part) for part in parts)
        for this, _ in pairwise(chain(started, [None])):
            yield from this.result() if this else ()


def _placement_record(folder: TrainingFolder) -> Location:
    return folder.location / "ray" / "placement-group"


def free_workers(folder: TrainingFolder) -> None:
    """Give back what an abandoned training holds.

    Ray Train's own cleaner needs the dashboard, and dies if it finds two clusters on one machine.
    """
    if (record := _placement_record(folder)).exists():
        ray.util.remove_placement_group(
            PlacementGroup(ray.PlacementGroupID(bytes.fromhex(record.read_bytes().decode())))
        )
        folder.discard(record)


def _worker_main(plan: Plan, threads: int) -> None:
    spare_full_collections()
    import torch

    from pairedrl.training.loop import Loop
    from pairedrl.training.objective import Worker

    context, device = ray.train.get_context(), get_device()
    rank, count = context.get_world_rank(), context.get_world_size()
    torch.set_num_threads(threads)
    if rank == 0:
        _placement_record(plan.folder).write_bytes(ray.get_runtime_context().get_placement_group_id().encode())
    # DeepSpeed picks its accelerator from the hardware and its GPU by local rank; Ray has chosen both.
    os.environ.update(DS_ACCELERATOR=device.type, LOCAL_RANK=str(device.index or 0))
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # Or DeepSpeed loads torch's compiler, for an optimiser that we never use.

    def report(evaluation: Any) -> None:
        ray.train.report(evaluation.model_dump(include={"step", "loss", "score"}))

    Loop(plan, Worker(device, rank, count, _stream, report)).run()


def _trainer(plan: Plan, team: Team, scratch: str) -> Any:
    records = plan.folder.location / "ray"
    shape = {name: amount for name, amount in team.shape.items() if amount}
    return TorchTrainer(
        # A plan may hold its examples. Ray Train puts the function in the object store, but copies a config around.
        lambda: _worker_main(plan, team.threads),
        torch_config=torch_config(scratch, gpus=bool(team.gpus), timeout_seconds=plan.config.engine.timeout_seconds),
        scaling_config=ray.train.ScalingConfig(
            num_workers=team.count,
            use_gpu=bool(team.gpus),
            resources_per_worker=shape,
            # GPUs talk fastest inside a node; CPU workers each count on a node's cores.
            placement_strategy="PACK" if team.gpus else "SPREAD",
        ),
        run_config=ray.train.RunConfig(
            name=f"attempt-{uuid.uuid4().hex[:8]}",
            storage_path=records.path,
            storage_filesystem=records.filesystem,
            failure_config=ray.train.FailureConfig(controller_failure_limit=2),
        ),
    )


def _attempt(plan: Plan, team: Team, progress: Progress, look: Callable[[], None]) -> None:
    resources, folder = plan.config.resources, plan.folder
    wait_for(team.count, team.shape, resources.wait_seconds, progress)
    folder.discard(folder.status)
    step = folder.latest().step
    progress.say(f"{f'Resuming from step {step:,}' if step else 'Training'} on {team}")
    watch = Watch("Training", resources.stall_seconds, progress)
    seen: dict[str, Any] = {}
    with (
        tempfile.TemporaryDirectory(prefix="pairedrl-rendezvous-", ignore_cleanup_errors=True) as scratch,
        progress.bar("Training", plan.steps, "steps", step) as update,
    ):

        def poll() -> None:
            if (status := folder.read_status()) and status != seen:
                seen.update(status)
                watch.alive()
                update(status["step"], status["remark"])
                look()

        list(watch.follow(lambda: [_trainer(plan, team, scratch).fit()], poll))
        update(folder.latest().step, "")


def _survivors(team: Team, seconds: float, progress: Progress) -> Team:
    """The team again if the cluster holds it or replaces the lost node in time, else as much of it as fits."""
    if Capacity.now().grows:
        with suppress(ClusterError):
            wait_for(team.count, team.shape, seconds, progress)
    return replace(team, count=max(min(team.count, Capacity.now().holds(team.footprint)), 1))


def _await_obituaries() -> None:
    """Until each node listed as alive answers or is marked dead, plans would count on the lost one."""
    ping = ray.remote(num_cpus=0, max_retries=0)(lambda: None)
    pin = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    answers = [ping.options(scheduling_strategy=pin(node, soft=False)).remote() for node in nodes]
    if answers:
        ray.wait(answers, num_returns=len(answers), timeout=_OBITUARY_SECONDS)


def fit(plan: Plan, team: Team, progress: Progress, look: Callable[[], None] = lambda: None) -> None:
    """Train to the end. Checkpoints fit any number of workers, so a smaller team carries on where one was lost.

    `look` is called on the driver whenever the workers have moved on.
    """
    failures, current = 0, team
    while not plan.folder.latest().finished:
        try:
            _attempt(plan, current, progress, look)
        except ray.train.TrainingFailedError as error:
            print(error)  # goes to the log
            if raised := raised_by_worker(error, has_stepped=plan.folder.status.exists()):
                if current.gpus:  # An autoscaler may have added the node since the job was planned.
                    require_usable_gpus(plan.config.resources, "gpus_per_worker")
                raise ClusterError(f"training failed: {type(raised).__name__}: {str(raised).strip()}") from error
            failures += 1
            cause = str(error).strip().splitlines()[-1]
            if failures > plan.config.engine.max_failures:
                lost = f"lost {failures} worker{'s' * (failures > 1)}, more than engine.max_failures"
                raise ClusterError(f"{lost}; repeat the command to resume: {cause}") from error
            progress.say("A training worker was lost")
            _await_obituaries()
            current = _survivors(team, plan.config.resources.wait_seconds, progress)


def check_epoch_job(job: "EpochJob", work: Location, resources: Resources, progress: Progress) -> None:
    needed = job.learner.needed_by_workers
    check_storage(work, needed, resources.wait_seconds, progress, engine_checks(job.config.engine))


def run_epoch_job(job: "EpochJob", progress: Progress) -> None:
    """Train a reader, a detector or a labeller on a connected Ray cluster."""
    resources = with_usable_gpus(job.config.resources, "gpus_per_worker", progress)
    team = plan_team(resources, Capacity.now())
    check_epoch_job(job, job.folder.location, resources, progress)
    with job.followed(progress) as look:
        fit(job, team, progress, look)
