"""Groups documents into running stories. A first run and a later `add` both do it in this way.

1. Each group, at first a single document, finds its nearest by their heaviest terms.
2. The learnt score judges these pairs. In each round, two groups merge if each is the other's best match, and a small
   group joins its best match if that is far larger. So a story of any size takes few rounds.
3. When no pair is left, the groups that have grown search again, since their members knew only each other.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pairedrl.config import TopicSettings
from pairedrl.text.vectors import best_of_each, distinct_pairs
from pairedrl.topics.groups import Groups
from pairedrl.topics.score import MERGE_FEATURES, StoryScore

_FAR_LARGER = 8
_HOPELESS = -3
"""A pair that scores less is forgotten. Others may pass once their groups have grown."""
_LEAST_SIMILARITY = 1e-3


def _weights(score: StoryScore, similarity: float) -> np.ndarray:
    """Twice the default `similarity` takes as much from every score as half the mean cosine would, in `cosine`."""
    weights, ratio = score.merging.copy(), max(similarity, _LEAST_SIMILARITY) / TopicSettings().similarity
    weights[MERGE_FEATURES.index("bias")] -= weights[MERGE_FEATURES.index("cosine")] * np.log(ratio)
    return weights


def _around_full_groups(
    left: np.ndarray, right: np.ndarray, sizes: np.ndarray, cap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Adds pairs among the groups that one full group turns away. They may know no other neighbour."""
    blocked = (sizes[left] + sizes[right] > cap) & (left != right)
    full = np.where(sizes[left] > sizes[right], left, right)[blocked]
    full, turned_away = np.divmod(np.unique(full * len(sizes) + (left + right)[blocked] - full), len(sizes))
    in_line = np.flatnonzero(full[:-1] == full[1:])
    return np.concatenate([left, turned_away[in_line]]), np.concatenate([right, turned_away[in_line + 1]])


def _components(left: np.ndarray, right: np.ndarray, size: int) -> np.ndarray:
    graph = sparse.csr_matrix((np.ones(len(left), bool), (left, right)), (size, size))
    return np.asarray(connected_components(graph, directed=False)[1])


def _one_round(
    pairs: np.ndarray, scores: np.ndarray, sizes: np.ndarray, is_fixed: np.ndarray, cap: float
) -> np.ndarray:
    """Returns a label for each group, which is the same for those that merge. `pairs` has a row for each score."""
    # Both ends of a pair see it at the same rank, so the best pair of all is always chosen by both.
    chosen = best_of_each(pairs.ravel(), scores.repeat(2), 1)
    choosers, best = pairs.ravel()[chosen], pairs.ravel()[chosen ^ 1]
    is_mutual = np.bincount(chosen // 2)[chosen // 2] == 2
    moves = is_mutual | ((sizes[best] >= _FAR_LARGER * sizes[choosers]) & ~is_fixed[choosers])
    labels = _components(choosers[moves], best[moves], len(sizes))
    moves &= is_mutual | (np.bincount(labels, sizes)[labels[choosers]] <= cap)
    return _components(choosers[moves], best[moves], len(sizes))


def find_stories(
    documents: Groups, score: StoryScore, settings: TopicSettings, settled: np.ndarray | None = None
) -> np.ndarray:
    """Returns for each document the first of its story.

    `settled` has the number of the topic that each document is in already, or -1. Such topics take in other documents,
    but they neither split nor merge.
    """
    weights, cap, everyone = _weights(score, settings.similarity), settings.max_documents or np.inf, len(documents)
    settled = np.full(everyone, -1) if settled is None else settled
    groups, stories = documents.merged(np.where(settled < 0, np.arange(everyone), everyone + settled))
    is_fixed = np.bincount(stories, settled >= 0) > 0
    has_grown = ~is_fixed
    while has_grown.any():
        left, right = groups.neighbours(np.flatnonzero(has_grown))
        pairs, scores, has_grown = np.empty((0, 2), np.int64), np.empty(0), np.zeros(len(groups), bool)
        while True:
            sizes = groups.traits.documents
            left, right = _around_full_groups(left, right, sizes, cap)
            allowed = (left != right) & (sizes[left] + sizes[right] <= cap) & ~(is_fixed[left] & is_fixed[right])
            left, right = distinct_pairs(left[allowed], right[allowed], len(groups))
            pairs = np.concatenate([pairs, np.column_stack([left, right])])
            scores = np.append(scores, (groups.features(left, right) * weights).sum(axis=1))
            pairs, scores = pairs[scores > _HOPELESS], scores[scores > _HOPELESS]
            if not (scores > 0).any():
                break
            groups, numbers = groups.merged(_one_round(pairs[scores > 0], scores[scores > 0], sizes, is_fixed, cap))
            is_new, stories, pairs = np.bincount(numbers) > 1, numbers[stories], numbers[pairs]
            is_fixed, has_grown = np.bincount(numbers, is_fixed) > 0, is_new | (np.bincount(numbers, has_grown) > 0)
            is_stale = is_new[pairs].any(axis=1)
            (left, right), pairs, scores = pairs[is_stale].T, pairs[~is_stale], scores[~is_stale]
    return np.asarray(np.unique(stories, return_index=True)[1][stories])
