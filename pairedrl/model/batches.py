"""Turns segment pairs into tensors: one sequence per segment pair, shared by all its mention pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor

from pairedrl.model.architecture import Architecture
from pairedrl.model.packed import Packed
from pairedrl.model.segment import Segment, SegmentPair
from pairedrl.vocabulary import KINDS, ROLES

Template = Sequence[tuple[int | None, int]]
"""(special id, or None for a sentence; segment id), as `SubwordTokenizer.template` gives it."""

_DISTANCE_EDGES = np.array([1, 2, 3, 4, 5, 8, 16, 32, 64])
DISTANCE_BUCKETS = 2 * len(_DISTANCE_EDGES) + 2
"""Signed distances, zero, and one bucket for another document."""
OVERLAPS = 3
"""Whether the head lemmas are the same; the sentences' share of common subwords; whether they are the same."""


@dataclass(frozen=True)
class PairBatch:
    """Mention pairs are grouped by kind, in the order of the architecture's kinds."""

    packed: Packed
    mentions: int
    spans: int
    state_of_token: Tensor
    span_of_token: Tensor
    pairs_per_kind: list[int]
    left: Tensor
    right: Tensor
    distances: Tensor
    overlaps: Tensor
    """[pair, OVERLAPS]; no columns for a model without `similarity`."""
    linked: Tensor
    is_entity: Tensor
    both_have_role: Tensor
    left_keys: np.ndarray
    right_keys: np.ndarray

    def to(self, device: torch.device) -> "PairBatch":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        moved: dict = {name: value.to(device) for name, value in values.items() if isinstance(value, Tensor | Packed)}
        return replace(self, **moved)


def _sequence(template: Template, left: Segment, right: Segment) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Token ids, segment ids, and where each of the two sentences starts."""
    sentences = iter((left.ids, right.ids))
    pieces = [next(sentences) if special is None else np.array([special]) for special, _ in template]
    lengths = [len(piece) for piece in pieces]
    starts = [sum(lengths[:slot]) for slot, (special, _) in enumerate(template) if special is None]
    return np.concatenate(pieces), np.repeat([segment for _, segment in template], lengths), starts


def _bucket(distances: np.ndarray, same_document: np.ndarray) -> np.ndarray:
    signed = np.sign(distances) * np.searchsorted(_DISTANCE_EDGES, np.abs(distances), side="right")
    return np.where(same_document, signed + len(_DISTANCE_EDGES) + 1, 0)


def _overlaps(left: Segment, right: Segment, in_left: np.ndarray, in_right: np.ndarray) -> np.ndarray:
    ones, others = set(left.ids.tolist()), set(right.ids.tolist())
    overlaps = np.empty((len(in_left), OVERLAPS), np.float32)
    overlaps[:, 0] = left.lemmas[in_left] == right.lemmas[in_right]
    overlaps[:, 1:] = len(ones & others) / max(len(ones | others), 1), np.array_equal(left.ids, right.ids)
    return overlaps


def build_batch(pairs: Sequence[SegmentPair], template: Template, architecture: Architecture) -> PairBatch:
    width = 1 + len(ROLES) * architecture.arguments
    ids, segment_ids, span_rows, lefts, rights, same_document, overlaps = [], [], [], [], [], [], []
    segments: list[Segment] = []
    tokens = mentions = 0
    for pair in pairs:
        left, right, in_left, in_right = oriented = pair.oriented()
        sequence, sequence_segments, starts = _sequence(template, left, right)
        ids.append(sequence)
        segment_ids.append(sequence_segments)
        span_rows += [left.spans + tokens + starts[0], right.spans + tokens + starts[1]]
        lefts.append(in_left + mentions)
        rights.append(in_right + mentions + len(left.keys))
        same_document.append(np.full(len(in_left), left.doc_id == right.doc_id))
        overlaps.append(_overlaps(*oriented) if architecture.similarity else np.empty((len(in_left), 0), np.float32))
        segments += [left, right]
        tokens += len(sequence)
        mentions += len(left.keys) + len(right.keys)

    def per_mention(name: str) -> np.ndarray:
        return np.concatenate([getattr(segment, name) for segment in segments])

    spans = np.concatenate(span_rows)
    lengths = spans[..., 1] - spans[..., 0]
    read = lengths[:, :width].ravel()
    span_of_token = np.repeat(np.arange(len(read)), read)
    positions = np.arange(read.sum()) + (spans[:, :width, 0].ravel() - (np.cumsum(read) - read))[span_of_token]
    # The first token keeps `wanted` from being empty when every sentence is blank.
    wanted = np.union1d(positions, [0])

    kinds = per_mention("kinds")[np.concatenate(lefts)]
    groups = [np.flatnonzero(kinds == KINDS.index(kind)) for kind in architecture.kinds]
    order = np.concatenate(groups)
    i, j, same = (np.concatenate(column)[order] for column in (lefts, rights, same_document))
    keys, labels, rank = (per_mention(name) for name in ("keys", "labels", "ranks"))
    index = np.repeat([segment.index for segment in segments], [len(segment.keys) for segment in segments])
    distances = [_bucket(index[j] - index[i], same), _bucket(rank[j] - rank[i], same) + DISTANCE_BUCKETS]
    has_role = (lengths[:, 1:] > 0) & (per_mention("kinds") == KINDS.index("event"))[:, None] & architecture.arguments
    return PairBatch(
        packed=Packed.of(ids, segment_ids, wanted),
        mentions=mentions,
        spans=width,
        state_of_token=torch.as_tensor(np.searchsorted(wanted, positions)),
        span_of_token=torch.as_tensor(span_of_token),
        pairs_per_kind=[len(group) for group in groups],
        left=torch.as_tensor(i),
        right=torch.as_tensor(j),
        distances=torch.as_tensor(np.stack(distances, axis=1)),
        overlaps=torch.as_tensor(np.concatenate(overlaps)[order]),
        linked=torch.as_tensor(labels[i] == labels[j]),
        is_entity=torch.as_tensor(kinds[order] == KINDS.index("entity")),
        both_have_role=torch.as_tensor(has_role[i] & has_role[j]),
        left_keys=keys[i],
        right_keys=keys[j],
    )
