"""Computes self-attention over sequences that lie end to end."""

from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from pairedrl.model.grid import Grid

_ANY_SHAPE = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def without_cudnn(device: torch.device) -> AbstractContextManager:
    """Turns off cuDNN's attention, which PyTorch prefers on an H100 and which builds a plan for each new shape."""
    return nullcontext() if device.type == "cpu" else sdpa_kernel(_ANY_SHAPE)


def trains_halved_on_cpu(states: Tensor) -> bool:
    return states.is_cpu and torch.is_grad_enabled() and torch.is_autocast_enabled("cpu")


def _of_one_length(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attends in fp32, since a CPU's kernel for half precision takes up to twice as long."""
    with torch.autocast("cpu", enabled=False):
        return functional.scaled_dot_product_attention(query.float(), key.float(), value.float()).to(query.dtype)


def _by_length(attention: Any, states: Tensor, tokens: Grid) -> Tensor:
    """Takes neighbours of one length as the rectangle that they are, which spares a CPU the copies and the mask."""
    runs = [(length, length * len(list(run))) for length, run in groupby(tokens.counts.tolist())]
    sizes, contexts = [size for _, size in runs], []
    projected = (each(states)[: sum(sizes)].split(sizes) for each in (attention.query, attention.key, attention.value))
    for (length, _), *run in zip(runs, *projected, strict=True):
        shape = (-1, length, attention.num_attention_heads, attention.attention_head_size)
        context = _of_one_length(*(each.view(shape).transpose(1, 2) for each in run))
        contexts.append(context.transpose(1, 2).reshape(-1, states.shape[1]))
    # The rows that `encode` adds to round their number up belong to no sequence, and may hold anything.
    return torch.cat([*contexts, states[sum(sizes) :]])


def attend(attention: Any, states: Tensor, keys: Grid, asking: Tensor, queries: Grid) -> Tensor:
    """Returns the context of each row of `asking`. `attention` is a Hugging Face `BertSelfAttention`, or its like."""
    dropout = attention.dropout.p if attention.training else 0.0
    if queries is keys and states.is_cpu and not dropout:
        return _by_length(attention, states, keys)

    def by_head(rows: Tensor, grid: Grid) -> Tensor:
        return grid.spread(rows).unflatten(2, (attention.num_attention_heads, -1)).transpose(1, 2)

    # Here and not around the whole pass, so that it also holds when checkpointing repeats the layer.
    with without_cudnn(states.device):
        context = functional.scaled_dot_product_attention(
            by_head(attention.query(asking), queries),
            by_head(attention.key(states), keys),
            by_head(attention.value(states), keys),
            attn_mask=None if keys.is_full else keys.mask[:, None, None, :],
            dropout_p=dropout,
        )
    rows = queries.pack(context.transpose(1, 2).flatten(2))
    return rows if len(rows) == len(asking) else torch.cat([rows, asking[len(rows) :]])  # as in `_by_length`
