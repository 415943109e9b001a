"""Says which pairs of mentions the labels decide. Any other pair is neither a positive nor a negative example."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pairedrl.model.segments import UNKNOWN, Segments
from pairedrl.schema import Document
from pairedrl.vocabulary import KINDS

FULLY_LABELLED, UNLABELLED = -1, -2
"""A mention has the first for a sheet if its document is fully labelled, and the second if no label speaks of it."""
NO_CLUSTER = -1
_LARGE_EVENTS = 0.3
"""A linked pair weighs its event's size to the negative of this power, since the figures count mentions, not pairs."""
Sheets = Mapping[int, int]
"""It has a hash of each partly labelled document's sheet, under the hash of the document's id."""


class GoldLabels(NamedTuple):
    """Has three numbers for each mention."""

    sheets: np.ndarray
    documents: np.ndarray
    clusters: np.ndarray

    @classmethod
    def of(cls, documents: Iterable[Document]) -> "GoldLabels":
        """Numbers the mentions in the order of the documents, and of `mentions` in each."""
        sheets: dict[str | None, int] = {}
        clusters: dict[tuple[str, str], int] = {}
        rows = []
        for number, document in enumerate(documents):
            sheet = sheets.setdefault(document.gold_topic, len(sheets)) if document.partly_labelled else FULLY_LABELLED
            for each in document.mentions or []:
                cluster = NO_CLUSTER
                if each.cluster is not None:
                    cluster = clusters.setdefault((each.kind, each.cluster), len(clusters))
                rows.append(
                    (UNLABELLED if document.partly_labelled and each.kind != "event" else sheet, number, cluster)
                )
        return cls(*np.array(rows, np.int64).reshape(-1, 3).T)

    @classmethod
    def of_segments(cls, segments: Segments, sheets: Sheets) -> "GoldLabels":
        rows = segments.segment_of_mention()
        ours = np.array([sheets.get(each, FULLY_LABELLED) for each in segments.documents.tolist()], np.int64)[rows]
        ours[(ours != FULLY_LABELLED) & (segments.kinds != KINDS.index("event"))] = UNLABELLED
        ours[segments.gold == UNKNOWN] = UNLABELLED
        return cls(ours, segments.documents[rows], np.where(segments.gold == segments.keys, NO_CLUSTER, segments.gold))

    def linked_sizes(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Returns for each linked pair the size of its cluster, and 0 for any other."""
        _, which, sizes = np.unique(self.clusters, return_inverse=True, return_counts=True)
        return np.asarray(sizes[which[left]] * ((which[left] == which[right]) & (self.clusters[left] != NO_CLUSTER)))


def weights_of(sizes: np.ndarray) -> np.ndarray:
    """Returns the weight of each pair in the fit of a score, from its `linked_sizes`."""
    return np.asarray(sizes.clip(min=1) ** -_LARGE_EVENTS)


def known_pairs(labels: GoldLabels, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Tells for each pair of mention numbers whether the labels say if they corefer. The two arrays broadcast.

    Fully labelled documents decide all their pairs. A sheet decides the pairs of its own events, except those of two
    mentions of one article that both have no cluster.
    """
    sheets, documents, clusters = labels
    both_alone = (
        (documents[left] == documents[right]) & (clusters[left] == NO_CLUSTER) & (clusters[right] == NO_CLUSTER)
    )
    is_decided = (sheets[left] == FULLY_LABELLED) | ((sheets[left] != UNLABELLED) & ~both_alone)
    return np.asarray((sheets[left] == sheets[right]) & is_decided)
