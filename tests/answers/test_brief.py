import json
import shutil
from datetime import date, datetime

import pytest

from pairedrl import Result
from pairedrl.answers.brief import shortlist
from pairedrl.answers.brief.choice import entries_of
from pairedrl.clusters.tables import EVENTS
from pairedrl.errors import ConfigError, InputError
from pairedrl.runs.run import Run
from pairedrl.topics import partitioning
from tests.answers.events import event, judge, table_of_events
from tests.answers.news import told
from tests.builders import marked, pairedrl_here
from tests.pipeline.invariants import LEMMA

DAY = "2024-03-05"


def labels(rows):
    return [row["label"] for row in (rows if isinstance(rows, list) else rows.to_pylist())]


def alone(label, importance=0.8, **columns):
    return event(label, f"{label}!", importance, **columns)


@pytest.mark.parametrize(
    ("columns", "is_news"),
    [
        ({"date": DAY, "first_reported": "2024-03-01"}, True),
        ({"date": DAY, "first_reported": "2024-03-09"}, True),
        ({"first_reported": DAY}, True),
        ({"date": "2024-03-04", "first_reported": DAY}, True),
        ({"date": "2024-03", "first_reported": DAY}, True),
        ({"date": "2024-06-01", "first_reported": DAY, "status": "planned"}, True),
        ({"date": "2024-03-07", "first_reported": DAY}, False),
        ({"date": "1998", "first_reported": DAY}, False),
        ({"date": "2024-02-20", "first_reported": DAY}, False),
        ({"date": "2024-03", "first_reported": "2024-03"}, False),
        ({"first_reported": "2024-03-04"}, False),
        ({}, False),
    ],
)
def test_a_days_news_happened_on_it_or_was_first_reported_on_it(columns, is_news):
    assert len(entries_of(table_of_events(alone("fire", **columns)), day=DAY)) == is_news


def test_the_entries_are_spread_over_the_stories_and_background_comes_late():
    reported = {"date": DAY, "first_reported": DAY}
    events = table_of_events(
        alone("founded", 0.9, date="1998", first_reported=DAY),
        alone("died", 0.85, **reported),
        alone("buried", 0.8, **reported),
        alone("voted", 0.6, **reported, topic_id="u"),
    ).select(EVENTS.names)
    assert labels(entries_of(events)) == ["died", "voted", "buried", "founded"]
    assert labels(entries_of(events, 2, day=DAY)) == ["died", "voted"]
    assert not len(entries_of(events[:0], day=DAY)) and not len(entries_of(events[:0]))


def test_a_repeat_gives_its_place_to_the_next_thing():
    sentence = "A bomb exploded and killed three."
    events = table_of_events(event("exploded", sentence, 0.9), event("killed", sentence), alone("arrested", 0.2))
    assert labels(entries_of(events, 2)) == ["exploded", "arrested"]


FILLER = "".join(f"{{Item}} {number} is here.\n" for number in range(12))
NEWS = [
    told(
        "a", "{1The wall} [collapsed] on {~Monday}.", topic="wall", date=DAY, source="Courier", url="https://c.test/a"
    ),
    told(
        "b",
        "As all know by now, the harbour wall [collapsed] long ago.",
        topic="wall",
        date="2024-03-20",
        source="Post",
    ),
    told("c", f"{{0Ames}} [resigned].\n{FILLER}A dog [barked].", topic="mayor", date=DAY, title="Ames goes"),
    told("d", "The mill will [close] \x1b[31m.\nIt did not [burn].\nRain may [fall].", topic="mill", date="2024-03-06"),
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitioning, "_STORED_MENTIONS", 4)
        LEMMA.resolve(NEWS, out=(folder := tmp_path_factory.mktemp("run")))
    assert Run.open(folder).count("events") > 1
    return judge(
        folder,
        collapsed={"importance": 0.9, "description": "Long ago.", "date": "2024-03-04", "date_source": "text"},
        barked={"importance": 0.6},
        resigned={"importance": 0.5},
        close={"importance": 0.4, "status": "planned"},
        burn={"importance": 0.9, "status": "not_happened"},
        fall={"importance": 0.8, "status": "possible"},
    )


