"""Keeps networks loaded in this process, and chooses the device that runs them."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from pairedrl.config import Resources
from pairedrl.errors import ConfigError

Loaded = TypeVar("Loaded")
_LOADED: dict[str, tuple[object, Any]] = {}
_CHOSEN: ContextVar[str | None] = ContextVar("device", default=None)


def checked_device(name: str, setting: str) -> str:
    """Returns the name of a device that the user gave, if every network can run on it."""
    from pairedrl.model.cuda import usable_device

    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise ConfigError(f"{setting}: give cpu, cuda or cuda:N, not {name!r}")
    return str(usable_device(name))


@contextmanager
def using_device(name: str | None) -> Iterator[None]:
    """Sends the networks that this thread loads in the block to the named torch device. None changes nothing."""
    token = _CHOSEN.set(name or _CHOSEN.get())
    try:
        yield
    finally:
        _CHOSEN.reset(token)


def obeying(resources: Resources) -> AbstractContextManager[None]:
    """Keeps the networks of a block off the GPU if `gpus_per_actor` is 0."""
    return using_device("cpu" if resources.gpus_per_actor == 0 else None)


def visible_device() -> Any:
    """Returns the device that the caller has chosen. Without a choice it is a GPU that works, or else the CPU."""
    import torch

    from pairedrl.model.cuda import cuda_fault

    return torch.device(_CHOSEN.get() or ("cpu" if cuda_fault() else "cuda"))


def kept(role: str, key: object, load: Callable[[], Loaded]) -> Loaded:
    """Keeps the last network of each role loaded, so that a program's next `resolve` or `explain` starts at once.

    It is loaded again if another device has been chosen since.
    """
    held, key = _LOADED.pop(role, None), (key, visible_device())
    if held is None or held[0] != key:
        del held
        held = key, load()
    _LOADED[role] = held
    return held[1]
