"""Helps the tests that read a report in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.builders import pairedrl_here

DESKTOP, PHONE = 1280, 360
at_one_width = pytest.mark.parametrize("width", [DESKTOP])


def reported(run, *flags, out=None):
    out = out or run / "report.html"
    pairedrl_here("report", run, *flags, "--out", out).check_returncode()
    return out.as_uri()


def assert_is_plain(page):
    assert page.evaluate("window.hacked") is None and page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def go(page, fragment, title=None, file=None):
    page.goto(f"{file or page.url.partition('#')[0]}#{fragment}")
    if title:
        expect(page.locator("h1")).to_have_text(title)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True).first


def press(within, name):
    within.get_by_role("button", name=name).first.click()


def part(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=re.compile(rf"^{title}( \d+)?$")))
