import json
import random
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest

from pairedrl import Result
from pairedrl.documents import inputs
from pairedrl.documents.dates import AMBIGUOUS, UNREADABLE, date_of, date_warnings, readings_of
from pairedrl.documents.validation import Reading, read_documents
from pairedrl.runs.run import Run
from tests.builders import pairedrl_here
from tests.pipeline.invariants import LEMMA

WAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y %m %d",
    "%Y %m %d 10:30",
    "%a %Y-%m-%d 10:30",
    "%Y%m%dT101500Z",
    "%Y-%m-%dT23:59:00-08:00",
    "%Y-%m-%d 00:10:00.123Z",
    " %Y-%m-%d\n",
    "%Y%m%d",
    "%Y%m%d.0",
    "%Y%m%d120000",
    "%Y%m%d1200",
    "%Y%m%d12",
    "%a %b %d %Y 10:00:00 GMT+0100 (Central European Standard Time)",
    "%a, %d %b %y 23:00:00 -0800",
    "%a %b %d 20:19:24 -0800 %Y",
    "%d.%m.%Y",
    "%-d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b. %-d, %Y",
    "%A, %B %-dth, %Y at 5:00 p.m.",
    "%a, %d %b %Y 23:00:00 EST",
    "%a %b %d 20:19:24 +0000 %Y",
    "Published: %B %-d, %Y",
]


def dates(run):
    found = dict(zip(*Run.open(run).articles().select(["doc_id", "date"]).to_pydict().values(), strict=True))
    return {each.id: found[each.id] for each in Run.open(run).documents()}


def rows(*written, key="date"):
    return [{"id": f"d{each}", "text": "A fire.", "mentions": [], key: each} for each in written]


def test_any_day_is_read_as_people_and_programs_write_it():
    draw = random.Random(0)
    for day in (date(1990, 1, 1) + timedelta(draw.randrange(14_000)) for _ in range(50)):
        seconds = int(datetime(*day.timetuple()[:3], 12, tzinfo=UTC).timestamp())
        counted = seconds, seconds * 1000, float(seconds), seconds * 10**9, (day - date(1899, 12, 30)).days
        for written in (*map(day.strftime, WAYS), *counted, day, pd.Timestamp(day), list(day.timetuple())):
            assert date_of({"Date": written}, None) == day.isoformat(), written
        assert (
            date_of({"date": f"{day:%d/%m/%Y 10:30}"}, "dmy")
            == date_of({"date": f"{day:%-m/%-d/%y}"}, "mdy")
            == str(day)
        )


@pytest.mark.parametrize(
    ("written", "read"), [("2024", "2024"), ("2024-03", "2024-03"), ("March 2024", "2024-03"), ("03/2024", "2024-03")]
)
def test_a_date_is_no_more_exact_than_it_was_written(written, read):
    assert date_of({"date": written}, None) == read


@pytest.mark.parametrize(
    "written",
    [
        "March 5",
        "Monday",
        "yesterday",
        "2024-02-30",
        "13/13/2024",
        "03-04/2024",
        "045356",
        "n/a",
        "March 5-7, 2024",
        "5-7 March 2024",
        "0001-01-01",
        "9999-12-31",
        "7",
        "9" * 500,
        "10:30",
        "May 5 to May 9, 2024",
    ],
)
def test_what_is_no_date_is_not_guessed_at(written):
    assert readings_of(written).sort == UNREADABLE


@pytest.mark.parametrize("is_large", [False, True], ids=["held", "on workers"])
def test_an_ambiguous_date_gets_a_message_with_its_row_and_a_setting_settles_it(tmp_path, monkeypatch, is_large):
    assert readings_of("03/04/2024").sort == AMBIGUOUS
    monkeypatch.setattr(inputs, "HELD_BYTES", 0 if is_large else inputs.HELD_BYTES)
    (tmp_path / "news.jsonl").write_text("\n".join(map(json.dumps, rows("04/04/2024", "03/04/2024", "soon"))))
    command = "resolve", "news.jsonl", "--out", "run", "--model", "lemma", "--no-ray"
    ended = pairedrl_here(*command, cwd=tmp_path)
    assert "news.jsonl, line 2: the date '03/04/2024' is ambiguous" in ended.stderr and "date_order" in ended.stderr
    assert "news.jsonl, line 3: the date 'soon' cannot be read" in ended.stderr and not ended.returncode
    assert dates(tmp_path / "run") == {"d04/04/2024": "2024-04-04", "d03/04/2024": None, "dsoon": None}
    assert "is ambiguous" not in pairedrl_here(*command, "--set", "input.date_order=dmy", cwd=tmp_path).stderr
    assert dates(tmp_path / "run")["d03/04/2024"] == "2024-04-03"


