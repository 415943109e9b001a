"""The report in a real browser, at the widths of a desktop and of a phone."""

import csv
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pairedrl import Resolver, Result
from tests.answers.namesakes import KNOWN_ID, RANKINGS, write_run
from tests.answers.report.browsing import assert_is_plain, at_one_width, go, link, part, press, reported
from tests.answers.report.marking import accept, saved
from tests.answers.report.news import AWKWARD_IDS, HOSTILE, paper, write_lines
from tests.builders import marked, pairedrl_here

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    Resolver.load("lemma").resolve(paper(), out=folder / "run")
    reported(folder / "run", "--gold", write_lines(folder / "gold.jsonl", paper()))
    return folder / "run"


@pytest.fixture(scope="module")
def corrected(run, tmp_path_factory):
    """The page after two pairs of events and two people have become one."""
    copy = shutil.copytree(run, tmp_path_factory.mktemp("corrected") / "run")
    pairs = [("yard-1:m4", "yard-2:m2"), ("yard-2:m1", "tour:m2"), ("yard-1:m2", "yard-2:m5")]
    Result.open(copy).correct([(*pair, "same") for pair in pairs])
    return reported(copy)


def test_it_opens_on_events_stories_and_people_that_lead_to_articles(page):
    expect(page.locator("h2")).to_have_text(["What mattered", "Stories", "People"])
    expect(part(page, "Stories").locator("li").nth(1)).to_contain_text("17 March – 2 April 2005 · 2 articles")
    part(page, "Stories").locator("a").nth(1).click()
    expect(page.locator(".timeline h3")).to_have_text(["15 March 2005"])
    link(page, "Lech Wałęsa").click()
    expect(page.locator(".events .event")).to_have_text(["visited"])
    press(page, "Mentions")
    expect(page.locator(".mention .source")).to_have_text(["Shipyard reopens", "Strike at the shipyard"])
    link(page.locator(".mention"), "Shipyard reopens").click()
    expect(page.locator(".chosen")).to_have_text("Lech Wałęsa")
    assert page.locator("article .text").text_content() == paper()[0]["text"].partition("\n\n")[2]
    link(page, "visited").click()
    expect(page.locator("#mentions .sentence .arg0")).to_have_text("Lech Wałęsa")
    expect(page.locator("#weakest mark")).to_have_text(["visited", "visited"])
    expect(page.locator("#weakest tr").nth(1)).to_contain_text("arg0")


def test_the_timeline_is_filtered_by_titled_stories_and_by_people_and_hides_speech(page):
    go(page, "timeline", "Timeline")
    stories, shown = page.get_by_label("Story"), page.locator(".events .event")
    expect(stories.locator("option").last).to_have_text("A long tour · 5 January 2006")
    stories.select_option("yard")
    expect(shown).to_have_count(4)
    expect(shown.filter(has_text="said")).to_have_count(0)
    page.get_by_label("With speech").check()
    expect(shown.filter(has_text="said")).to_have_count(1)
    page.get_by_label("Period").select_option(label="April 2005")
    expect(shown).to_have_text(["filmed", "blaze"])
    page.get_by_label("Period").select_option("")
    page.get_by_label("Person").select_option(label="Nora O'Rourke")
    expect(shown).to_have_text(["said"])
    page.get_by_label("Person").select_option("")
    page.get_by_label("Only dates from the text").check()
    expect(shown).to_have_text(["visited"])


def test_a_link_holds_an_id_follows_aliases_and_says_what_is_gone(page, corrected):
    for query, title, now in (("blaze", "blaze", "2 mentions"), ("Rourke", "Nora O'Rourke", "2 mentions")):
        page.fill("#search", query)
        link(page, title).click()
        shared = page.url.partition("#")[2]
        go(page, shared, file=corrected)
        expect(page.locator(".notice")).to_contain_text("has become part of this")
        expect(page.locator("h1 + .foot")).to_contain_text(now)
        page.go_back()
    go(page, "story/yard", "Shipyard reopens", corrected)
    for view in ("cluster", "entity", "story", "article", "mention"):
        go(page, f"{view}/lost:m1%E0%A", f"This {view} is gone")
    go(page, "clusters/3", "This view is gone")


def test_search_forgives_and_puts_whole_words_and_names_first(page):
    found = {"O'Rourke": "O’Rourke", "“o’rourke”": "O’Rourke", "WALESA": "Wałęsa", '"Jim Acosta"': "Jim Acosta"}
    for query, match in found.items():
        page.fill("#search", query)
        expect(page.locator("#results .title .found").first).to_have_text(match.replace("’", "'"))
        expect(part(page, "Sentences").locator(".found").first).to_have_text(match)
    expect(part(page, "Sentences").locator("li")).to_have_count(1)
    page.fill("#search", "Jim Acosta")
    expect(part(page, "Sentences").locator("li")).to_have_count(2)
    page.fill("#search", "james")
    inside = ["People, places and things, inside a word 1", "Sentences, inside a word 1"]
    expect(page.locator("#results h2")).to_have_text(["People, places and things 1", "Sentences 40", *inside])
    expect(page.locator("#results .title")).to_have_text(["Ida James", "Ann Jameson"])
    page.fill("#search", "yard-2:m2")
    expect(part(page, "With this id").locator(".title")).to_have_text("blaze")
    page.fill("#search", "(*[")
    expect(page.locator("#results")).to_have_text("Nothing was found.")
    page.fill("#search", '"week 33"')
    link(page, "A long tour").click()
    expect(page.locator(".chosen").first).to_have_text("In week 33,")
    expect(page.locator(".chosen").first).to_be_in_viewport()


