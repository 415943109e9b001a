"""Candidates, and the chains that are built from their scores."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.mentions.reader.chains import Clues, build_chains
from pairedrl.mentions.reader.inputs import traits_of
from pairedrl.mentions.reader.speakers import speakers_of
from pairedrl.model import candidates
from pairedrl.model.candidates import CANDIDATES, earlier_mentions, pair_features, worth_linking
from pairedrl.model.reader import PAIR_FEATURES, Pairs
from pairedrl.model.reader_arrays import INITIALS, OPENS, WORD, Anchored
from tests.mentions.reader.texts import layout_of


def candidates_of(text, kinds=None):
    """Every word that is no sign is an anchor."""
    layout = layout_of(text)
    anchors = np.flatnonzero([form.isalnum() for form in layout.forms])
    traits, kinds = traits_of(layout), np.zeros(len(anchors), int) if kinds is None else kinds(len(anchors))
    earlier = earlier_mentions(traits, Anchored(anchors, kinds))
    return SimpleNamespace(layout=layout, anchors=anchors, traits=traits[anchors], earlier=earlier)


def test_a_name_far_back_stays_a_candidate_by_its_surname_its_first_word_and_its_initials():
    filler = "Then rain fell. " * 60
    found = candidates_of(
        f"{filler}So said Ann Bell of the Water Safety Board, and Halvard Shipping. {filler}Bell, WSB, Halvard."
    )
    words = [found.layout.forms[at] for at in found.anchors]
    for mention, wanted in zip((-3, -2, -1), ("Bell", "Board", "Shipping"), strict=True):
        far = {words[each] for each in found.earlier[mention] if 0 <= each < len(words) - 100}
        assert wanted in far and "said" not in far


@given(
    st.lists(st.sampled_from(["Ames", "AB", "Bell", "he", "of", '"', ".", "-", "rain"]), max_size=200),
    st.integers(0, 9),
)
def test_candidates_are_earlier_distinct_of_one_kind_and_bounded(words, seed):
    kinds = np.random.default_rng(seed).integers(2, size=200)
    found = candidates_of(" ".join(words), lambda count: kinds[:count])
    assert found.earlier.shape[1] == CANDIDATES
    pairs = Pairs.of([found.traits], [found.earlier])
    earlier, later = pairs.earlier.numpy(), pairs.later.numpy()
    features = pair_features(pairs.traits[earlier], pairs.traits[later]).numpy()
    assert (earlier < later).all() and (kinds[earlier] == kinds[later]).all()
    assert len(set(zip(earlier, later, strict=True))) == len(later)
    assert (np.diff(features) > 0).all() and features.max(initial=0) < PAIR_FEATURES


@pytest.mark.parametrize("seed", range(5))
def test_candidates_are_those_that_a_plain_loop_lists(seed):
    random, names = np.random.default_rng(seed), ["Ames", "AB", "Bell", "Ann", "he", "of", ".", *map(str, range(60))]
    kinds = (random.random(400) < 0.7).astype(int)
    found = candidates_of(" ".join(random.choice(names, 400)), lambda count: kinds[:count])
    keys = [set(row) - {0} for row in found.traits[:, [WORD, INITIALS, OPENS]].tolist()]
    for mention, row in enumerate(found.earlier.tolist()):
        before = [each for each in range(mention) if kinds[each] == kinds[mention]]
        namesakes = ([each for each in before if key in keys[each]][-4:] for key in keys[mention])
        expected = sorted(set(before[:12] + before[-56:]).union(*namesakes))
        assert row == expected + [-1] * (CANDIDATES - len(expected))


def chains_of(logits, anchors=None, threshold=0.5, clues=None):
    """`logits` is [later, earlier, 2]."""
    count = len(logits)
    earlier = np.where(np.tri(count, k=-1, dtype=bool), np.arange(count), -1)
    anchors = np.arange(count) if anchors is None else np.array(anchors)
    clues = clues or Clues(np.full(count, -1), np.full(count, -1))
    return build_chains(earlier, np.asarray(logits, np.float32), anchors, np.full(count, threshold), clues)


@given(st.lists(st.integers(0, 5), max_size=40))
def test_sure_scores_give_the_true_chains(clusters):
    same = np.equal.outer(clusters, clusters)
    firsts, antecedents, scores, *_ = chains_of(np.where(same, 8, -8)[..., None].repeat(2, 2))
    assert firsts.tolist() == [clusters.index(each) for each in clusters]
    linked = antecedents >= 0
    assert np.array_equal(linked, firsts != np.arange(len(clusters))) and np.array_equal(linked, ~np.isnan(scores))
    assert np.array_equal(firsts[antecedents[linked]], firsts[linked]) and (scores[linked] > 0.99).all()


@given(st.integers(0, 99), st.floats(0, 1))
def test_any_scores_give_chains_above_the_threshold_without_two_mentions_of_one_anchor(seed, threshold):
    random = np.random.default_rng(seed)
    anchors = np.sort(random.integers(15, size=25))
    firsts, _, scores, missed, missed_scores = chains_of(random.normal(0, 3, (25, 25, 2)), anchors, threshold)
    assert np.array_equal(firsts[firsts], firsts) and not (scores < threshold - 1e-6).any()
    assert np.isnan(scores[missed >= 0]).all() and (missed_scores <= threshold + 1e-6).all()
    assert len(set(zip(firsts, anchors, strict=True))) == 25


def test_one_likely_antecedent_does_not_outweigh_the_rest_of_its_chain():
    logits = np.full((5, 5, 2), 8.0)
    logits[4, :4] = [[-8, -8]] * 3 + [[0.5, 0.5]]
    assert chains_of(logits).firsts.tolist() == [0, 0, 0, 0, 4]
    logits[4, :3, 1] = 0.5
    assert chains_of(logits).firsts.tolist() == [0] * 5


def clues_in(text, words, bearers):
    layout, anchors = layout_of(text), [-1]
    for word in words.split():
        anchors.append(layout.forms.index(word, anchors[-1] + 1))
    return Clues(np.array(bearers), speakers_of(layout, np.array(anchors[1:]), ["person"] * len(bearers)))


def nearest_is_likeliest(count):
    logits = np.full((count, count, 2), 8.0)
    logits[..., 0] += 3 * np.arange(count)
    return logits


@given(st.integers(0, 99))
def test_whatever_the_scores_a_chain_holds_all_names_of_one_bearer_and_none_of_another(seed):
    random = np.random.default_rng(seed)
    bearers = random.integers(-4, 4, size=25).clip(min=-1)
    firsts = chains_of(random.normal(0, 5, (25, 25, 2)), clues=Clues(bearers, np.full(25, -1))).firsts
    bearers, firsts = bearers[bearers >= 0], firsts[bearers >= 0]
    assert np.array_equal(np.equal.outer(firsts, firsts), np.equal.outer(bearers, bearers))


@pytest.mark.parametrize(
    ("attribution", "words", "expected"),
    [
        ("said Tom Cole", "Cole", [0, 0, 2, 2, 2]),
        ("Tom Cole told us", "Cole", [0, 0, 2, 2, 2]),
        ("said Ann Bell", "Bell", [0] * 5),
        ("mocked Tom Cole", "Cole", [0, 0, 0, 0, 4]),
        ("said Tom Cole's aide", "Cole", [0, 0, 0, 0, 4]),
    ],
)
def test_the_i_of_a_quotation_goes_with_the_speaker_named_after_it(attribution, words, expected):
    text = f'Ann Bell said she lost. "I won by my luck," {attribution}.'
    clues = clues_in(text, f"Bell she I my {words}", [0, -1, -1, -1, int(words == "Cole")])
    firsts, antecedents, *_ = chains_of(nearest_is_likeliest(5), clues=clues)
    assert firsts.tolist() == expected and (antecedents < np.arange(5)).all()


def test_a_name_that_is_used_again_brings_its_description_along():
    """The mentions are "Ann Bell", "the senator" and "Bell"."""
    logits = np.full((3, 3, 2), -8.0)
    logits[2, 1] = 8
    assert chains_of(logits, clues=Clues(np.array([0, -1, 0]), np.full(3, -1))).firsts.tolist() == [0, 0, 0]


@pytest.mark.parametrize("seed", range(3))
def test_the_link_head_reads_the_last_and_the_likest_candidates_and_all_of_a_pronouns(seed, monkeypatch):
    monkeypatch.setattr(candidates, "_MENTIONS_AT_ONCE", 70)
    random = np.random.default_rng(seed)
    earlier = candidates_of(" ".join(map(str, random.integers(90, size=200)))).earlier
    vectors, is_pronoun = random.normal(size=(200, 8)).astype(np.float32), random.random(200) < 0.1
    for mention, (row, kept) in enumerate(zip(earlier, worth_linking(earlier, vectors, is_pronoun), strict=True)):
        listed = row[row >= 0].tolist()
        likest = sorted(listed[:-4], key=lambda each: -vectors[each] @ vectors[mention])[:16]
        assert set(row[kept]) == set(listed if is_pronoun[mention] else listed[-4:] + likest)
