"""Tells what the cluster has, what it can scale to, and how a job's workers fit in that."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass

import ray

from pairedrl.config import Resources
from pairedrl.errors import ClusterError
from pairedrl.progress import Progress

Shape = Mapping[str, float]
READER_CPUS = 0.05
"""What a task asks for that reads one worker's training examples."""
_REMINDER_SECONDS = 30
_UNLIMITED = 10_000
_GROUP_LABEL = "pairedrl-scales-"
_GROUP = re.compile(r"(\d+)x(\d+)cpu(?:(\d+)gpu)?")


def describe(shape: Shape) -> str:
    return " and ".join(f"{amount:g} {name}" for name, amount in shape.items() if amount)


@dataclass(frozen=True)
class Capacity:
    nodes: list[Shape]
    """Alive now."""
    groups: list[tuple[Shape, int]]
    """The autoscaler's kinds of node, each with its greatest number, where the cluster declares them."""
    open_ended: bool = False
    """It has an autoscaler and declares no limits, so only asking shows what it can add."""

    @classmethod
    def of(cls, nodes: list[Shape], labels: Mapping[str, str]) -> "Capacity":
        """Reads the autoscaler's limits from the head's labels, since Ray does not tell them to a job."""
        groups: list[tuple[Shape, int]] = []
        for name, value in labels.items():
            if name.startswith(_GROUP_LABEL):
                if not (match := _GROUP.fullmatch(value)):
                    raise ClusterError(
                        f"the node label {name}={value}: expected a value such as 8x16cpu or 8x16cpu1gpu"
                    )
                most, cpus, gpus = map(int, match.groups("0"))
                groups.append(({"CPU": cpus, "GPU": gpus}, most))
        return cls(nodes, groups, open_ended=not groups and "ray.io/node-group" in labels)

    @classmethod
    def now(cls) -> "Capacity":
        alive = [node for node in ray.nodes() if node["Alive"]]
        labels = {name: value for node in alive for name, value in node["Labels"].items()}
        return cls.of([node["Resources"] for node in alive], labels)

    @property
    def grows(self) -> bool:
        return self.open_ended or bool(self.groups)

    @staticmethod
    def _fit(shape: Shape, node: Shape) -> int:
        return min(math.floor(node.get(name, 0) / amount + 1e-6) for name, amount in shape.items() if amount)

    def holds(self, shape: Shape) -> int:
        return sum(self._fit(shape, node) for node in self.nodes)

    def could_hold(self, shape: Shape) -> int:
        return max(self.holds(shape), sum(self._fit(shape, node) * most for node, most in self.groups))

    @property
    def has_gpus(self) -> bool:
        return self.could_hold({"GPU": 1}) > 0

    def require(self, count: int, shape: Shape, key: str) -> None:
        if (most := self.could_hold(shape)) < count and not self.open_ended:
            limit = "can scale to" if self.groups else "has room for"
            raise ClusterError(
                f"the job needs {count} x {describe(shape)}, and the cluster {limit} {most}; add nodes or lower {key}"
            )


def wait_for(count: int, shape: Shape, seconds: float, progress: Progress) -> None:
    """Returns when so many workers could start now. Asking makes an autoscaler add nodes."""
    bundle = {name: amount for name, amount in shape.items() if amount}
    group = ray.util.placement_group([bundle] * count)
    started = time.monotonic()
    try:
        while not group.wait(min(_REMINDER_SECONDS, seconds)):
            free = describe({name: ray.available_resources().get(name, 0) for name in bundle}) or "nothing"
            waiting = f"{count} x {describe(shape)} ({free} free)"
            if time.monotonic() - started >= seconds:
                raise ClusterError(f"waited {seconds:g} s for {waiting}; add nodes or raise resources.wait_seconds")
            progress.say(f"Waiting for {waiting}")
    finally:
        ray.util.remove_placement_group(group)


@dataclass(frozen=True)
class Team:
    """Describes a group of training workers."""

    count: int
    cpus: float
    gpus: int
    threads: int

    @property
    def shape(self) -> Shape:
        return {"CPU": self.cpus, "GPU": self.gpus}

    @property
    def footprint(self) -> Shape:
        """Returns the needs of a worker and the task that reads its examples, which would otherwise wait for ever."""
        return {"CPU": self.cpus + READER_CPUS, "GPU": self.gpus}

    def __str__(self) -> str:
        each = "a GPU" if self.gpus else f"{self.threads} CPU thread{'s' if self.threads > 1 else ''}"
        return f"1 worker with {each}" if self.count == 1 else f"{self.count} workers with {each} each"


def plan_team(resources: Resources, capacity: Capacity, *, teams: int = 1) -> Team:
    """Plans a worker for each GPU, or else one with its node's cores. `teams` share the cluster evenly."""
    gpus = int(capacity.has_gpus) if resources.gpus_per_worker is None else resources.gpus_per_worker
    count = resources.workers or (max(capacity.holds({"GPU": 1}) // teams, 1) if gpus else 1)
    cpus = resources.cpus_per_worker
    cores = [int(node.get("CPU", 0)) for node in (*capacity.nodes, *(shape for shape, _ in capacity.groups))]
    threads = max(
        (each for each in range(1, max(cores) + 1) if capacity.could_hold({"CPU": each}) >= count * teams), default=1
    )
    if gpus:
        threads = 1
    if cpus is None:
        # Ray takes whole CPUs or a part of one. A little must stay free for Ray Data.
        cpus = threads - 1 or 0.5
    else:
        threads = math.ceil(cpus)
    team = Team(count, cpus, gpus, resources.threads or threads)
    capacity.require(count, team.footprint, "resources.workers")
    return team


def plan_actors(resources: Resources, capacity: Capacity) -> tuple[int, Shape]:
    """Returns the most actors that a stage with a model may use, and what each takes."""
    gpus = float(capacity.has_gpus) if resources.gpus_per_actor is None else resources.gpus_per_actor
    shape = {"CPU": resources.cpus_per_actor, "GPU": gpus}
    capacity.require(resources.actors or 1, shape, "resources.actors")
    return resources.actors or (_UNLIMITED if capacity.open_ended else capacity.could_hold(shape)), shape
