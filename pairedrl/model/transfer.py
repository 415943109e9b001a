"""Moves tensors to a GPU and back without making the host wait for the work that the GPU has queued."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor


def _upload(tensor: Tensor, device: torch.device) -> Tensor:
    if tensor.is_cpu and device.type == "cuda":
        # A copy from memory that is not pinned may wait for the stream.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Movable:
    """For a dataclass of tensors. Its NumPy arrays and numbers stay on the host, which reads them without waiting."""

    def to(self: Any, device: torch.device) -> Any:
        moved: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Tensor):
                moved[field.name] = _upload(value, device)
            elif isinstance(value, Movable):
                moved[field.name] = value.to(device)
        return replace(self, **moved)


class Download:
    """A tensor on its way to the host."""

    def __init__(self, tensor: Tensor) -> None:
        self._copy = tensor.to("cpu", non_blocking=tensor.is_cuda)
        self._arrived = torch.cuda.current_stream(tensor.device).record_event() if tensor.is_cuda else None

    def wait(self) -> np.ndarray:
        """Waits for this tensor alone, not for work that was queued after it."""
        if self._arrived is not None:
            self._arrived.synchronize()
        return self._copy.numpy()
