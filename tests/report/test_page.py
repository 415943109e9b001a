"""The report in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from pairedrl import Resolver
from tests.builders import pairedrl_here
from tests.report.news import HOSTILE, news, write_lines

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    Resolver.load("lemma").resolve(news(), out=folder / "run")
    ended = pairedrl_here("report", folder / "run", "--gold", write_lines(folder / "gold.jsonl", news()))
    assert ended.returncode == 0, ended.stderr
    return folder / "run"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        # Playwright turns Chromium's background requests off; with no name resolving, none can leave by another way.
        yield playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def page(browser, run):
    """After each test: no error, no request but for the page, and no script of a document has run."""
    page, faults, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((run / "report.html").as_uri())
    yield page
    assert faults == [] and all(url.startswith("file:") and url.endswith(".html") for url in requests)
    assert page.evaluate("window.hacked") is None and page.locator("img").count() == 0
    page.close()


def labels(page):
    return page.locator("#list strong")


def test_search_and_filters(page):
    expect(labels(page)).to_have_text(["arrested", "Ames", "Bell", "fire", "blaze", "vote"])
    page.fill("#search", "ZURICH")
    expect(labels(page)).to_have_text(["arrested", "Ames"])
    page.fill("#search", "ames")
    expect(labels(page)).to_have_text(["Ames", "arrested"])
    page.select_option("#kind", "event")
    expect(labels(page)).to_have_text(["arrested"])
    expect(page.locator("#count")).to_have_text("1 of 6 clusters")
    page.fill("#search", "")
    page.select_option("#topic", label="Topic y")
    expect(labels(page)).to_have_text(["vote"])


def test_from_a_cluster_to_a_document_and_on(page):
    expect(page.locator(".mentions mark")).to_have_text(["arrested", "arrested", "arrest"])
    expect(page.locator(".mentions .arg0").first).to_have_text("Police")
    expect(page.locator("#weakest tr").nth(1)).to_contain_text("arg0")
    labels(page).nth(1).click()
    expect(page.locator("#weakest mark")).to_have_text(["Ames", "Ames"])
    page.locator(".mentions a").first.click()
    expect(page.locator(".text")).to_have_text(news()[0]["text"])
    expect(page.locator(".chosen")).to_have_text("Ames")
    page.locator(".text a", has_text="fire").click()
    expect(page.locator("h2")).to_have_text("fire event")
    page.go_back()
    expect(page.locator("h2")).to_have_text("a")


def test_markup_in_text_ids_and_meta_stays_text(page):
    page.get_by_role("link", name="Documents", exact=True).click()
    for place, name in enumerate([HOSTILE, "a", "b"]):
        labels(page).nth(place).click()
        expect(page.locator("h2")).to_have_text(name)
        expect(page.locator("#detail")).to_contain_text(HOSTILE)


def test_mistakes(page):
    page.get_by_role("link", name="Wrong merges").click()
    expect(page.locator("#detail")).to_contain_text("Joins 2 gold clusters.")
    page.get_by_role("link", name="Wrong splits").click()
    expect(page.locator(".mentions mark")).to_have_text(["fire", "blaze"])


def test_a_phone_shows_one_pane_at_a_time_and_nothing_sticks_out(page):
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#detail")).to_be_hidden()
    labels(page).first.click()
    expect(page.locator("#list")).to_be_hidden()
    assert page.locator("#detail").evaluate("(pane) => pane.scrollWidth") == 360
    page.get_by_role("link", name="Back to the list").click()
    expect(page.locator("#list")).to_be_visible()


def test_a_page_that_holds_only_the_top_says_so(page, run, tmp_path):
    pairedrl_here("report", run, "--clusters", 2, "--out", tmp_path / "top.html")
    page.goto((tmp_path / "top.html").as_uri())
    expect(page.locator("#count")).to_contain_text("2 clusters. The run has 6")
