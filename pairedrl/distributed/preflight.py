"""Finds out in seconds, not at the first checkpoint, that a worker cannot reach the job's storage."""

import uuid
from collections.abc import Sequence

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pairedrl.distributed.capacity import wait_for
from pairedrl.errors import ClusterError, ModelError, StorageError
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.weights.network_folder import NetworkFolder

_SHARED = "with several nodes, use s3://, gs:// or a folder that every node mounts"


def _fault(probe: Location, node: str, readable: Sequence[Location], networks: Sequence[NetworkFolder]) -> str | None:
    try:
        for needed in (probe / "driver", *readable):
            if not needed.exists():
                return f"does not see {probe.parent if needed.parent == probe else needed}; {_SHARED}"
        (probe / node).write_bytes(b"")
        for network in networks:
            network.fetch_encoder()
    except (ModelError, StorageError) as error:
        return str(error)
    return None


def check_storage(
    folder: Location,
    readable: Sequence[Location],
    seconds: float,
    progress: Progress,
    networks: Sequence[NetworkFolder] = (),
) -> None:
    """Every node that can run tasks must see what the driver writes in `folder`, write there, and see `readable`.

    It also fetches the encoders of `networks`, once for all its actors.
    """
    probe = folder / f"probe-{uuid.uuid4().hex}"
    (probe / "driver").write_bytes(b"")
    try:
        wait_for(1, {"CPU": 0.01}, seconds, progress)
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        task = ray.remote(num_cpus=0)(_fault)
        answers = [
            task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)).remote(
                probe, node["NodeID"], readable, networks
            )
            for node in nodes
        ]
        for node, answer in zip(nodes, answers, strict=True):
            try:
                fault = ray.get(answer, timeout=seconds)
            except ray.exceptions.GetTimeoutError:
                fault = f"did not reach {folder} within {seconds:g} s"
            if fault:
                raise ClusterError(f"the node {node['NodeManagerAddress']}: {fault}")
    finally:
        probe.remove()
