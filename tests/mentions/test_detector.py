import json
import random

import pandas as pd
import pytest

from pairedrl import Resolver
from pairedrl.cli.app import main
from pairedrl.demo import ARTICLES
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.mentions.folder import DetectorFolder
from tests.builders import marked

LEMMA = Resolver.load("lemma")


def found(result):
    return [(row["doc_id"], row["kind"], row["text"]) for row in result.mentions.to_pylist()]


def printed(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    output = capsys.readouterr()
    assert ended.value.code == 0, output.err
    return output.out


def test_a_detector_learns_packs_and_serves_resolve(tiny_encoder, tmp_path, capsys):
    train, whole = DEMO / "train.jsonl", tmp_path / "whole"
    settings = ["--set", f"encoder={tiny_encoder}", "--set", "epochs=12", "--set", "head_learning_rate=0.02"]
    summary = printed(capsys, "train-mentions", "--train", train, "--dev", train, "--out", whole, *settings)
    record = DetectorFolder.open(whole).info.training
    assert list(record) == ["sentences", "best_epoch", "dev_scores"]
    assert summary.startswith(f"Detector: {whole} (epoch {record['best_epoch']} of 12). On dev:")
    printed(capsys, "pack", whole, tmp_path / "packed")
    scores = json.loads(printed(capsys, "evaluate-mentions", train, "--detector", tmp_path / "packed", "--json"))
    assert scores["event"]["f1"] == pytest.approx(record["dev_scores"]["event"]["f1"], abs=0.02)
    assert scores["event"]["gold"] == 130 and scores["event"]["f1"] > 0.6

    raw = [each.model_copy(update={"mentions": None}) for each in read_documents(train)]
    result = LEMMA.resolve(raw, detector=str(tmp_path / "packed"), kind="event", out=tmp_path / "run")
    assert len(result.mentions) == round(130 * scores["event"]["recall"] / scores["event"]["precision"])
    assert 0.3 < evaluate(train, tmp_path / "run").scores.conll_f1 < 1


def test_the_shipped_detector_reaches_75_on_the_events_of_ecb_plus_test(public_data, tmp_path, capsys):
    printed(capsys, "convert", public_data / "ecbplus", tmp_path)
    scores = json.loads(
        printed(capsys, "evaluate-mentions", tmp_path / "test.jsonl", "--detector", "mentions-v1", "--json")
    )
    assert scores["event"]["gold"] == 1780 and scores["event"]["f1"] >= 0.75


def test_given_mentions_stay_and_an_empty_list_means_none():
    text = "Police arrested Ames."
    documents = [marked("given", "[Police] arrested Ames."), marked("none", text), {"id": "raw", "text": text}]
    assert found(LEMMA.resolve(documents)) == [
        ("given", "event", "Police"),
        ("raw", "entity", "Police"),
        ("raw", "event", "arrested"),
        ("raw", "entity", "Ames"),
    ]


def test_strings_frames_and_paths_are_the_same_input_in_any_order():
    texts = [file.read_text() for file in sorted(ARTICLES.iterdir())]
    first = LEMMA.resolve(texts).mentions
    assert len(first) > 100 and LEMMA.resolve(random.Random(0).sample(texts, len(texts))).mentions == first
    assert LEMMA.resolve(pd.DataFrame({"body": texts}), input={"text_column": "body"}).mentions == first
    assert sorted(LEMMA.resolve(ARTICLES).mentions["text"].to_pylist()) == sorted(first["text"].to_pylist())
    assert set(LEMMA.resolve(texts[0]).mentions["doc_id"].to_pylist()) < set(first["doc_id"].to_pylist())


@pytest.mark.parametrize(
    ("text", "arrests"),
    [
        ("😀 “Cafe\u0301”\t\tburned.\r\n\r\n<s> Police\u200b  arrested Ames </s> <mask> [SEP].", 1),
        ("police arrested the man and " * 1000, 1000),
        ("a" * 5000 + " . Police arrested Ames.", 1),
        (" \n", 0),
        ("\u200b", 0),
    ],
    ids=["odd characters", "a sentence of 5,000 words", "a word of 5,000 letters", "blank", "invisible"],
)
def test_awkward_raw_text_keeps_its_offsets(text, arrests):
    rows = LEMMA.resolve([text]).mentions.to_pylist()
    assert all(row["text"] == text[row["start"] : row["end"]] for row in rows)
    assert sum(row["text"] == "arrested" for row in rows) == arrests
