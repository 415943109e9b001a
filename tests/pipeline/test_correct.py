import pandas as pd
import pytest

from pairedrl import Result
from pairedrl.errors import InputError
from tests.builders import marked, pairedrl_here
from tests.pipeline.invariants import LEMMA, assert_is_whole, groups, ids, state, typed

DOCUMENTS = [
    typed("a", "A [fire] and a [blaze]; {Jo Ames/person} fled the [fire].", topic="t"),
    typed("b", "The [fire] and the [blaze] that {the mayor/person} saw.", topic="t"),
    typed("c", "A [fire] and a [blaze], said {Jo Ames/person}.", topic="t"),
    typed("d", "A [fire], said {Jo Ames/person} and {the mayor/person}.", topic="u"),
]


@pytest.fixture
def run(tmp_path):
    LEMMA.resolve(DOCUMENTS, out=tmp_path / "run")
    return tmp_path / "run"


def test_a_merge_keeps_one_id_and_the_other_leads_to_it(root):
    result = LEMMA.resolve(DOCUMENTS, out=root.uri).correct([("b:m1", "c:m0", "same")])
    assert ids(assert_is_whole(root.uri))["c:m1"] == "a:m0"
    assert result.aliases.to_pylist() == [{"old_id": "a:m1", "cluster_id": "a:m0", "increment": 1}]


def test_the_older_id_stays_though_its_cluster_is_the_smaller(tmp_path):
    result = LEMMA.resolve([marked("z", "A [fire].", topic="t")], out=tmp_path)
    result.add([marked(name, "A [blaze].", topic="t") for name in "ab"]).correct([("a:m0", "z:m0", "same")])
    assert set(ids(result).values()) == {"z:m0"}


def test_in_a_split_a_mention_takes_its_document_along_and_the_larger_part_keeps_the_id(run):
    clusters = ids(Result.open(run).correct([("b:m0", "a:m0", "different")]))
    assert [clusters[name] for name in ("a:m0", "a:m3", "b:m0", "c:m0")] == ["a:m0", "a:m0", "b:m0@1", "a:m0"]
    clusters = ids(Result.open(run).correct([("b:m1", "c:m1", "same"), ("b:m1", "a:m1", "different")]))
    assert [clusters[name] for name in ("a:m1", "b:m1", "c:m1")] == ["a:m1@2", "a:m1", "a:m1"]


def test_entities_are_joined_and_parted_across_topics_while_their_clusters_stay(run):
    result = Result.open(run)
    before = ids(result)
    entities = ids(result.correct([("b:m2", "d:m2", "same"), ("a:m2", "d:m1", "different")]), "entity_id")
    assert entities["b:m2"] == entities["d:m2"] and entities["a:m2"] == entities["c:m2"] != entities["d:m1"]
    assert ids(result) == before
    entities = ids(result.add([typed("e", "{Jo Ames/person} spoke.", topic="u")]), "entity_id")
    assert entities["e:m0"] == entities["d:m1"] != entities["a:m2"]


def test_one_event_in_two_topics_moves_to_the_seconds_until_that_is_taken_back(run, tmp_path):
    before = state(run)
    (tmp_path / "c.csv").write_text("first,second,relation\na:m0,d:m0,same\n")
    assert "mentions changed: 5" in pairedrl_here("correct", run, tmp_path / "c.csv").stdout
    topics = ids(result := assert_is_whole(run), "topic_id")
    assert ids(result)["d:m0"] == "a:m0" and state(run)[5] == before[5]
    assert {name for name in topics if topics[name] == "u"} == {"a:m0", "a:m3", "b:m0", "c:m0", "d:m0", "d:m1", "d:m2"}
    assert "1. same: a:m0 [fire] and d:m0 [fire]" in pairedrl_here("correct", run, "--list").stdout
    assert "taken back: 1" in pairedrl_here("correct", run, "--take-back", 1).stdout
    assert ids(Result.open(run)) == {f"{row['doc_id']}:{row['mention_id']}": row["cluster_id"] for row in before[0]}
    assert state(run)[0] == before[0] and state(run)[2] == before[2] and not state(run)[3]
    assert "has no corrections" in pairedrl_here("correct", run, "--list").stdout
    assert "has no correction 7" in pairedrl_here("correct", run, "--take-back", 7).stderr


def test_taking_back_gives_each_part_the_id_that_it_had(tmp_path):
    result = LEMMA.resolve([marked("z", "A [fire].", topic="t")], out=tmp_path)
    before = ids(result.add([marked(name, "A [blaze].", topic="t") for name in "abc"]))
    for pair in (("a:m0", "z:m0", "same"), ("a:m0", "b:m0", "different")):
        assert ids(result.correct([pair])) != before
        assert ids(result.correct(take_back=[result.corrections[0].number])) == before


