"""Event and entity coreference, within and across documents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pairedrl.distributed.datasets import resolve_dataset
    from pairedrl.errors import PairedRLError
    from pairedrl.resolver import Resolver
    from pairedrl.result import Result
    from pairedrl.schema import Document, Mention

__version__ = "0.3.0"
__all__ = ["Document", "Mention", "PairedRLError", "Resolver", "Result", "resolve_dataset"]

_HOMES = {
    "Document": "schema",
    "Mention": "schema",
    "PairedRLError": "errors",
    "Resolver": "resolver",
    "Result": "result",
    "resolve_dataset": "distributed.datasets",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `pairedrl.model` needs only torch and transformers."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
