"""Serves the trials' curves in TensorBoard, on the driver's loopback, for as long as the driver lives."""

import tempfile

from tensorboard import program

from pairedrl.storage import Location
from pairedrl.training.search.job import SearchJob, Trial


class Board:
    def __init__(self, job: SearchJob) -> None:
        self._job = job
        # TensorBoard reads buckets only with extra packages, so it is shown a local copy.
        self._copy = None if job.out.is_local else tempfile.TemporaryDirectory(prefix="pairedrl-curves-")
        server = program.TensorBoard()
        folder = self._copy.name if self._copy else (job.folder / "trials").path
        server.configure(argv=["tensorboard", "--logdir", folder, "--host", "127.0.0.1", "--load_fast", "false"])
        self.address: str = server.launch()

    def refresh(self, trial: Trial) -> None:
        curves = self._job.training_of(trial).curves
        if self._copy and curves.exists():
            curves.copy_to(Location.of(self._copy.name) / f"trial-{trial.number:03d}")
