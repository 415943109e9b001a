"""Time expressions, and the dates that they give once it is known which way they look."""

import random
from datetime import date, timedelta

import pytest

from pairedrl.mentions.details import SURE, Dating, Step, actors, datings, joined
from pairedrl.mentions.times import TENSES, TIME, date_counted, date_named, days_of

WEDNESDAY = "2024-03-13"


def test_expressions_are_found_whole():
    text = "On Monday, 4 March 2019, and the next day; three weeks later, last summer, a fall, $2000, New Year's Eve."
    found = ["Monday, 4 March 2019", "the next day", "three weeks later", "last summer", "New Year's Eve"]
    assert [each[0] for each in TIME.finditer(text)] == found
    assert not TIME.search("a hundred and twenty-five years ago, in the last week of the war")


@pytest.mark.parametrize(
    ("words", "back", "ahead"),
    [
        ("Monday", "2024-03-11", "2024-03-18"),
        ("Wednesday", WEDNESDAY, WEDNESDAY),
        ("June", "2023-06", "2024-06"),
        ("Christmas Eve", "2023-12-24", "2024-12-24"),
        ("two days after", "2024-03-11", "2024-03-15"),
        ("last summer", "2023", "2023"),
        ("in two weeks", "2024-03-27", "2024-03-27"),
        ("a decade ago", "2014", "2014"),
        ("ninety five years ago", "1929", "1929"),
        ("Christmas Day 2019", "2019-12-25", "2019-12-25"),
        ("the day before yesterday", "2024-03-11", "2024-03-11"),
        ("next March 5", "2025-03-05", "2025-03-05"),
        ("the previous March", "2023-03", "2023-03"),
        ("last spring", "2023", "2023"),
        ("5\r\nMarch  2020", "2020-03-05", "2020-03-05"),
        ("18 decades ago", None, None),
        ("the next FRİDAY", None, None),
    ],
)
def test_an_expression_looks_back_or_ahead_from_its_document(words, back, ahead):
    assert [date_named(words, WEDNESDAY, tense) for tense in TENSES] == [back, ahead]


@pytest.mark.parametrize(
    ("words", "base", "expected"),
    [
        ("the next day", "2020-02-28", "2020-02-29"),
        ("That evening", "2019-05-31", "2019-05-31"),
        ("three weeks later", "2019-05-31", "2019-06-21"),
        ("the following Monday", "2019-05-31", "2019-06-03"),
        ("two months earlier", "2019-01", "2018-11"),
        ("twenty-two years later", "1998", "2020"),
        ("April 15", "1912", "1912-04-15"),
        ("the next day", "1998", None),
        ("yesterday", "2019-05-31", None),
        ("5 May 2001", "2019-05-31", None),
    ],
)
def test_one_that_counts_from_another_date_is_no_more_exact_than_both(words, base, expected):
    assert date_counted(words, base, "future") == expected


def test_days_are_counted_as_the_calendar_has_them():
    draw = random.Random(0)
    for _ in range(60):
        base, days = date(1950, 1, 1) + timedelta(draw.randrange(30_000)), draw.randrange(2, 99)
        for word, sign in ("later", 1), ("earlier", -1):
            assert date_counted(f"{days} days {word}", str(base), "past") == str(base + timedelta(sign * days))


def test_whatever_is_found_gives_a_date_or_none():
    pieces = """the next following that same last this past in a 0 999 twenty-two sixty day days week weekend night
    decade decades fall later ago before from now Monday May February 30 31st 2024 1500 2099 2024-13-45 Christmas Day
    of ,"""
    draw, count = random.Random(0), 0
    for _ in range(150):
        for found in TIME.finditer(" ".join(draw.choices(pieces.split(), k=12))):
            base, tense = draw.choice(["1500-01-01", "2199-12-31", "2024-02", "2024"]), draw.choice(TENSES)
            dates = list(filter(None, (date_named(found[0], base, tense), date_counted(found[0], base, tense))))
            count += len(list(map(days_of, dates)))
    assert count > 100


def dated(*options, time=None, written=WEDNESDAY):
    times = [
        {"steps": joined(map(Step._make, steps)), "chance": chance, "start": start, "end": start and start + 6}
        for steps, chance, start in options
    ]
    return datings("It sank on Monday. More on Monday.", (0, 18), (3, 7), {"times": times}, time, written)


def test_the_choices_that_give_one_date_add_up_and_its_own_sentence_is_the_evidence():
    monday, later = [("Monday", "past")], [("Monday", "past"), ("two days later", "future")]
    assert dated((monday, 100, 27), (monday, 50, 11), ([], 30, None), (later, 20, 40)) == [
        Dating("2024-03-11", 150, 11, 17, True),
        Dating(WEDNESDAY, 50, 40, 46, False),
    ]
    assert dated((monday, 100, 11), ([], 30, None), written=None) == []


def test_a_past_weekday_that_is_tomorrows_may_be_either():
    assert [each.date for each in dated(([("Thursday", "past")], 200, 11))] == ["2024-03-07", "2024-03-14"]


def test_an_argument_that_the_reader_did_not_give_counts_as_sure():
    assert dated(([], 200, None), time=(11, 17)) == [Dating("2024-03-11", SURE, 11, 17, True)]
    both = ([("Friday", "past")], 240, 27), ([("Monday", "past")], 10, 11)
    assert dated(*both, time=(11, 17)) == [Dating("2024-03-11", SURE, 11, 17, True)]
    details = {"actors": [{"key": 1, "roles": [200, 9, 0, 0]}, {"key": 2, "roles": [90, 30, 0, 0]}]}
    assert actors(details, {"arg0": 1, "arg1": 2, "time": 3}) == {1: [200, 0, 0, 0], 2: [0, SURE, 0, 0]}
