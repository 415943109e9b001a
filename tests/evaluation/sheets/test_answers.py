"""The parser of answers to sheets."""

import random
from itertools import groupby

import pytest

from pairedrl.evaluation.sheets.answers import parse_answer
from pairedrl.evaluation.sheets.sheet import Sheet
from tests.evaluation.sheets.made_up import random_sheet

BLANK = Sheet(sheet="s", candidates=[(article, start, start + 1) for article in "ab" for start in range(5)])


def parsed(text, blank=BLANK):
    return parse_answer(blank, enumerate(text.split("\n"), 1), "s.txt")


def as_typed(numbers, order):
    items = []
    for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        run = [number for _, number in run]
        items += [f"{run[0]}{order.choice(['-', ' - ', '–'])}{run[-1]}"] if order.random() < 0.5 else map(str, run)
    return order.choice([" ", ", ", ",", "\t", "; "]).join(order.sample(items, len(items)))


@pytest.mark.parametrize("seed", range(40))
def test_any_labels_come_back_from_any_way_of_typing_them(seed):
    _, blank, _, sheet = random_sheet(order := random.Random(seed))
    lines = [
        order.choice(["|", " | "]).join(
            [order.choice([str, str.title])(each.rank), each.date or "-", each.who or "", each.what]
            + [as_typed(each.mentions, order)]
        )
        for each in sheet.all_events
    ]
    for name, numbers in {"junk": sheet.junk, "unsure": sheet.unsure, **sheet.statuses}.items():
        cut = order.randint(0, len(numbers))
        for part in numbers[:cut], numbers[cut:]:
            line = f"{order.choice([name, name.replace('_', ' ').upper()])}: {as_typed(part, order)}"
            lines.insert(order.randint(0, len(lines)), order.choice([line, f"  {line} \n\n# key | a comment"]))
    assert parsed("\n".join(lines), blank) == (sheet, [], [])


@pytest.mark.parametrize("seed", range(10))
def test_a_mistyped_answer_gives_a_sheet_or_faults_with_their_lines_and_never_a_crash(seed):
    order = random.Random(seed)
    for _ in range(100):
        text = list("key | 2020-03 | Ada | the raid | 0 5-6\nminor | - | - | x | 1\njunk: 2-3\nplanned: 1")
        for _ in range(order.randint(1, 3)):
            text[order.randrange(len(text))] = order.choice(["", *"|:-,\n 09²٣x"])
        sheet, faults, _ = parsed("".join(text))
        assert bool(sheet) != bool(faults) and all(each.startswith("s.txt, line ") for each in faults)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("key | - | raid | 1 6", "an event is written as"),
        ("1 6", "an event is written as"),
        ("main | - | - | raid | 1 6", "the rank 'main'"),
        ("key | 03/04/2020 | - | raid | 1 6", "not written as YYYY-MM-DD"),
        ("key | 2021-02-29 | - | raid | 1 6", "not in the calendar"),
        ("key | - | - | raid |", "has no numbers"),
        ("key | - | - | raid | 1 10", "no candidate 10"),
        ("key | - | - | raid | raid[1]", "'raid[1]' is neither"),
        ("key | - | - | raid | 1 5", "candidate 5 is already in the event on line 1"),
        ("junk: 4-2", "runs backwards"),
        ("unsure: 0", "candidate 0 is already in the event on line 1"),
        ("junk: 1-999999999", "no candidate 999999999"),
        ("planed: 1", "'planed' names no list"),
    ],
)
def test_a_wrong_line_is_named_with_its_cause(line, cause):
    [fault] = parsed(f"minor | - | - | vote | 0 5\n\n{line}").faults
    assert fault.startswith("s.txt, line 3: ") and cause in fault


def test_every_wrong_line_is_told_at_once_and_an_empty_answer_is_a_fault():
    assert len(parsed("junk: x\nkey | 1\ngeneral: 99").faults) == 3
    assert "has no labels" in parsed("# later").faults[0]
    assert parsed("junk:").sheet.events == []


def test_a_status_is_known_only_where_one_list_or_none_has_the_candidate():
    sheet, _, [warning] = parsed("planned: 0 1\npossible: 1\njunk: 3-9\ngeneral: 9")
    assert sheet.status_by_candidate() == {0: "planned", 2: "happened"} and warning.endswith("get none: 1")
    sheet, _, [warning] = parsed("junk: 3")
    assert sheet.status_by_candidate() == {} and "no list of a status" in warning
