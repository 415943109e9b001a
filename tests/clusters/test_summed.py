from itertools import combinations

import numpy as np
import pytest

from pairedrl.clusters import summed_linkage
from pairedrl.clusters.summed_linkage import Items, Known, link_summed
from pairedrl.pairs.likeness import mean_shift
from pairedrl.pairs.neighbours import LENGTH, whole_numbers
from tests.pairs.test_neighbours import clustered_vectors


def items_of(vectors, known=(), facts=None):
    left, right, *values = np.array(known, float).reshape(-1, 5).T
    known = Known(left.astype(int), right.astype(int), *values)
    return Items(vectors, np.ones(len(vectors)), known, facts or [{}] * len(vectors))


def random_items(seed, *, asked):
    """Offsets only lower a score here, so that no merge can raise a mean."""
    random = np.random.default_rng(seed)
    size = random.integers(2, 17)
    pairs = [random.choice(size, 2, replace=False) for _ in range(size)]
    known = [(*pair, -random.random() / 4, 0, 0) for pair in pairs]
    known += [(*pair[::-1], 0, random.normal() / 4, 1) for pair in pairs[::2] if asked]
    return items_of(clustered_vectors(random, size, 3, noise=0.9), known)


def mean_between(items, ones, others):
    rows = [
        values
        for left, right, *values in zip(*items.known, strict=True)
        if (left in ones and right in others) or (left in others and right in ones)
    ]
    offsets, shifts, asked = np.sum(rows, axis=0) if rows else (0, 0, 0)
    total = (items.sums[list(ones)].astype(float) @ items.sums[list(others)].T).sum() / LENGTH**2
    pairs = len(ones) * len(others)
    return (total + offsets) / pairs + mean_shift(shifts, asked, pairs)


def clusters_of(memberships):
    return {frozenset(np.flatnonzero(memberships == each).tolist()) for each in memberships}


@pytest.mark.parametrize("seed", range(25))
def test_it_gives_what_always_merging_the_best_pair_gives(seed):
    items = random_items(seed, asked=False)
    clusters = {frozenset([each]) for each in range(len(items.sizes))}
    while len(clusters) > 1:
        best = max(combinations(clusters, 2), key=lambda pair: mean_between(items, *pair))
        if mean_between(items, *best) <= 0.4:
            break
        clusters = clusters - set(best) | {best[0] | best[1]}
    assert clusters_of(link_summed(items, 0.4)) == clusters


@pytest.mark.parametrize("seed", range(25))
def test_with_paired_scores_no_two_clusters_are_left_above_the_threshold(seed):
    items = random_items(seed, asked=True)
    memberships = link_summed(items, 0.4)
    assert all(mean_between(items, *pair) <= 0.4001 for pair in combinations(clusters_of(memberships), 2))
    wholes = np.arange(len(memberships))
    rest = [set(np.flatnonzero(memberships == each)) - {item} for item, each in enumerate(memberships)]
    expected = [mean_between(items, {item}, others) if others else np.nan for item, others in enumerate(rest)]
    np.testing.assert_allclose(items.fits(memberships, wholes), expected, atol=1e-5)


def test_two_crowds_that_hide_each_other_from_their_members_still_merge():
    vectors = whole_numbers(np.array([[1, 0, 0], [0.8, 0.6, 0], [0, 0, 1]])).repeat(50, axis=0)
    assert np.bincount(link_summed(items_of(vectors), 0.7)).tolist() == [100, 50]


def test_a_paired_score_joins_what_the_vectors_would_not_and_parts_what_they_would():
    vectors = whole_numbers(np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1.0]]))
    assert link_summed(items_of(vectors), 0.5).tolist() == [0, 0, 1, 2]
    assert link_summed(items_of(vectors, [(0, 1, 0, -0.9, 1), (2, 3, 0, 0.9, 1)]), 0.5).tolist() == [0, 1, 2, 2]


def test_a_member_without_facts_cannot_bridge_two_that_contradict():
    facts = [{("dates", "year"): frozenset([year])} if year else {} for year in ("2019", None, "2023", "2019")]
    memberships = link_summed(items_of(whole_numbers(np.ones((4, 1))), facts=facts), 0.5)
    assert memberships[0] == memberships[3] != memberships[2] and len(set(memberships)) == 2


def test_the_work_for_one_large_cluster_grows_in_line_with_it(monkeypatch):
    random, compared, means = np.random.default_rng(0), [], summed_linkage._Summed.means

    def counting(clusters, cluster):
        compared[-1] += len((found := means(clusters, cluster))[0])
        return found

    monkeypatch.setattr(summed_linkage._Summed, "means", counting)
    for size in (1000, 4000):
        compared.append(0)
        vectors = random.normal(size=256) + 0.6 * random.normal(size=(size, 256))
        clusters = link_summed(items_of(whole_numbers(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))), 0.5)
        assert clusters.tolist() == [0] * size
    assert compared[1] < 6.4 * compared[0]


@pytest.mark.parametrize("seed", range(6))
def test_no_two_clusters_are_left_above_the_threshold(seed):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(3, 16))[random.integers(3, size=1200)] + 0.7 * random.normal(size=(1200, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    clusters = link_summed(items_of(whole_numbers(vectors)), 0.5)
    means = np.stack([vectors[clusters == each].mean(axis=0) for each in range(clusters.max() + 1)])
    assert np.triu(means @ means.T, 1).max() < 0.501
