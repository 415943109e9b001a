"""`train-events` and `fit-score` on a tiny reader, and a run that uses what they wrote."""

import json
from dataclasses import replace

import pytest

from pairedrl import Resolver
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ModelError
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.mentions.reader.folder import Finding, ReaderFolder
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.training.events.examples import stories_of
from pairedrl.training.events.stories import hold_out, read_stories
from tests.builders import pairedrl_here, tiny_settings, train_here
from tests.tiny import write_tiny_stories


def succeed(*arguments):
    done = pairedrl_here(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def taught(random_reader, tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    train = write_tiny_stories(folder / "train.jsonl", stories=8)
    options = "--set", "epochs=12", "--set", "width=16", "--set", "held_out=0.5", "--set", "learning_rate=0.01"
    succeed("train-events", "--reader", random_reader.name, "--train", train, "--out", folder / "head", *options)
    printed = succeed("fit-score", "--reader", folder / "head", "--train", train, "--out", folder / "scored")
    return folder, printed


def test_only_the_head_for_events_is_new_and_it_learns(taught, random_reader):
    reader = ReaderFolder.open(taught[0] / "head")
    before, after = (each.load_model().state_dict() for each in (random_reader, reader))
    assert all(after[name].equal(before[name]) for name in before)
    assert {name.split(".")[0] for name in after.keys() - before.keys()} == {"events"}
    assert not after["events.link.product.weight"].equal(before["link.product.weight"])
    assert max(each["links"] for each in reader.info.training["events"]["dev"]) > 0.95


def test_the_score_is_plain_data_from_the_stories_that_were_held_out(taught):
    folder, printed = taught
    assert "vectors: 4\n" in printed
    stored = json.loads((folder / "scored/reader.json").read_text())
    assert "arg0.words" in stored["score"]["features"] and stored["training"]["score"]["cross_validated"]["f1"] > 0.95
    assert ReaderFolder.open(folder / "scored").fingerprint == ReaderFolder.open(folder / "head").fingerprint


def test_a_mention_without_a_cluster_counts_as_an_event_of_its_own(taught):
    documents = [each for each in read_documents(taught[0] / "train.jsonl") if each.gold_topic == "s0"]
    lone = [each.model_copy(update={"cluster": None}) for each in documents[0].mentions]
    [story] = stories_of([documents[0].model_copy(update={"mentions": lone})], 0, ReaderFolder.open(taught[0] / "head"))
    assert len(set(story.key)) == 4 and story.key.min() >= 0


def test_a_run_uses_the_score_and_refuses_the_same_reader_without_it(taught, tmp_path):
    documents = [each for each in read_documents(taught[0] / "train.jsonl") if each.gold_topic == "s0"]
    settings = {"reader": str(taught[0] / "scored"), "passes_per_sentence": 0, "topics": "none"}
    result = Resolver.load("small").resolve(documents[:3], out=tmp_path / "run", **settings)
    with pytest.raises(ModelError, match="made with another reader"):
        result.add(documents[3:], reader=str(taught[0] / "head"))
    clusters = result.add(documents[3:]).to_pandas().groupby("cluster_id")["text"].agg(set)
    assert sorted(map(sorted, clusters)) == [["arrested"], ["bought"], ["fire"], ["storm"], ["won"]]


def test_a_model_behind_it_gets_the_threshold_at_which_resolve_scores_as_its_dev_did(taught, tiny_encoder, tmp_path):
    file, reader = taught[0] / "train.jsonl", str(taught[0] / "scored")
    settings = tiny_settings(tiny_encoder, reader=reader, model__kinds=["event"], dev__topics="gold_topic")
    model = train_here(settings, tmp_path / "model", train=file, dev=file)
    documents = [each.model_copy(update={"topic": each.gold_topic}) for each in read_documents(file)]
    Resolver.load(model.name).resolve(documents, out=tmp_path / "run", precision="fp32")
    scored = evaluate(file, tmp_path / "run").sections[0].scores.conll_f1
    assert Run.open(tmp_path / "run").manifest.score
    assert scored == pytest.approx(model.info.training["dev_scores"]["event"]["blended"]) and scored > 0.9


def test_sheets_are_read_from_raw_text_and_a_score_is_fitted_again_in_place(taught, tmp_path):
    sheets = write_tiny_stories(tmp_path / "sheets.jsonl", stories=12, partly_labelled=True)
    scored = ReaderFolder.open(taught[0] / "scored")
    finds_all = scored.info.model_copy(update={"finding": Finding(event=0)})
    copy = replace(scored, info=finds_all).copy_to(Location.of(tmp_path / "copy"))
    assert "vectors: 8\n" in succeed("fit-score", "--reader", copy.name, "--train", sheets, "--out", copy.name)
    again = ReaderFolder.open(copy.name)
    assert again.info.score != copy.info.score and again.load_model().events is not None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gold_topic": None}, "document 's0d0': has no `gold_topic`"),
        ({"mentions": []}, "no `cluster` of events spans"),
    ],
)
def test_documents_that_teach_nothing_are_refused(random_reader, tmp_path, change, cause):
    file = write_tiny_stories(tmp_path / "train.jsonl")
    file.write_text("".join(json.dumps(json.loads(line) | change) + "\n" for line in file.read_text().splitlines()))
    for command in "train-events", "fit-score":
        done = pairedrl_here(command, "--reader", random_reader.name, "--train", file, "--out", tmp_path / "out")
        assert done.returncode and cause in done.stderr and str(file) in done.stderr


def test_held_out_stories_are_evenly_spaced_and_fewer_of_those_without_links(tmp_path):
    stories = read_stories([write_tiny_stories(tmp_path / "train.jsonl", stories=10)], print)
    assert [stories.index(each) for each in hold_out(stories, 0.3)[1]] == [1, 4, 8]
    assert len(hold_out([each[:1] for each in stories], 0.3)[1]) == 1
