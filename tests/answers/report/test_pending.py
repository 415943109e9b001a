"""Checks in a real browser what becomes of pending marks when the run, the page or the storage changes."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from pairedrl.runs.run import Run
from tests.answers.report.browsing import at_one_width, go, link, part, press, reported
from tests.answers.report.marking import correct, open_marks, reopen, rows_in, saved, sentence, visit
from tests.answers.report.news import HOSTILE, write_lines
from tests.answers.report.politics import AMES, WHITE_HOUSE, article, write_run
from tests.builders import pairedrl_here

pytestmark = [pytest.mark.slow, at_one_width]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = write_run(tmp_path_factory.mktemp("pending") / "run")
    reported(run)
    return run


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


def mark_two(page):
    visit(page, AMES)
    press(sentence(page, "Ames", "lost"), "Not the same")
    visit(page, WHITE_HOUSE)
    press(sentence(page, "House", "clerks"), "Not the same")


def store(page, run, name, text):
    key = f"pairedrl {name} {Run.open(run).manifest.base_fingerprint}"
    page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, text])
    page.reload()


@pytest.mark.parametrize(
    "text",
    [
        None,
        "{Nora Ames} spoke. {Nora Ames} won. {Reed} lost.",
        "Later, {Nora Ames} spoke. {Nora Ames} won. {Ames} lost.",
    ],
    ids=["removed", "another text", "another offset"],
)
def test_a_mark_is_dropped_when_its_mention_has_changed(page, copy, tmp_path, text):
    mark_two(page)
    if text:
        file = write_lines(tmp_path / "new.jsonl", [article("bill-3", text)])
        pairedrl_here("add", copy, file, "--replace").check_returncode()
    else:
        pairedrl_here("remove", copy, "bill-3").check_returncode()
    reopen(page, copy)
    expect(page.locator(".notice")).to_contain_text("This page has dropped 1 of your marks.")
    assert rows_in(saved(page, tmp_path)) == [("bill-1:m6", "", "leaves")]
    expect(part(page, "Dropped").locator("li")).to_contain_text("“Ames” · leaves")
    press(page, "Dismiss")
    page.reload()
    expect(page.locator("h2")).to_have_text(["Pending"])
    assert "Ames" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_page_that_cannot_check_a_mark_neither_saves_nor_drops_it(page, run, copy, tmp_path):
    mark_two(page)
    pairedrl_here("add", copy, write_lines(tmp_path / "new.jsonl", [article("fair-3", "{Bo} ran.")])).check_returncode()
    go(page, "marks", file=reported(copy, "--clusters", 1, out=tmp_path / "top.html"))
    expect(part(page, "Made in another report").locator("li")).to_have_count(2)
    expect(page.get_by_role("button", name="as CSV")).to_have_count(0)
    reopen(page, copy)
    assert len(correct(page, copy)) == 2
    open_marks(page)
    press(part(page, "Applied"), "Undo")
    go(page, "marks", file=(run / "report.html").as_uri())
    expect(part(page, "Made in another report").locator("li")).to_contain_text("take back")
    reopen(page, copy)
    assert rows_in(saved(page, tmp_path)) == [("2", "", "take_back")]


def test_the_marks_of_an_earlier_version_are_shown_as_dropped_and_never_saved(page, run, tmp_path):
    stray, rest = {"id": "bill-3:m2", "text": HOSTILE}, {"id": AMES, "text": "Nora Ames"}
    old = [
        {"first": stray, "second": rest, "relation": "different", "part": "mention", "others": [rest]},
        {"first": stray, "second": {"id": "bill-3:m4", "text": "Tom Reed"}, "relation": "same"},
    ]
    store(page, run, "marks", json.dumps(old))
    link(page, "See which").click()
    expect(part(page, "Dropped").locator("li")).to_contain_text(["different · “Nora Ames”", "same · “Tom Reed”"])
    mark_two(page)
    assert rows_in(saved(page, tmp_path)) == [("bill-3:m2", "", "leaves"), ("bill-1:m6", "", "leaves")]
    press(page, "Dismiss")
    assert page.evaluate("localStorage.length") == 1


@pytest.mark.parametrize("text", ["[{", '{"a": 1}', '[null, 3, {"first": 1}]'])
def test_a_storage_that_holds_something_else_does_not_stop_the_marking(page, run, text):
    for name in ("marks", "pending marks"):
        store(page, run, name, text)
    mark_two(page)
    page.reload()
    expect(page.locator("nav a").last).to_have_text("Marks (2)")
