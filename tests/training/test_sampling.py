from itertools import combinations_with_replacement
from math import ceil

import numpy as np
import pytest

from pairedrl.model.segments import Segments, offsets_of
from pairedrl.training.sampling import Sampling, sample_pairs


def random_segments(random, count, clusters):
    offsets = offsets_of(random.integers(1, 4, size=count))
    kinds, places = random.integers(2, size=offsets[-1]), np.arange(offsets[-1])
    gold, spans = 2 * random.integers(1, clusters + 1, size=len(places)) + kinds, np.zeros((len(places), 5, 2))
    return Segments(
        np.zeros(count), np.arange(count), offsets, places, offsets, places, kinds, places, spans, places, gold
    )


@pytest.mark.parametrize("seed", range(10))
def test_sampling_keeps_every_link_and_the_asked_number_of_negatives(seed):
    random = np.random.default_rng(seed)
    segments, subtopics = random_segments(random, 30, 12), random.integers(2, size=30)
    groups = {"linked": set(), "unlinked": set(), "sibling": set()}
    for row, column in combinations_with_replacement(range(30), 2):
        _, i, j = segments.mention_pairs(np.array([row]), np.array([column]))
        if len(i):
            inside = "linked" if (segments.gold[i] == segments.gold[j]).any() else "unlinked"
            groups[inside if subtopics[row] == subtopics[column] else "sibling"].add((row, column))

    def sample(*settings):
        pairs = list(zip(*sample_pairs(segments, subtopics, Sampling(*settings), random), strict=True))
        assert len(set(pairs)) == len(pairs)
        return set(pairs)

    assert sample(None, 0, None) == groups["linked"] | groups["unlinked"]
    some, linked = sample(0.5, 0.25, None), len(groups["linked"])
    assert [len(some & group) for group in groups.values()] == [linked, ceil(linked / 2), ceil(linked / 4)]
    assert len(sample(1, 0, 7)) == 7


def test_a_long_document_is_sampled_without_listing_its_pairs():
    random = np.random.default_rng(0)
    rows, columns = sample_pairs(random_segments(random, 20_000, 50_000), np.zeros(20_000), Sampling(1, 0, 500), random)
    assert len(rows) == 500 and (rows <= columns).all()
