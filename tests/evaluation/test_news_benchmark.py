"""The benchmark of news: its figures, and what it keeps of a run."""

import json
import random
import subprocess
import sys
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import news
from benchmarks.news_labels import Labels, Name
from benchmarks.news_scores import Response, name_misses, score
from benchmarks.resolving import System
from pairedrl import Resolver, Result
from pairedrl.errors import ConfigError
from pairedrl.evaluation.sheets.sheet import Event, Sheet
from pairedrl.mentions.reader.stage import Read


def mention(kind, place, cluster, topic="t"):
    ids = {"cluster_id": cluster, "entity_id": cluster if kind == "entity" else None, "topic_id": topic}
    return dict(zip(("doc_id", "start", "end"), place, strict=True)) | {"kind": kind} | ids


def event(cluster, date=None, participants=(), **others):
    row = {"cluster_id": cluster, "date": date, "participants": list(participants)}
    return row | {"is_speech": False, "documents": 2, "mentions": 2} | others


def test_the_figures_of_events_on_a_worked_example():
    places = [("a", 0, 4), ("b", 0, 4), ("c", 0, 4), ("a", 5, 9), ("b", 5, 9), ("c", 5, 9), ("c", 10, 14)]
    raid = Event(mentions=[0, 1, 2], rank="key", date="2020-03-04", who="U.S. Navy")
    trial = Event(mentions=[3, 4], rank="major", date="2020-05", who="Ada")
    mentions = [mention("event", place, cluster) for place, cluster in zip(places, "xxyzwxx", strict=True)]
    mentions.append(mention("event", ("a", 0, 9), "w"))  # It is longer than the others there, and so gets no label.
    events = [event("x", "2020-03-04", ["navy"]), event("y"), event("z", "2020-06-01", ["navy"]), event("w")]
    response = Response(mentions, events, [{"entity_id": "navy", "names": ["the US Navy"]}])
    assert score(Labels([Sheet(sheet="s", candidates=places, events=[raid, trial], unsure=[6])]), response) == {
        # The members of x have precisions of 1/2, 1/2 and 0. Two of the five labelled mentions have a recall of 1/2.
        "events": {"precision": 33.3, "recall": 20, "f1": 25, "key_recall": 33.3},
        "dates": {"right": 50, "wrong": 50},
        "participant": 50,
        "top_ten": 50,
    }


def test_the_figures_and_misses_of_names_on_a_worked_example():
    held = {"Ada": "aaaaa", "Bea": "bbbc-", "Cy": "b"}
    names = [
        Name(name=name, mentions=[(name, 9 * n, 9 * n + 3) for n in range(len(ids))]) for name, ids in held.items()
    ]
    pairs = [pair for name in names for pair in zip(name.mentions, held[name.name], strict=True)]
    mentions = [mention("entity", place, entity) for place, entity in pairs if entity != "-"]
    response = Response(mentions, entities=[{"entity_id": each, "names": [each.upper()]} for each in "abc"])
    # Bea has a precision of (3 * 3/4 + 1 + 1) / 5 and a recall of (3 * 3/5 + 1/5 + 1/5) / 5. Cy is too rare to count.
    figures = {"precision": 92.5, "recall": 72, "f1": 81, "whole_and_clean": 50}
    assert score(Labels(names=names), response) == {"names": figures}
    entities = [{"mentions": 3, "id": "b", "names": ["B"]}, {"mentions": 1, "id": "c", "names": ["C"]}]
    miss = {"miss": "Bea", "mentions": 5, "whole": False, "clean": False, "not_found": 1}
    assert list(name_misses(names, response)) == [miss | {"entities": entities, "shares_with": [("Cy", 1)]}]


def test_the_figures_of_stories_on_a_worked_example():
    response = Response([mention("event", (document, 0, 1), document, "t") for document in "abc"])
    labels = Labels(stories={"a": "flood", "b": "flood", "c": "vote", "d": "match"})
    # The precisions are 2/3, 2/3, 1/3 and 1.
    assert score(labels, response) == {"stories": {"precision": 66.7, "recall": 100, "f1": 80, "alone": 50}}


