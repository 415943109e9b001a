"""What any search stores. Its state is plain JSON beside each trial's own checkpoints."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from pairedrl.documents.formats.own_output import looks_exported
from pairedrl.errors import ClusterError, ModelError
from pairedrl.model.folders.network_folder import NetworkFolder
from pairedrl.storage import Location
from pairedrl.storage.folders import refuse_foreign
from pairedrl.storage.owned import Outputs
from pairedrl.training.checkpoints import Evaluation, TrainingFolder
from pairedrl.training.search.settings import ReaderTuneConfig, TuneConfig

SEARCH_FORMAT = 1
_TRIAL = re.compile(r"trial-\d+\.json")


class Trial(BaseModel):
    format: int = SEARCH_FORMAT
    number: int
    values: dict[str, Any]
    status: Literal["running", "finished", "stopped", "failed"] = "running"
    error: str | None = None
    evaluations: list[Evaluation] = []
    """Those that the scheduler has seen."""

    @property
    def ended(self) -> bool:
        """A failed trial is tried again when the search resumes."""
        return self.status in ("finished", "stopped")

    @property
    def best(self) -> Evaluation | None:
        return max(self.evaluations, key=lambda evaluation: evaluation.score, default=None)


def best_trial(trials: list[Trial]) -> Trial | None:
    return max(
        (trial for trial in trials if trial.best), key=lambda trial: trial.best.score if trial.best else 0, default=None
    )


class Search(ABC):
    config: TuneConfig | ReaderTuneConfig
    out: Location
    FOLDER: ClassVar[type[NetworkFolder]]

    @property
    @abstractmethod
    def metric_name(self) -> str: ...

    def _check(self) -> None:
        for key, values in self.config.search.space.items():
            for value in values.extremes:
                self.config.of_trial({key: value})
        refuse_foreign(self.folder)
        self.FOLDER.check_target(self.out)
        if not self.finished:
            self.pages.check([self.dashboard.name])

    def _with_space(self, record: dict[str, Any]) -> dict[str, Any]:
        return record | {"search": self.config.search.model_dump(mode="json", exclude={"trials", "concurrent"})}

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

    def _place(self, trial: Trial) -> Location:
        return self.folder / "trials" / f"trial-{trial.number:03d}"

    def training_of(self, trial: Trial) -> TrainingFolder:
        return TrainingFolder(self._place(trial) / "training")

    def save(self, trial: Trial) -> None:
        (self.folder / "trials" / f"{self._place(trial).name}.json").write_json(trial.model_dump(mode="json"))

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
        """The best trial, and what its network's record says of the search."""
        trials = self.trials()
        if (best := best_trial(trials)) is None:
            cause = next((trial.error for trial in trials if trial.error), "see the log")
            raise ClusterError(f"no trial reached its first evaluation: {cause}")
        return best, {"trials": len(trials), "best_trial": best.number, "values": best.values}
