"""`belongs` and `leaves` move what they name and nothing else, and two events merge without their stories."""

import pandas as pd
import pytest

from pairedrl import Result
from pairedrl.errors import InputError
from pairedrl.runs.corrections import LOG
from pairedrl.runs.run import Run
from pairedrl.topics import partitioning
from tests.answers.news import told
from tests.builders import pairedrl_here
from tests.pipeline.invariants import LEMMA, assert_is_whole, groups, ids, state, typed


def house(doc_id, topic):
    text = "{the White House/organization} and {the House/organization}. {The House/organization} [voted]."
    return typed(doc_id, text + " {the White House/organization}" * 2, topic=topic)


def person(doc_id, topic, *names):
    return typed(doc_id, " and ".join(f"{{{each}/person}}" for each in names) + " [spoke].", topic=topic)


def wordings(result):
    """Returns the distinct wordings of each entity."""
    texts = ids(result, "text")
    return sorted(sorted({texts[name].lower() for name in group}) for group in groups(result, "entity_id"))


APART, MIXED = [["the house"], ["the white house"]], [["the house", "the white house"]]
LEAVING = ("wording:the House", "entity:a:m0", "leaves")


@pytest.fixture(autouse=True)
def many_partitions(monkeypatch):
    monkeypatch.setattr(partitioning, "FEWEST_DOCUMENTS", 1)


@pytest.fixture
def houses(tmp_path):
    result = LEMMA.resolve([house("a", "t"), house("b", "t"), house("c", "u")], out=tmp_path / "run")
    assert wordings(result) == MIXED
    return result


def test_one_row_takes_a_wording_out_of_an_entity_now_and_in_later_articles(houses, tmp_path):
    before = state(tmp_path / "run")
    assert wordings(houses.correct([LEAVING])) == APART
    entities = ids(houses, "entity_id")
    assert entities["a:m0"] == "entity:a:m0" and len(Run.open(tmp_path / "run").read("corrections", LOG)) == 1
    matched = houses.match([house("x", "t")]).to_pylist()
    assert [each["entity_id"] for each in matched[:2]] == [entities["a:m0"], entities["a:m1"]]
    assert wordings(houses.add([house("d", "t"), house("e", "v")])) == APART
    assert ids(houses, "entity_id")["e:m2"] == entities["a:m1"] and assert_is_whole(tmp_path / "run")
    assert wordings(houses.correct([("a:m3", "c:m3", "same")])) == APART
    assert wordings(houses.correct(take_back=[1, 2])) == MIXED
    assert [row for row in state(tmp_path / "run")[0] if row["doc_id"] == "c"] == before[0][-6:]


def test_a_wording_goes_to_another_entity_from_anywhere_and_outlasts_a_new_resolve(houses, tmp_path):
    houses.add([typed("d", "{Congress/organization} [met].", topic="w")])
    houses.correct([("wording:The  House", "entity:d:m0", "belongs")]).add([house("e", "v")])
    expected = [["congress", "the house"], ["the white house"]]
    assert wordings(assert_is_whole(tmp_path / "run")) == expected
    again = LEMMA.resolve([house("a", "t"), house("b", "t"), house("c", "u")], out=tmp_path / "run")
    assert wordings(again) == wordings(again.add([house("f", "u")])) == expected


def test_two_rounds_of_marks_and_one_that_was_missed_end_in_one_house(houses):
    houses.correct([("a:m1", "", "leaves"), ("a:m2", "a:m1", "belongs")])
    houses.correct([("b:m1", None, "leaves"), ("b:m2", "b:m1", "belongs"), ("c:m1", "b:m1", "belongs")])
    assert len(houses.entities) == 3
    assert wordings(houses.correct([("b:m1", "a:m1", "same"), ("c:m2", "a:m2", "belongs")])) == APART