def test_corrections_outlast_a_new_threshold_and_renumbered_mentions(run):
    Result.open(run).correct([("a:m0", "a:m1", "same"), ("b:m0", "c:m0", "different")])
    apart = ids(LEMMA.resolve(DOCUMENTS, out=run, thresholds={"event": 1}))
    assert apart["a:m0"] == apart["a:m1"] != apart["a:m3"]
    renumbered = [
        each | {"mentions": [own | {"id": f"x{own['id']}"} for own in each["mentions"]]} for each in DOCUMENTS
    ]
    again = ids(LEMMA.resolve(renumbered, out=run))
    assert again["a:xm0"] == again["a:xm1"] and again["b:xm0"] != again["c:xm0"]
    without = LEMMA.resolve(DOCUMENTS[1:], out=run, overwrite=True)
    assert "first number 1, name a mention that was not found again" in without.warnings[-1]
    assert len(without.corrections) == 2 and assert_is_whole(run)


def test_a_contradiction_is_refused_with_its_rows_and_changes_nothing(run, tmp_path):
    Result.open(run).correct([("a:m0", "a:m1", "same")])
    before = state(run)
    (tmp_path / "c.csv").write_text("first,second,relation\na:m1,b:m0,same\na:m2,c:m2,same\nb:m0,a:m0,different\n")
    error = pairedrl_here("correct", run, tmp_path / "c.csv").stderr
    assert all(each in error for each in ("correction 1 (", "line 2 (", "line 4 (")) and "line 3" not in error
    assert state(run) == before
    assert not pairedrl_here("correct", run, tmp_path / "c.csv", "--take-back", 1).returncode


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("a:m0", "a:m9", "same"), "row 1: the run has no mention 'a:m9'"),
        (("a:m0", "a:m2", "same"), "an event and an entity"),
        (("a:m0", "a:m0", "different"), "cannot differ from itself"),
        (("a:m0", "a:m1", "maybe"), "must be same, different, belongs, leaves or take_back, not 'maybe'"),
        (("a:m0", "a:m1"), "expected two mentions"),
    ],
)
def test_a_bad_row_is_named(run, row, cause):
    with pytest.raises(InputError, match=cause):
        Result.open(run).correct([row])


def test_any_id_names_a_mention_and_a_repeated_row_changes_nothing(run):
    result = Result.open(run).correct(
        pd.DataFrame([{"first": "entity:b:m2", "second": "entity:a:m2", "relation": "same"}])
    )
    before, retired = state(run), result.aliases["old_id"].to_pylist()
    assert "entity:b:m2" in retired and len(result.correct([("a:m2", "b:m2", "Same")]).corrections) == 1
    assert state(run) == before
    assert {"b:m2", "d:m2"} <= max(groups(result.correct([("entity:b:m2", "d:m2", "same")]), "entity_id"), key=len)


def person(doc_id, topic, name, event="ran"):
    return typed(doc_id, f"{{{name}/person}} [{event}]", topic=topic)


TWO = [person("a", "t", "Jo Ames"), person("b", "u", "Lena Voss", "fled")]


@pytest.mark.parametrize("rerun", [False, True])
def test_what_was_added_under_a_correction_goes_with_its_like_when_that_is_taken_back(rerun, tmp_path):
    result = LEMMA.resolve(TWO, out=tmp_path).correct([("a:m0", "b:m0", "same"), ("a:m1", "b:m1", "same")])
    result.add([person("c", "u", "Lena Voss", "fled"), person("d", "v", "Lena Voss")])
    assert len(result.entities) == 1
    result = LEMMA.resolve(TWO, out=tmp_path) if rerun else result
    result.correct(take_back=[1, 2]).add([person("e", "w", "Lena Voss"), person("f", "u", "Jo Ames", "fled")])
    assert sorted(map(sorted, groups(result, "entity_id"))) == [["a:m0", "f:m0"], ["b:m0", "c:m0", "d:m0", "e:m0"]]
    assert frozenset({"b:m1", "c:m1", "f:m1"}) in groups(assert_is_whole(tmp_path))


def test_a_later_document_finds_the_entity_that_was_split_off(tmp_path):
    first = [person("a", "t", "Jo Ames"), person("b", "t", "Jo Ames"), person("c", "t", "Lena Ames")]
    result = LEMMA.resolve(first, out=tmp_path).correct([("a:m0", "c:m0", "different")])
    entities = ids(result.add([person("d", "u", "Lena Ames"), person("e", "v", "Jo Ames")]), "entity_id")
    assert entities["d:m0"] == entities["c:m0"] != entities["a:m0"] == entities["e:m0"]
    assert "Corrections bear on both" in pairedrl_here("explain", tmp_path, "a:m0", "c:m0").stdout


@pytest.mark.parametrize("stray", "abcd")
def test_a_story_that_is_parted_from_an_entity_takes_no_other_along(tmp_path, stray):
    wordings = "Mayor Jo Ames", "Jo Ames", "Mayor Jo Ames", "Jo Ames"
    documents = [person(name, name, wording) for name, wording in zip("abcd", wordings, strict=True)]
    other = "b" if stray in "ac" else "a"
    result = LEMMA.resolve(documents, out=tmp_path).correct([(f"{stray}:m0", f"{other}:m0", "different")])
    entities = ids(result, "entity_id")
    assert [name for name in "abcd" if entities[f"{name}:m0"] != entities[f"{other}:m0"]] == [stray]
