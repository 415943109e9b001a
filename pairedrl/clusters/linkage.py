"""Links by average: the two clusters with the highest mean score merge while that is above a threshold.

A merge needs a mean above the threshold, and so at least one edge above it: no cluster spans two connected
components of those edges. Each component is therefore linked alone, with all its scores, the low ones too.
Equal means are merged in the order that SciPy's nearest-neighbour chain meets them, starting from the first
item, so a fixed order of items gives fixed clusters.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pairedrl.clusters.sparse_linkage import first_in_group, link_sparse

Edges = tuple[np.ndarray, np.ndarray, np.ndarray]
"""These are left items, right items and scores. A pair appears once, in either order."""


def components(size: int, pieces: Iterable[Edges], threshold: float) -> np.ndarray:
    """Numbers the connected components of the edges above the threshold, holding one piece at a time."""
    component = np.arange(size, dtype=np.int32)
    for left, right, scores in pieces:
        strong = scores > threshold
        ends = component[left[strong]], component[right[strong]]
        graph = coo_array((np.ones(len(ends[0]), bool), ends), shape=(size, size))
        component = connected_components(graph, directed=False)[1][component]
    return component


def _members(groups: np.ndarray, wanted: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the positions of each wanted group's members in turn."""
    order = np.argsort(groups, kind="stable")
    starts, ends = (np.searchsorted(groups[order], wanted, side=side).tolist() for side in ("left", "right"))
    return (order[start:end] for start, end in zip(starts, ends, strict=True))


def _split(component: np.ndarray, edges: Edges, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, Edges]]:
    """Yields the items of each wanted component, and its edges with each end numbered among those items."""
    left, right, scores = edges
    inside = np.flatnonzero((component[left] == component[right]) & wanted[component[left]])
    numbers = np.flatnonzero(wanted)
    for items, rows in zip(_members(component, numbers), _members(component[left[inside]], numbers), strict=True):
        kept = inside[rows]
        yield items, (np.searchsorted(items, left[kept]), np.searchsorted(items, right[kept]), scores[kept])


def _tree(size: int, edges: Edges, top: float) -> np.ndarray:
    """Returns SciPy's merges of items whose pairs are all scored."""
    low, high = np.minimum(*edges[:2]), np.maximum(*edges[:2])
    distances = np.full(size * (size - 1) // 2, np.nan)
    distances[size * low - low * (low + 1) // 2 + high - low - 1] = top - edges[2]
    return np.asarray(linkage(distances, method="average"))


def _cut(tree: np.ndarray, top: float, threshold: float) -> np.ndarray:
    # A mean exactly at the threshold does not merge, whatever the rounding of the running average.
    height = top - threshold - 1e-9 * max(1.0, abs(top))
    # The merges are in order of height. SciPy's `fcluster` would take longer to check the tree than to cut it.
    size, merged = len(tree) + 1, tree[tree[:, 2] <= height, :2].astype(np.intp)
    roots = np.arange(size + len(merged))
    roots[merged] = roots[size:, None].copy()
    while not np.array_equal(roots, above := roots[roots]):
        roots = above
    return first_in_group(roots[:size])


def link(
    size: int, edges: Edges, threshold: float, top: float, *, repeats: bool = False, pinned: np.ndarray | None = None
) -> np.ndarray:
    """Returns for each item the smallest item of its cluster. No score exceeds `top`, and any pair may be unscored.

    With `repeats` a pair may have many edges, which all count in a mean. An item can then stand for a whole chain.
    No cluster gets two items that are `pinned`.
    """
    left, right, scores = edges
    component = components(size, [edges], threshold)
    _, first, component = np.unique(component, return_index=True, return_inverse=True)
    memberships = first[component]
    # A component with no weak edge inside is one cluster as it stands.
    pinned = np.zeros(size, bool) if pinned is None else pinned
    doubtful = np.bincount(component[pinned], minlength=len(first)) > 1
    doubtful[component[left[(scores <= threshold) & (component[left] == component[right])]]] = True
    for items, inner in _split(component, edges, doubtful) if size else ():
        if not (repeats or pinned[items].any()) and len(inner[2]) == len(items) * (len(items) - 1) // 2:
            memberships[items] = items[_cut(_tree(len(items), inner, top), top, threshold)]
        else:
            memberships[items] = items[link_sparse(len(items), *inner, threshold, pinned[items])]
    return memberships


class Dendrogram:
    """Holds the merges of `size` items, ready to be cut at any threshold from `floor` up.

    Every pair inside a component must be scored, once, in either order.
    """

    def __init__(self, size: int, left: np.ndarray, right: np.ndarray, scores: np.ndarray, floor: float) -> None:
        self._size = size
        self._top = float(scores.max(initial=floor))
        component = components(size, [(left, right, scores)], floor)
        parts = _split(component, (left, right, scores), np.bincount(component) > 1) if size else ()
        self._trees = [(items, _tree(len(items), edges, self._top)) for items, edges in parts]

    def cut(self, threshold: float) -> np.ndarray:
        """Returns for each item the smallest item of its cluster."""
        memberships = np.arange(self._size)
        for items, tree in self._trees:
            memberships[items] = items[_cut(tree, self._top, threshold)]
        return memberships


def _inside(memberships: np.ndarray, edges: Edges) -> Edges:
    left, right, scores = edges
    same = memberships[left] == memberships[right]
    return left[same], right[same], scores[same]


def scores_within(memberships: np.ndarray, edges: Edges) -> np.ndarray:
    """Returns two rows: the sum of each item's scores with the rest of its cluster, and their number."""
    left, right, scores = _inside(memberships, edges)
    items = np.concatenate([left, right])
    return np.stack([np.bincount(items, weights, len(memberships)) for weights in (np.tile(scores, 2), None)])


def weakest_within(memberships: np.ndarray, edges: Edges) -> Edges:
    """Returns the lowest edge inside each cluster that has one; among equals, that of the first items."""
    left, right, scores = _inside(memberships, edges)
    lowest = np.full(len(memberships), scores.max(initial=0))
    np.minimum.at(lowest, memberships[left], scores)
    tied = np.flatnonzero(scores == lowest[memberships[left]])
    tied = tied[np.lexsort((right[tied], left[tied]))]
    chosen = tied[np.unique(memberships[left[tied]], return_index=True)[1]]
    return left[chosen], right[chosen], scores[chosen]