def test_a_file_that_has_been_applied_changes_nothing(houses, tmp_path):
    rows = [LEAVING, ("a:m1", "", "leaves"), ("a:m1", "b:m0", "belongs"), ("cluster:c:m0", "", "leaves")]
    pd.DataFrame(rows, columns=["first", "second", "relation"]).to_csv(file := tmp_path / "marks.csv")
    assert "new corrections: 4 of 4" in pairedrl_here("correct", tmp_path / "run", file).stdout
    before = state(tmp_path / "run")
    assert len(houses.correct(pd.read_csv(file)).corrections) == 4 and state(tmp_path / "run") == before
    assert pairedrl_here("correct", tmp_path / "run", "--list").stdout.splitlines()[::3] == [
        "1. leaves: wording:the House and a:m0 [the White House]",
        "4. leaves: cluster:c:m0 [the White House]",
    ]
    file.write_text("first,second,relation\n4,,Take back\n")
    assert "taken back: 1" in pairedrl_here("correct", tmp_path / "run", file).stdout
    assert len(houses.corrections) == 3


@pytest.fixture
def bells(tmp_path):
    documents = [person("a", "t", "Tom Bell", "Tom Bell", "Ann Bell"), person("b", "u", "Tom Bell")]
    return LEMMA.resolve([*documents, person("c", "v", "Ann Voss", "Ann Voss")], out=tmp_path / "run")


def test_a_stray_moves_alone_and_every_other_mention_keeps_its_ids(bells):
    before = ids(bells), ids(bells, "entity_id")
    bells.correct([("a:m2", "entity:c:m0", "belongs")])
    for column, was in zip(("cluster_id", "entity_id"), before, strict=True):
        assert [name for name, id in ids(bells, column).items() if id != was[name]] == ["a:m2"]
    assert ids(bells, "entity_id")["a:m2"] == "entity:c:m0"
    bells.correct(take_back=1)
    assert (ids(bells), ids(bells, "entity_id")) == before


def test_what_the_model_puts_with_a_mention_that_has_left_stays_with_it(bells, tmp_path):
    bells.correct([("a:m2", "", "leaves")]).add([person("d", "t", "Ann Bell")])
    together = next(each for each in groups(bells, "entity_id") if "d:m0" in each)
    for change in ({"corrections": [("a:m3", "b:m1", "same")]}, {"entities": [{"id": "1", "name": "Jo Ames"}]}):
        assert together in groups(bells.correct(**change), "entity_id")
    assert_is_whole(tmp_path / "run")


def test_the_namesakes_that_are_named_first_leave_and_the_rest_stays_with_its_id(tmp_path):
    names = "mayor1", "mayor2", "mayor3", "mayor4", "mayor5", "swim1", "swim2"
    result = LEMMA.resolve([person(each, each, "Mira Voss") for each in names], out=tmp_path)
    entities = ids(result.correct([(f"swim{at}:m0", "mayor1:m0", "different") for at in (1, 2)]), "entity_id")
    assert [name for name in names if entities[f"{name}:m0"] != "entity:mayor1:m0"] == ["swim1", "swim2"]


def test_a_move_that_breaks_an_earlier_same_is_refused_unless_that_is_taken_back(bells, tmp_path):
    before = state(tmp_path / "run") if bells.correct([("a:m2", "c:m0", "same")]) else None
    with pytest.raises(InputError, match=r"correction 1 \(a:m2, c:m0, same\); row 1 \(a:m2, , leaves\)"):
        bells.correct([("a:m2", "", "leaves")])
    assert state(tmp_path / "run") == before
    assert frozenset({"a:m2"}) in groups(bells.correct([("a:m2", "", "leaves"), (1, "", "take_back")]), "entity_id")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("wording:the house", "a:m0", "leaves"), "a:m0 has no mention worded 'the house'"),
        (("wording:the Senate", "a:m0", "belongs"), "no entity mention is worded 'the Senate'"),
        (("wording:voted", "a:m3", "leaves"), "no other wording"),
        (("wording:the House", "", "leaves"), "name the entity or event"),
        (("wording:the House", "a:m0", "same"), "takes the relation belongs or leaves"),
        (("entity:a:m0", "c:m0", "belongs"), "use same to merge"),
        (("cluster:a:m3", "", "leaves"), "is an event"),
        (("a:m3", "a:m0", "belongs"), "an event and an entity"),
        (("a:m0", "", "belongs"), "expected two mentions"),
        (("a:m0", "", "take_back"), "the number of a correction"),
        (("7", "", "take_back"), "the run has no correction 7"),
    ],
)
def test_a_bad_row_is_named(houses, row, cause):
    with pytest.raises(InputError, match=f"row 1: .*{cause}"):
        houses.correct([row])


