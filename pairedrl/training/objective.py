"""Defines all that the training loop knows of a network. To train a new kind of network, write an objective for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import pyarrow as pa
import torch
import torch.distributed as dist
from torch import Tensor, nn

from pairedrl.config import Execution, TrainConfig
from pairedrl.model.engine import AdamSettings, Batch
from pairedrl.progress import Update
from pairedrl.storage import Location
from pairedrl.training.checkpoints import DevResult, Evaluation, TrainingFolder

Network = TypeVar("Network", bound=nn.Module)
Example = TypeVar("Example")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Worker:
    """Describes one of the processes that run the loop, and what it gets from whoever started it."""

    device: torch.device
    rank: int = 0
    count: int = 1
    stream: Callable[[Callable[[int], pa.Table], Sequence[int]], Iterable[pa.Table]] = map
    """It applies a function to the numbers of some parts, and yields the rows in order. On Ray, Ray Data does it."""
    report: Callable[[Evaluation], None] = lambda evaluation: None
    show: Update = lambda step, remark: None

    def shard(self, items: Sequence[Value]) -> Sequence[Value]:
        return items[self.rank :: self.count]

    def gather(self, value: Value) -> list[Value]:
        """Returns every worker's value, by rank. All workers must call it."""
        values = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(values, value)
        return values


@dataclass(frozen=True)
class Recipe:
    seed: int
    batch_size: int
    """This is the most examples that a step has, over all workers."""
    adam: AdamSettings
    rate_key: str
    """It names the setting to lower if the loss diverges."""
    patience: int | None = None
    """Training stops after this many evaluations without a better score."""


class Objective(ABC, Generic[Network, Example]):
    recipe: Recipe

    @abstractmethod
    def network(self) -> Network:
        """Builds the network of step 0, in training mode, alike on every worker. Parameters that need a gradient learn.

        Its encoder is the child `encoder`, and it recomputes activations when its `checkpointing` is set.
        """

    @abstractmethod
    def rates(self, step: int) -> tuple[float, float]:
        """Returns the learning rates of the encoder and of the heads. Steps count from 0."""

    @abstractmethod
    def examples(self, steps: range, worker: Worker) -> Iterable[Sequence[Example]]:
        """Yields this worker's shard of each step. A step's examples must not depend on the number of workers."""

    @abstractmethod
    def batch(self, examples: Sequence[Example], device: torch.device) -> Batch:
        """Builds inputs, and targets from 0 to 1. An empty batch has size 0, but must still reach every parameter."""

    @abstractmethod
    def loss(self, network: Any, batch: Batch) -> Tensor:
        """Returns the batch's loss as a sum. An engine has wrapped the network, so only call it."""

    @abstractmethod
    def evaluate(self, network: Network, worker: Worker, show: Callable[[str], None]) -> DevResult:
        """Scores a copy of the network on dev. Every worker calls it, and the first one's result counts.

        `show` takes a remark on how far it is, which also tells the driver that the worker is alive.
        """

    @abstractmethod
    def save(self, network: Network, place: Location, evaluations: Sequence[Evaluation]) -> None:
        """Writes a copy of the network, whose evaluation is the last of these and the best so far."""


class Plan(Protocol):
    """Describes a training that is ready to run. It can be pickled, and holds no network."""

    @property
    def config(self) -> TrainConfig | Execution:
        """Returns the settings, of which the loop and Ray read only `engine` and `resources`."""

    @property
    def folder(self) -> TrainingFolder: ...

    @property
    def steps(self) -> int: ...

    @property
    def evaluation_steps(self) -> set[int]:
        """Returns the numbers of steps after which dev is scored. The last step is among them."""

    def objective(self) -> Objective:
        """Builds the objective. Each worker calls this once."""
