"""Linkage, neighbours and topics when most pairs are never compared, each against a plain dense version."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from pairedrl.clusters.linkage import components, link
from pairedrl.clusters.sparse_linkage import link_sparse
from pairedrl.pairs.nearest import nearest_pairs, still_in_doubt, supporting_pairs
from pairedrl.text.vectors import nearest, postings, tf_idf, unit_rows
from tests.clusters.test_linkage import smallest_member


def best_pair_first(matrix, threshold):
    """NaN is an unscored pair."""
    clusters = [[item] for item in range(len(matrix))]
    while True:
        blocks = {
            pair: matrix[np.ix_(*(clusters[at] for at in pair))] for pair in combinations(range(len(clusters)), 2)
        }
        means = {pair: np.nanmean(block) for pair, block in blocks.items() if not np.isnan(block).all()}
        if max(means.values(), default=-1) <= threshold:
            return [next(min(each) for each in clusters if item in each) for item in range(len(matrix))]
        one, other = max(means, key=means.get)
        clusters[one] += clusters.pop(other)


@pytest.mark.parametrize("seed", range(40))
def test_linkage_leaves_unscored_pairs_out_of_the_mean(seed):
    random = np.random.default_rng(seed)
    size, threshold = int(random.integers(1, 25)), random.uniform(0.1, 0.8)
    left, right = np.triu_indices(size, 1)
    kept = random.permutation(np.flatnonzero(random.random(len(left)) < random.choice([0.1, 0.3, 0.7, 1])))
    left, right, scores = left[kept], right[kept], random.random(len(kept))
    matrix = np.full((size, size), np.nan)
    matrix[left, right] = matrix[right, left] = scores
    expected = best_pair_first(matrix, threshold)
    assert link_sparse(size, left, right, scores, threshold).tolist() == expected
    assert link(size, (left, right, scores), threshold, 1).tolist() == expected
    pieces = [(left[start::3], right[start::3], scores[start::3]) for start in range(3)]
    whole = components(size, [(left, right, scores)], threshold)
    assert (smallest_member(components(size, pieces, threshold)) == smallest_member(whole)).all()


def test_sparse_ties_do_not_depend_on_the_order_of_the_scores():
    random = np.random.default_rng(0)
    left, right = (each[::3] for each in np.triu_indices(40, 1))
    scores = random.integers(0, 3, len(left)) * 5000
    orders = (random.permutation(len(left)) for _ in range(5))
    assert len({tuple(link_sparse(40, left[each], right[each], scores[each], 6000)) for each in orders}) == 1


@pytest.mark.parametrize("sizes", [(60, 60), (300, 12)])
@pytest.mark.parametrize("seed", range(5))
def test_one_false_edge_does_not_join_two_large_clusters(sizes, seed):
    random, truth = np.random.default_rng(seed), np.repeat([0, sizes[0]], sizes)
    items, false_edge = np.arange(len(truth)), (int(random.integers(sizes[0])), len(truth) - 1)
    pairs = {(one, other) for one in items for other in items[one : one + 4] if truth[one] == truth[other]}
    first = tuple(np.array([*pairs, false_edge]).T)

    def cluster(left, right):
        left, right = left[left != right], right[left != right]
        scores = np.where(truth[left] == truth[right], random.uniform(0.85, 1, len(left)), 0.05)
        scores[(left == false_edge[0]) & (right == false_edge[1])] = 0.84
        return link(len(truth), (left, right, scores), 0.5, 1)

    unsupported = cluster(*first)
    assert len(set(unsupported)) == 1
    sample = supporting_pairs(unsupported, items, first, 4)
    assert len(sample[0]) <= 4 * len(items) and not set(zip(*sample, strict=True)) & {*pairs, false_edge}
    assert (cluster(*np.concatenate([first, sample], axis=1)) == truth).all()


def test_further_rounds_part_a_long_chain_of_clusters():
    truth, items = np.arange(4000) // 20 * 20, np.arange(4000)
    pairs = [(one, one + step) for one in items for step in (1, 2, 3) if one + step < truth[one] + 20]
    scored = np.array([*pairs, *((start - 1, start) for start in range(20, 4000, 20))]).T
    labels, doubtful, found = np.zeros(4000, int), items, []
    for _ in range(3):
        scored = np.concatenate([scored, supporting_pairs(labels[doubtful], doubtful, scored, 4)], axis=1)
        left, right = scored[:, (scored[0] != scored[1]) & (labels[scored[0]] == labels[scored[1]])]
        scores = np.where(truth[left] == truth[right], 0.9, np.where(right == left + 1, 0.84, 0.05))
        earlier, labels = labels, link(4000, (left, right, scores), 0.5, 1)
        doubtful = np.flatnonzero(still_in_doubt(labels, earlier))
        found.append(len(set(labels)))
    assert found[0] < 180 and (labels == truth).all()


def random_vectors(random, rows, terms=40):
    return unit_rows(sparse.csr_matrix(random.random((rows, terms)) * (random.random((rows, terms)) < 0.3)))


@pytest.mark.parametrize("seed", range(10))
def test_the_search_finds_the_highest_cosines(seed):
    vectors = random_vectors(np.random.default_rng(seed), 80)
    queries, found = nearest(vectors, postings(vectors), 5)
    expected = np.argsort(-(vectors @ vectors.T).toarray(), axis=1)[:, :5]
    assert [set(found[queries == row]) for row in range(80)] == [set(row) for row in expected]


def test_the_search_is_the_same_in_blocks_and_finds_no_row_without_a_shared_term(monkeypatch):
    """Each vector comes five times, so the cut falls among equals. The last has no term."""
    vectors = sparse.vstack([*[random_vectors(np.random.default_rng(0), 30)] * 5, sparse.csr_matrix((1, 40))], "csr")
    queries, found = nearest(vectors, postings(vectors), 3)
    assert np.bincount(queries).tolist() == [3] * 150 and (queries % 30 == found % 30).all()
    monkeypatch.setattr("pairedrl.text.vectors._BLOCK_PRODUCTS", 1000)
    assert np.array_equal(nearest(vectors, postings(vectors), 3), (queries, found))


def test_neighbours_come_from_the_same_story_when_sentences_alone_cannot_tell():
    sentences = tf_idf(np.array([1, 2, 1, 2, 1, 3, 1, 4, 9, 8]), np.arange(0, 11, 2))
    documents = tf_idf(np.array([1, 5, 1, 6, 1, 5, 1, 6]), np.arange(0, 9, 2))
    left, right = nearest_pairs(sentences, documents, np.array([0, 1, 2, 3, 3]), 1)
    assert {pair for pair in zip(left, right, strict=True) if pair[0] != pair[1]} == {(0, 2), (1, 3), (3, 4)}
    assert (left == right).sum() == 5
