"""Defines what a driver sends to the training workers."""

from typing import TYPE_CHECKING, Protocol

from pairedrl.config import Execution, TrainConfig
from pairedrl.training.checkpoints import TrainingFolder

if TYPE_CHECKING:
    from pairedrl.training.objective import Objective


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

    def objective(self) -> "Objective":
        """Builds the objective. Each worker calls this once."""
