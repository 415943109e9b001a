import shutil
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl import Resolver
from pairedrl.answers.report import weakest
from pairedrl.answers.report.content import Content
from pairedrl.answers.report.mistakes import wording_of
from pairedrl.answers.report.passages import in_utf16
from pairedrl.answers.report.selection import PER_STORY, Room
from pairedrl.errors import InputError, ModelError
from pairedrl.runs.run import Run
from tests.answers.report.judged import rewrite_events
from tests.answers.report.news import HOSTILE, news, paper, write_lines
from tests.answers.report.reading import clusters_in, mentions_in, rows
from tests.builders import marked, pairedrl_here


def run_of(folder, documents, model="lemma", **settings):
    Resolver.load(model).resolve(documents, out=folder / "run", **settings)
    return Run.open(folder / "run")


@given(st.text("aé😀\uffff\U00010000", max_size=12))
def test_offsets_become_those_of_a_browser(text):
    offsets = range(len(text) + 1)
    assert list(map(in_utf16(text), offsets)) == [len(text[:at].encode("utf-16-le")) // 2 for at in offsets]


def test_a_page_holds_every_text_mention_and_event(tmp_path):
    documents = [*paper(), marked("empty", "No mention. " * 3000, topic="tour")]
    run = run_of(tmp_path, documents)
    data = Content(run).data
    texts, clusters = dict(zip(*map(data["documents"].get, ("id", "text")), strict=True)), clusters_in(data)
    assert data["left_out"] is None and texts == {each["id"]: each["text"] for each in documents}
    assert sorted((one["doc"], one["text"], id) for id, each in clusters.items() for one in each["members"]) == sorted(
        (row["doc_id"], row["text"], row["cluster_id"]) for row in run.clusters().to_pylist()
    )
    assert clusters["yard-1:m1"]["members"][0]["arguments"] == {"arg0": "Lech Wałęsa", "time": "on Tuesday"}
    ids, mentions, stored = (
        list(clusters),
        mentions_in(data),
        {each["cluster_id"]: each for each in run.events().to_pylist()},
    )
    assert sorted(ids[number] for number in data["events"]["cluster"]) == sorted(stored)
    for event in rows(data["events"]):
        own, typical = stored[ids[event["cluster"]]], mentions[event["typical"]]
        assert event["date"] == own["date"] and own["description"] in texts[typical["doc"]]


def test_gold_gives_the_wrong_merges_and_splits(tmp_path):
    content = Content(run_of(tmp_path, news()), gold=write_lines(tmp_path / "gold.jsonl", news()[:3]))
    (merge,), (split,) = (content.data["mistakes"][name]["rows"] for name in ("merges", "splits"))
    mentions = mentions_in(content.data)
    assert merge["pairs"] == 2 and [[mentions[n]["doc"] for n in part["mentions"]] for part in merge["parts"]] == [
        ["a", "b"],
        [HOSTILE],
    ]
    assert [(part["id"], mentions[part["mentions"][0]]["text"]) for part in split["parts"]] == [
        ("a:m2", "fire"),
        ("b:m2", "blaze"),
    ]
    assert content.warnings == ["The gold lacks 1 of the run's mentions, which count in no wrong merge or split."]


def test_gold_that_cannot_judge_the_run_is_refused(tmp_path):
    run = run_of(tmp_path, news()[1:])
    with pytest.raises(InputError, match="other.jsonl: shares no mention"):
        Content(run, 10, write_lines(tmp_path / "other.jsonl", news()[:1]))
    with pytest.raises(InputError, match="bare.jsonl: no mention has a `cluster`"):
        Content(run, 10, write_lines(tmp_path / "bare.jsonl", news()[3:]))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Stories of 70, 4 and 2 documents, each with 2 mentions and 15 characters. Few of their events matter."""
    ids = [(topic, f"{topic}{number:02}") for topic, size in (("c", 70), ("b", 4), ("a", 2)) for number in range(size)]
    run = run_of(
        tmp_path_factory.mktemp("large"), [marked(id, f"It [fell] on [{id}].", topic=topic) for topic, id in ids]
    )
    judged = {"a00": {"importance": 1.0, "status": "possible"}, "a01": {"importance": 0.9}, "c69": {"importance": 0.8}}
    rewrite_events(
        run, lambda event: judged.get(event["label"], {"importance": 0.5 if event["topic_id"] == "c" else 0.1})
    )
    return run


@pytest.mark.parametrize("room", [Room(documents=54), Room(mentions=109), Room(characters=54 * 15)])
def test_a_run_without_room_keeps_its_important_events_gives_each_story_a_share_and_says_so(large, room):
    content = Content(large, room=room)
    ids = content.data["documents"]["id"]
    assert Counter(id[0] for id in ids) == {"a": 1, "b": 3, "c": PER_STORY} and {"a01", "c69"} <= set(ids)
    assert "54 of the run's 76 articles" in content.data["left_out"] and content.notes == [content.data["left_out"]]
    top = clusters_in(content.data)["c00:m0"]
    assert (top["mentions"], len(top["members"]), content.data["topics"]["documents"]) == (70, PER_STORY, [70, 4, 2])


def test_the_documents_of_the_gold_get_room_first(large, tmp_path):
    gold = [marked(id, f"It [fell] on [{id}].") for id in ("a00", "a01")]
    gold[0]["mentions"][0]["cluster"] = "fall"
    data = Content(large, gold=write_lines(tmp_path / "gold.jsonl", gold), room=Room(documents=3)).data
    assert data["documents"]["id"] == ["a00", "a01", "c69"] and len(data["mistakes"]["merges"]["rows"]) == 1


def test_a_limit_keeps_the_most_important_events_and_the_largest_clusters_with_all_their_mentions(large):
    clusters = clusters_in(Content(large, 4).data)
    kept = {"c00:m0": 70, "b00:m0": 4, "a01:m1": 1, "c69:m1": 1}
    assert {id: len(each["members"]) for id, each in clusters.items()} == kept


def test_a_part_of_a_mistake_is_named_by_its_commonest_wording_that_is_no_pronoun():
    assert wording_of(["he", "he", "he", "Jo Ames", "Ames", "Ames"]) == "Ames"
    assert wording_of(["He", "he", "he"]) == "he"


def test_the_weakest_link_is_the_lowest_pair_and_is_explained_while_the_model_is_there(
    tiny_model, tmp_path, monkeypatch
):
    model = shutil.copytree(tiny_model.location.path, tmp_path / "model")
    result = Resolver.load(model).resolve(news()[:3], out=tmp_path / "run", kind="event", thresholds={"event": 0})
    pairs = [result.explain(*pair) for pair in combinations(result.clusters[0].mentions, 2)]
    lowest, run = min(pairs, key=lambda each: each.probability), Run.open(tmp_path / "run")
    (cluster,) = clusters_in(Content(run).data).values()
    link = cluster["weakest"]
    assert len(pairs) == 10 and link["score"] == pytest.approx(lowest.probability, abs=1e-4)
    assert [each["name"] for each in link["pair"]] == [side.name for side in lowest.sides]
    assert [role["probability_without"] for role in link["roles"]] == [
        each.probability_without for each in lowest.roles
    ]

    moved = str(shutil.move(model, tmp_path / "moved"))
    without = Content(run)
    assert "no role-by-role explanation" in without.warnings[0] and str(tmp_path) not in str(without.data)
    assert list(clusters_in(Content(run, model=moved).data).values()) == [cluster]
    with pytest.raises(ModelError, match="not the model"):
        Content(run, model="lemma")
    monkeypatch.setattr(weakest, "EXPLAINED", 0)
    assert Content(run, model=moved).data["explained"] == []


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
