"""Turns pairs of segments into tensors: one sequence for each pair, which serves all its mention pairs.

A call into NumPy costs as much as a few hundred elements, and a CPU's batch may hold a dozen sequences. So the arrays
of many batches are made at once and then sliced. Batch `b` has the pairs `cuts[b]:cuts[b + 1]`, and `sides` is
[pair, 2]: the segment that the encoder reads first, and the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from pairedrl.model.architecture import Architecture
from pairedrl.model.features import DISTANCE_BINS, OVERLAPS, SubwordSets, distance_bins
from pairedrl.model.grid import split, views, within_batch
from pairedrl.model.packed import Packed
from pairedrl.model.segments import Segments, as_indices, offsets_of, ranges
from pairedrl.model.transfer import Movable
from pairedrl.vocabulary import KINDS, ROLES

Template = Sequence[tuple[int | None, int]]
"""(special id, or None for a segment; token type), as `SubwordTokenizer.template` gives it."""


@dataclass
class PairBatch(Movable):
    """Holds the model's input, with the mention pairs grouped in the order of the architecture's kinds."""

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
    is_entity: Tensor
    both_have_role: Tensor
    left_rows: np.ndarray
    """The mention's row in the `Segments` that the batch was built from."""
    right_rows: np.ndarray


class BatchBuilder:
    """Builds batches of the given pairs. Its work does not grow with the segments that no pair names."""

    def __init__(
        self,
        segments: Segments,
        left: np.ndarray,
        right: np.ndarray,
        template: Template,
        architecture: Architecture,
        reverse: np.ndarray | None = None,
    ) -> None:
        used, places = np.unique(np.concatenate([as_indices(left), as_indices(right)]), return_inverse=True)
        self._pairs = places.reshape(2, -1).T
        self._reverse = np.zeros(len(left), bool) if reverse is None else np.asarray(reverse, bool)
        self._taken = taken = segments.take(used)
        self._architecture = architecture
        self._tokens, self._mentions = np.diff(taken.token_offsets), np.diff(taken.mention_offsets)
        self._rows = ranges(segments.mention_offsets[used], self._mentions)
        self._subwords = SubwordSets(taken) if architecture.similarity else None
        self._heads = np.array([architecture.kinds.index(kind) if kind in architecture.kinds else -1 for kind in KINDS])

        self._slots = [slot for slot, (special, _) in enumerate(template) if special is None]
        self._types = np.array([token_type for _, token_type in template], np.int64)
        self._ids = np.concatenate(
            [as_indices(np.array([each or 0 for each, _ in template])), as_indices(taken.token_ids)]
        )
        self.lengths = self._tokens[self._pairs].sum(1) + len(template) - 2
        """Per pair: the tokens of its sequence."""

        self._width = 1 + len(ROLES) * architecture.arguments
        spans = as_indices(taken.spans)
        lengths = spans[..., 1] - spans[..., 0]
        self._has_role = (lengths[:, 1:] > 0) & (taken.kinds == KINDS.index("event"))[:, None] & architecture.arguments
        # For each token of each span that the head reads: its place in its segment, and that span's.
        read = lengths[:, : self._width].ravel()
        self._read_offsets = offsets_of(read)[taken.mention_offsets * self._width]
        self._read_tokens = ranges(spans[:, : self._width, 0].ravel(), read)
        self._read_spans = ranges(np.zeros(len(taken), np.int64), self._mentions * self._width).repeat(read)

    def build(self, pairs: np.ndarray, cuts: np.ndarray) -> list[PairBatch]:
        """Builds batches, none of them empty, from these places among the builder's pairs."""
        given, reverse = self._pairs[pairs], self._reverse[pairs]
        sides = np.where(reverse[:, None], given[:, ::-1], given)
        mention_offsets = offsets_of(self._mentions[sides].ravel())
        first_mentions = within_batch(mention_offsets, 2 * cuts)
        packed, state_of_token, span_of_token = self._sequences(sides, first_mentions, cuts)

        pair, i, j, per_kind = self._mention_pairs(given, reverse, cuts)
        sizes = per_kind.sum(1)
        shifts = first_mentions.reshape(-1, 2) - self._taken.mention_offsets[sides]
        return list(
            map(
                PairBatch,
                packed,
                np.diff(mention_offsets[2 * cuts]).tolist(),
                [self._width] * len(sizes),
                state_of_token,
                span_of_token,
                per_kind.tolist(),
                split(i + shifts[:, 0][pair], sizes),
                split(j + shifts[:, 1][pair], sizes),
                split(self._distances(sides, pair, i, j), sizes),
                split(self._overlaps(sides, pair, i, j), sizes),
                split(self._taken.kinds[i] == KINDS.index("entity"), sizes),
                split(self._has_role.take(i, 0) & self._has_role.take(j, 0), sizes),
                views(self._rows[i], sizes),
                views(self._rows[j], sizes),
            )
        )

    def _sequences(
        self, sides: np.ndarray, first_mentions: np.ndarray, cuts: np.ndarray
    ) -> tuple[list[Packed], Sequence[Tensor], Sequence[Tensor]]:
        """Returns each batch's `packed`, `state_of_token` and `span_of_token`."""
        pieces = len(self._types)
        sources, lengths = np.tile(np.arange(pieces), (len(sides), 1)), np.ones((len(sides), pieces), np.int64)
        sources[:, self._slots], lengths[:, self._slots] = (
            self._taken.token_offsets[sides] + pieces,
            self._tokens[sides],
        )
        ids = self._ids[ranges(sources.ravel(), lengths.ravel())]
        token_types = np.tile(self._types, len(sides)).repeat(lengths.ravel())
        offsets = offsets_of(lengths.ravel())
        batch_starts = offsets[cuts * pieces]

        firsts = self._read_offsets[sides.ravel()]
        counts = self._read_offsets[sides.ravel() + 1] - firsts
        read = ranges(firsts, counts)
        places = self._read_tokens[read] + offsets[:-1].reshape(-1, pieces)[:, self._slots].ravel().repeat(counts)
        span_of_token = self._read_spans[read] + (first_mentions * self._width).repeat(counts)

        is_wanted = np.zeros(len(ids), bool)
        # A batch's first token keeps `wanted` from being empty when every segment is blank.
        is_wanted[places] = is_wanted[batch_starts[:-1]] = True
        wanted, states = np.flatnonzero(is_wanted), np.empty(len(ids), np.int32)
        states[wanted] = within_batch(np.arange(len(wanted) + 1), wanted.searchsorted(batch_starts))
        sizes = np.add.reduceat(counts, 2 * cuts[:-1])
        packed = Packed.of_batches(ids, token_types, np.diff(offsets[::pieces]), wanted, cuts)
        return packed, split(as_indices(states[places]), sizes), split(span_of_token, sizes)

    def _mention_pairs(
        self, given: np.ndarray, reverse: np.ndarray, cuts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Lists each pair's segments and mentions by batch and kind, and then their numbers as [batch, kind]."""
        taken, kinds, batches = self._taken, len(self._architecture.kinds), len(cuts) - 1
        counts = self._mentions[given[:, 0]]
        pair, i = np.arange(len(given)).repeat(counts), ranges(taken.mention_offsets[given[:, 0]], counts)
        # Sorted before each mention meets its partners, while there are few. A kind without a head goes last.
        head, unread = self._heads[taken.kinds[i]], batches * kinds
        group = np.where(head < 0, unread, (np.arange(batches) * kinds).repeat(np.diff(cuts))[pair] + head)
        order = group.astype(np.min_scalar_type(unread)).argsort(kind="stable")[: np.count_nonzero(head >= 0)]
        pair, i = pair[order], i[order]
        counts, j = taken.partners(i, given[:, 1][pair], taken.is_itself(*given.T)[pair])
        per_kind = np.bincount(group[order], counts, unread).astype(np.int64).reshape(batches, kinds)
        pair, i = pair.repeat(counts), i.repeat(counts)
        if reverse.any():
            i, j = np.where(reverse[pair], (j, i), (i, j))
        return pair, i, j, per_kind

    def _distances(self, sides: np.ndarray, pair: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """Returns [mention pair, 2]: the bins of the distance in segments and in mentions, in separate ranges."""
        documents, indices, ranks = (
            self._taken.documents[sides],
            as_indices(self._taken.indices[sides]),
            self._taken.ranks,
        )
        inside = np.flatnonzero((documents[:, 0] == documents[:, 1])[pair])
        bins = np.zeros((len(pair), 2), np.int64)
        bins[inside, 0] = distance_bins(indices[:, 1] - indices[:, 0])[pair[inside]]
        bins[inside, 1] = distance_bins(as_indices(ranks[j[inside]]) - as_indices(ranks[i[inside]]))
        bins[:, 1] += DISTANCE_BINS
        return bins

    def _overlaps(self, sides: np.ndarray, pair: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        if self._subwords is None:
            return np.empty((len(pair), 0), np.float32)
        per_pair = np.empty((len(sides), OVERLAPS), np.float32)
        per_pair[:, 1], per_pair[:, 2] = self._subwords.compare(sides)
        overlaps = per_pair.take(pair, 0)
        overlaps[:, 0] = self._taken.lemmas[i] == self._taken.lemmas[j]
        return overlaps


def build_batch(
    segments: Segments,
    left: np.ndarray,
    right: np.ndarray,
    template: Template,
    architecture: Architecture,
    reverse: np.ndarray | None = None,
) -> PairBatch:
    """Builds one batch of these rows' pairs. Where `reverse` is true, the encoder reads the right segment first."""
    builder = BatchBuilder(segments, left, right, template, architecture, reverse)
    return builder.build(np.arange(len(left)), np.array([0, len(left)]))[0]
