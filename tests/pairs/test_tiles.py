from itertools import combinations_with_replacement
from math import ceil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.model.segment import Segment, SegmentPair
from pairedrl.pairs.tiles import plan_tiles
from pairedrl.training.sampling import Sampling, sample_pairs


@given(st.lists(st.integers(0, 40), max_size=8), st.integers(1, 300))
def test_tiles_hold_each_pair_of_each_topic_once(sizes, tile_size):
    tiles = plan_tiles(sizes, tile_size)
    ends = np.cumsum([0, *sizes])
    expected = [
        pair
        for start, size in zip(ends, sizes, strict=False)
        for pair in combinations_with_replacement(range(start, start + size), 2)
    ]
    assert sorted(pair for tile in tiles for block in tile for pair in block.pairs()) == expected
    for tile in tiles:
        assert 0 < sum(block.size for block in tile) == sum(len(list(block.pairs())) for block in tile) <= tile_size


def random_segments(random, count, clusters):
    segments = []
    for index in range(count):
        size = random.integers(1, 4)
        kinds, places = random.integers(2, size=size), np.arange(size)
        labels = 2 * random.integers(clusters, size=size) + kinds
        spans = np.zeros((size, 5, 2))
        segments.append(Segment("d", index, places, places, kinds, places + 4 * index, spans, labels, places))
    return segments


@pytest.mark.parametrize("seed", range(10))
def test_sampling_keeps_every_link_and_the_asked_number_of_negatives(seed):
    random = np.random.default_rng(seed)
    segments, subtopics = random_segments(random, 30, 12), random.integers(2, size=30)
    groups = {"linked": set(), "unlinked": set(), "sibling": set()}
    for row, column in combinations_with_replacement(range(30), 2):
        left, right, i, j = SegmentPair(segments[row], segments[column]).oriented()
        if len(i):
            inside = "linked" if (left.labels[i] == right.labels[j]).any() else "unlinked"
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
