"""The default model's status, dates and participants on a few short articles of Wednesday, 13 March 2024."""

import pytest

from pairedrl import Resolver
from pairedrl.demo import NEWS
from tests.answers.news import told

SMALL = Resolver.load("small")


def events_in(*documents, **settings):
    result = SMALL.resolve(
        [{"id": str(at), "date": "2024-03-13"} | each for at, each in enumerate(documents)], **settings
    )
    names = {row["entity_id"]: row["name"] for row in result.entities.to_pylist()}
    return {
        row["label"]: row | {"who": dict(zip(map(names.get, row["participants"]), row["roles"], strict=True))}
        for row in result.events.to_pylist()
    }


@pytest.mark.parametrize(
    ("text", "word", "status", "date"),
    [
        ("Mayor Ida Holm resigned on Monday.", "resigned", "happened", "2024-03-11"),
        ("Mayor Ida Holm will resign on Monday.", "resign", "planned", "2024-03-18"),
        ("Mayor Ida Holm did not resign on Tuesday.", "resign", "not_happened", "2024-03-12"),
        ("Tom Reed was never arrested, his lawyer said.", "arrested", "not_happened", None),
        ("The dam could burst if the rain goes on.", "burst", "possible", None),
        ("The explosion on Sunday destroyed the mill.", "explosion", "happened", "2024-03-10"),
        ("Reed left Orlanth on 2 February. The next day he sold the boat.", "sold", "happened", "2024-02-03"),
        ("Reed, who grew up on a farm, was elected on Monday.", "grew up", "happened", None),
    ],
)
def test_an_event_has_its_status_and_its_own_date_or_none(text, word, status, date):
    event = events_in({"text": text})[word]
    assert (event["status"], event["date"], event["first_reported"]) == (status, date, "2024-03-13")


def test_the_demos_founding_has_its_year_and_matters_less_than_the_arrest():
    events = events_in(*({"text": e.read_text(), "date": e.name[:10]} for e in NEWS.glob("first-week/*-harbour.txt")))
    assert (events["founded"]["date"], events["founded"]["date_source"]) == ("1998", "text")
    assert events["arrested"]["who"] == {"Viktor Brandt": "patient", "Police": "agent"}
    assert events["arrested"]["importance"] > events["founded"]["importance"]


def test_given_mentions_get_dates_and_participants_whatever_another_document_has():
    plain = told("a", "{Jo Ames/person} plans to [sell] {the mill} on {Friday/time}.", topic="a")
    other = told("b", "{1Police} [arrested] {0Tom Reed/person}.", topic="b")
    for events in events_in(plain), events_in(plain, other):
        assert (events["sell"]["date"], events["sell"]["who"]) == (
            "2024-03-15",
            {"Jo Ames": "agent", "the mill": "patient"},
        )
    assert events["arrested"]["who"] == {"Tom Reed": "agent", "Police": "patient"}
