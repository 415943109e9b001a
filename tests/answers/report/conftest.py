"""Opens the report of a module's `run` in Chromium, at the widths of a desktop and of a phone."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.answers.report.browsing import DESKTOP, PHONE, assert_is_plain


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        # Playwright turns Chromium's background requests off; with no name resolving, none can leave by another way.
        yield playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture(params=[DESKTOP, PHONE])
def width(request):
    return request.param


@pytest.fixture(scope="module")
def tab(browser):
    """A page, and its faults and requests. The tests share it, because a new one takes as long as a test."""
    page, faults, requests = browser.new_page(), [], []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    return page, faults, requests


@pytest.fixture
def page(tab, run, width):
    """After each test: no error, no request but for the page, no script of a document has run, nothing sticks out."""
    page, faults, requests = tab
    page.set_viewport_size({"width": width, "height": 700})
    page.goto((run / "report.html").as_uri())
    yield page
    try:
        assert faults == [] and all(url.startswith("file:") and url.endswith(".html") for url in requests)
        assert_is_plain(page)
    finally:
        page.evaluate("localStorage.clear()")
        faults.clear()
        requests.clear()
