"""Takes an optimiser step of any network across workers, on plain PyTorch. DeepSpeed's engine has the same surface."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pairedrl.model.precision import DTYPES
from pairedrl.vocabulary import Precision

MOMENTS = ("exp_avg", "exp_avg_sq")


class Batch(NamedTuple):
    """Holds what a network reads in one pass, with its targets."""

    inputs: Any
    targets: Any
    size: int
    """What the loss is a mean over, such as mention pairs or words. A batch of size 0 adds nothing to a step."""


Loss = Callable[[Any, Batch], Tensor]
"""Calls the network once on a batch, and returns the loss as a sum."""


@dataclass(frozen=True)
class AdamSettings:
    betas: tuple[float, float] = (0.9, 0.999)
    weight_decay: float = 0.01
    clip: float | None = 1.0


class Engine:
    """Trains a network. Its child `encoder` has one learning rate, and all other parameters, the heads, another."""

    def __init__(
        self, network: nn.Module, loss: Loss, settings: AdamSettings, precision: Precision, device: torch.device
    ) -> None:
        self.settings, self.precision, self.device = settings, precision, device
        self._summed_loss = loss
        self.workers = dist.get_world_size() if dist.is_initialized() else 1
        self.parameters = {name: each for name, each in network.to(device).named_parameters() if each.requires_grad}
        parts: dict[str, list[Tensor]] = {"encoder": [], "heads": []}
        for name, parameter in self.parameters.items():
            parts["encoder" if name.startswith("encoder.") else "heads"].append(parameter)
        groups = [{"part": part, "params": parameters} for part, parameters in parts.items() if parameters]
        self.optimizer = torch.optim.AdamW(groups, 0.0, settings.betas, weight_decay=settings.weight_decay, fused=True)
        self.module = self._wrap(network)

    def _wrap(self, network: nn.Module) -> Any:
        self._scaler = torch.amp.GradScaler(self.device.type, enabled=self.precision == "fp16")
        return DistributedDataParallel(network, broadcast_buffers=False) if self.workers > 1 else network

    def _loss(self, batch: Batch) -> Tensor:
        # An idle worker still runs the network, since the others wait for each of its gradients.
        return self._summed_loss(self.module, batch) * (batch.size > 0)

    def _accumulate(self, batch: Batch, scale: float, *, last: bool) -> Tensor:
        with nullcontext() if last or self.workers == 1 else self.module.no_sync():
            with torch.autocast(self.device.type, DTYPES[self.precision], enabled=self.precision != "fp32"):
                loss = self._loss(batch)
            self._scaler.scale(loss * scale).backward()
        if last:
            self._scaler.unscale_(self.optimizer)
            if self.settings.clip:
                torch.nn.utils.clip_grad_norm_(self.parameters.values(), self.settings.clip)
            self._scaler.step(self.optimizer)
            self._scaler.update()
            self.optimizer.zero_grad()
        return loss.detach()

    def _sum(self, value: Tensor) -> float:
        if self.workers > 1:
            dist.all_reduce(value)
        return float(value)

    def step(self, batches: Sequence[Batch], encoder_rate: float, head_rate: float) -> float:
        """Takes one step on this worker's micro-batches, and returns the mean loss over those of all workers.

        Every worker passes the same number of micro-batches.
        """
        for group in self.optimizer.param_groups:
            group["lr"] = encoder_rate if group["part"] == "encoder" else head_rate
        size = max(self._sum(torch.tensor(sum(batch.size for batch in batches), device=self.device)), 1)
        # Gradients are averaged over workers, so each worker's sum is scaled up by their number.
        scale = self.workers / size
        losses = [
            self._accumulate(batch, scale, last=left == 1)
            for left, batch in zip(range(len(batches), 0, -1), batches, strict=True)
        ]
        return self._sum(torch.stack(losses).sum()) / size

    def _get(self, parameter: Tensor, moment: str | None) -> Tensor:
        return parameter if moment is None else self.optimizer.state[parameter][moment]

    def _set(self, parameter: Tensor, moment: str | None, value: Tensor) -> None:
        self._get(parameter, moment).data.copy_(value)

    def whole(self, moment: str | None = None) -> dict[str, Tensor]:
        """Gathers the trainable weights, or one of Adam's moments, in fp32 on the CPU. Every worker must call it."""
        values = ((name, self._get(parameter, moment)) for name, parameter in self.parameters.items())
        return {name: value.detach().to("cpu", torch.float32, copy=True) for name, value in values}

    def _create_moments(self, idle: Sequence[Batch]) -> None:
        """Has Adam make its state, by a step without examples or learning rate, which changes nothing else."""
        if not any(moments["step"] for moments in self.optimizer.state.values()):
            self.step(idle, 0.0, 0.0)

    def state(self, idle: Sequence[Batch]) -> dict[str, Tensor]:
        """Returns all that the next step depends on, in a form that fits any engine and any number of workers."""
        self._create_moments(idle)
        tensors = {f"{moment}/{name}": value for moment in MOMENTS for name, value in self.whole(moment).items()}
        updates = next(iter(self.optimizer.state.values()))["step"]
        return self.whole() | tensors | {"updates": updates.detach().to("cpu", copy=True)}

    def restore(self, state: dict[str, Tensor], idle: Sequence[Batch]) -> None:
        self._create_moments(idle)
        for name, parameter in self.parameters.items():
            self._set(parameter, None, state[name].to(self.device))
            for moment in MOMENTS:
                self._set(parameter, moment, state[f"{moment}/{name}"].to(self.device))
        for moments in self.optimizer.state.values():
            moments["step"].fill_(state["updates"])
