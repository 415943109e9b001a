"""Stores the state of a search, as plain JSON beside each trial's checkpoints."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel

from pairedrl.documents.formats.own_output import looks_exported
from pairedrl.errors import ClusterError, ModelError
from pairedrl.model.folders.network_folder import NetworkFolder
from pairedrl.storage import Location
from pairedrl.storage.folders import refuse_foreign
from pairedrl.storage.owned import Outputs
from pairedrl.training.checkpoints import Evaluation, TrainingFolder
from pairedrl.training.records import refuse_changes
from pairedrl.training.search.settings import ReaderTuneConfig, TuneConfig

SEARCH_FORMAT = 1
Job = TypeVar("Job")
_TRIAL = re.compile(r"trial-\d+\.json")


class Trial(BaseModel):
    format: int = SEARCH_FORMAT
    number: int
    values: dict[str, Any]
    status: Literal["running", "finished", "stopped", "failed"] = "running"
    error: str | None = None
    evaluations: list[Evaluation] = []
    """These are the evaluations that the scheduler has seen."""

    @property
    def ended(self) -> bool:
        """Tells whether the trial is over. A failed one is tried again when the search resumes."""
        return self.status in ("finished", "stopped")

    @property
    def best(self) -> Evaluation | None:
        return max(self.evaluations, key=lambda evaluation: evaluation.score, default=None)


def best_trial(trials: list[Trial]) -> Trial | None:
    scored = [(trial.best.score, trial) for trial in trials if trial.best]
    return max(scored, key=lambda each: each[0])[1] if scored else None


class Search(ABC, Generic[Job]):
    config: TuneConfig | ReaderTuneConfig
    out: Location
    FOLDER: ClassVar[type[NetworkFolder]]

    @property
    @abstractmethod
    def metric_name(self) -> str: ...

    @abstractmethod
    def _job(self, values: dict[str, Any], out: Location) -> Job:
        """Plans a training with these values, whose working folder is `training` inside `out`."""

    def job_of(self, trial: Trial) -> Job:
        return self._job(trial.values, self._folder_of(trial))

    def plan(self) -> Job:
        """Raises for anything known to be wrong before work starts. Returns the job of the unsearched settings."""
        for key, values in self.config.search.space.items():
            for value in values.extremes:
                self.config.of_trial({key: value})
        refuse_foreign(self.folder)
        self.FOLDER.check_target(self.out)
        if not self.finished:
            self.pages.check([self.dashboard.name])
        base = self._job({}, self.folder / "base")
        refuse_changes(self._stored_record, self._record(base), self.config)
        return base

    def begin(self, base: Job) -> None:
        self._stored_record.write_json(self._record(base))

    def _record(self, base: Any) -> dict[str, Any]:
        return base.record | {"search": self.config.search.model_dump(mode="json", exclude={"trials", "concurrent"})}

    @property
    def folder(self) -> Location:
        return self.out / "search"

    @property
    def _stored_record(self) -> Location:
        return self.folder / "search.json"

    @property
    def dashboard(self) -> Location:
        return self.out / "dashboard.html"

    @property
    def pages(self) -> Outputs:
        return Outputs(self.out, "page of a search", resembles=looks_exported)

    def _folder_of(self, trial: Trial) -> Location:
        return self.folder / "trials" / f"trial-{trial.number:03d}"

    def training_of(self, trial: Trial) -> TrainingFolder:
        return TrainingFolder(self._folder_of(trial) / "training")

    def save(self, trial: Trial) -> None:
        (self.folder / "trials" / f"{self._folder_of(trial).name}.json").write_json(trial.model_dump(mode="json"))

    def trials(self) -> list[Trial]:
        files = [file for file in (self.folder / "trials").children() if _TRIAL.fullmatch(file.name)]
        records = [file.read_json() for file in files]
        if any(record["format"] > SEARCH_FORMAT for record in records):
            raise ModelError(f"{self.folder}: the search has a newer format; upgrade pairedrl to resume it")
        return sorted(map(Trial.model_validate, records), key=lambda trial: trial.number)

    @property
    def finished(self) -> bool:
        trials = self.trials()
        return len(trials) >= self.config.search.trials and all(trial.ended for trial in trials)

    def _winner(self) -> tuple[Trial, dict[str, Any]]:
        """Returns the best trial, and what its network's record says of the search."""
        trials = self.trials()
        if (best := best_trial(trials)) is None:
            cause = next((trial.error for trial in trials if trial.error), "see the log")
            raise ClusterError(f"no trial reached its first evaluation: {cause}")
        return best, {"trials": len(trials), "best_trial": best.number, "values": best.values}
