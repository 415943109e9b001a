"""Stores a run, changes its rows and commits it."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Gives the names that version 0.1.0 offered here."""
    if name not in ("Run", "is_run"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.run"), name)
