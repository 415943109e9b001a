import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering

from pairedrl.clusters.linkage import Dendrogram, link, scores_within, weakest_within


def smallest_member(labels):
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first[inverse]


@pytest.mark.parametrize("seed", range(60))
def test_equals_scikit_learn_average_linkage(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(2, 70))
    # High powers leave few strong edges, and so many components.
    upper = np.triu(random.random((size, size)) ** random.choice([1, 4, 40]), 1)
    matrix = upper + upper.T + np.eye(size)
    left, right = np.triu_indices(size, 1)
    order, flip = random.permutation(len(left)), random.random(len(left)) < 0.5
    left, right = np.where(flip, right, left)[order], np.where(flip, left, right)[order]
    from_the_floor = Dendrogram(size, left, right, matrix[left, right], floor=0.05)
    for threshold in random.uniform(0.05, 0.95, 4):
        reference = AgglomerativeClustering(
            None, metric="precomputed", linkage="average", distance_threshold=1 - threshold
        )
        expected = smallest_member(reference.fit_predict(1 - matrix))
        assert (Dendrogram(size, left, right, matrix[left, right], threshold).cut(threshold) == expected).all()
        assert (link(size, (left, right, matrix[left, right]), threshold, 1) == expected).all()
        assert (from_the_floor.cut(threshold) == expected).all()


CHAIN = np.array([0, 1, 0]), np.array([1, 2, 2])


def test_low_scores_inside_a_component_count():
    assert Dendrogram(3, *CHAIN, np.array([0.9, 0.8, 0.0]), 0.5).cut(0.5).tolist() == [0, 0, 2]


def test_a_mean_exactly_at_the_threshold_does_not_merge():
    dendrogram = Dendrogram(3, *CHAIN, np.array([9000.0, 7000.0, 3000.0]), 4000)
    assert dendrogram.cut(5000).tolist() == [0, 0, 2]
    assert dendrogram.cut(4999).tolist() == [0, 0, 0]


def test_ties_do_not_depend_on_the_order_of_the_scores():
    random = np.random.default_rng(0)
    left, right = np.triu_indices(30, 1)
    scores = random.integers(0, 3, len(left)) / 2
    orders = (random.permutation(len(left)) for _ in range(5))
    assert len({tuple(Dendrogram(30, left[each], right[each], scores[each], 0.6).cut(0.6)) for each in orders}) == 1


def test_only_scores_with_the_rest_of_the_cluster_are_summed():
    edges = (*CHAIN, np.array([9, 7, 5]))
    assert scores_within(np.zeros(3, int), edges).tolist() == [[14, 16, 12], [2, 2, 2]]
    assert scores_within(np.array([0, 0, 2]), edges).tolist() == [[9, 9, 0], [1, 1, 0]]


@pytest.mark.parametrize("seed", range(20))
def test_the_weakest_edges_are_those_of_a_plain_search(seed):
    random = np.random.default_rng(seed)
    labels, (left, right) = smallest_member(random.integers(5, size=14)), np.triu_indices(14, 1)
    scored = random.permutation(len(left))[: random.integers(len(left))]
    edges = left[scored], right[scored], random.integers(4, size=len(scored)).astype(np.uint16)
    inside = [(score, i, j) for i, j, score in zip(*edges, strict=True) if labels[i] == labels[j]]
    expected = {min(each for each in inside if labels[each[1]] == labels[i]) for _, i, _ in inside}
    assert sorted((score, i, j) for i, j, score in zip(*weakest_within(labels, edges), strict=True)) == sorted(expected)
