"""Opens the networks that made a run, and refuses others."""

from pairedrl.errors import ModelError, StorageError
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.pairs.models import Model
from pairedrl.runs.run import Run


def model_of(run: Run, moved_to: str | None = None) -> Model:
    try:
        model = Model.open(moved_to or run.manifest.model.name)
    except (ModelError, StorageError) as error:
        if moved_to:
            raise
        raise ModelError(f"{error}. If the run's model has moved, give its new place with --model") from error
    stored = run.manifest.model
    if stored.fingerprint not in (model.fingerprint, model.folder and model.folder.info.unpacked_from):
        raise ModelError(
            f"{model.name}: not the model that made {run.location}, which is {stored.name}; name that one with --model"
        )
    return model


def reader_of(run: Run, model: Model, name: str | None) -> ReaderFolder | None:
    """Refuses another reader than the run's, since neither the vectors nor the scores of two can be compared."""
    reader, manifest = model.open_reader(name), run.manifest
    known = {reader.fingerprint, reader.info.unpacked_from or ""} if reader else {None}
    score = reader.info.score if reader and manifest.blend and "event" in manifest.thresholds else None
    if ((stored := manifest.reader) and stored.fingerprint) not in known or manifest.score != (
        score and score.fingerprint
    ):
        raise ModelError(
            f"{run.location}: was made with another reader; name {stored.name if stored else 'none'} with --set reader="
        )
    return reader
