import numpy as np
import pytest

from pairedrl.pairs.neighbours import LENGTH, dots, neighbours, whole_numbers


def clustered_vectors(random, size, centres, width=32, noise=0.5):
    vectors = random.normal(size=(centres, width))[random.integers(centres, size=size)]
    vectors += noise * random.normal(size=vectors.shape)
    return whole_numbers(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def pairs_of(found):
    return set(zip(*(side.tolist() for side in found), strict=True))


@pytest.mark.parametrize("seed", range(10))
def test_each_row_gets_its_nearest_in_other_groups(seed):
    random = np.random.default_rng(seed)
    size, count = random.integers(0, 40), random.integers(1, 12)
    vectors, groups = clustered_vectors(random, size, 5), random.integers(1 + seed % 4, size=size)
    exact = vectors.astype(np.int64) @ vectors.astype(np.int64).T
    expected = {
        (min(row, other), max(row, other))
        for row in range(size)
        for other in sorted(np.flatnonzero(groups != groups[row]), key=lambda each: -exact[row, each])[:count]
    }
    left, right = neighbours(vectors, groups, count)
    assert pairs_of((left, right)) == expected and len(left) == len(expected)
    assert np.array_equal(dots(vectors, left, right) * LENGTH**2, exact[left, right])


def test_the_index_finds_nearly_the_same_and_always_the_same():
    random = np.random.default_rng(0)
    vectors, groups = clustered_vectors(random, 2000, 60), np.arange(2000) // 20
    exact, found, again = (pairs_of(neighbours(vectors, groups, 8, limit)) for limit in (2000, 0, 0))
    assert found == again and len(found & exact) > 0.95 * len(exact)
    assert all(groups[one] != groups[other] for one, other in found)


def test_the_index_looks_past_a_crowd_of_the_rows_own_group():
    random, groups = np.random.default_rng(0), np.arange(600) // 100
    vectors = random.normal(size=(6, 32))[groups] + random.normal(size=(600, 32)) / 2
    left, right = neighbours(whole_numbers(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)), groups, 8, 0)
    assert np.bincount(np.append(left, right), minlength=600).min() >= 4


def test_an_index_with_fewer_rows_than_are_asked_for_gives_them_all():
    vectors = clustered_vectors(np.random.default_rng(0), 4, 2)
    assert pairs_of(neighbours(vectors, np.array([0, 0, 1, 1]), 16, 0)) == {(0, 2), (0, 3), (1, 2), (1, 3)}


def test_among_many_rows_those_that_ask_get_their_very_nearest():
    vectors, groups = clustered_vectors(np.random.default_rng(0), 1003, 30), np.arange(1003) % 40
    asking, exact = np.arange(0, 1003, 17), vectors.astype(np.int64) @ vectors.astype(np.int64).T
    exact[groups[:, None] == groups] = -(LENGTH**2)
    expected = {(min(row, other), max(row, other)) for row in asking for other in np.argsort(-exact[row])[:5]}
    assert pairs_of(neighbours(vectors, groups, 5, asking=asking)) == expected
