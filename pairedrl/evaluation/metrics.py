"""Computes the coreference metrics from the sparse table of overlaps between key and response clusters.

MUC, B3 and CEAF follow Pradhan et al. 2014, BLANC Luo et al. 2014, and LEA Moosavi and Strube 2016.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

ABSENT = -1
"""A mention has this label on the side that lacks it."""

_DENSE_CELLS = 1 << 20


@dataclass(frozen=True)
class Metric:
    recall: float
    precision: float
    f1: float

    @classmethod
    def of(cls, recalled: float, in_key: float, correct: float, in_response: float) -> "Metric":
        """Divides the counts. As in the reference scorer, a ratio with nothing to count is 0."""
        recall = float(recalled / in_key) if in_key else 0.0
        precision = float(correct / in_response) if in_response else 0.0
        return cls(recall, precision, 2 * recall * precision / (recall + precision) if recall + precision else 0.0)


@dataclass(frozen=True)
class Scores:
    """Holds all the metrics. Every figure is from 0 to 1."""

    muc: Metric
    bcub: Metric
    ceafm: Metric
    ceafe: Metric
    blanc: Metric
    lea: Metric

    @property
    def conll_f1(self) -> float:
        return (self.muc.f1 + self.bcub.f1 + self.ceafe.f1) / 3

    @property
    def avg_f(self) -> float:
        return (self.muc.f1 + self.bcub.f1 + self.ceafe.f1 + self.blanc.f1) / 4

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"conll_f1": self.conll_f1, "avg_f": self.avg_f}


@dataclass(frozen=True)
class _Overlaps:
    """Cell i says that key cluster `rows[i]` and response cluster `columns[i]` share `shared[i]` mentions."""

    rows: np.ndarray
    columns: np.ndarray
    shared: np.ndarray
    key_sizes: np.ndarray
    response_sizes: np.ndarray

    @classmethod
    def of(cls, key: np.ndarray, response: np.ndarray) -> "_Overlaps":
        key_sizes, response_sizes = np.bincount(key[key >= 0]), np.bincount(response[response >= 0])
        both = (key >= 0) & (response >= 0)
        width = max(len(response_sizes), 1)
        cells, shared = np.unique(key[both] * width + response[both], return_counts=True)
        return cls(cells // width, cells % width, shared, key_sizes, response_sizes)


def _pairs(sizes: np.ndarray) -> np.ndarray:
    return sizes * (sizes - 1) // 2


def _muc(table: _Overlaps) -> Metric:
    kept = (table.shared - 1).sum()
    return Metric.of(kept, (table.key_sizes - 1).sum(), kept, (table.response_sizes - 1).sum())


def _b_cubed(table: _Overlaps) -> Metric:
    recalled = (table.shared**2 / table.key_sizes[table.rows]).sum()
    correct = (table.shared**2 / table.response_sizes[table.columns]).sum()
    return Metric.of(recalled, table.key_sizes.sum(), correct, table.response_sizes.sum())


def _lea(table: _Overlaps) -> Metric:
    in_key, in_response = table.key_sizes[table.rows], table.response_sizes[table.columns]
    # A singleton has one link, to itself, which is found only if it is alone on both sides.
    found = _pairs(table.shared) + ((in_key == 1) & (in_response == 1))
    recalled, correct = ((sizes * found / np.maximum(_pairs(sizes), 1)).sum() for sizes in (in_key, in_response))
    return Metric.of(recalled, table.key_sizes.sum(), correct, table.response_sizes.sum())


def _assign(rows: np.ndarray, columns: np.ndarray, similarity: np.ndarray) -> float:
    """Returns the greatest total similarity of a one-to-one matching inside one component."""
    rows, columns = np.unique(rows, return_inverse=True)[1], np.unique(columns, return_inverse=True)[1]
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    if height * width <= _DENSE_CELLS:
        matrix = np.zeros((height, width))
        matrix[rows, columns] = similarity
        return float(matrix[linear_sum_assignment(matrix, maximize=True)].sum())
    # The sparse solver must match every row and takes no zeros: give each row a spare column, and add 1 throughout.
    spare = np.arange(height)
    cells = np.concatenate([rows, spare]), np.concatenate([columns, width + spare])
    graph = csr_array((np.concatenate([similarity + 1, np.ones(height)]), cells))
    return float((graph[min_weight_full_bipartite_matching(graph, maximize=True)] - 1).sum())


def _best_matching(table: _Overlaps, similarity: np.ndarray) -> float:
    """Sums the best matching of each connected component, since clusters that share no mention add nothing."""
    if not len(similarity):
        return 0.0
    height = len(table.key_sizes)
    nodes = height + len(table.response_sizes)
    graph = csr_array((table.shared, (table.rows, height + table.columns)), shape=(nodes, nodes))
    count, component_of = connected_components(graph, directed=False)
    components = component_of[table.rows]
    # Most components have a single cluster on one side, and there the best cell is the answer.
    best = np.zeros(count)
    np.maximum.at(best, components, similarity)
    heights, widths = (np.bincount(side, minlength=count) for side in np.split(component_of, [height]))
    order = np.argsort(components, kind="stable")
    bounds = np.searchsorted(components[order], np.arange(count + 1))
    for component in np.flatnonzero((heights > 1) & (widths > 1)):
        cells = order[bounds[component] : bounds[component + 1]]
        best[component] = _assign(table.rows[cells], table.columns[cells], similarity[cells])
    return float(best.sum())


def _ceaf_mentions(table: _Overlaps) -> Metric:
    matched = _best_matching(table, table.shared.astype(float))
    return Metric.of(matched, table.key_sizes.sum(), matched, table.response_sizes.sum())


def _ceaf_entities(table: _Overlaps) -> Metric:
    dice = 2 * table.shared / (table.key_sizes[table.rows] + table.response_sizes[table.columns])
    matched = _best_matching(table, dice)
    return Metric.of(matched, len(table.key_sizes), matched, len(table.response_sizes))


def _blanc(table: _Overlaps, key: np.ndarray, response: np.ndarray, documents: np.ndarray) -> Metric:
    def pairs_that_agree(labels: np.ndarray) -> int:
        return int(_pairs(np.bincount(labels)).sum())

    both = (key >= 0) & (response >= 0)
    links = int(_pairs(table.shared).sum())
    key_links, response_links = int(_pairs(table.key_sizes).sum()), int(_pairs(table.response_sizes).sum())
    # Of the pairs that both sides have, those that neither links: inclusion and exclusion.
    gaps = pairs_that_agree(documents[both]) - pairs_that_agree(key[both]) - pairs_that_agree(response[both]) + links
    key_gaps = pairs_that_agree(documents[key >= 0]) - key_links
    response_gaps = pairs_that_agree(documents[response >= 0]) - response_links
    # A half that the key lacks, links or non-links, is left out of the mean.
    counts = [(links, key_links, links, response_links), (gaps, key_gaps, gaps, response_gaps)]
    halves = [Metric.of(*half) for half in counts if half[1]]
    if not halves:
        return Metric(0.0, 0.0, 0.0)
    return Metric(*np.mean([(half.recall, half.precision, half.f1) for half in halves], axis=0).tolist())


def _renumber(labels: np.ndarray, documents: np.ndarray, *, singletons: bool) -> np.ndarray:
    """Numbers the clusters from 0 without holes, after splitting them by document."""
    present = labels >= 0
    dense = np.unique(labels[present], return_inverse=True)[1]
    _, dense, sizes = np.unique(documents[present] * len(labels) + dense, return_inverse=True, return_counts=True)
    if not singletons:
        dense = np.where(sizes > 1, np.cumsum(sizes > 1) - 1, ABSENT)[dense]
    numbered = np.full(len(labels), ABSENT, dtype=np.int64)
    numbered[present] = dense
    return numbered


def score_labels(
    key: np.ndarray, response: np.ndarray, *, singletons: bool = True, documents: np.ndarray | None = None
) -> Scores:
    """Scores two integer cluster labels per mention. -1 says that one side lacks the mention.

    Without `singletons`, each side first loses its own clusters of one mention. With `documents`, one label per
    mention, the counts of the documents are summed: clusters are split by document, and no pair crosses two.
    """
    key, response = np.asarray(key, dtype=np.int64), np.asarray(response, dtype=np.int64)
    documents = np.zeros_like(key) if documents is None else np.unique(documents, return_inverse=True)[1]
    if key.ndim != 1 or not key.shape == response.shape == documents.shape:
        raise ValueError(f"expected one label per mention, got shapes {key.shape}, {response.shape}, {documents.shape}")
    key, response = (_renumber(labels, documents, singletons=singletons) for labels in (key, response))
    table = _Overlaps.of(key, response)
    blanc = _blanc(table, key, response, documents)
    return Scores(_muc(table), _b_cubed(table), _ceaf_mentions(table), _ceaf_entities(table), blanc, _lea(table))
