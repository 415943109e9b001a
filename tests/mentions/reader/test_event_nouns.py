"""A noun that is both an event and an entity becomes one mention."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.mentions.reader.chains import Chains
from pairedrl.mentions.reader.event_nouns import fold_into_events
from pairedrl.model.reader_arrays import Anchored
from pairedrl.vocabulary import KINDS

EVENT, ENTITY = map(KINDS.index, ("event", "entity"))


def fold(rows):
    """Each row is a word, a kind, an antecedent and whether it is a pronoun."""
    words, kinds, antecedents, pronouns = np.array(rows, int).reshape(-1, 4).T
    firsts = np.arange(len(rows))
    for row in np.flatnonzero(antecedents >= 0):
        firsts[row] = firsts[antecedents[row]]
    scores = np.where(antecedents < 0, np.nan, 0.9).astype(np.float32)
    missed = np.where(antecedents < 0, np.arange(len(rows)) - 1, -1)
    chains = Chains(firsts, antecedents, scores, missed, np.where(missed < 0, 0, 0.1))
    return fold_into_events(Anchored(words, kinds), chains, pronouns.astype(bool))


def test_pronouns_follow_the_noun_into_its_event_and_other_entities_stay_together():
    attack = [(1, EVENT, -1, False), (1, ENTITY, -1, False)]
    it, its, matter, affair = (5, ENTITY, 1, True), (7, ENTITY, 2, True), (9, ENTITY, 3, False), (12, ENTITY, 1, False)
    kept, anchored, chains = fold([*attack, it, its, matter, affair])
    assert kept.tolist() == [0, 2, 3, 4, 5]
    assert anchored.kinds.tolist() == [EVENT] * 3 + [ENTITY] * 2
    assert chains.firsts.tolist() == [0, 0, 0, 3, 3]


@given(
    st.lists(st.sampled_from(["event", "entity", "pronoun", "both"]), max_size=20), st.randoms(use_true_random=False)
)
def test_each_word_keeps_one_mention_in_a_chain_of_one_kind(sorts, random):
    rows = []
    for word, sort in enumerate(sorts):
        for kind in {"event": [EVENT], "both": [EVENT, ENTITY]}.get(sort, [ENTITY]):
            earlier = [number for number, row in enumerate(rows) if row[1] == kind]
            rows.append((word, kind, random.choice([-1, *earlier]), sort == "pronoun"))
    _, (words, kinds), (firsts, antecedents, scores, missed, _) = fold(rows)
    assert (missed < words).all() and np.array_equal(kinds[missed[missed >= 0]], kinds[missed >= 0])
    assert words.tolist() == list(range(len(sorts)))
    assert np.array_equal(kinds[firsts], kinds) and np.array_equal(firsts[firsts], firsts)
    assert (antecedents < words).all() and np.array_equal(antecedents < 0, np.isnan(scores))
    assert np.array_equal(antecedents < 0, firsts == words)
