"""`small-v2` has the mentions and events that `fixtures/v5-small/write.py` pinned. The default model has a floor."""

import json
from pathlib import Path

import pytest

from pairedrl import Resolver
from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.evaluate import evaluate
from tests.builders import pairedrl_here

FIXTURE = Path(__file__).parent / "fixtures/v5-small"
PLACE = "doc_id", "mention_id", "kind", "start", "end", "topic_id"
SCORES = {"mentions": "confidence", "summary": "weakest_score"}


@pytest.mark.parametrize("topics", ["predict", "given"])
def test_raw_articles_give_the_pinned_mentions_and_events(topics):
    articles = [
        {"id": file.name, "text": file.read_text(), "date": file.name[:10], "topic": file.name[:10]}
        for file in sorted(FIXTURE.glob("news/*/*.txt"))
    ]
    result = Resolver.load("small-v2").resolve(articles, topics=topics, precision="fp32")
    pinned = json.loads((FIXTURE / f"fresh-{topics}.json").read_text())
    ours = result.mentions.to_pylist()
    assert [[row[key] for key in PLACE] for row in ours] == [[row[key] for key in PLACE] for row in pinned["mentions"]]
    for table, score in SCORES.items():  # The last digits of a score depend on the processor.
        events = [row | {score: pytest.approx(row[score], abs=2e-3)} for row in pinned[table] if row["kind"] == "event"]
        assert [row for row in getattr(result, table).to_pylist() if row["kind"] == "event"] == events, table
    stated = {
        row["cluster_id"]: (row["label"], row["date"]) for row in pinned["events"] if row["date_source"] == "text"
    }
    events = {row["cluster_id"]: (row["label"], row["date"]) for row in result.events.to_pylist() if row["date"]}
    assert events == stated
    keys = "topic_id", "documents"
    assert result.topics.select(keys).to_pylist() == [{key: row[key] for key in keys} for row in pinned["topics"]]
    for name in "Belmouth Transit", "Transport Workers Union":
        assert len({row["entity_id"] for row in ours if row["text"].endswith(name)}) == 1


@pytest.mark.slow
def test_it_keeps_its_accuracy_on_ecb_plus_dev(public_data, tmp_path):
    assert pairedrl_here("convert", public_data / "ecbplus", tmp_path / "ecb").returncode == 0
    key = tmp_path / "ecb/dev.jsonl"
    documents = [each.model_copy(update={"topic": each.gold_subtopic}) for each in read_documents(key)]
    Resolver.load("small").resolve(documents, out=tmp_path / "run")
    scores = {tuple(each.kinds): 100 * each.scores.conll_f1 for each in evaluate(key, tmp_path / "run").sections}
    assert scores["event",] >= 81.0 and scores["entity",] >= 84.0