def test_an_entry_has_its_date_participants_sentence_and_sources(run):
    first, *_ = entries = list(map(json.loads, pairedrl_here("brief", run, "--json").stdout.splitlines()))
    assert entries == Result.open(run).brief() == LEMMA.brief(run)
    assert labels(entries) == ["collapsed", "barked", "close", "resigned"]
    assert (first["date"], first["roles"], first["sentence"]) == ("2024-03-04", ["patient"], "Long ago.")
    assert [(each["doc_id"], each["source"], each["url"]) for each in first["sources"]] == [
        ("a", "Courier", "https://c.test/a"),
        ("b", "Post", None),
    ]
    assert entries[1]["sources"][0]["title"] == entries[1]["topic_title"] == "Ames goes"
    printed = pairedrl_here("brief", run).stdout
    assert printed.startswith("1. 2024-03-04  collapsed | affects ") and "2 articles: Courier, Post [" in printed
    assert "3. reported 2024-03-06  close (planned)\n" in printed and "\x1b" not in printed and "None" not in printed


def test_a_day_leads_with_what_its_articles_lead_with_in_their_own_words(run):
    entries = Result.open(run).brief(DAY)
    assert labels(entries) == ["collapsed", "resigned", "barked"]
    assert entries[0]["sentence"] == "The wall collapsed on Monday."
    assert entries == Result.open(run).brief(date(2024, 3, 5)) == Result.open(run).brief(datetime(2024, 3, 5, 9))
    assert labels(Result.open(run).brief("2024-03-04")) == ["collapsed"]


def test_a_story_a_limit_and_other_statuses_can_be_asked_for(run, monkeypatch):
    result = Result.open(run)
    assert labels(result.brief(topic="mill")) == ["close"]
    assert labels(result.brief(topic="mill", status="all")) == ["burn", "fall", "close"]
    printed = pairedrl_here("brief", run, "--status", "possible", "--status", "not_happened").stdout
    assert "burn (did not happen)" in printed and "fall (only possible)" in printed and "collapsed" not in printed
    monkeypatch.setattr(shortlist, "_FEWEST_ENTRIES", 1)
    assert labels(result.brief(limit=1)) == ["collapsed"]
    assert len(shortlist.shortlist(Run.open(run), 1, None, None, "all").group_by("topic_id").aggregate([])) == 2


def test_an_event_that_was_joined_to_one_of_another_topic_has_the_sources_of_both(run, tmp_path):
    result = Result.open(shutil.copytree(run, tmp_path / "run")).correct([("a:m1", "c:m1", "same")])
    [entry] = [each for each in result.brief(DAY, topic="mayor") if each["label"] == "collapsed"]
    assert [each["doc_id"] for each in entry["sources"]] == ["a", "c", "b"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        *(({"day": each}, ConfigError, "write it as in 2024-03-05") for each in ("2024-02-30", "2024-03", "", 5)),
        *(({"topic": each}, InputError, "has no topic") for each in ("moon", "", "\udcff")),
        *(({"status": each}, ConfigError, "use happened, planned") for each in ("done", [], "all,")),
        ({"limit": 0}, ConfigError, "1 or more"),
    ],
)
def test_a_bad_request_is_named(run, options, error, message):
    with pytest.raises(error, match=message):
        Result.open(run).brief(**options)


def test_an_empty_brief_says_which_days_the_run_has(run, tmp_path):
    assert (
        "The articles are from 2024-03-05 to 2024-03-20." in pairedrl_here("brief", run, "--day", "9999-12-31").stdout
    )
    assert pairedrl_here("brief", run, "--day", "2020-01-01", "--json").stdout == ""
    assert LEMMA.resolve([marked("a", "{Ames}")], out=tmp_path).brief() == []
    assert "The articles have no dates." in pairedrl_here("brief", tmp_path, "--day", DAY).stdout
