"""The grouping of bearers, by the shipped score."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.names import score
from pairedrl.names.article import groups_in
from pairedrl.names.bearers import Bearer, Named
from pairedrl.names.facts import Placed, facts_around
from pairedrl.names.grouping import grouped
from pairedrl.names.name import name_from
from pairedrl.names.score import Trees

TYPES = {"p": "person", "o": "organization", "l": "place"}


def marked(text):
    """Takes names written as `{Ida Voss/p}`, and returns the plain text with its names."""
    names = []
    while found := re.search(r"\{(.*?)/(.)\}", text):
        text = text[: found.start()] + found[1] + text[found.end() :]
        span = found.start(), found.start() + len(found[1])
        names.append(Placed(name_from(found[1], TYPES[found[2]]), span, span[0]))
    return text, names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{Ida Voss/p} met {Tom Cole/p}. {Voss/p} left, and {Cole/p} stayed.", [0, 1, 0, 1]),
        ("{Kyle Busch/p} beat {Kurt Busch/p}.", [0, 1]),
        ("{Tom Cole Jr./p} thanked {Tom Cole Sr./p}.", [0, 1]),
        ("The {Water Safety Board/o} ({WSB/o}) sued the {WTO/o}.", [0, 0, 2]),
        ("{Ardwell/l} reads the {Ardwell Times/o}.", [0, 1]),
        ("{Norvik/o}, formerly known as {Halvex/o}, grew.", [0, 0]),
        ("{Ida Voss/p}, born {Ida Cole/p}, met the {Ohio/l} born {Tom Bell/p}.", [0, 0, 2, 3]),
        ("{Ida Voss/p}, formerly {Tom Cole/p}'s aide, left {Norvik/o}, formerly the {WSB/o} owner.", [0, 1, 2, 3]),
        ("{Norvik/o} (formerly {Halvex/o}) ſaid that {Voss/p} ſaid ſhe left.", [0, 0, 2]),
        ("{Tom Cole/p} met {Tom Cole Jr./p}. {Cole Jr./p} left, and {Cole/p} stayed.", [0, 1, 1, 0]),
        ("{Tom Cole Jr./p} came. {Cole Jr./p} said that President {Cole/p} knew.", [0, 0, 2]),
        ("{Tom Cole Jr./p} came, and {Cole/p} left.", [0, 0]),
        ("{Cole/p} won. {Cole/p} spoke. {Cole/p} left with young {Tim Cole/p}.", [0, 0, 0, 3]),
        ("{Portland/l}, {Maine/l}, is far from {Portland/l}, {Oregon/l}.", [0, 1, 2, 3]),
    ],
)
def test_the_names_of_an_article_are_grouped(text, expected):
    text, names = marked(text)
    groups = groups_in("a", text, names, facts_around(text, names))
    assert [groups.index(each) for each in groups] == expected


def test_the_words_around_a_name_give_its_facts():
    text, names = marked("Mrs {Ida Voss/p}, 58, met Senator {Cole/p} in {Ardwell/l}, {Ohio/l}.")
    assert facts_around(text, names) == [["age:58", "sex:f"], ["job:sen"], ["in:ohio"], []]


def bearer(name, *facts, count=1, fixed=None):
    each = Bearer.of([Named("a", name_from(name, "person"), list(facts), 24_000)] * count)
    each.fixed = fixed
    return each


def test_namesakes_whose_ages_contradict_stay_apart():
    bearers = [bearer("Jo Ames", "age:19"), bearer("Jo Ames", "age:64"), bearer("Jo Ames", "age:20")]
    assert sorted(map(len, grouped(bearers, "run").values())) == [1, 2]


def test_one_age_in_a_long_story_sets_nobody_apart():
    stories = [bearer("Jo Ames", count=count) for count in (900, 400)]
    for story, age in zip(stories, ("age:69", "age:46"), strict=True):
        story.take(bearer("Jo Ames", age))
    assert sorted(map(len, grouped([*stories, bearer("Jo Ames", "age:19")], "run").values())) == [1, 2]


def test_a_person_keeps_an_alias_however_common_it_becomes():
    known = bearer("Sean John Cole", count=4)
    known.take(bearer("Big Harbour", count=3))
    assert len(grouped([known, bearer("Big Harbour", count=600)], "run")) == 1


@pytest.mark.parametrize(("main", "common"), [("Ardwell", "Ardwell Times"), ("Ardwell", "Halvex")])
def test_one_stray_mention_does_not_join_two_common_names(main, common):
    def named(name, count):
        return [Named(f"{name} {number}", name_from(name, "organization"), [], 24_000) for number in range(count)]

    stray, other = Bearer.of(named(main, 3) + named(common, 1)), Bearer.of(named(common, 600))
    stray.may_follow = False
    assert len(grouped([stray, other], "run")) == 2


@pytest.mark.parametrize("scope", ["topic", "run"])
@pytest.mark.parametrize("counts", [(1, 1), (3, 40), (40, 3)])
def test_the_house_is_not_the_white_house(scope, counts):
    named = (Named("a", name_from(name, "organization"), ["after:the"], 24_000) for name in ("House", "White House"))
    assert len(grouped([Bearer.of([each] * count) for each, count in zip(named, counts, strict=True)], scope)) == 2


@pytest.mark.parametrize("scope", ["topic", "run"])
@pytest.mark.parametrize(
    ("one", "other"),
    [("Paul Reed", "Paula Reed"), ("Daniel Reed", "Danielle Reed"), ("Julia Reed", "Julian Reed")]
    + [("Martin Reed", "Marvin Reed"), ("Bill Gates", "Robert Gates"), ("Paul Ryan", "Ryan Paul")]
    + [("Tom Cole", "Tom Cole Jr.")],
)
def test_two_people_with_like_names_are_two(scope, one, other):
    assert len(grouped([bearer(one, count=2), bearer(other, count=2)], scope)) == 2


def test_a_nickname_joins_unless_the_facts_differ():
    assert len(grouped([bearer("Chris Reed"), bearer("Christopher Reed")], "topic")) == 1
    assert len(grouped([bearer("Chris Reed", "sex:f"), bearer("Christopher Reed", "sex:m")], "topic")) == 2


def test_a_score_in_brackets_is_no_age():
    text, names = marked("{Cook/p} (85) and {Root/p} (aged 24) beat {Bell/p}, 10,000 fans watching.")
    assert facts_around(text, names) == [[], ["age:24"], []]


def test_one_odd_mention_does_not_rename_a_bearer():
    names = [("a", "Ida Voss"), ("a", "Voss"), ("b", "Ida Voss"), ("c", "Voss Ida Voss")]
    assert Bearer.of([Named(doc, name_from(name, "person"), [], None) for doc, name in names]).main.key == "ida voss"


NAMES = st.sampled_from(["Jo Ames", "Joanna Ames", "Lena Ames", "Jo B. Ames", "Ames", "Jo", "Jo Aimes", "Tom Cole"])


@given(st.lists(st.tuples(NAMES, st.integers(1, 9), st.sampled_from([None, None, "x", "y"])), max_size=9))
def test_every_bearer_is_in_one_group_and_no_group_has_two_fixed_ones(rows):
    bearers = [bearer(name, count=count, fixed=fixed) for name, count, fixed in rows]
    groups = grouped(bearers, "topic")
    assert sorted(id(each) for members in groups.values() for each in members) == sorted(map(id, bearers))
    for group, members in groups.items():
        assert {each.fixed for each in members} - {None} == {group.fixed} - {None}
        assert group.count == sum(each.count for each in members)
    fixed = [each.fixed for each in groups if each.fixed]
    assert len(fixed) == len(set(fixed))


def test_a_common_surname_is_compared_with_a_bounded_number_of_names(monkeypatch):
    sizes = []
    monkeypatch.setattr(score, "OBSERVERS", [lambda doubt: sizes.append(len(doubt.options))])
    firsts = [f"{one}{two}{one}{two}q" for one in "bcdfklmnprst" for two in "bcdfklmnprst"]
    grouped([*(bearer(f"{first.title()} Ames") for first in firsts), bearer("Ames")], "run")
    assert 0 < max(sizes) <= 64 < len(firsts)


def test_a_tree_is_followed_by_its_limits_and_a_missing_feature_is_zero():
    trees = Trees([["share", 0.5, -1.0, 2.0], ["lone", 0.5, 1.0, ["share", 0.9, 0.0, -2.0]]])
    chances = [trees.chance(each) for each in ({}, {"share": 0.5}, {"share": 0.6}, {"share": 1, "lone": True})]
    assert chances == pytest.approx([0.5, 0.5, 0.9526, 0.5], abs=1e-4)