def made_up_tables(labels, seed, noise):
    """Turns the labels into a run's tables, and spoils each decision with the probability `noise`."""
    rng = random.Random(seed)

    def spoilt(right, *wrong):
        return rng.choice(wrong) if rng.random() < noise else right

    topics = {document: spoilt(story, document, "mixed") for document, story in labels.stories.items()}
    silent, mentions = set(rng.sample(sorted(topics), min(2, len(topics)))), []

    def mark(kind, place, cluster, other):
        document, start, end = place
        spans = spoilt([(start, end)], [], [(start, end - 2)], [(end - 1, end + 3)], [(start - 4, end), (start, end)])
        for span, each in zip(spans, (cluster, other), strict=False):
            if document not in silent and span[0] < span[1]:
                mentions.append(mention(kind, (document, *span), each, topics.get(document, "t")))

    names, events = defaultdict(list), {}
    for number, name in enumerate(labels.names):
        entity = spoilt(f"n{number}", f"n{number // 2}")
        for place in name.mentions:
            mark("entity", place, spoilt(entity, entity, f"{entity}-split", "n0"), "n1")
    names |= {row["entity_id"]: ["someone"] for row in mentions}
    for at, sheet in enumerate(labels.sheets):
        clusters = {}
        for number, labelled in enumerate(sheet.events):
            cluster, date, who = f"e{at}-{number}", labelled.date or "2013-04-15", labelled.who or "nobody"
            clusters |= dict.fromkeys(labelled.mentions, cluster)
            names[cluster] = spoilt([who], [f"Mr. {who.upper()}"], [who.split()[-1]], ["a", "b", "c", who])
            names["other"] = ["other"]
            participants = spoilt([cluster], [], ["other", cluster], ["other", "other", cluster])
            events[cluster] = event(cluster, spoilt(date, None, date[:7], f"{date}-01"[:10], "1999"), participants)
        for number, place in enumerate(sheet.candidates):
            right, other = clusters.get(number, f"s{at}-{number}"), f"e{at}-{rng.randrange(len(sheet.events))}"
            mark("event", place, spoilt(right, right, f"{right}-split", other, f"w{rng.randrange(40)}"), other)
    members = defaultdict(list)
    for row in (row for row in mentions if row["kind"] == "event"):
        members[row["cluster_id"]].append(row["doc_id"])
    rows = [
        events.get(cluster, event(cluster))
        | {"is_speech": spoilt(False, True), "documents": len(set(documents)), "mentions": len(documents)}
        | ({"importance": rng.choice([None, 0.5, 1.0])} if seed % 2 else {})
        for cluster, documents in members.items()
    ]
    entities = [{"entity_id": entity, "names": own} for entity, own in names.items()]
    return {"clusters": mentions, "events": rows, "entities": entities}


@pytest.mark.parametrize("name", news.SETS)
@pytest.mark.parametrize(("seed", "noise"), [(0, 0.05), (1, 0.15), (2, 0.4), (3, 0.7)])
def test_the_figures_are_those_of_the_reference_scorer(public_data, tmp_path, name, seed, noise):
    folder, reference = public_data / "news" / name, public_data.parent / "tools/score_news.py"
    if not reference.exists():
        pytest.skip("the reference scorer of the news is not beside the corpora")
    labels = Labels.read(folder)
    for table, rows in made_up_tables(labels, seed, noise).items():
        (tmp_path / table).mkdir()
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / table / "part.parquet")
    printed = subprocess.run([sys.executable, reference, folder, tmp_path], capture_output=True, check=True).stdout
    figures = score(labels, Response.read(tmp_path))
    assert figures == json.loads(printed)
    if noise == 0.15:  # This leaves every figure something to count on both sides.
        values = [value for each in figures.values() for value in (each.values() if isinstance(each, dict) else [each])]
        assert all(0 < value < 100 for value in values)


ARTICLES = [
    {"id": "c", "date": "2020-03-05", "text": "Ada Lin resigned after the fire at the Hull docks."},
    {"id": "a", "date": "2020-03-04", "text": "A fire destroyed the Hull docks. Mayor Ada Lin visited them."},
    {"id": "b", "date": "2020-03-04", "text": "Ada Lin toured the docks of Hull, which burned on Monday."},
]


def test_a_repeated_run_reads_nothing_again_and_keeps_no_decision(tmp_path, monkeypatch):
    system, run, days = System(Resolver.load("small"), {"passes_per_sentence": 1}), tmp_path, news.by_day(ARTICLES)
    assert [[each["id"] for each in day] for day in days] == [["a", "b"], ["c"]]
    news.resolve_anew(system, days, run)
    first = Result.open(run).mentions
    assert set(first["doc_id"].to_pylist()) == set("abc")

    news.forget_decisions(run)
    assert {each.name for each in run.iterdir()} == {"documents", "work"}
    assert {each.name.partition("-")[0] for each in (run / "work").iterdir()} == {"scores", "made"}

    monkeypatch.setattr(Read, "infer", lambda *_: pytest.fail("the reader ran again"))
    news.resolve_anew(system, days, run)
    assert Result.open(run).mentions == first
    news.resolve_anew(system, days[:1], run)
    assert set(Result.open(run).mentions["doc_id"].to_pylist()) == set("ab")


def test_a_folder_that_is_no_run_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ConfigError, match="holds something else"):
        news.forget_decisions(tmp_path)
    assert (tmp_path / "notes.txt").exists()
