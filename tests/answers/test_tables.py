"""The events and topics of whole runs."""

import pandas as pd

from tests.answers.news import told
from tests.pipeline.invariants import LEMMA, assert_is_whole

ARRESTS = [
    told(
        "a",
        "{Mayor} held for fraud\n\n"
        "{0Police/organization} [arrested] {1Jo Ames/person} in {@Orlanth} on {~Friday}.\n{0She} [said] no.",
        topic="t",
        date="2024-03-09",
    ),
    told("b", "{1Jo Ames/person} was [arrested] {~last week}.\nIt [said] so.", topic="t", date="March 12, 2024"),
    told("c", "A [fire] burnt.\nOthers [said] so.", topic="t", date="2024-03-10", title="Mayor Ames held for fraud"),
]


def events(result):
    names = dict(zip(*result.entities.select(["entity_id", "name"]).to_pydict().values(), strict=True))
    rows = result.events.to_pylist()
    return {row["label"]: row | {"participants": [names[each] for each in row["participants"]]} for row in rows}


def test_an_event_has_its_sentence_date_place_and_participants_and_speech_ranks_last(tmp_path):
    found = events(LEMMA.resolve(ARRESTS, out=tmp_path))
    assert list(found) == ["arrested", "fire", "said"]
    assert found["arrested"] == {
        "cluster_id": "a:m2",
        "label": "arrested",
        "description": "Police arrested Jo Ames in Orlanth on Friday.",
        "date": "2024-03-08",
        "date_source": "text",
        "place": "Orlanth",
        "participants": ["Jo Ames", "Police"],
        "is_speech": False,
        "topic_id": "t",
        "mentions": 2,
        "documents": 2,
        "importance": found["arrested"]["importance"],
        "status": None,
        "first_reported": "2024-03-09",
        "roles": ["patient", "agent"],
        "date_mention": "a:m2",
    }
    said = found["said"]
    assert (said["date"], said["first_reported"], said["is_speech"], said["documents"]) == (None, "2024-03-09", True, 3)
    assert said["participants"] == []  # "She" names nobody.
    assert pd.read_parquet(tmp_path / "topics").to_dict("records") == [
        {
            "topic_id": "t",
            "title": "Mayor Ames held for fraud",
            "documents": 3,
            "first_date": "2024-03-09",
            "last_date": "2024-03-12",
        }
    ]


def test_without_dates_nothing_has_one_and_every_document_has_a_title():
    long = "The " + "very " * 200 + "long [fire] " + "and so " * 200 + "on."
    documents = [
        told("a", "It [sank] on {~Monday}. More.", topic="x"),
        told("b", long, topic="y"),
        told("c", "", topic="z"),
    ]
    result = LEMMA.resolve(documents)
    assert {(each["date"], each["date_source"]) for each in result.events.to_pylist()} == {(None, None)}
    description = events(result)["fire"]["description"]
    assert description[0] == description[-1] == "…" and "long fire and" in description and len(description) < 620
    first, second, third = result.topics["title"].to_pylist()
    assert (first, second[:9], second[-5:], third) == ("It sank on Monday.", "The very ", "very…", "z")


def test_the_tables_follow_add_and_correct(tmp_path):
    result = LEMMA.resolve(ARRESTS[1:], out=tmp_path)
    assert (events(result)["arrested"]["date"], events(result)["arrested"]["place"]) == ("2024-03", None)
    other = told("d", "{0Officers} [detained] {1the mayor} on {~March 8}.", topic="u", date="2024-04-01")
    result.add([ARRESTS[0], other])
    assert (events(result)["arrested"]["date"], events(result)["arrested"]["place"]) == ("2024-03-08", "Orlanth")
    before = result.events, result.topics

    result.correct([("d:m1", "a:m2", "same"), ("d:m2", "a:m3", "same")])
    assert events(assert_is_whole(tmp_path))["arrested"]["participants"] == ["Jo Ames", "Police", "Officers"]
    assert result.topics == before[1]
    result.correct(take_back=[1, 2])
    assert (result.events, result.topics) == before