def test_a_moved_event_keeps_its_participants_and_takes_later_mentions_of_both_stories(tmp_path):
    first = [
        told("a", "{1Jo Ames/person} was [arrested].", topic="t"),
        told("b", "{1Tom Bell/person} was [detained].", topic="u"),
    ]
    first += [told(f"z{at}", "It [rained].", topic=f"z{at}") for at in range(30)]
    result = LEMMA.resolve(first, out=tmp_path).correct([("a:m1", "b:m1", "same")])
    assert Run.open(tmp_path).count("clusters") > 2
    result.add([told("c", "{1Jo Ames/person} was [arrested].", topic="t"), told("d", "He was [detained].", topic="u")])
    [event] = [each for each in assert_is_whole(tmp_path).events.to_pylist() if each["label"] != "rained"]
    assert (event["topic_id"], event["documents"], set(event["participants"])) == (
        "u",
        4,
        {"entity:a:m0", "entity:b:m0"},
    )
    assert set(result.articles["topic_id"].to_pylist()) >= {"t", "u"} and result.explain("a:m1", "d:m0")
    result.correct([("a:m0", "b:m0", "same")])
    assert len(assert_is_whole(tmp_path).find("arrested")[0]["participants"]) == 1
    assert {frozenset({"a:m1", "c:m1"}), frozenset({"b:m1", "d:m0"})} <= groups(
        Result.open(tmp_path).correct(take_back=1)
    )
    assert_is_whole(tmp_path)


def test_a_move_that_a_later_row_has_overridden_can_be_given_again(houses):
    alone, gathered = ("a:m1", "", "leaves"), ("wording:the House", "a:m0", "belongs")
    assert wordings(houses.correct([alone, gathered]).correct([alone, gathered])) == MIXED
    assert len(houses.corrections) == 2 and frozenset({"a:m1"}) in groups(houses.correct([alone]), "entity_id")
    assert wordings(houses.correct([LEAVING]).correct([("b:m1", "b:m0", "same")]))[-1] == MIXED[0]


@pytest.mark.parametrize("host", ["the mayor", "Kent"])
def test_a_group_keeps_its_id_when_it_is_given_a_mention_and_when_that_is_taken_back(tmp_path, host):
    documents = [person("a", "t", "Ann Bell", "Ann Bell"), person("b", "t", "Ann Bell", host)]
    before = ids(result := LEMMA.resolve(documents, out=tmp_path), "entity_id")
    assert ids(result.correct([("a:m1", "b:m1", "belongs")]), "entity_id") == before | {"a:m1": "entity:b:m1"}
    assert ids(result.correct(take_back=1), "entity_id") == before and not len(result.aliases)


def test_an_id_means_its_group_and_not_a_mention_that_an_earlier_row_takes_from_it(tmp_path):
    result = LEMMA.resolve([*(person(name, "t", "Ann Bell") for name in "abc"), person("d", "t", "she")], out=tmp_path)
    result.correct([("a:m0", "", "leaves"), ("d:m0", "entity:a:m0", "belongs")])
    assert groups(result, "entity_id") == {frozenset({"a:m0"}), frozenset({"b:m0", "c:m0", "d:m0"})}


def test_splits_that_were_given_one_by_one_outlast_another_take_back_and_a_new_resolve(tmp_path):
    documents = [*(person(name, "t", "Ames") for name in "abc"), typed("z", "[fire] [vote]", topic="u")]
    result = LEMMA.resolve(documents, out=tmp_path).correct([("c:m0", "b:m0", "different")])
    result.correct([("b:m0", "a:m0", "different")]).correct([("z:m0", "z:m1", "same")])
    assert len(result.correct(take_back=3).entities) == len(LEMMA.resolve(documents, out=tmp_path).entities) == 3


def test_a_split_and_a_merge_that_are_taken_back_together_restore_both_ids(tmp_path):
    documents = [
        typed("a", "[vote] [vote] [vote]", topic="t"),
        typed("b", "[fire]", topic="t"),
        typed("c", "[fire]", topic="t"),
    ]
    before = ids(result := LEMMA.resolve(documents, out=tmp_path))
    result.correct([("c:m0", "b:m0", "different"), ("a:m0", "b:m0", "same")])
    assert ids(result.correct(take_back=[1, 2])) == before