def test_search_ranks_entities_as_find_does_and_knows_the_users_ids(page, tmp_path):
    page.goto(reported(write_run(tmp_path / "run")))
    for query, expected in RANKINGS.items():
        page.fill("#search", query)
        expect(part(page, "People, places and things").locator(".title")).to_have_text(expected[:5])
    page.fill("#search", KNOWN_ID)
    expect(part(page, "With this id").locator(".title")).to_have_text("Ida Clapper")
    link(page, "Ida Clapper").click()
    expect(page.locator("h1 + .foot")).to_contain_text(f"known id {KNOWN_ID}")
    assert_is_plain(page)
    go(page, "people", "People")
    expect(page.locator(".title")).to_have_text(["Joe Reed", "Don Voss", "Mel Voss", "Ida Clapper", "Driver"])


@at_one_width
def test_a_run_of_format_5_has_its_people_and_days_and_no_filled_dates(page, tmp_path):
    page.goto(reported(shutil.copytree(Path(__file__).parents[2] / "fixtures/v5/run", tmp_path / "run")))
    part(page, "People").get_by_role("link", name="Jo Ames").click()
    expect(page.locator("h1")).to_have_text("Jo Ames")
    expect(page.locator("h1 + .foot")).not_to_contain_text("known id")
    expect(page.locator(".events mark.entity").first).to_contain_text("Ames")
    go(page, "timeline?speech=yes", "Timeline")
    expect(page.locator(".timeline")).to_contain_text("8 March 2024")
    expect(page.locator(".timeline")).not_to_contain_text("It said so.")
    expect(page.locator("#undated li", has_text="It said so.")).to_contain_text("first reported 9 March 2024")
    go(page, "day/2024-03-08", "8 March 2024")
    expect(page.locator("#main .lead").first).to_have_text("arrested")
    go(page, "story/u")
    expect(page.locator(".notice")).to_have_text("The link names u, which has become part of this story.")
    go(page, "marks", "Your marks")
    expect(part(page, "Applied").locator("h3", has_text="are the same").first).to_contain_text("✓ Applied")


def test_mistakes_come_by_wrong_pairs_with_their_parts_named_by_wording(page):
    link(page, "Wrong merges").click()
    expect(page.locator(".title")).to_have_text(["sang", "sued"])
    expect(page.locator(".rows li").first).to_contain_text("300 wrong pairs")
    link(page, "sang").click()
    expect(page.locator("h2")).to_have_text(["sang · 30 mentions", "sang · 10 mentions"])
    expect(page.locator("h2 + .note")).to_have_text(["gold event: sang", "gold event: sang in winter"])
    link(page, "Wrong splits").click()
    expect(page.locator(".rows li", has=page.get_by_role("link", name="fire"))).to_contain_text(
        "“fire” (1) · “blaze” (1)"
    )
    link(page, "fire").click()
    expect(page.locator("h2")).to_have_text(["fire · 1 mention", "blaze · 1 mention"])
    expect(page.locator("#view")).to_contain_text("1 wrong pair · Split into 2 predicted clusters")
    expect(page.locator(".mention mark")).to_have_text(["fire", "blaze"])


def test_a_click_on_a_mention_brings_that_mention_into_view(page):
    go(page, "cluster/tour:m1", "sang")
    page.locator("#mentions .source").nth(27).click()
    expect(page.locator("p:has(.chosen)")).to_contain_text("In week 28,")
    expect(page.locator(".chosen")).to_be_in_viewport()
    link(page.locator("p", has_text="In week 39,"), "Ida James").click()
    expect(page.locator("#from .sentence")).to_contain_text("In week 39,")
    expect(page.locator("#from mark")).to_be_in_viewport()


@pytest.mark.parametrize("view", ["clusters", "search"])
def test_back_and_reload_keep_search_filters_scroll_and_focus(page, view):
    if view == "search":
        page.fill("#search", "week")
    else:
        link(page, "Clusters").click()
    page.get_by_label("Story").select_option("tour")
    press(page, "Show more")
    target = page.locator(".rows > li").nth(35).locator("a").first
    target.focus()
    scroll = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Story")).to_have_count(0)
    for step in (page.go_back, page.reload):
        step()
        expect(target).to_be_focused()
        expect(page.get_by_label("Story")).to_have_value("tour")
        expect(page.locator("#search")).to_have_value("week" if view == "search" else "")
        assert page.evaluate("scrollY") == scroll > 700


def test_the_focus_follows_the_keyboard(page):
    page.keyboard.press("/")
    page.keyboard.type("sang")
    page.keyboard.press("Enter")
    expect(link(page, "sang")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".view-thing h1")).to_be_focused()
    for key in ("Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#mentions .source").first).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Undo")
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_text("Not the same")
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator("#mentions .source").nth(30)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".chosen")).to_be_focused()


