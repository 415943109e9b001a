import json

import pytest

from benchmarks.boilerplate import CHANGING, LONG, SHORT, Addition, with_additions
from pairedrl import Document, Resolver
from pairedrl.demo import ARTICLES
from pairedrl.documents import parts
from pairedrl.documents.preparing import Amount
from pairedrl.documents.validation import read_documents
from pairedrl.runs.run import Run
from tests.builders import marked, pairedrl_here
from tests.documents.boilerplate.news import STORIES

LEMMA = Resolver.load("lemma")
RAW = [Document(id=file.stem, text=file.read_text().strip()) for file in sorted(ARTICLES.iterdir())]
FOOTER = Addition(LONG, slice(None), separator=" ")


def clusters(result):
    return sorted(
        result.mentions.select(["doc_id", "mention_id", "text", "topic_id", "cluster_id"]).to_pylist(), key=str
    )


@pytest.mark.parametrize(
    "settings", [{}, {"predict": {"whole_up_to": 0}}, {"topics": "none"}, {"topics": "document"}], ids=str
)
def test_raw_articles_give_the_clusters_that_they_give_without_it(settings, tmp_path):
    documents = with_additions(RAW, FOOTER, Addition(CHANGING, slice(None, None, 2), header=True))
    result, clean = LEMMA.resolve(documents, out=tmp_path, **settings), LEMMA.resolve(RAW, **settings)
    assert clusters(result) == clusters(clean) and clean.boilerplate.documents == 0
    texts = {each.id: each.text for each in Run.open(tmp_path).documents()}
    assert texts == {each.id: each.text for each in documents}
    assert all(row["text"] == texts[row["doc_id"]][row["start"] : row["end"]] for row in result.mentions.to_pylist())


def test_no_mention_is_found_in_the_part_of_a_given_sentence_that_is_boilerplate():
    documents = [each.model_copy(update={"sentences": [(0, len(each.text))]}) for each in with_additions(RAW, FOOTER)]
    ends = {each.id: len(each.text) for each in RAW}

    def in_footers(**settings):
        rows = LEMMA.resolve(documents, **settings).mentions.to_pylist()
        assert len(rows) > 100
        return [row for row in rows if row["end"] > ends[row["doc_id"]]]

    assert not in_footers() and in_footers(boilerplate="keep")


def test_given_mentions_stay_and_the_amount_is_told(tmp_path):
    footer = SHORT.replace("Moorland Gazette", "{Moorland Gazette}")
    lines = (json.dumps(marked(name, f"{text}\n{footer}", topic="t")) for name, text in STORIES.items())
    (tmp_path / "news.jsonl").write_text("\n".join(lines))
    command = "resolve", tmp_path / "news.jsonl", "--model", "lemma", "--out", tmp_path / "run"
    told = f"boilerplate ignored: {6 * len(SHORT)} characters in 6 of the documents, such as {SHORT!r}"
    assert told in pairedrl_here(*command, "--dry-run").stdout and told in pairedrl_here(*command).stdout
    run = Run.open(tmp_path / "run")
    assert run.manifest.boilerplate == Amount(documents=6, characters=6 * len(SHORT), example=SHORT)
    assert run.cluster_summary().select(["label", "mentions"]).to_pylist() == [
        {"label": "Moorland Gazette", "mentions": 6}
    ]
    assert "boilerplate" not in pairedrl_here(*command, "--set", "boilerplate=keep").stdout.replace(str(tmp_path), "")


def test_the_detector_reads_a_part_again_only_if_its_boilerplate_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_PART_CHARACTERS", 1)
    plain = [Document(id=name, text=text) for name, text in STORIES.items()]
    documents = with_additions(plain, Addition(LONG, slice(3)), Addition(SHORT, slice(3, 6)))

    def detected(documents):
        result = LEMMA.resolve(documents, out=tmp_path)
        files = (tmp_path / name for name in Run.open(tmp_path).manifest.parts["mentions"])
        return result, [(file, file.stat().st_mtime_ns) for file in files]

    result, before = detected(documents[:5])
    assert result.boilerplate.documents == 3
    result, after = detected(documents)  # the third with the short footer
    assert [one == other for one, other in zip(before, after, strict=False)] == [True] * 3 + [False] * 2
    assert clusters(result) == clusters(LEMMA.resolve(plain))


def test_headers_and_footers_change_no_cluster_of_ecb_plus_dev(public_data, tmp_path):
    assert pairedrl_here("convert", public_data / "ecbplus", tmp_path).returncode == 0
    dev = list(read_documents(tmp_path / "dev.jsonl"))
    outlets = Addition(SHORT, slice(0, None, 3), header=True), Addition(CHANGING, slice(1, None, 3))
    documents = with_additions(dev, *outlets, FOOTER)
    for predict in ({}, {"whole_up_to": 0}):
        clean, result = (LEMMA.resolve(each, predict=predict) for each in (dev, documents))
        assert (clean.boilerplate.documents, result.boilerplate.documents) == (0, len(dev))
        assert clusters(result) == clusters(clean)
    assert clusters(LEMMA.resolve(documents, predict=predict, boilerplate="keep")) != clusters(clean)
