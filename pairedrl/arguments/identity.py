"""Checks an argument source before any work, and names what it would produce."""

import hashlib
from pathlib import Path
from typing import Any

from pairedrl.arguments.allennlp.environment import check_environment
from pairedrl.arguments.labeller.folder import DEFAULT_LABELLER, LabellerFolder
from pairedrl.config import ArgumentSettings
from pairedrl.errors import ModelError
from pairedrl.model.folders.network_folder import SHIPPED, content_hash
from pairedrl.storage import Location

_NO_WEIGHTS = hashlib.sha256().hexdigest()


def _model_of(settings: ArgumentSettings) -> Location | None:
    """The weights, unless there are none or only a download would show them."""
    if not settings.has_labeller or str(settings.model).startswith(("http://", "https://")):
        return None
    return Location.of(settings.model or SHIPPED / DEFAULT_LABELLER)


def check_source(settings: ArgumentSettings) -> None:
    if settings.source == "allennlp":
        check_environment(settings.environment)
    model = _model_of(settings)
    if model and not model.exists():
        raise ModelError(f"arguments.model: {model} does not exist")
    if settings.source == "labeller" and settings.encoder and not Path(settings.encoder).is_dir():
        raise ModelError(f"arguments.encoder: {settings.encoder} is not a local folder")


def fetch_shipped_encoder() -> None:
    """That of the shipped labeller, unless the hub's cache has it."""
    LabellerFolder.open(DEFAULT_LABELLER).fetch_base()


def needed_by_workers(settings: ArgumentSettings | None) -> list[Location]:
    """The files that the user named, which every node must see."""
    if settings is None or not settings.has_labeller:
        return []
    model = _model_of(settings) if settings.model else None
    return [each for each in (model, settings.encoder and Location.of(settings.encoder)) if each]


def source_identity(settings: ArgumentSettings) -> list[Any]:
    """Changes whenever the arguments might, weights replaced under the same name included."""
    model = _model_of(settings)
    return [settings.model_dump(exclude={"encoder", "environment"}), content_hash(model) if model else _NO_WEIGHTS]
