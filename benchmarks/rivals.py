"""Two ways to score with one encoder pass per mention pair. Each returns the part to time."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch

from pairedrl.model.batches import Template, build_batch
from pairedrl.model.pairwise import PairModel
from pairedrl.model.segments import ScoredPairs, Segments

AUTHORS_LENGTH = 128
BATCH = 32


def on_stock_kernels(model: PairModel) -> PairModel:
    """A copy with PyTorch's own linear layers, as anyone else would run it."""
    model = deepcopy(model)
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.__class__ = torch.nn.Linear
    return model


def per_mention_pair(
    model: PairModel, template: Template, segments: Segments, pairs: np.ndarray, *, by_length: bool
) -> Callable[[], ScoredPairs]:
    """Hugging Face's forward pass and the head, on inputs that are padded as the authors' are, or sorted by length.

    `pairs` is [pair, 2], with rows of `segments`.
    """
    rows = []
    for pair in pairs:
        batch = build_batch(segments, pair[:1], pair[1:], template, model.architecture)
        masks = torch.zeros(batch.mentions, len(batch.packed.ids))
        masks[batch.span_of_token, batch.packed.wanted[batch.state_of_token]] = 1
        left_keys, right_keys = segments.keys[batch.left_rows], segments.keys[batch.right_rows]
        for i, j, *keys in zip(batch.left, batch.right, left_keys, right_keys, strict=True):
            ones = torch.ones_like(batch.packed.ids)
            rows.append(([batch.packed.ids, batch.packed.token_types, ones, masks[i], masks[j]], keys))
    if by_length:
        rows.sort(key=lambda row: len(row[0][0]))
    batches = []
    for start in range(0, len(rows), BATCH):
        columns = list(zip(*(tensors for tensors, _ in rows[start : start + BATCH]), strict=True))
        width = max(map(len, columns[0]))
        width = width if by_length else max(width, AUTHORS_LENGTH)
        pad = torch.nn.functional.pad
        batches.append([torch.stack([pad(each, (0, width - len(each))) for each in column]) for column in columns])
    left_keys, right_keys = np.array([keys for _, keys in rows]).T

    @torch.inference_mode()
    def score() -> ScoredPairs:
        logits = []
        for ids, token_types, real, left, right in batches:
            states = model.encoder(input_ids=ids, token_type_ids=token_types, attention_mask=real).last_hidden_state
            logits.append(model.heads["event"](left[:, None] @ states, right[:, None] @ states, None)[0])
        return ScoredPairs.of(left_keys, right_keys, torch.cat(logits).sigmoid().numpy())

    return score


def cross_encoder(name: str) -> Callable[[list[tuple[str, str]]], object]:
    """sentence-transformers' `CrossEncoder.predict` with its defaults. It tokenises inside the call."""
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(name, num_labels=1, max_length=AUTHORS_LENGTH, device="cpu")
    return lambda texts: model.predict(texts, batch_size=BATCH, show_progress_bar=False)
