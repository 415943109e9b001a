"""What a driver sends to the training workers."""

from typing import TYPE_CHECKING, Protocol

from pairedrl.config import Execution, TrainConfig
from pairedrl.training.checkpoints import TrainingFolder

if TYPE_CHECKING:
    from pairedrl.training.objective import Objective


class Plan(Protocol):
    """A training that is ready to run. It can be pickled, and holds no network."""

    @property
    def config(self) -> TrainConfig | Execution:
        """The loop and Ray read only its `engine` and `resources`."""

    @property
    def folder(self) -> TrainingFolder: ...

    @property
    def steps(self) -> int: ...

    @property
    def evaluation_steps(self) -> set[int]:
        """The numbers of steps after which dev is scored. The last step is among them."""

    def objective(self) -> "Objective":
        """Each worker calls this once."""
