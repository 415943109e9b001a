"""The default model's events on a few raw articles: dates part them, look-backs find them, and `explain` says why."""

import random

import pytest

from pairedrl import Resolver
from pairedrl.demo import FOLDER as DEMO
from pairedrl.runs.run import Run
from tests.builders import pairedrl_here

SMALL = Resolver.load("small")


def resolved(*articles, **settings):
    documents = [{"id": str(at), "date": date, "text": text} for at, (date, text) in enumerate(articles)]
    return SMALL.resolve(documents, **{"kind": "event"} | settings)


def worded(result, *words):
    return [row for row in result.mentions.to_pylist() if row["text"] in words and row["kind"] == "event"]


def clusters(result, *words):
    return len({row["cluster_id"] for row in worded(result, *words)}), len(worded(result, *words))


def test_two_stated_dates_are_two_events_and_one_date_in_two_wordings_is_one():
    first = "2024-03-08", "The Bank of Norvik cut its interest rate on Thursday."
    assert clusters(resolved(first, ("2024-03-08", "The Bank of Norvik cut its rate yesterday.")), "cut") == (1, 2)
    later = "2024-03-15", first[1]
    assert clusters(resolved(first, later), "cut") == (2, 2)
    assert clusters(resolved(first, (first[0], first[1].replace("Thursday", "Wednesday"))), "cut") == (2, 2)
    assert clusters(resolved(first, later, blend={"apart": []}), "cut") == (1, 2)


def test_a_chain_is_parted_at_its_second_date():
    article = "2024-03-08", "The bank cut its rate on Thursday. The bank cut its rate in 2019."
    settings = {"thresholds": {"event": 0.01}}
    assert clusters(resolved(article, blend={"apart": []}, **settings), "cut") == (1, 2)
    assert clusters(result := resolved(article, **settings), "cut") == (2, 2)
    assert result.explain(*(f"0:{row['mention_id']}" for row in worded(result, "cut"))).apart == "dates"


def test_a_piece_that_looks_back_finds_the_old_event():
    old = "2014-05-02", "A landslide buried the village of Teral on Thursday, killing 40 people."
    new = "2024-05-02", "Survivors met in Teral on Wednesday, ten years after the landslide that buried the village."
    assert clusters(resolved(old, new), "landslide") == (1, 2)


def test_explain_shows_each_part_of_the_score_that_the_run_used(tmp_path):
    articles = ["Police arrested Nora Ames on Friday.", "Nora Ames was detained on Friday."]
    result = resolved(*(("2024-05-04", each) for each in articles), out=tmp_path, kind="both")
    one, other = worded(result, "arrested", "detained")
    names = [f"{row['doc_id']}:{row['mention_id']}" for row in (one, other)]
    why = result.explain(*names)
    parts = {each.part: each for each in why.parts}
    assert why.scorer == "learnt" and why.probability == pytest.approx(one["confidence"], abs=1e-3)
    assert list(parts) == ["trigger", "arg0", "arg1", "loc", "time", "sentence", "article"]
    assert parts["arg1"].match == pytest.approx(1) and parts["arg0"].texts == ("Police", None)
    assert parts["time"].texts == ("Friday (2024-05-03)",) * 2
    assert parts["trigger"].probability_without < why.probability
    assert "Friday (2024-05-03)" in pairedrl_here("explain", tmp_path, *names).stdout


def test_found_events_get_no_pass_unless_a_budget_is_named(tmp_path):
    for name, settings in ("default", {}), ("asked", {"passes_per_sentence": 1}):
        SMALL.resolve(DEMO / "news/first-week", out=tmp_path / name, kind="event", **settings)
        assert bool(Run.open(tmp_path / name).manifest.scored.sentence_pairs) == bool(settings)


def test_the_weights_of_the_vector_score_are_said_to_have_no_effect():
    result = resolved(("2024-05-04", "Police arrested Nora Ames."), blend={"event": {"own": 0.9}})
    assert any("blend.event.own has no effect" in each for each in result.warnings)


def test_neither_the_order_nor_an_add_changes_the_events():
    files = sorted((DEMO / "news/first-week").glob("*-harbour.txt"))
    articles = [{"id": file.name, "date": file.name[:10], "text": file.read_text(), "topic": "t"} for file in files]
    whole = SMALL.resolve(articles, kind="event", precision="fp32")
    assert (
        SMALL.resolve(random.Random(0).sample(articles, 4), kind="event", precision="fp32").mentions == whole.mentions
    )
    added = SMALL.resolve(articles[:2], kind="event", precision="fp32").add(articles[2:])
    words = "collapsed", "collapses", "collapse"
    assert clusters(added, *words) == clusters(whole, *words) and clusters(whole, *words)[0] == 1


def jobs(month, date, number):
    return date, f"The Norvik economy added {number},000 jobs in {month}, the statistics office said."


def test_neighbouring_months_are_two_events_in_a_run_and_in_match():
    result = resolved(
        jobs("March", "2019-04-05", 196), jobs("March", "2019-04-06", 196), jobs("April", "2019-05-03", 263)
    )
    assert clusters(result, "added") == (2, 3)
    for month, is_known in ("March", True), ("May", False):
        asked = result.match([dict(zip(("date", "text"), jobs(month, "2019-06-07", 196), strict=True))])
        assert [row["cluster_id"] is not None for row in asked.to_pylist() if row["text"] == "added"] == [is_known]


def test_a_new_order_of_dates_reaches_the_score(tmp_path):
    articles = ("03/04/2019", "The bank cut its interest rate today."), ("2019-04-03", "The bank cut its rate today.")
    for order, count in ("dmy", 1), ("mdy", 2):
        assert clusters(resolved(*articles, out=tmp_path, topics="none", date_order=order), "cut") == (count, 2)
