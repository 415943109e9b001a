"""Scores every mention pair of many segment pairs, one encoder pass each."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from pairedrl.errors import ConfigError, ModelError
from pairedrl.model.batches import Template, build_batch
from pairedrl.model.int8 import use_int8
from pairedrl.model.linear import pack_weights
from pairedrl.model.pairwise import PairModel
from pairedrl.model.segment import ScoredPairs, SegmentPair
from pairedrl.model.threads import map_on_cores
from pairedrl.vocabulary import Precision

DTYPES: dict[Precision, torch.dtype] = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_GPU_TOKENS = 32768
_CPU_TOKENS = (1024, 8192)
_CPU_VALUES = 768 * 1024
"""Tokens times the encoder's width. A CPU is fastest while a batch's activations stay in its cache."""


def choose_precision(wanted: Precision | str, device: torch.device) -> Precision:
    """`auto` is fp32 on a CPU, and on a GPU bf16 where the hardware has it, else fp16."""
    if wanted != "auto":
        return next(name for name in DTYPES if name == wanted)
    if device.type != "cuda":
        return "fp32"
    return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"


def _length(pair: SegmentPair) -> int:
    return len(pair.first.ids) + len(pair.second.ids)


class Scorer:
    def __init__(self, model: PairModel, template: Template, device: torch.device, precision: str = "auto") -> None:
        """Moves `model` to the device and precision, in place."""
        if precision == "int8" and device.type != "cpu":
            raise ConfigError(
                "precision int8 is for CPUs; on a GPU leave it at auto, or set resources.gpus_per_actor=0"
            )
        dtype = torch.float32 if precision == "int8" else DTYPES[choose_precision(precision, device)]
        self.model = model.eval().to(device, dtype)
        if precision == "int8":
            use_int8(self.model.encoder)
        self._template = template
        self._device = device
        on_cpu = int(np.clip(_CPU_VALUES // model.encoder.config.hidden_size, *_CPU_TOKENS))
        self._tokens = on_cpu if device.type == "cpu" else _GPU_TOKENS
        pack_weights(self.model, self._tokens)

    def _batches(self, pairs: Sequence[SegmentPair]) -> Iterator[Sequence[SegmentPair]]:
        """Of pairs in order of length. Each is cut to the token budget of the moment."""
        lengths, start = np.array([_length(pair) + len(self._template) for pair in pairs]), 0
        while start < len(pairs):
            ahead = lengths[start : start + self._tokens]
            end = start + max(int((np.arange(1, len(ahead) + 1) * ahead <= self._tokens).sum()), 1)
            yield pairs[start:end]
            start = end

    @torch.inference_mode()
    def probabilities(self, pairs: Sequence[SegmentPair]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """One batch: left keys, right keys, probabilities, and each role's match score from 0 to 1."""
        batch = build_batch(pairs, self._template, self.model.architecture)
        logits, matches = self.model(batch.to(self._device))
        if logits.isnan().any():
            raise ModelError("the model's scores are not numbers; its weights diverged, or fp16 overflowed")
        return batch.left_keys, batch.right_keys, logits.sigmoid().cpu().numpy(), matches.sigmoid().cpu().numpy()

    def _score_batch(self, pairs: Sequence[SegmentPair]) -> ScoredPairs:
        try:
            return ScoredPairs.of(*self.probabilities(pairs)[:3])
        except torch.OutOfMemoryError as error:
            if len(pairs) == 1:
                raise ModelError("one sentence pair does not fit the GPU; raise resources.gpus_per_actor") from error
        self._tokens = min(self._tokens, (_length(pairs[-1]) + len(self._template)) * len(pairs) // 2)
        return ScoredPairs.join([self._score_batch(batch) for batch in self._batches(pairs)])

    def score(self, pairs: Sequence[SegmentPair]) -> ScoredPairs:
        """After running out of memory, it goes on with batches of half the size."""
        batches = self._batches(sorted(pairs, key=_length))
        if self._device.type == "cpu":
            return ScoredPairs.join(map_on_cores(self._score_batch, list(batches)))
        return ScoredPairs.join([self._score_batch(batch) for batch in batches])
