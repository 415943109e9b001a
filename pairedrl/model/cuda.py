"""Tells whether this process can compute on a GPU, or on a device that the user names."""

from functools import cache

import torch

from pairedrl.errors import ConfigError

_TAKEN = ("out of memory", "busy")
"""What CUDA says of a sound GPU that another process holds."""


@cache
def cuda_fault() -> str | None:
    """Says why torch cannot use a GPU here, or returns None if it can.

    It runs a kernel, since `torch.cuda.is_available` gives no cause, and is true of a card that is too old for torch.
    """
    try:
        torch.ones(1, device="cuda").item()
    except (AssertionError, RuntimeError) as error:  # A build without CUDA raises the first.
        cause = str(error).strip().splitlines()[0].rstrip(".")
        return None if any(sign in cause for sign in _TAKEN) else f"torch {torch.__version__} says: {cause}"
    return None


def usable_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ConfigError(f"cannot use the device {name!r}: {str(error).splitlines()[0]}") from error
