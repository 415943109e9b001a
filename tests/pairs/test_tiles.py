from itertools import combinations_with_replacement

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.pairs.candidates import Candidates
from pairedrl.pairs.tiles import plan_tiles


@given(
    st.lists(st.integers(1, 40), max_size=8), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=400)
)
def test_tiles_hold_each_listed_pair_and_each_pair_of_a_whole_topic_once(sizes, listed):
    ends, rows = np.cumsum([0, *sizes]), 10 + 2 * np.arange(sum(sizes))
    whole = [
        pair
        for start, size in zip(ends, sizes, strict=False)
        for pair in combinations_with_replacement(rows[start : start + size], 2)
    ]
    candidates = Candidates(*np.array(listed, int).reshape(-1, 2).T, rows, np.array(sizes, int))
    tiles = plan_tiles({"p": candidates.pairs})
    found = [pair for tile in tiles for pair in zip(*candidates.rows(np.array(tile.pairs)), strict=True)]
    assert found == listed + whole and all(tile.pairs for tile in tiles)


def test_a_larger_round_has_more_tiles_and_larger_ones_up_to_a_limit():
    plans = [plan_tiles({"p": 10**power}) for power in (4, 6, 8, 10)]
    counts, sizes = [len(each) for each in plans], [max(len(tile.pairs) for tile in each) for each in plans]
    assert counts == sorted(set(counts)) and sizes == sorted(set(sizes)) and sizes[-1] <= 65_536