def test_the_other_dates_settle_the_order_unless_they_disagree(tmp_path):
    result = LEMMA.resolve(rows("03/04/2024", "03/25/2024"), out=tmp_path)
    assert not [each for each in result.warnings + result.add(rows("05/06/2024")).warnings if "the date" in each]
    assert list(dates(tmp_path).values()) == ["2024-03-04", "2024-03-25", "2024-05-06"]
    warnings = result.add(rows("25/07/2024", "07/26/2024", "07/08/2024")).warnings
    assert [each for each in warnings if "document 3: the date '07/08/2024' is ambiguous" in each]
    assert list(dates(tmp_path).values())[3:] == ["2024-07-25", "2024-07-26", None]


def test_added_documents_keep_their_dates_when_the_run_is_resolved_again(tmp_path):
    first = rows("03/04/2024", "25/03/2024")
    result = LEMMA.resolve(first, out=tmp_path).add(rows("03/25/2024", "05/06/2024"))
    result.add(rows("07/08/2024"), input={"date_order": "mdy"}).compact()
    LEMMA.resolve(first, out=tmp_path)
    assert list(dates(tmp_path).values()) == ["2024-04-03", "2024-03-25", "2024-03-25", "2024-05-06", "2024-07-08"]


def test_old_dates_and_times_with_dots_are_not_misread():
    for day in ("1965-03-05", "1972-06-01", "1976-05-31"):
        assert date_of({"date": pd.Timestamp(day).value // 10**6}, None) == day
    assert date_of({"date": "05-Mar-70"}, None) == date_of({"date": "5/3/70"}, "dmy") == "1970-03-05"
    assert date_of({"date": "10.30.15 05/03/2024"}, "dmy") == "2024-03-05"
    assert readings_of("5 March 2024 10.30.15").chosen(None) in (None, "2024-03-05")


def test_the_date_column_is_read_and_stays_in_meta_and_add_remembers_it(tmp_path):
    for name, day in (("first", 5), ("second", 6)):
        (tmp_path / f"{name}.csv").write_text(f"id,text,Published,date\n{name},,{day} March 2024,crawled\n")
    flags = "--model", "lemma", "--date-column", "published"
    assert not pairedrl_here("resolve", "first.csv", "--out", "run", *flags, cwd=tmp_path).returncode
    assert not pairedrl_here("add", "run", "second.csv", cwd=tmp_path).returncode
    assert dates(tmp_path / "run") == {"first": "2024-03-05", "second": "2024-03-06"}
    meta = next(Run.open(tmp_path / "run").documents()).meta
    assert meta == {"Published": "5 March 2024", "date": "5 March 2024", "date (as given)": "crawled"}
    assert "no 'published'" in Result.open(tmp_path / "run").add(rows("2024")).warnings[0]
    assert dates(tmp_path / "run")["d2024"] is None


def test_a_file_has_the_date_in_its_own_name_and_a_page_the_one_that_it_states(tmp_path):
    (folder := tmp_path / "2020-01-01").mkdir()
    head = '<head><meta property="article:published_time" content="2024-03-07T09:00:00Z"></head>'
    for name, text in {"fire_2024-03-05.txt": "A", "b.txt": "B", "2021-01-01.html": f"<html>{head}<p>C</p>"}.items():
        (folder / name).write_text(text)
    found = {each.text: date_of(each.meta, None) for each in read_documents(tmp_path)}
    assert found == {"A": "2024-03-05", "B": None, "C": "2024-03-07"}


@pytest.mark.parametrize("mark", ["/", "-", ".", " ", "", "_", ", ", " / ", "\\"])
@pytest.mark.parametrize("year", ["%Y", "%y"])
def test_bare_numbers_follow_the_order_and_without_one_are_right_or_get_a_message(mark, year):
    draw = random.Random(0)
    for day in (date(1995, 1, 1) + timedelta(draw.randrange(12_000)) for _ in range(200)):
        for order, fields in (("dmy", ["%d", "%m", year]), ("mdy", ["%m", "%d", year]), (None, [year, "%m", "%d"])):
            written = day.strftime(mark.join(fields) + draw.choice(["", " 10:30"]))
            assert not order or date_of({"date": written}, order) == str(day), written
            if not (found := date_of({"date": written}, None)):
                assert date_warnings({(sort := readings_of(written).sort): 1}, {sort: written}, None), written
            elif (mark, order) != (".", "mdy"):
                assert found == str(day), written


def test_a_date_that_may_start_with_its_year_is_ambiguous_unless_the_day_comes_first(tmp_path):
    for order, read in ((None, None), ("mdy", None), ("dmy", "2011-06-21")):
        result = LEMMA.resolve(rows("21/06/11"), out=tmp_path / str(order), input={"date_order": order})
        assert dates(tmp_path / str(order)) == {"d21/06/11": read}
        assert any("'21/06/11' is ambiguous" in each for each in result.warnings) == (not read)


def test_added_dates_overrule_the_runs_order_and_stay_when_it_is_resolved_again(tmp_path):
    settings = {"out": tmp_path, "input": {"date_order": "dmy"}}
    result = LEMMA.resolve(rows("02/06/2021"), **settings).add(rows("06/28/2021", "06/07/2021"))
    result.add(rows("08/06/2021"))
    expected = ["2021-06-02", "2021-06-28", "2021-06-07", "2021-06-08"]
    assert list(dates(tmp_path).values()) == expected
    LEMMA.resolve(rows("02/06/2021"), **settings)
    assert list(dates(tmp_path).values()) == expected


def test_a_stated_order_that_some_dates_contradict_gets_a_message(tmp_path):
    def doubts(result):
        return [each for each in result.warnings if "were read with the day first" in each]

    result = LEMMA.resolve(rows("06/28/2021", "06/07/2021"), out=tmp_path, input={"date_order": "dmy"})
    assert ["'06/07/2021'" in each and "'06/28/2021'" in each for each in doubts(result)] == [True]
    assert doubts(result.add(rows("06/29/2021", "30/06/2021", "06/08/2021")))
    assert not doubts(result.add(rows("25/06/2021", "09/06/2021")))


@pytest.mark.parametrize(
    "name", ["published", "publishedAt", "Published At", "pubDate", "date_publish", "webPublicationDate", "created_at"]
)
def test_a_usual_name_stands_in_for_date_and_publication_comes_first(name):
    meta = {"updated_at": "2021-06-09", "timestamp": 1_623_300_000, name: "2021-06-02T10:00:00Z"}
    assert date_of(meta, None) == "2021-06-02" and date_of(meta | {"Date": "2021-06-01"}, None) == "2021-06-01"


def test_a_usual_name_that_holds_something_else_gives_no_date(tmp_path):
    assert date_of({"published": True, "timestamp": 2021, "time": "10:30"}, None) is None
    assert date_of({"published": True, "seendate": "20210602T101500Z"}, None) == "2021-06-02"
    assert any("'soon' cannot be read" in each for each in LEMMA.resolve(rows("soon", key="pub_date")).warnings)


@pytest.mark.parametrize("column", ["date", "printed"])
def test_no_other_column_stands_in_for_the_one_that_was_named(tmp_path, column):
    (tmp_path / "a.csv").write_text(f"text,{column},created_at\nA,,2021-06-09\nB,2021-06-02,2021-06-09\n")
    found = read_documents(tmp_path / "a.csv", Reading(date_column=column))
    assert [date_of(each.meta, None) for each in found] == [None, "2021-06-02"]


def test_an_order_that_overrules_the_stated_one_is_named():
    examples = {"mdy": "a: the date '06/28/2021'", AMBIGUOUS: "b: the date '06/07/2021'"}
    [warning] = date_warnings({}, examples, "mdy", "dmy")
    assert warning.startswith("b: ") and "month first, against input.date_order=dmy, since a: " in warning
    assert not date_warnings({}, examples, "mdy", "mdy")
