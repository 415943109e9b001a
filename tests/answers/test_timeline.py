import json

import pytest

from pairedrl import Result
from pairedrl.answers.timeline import ROWS, events_with, timeline_of
from tests.answers.events import event, judge, table_of_events
from tests.answers.news import told
from tests.builders import pairedrl_here
from tests.pipeline.invariants import LEMMA


def timeline(*events):
    rows = timeline_of(events_with(table_of_events(*events), "ames"), {"names": ["Jo Ames"]})
    return rows.filter(rows["in_timeline"]).to_pylist()


def deed(number, importance, **columns):
    return event(f"deed{number}", f"Ames deed{number}.", importance, **{"participants": ["ames"]} | columns)


def test_a_row_has_the_sentence_and_the_role_of_that_entity():
    evidence = [{"sentence": None}, {"sentence": "Ames was held."}]
    held = event(
        "held", "Police held two.", participants=["police", "ames"], roles=["agent", "patient"], evidence=evidence
    )
    rows = timeline(deed(0, 0.1, participants=["reed"]), held, deed(1, 0.5, roles=["agent"], evidence=evidence[:1]))
    assert [(row["sentence"], row["role"]) for row in rows] == [("Ames was held.", "patient"), ("Ames deed1.", "agent")]


def test_the_most_important_rows_are_kept_and_lesser_ones_only_to_fill_a_short_timeline():
    many = [deed(number, 0.9 - number / 100, date=str(2000 - number)) for number in range(30)]
    assert [row["date"] for row in timeline(*many)] == [str(year) for year in range(2001 - ROWS, 2001)]
    lesser = [deed(number, 0.1) for number in range(30, 40)]
    assert len(timeline(*many[:8], *lesser)) == 8 and len(timeline(*many[:2], *lesser)) == 5


def test_a_bystanders_event_and_a_second_event_of_one_sentence_are_left_out():
    main = [deed(number, 0.5) for number in range(5)]
    passing, twin = deed(5, 0.52, participants=["a", "b", "ames"]), deed(6, 0.45, description="Ames deed0.")
    assert [row["label"] for row in timeline(passing, twin, *main)] == [each["label"] for each in main]


def test_events_without_a_date_come_last_by_their_first_report():
    rows = timeline(
        deed(0, 0.9),
        deed(1, 0.8, first_reported="2024-03-09"),
        deed(2, 0.7, first_reported="2024-03-01"),
        deed(3, 0.6, date="2024-03-12", first_reported="2024-03-12", date_source="document"),
    )
    assert [row["label"] for row in rows] == ["deed3", "deed2", "deed1", "deed0"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    text = "".join(f"{{0Jo Ames/person}} [{word}].\n" for word in ("won", "retires", "resigned", "runs"))
    LEMMA.resolve([told("a", text, date="2024-03-05")], out=(folder := tmp_path_factory.mktemp("run")))
    statuses = {"retires": "planned", "resigned": "not_happened", "runs": "possible"}
    return judge(folder, **{label: {"status": status} for label, status in statuses.items()})


def test_plans_are_marked_and_the_other_statuses_come_on_request(run):
    printed = pairedrl_here("find", run, "ames").stdout
    assert "won |" in printed and "retires (planned) |" in printed and "resigned" not in printed
    assert "Events left out: 2 of another status." in printed
    for flags in (["--all"], ["--status", "all"], ["--status", "possible,not_happened"]):
        printed = pairedrl_here("find", run, "ames", *flags).stdout
        assert "resigned (did not happen) |" in printed and "runs (only possible) |" in printed
    found = json.loads(pairedrl_here("find", run, "ames", "--json").stdout)
    assert (len(found["events"]), found["event_count"], found["other_event_count"]) == (2, 2, 2)
    assert Result.open(run).find("ames", status="all")[0]["event_count"] == 4


def test_an_event_that_did_not_happen_is_found_only_by_its_id_or_on_request(run):
    assert "--status all prints them" in pairedrl_here("find", run, "resign").stdout
    [found] = Result.open(run).find("resign", status=["not_happened"])
    assert Result.open(run).find("resign") == [] and Result.open(run).find(found["cluster_id"]) == [found]
