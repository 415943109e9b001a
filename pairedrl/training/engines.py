"""Checks that a machine has the engine that the settings name."""

from collections.abc import Callable
from importlib.util import find_spec

from pairedrl.config import EngineSettings
from pairedrl.errors import ConfigError


def require_deepspeed() -> None:
    if not find_spec("deepspeed"):
        raise ConfigError(
            "DeepSpeed is not installed; PairedRL installs it only on Linux. "
            "Use --set engine.name=torch, which trains the same model, or run `pip install deepspeed`"
        )


def engine_checks(settings: EngineSettings) -> list[Callable[[], None]]:
    """Returns the checks that each node must pass before the data is prepared."""
    return [require_deepspeed] if settings.name == "deepspeed" else []
