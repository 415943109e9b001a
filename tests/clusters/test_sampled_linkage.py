"""Linkage by sampled means, against clusters that are known and against the means of all pairs."""

import numpy as np
import pytest
from scipy.special import logit

from pairedrl.clusters.sampled_linkage import Asked, Mentions, link_sampled
from pairedrl.clusters.sparse_linkage import first_in_group
from pairedrl.pairs.neighbours import directions

NOTHING = Asked(*np.zeros((2, 0), int), *np.zeros((2, 0)))


def planted(truth, seed=0, inside=0.5, asked=None):
    """Mentions whose vectors and scores follow `truth`. Inside an event, only some pairs score high."""
    random, size = np.random.default_rng(seed), len(truth)
    vectors = directions(random.normal(size=(truth.max() + 1, 32))[truth] + 0.4 * random.normal(size=(size, 32)))
    salt = random.integers(1 << 20, size=size)

    def logits(left, right):
        assert (left != right).all()
        if asked is not None:
            asked.append(len(left))
        is_high = (truth[left] == truth[right]) & (salt[left] * salt[right] % 1009 < inside * 1009)
        return np.where(is_high, 4.0, -3.0)

    keys = random.integers(-(1 << 62), 1 << 62, size=size)
    return Mentions(vectors.astype(np.float32), keys, logits, -1.5, NOTHING, [{}] * size, np.ones(size, bool))


@pytest.mark.parametrize("seed", range(8))
def test_planted_events_are_found_and_wholes_stay_together(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(12, size=150)
    wholes = np.unique(truth * 10 + random.integers(6, size=150), return_inverse=True)[1]
    clusters = link_sampled(planted(truth, seed, inside=1), wholes, 0.0)
    assert np.array_equal(first_in_group(clusters), first_in_group(truth))


def test_a_large_event_is_one_cluster_at_a_cost_that_is_nearly_linear():
    costs = []
    for size in 1000, 4000:
        truth, asked = np.concatenate([np.zeros(size, int), 1 + np.arange(size // 4)]), []
        clusters = link_sampled(planted(truth, inside=0.6, asked=asked), np.arange(len(truth)), 0.0)
        assert np.array_equal(first_in_group(clusters), first_in_group(truth))
        costs.append(sum(asked))
    assert costs[1] < 8 * costs[0] and costs[1] < 120 * 5000


def test_small_clusters_get_the_mean_of_all_their_pairs():
    groups = np.array([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3])
    mentions, (left, right) = planted(np.zeros(11, int)), np.triu_indices(4, 1)
    for one, other, total in zip(left, right, mentions.sums(groups, left, right)[0], strict=True):
        pairs = np.nonzero((groups[:, None] == one) & (groups == other))
        assert total == pytest.approx(mentions.chances(*pairs).sum())


@pytest.mark.parametrize("seed", range(5))
def test_a_fit_is_the_mean_with_the_cluster_outside_the_chain(seed):
    random = np.random.default_rng(seed)
    clusters = random.permutation(np.arange(60) // 6)
    wholes = np.unique(clusters * 10 + random.integers(3, size=60) * (clusters > 0), return_inverse=True)[1]
    mentions = planted(clusters, seed)
    for row, fit in enumerate(mentions.fits(clusters, wholes)):
        others = np.flatnonzero((clusters == clusters[row]) & (wholes != wholes[row]))
        if len(others):
            mean = mentions.chances(np.full_like(others, row), others).mean()
            assert fit == pytest.approx(logit(mean) - mentions.cut + 0.25 * np.log(len(others)))
        else:
            assert np.isnan(fit)


def test_facts_passes_and_earlier_decisions_outrank_a_high_score():
    mentions, each = planted(np.zeros(2, int), inside=1), np.arange(2)
    assert link_sampled(mentions, each, 0.0).tolist() == [0, 0]
    dated = [{("dates", "days"): frozenset([(day, day)])} for day in (10, 20)]
    doubted = Asked(each[:1], each[1:], np.array([0.9]), np.array([0.001]))
    for change in {"facts": dated}, {"asked": doubted}, {"is_new": np.zeros(2, bool)}:
        assert link_sampled(mentions._replace(**change), each, 0.0).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(5))
def test_where_every_pair_has_had_a_pass_the_passes_alone_decide(seed):
    random = np.random.default_rng(seed)
    believed, truth = random.integers(4, size=(2, 40))
    mentions, (left, right) = planted(believed, seed), np.triu_indices(40, 1)
    asked = Asked.of(left, right, mentions.chances(left, right), np.where(truth[left] == truth[right], 0.9, 0.001))
    clusters = link_sampled(mentions._replace(asked=asked), np.arange(40), 0.0)
    assert np.array_equal(first_in_group(clusters), first_in_group(truth))


@pytest.mark.parametrize(("own", "after", "clusters"), [(-1.6, 0.9, 1), (-0.6, 0.001, 2)])
def test_a_few_passes_between_two_chains_also_move_their_other_pairs(own, after, clusters):
    wholes, left = np.arange(40) // 20, np.arange(10)
    mentions = planted(np.zeros(40, int))._replace(logits=lambda left, right: np.full(len(left), own))
    assert link_sampled(mentions, wholes, 0.0).max() + 1 == 3 - clusters
    asked = Asked.of(left, left + 20, mentions.chances(left, left + 20), np.full(10, after))
    assert link_sampled(mentions._replace(asked=asked), wholes, 0.0).max() + 1 == clusters
