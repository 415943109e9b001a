"""Dates from a time argument, by rules."""

import random
import re
from datetime import date, timedelta

import pytest

from pairedrl.mentions.time_argument import date_in

WEDNESDAY = "2024-03-13"


def read(marked, written=WEDNESDAY):
    """The event is in square brackets, and its time in curly ones."""
    text, spans = "", {}
    for piece in re.split(r"(\[[^]]*\]|\{[^}]*\})", marked):
        if piece[:1] in ("[", "{"):
            spans[piece[0]], piece = (len(text), len(text) + len(piece) - 2), piece[1:-1]
        text += piece
    return date_in(text, (0, len(text)), spans["["], spans["{"], written)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("She [resigned] on {Thursday}.", "2024-03-07"),
        ("She will [resign] on {Monday}.", "2024-03-18"),
        ("She said she would [resign] on {Friday}.", "2024-03-15"),
        ("She [resigned] on {Wednesday}.", "2024-03-13"),
        ("She [resigned] {last Wednesday}.", "2024-03-06"),
        ("She [resigned] {late Monday night}.", "2024-03-11"),
        ("The [vote] on {Friday} is expected to be close.", "2024-03-15"),
        ("The wall will be [rebuilt] on {Friday}.", "2024-03-15"),
        ("It [opened] on {Monday of last week}.", "2024-03-04"),
        ("It [opens] {next Monday}.", "2024-03-18"),
        ("It [opens] {next Friday}.", "2024-03"),
        ("She [resigned] {yesterday}.", "2024-03-12"),
        ("She [resigned] {last night}.", "2024-03-12"),
        ("{This morning} she [resigned].", "2024-03-13"),
        ("She [resigned] {two days ago}.", "2024-03-11"),
        ("She [resigned] {last week}.", "2024-03"),
        ("She [resigned] {two weeks ago}.", "2024"),
        ("She [resigned] over {the weekend}.", "2024-03"),
        ("She [resigned] {last month}.", "2024-02"),
        ("She [resigned] {earlier this year}.", "2024"),
        ("She [resigned] {three years ago}.", "2021"),
        ("It [sank] {twenty-five years ago}.", "1999"),
        ("She [resigned] in {June}.", "2023-06"),
        ("She will [resign] in {June}.", "2024-06"),
        ("She [resigned] {last March}.", "2023-03"),
        ("She [resigned] in {May last year}.", "2023-05"),
        ("She [resigned] on {December 30}.", "2023-12-30"),
        ("She [resigned] on {the 3rd of March}.", "2024-03-03"),
        ("She [resigned] on {Sept. 11, 2001}.", "2001-09-11"),
        ("She [resigned] on {Sept . 11 , 2001} .", "2001-09-11"),
        ("She [leaves] on {Sunday}, 23rd June.", "2024-06-23"),
        ("They [met] on {December 2-3}.", "2023-12"),
        ("It [sank] in {1912}.", "1912"),
        ("It [sank] on {October 12, 1492}.", "1492-10-12"),
        ("It [sank] on {March the 5th,1950}.", "1950-03-05"),
        ("It [sank] on {March  5 in 2020}.", "2020-03-05"),
        ("It [sank] on {March 5 (2020)}.", "2020-03-05"),
        ("It [sank] on {March 5}, 1800 GMT.", "2024-03-05"),
        ("It lost a {March 5} [vote].", "2024-03-05"),
        ("It [sank] on {2020-02-29}.", "2020-02-29"),
        ("It [sank] at 10:30 on {March 5}, 12 miles out.", "2024-03-05"),
        ("It [sank] in {March}, 12 miles out.", "2024-03"),
    ],
)
def test_a_time_is_read_against_the_documents_date_and_is_no_more_exact_than_its_words(marked, expected):
    assert read(marked) == expected


@pytest.mark.parametrize(
    "marked",
    [
        "It has [rained] since {Monday}.",
        "It will be [built] by {2030}.",
        "It stays [shut] until the end of {May}.",
        "She [ruled] from {1950} to 1953.",
        "She [ruled] in {2016/2017}.",
        "She [won] in {2006}, 2007 and 2009.",
        "It [rains] {every February}.",
        "It [grew] in {the 1980s}.",
        "It [grew] in {the last year}.",
        "It [landed] at {2015 UTC}.",
        "It [rained] for {four years}.",
        "It [cost] {$2000}.",
        "It [sank] at {1600}.",
        "It [sank] in {2000} BC.",
        "They will [vote] on {the first Monday} in June.",
        "It [sank] {the following Monday}.",
        "It [sank] on {Good Friday}.",
        "It [sank] on {a Monday} in 1998.",
        "It [sank] on {Tuesday last year}.",
        "It [sank] on {Thursday the 29th}.",
        "It [sank] on {Monday}, two weeks ago.",
        "It [sank] on {May 5 two years ago}.",
        "It [sank] on {5 May the following year}.",
        "It [sank] in {June '19}.",
        "It [sank] {a hundred and ten years ago}.",
        "It [sank] {two or three days ago}.",
        "He [won] in {his last year}.",
        "It [sank] on {February 30, 2020}.",
        "It [sank] on {Monday, March 5}.",
        'He said: "We [won] {today}."',
        "He said: ‘We [won] {today}.’",
        "The ship left in 1912, and [sank] on {April 15}.",
    ],
)
def test_words_that_do_not_date_the_event_give_no_date(marked):
    assert read(marked) is None


@pytest.mark.parametrize("written", [None, "2024", "2024-03"])
def test_without_the_documents_day_only_a_date_with_its_year_is_read(written):
    times = "on {Monday}", "{yesterday}", "on {March 5}", "in {May last year}", "on {5 March 1999}"
    assert [read(f"It [sank] {each}.", written) for each in times] == [None] * 4 + ["1999-03-05"]


def test_next_weekend_is_not_the_one_that_is_under_way():
    assert read("She will [resign] {next weekend}.", "2024-03-31") == "2024-04"


def test_a_weekday_lies_within_a_week_on_the_side_that_its_tense_says():
    draw = random.Random(0)
    for _ in range(100):
        written, days = date(1990, 1, 1) + timedelta(draw.randrange(15_000)), draw.randrange(-6, 7)
        day, verb = written + timedelta(days), "will [sail]" if days > 0 else "[sailed]"
        for words in (f"{day:%A}", f"{day:%B} {day.day}", f"{day:%A}, {day.day} {day:%B}"):
            assert read(f"It {verb} on {{{words}}}.", written.isoformat()) == day.isoformat()
