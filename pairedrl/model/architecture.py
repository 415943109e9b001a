"""Defines the choices that fix a model's shapes. It uses only the standard library, so a driver needs no torch."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from pairedrl.vocabulary import Kind

_ALWAYS_HASHED = (
    "kinds",
    "arguments",
    "position",
    "similarity",
    "max_length",
    "head_width",
    "head_layers",
    "activation",
)
"""Never add to these: stored runs name their model by a fingerprint over exactly these fields."""


@dataclass(frozen=True)
class Architecture:
    kinds: tuple[Kind, ...] = ("event",)
    arguments: bool = False
    position: bool = False
    similarity: bool = False
    max_length: int = 256
    head_width: int = 512
    head_layers: int = 1
    activation: Literal["gelu", "tanh"] = "gelu"

    def identity(self) -> dict[str, Any]:
        """Returns what a model's fingerprint covers. A later field counts only when it is not at its default."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if field.name in _ALWAYS_HASHED or value != field.default}
