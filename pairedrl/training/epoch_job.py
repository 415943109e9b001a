"""Trains a network whose examples fit in memory, such as a reader or a labeller, and keeps its best epoch."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, ClassVar

import torch
from pydantic import BaseModel

from pairedrl.config import Execution
from pairedrl.errors import ConfigError, ModelError, StorageError
from pairedrl.model.engine import AdamSettings
from pairedrl.model.folders.network_folder import NetworkFolder
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import Evaluation, TrainingFolder
from pairedrl.training.loop import Loop
from pairedrl.training.objective import Example, Network, Objective, Recipe, Worker
from pairedrl.training.rates import triangle_factor
from pairedrl.training.records import refuse_changes


class EpochObjective(Objective[Network, Example]):
    """Holds its examples inside it, and is built by the driver. It must stay small enough to pickle."""

    FOLDER: ClassVar[type[NetworkFolder]]
    settings: BaseModel
    encoder: BaseEncoder
    data: dict[str, str]
    """It holds a fingerprint of each input, under the name that an error gives it."""

    def __init__(self, epochs: list[list[list[Example]]], peaks: tuple[float, float], seed: int, rate_key: str) -> None:
        """`epochs` holds the examples of each step of each epoch. `peaks` are the encoder's and the heads' rates."""
        self._steps, self._peaks = list(chain(*epochs)), peaks
        self.epoch_ends = list(accumulate(map(len, epochs)))
        self.recipe = Recipe(seed, max(map(len, self._steps)), AdamSettings(betas=(0.9, 0.98)), rate_key)

    def rates(self, step: int) -> tuple[float, float]:
        factor = triangle_factor(step, len(self._steps))
        return self._peaks[0] * factor, self._peaks[1] * factor

    def examples(self, steps: range, worker: Worker) -> Iterable[Sequence[Example]]:
        return (worker.shard(self._steps[step]) for step in steps)

    @property
    def needed_by_workers(self) -> list[Location]:
        return self.encoder.needed_by_workers

    @property
    def _stand_in(self) -> Sequence[Example]:
        """Returns the example that an idle worker runs, since an LSTM cannot read nothing."""
        return self._steps[0][:1]

    @abstractmethod
    def describe(self, epoch: int, evaluation: Evaluation) -> str:
        """Returns the line that the user sees after an epoch."""


@dataclass(frozen=True)
class EpochJob:
    """Serves as a `Plan`, and does the driver's work around it. Its working folder lies directly inside `--out`."""

    learner: EpochObjective
    config: Execution
    folder: TrainingFolder

    @property
    def steps(self) -> int:
        return self.learner.epoch_ends[-1]

    @property
    def evaluation_steps(self) -> set[int]:
        return set(self.learner.epoch_ends)

    def objective(self) -> EpochObjective:
        return self.learner

    @property
    def record(self) -> dict[str, Any]:
        """Returns all that decides the weights."""
        encoder = {"the weights of the encoder": self.learner.encoder.record.sha256[:16]}
        return self.learner.settings.model_dump(mode="json") | self.learner.data | encoder

    def begin(self) -> None:
        """Refuses to resume under other settings or inputs. Without a checkpoint there is nothing to keep."""
        learner, record = self.learner, self.record
        learner.FOLDER.check_target(self.folder.location.parent)
        if self.folder.latest().step:
            refuse_changes(self.folder.record, record, learner.settings)
        else:
            self.folder.forget()
            self.folder.discard(self.folder.curves)
            self.folder.record.write_json(record)

    def _publish(self, best: Evaluation) -> Any:
        return self.learner.FOLDER.open(self.folder.model_at(best.step)).copy_to(self.folder.location.parent)

    @contextmanager
    def followed(self, progress: Progress) -> Iterator[Callable[[], None]]:
        """Yields a function that tells of new epochs and copies a new best one to `--out`."""
        told = len(self.folder.latest().evaluations)

        def look() -> None:
            nonlocal told
            # The workers may replace a checkpoint or a network while it is read. `finish` then has the last word.
            with suppress(StorageError, ModelError, ConfigError):
                state = self.folder.latest()
                news = state.evaluations[told:]
                for evaluation in news:
                    told += 1
                    progress.say(self.learner.describe(told, evaluation))
                if news and state.best in news and not state.finished:
                    self._publish(state.best)

        yield look
        look()

    def run_here(self, device: torch.device, progress: Progress) -> None:
        """Trains to the end in this process."""
        if step := self.folder.latest().step:
            progress.say(f"Resuming from step {step:,}")
        with self.followed(progress) as look, progress.bar("Training", self.steps, "steps", step) as update:
            Loop(self, Worker(device, report=lambda evaluation: look(), show=update)).run()

    def finish(self) -> Any:
        """Copies the best epoch to `--out` and returns it. The checkpoints go, so a later command there trains anew."""
        published = self._publish(self.folder.latest().best)
        self.folder.forget()
        return published
