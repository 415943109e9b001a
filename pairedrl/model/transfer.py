"""Moves tensors to a GPU and back without making the host wait for its work, and keeps batches within its memory."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from pairedrl.errors import ModelError

Result = TypeVar("Result")


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    if tensor.is_cpu and device.type == "cuda":
        # A copy from memory that is not pinned may wait for the stream.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Movable:
    """Moves a dataclass of tensors. Its NumPy arrays and numbers stay on the host, which reads them without waiting."""

    def to(self: Any, device: torch.device) -> Any:
        moved: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Tensor):
                moved[field.name] = upload(value, device)
            elif isinstance(value, Movable):
                moved[field.name] = value.to(device)
        return replace(self, **moved)


class Download:
    """Copies a tensor to the host in the background."""

    def __init__(self, tensor: Tensor) -> None:
        self._copy = tensor.to("cpu", non_blocking=tensor.is_cuda)
        self._arrived = torch.cuda.current_stream(tensor.device).record_event() if tensor.is_cuda else None

    def wait(self) -> np.ndarray:
        """Waits for this tensor alone, not for work that was queued after it."""
        if self._arrived is not None:
            self._arrived.synchronize()
        return self._copy.numpy()


@dataclass
class BatchLimit:
    """Holds the greatest size of a batch, and halves it when the device runs out of memory."""

    size: int
    item: str

    def attempt(self, work: Callable[[], Result], size: int, *, is_single: bool) -> Result | None:
        """Does the work on a batch of this size. Returns None if it must be done again in smaller batches."""
        try:
            return work()
        except torch.OutOfMemoryError as error:
            if is_single:
                raise ModelError(f"one {self.item} does not fit the GPU; raise resources.gpus_per_actor") from error
            self.size = min(self.size, size // 2)
            return None
