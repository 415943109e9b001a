import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.clusters.apart import contradiction, facts_of, together
from pairedrl.clusters.blend import _without_rare_names
from pairedrl.config import BlendSettings

RULES = BlendSettings().apart


def stated(text, type):
    return facts_of(text, "event" if type == "event" else "entity", type, RULES)


@pytest.mark.parametrize(
    "one, other, type, rule",
    [
        ("Boeing 737", "the Boeing 737 Max 8", "other", None),
        ("Some 500", "Nearly 600", "other", None),
        ("March 5", "March 05", "time", None),
        ("the Boeing 777", "the Boeing 787", "other", "numbers"),
        ("A350", "the Airbus A380", "other", "numbers"),
        ("the A380", "Airbus A380s", "other", None),
        ("four people", "5 people", "person", None),
        ("3 March 2019", "21 October 2023", "time", "dates"),
        ("on Friday", "Saturday morning", None, "dates"),
        ("Sept. 11th", "11 September 2001", "time", None),
        ("Friday", "March 3", "time", None),
        ("Theresa May", "June", "time", None),
        ("revoked", "restored", "event", "opposites"),
        ("rose", "a drop", "event", "opposites"),
        ("revoked", "suspension", "event", None),
        ("opened", "released", "event", None),
    ],
)
def test_a_rule_parts_only_what_cannot_be_one(one, other, type, rule):
    facts = stated(one, type), stated(other, type)
    assert contradiction(*facts) == contradiction(*facts[::-1]) == rule


def test_a_cluster_that_holds_two_dates_accepts_either():
    both = together([stated("Friday", "time"), stated("Saturday", "time")])
    assert not contradiction(both, stated("Saturday", "time"))
    assert contradiction(both, stated("Monday", "time")) == "dates"


def test_a_rule_can_be_switched_off():
    assert facts_of("Friday", "entity", None, ("dates",)) and not facts_of("Friday", "entity", None, ("names",))


@given(st.text("aA1 .-'\n²İ\u200b", min_size=1) | st.text(min_size=1), st.sampled_from(["event", "person", None]))
def test_nothing_contradicts_itself(text, type):
    assert contradiction(stated(text, type), stated(text, type)) is None


def test_named_chains_leave_only_a_large_cluster_of_which_they_are_a_small_part():
    clusters, is_named = np.array([0] * 50 + [1] * 10), np.isin(np.arange(60), [0, 50])
    assert _without_rare_names(clusters, np.arange(60), is_named).tolist() == [1] + [0] * 49 + [2] * 10
