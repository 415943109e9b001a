"""Runs the training step on DeepSpeed ZeRO, stages 1 to 3."""

from typing import Any

import deepspeed
import torch
from deepspeed import utils as fragments
from torch import Tensor, nn

from pairedrl.model.engine import MOMENTS, AdamSettings, Batch, Engine, Loss
from pairedrl.vocabulary import Precision

_ELEMENTS = 20_000_000
"""A collective moves at most this many. DeepSpeed's default allocates 2 GB, more than most encoders need."""


class ZeroEngine(Engine):
    def __init__(
        self,
        network: nn.Module,
        loss: Loss,
        settings: AdamSettings,
        precision: Precision,
        device: torch.device,
        *,
        stage: int,
        accumulation: int,
    ) -> None:
        self._stage = stage
        self._accumulation = accumulation
        super().__init__(network, loss, settings, precision, device)

    def _wrap(self, network: nn.Module) -> Any:
        # On a CPU DeepSpeed would otherwise compile a shared-memory collective, which takes over a minute.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        reduced = min(sum(parameter.numel() for parameter in self.parameters.values()), _ELEMENTS)
        config = {
            "train_micro_batch_size_per_gpu": 1,
            "gradient_accumulation_steps": self._accumulation,
            "gradient_clipping": self.settings.clip or 0.0,
            "zero_optimization": {
                "stage": self._stage,
                "reduce_bucket_size": reduced,
                "allgather_bucket_size": _ELEMENTS,
            },
            "bf16": {"enabled": self.precision == "bf16"},
            "fp16": {"enabled": self.precision == "fp16", "initial_scale_power": 12},
        }
        # DeepSpeed rounds the network to half precision first, and then makes its fp32 weights from that.
        exact = {each: each.detach() for each in self.parameters.values() if self.precision != "fp32"}
        engine = deepspeed.initialize(model=network, optimizer=self.optimizer, config=config)[0]
        if self._stage < 3:
            # DeepSpeed maps Adam's moments to parameters once, when the first group has stepped and a second has no
            # moments yet. Made beforehand, they are all mapped, and so can be saved and restored.
            for shard in (shard for group in self.optimizer.param_groups for shard in group["params"]):
                moments = {moment: torch.zeros_like(shard) for moment in MOMENTS}
                self.optimizer.state[shard] = moments | {"step": torch.zeros((), device=shard.device)}
        for parameter, value in exact.items():
            torch.distributed.broadcast(value, 0)  # As for the rounded ones, the first worker's count.
            self._set(parameter, None, value)
        return engine

    def _accumulate(self, batch: Batch, scale: float, *, last: bool) -> Tensor:
        loss = self._loss(batch)
        # DeepSpeed divides by the number of micro-batches, and steps by itself on the last one.
        self.module.backward(loss * scale * self._accumulation)
        self.module.step()
        return loss.detach()

    def _get(self, parameter: Tensor, moment: str | None) -> Tensor:
        if moment is None:
            return fragments.safe_get_full_fp32_param(parameter)
        return fragments.safe_get_full_optimizer_state(parameter, moment)

    def _set(self, parameter: Any, moment: str | None, value: Tensor) -> None:
        set_weight, set_moment = fragments.safe_set_full_fp32_param, fragments.safe_set_full_optimizer_state
        ours = value
        if self._stage == 3:
            # ZeRO-3's own setters for whole values fail where the workers do not divide a parameter evenly.
            set_weight, set_moment = fragments.safe_set_local_fp32_param, fragments.safe_set_local_optimizer_state
            padded = torch.nn.functional.pad(value.flatten(), (0, -value.numel() % self.workers))
            ours = padded.chunk(self.workers)[torch.distributed.get_rank()]
        if moment is not None:
            set_moment(parameter, ours, moment)
            return
        # ZeRO keeps two copies: the optimiser's fp32 shard, and the one that the forward pass reads.
        set_weight(parameter, ours)
        with deepspeed.zero.GatheredParameters(parameter, modifier_rank=0, enabled=self._stage == 3):
            parameter.data.copy_(value)
