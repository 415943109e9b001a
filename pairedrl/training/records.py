"""Refuses to resume a training or a search that has changed. Its record holds everything that decides the weights."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from pairedrl.config import flatten
from pairedrl.errors import ConfigError
from pairedrl.storage import Location


def _with_defaults(stored: dict[str, Any], now: dict[str, Any], settings: BaseModel) -> dict[str, Any]:
    """Fills in the settings that a record lacks. It was made before they existed, and so with their defaults."""
    filled = dict(stored)
    for name, field in type(settings).model_fields.items():
        if name not in now:
            continue
        if isinstance(section := getattr(settings, name), BaseModel):
            filled[name] = _with_defaults(stored.get(name) or {}, now[name], section)
        elif name not in stored and not field.is_required():
            filled[name] = to_jsonable_python(field.get_default(call_default_factory=True))
    return filled


def refuse_changes(record: Location, now: dict[str, Any], settings: BaseModel) -> None:
    """Names each key of `now` that differs from the stored record. `settings` are those that `now` was made from."""
    if not record.exists():
        return
    before, after = dict(flatten(_with_defaults(record.read_json(), now, settings))), dict(flatten(now))
    changes = [
        f"{key} was {before.get(key)} and is now {after.get(key)}"
        for key in sorted(before | after)
        if before.get(key) != after.get(key)
    ]
    if changes:
        raise ConfigError(f"cannot resume from {record}: {'; '.join(changes)}. Change it back, or use a new --out")
