"""Computes what the head is told about a pair besides the encoder's vectors: distances, and the subwords in common."""

import numpy as np

from pairedrl.model.segments import Segments, as_indices, offsets_of, ranges

_DISTANCE_EDGES = np.array([1, 2, 3, 4, 5, 8, 16, 32, 64])
DISTANCE_BINS = 2 * len(_DISTANCE_EDGES) + 2
"""Signed distances, zero, and bin 0 for another document."""
OVERLAPS = 3
"""Whether the head lemmas are the same; the fraction of subwords that both segments have; whether they are the same."""


def distance_bins(distances: np.ndarray) -> np.ndarray:
    """Returns the bins of signed distances inside one document."""
    return np.sign(distances) * _DISTANCE_EDGES.searchsorted(np.abs(distances), "right") + len(_DISTANCE_EDGES) + 1


class SubwordSets:
    """Holds the distinct subwords of each segment, found once however many pairs it is in."""

    def __init__(self, segments: Segments) -> None:
        self._segments = segments
        self._lengths = np.diff(segments.token_offsets)
        self._vocabulary = int(segments.token_ids.max(initial=0)) + 1
        firsts = np.arange(len(segments) + 1) * self._vocabulary
        codes = np.sort(firsts[:-1].repeat(self._lengths) + as_indices(segments.token_ids))
        codes = codes[np.diff(codes, prepend=-1) != 0]
        self._offsets = codes.searchsorted(firsts)
        self._sizes = np.diff(self._offsets)
        self._subwords = (codes - firsts[:-1].repeat(self._sizes)).astype(np.min_scalar_type(self._vocabulary))

    def compare(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns for [pair, 2] rows of segments their subwords' Jaccard index, and whether they are the same text."""
        sizes = self._sizes[sides]
        both, firsts = sizes[:, 0] + sizes[:, 1], np.arange(len(sides) + 1) * self._vocabulary
        # Once sorted, a subword that both segments have lies beside itself. Narrow integers sort twice as fast.
        codes = firsts[:-1].astype(np.min_scalar_type(firsts[-1])).repeat(both)
        codes += self._subwords[ranges(self._offsets[sides].ravel(), sizes.ravel())]
        codes.sort()
        common = np.diff(np.flatnonzero(codes[1:] == codes[:-1]).searchsorted(offsets_of(both)))
        lengths = self._lengths[sides]
        same = (2 * common == both) & (lengths[:, 0] == lengths[:, 1])
        alike = np.flatnonzero(same)
        starts, length = self._segments.token_offsets[sides[alike]], lengths[alike, 0]
        ones, others = (self._segments.token_ids[ranges(start, length)] for start in starts.T)
        same[alike.repeat(length)[ones != others]] = False
        return common / np.maximum(both - common, 1), same
