"""The parser of names, the words by which two names are equal, and the forms of a name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.names.forms import form_of, listed_under, sought_under
from pairedrl.names.name import name_from, plain_type
from pairedrl.names.parsing import name_in


@pytest.mark.parametrize(
    ("text", "type", "found", "key"),
    [
        ("US President Barack Obama’s", "person", "person", "barack obama"),
        ("the Republican nominee George W. Bush", "person", "person", "george w bush"),
        ("Republican Bob Corker", "person", "person", "bob corker"),
        ("Toronto Star Sports Columnist Cathal Kelly", "person", "person", "cathal kelly"),
        ("Ariel Sharon", "person", "person", "ariel sharon"),
        ("Mr.Rakesh Jhunjhunwala", "person", "person", "rakesh jhunjhunwala"),
        ("Harold Ford, Jr.", "person", "person", "harold ford jr"),
        ("Miklo\u0301s NE\u0301meth", "person", "person", "miklos nemeth"),
        ("Ban Ki-moon", "person", "person", "ban ki moon"),
        ("Pope Francis", "person", "person", "pope francis"),
        ("Prime Minister-elect Abbott", "person", "person", "abbott"),
        ("Astronaut Wakata", "person", "person", "wakata"),
        ("Mr van Gaal", "person", "person", "van gaal"),
        ("the U.S.", "organization", "place", "united states"),
        ("Britain", None, "place", "united kingdom"),
        ("search giant Google", "organization", "organization", "google"),
        ("The BBC", "organization", "organization", "bbc"),
        ("Lena Voss", None, "person", "lena voss"),
        ("Halvex", None, "other", "halvex"),
    ],
)
def test_a_mention_gives_its_name(text, type, found, key):
    name = name_in(text, type)
    assert (name.type, name.key) == (found, key)


@pytest.mark.parametrize(
    ("text", "type"),
    [
        *((text, "person") for text in ("The President", "a Wisconsin Republican", "She", "Senate Democrats")),
        *((text, "organization") for text in ("Police", "Us", "AP reporters")),
        ("Defensive Tackle", "person"),
        ("southern Iraq", "place"),
        ("Friday", "time"),
    ],
)
def test_a_description_gives_none(text, type):
    assert name_in(text, type) is None


@pytest.mark.parametrize(
    ("one", "other", "type"),
    [
        ("Norvik Foods Co.", "the NORVIK FOODS", "organization"),
        ("Ames & Bell, Inc.", "Ames and Bell", "organization"),
        ("Norvik®", "Norvik", "organization"),
        ("F.B.I.", "FBI", "organization"),
        ("Conn.", "Connecticut", "place"),
        ("Russian Federation", "Russia", "place"),
        ("Seán O’Neill", "Sean O'Neill", "person"),
    ],
)
def test_two_ways_to_write_a_name_have_the_same_words(one, other, type):
    assert name_from(one, type).words == name_from(other, type).words


@pytest.mark.parametrize(
    ("short", "long", "type", "shape", "changes"),
    [
        ("Joe Voss", "Joseph R. Voss", "person", "inside", {"nickname"}),
        ("Voss", "Ida Voss Jr.", "person", "last", set()),
        ("Fuad Siniora", "Fouad Siniora", "person", "whole", {"spelling"}),
        ("WSB", "Water Safety Board", "organization", "initials", set()),
        ("Justice Department", "Department of Justice", "organization", "order", set()),
        ("Norvik", "Norvik Foods", "organization", "first", set()),
    ],
)
def test_a_form_is_described_and_finds_its_name(short, long, type, shape, changes):
    short, long = name_from(short, type), name_from(long, type)
    assert form_of(short, long)[:2] == (shape, changes)
    assert listed_under(long).intersection(sought_under(short))


def test_the_types_of_corpora_are_understood():
    types = "HUMAN_PART_PER", "ORG", "GPE", "TIME_DATE", "HUMAN_PART_VEH", "PERCENT", None
    assert list(map(plain_type, types)) == ["person", "organization", "place", "time", "other", "other", None]


PIECES = ["Jo", "AMES", "the", "of", "Jr", "van", "U.S.", "Inc", "'s", "King", *".,-&(É\u0301中7  \n"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
TYPES = st.sampled_from([None, "person", "organization", "place"])


@given(TEXTS, TYPES, TEXTS)
def test_any_text_gives_a_name_that_finds_itself_or_none(text, type, other):
    for name in filter(None, [name_in(text, type), name_from(text, type or "other")]):
        assert name.key and name.shown and form_of(name, name).shape == "same"
        assert set(sought_under(name)) <= listed_under(name)
        if (second := name_from(other, name.type)) and (form := form_of(name, second)):
            assert set(form.extra) <= set(second.words)
