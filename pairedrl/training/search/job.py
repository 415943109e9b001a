"""Plans a search over the pair model's settings, and publishes its best trial."""

from dataclasses import dataclass
from typing import Any

from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.storage import Location
from pairedrl.training.dev_key import figure_name
from pairedrl.training.inputs import GoldInput
from pairedrl.training.job import TrainJob
from pairedrl.training.search.settings import TuneConfig
from pairedrl.training.search.trials import Search


@dataclass(frozen=True)
class SearchJob(Search[TrainJob]):
    config: TuneConfig
    train: GoldInput
    dev: GoldInput
    out: Location
    FOLDER = ModelFolder

    @property
    def metric_name(self) -> str:
        return figure_name(self.config.dev, self.dev.census.documents, len(self.dev.partly_labelled))

    def _job(self, values: dict[str, Any], out: Location) -> TrainJob:
        config = self.config.of_trial(values)
        return TrainJob.plan(config, self.train, self.dev, out, self.folder / "work", self._stored_record)

    def publish(self) -> ModelFolder:
        """Copies the best trial's best model, with its thresholds, to `--out`."""
        best, summary = self._winner()
        return self.job_of(best).publish(self.out, search=summary)
