"""Scores every mention pair of many pairs of segments, with one encoder pass for each pair of segments."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pairedrl.model.batches import BatchBuilder, PairBatch, Template, build_batch
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.model.pairwise import PairModel
from pairedrl.model.precision import DTYPES, checked, ready_on_cpu, refuse_int8, scoring_precision
from pairedrl.model.segments import ScoredPairs, Segments
from pairedrl.model.threads import map_on_cores
from pairedrl.model.transfer import BatchLimit, Download

GPU_TOKENS = 32768
_CPU_TOKENS = (1024, 8192)
_CPU_VALUES = 768 * 1024
"""Tokens times the encoder's width. A CPU is fastest while a batch's activations stay in its cache."""
_CORE_TOKENS = 65536
"""Prepared at once for each core: enough to hide the cost of calling NumPy, and few enough to stay in cache."""


def _cuts(lengths: np.ndarray, tokens: int, batches: int) -> np.ndarray:
    """Cuts the first batches from sequences in order of length. Padded, each has at most `tokens`, or one sequence."""
    lengths = lengths[: batches * max(tokens // lengths[0], 1)]
    earliest_start = (np.arange(1, len(lengths) + 1) - np.maximum(tokens // lengths, 1)).tolist()
    cuts = [0]
    while cuts[-1] < len(lengths) and len(cuts) <= batches:
        cuts.append(bisect_right(earliest_start, cuts[-1]))
    return np.array(cuts)


class _Started(NamedTuple):
    """Holds batches that the device may still be working on."""

    batches: list[PairBatch]
    probabilities: Download

    def finish(self, keys: np.ndarray) -> ScoredPairs:
        left = np.concatenate([batch.left_rows for batch in self.batches])
        right = np.concatenate([batch.right_rows for batch in self.batches])
        return ScoredPairs.of(keys[left], keys[right], checked(self.probabilities.wait()))


class Scorer:
    def __init__(
        self, model: PairModel, template: Template, device: torch.device, precision: str = "auto", *, tokens: int = 0
    ) -> None:
        """Moves `model` to the device, and its encoder to the precision, in place.

        A batch has `tokens`, or else what suits the device.
        """
        refuse_int8(precision, device)
        self.model, self._template, self._device = model.eval(), template, device
        on_cpu = int(np.clip(_CPU_VALUES // model.encoder.config.hidden_size, *_CPU_TOKENS))
        self._limit = BatchLimit(tokens or (on_cpu if device.type == "cpu" else GPU_TOKENS), "sentence pair")
        if device.type == "cpu":
            ready_on_cpu(model.to(device, torch.float32), precision, self._limit.size)
        else:
            model.encoder.to(device, DTYPES[scoring_precision(precision, device, model.architecture)])
            model.heads.to(device, torch.float32)

    @torch.inference_mode()
    def probabilities(
        self, segments: Segments, left: np.ndarray, right: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Scores one batch. Returns the left and right mentions' rows, probabilities, and each role's match."""
        batch = build_batch(segments, left, right, self._template, self.model.architecture)
        probabilities, matches = (each.sigmoid().cpu().numpy() for each in self.model(batch.to(self._device)))
        return batch.left_rows, batch.right_rows, checked(probabilities), matches

    @torch.inference_mode()
    def score(self, segments: Segments, left: np.ndarray, right: np.ndarray) -> ScoredPairs:
        """Scores the pairs of these rows of `segments`. After running out of memory, it halves its batches."""
        builder = BatchBuilder(segments, left, right, self._template, self.model.architecture)
        parts: list[ScoredPairs] = []
        running: list[_Started] = []
        for started in self._start(builder):
            # Scores are read one step late, so that a GPU has work while the host waits and prepares the next batch.
            parts += [each.finish(segments.keys) for each in running]
            running = [started]
        return ScoredPairs.join(parts + [each.finish(segments.keys) for each in running])

    def _start(self, builder: BatchBuilder) -> Iterator[_Started]:
        """Gives the device one batch at a time, or a CPU many, shortest sequences first."""
        waiting = builder.lengths.argsort(kind="stable")
        lengths, on_cpu = builder.lengths[waiting], self._device.type == "cpu"
        while len(waiting):
            count = torch.get_num_threads() * max(_CORE_TOKENS // self._limit.size, 1) if on_cpu else 1
            cuts = _cuts(lengths, self._limit.size, count)
            batches = builder.build(waiting[: cuts[-1]], cuts)
            with only_products_on_onednn(self.model):
                results = map_on_cores(self._logits, batches) if on_cpu else [self._logits(batches[0])]
            logits = [each for each in results if each is not None]
            if len(logits) == len(batches):
                yield _Started(batches, Download(torch.cat(logits).sigmoid()))
                waiting, lengths = waiting[cuts[-1] :], lengths[cuts[-1] :]

    def _logits(self, batch: PairBatch) -> Tensor | None:
        """Returns None if memory ran out, which also halves the batches to come."""
        return self._limit.attempt(
            lambda: self.model(batch if self._device.type == "cpu" else batch.to(self._device))[0],
            batch.packed.token_grid.size,
            is_single=len(batch.packed.lengths) == 1,
        )
