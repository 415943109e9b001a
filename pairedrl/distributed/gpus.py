"""Checks that CUDA works where Ray reports a GPU. Ray also counts Apple's, and cards that torch cannot drive."""

import sys
from contextlib import suppress
from typing import Literal

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pairedrl.config import Resources
from pairedrl.errors import ClusterError
from pairedrl.progress import Progress

Key = Literal["gpus_per_worker", "gpus_per_actor"]
_KEYS: tuple[Key, ...] = ("gpus_per_worker", "gpus_per_actor")
_SEE_EVERY_GPU = {"env_vars": {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}}


def fault_here() -> str | None:
    from pairedrl.model.cuda import cuda_fault

    return cuda_fault()


def refusal(node: str, fault: str, key: Key) -> ClusterError:
    return ClusterError(
        f"the node {node} cannot use its GPU ({fault}); give it a CUDA build of torch and a driver that fits, "
        f"or set resources.{key}=0 to use CPUs"
    )


def _first_fault(seconds: float) -> tuple[str, str] | None:
    """Finds a node that cannot use its GPU, and why."""
    # The probe reserves no GPU, so it runs while other jobs hold them all. Its process ends, to free CUDA's memory.
    probe = ray.remote(num_cpus=0, max_calls=1, max_retries=0, runtime_env=_SEE_EVERY_GPU)(fault_here)
    answers = {
        probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(): node
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("GPU")
    }
    for answer, node in answers.items():
        # No work goes to a node that has just been lost.
        with suppress(ray.exceptions.NodeDiedError, ray.exceptions.TaskUnschedulableError):
            if fault := ray.get(answer, timeout=seconds):
                return node["NodeManagerAddress"], fault
    return None


def _is_this_machine() -> bool:
    """Tells whether this process started the cluster. On macOS Ray has no cluster of several machines."""
    return sys.platform == "darwin" or ray._private.worker.global_worker.node.is_head()


def require_usable_gpus(resources: Resources, key: Key) -> None:
    if found := _first_fault(resources.wait_seconds):
        raise refusal(*found, key)


def with_usable_gpus(resources: Resources, key: Key, progress: Progress) -> Resources:
    """Returns the resources to plan with.

    On the user's own machine, work goes to the CPUs unless `key` asks for a GPU. Elsewhere someone pays for the GPUs,
    so the job is refused.
    """
    asked = getattr(resources, key)
    if asked == 0 or not (found := _first_fault(resources.wait_seconds)):
        return resources
    if asked or not _is_this_machine():
        raise refusal(*found, key)
    progress.say(f"Using CPUs: Ray reports a GPU, but CUDA cannot use it ({found[1]})")
    return resources.model_copy(update={each: 0 for each in _KEYS if getattr(resources, each) is None})
