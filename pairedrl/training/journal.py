"""Lets the first worker write a status file for progress bars, and TensorBoard curves."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tensorboardX import SummaryWriter

from pairedrl.errors import StorageError
from pairedrl.storage import Location
from pairedrl.training.checkpoints import Evaluation, TrainingFolder

_STATUS_SECONDS = 1.0


class Journal:
    def __init__(self, folder: TrainingFolder, first_step: int) -> None:
        self._folder = folder
        self._written = 0.0
        # An object store cannot be appended to, so its curves are written here and copied at each checkpoint.
        self._aside = None if folder.curves.is_local else tempfile.TemporaryDirectory(prefix="pairedrl-curves-")
        self._local = Location.of(Path(self._aside.name)) if self._aside else folder.curves
        self._curves = SummaryWriter(self._local.path, purge_step=first_step + 1, flush_secs=10)

    def status(self, step: int, remark: str) -> None:
        if time.monotonic() - self._written >= _STATUS_SECONDS:
            with suppress(StorageError):  # a bucket limits the writes to one name; a progress bar can wait
                self._folder.status.write_json({"step": step, "remark": remark, "time": time.time()})
            self._written = time.monotonic()

    def step(self, step: int, loss: float, learning_rate: float) -> None:
        self._curves.add_scalar("train/loss", loss, step)
        self._curves.add_scalar("train/learning_rate", learning_rate, step)

    def evaluation(self, evaluation: Evaluation) -> None:
        self._curves.add_scalar("dev/score", evaluation.score, evaluation.step)
        for kind, scopes in evaluation.curves.items():
            for scope, curve in scopes.items():
                self._curves.add_scalar(f"dev/{kind}_{scope}_score", curve.score, evaluation.step)
                self._curves.add_scalar(f"dev/{kind}_{scope}_threshold", curve.threshold, evaluation.step)

    def close(self) -> None:
        self._curves.close()
        self.flush()

    def flush(self) -> None:
        self._curves.flush()
        if self._aside:
            self._local.copy_to(self._folder.curves)
