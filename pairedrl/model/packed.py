"""Runs a Hugging Face encoder over sequences laid end to end, with no work spent on padding.

Attention alone needs a rectangle; every linear layer sees real tokens only. The last layer is computed only
at the tokens that the caller reads. The encoder's own modules do the arithmetic, so its weights, adapters and
DeepSpeed's hooks all apply, and the result is that of its own forward pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from pairedrl.model.attention import attend, trains_halved_on_cpu, without_cudnn
from pairedrl.model.grid import Grid, split
from pairedrl.model.int8_encoder import Int8Layers
from pairedrl.model.linear import ROW_STEP, is_packed
from pairedrl.model.segments import as_indices, offsets_of
from pairedrl.model.transfer import Movable

BERT_LAYOUT = {"bert", "roberta", "xlm-roberta", "camembert"}
_TRAINING_ROW_STEP = 128


@dataclass
class Packed(Movable):
    """Holds sequences end to end, and the places among them whose vectors are wanted."""

    ids: Tensor
    token_types: Tensor
    wanted: Tensor
    """Ascending, distinct places in `ids`."""
    token_grid: Grid
    wanted_grid: Grid

    @classmethod
    def of(cls, ids: Sequence[np.ndarray], token_types: Sequence[np.ndarray], wanted: np.ndarray) -> "Packed":
        lengths = np.array([len(sequence) for sequence in ids])
        all_ids, all_types = (as_indices(np.concatenate(each)) for each in (ids, token_types))
        return cls.of_batches(all_ids, all_types, lengths, as_indices(wanted), np.array([0, len(ids)]))[0]

    @classmethod
    def of_batches(
        cls, ids: np.ndarray, token_types: np.ndarray, lengths: np.ndarray, wanted: np.ndarray, cuts: np.ndarray
    ) -> "list[Packed]":
        """Returns one for each batch, which has the sequences `cuts[b]:cuts[b + 1]`. All arrays are int64."""
        offsets = offsets_of(lengths)
        wanted_offsets = wanted.searchsorted(offsets)
        tokens, read = np.diff(offsets[cuts]), np.diff(wanted_offsets[cuts])
        return list(
            map(
                cls,
                split(ids, tokens),
                split(token_types, tokens),
                split(wanted - offsets[cuts[:-1]].repeat(read), read),
                Grid.of_batches(lengths, cuts),
                Grid.of_batches(np.diff(wanted_offsets), cuts),
            )
        )

    @property
    def lengths(self) -> np.ndarray:
        return self.token_grid.counts


def _layer(layer: Any, states: Tensor, keys: Grid, asking: Tensor, queries: Grid, fused: bool) -> Tensor:
    context = attend(layer.attention.self, states, keys, asking, queries)
    mixing, up, down = layer.attention.output, layer.intermediate, layer.output
    if fused:
        attended = mixing.LayerNorm(mixing.dense.fused(context, plus=asking))
        return down.LayerNorm(down.dense.fused(up.dense.fused(attended, gelu=True), plus=attended))
    attended = mixing(context, asking)
    return down(up(attended), attended)


def _can_fuse(encoder: Any) -> bool:
    parts = [part for each in encoder.encoder.layer for part in (each.attention.output, each.intermediate, each.output)]
    return encoder.config.hidden_act == "gelu" and not encoder.training and is_packed(*(part.dense for part in parts))


def encode(
    encoder: Any,
    batch: Packed,
    *,
    checkpointing: bool = False,
    hints: Tensor | None = None,
    taps: list[Tensor] | None = None,
) -> Tensor:
    """Returns the last layer's vectors at `batch.wanted`, one row each.

    `hints` has a row per token, which is added to its embedding. `taps` receives each layer's output. Only encoders of
    BERT's layout heed these two.
    """
    config, tokens = encoder.config, batch.token_grid
    has_types = getattr(config, "type_vocab_size", 0) > 1
    if config.model_type not in BERT_LAYOUT:
        ids = tokens.spread(batch.ids).where(tokens.mask, config.pad_token_id or 0)
        inputs = {"input_ids": ids, "attention_mask": tokens.mask.long()}
        if has_types:
            inputs["token_type_ids"] = tokens.spread(batch.token_types) * tokens.mask
        with without_cudnn(ids.device):
            return tokens.pack(encoder(**inputs).last_hidden_state)[batch.wanted]

    first_position = 0 if config.model_type == "bert" else config.pad_token_id + 1
    states = encoder.embeddings(
        input_ids=batch.ids[None],
        token_type_ids=(batch.token_types if has_types else torch.zeros_like(batch.ids))[None],
        position_ids=(tokens.slots % tokens.width + first_position)[None],
    )[0]
    if hints is not None:
        states = states + hints
    if isinstance(encoder.encoder, Int8Layers):
        outputs = encoder.encoder(states, batch.lengths.tolist())
        if taps is not None:
            taps += outputs
        return outputs[-1][batch.wanted]
    fused, step = _can_fuse(encoder) and len(batch.wanted) > 0, ROW_STEP
    if halved := trains_halved_on_cpu(states):
        states, step = states.to(torch.get_autocast_dtype("cpu")), _TRAINING_ROW_STEP
    elif not encoder.training:  # The embeddings may have been left in fp32.
        states = states.to(encoder.encoder.layer[0].output.LayerNorm.weight.dtype)
    if (fused or halved) and (filler := -len(states) % step):  # Rows that nobody reads, so that shapes repeat.
        states = functional.pad(states, (0, 0, 0, filler))
    layers, wants_all = encoder.encoder.layer, len(batch.wanted) == len(batch.ids)
    for layer in layers:
        narrows = layer is layers[-1] and not wants_all
        asking, queries = (states[batch.wanted], batch.wanted_grid) if narrows else (states, tokens)
        if checkpointing and torch.is_grad_enabled():
            states = checkpoint(_layer, layer, states, tokens, asking, queries, fused, use_reentrant=False)
        else:
            states = _layer(layer, states, tokens, asking, queries, fused)
        if taps is not None:
            taps.append(states)
    return states[: len(batch.wanted)]