def test_marks_are_kept_undone_and_saved_as_the_file_that_correct_takes(page, run, tmp_path):
    page.goto(page.url + link(page, "Bo Bell").get_attribute("href") + "?show=mentions")
    for place in range(1, len(AWKWARD_IDS)):
        press(page.locator(".mention").nth(place), "Not the same")
    for first, second in (
        ("cluster/yard-1:m4", "cluster/yard-2:m2"),
        ("entity/entity:yard-1:m0", "entity/entity:tour:m0"),
    ):
        go(page, first)
        expect(page.locator("footer")).to_contain_text(first.partition("/")[2])
        press(page, "Same as…")
        go(page, second)
        expect(page.locator("footer")).to_contain_text(second.partition("/")[2])
        press(page, "Merge with")
        accept(page)
    page.reload()
    link(page, "Marks (8)").click()
    expect(page.locator(".marks > li").first.locator("mark")).to_have_text(["Lech Wałęsa", "Ida James"])
    assert_is_plain(page)
    press(page, "Undo")
    file = saved(page, tmp_path)

    with file.open(encoding="utf-8-sig", newline="") as stream:
        assert not [cell for row in csv.reader(stream) for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    copy = shutil.copytree(run, tmp_path / "run")
    pairedrl_here("correct", copy, file).check_returncode()
    result = Result.open(copy)
    assert [each.first.doc_id for each in result.corrections if each.relation == "leaves"] == AWKWARD_IDS[1:]
    assert result.current_id("yard-2:m2") == "yard-1:m4" and len(result.corrections) == 7


def test_markup_in_text_ids_titles_and_meta_stays_text(page):
    page.fill("#search", "hacked")
    expect(page.locator("#results")).to_contain_text(HOSTILE)
    assert_is_plain(page)
    for tab in page.locator("nav a").all():
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        assert_is_plain(page)
    for place, id in enumerate(reversed(AWKWARD_IDS)):
        go(page, "articles", "Articles")
        page.locator(".title a").nth(place).click()
        expect(page.locator("footer")).to_contain_text(f"id: {id}")
        assert_is_plain(page)


@at_one_width
def test_a_wording_that_is_just_the_query_ranks_with_the_names(page):
    fields = [["united states", "u.s. senate"], ["america", ""], ["it\nu.s.", ""]]
    found = page.evaluate("fields => new Query('U.S.').among(['country', 'senate'], fields)", fields)
    assert found["whole"] == ["country", "senate"]


@at_one_width
def test_a_title_that_runs_from_right_to_left_leaves_its_date_in_order(page):
    go(page, "cluster/yard-1:m4", "fire")
    page.locator(".source").evaluate("link => link.textContent = 'שלום עולם'")
    title, date = (page.locator(".mention").get_by_text(each).last.bounding_box() for each in ("שלום", "17 March"))
    assert title["x"] + title["width"] < date["x"]


@at_one_width
def test_a_page_that_holds_only_the_top_says_so(page, run, tmp_path):
    go(page, "clusters", file=reported(run, "--clusters", 2, out=tmp_path / "top.html"))
    expect(page.locator(".title")).to_have_count(2)
    expect(page.locator(".title").first).to_have_text("Bo Bell")
    expect(page.locator(".notice")).to_contain_text("of the run's 10 articles and 2 of its")
    go(page, "cluster/tour:m0", "This cluster is not in this page")


@at_one_width
def test_nested_mentions_each_have_a_link_and_a_run_without_any_opens(page, tmp_path):
    nested = marked("a", "😀 {Ames}'s sister won.")
    nested["mentions"].append({"id": "outer", "kind": "entity", "start": 2, "end": 15})
    for name, document, links in (("nested", nested, ["Ames", "'s sister"]), ("empty", marked("a", "Hm."), [])):
        Resolver.load("lemma").resolve([document], out=tmp_path / name)
        go(page, "", "1 article in 1 story", reported(tmp_path / name))
        go(page, "article/a")
        expect(page.locator("article .text")).to_have_text(document["text"])
        expect(page.locator("article .text a")).to_have_text(links)


@at_one_width
def test_a_run_of_format_1_opens_on_its_stories_and_clusters(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[2] / "fixtures/v1", tmp_path / "v1"))
    page.goto(reported(tmp_path / "v1/run"))
    expect(page.locator("h2")).to_have_text(["Stories", "Clusters"])
    part(page, "Stories").locator("a").first.click()
    expect(page.locator("h2")).to_have_text(["Clusters", "Articles"])
    page.get_by_role("link", name="clusters", exact=True).click()
    page.get_by_label("Kind").select_option("event")
    page.locator(".title a").first.click()
    expect(page.locator("#weakest mark")).to_have_count(2)
    expect(page.locator("#weakest th", has_text="Score without it")).to_have_count(1)
    wording = page.locator("#mentions mark").first.inner_text()
    page.locator("#mentions .source").first.click()
    expect(page.locator(".chosen")).to_have_text(wording)
