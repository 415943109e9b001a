"""Plans a search over the reader's settings, and publishes its best trial."""

from dataclasses import dataclass
from typing import Any

from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.storage import Location
from pairedrl.training.checkpoints import TrainingFolder
from pairedrl.training.epoch_job import EpochJob
from pairedrl.training.reader.corpora import Corpora
from pairedrl.training.reader.objective import ReaderObjective
from pairedrl.training.search.settings import ReaderTuneConfig
from pairedrl.training.search.trials import Search


@dataclass(frozen=True)
class ReaderSearch(Search[EpochJob]):
    config: ReaderTuneConfig
    train: Corpora
    dev: Corpora
    out: Location
    FOLDER = ReaderFolder
    metric_name = "score"

    def _job(self, values: dict[str, Any], out: Location) -> EpochJob:
        settings, execution = self.config.of_trial(values)
        return EpochJob(ReaderObjective(self.train, self.dev, settings), execution, TrainingFolder(out / "training"))

    def publish(self) -> ReaderFolder:
        """Copies the best trial's best epoch to `--out`."""
        best, summary = self._winner()
        training = self.training_of(best)
        return ReaderFolder.open(training.model_at(training.latest().best.step)).copy_to(self.out, search=summary)
