import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.clusters.entities.names import are_two_people, may_be_one_person, name_of, plain_type


@pytest.mark.parametrize(
    ("text", "type", "sort", "key"),
    [
        ("US President Barack Obama’s", "person", "person", "barack obama"),
        ("the Republican nominee George W. Bush", "person", "person", "george w bush"),
        ("Republican Bob Corker", "person", "person", "bob corker"),
        ("Toronto Star Sports Columnist Cathal Kelly", "person", "person", "cathal kelly"),
        ("Ariel Sharon", "person", "person", "ariel sharon"),
        ("Mr.Rakesh Jhunjhunwala", "person", "person", "rakesh jhunjhunwala"),
        ("Harold Ford, Jr.", "person", "person", "harold ford jr"),
        ("Miklo\u0301s NE\u0301meth", "person", "person", "miklos nemeth"),
        ("Ban Ki-moon", "person", "person", "ban ki-moon"),
        ("Pope Francis", "person", "person", "pope francis"),
        ("Prime Minister-elect Abbott", "person", "surname", "abbott"),
        ("Astronaut Wakata", "person", "surname", "wakata"),
        ("Mr van Gaal", "person", "surname", "gaal"),
        ("the U.S.", "organization", "thing", "united states"),
        ("Britain", None, "thing", "united kingdom"),
        ("search giant Google", "organization", "thing", "google"),
        ("The BBC", "organization", "acronym", "bbc"),
        ("Lena Voss", None, "person", "lena voss"),
        ("Halvex", None, "word", "halvex"),
    ],
)
def test_a_mention_gives_its_name(text, type, sort, key):
    assert name_of(text, type)[:2] == (sort, key)


@pytest.mark.parametrize(
    ("text", "type"),
    [
        *((text, "person") for text in ("The President", "a Wisconsin Republican", "She", "Senate Democrats")),
        *((text, "organization") for text in ("Police", "the Supreme Court", "the Labour Party", "Us", "AP reporters")),
        ("Defensive Tackle", "person"),
        ("southern Iraq", "place"),
        ("Friday", "time"),
    ],
)
def test_a_description_gives_none(text, type):
    assert name_of(text, type) is None


@pytest.mark.parametrize(
    ("one", "other", "may_be_one", "are_two"),
    [
        ("joe biden", "joseph r biden", True, False),
        ("george w bush", "george h w bush", False, False),
        ("fouad siniora", "fuad siniora", False, False),
        ("paul ames", "paula ames", False, False),
        ("mo cheeks", "maurice cheeks", False, False),
        ("kyle busch", "kurt busch", False, True),
        ("nelson piquet jr", "nelson piquet sr", False, True),
    ],
)
def test_it_takes_more_to_join_two_names_or_to_part_them_than_to_leave_them(one, other, may_be_one, are_two):
    assert (may_be_one_person(one, other), are_two_people(one, other)) == (may_be_one, are_two)


def test_the_types_of_corpora_are_understood():
    types = "HUMAN_PART_PER", "ORG", "GPE", "TIME_DATE", "HUMAN_PART_VEH", "PERCENT", None
    assert list(map(plain_type, types)) == ["person", "organization", "place", "time", "other", "other", None]


PIECES = [
    "Jo",
    "AMES",
    "the",
    "Jr",
    "van",
    "U.S.",
    ".",
    ",",
    "'s",
    "-",
    "(",
    " ",
    " ",
    "\n",
    "É",
    "\u0301",
    "中",
    "7",
    "King",
]


@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), st.sampled_from([None, "person", "organization"]))
def test_any_text_gives_a_name_that_agrees_with_itself_or_none(text, type):
    if name := name_of(text, type):
        assert name.key and name.block and name.shown
        assert name.sort != "person" or (
            may_be_one_person(name.key, name.key) and not are_two_people(name.key, name.key)
        )
