"""Marks mistakes in a browser as a reader would, and hands the marks to `correct`."""

import csv

from playwright.sync_api import expect

from tests.answers.report.browsing import go, press, reported
from tests.builders import pairedrl_here


def visit(page, name):
    """Opens the mentions of the entity or event that has this mention."""
    go(page, f"mention/{name}")
    page.locator("a.chosen").first.click()
    expect(page.locator("h1 + .foot")).to_be_visible()
    if page.get_by_role("button", name="Mentions", exact=True).count():
        press(page, "Mentions")


def whole(page):
    return page.locator("h1 + .foot")


def wording(page, text):
    return page.locator(".wordings > li > .foot", has=page.get_by_text(text, exact=True))


def sentence(page, marked, following):
    """Finds the listed mention of this wording whose sentence has these words."""
    group = page.locator(".wordings > li", has=page.locator("h3").get_by_text(marked, exact=True))
    return group.locator(".mention", has_text=following)


def story(page, title):
    return page.locator(".side li", has_text=title)


def accept(page):
    press(page.get_by_role("dialog"), "Accept")


def open_marks(page):
    page.locator("nav a").last.click()
    expect(page.locator("h1")).to_have_text("Your marks")


def saved(page, folder):
    open_marks(page)
    with page.expect_download() as download:
        press(page, "as CSV")
    download.value.save_as(folder / "marks.csv")
    return folder / "marks.csv"


def rows_in(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return [(row["first"], row["second"], row["relation"]) for row in csv.DictReader(stream)]


def correct(page, run):
    """Corrects the run by the page's marks, opens its new report, and returns the rows that were saved."""
    file = saved(page, run.parent)
    done = pairedrl_here("correct", run, file)
    assert done.returncode == 0, done.stderr
    reopen(page, run)
    return rows_in(file)


def reopen(page, run):
    page.goto("about:blank")
    page.goto(reported(run))
