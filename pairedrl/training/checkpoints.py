"""Stores the state of a training. A checkpoint is whole and unsharded, and its JSON is written last."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from pairedrl.errors import ModelError, StorageError
from pairedrl.storage import Location
from pairedrl.storage.owned import discard
from pairedrl.vocabulary import Kind, Scope

CHECKPOINT_FORMAT = 1
_STATE, _TENSORS = "state.json", "tensors.safetensors"
_STEP = re.compile(r"step-\d{8}")


class Curve(BaseModel):
    """Holds dev's score at every threshold tried, and the choice made from it."""

    threshold: float
    score: float
    scores: dict[float, float]


class DevResult(BaseModel):
    """Holds what an objective finds on dev."""

    score: float
    """The highest score decides which network is kept."""
    details: dict[str, Any] = {}
    """It holds, as JSON, whatever else the objective needs when it saves or describes the network."""
    mention_pairs: int = 0
    curves: dict[Kind, dict[Scope, Curve]] = {}
    """These two are for networks that link mentions."""


class Evaluation(DevResult):
    step: int
    percent: int
    """This is the share of the planned steps that are done."""
    loss: float
    """This is the mean training loss since the evaluation before."""
    seconds: float = 0
    """This is the time since the evaluation before."""


class TrainingState(BaseModel):
    format: int = CHECKPOINT_FORMAT
    step: int = 0
    losses: list[float] = []
    """It has the loss of each step since the last evaluation."""
    seconds: float = 0
    """This is the time since the last evaluation."""
    evaluations: list[Evaluation] = []
    finished: bool = False

    @property
    def best(self) -> Evaluation:
        return max(self.evaluations, key=lambda evaluation: evaluation.score)


@dataclass(frozen=True)
class TrainingFolder:
    """Manages a training's working folder under `--out`."""

    location: Location

    @property
    def record(self) -> Location:
        return self.location / "run.json"

    @property
    def status(self) -> Location:
        return self.location / "status.json"

    @property
    def notices(self) -> Location:
        """Names the file of a search trial's messages, which the driver repeats."""
        return self.location / "notices.json"

    @property
    def curves(self) -> Location:
        return self.location / "tensorboard"

    def model_at(self, step: int) -> Location:
        return self.location / "models" / f"step-{step:08d}"

    def _checkpoint_at(self, step: int) -> Location:
        return self.location / "checkpoints" / f"step-{step:08d}"

    def _steps_in(self, name: str) -> list[Location]:
        """Lists the folders of steps. A user's copy under another name is neither resumed nor deleted."""
        return [each for each in (self.location / name).children() if _STEP.fullmatch(each.name)]

    def discard(self, *locations: Location) -> None:
        for location in locations:
            discard(self.location, location)

    def read_status(self) -> dict[str, Any]:
        """Returns what the first worker last said that it was doing."""
        try:
            return dict(self.status.read_json())
        except StorageError:  # not written yet, or being replaced
            return {}

    def latest(self) -> TrainingState:
        """Returns the state of the newest whole checkpoint, or that of step 0."""
        for checkpoint in reversed(self._steps_in("checkpoints")):
            if (checkpoint / _STATE).exists():
                content = (checkpoint / _STATE).read_json()
                if content["format"] > CHECKPOINT_FORMAT:
                    raise ModelError(f"{checkpoint}: has format {content['format']}; upgrade pairedrl to resume it")
                return TrainingState.model_validate(content)
        return TrainingState()

    def tensors(self, state: TrainingState) -> Location:
        return self._checkpoint_at(state.step) / _TENSORS

    def forget(self) -> None:
        """Drops all that resuming needs. The checkpoints go first, since they refer to the rest."""
        states = (each / _STATE for each in self._steps_in("checkpoints"))
        self.discard(*states, self._checkpoint_at(0).parent, self.model_at(0).parent, self.record, self.status)

    def commit(self, state: TrainingState) -> None:
        """Makes `state`, whose tensors are already written, the newest checkpoint, and drops what it supersedes."""
        checkpoint = self._checkpoint_at(state.step)
        (checkpoint / _STATE).write_json(state.model_dump(mode="json"))
        keep = [checkpoint, self.model_at(state.best.step if state.evaluations else 0)]
        for old in [*self._steps_in("checkpoints"), *self._steps_in("models")]:
            # A later step is that of a newer attempt, and this worker one that was presumed dead.
            if old not in keep and old.name < checkpoint.name:
                self.discard(old)
