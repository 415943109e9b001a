"""Learning how a pass counts and what it is worth, from made-up pairs whose true law is known."""

import numpy as np
import pytest
from scipy.special import expit

from pairedrl.config import Combination
from pairedrl.training.combining import CAUTION, Judged, fit_combination, fit_worth


def judged(seed, own, paired, bias, count=20_000):
    random = np.random.default_rng(seed)
    evidence = random.normal(0, 2.5, (count, 2))
    linked = random.random(count) < expit(evidence @ [own, paired] + bias)
    return [Judged(evidence, 2 * linked)]


@pytest.mark.parametrize(("seed", "own", "paired"), [(0, 0.3, 0.7), (1, 0.9, 0.0), (2, 0.1, 1.2)])
def test_the_weights_are_those_that_made_the_links(seed, own, paired):
    low, high = (fit_combination(judged(seed, own, paired, bias)) for bias in (-1, 0))
    assert (low.own, low.paired) == pytest.approx((own, paired), abs=0.06)
    assert high.bias - low.bias == pytest.approx(1, abs=0.15)


def test_an_encoder_that_misleads_gets_no_weight_and_a_few_pairs_move_little():
    assert fit_combination(judged(0, 0.8, -0.5, 0)).paired == 0
    few, default = fit_combination(judged(0, 0.1, 1.2, -2, count=2)), Combination()
    assert (few.own, few.paired, few.bias) == pytest.approx((default.own, default.paired, 0), abs=CAUTION)


def test_passes_that_mostly_raise_a_chance_are_worth_more_to_unlikely_pairs():
    raising, lowering = (fit_worth(judged(0, 1, 0.3, 0), Combination(own=1, paired=0.3, bias=each)) for each in (2, -2))
    assert raising.rise < raising.fall and lowering.rise > lowering.fall
