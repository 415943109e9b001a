"""The scores of found mentions, in `evaluate` and in `evaluate-mentions`."""

import json

import pytest

from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.evaluation.found import Tally
from pairedrl.evaluation.mentions import score_documents
from pairedrl.schema import Document
from tests.builders import DEMO, pairedrl_here
from tests.evaluation.builders import document, jsonl, mention
from tests.mentions.reader.texts import readings

TEXT = "The old mayor of Leeds thanked Bea Lin. She left town."


def marked(*entities, events=(), **fields):
    """Each mention is its words, or its words and a cluster after a colon."""
    mentions = []
    for kind, own in (("entity", entities), ("event", events)):
        for words, _, cluster in (each.partition(":") for each in own):
            at = TEXT.index(words)
            mentions.append(mention(f"m{len(mentions)}", at, at + len(words), cluster or None, kind))
    return document("d", TEXT, *mentions, **fields)


KEY = marked("The old mayor of Leeds", "Leeds", "Bea Lin:1", "She:1", events=["thanked"], annotated=[(0, 39)])
RESPONSE = marked("mayor", "old mayor", "Bea Lin:1", "Bea", "town:1", events=["thanked", "left"])


@pytest.fixture
def files(tmp_path):
    return jsonl(tmp_path / "key.jsonl", KEY), jsonl(tmp_path / "response.jsonl", RESPONSE)


@pytest.mark.parametrize("match", ["exact", "head"])
def test_a_head_is_matched_once_and_only_annotated_ranges_count(files, match):
    events, entities, both = (each.found for each in evaluate(*files, match=match).sections)
    assert events == {"exact": Tally(1, 1, 1), "head": Tally(1, 1, 1)}
    assert entities == {"exact": Tally(1, 3, 4), "head": Tally(2, 3, 4)}
    assert both == {"exact": Tally(2, 4, 5), "head": Tally(3, 4, 5)}


def test_the_command_prints_them_only_when_mentions_differ(files):
    found = json.loads(pairedrl_here("evaluate", *files, "--json").stdout)["mentions"]
    assert list(found) == ["event", "entity", "all"]
    assert found["entity"]["head"] == pytest.approx({"precision": 2 / 4, "recall": 2 / 3, "f1": 4 / 7})
    table = pairedrl_here("evaluate", *files, "--kind", "entity").stdout
    assert table.split()[-9:] == ["exactly", "33.33", "25.00", "28.57", "by", "head", "66.67", "50.00", "57.14"]
    assert "mentions" not in json.loads(pairedrl_here("evaluate", files[0], files[0], "--json").stdout)


def test_singletons_count_only_if_they_are_scored(tmp_path):
    key = jsonl(tmp_path / "key.jsonl", marked("Bea Lin:1", "She:1"))
    response = jsonl(tmp_path / "response.jsonl", marked("Lin:1", "She:1", "town"))
    assert evaluate(key, response).sections[0].found["head"] == Tally(2, 2, 3)
    assert evaluate(key, response, singletons=False).sections[0].found["head"] == Tally(2, 2, 2)


def test_without_a_text_there_are_no_heads(tmp_path):
    for name, end in (("key.csv", 3), ("response.csv", 4)):
        (tmp_path / name).write_text(f"doc_id,start,end,cluster_id\nd,0,{end},1\nd,5,8,1\n")
    assert evaluate(tmp_path / "key.csv", tmp_path / "response.csv").sections[0].found == {"exact": Tally(1, 2, 2)}


def test_annotated_sentences_give_the_same_figures():
    head = {"head": Tally(2, 3, 4).to_dict()}
    assert score_documents([KEY], [RESPONSE])["entity"] == {"gold": 3, **Tally(1, 3, 4).to_dict(), **head}


def test_a_head_that_the_key_gives_wins_over_the_rule():
    key = document("d", TEXT, mention("m", 31, 38, kind="entity", meta={"head": [31, 34]}))
    assert [score_documents([key], [marked(words)])["entity"]["head"]["f1"] for words in ("Bea", "Lin")] == [1, 0]


def test_a_reader_and_a_detector_cannot_both_be_given(files):
    assert "give one" in pairedrl_here("evaluate-mentions", files[0], "--reader", "a", "--detector", "b").stderr


def test_a_reader_reads_whole_documents_and_is_scored_on_the_annotated_sentences(random_reader, tmp_path):
    """The key is the reader's own answer, in the second sentence of each article."""
    raw = [Document(id=each.id, text=each.text) for each in read_documents(DEMO / "train.jsonl")]
    keys = []
    for found, *_ in readings(random_reader, raw):
        inside = [each for start, end in found.sentences[1:2] for each in found.mentions if start <= each.start < end]
        keys.append(found.model_copy(update={"annotated": found.sentences[1:2], "mentions": inside}))
    key = jsonl(tmp_path / "a.jsonl", *keys)
    printed = pairedrl_here("evaluate-mentions", key, "--reader", random_reader.location, "--json")
    scores = json.loads(printed.stdout).values()
    assert sum(row["gold"] for row in scores) > 20 and {row["f1"] for row in scores} == {1}
