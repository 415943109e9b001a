import json
from itertools import combinations

import pytest

from pairedrl import Resolver
from pairedrl.answers.explain import explain
from pairedrl.errors import InputError, ModelError
from pairedrl.runs.run import Run
from tests.builders import marked, pairedrl, pairedrl_here
from tests.pipeline.invariants import LEMMA, ids, typed


def documents(drop=None):
    one, other = (
        marked("a:1", "It rained. {Police} [arrested] the mayor in town."),
        marked("b", "The \x1b[arrest] of the mayor"),
    )
    one["mentions"][1]["arguments"] = {"arg0": [11, 17], "arg1": [27, 36]}
    other["mentions"][0]["arguments"] = {"arg1": [15, 24]}
    for mention in (one["mentions"][1], other["mentions"][0]):
        mention["arguments"].pop(drop, None)
    return [one, other]


def scored_by_a_run(model, documents, out=None):
    """With threshold 0 the two events form a cluster, whose confidence is their score."""
    result = Resolver.load(str(model.location)).resolve(documents, thresholds={"event": 0}, out=out)
    return result.to_pandas().query("kind == 'event'").confidence.iloc[0]


def test_the_explanation_matches_runs_with_and_without_each_role(tiny_model, tmp_path):
    score = scored_by_a_run(tiny_model, documents(), tmp_path)
    explanation = explain(Run.open(tmp_path), "b:m0", "a:1:m1")
    assert explanation.probability == pytest.approx(score, abs=1e-4)
    assert [side.sentence[slice(*side.span)] for side in explanation.sides] == ["arrested", "arrest"]
    assert explanation.sides[0].sentence == "Police arrested the mayor in town."
    assert [role.texts for role in explanation.roles] == [
        ("Police", None),
        ("the mayor", "the mayor"),
        *[(None, None)] * 2,
    ]
    assert [role.match is not None for role in explanation.roles] == [False, True, False, False]
    for role in explanation.roles:
        assert role.probability_without == pytest.approx(scored_by_a_run(tiny_model, documents(role.role)), abs=1e-4)
    assert abs(explanation.roles[1].probability_without - explanation.probability) > 2e-4

    shown = pairedrl("explain", tmp_path, "a:1:m1", "b:m0").stdout
    assert "Police [arrested] the mayor" in shown and "do not add up" in shown and "\x1b" not in shown
    with pytest.raises(ModelError, match="not the model that made"):
        explain(Run.open(tmp_path), "b:m0", "a:1:m1", "lemma")


def test_the_baseline_is_explained_too(tmp_path):
    Resolver.load("lemma").resolve(documents(), out=tmp_path)
    assert json.loads(pairedrl("explain", tmp_path, "a:1:m1", "b:m0", "--json").stdout)["probability"] == 1
    with pytest.raises(InputError, match="has no mention 'b:m9'"):
        explain(Run.open(tmp_path), "a:1:m1", "b:m9")
    with pytest.raises(InputError, match="an event and an entity"):
        explain(Run.open(tmp_path), "a:1:m0", "b:m0")


@pytest.mark.parametrize("is_neural", [True, False])
def test_two_mentions_of_one_sentence_are_explained_with_the_score_of_the_run(tiny_model, tmp_path, is_neural):
    document = marked("a", "The [arrest] of {Ames} was a quiet [arrest].")
    resolver = Resolver.load(str(tiny_model.location) if is_neural else "lemma")
    events = resolver.resolve([document], thresholds={"event": 0}, out=tmp_path).to_pandas().query("kind == 'event'")
    explanation = explain(Run.open(tmp_path), "a:m2", "a:m0")
    assert explanation.probability == pytest.approx(events.confidence.iloc[0], abs=1e-4)


def test_it_says_when_names_made_two_clusters_one_entity_or_two(tmp_path):
    names = {"a": "Jo Ames", "b": "Mayor Jo Ames", "c": "Tom Reed", "d": "the mayor"}
    result = LEMMA.resolve([typed(id, f"{{{name}/person}} won.", topic=id) for id, name in names.items()], out=tmp_path)
    shown = [pairedrl_here("explain", tmp_path, "a:m0", f"{id}:m0").stdout for id in "bcd"]
    assert 'one entity, by their names: "Jo Ames" and "Jo Ames".' in shown[0]
    assert 'two entities, by their names: "Jo Ames" and "Tom Reed".' in shown[1] and "names" not in shown[2]
    assert result.correct([("a:m0", "c:m0", "same")]).explain("a:m0", "c:m0").by_names is None


@pytest.mark.parametrize("rules", [["names"], []])
def test_on_a_budget_it_says_what_the_names_of_the_whole_topic_decided(tiny_model, random_reader, tmp_path, rules):
    """The surname has two bearers in the topic, though it has only one in any two articles."""
    names = {"a": "Jo Ames", "b": "Mayor Jo Ames", "c": "Lena Ames", "d": "Ames"}
    documents = [typed(id, f"{{{name}/person}} won race {id}.", topic="t") for id, name in names.items()]
    settings = {"reader": random_reader.name, "candidates": "doubtful", "passes_per_sentence": 0, "out": tmp_path}
    result = Resolver.load(tiny_model.name).resolve(documents, blend={"apart": rules}, **settings)
    clusters = ids(result)
    for pair in combinations(clusters, 2):
        told, are_one = result.explain(*pair), clusters[pair[0]] == clusters[pair[1]]
        assert (told.apart == "names") == (bool(rules) and not are_one)
        assert not (are_one and told.by_names and not told.by_names.are_one)
    shown = [pairedrl_here("explain", tmp_path, "a:m0", f"{id}:m0").stdout for id in "bc"]
    assert ('"Jo Ames" and "Jo Ames", make them one' in shown[0]) == bool(rules)
    assert ('"Jo Ames" and "Lena Ames", keep them apart' in shown[1]) == bool(rules)
