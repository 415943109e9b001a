import shutil
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl import Resolver
from pairedrl.errors import InputError, ModelError
from pairedrl.report.content import Content
from pairedrl.report.passages import pieces
from pairedrl.runs import Run
from tests.builders import marked, pairedrl_here
from tests.report.news import news, write_lines


def run_of(folder, documents, model="lemma", **settings):
    Resolver.load(model).resolve(documents, out=folder / "run", **settings)
    return Run.open(folder / "run")


def wording(mention):
    return "".join(text for text, mark in mention["pieces"] if mark == "mention")


@given(st.text(min_size=1, max_size=20), st.data())
def test_pieces_keep_the_text_and_give_each_character_its_last_mark(text, data):
    span = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    (low, high), spans = data.draw(span), data.draw(st.lists(span, max_size=5))
    cut = pieces(text, (low, high), [(each, number) for number, each in enumerate(spans)])
    last = [max((n for n, (a, b) in enumerate(spans) if a <= at < b), default=None) for at in range(len(text))]
    assert [(each, mark) for piece, mark in cut for each in piece] == list(zip(text, last, strict=True))[low:high]


def test_gold_gives_the_wrong_merges_and_splits(tmp_path):
    content = Content(run_of(tmp_path, news()), 10, write_lines(tmp_path / "gold.jsonl", news()[:3]))
    (merge,), (split,) = (content.data["lists"][name]["groups"] for name in ("merges", "splits"))
    parts = {mention["doc"][0]: mention["part"] for mention in merge["mentions"]}
    assert merge["parts"] == 2 and parts["a"] == parts["b"] != parts["<"]
    assert [(wording(each), each["part"]) for each in split["mentions"]] == [("fire", 0), ("blaze", 1)]
    assert content.warnings == ["The gold lacks 1 of the run's mentions, which count in no wrong merge or split."]


def test_gold_that_cannot_judge_the_run_is_refused(tmp_path):
    run = run_of(tmp_path, news()[1:])
    with pytest.raises(InputError, match="other.jsonl: shares no mention"):
        Content(run, 10, write_lines(tmp_path / "other.jsonl", news()[:1]))
    with pytest.raises(InputError, match="bare.jsonl: no mention has a `cluster`"):
        Content(run, 10, write_lines(tmp_path / "bare.jsonl", news()[3:]))


def test_a_large_run_is_cut_to_its_top_and_keeps_its_weakest_link(tmp_path):
    documents = [marked(f"d{number:03}", "It [fell] and [fell]. " + f"An [own{number}].") for number in range(600)]
    documents[0] = marked("d000", "so " * 5000 + "[fell]" + " on" * 5000)
    data = Content(run_of(tmp_path, documents, topics="none"), 5).data
    top, *others = data["lists"]["clusters"]["groups"]
    assert (len(others), data["lists"]["clusters"]["total"], top["size"]) == (4, 600, 1199)
    assert len({mention["doc"] for mention in top["mentions"]}) == 200 and len(top["weakest"]["between"]) == 2
    assert wording(top["mentions"][0]) == "fell" and sum(len(text) for text, _ in top["mentions"][0]["pieces"]) < 500
    assert data["documents"][0]["cut"] == 10_004


def test_the_weakest_link_is_the_lowest_pair_and_is_explained_while_the_model_is_there(tiny_model, tmp_path):
    model = shutil.copytree(tiny_model.location.path, tmp_path / "model")
    result = Resolver.load(model).resolve(news()[:3], out=tmp_path / "run", kind="event", thresholds={"event": 0})
    pairs = [result.explain(*pair) for pair in combinations(result.clusters[0].mentions, 2)]
    lowest, run = min(pairs, key=lambda each: each.probability), Run.open(tmp_path / "run")
    (group,) = Content(run, 10).data["lists"]["clusters"]["groups"]
    link = group["weakest"]
    assert len(pairs) == 10 and link["score"] == pytest.approx(lowest.probability, abs=1e-4)
    assert [wording(group["mentions"][place]) for place in link["between"]] == [
        side.sentence[slice(*side.span)] for side in lowest.sides
    ]
    assert [role["probability_without"] for role in link["roles"]] == [
        each.probability_without for each in lowest.roles
    ]

    moved = str(shutil.move(model, tmp_path / "moved"))
    without = Content(run, 10)
    assert "no role-by-role explanation" in without.warnings[0] and str(tmp_path) not in str(without.data)
    assert Content(run, 10, model=moved).data["lists"]["clusters"]["groups"] == [group]
    with pytest.raises(ModelError, match="not the model"):
        Content(run, 10, model="lemma")


def test_a_run_without_mentions_has_a_report(tmp_path):
    run_of(tmp_path, [marked("a", "Nothing here.")])
    assert pairedrl_here("report", tmp_path / "run").stdout.endswith("report.html: 0 of 0 clusters\n")


def test_a_report_goes_when_the_result_changes(tmp_path):
    page = tmp_path / "run" / "report.html"
    first = Resolver.load("lemma").resolve(news(), out=page.parent)
    first.report(page)
    run_of(tmp_path, news())
    assert page.exists()
    run_of(tmp_path, news(), topics="document")
    assert not page.exists()
    with pytest.raises(InputError, match="a later run has replaced"):
        first.report(page)
