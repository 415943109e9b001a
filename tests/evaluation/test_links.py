"""The score of links between articles, against its definition."""

import random
from statistics import fmean

import pytest

from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import PairedRLError
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.schema import Document, Mention
from tests.evaluation.sheets.made_up import demo_sheets, written


def random_side(order, *, is_key):
    def mention(number):
        start = 3 * number if is_key else order.randrange(24)
        span = {"start": start, "end": start + order.randint(1, 3)}
        kind = order.choice(["event"] * 5 + ["entity"])
        return Mention(id=str(number), kind=kind, cluster=order.choice([None, *"abc"]), **span)

    return [
        Document(
            id=f"d{at}", text="x" * 30, mentions=map(mention, range(8)), gold_topic=str(at % 2), partly_labelled=is_key
        )
        for at in range(6)
    ]


@pytest.mark.parametrize("seed", range(15))
def test_it_is_b_cubed_over_the_links_to_other_articles_of_the_sheet(seed, tmp_path):
    order = random.Random(seed)
    key, response = random_side(order, is_key=True), random_side(order, is_key=False)
    rows = []
    for ours, theirs in zip(key, response, strict=True):
        for label in (each for each in ours.mentions if each.kind == "event"):
            near = [
                one
                for one in theirs.mentions
                if one.kind == "event" and one.start < label.end and label.start < one.end
            ]
            found = min(near, key=lambda one: (one.end - one.start, one.start)).cluster if near else None
            rows.append((ours, label.cluster, found))
    precisions, recalls = [], []
    for document, *clusters in rows:
        others = [row for row in rows if row[0].gold_topic == document.gold_topic and row[0] is not document]
        wanted, found = (
            {at for at, row in enumerate(others) if cluster and row[side] == cluster}
            for side, cluster in enumerate(clusters, 1)
        )
        precisions += [len(wanted & found) / len(found)] if found else []
        recalls += [len(wanted & found) / len(wanted)] if wanted else []
    metric = evaluate(written(tmp_path / "key.jsonl", key), written(tmp_path / "ours.jsonl", response)).links.metric
    assert (metric.precision, metric.recall) == pytest.approx((fmean(precisions), fmean(recalls)))


def test_a_mixed_key_gives_each_sort_of_document_its_own_scores(tmp_path):
    full = list(read_documents(DEMO / "test.jsonl"))
    key = written(tmp_path / "key.jsonl", full + demo_sheets("dev"))
    response = written(tmp_path / "ours.jsonl", full + list(read_documents(DEMO / "dev.jsonl")))
    result = evaluate(key, response)
    assert (result.scores.conll_f1, result.links.metric.f1, result.links.sheets, result.warnings) == (1, 1, 2, [])
    entities = evaluate(key, response, kind="entity")
    assert entities.links is None and "are not scored" in entities.warnings[0]


def test_what_a_partly_labelled_key_cannot_score_is_refused(tmp_path):
    key = written(tmp_path / "key.jsonl", sheets := demo_sheets("dev"))
    with pytest.raises(PairedRLError, match="leave out --kind entity"):
        evaluate(key, key, kind="entity")
    moved = written(tmp_path / "moved.jsonl", [each.model_copy(update={"text": f" {each.text}"}) for each in sheets])
    with pytest.raises(PairedRLError, match="is not the key's"):
        evaluate(key, moved)
    with pytest.raises(PairedRLError, match="no links to score"):
        evaluate(written(tmp_path / "one.jsonl", sheets[:1]), key)
