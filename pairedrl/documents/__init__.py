"""Parses and checks documents, marks their boilerplate, and stores them as tables."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Gives the names that version 0.1.0 offered here."""
    if name not in ("Reading", "read_documents", "validate_documents", "write_documents"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.validation"), name)
