"""Reads the events of a report in a real browser: a story, a day, a person and the timeline's filters."""

import re

import pytest
from playwright.sync_api import expect

from pairedrl import Resolver
from pairedrl.answers.brief.entries import brief
from pairedrl.runs.run import Run
from tests.answers.report.browsing import assert_is_plain, at_one_width, go, link, part, press, reported
from tests.answers.report.judged import rewrite_events, write_run
from tests.answers.report.news import HOSTILE
from tests.builders import marked

pytestmark = pytest.mark.slow
WARD = "Founder of the line is dead"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = write_run(tmp_path_factory.mktemp("judged") / "run")
    reported(folder)
    return folder


def entry(page, within, word):
    return page.locator(f"{within} li", has=page.locator("a.event", has_text=word)).last


def title_of(page, story):
    return page.evaluate("id => findStory(id).label", story)


def open_person(page, name):
    go(page, "people", "People")
    link(page, name).click()
    expect(page.locator("h1")).to_have_text(name)


def briefed(run, **asked):
    return [each["sentence"] for each in brief(Run.open(run), **asked)]


def test_the_overview_leads_with_what_mattered_as_the_brief_has_it(page, run):
    expect(page.locator("h2").first).to_have_text("What mattered")
    expect(page.locator("#main div > .sentence")).to_have_text(briefed(run, limit=8))
    shown = page.locator("#main .lead").all_inner_texts()
    assert shown[0] == "died" and shown.index("won") < shown.index("renamed")
    assert not {"resign", "close"} & set(shown)


def test_a_story_opens_on_its_main_events_each_once_and_then_has_its_timeline(page, run):
    go(page, "story/ward")
    expect(page.locator("h2").first).to_have_text("Main events")
    expect(page.locator("#main .lead").first).to_have_text("died")
    expect(page.locator("#main h3").first).to_have_text("15 April 2013")
    press(page.locator("#main"), "more")
    shown, sentences = (page.locator(f"#main {each}").all_inner_texts() for each in (".lead", "div > .sentence"))
    assert sentences == briefed(run, topic="ward") and len(set(sentences)) == len(shown) > 5
    assert "passing" not in shown and shown.index("honoured") < shown.index("burnt")
    recent = [f"{day} April 2013" for day in (15, 16, 17, 19)]
    expect(page.locator(".timeline h3")).to_have_text(recent)
    press(page, "Show 6 earlier dates")
    expect(page.locator(".timeline h3")).to_have_text(["1921", "1950", "1998", "2001", "2002", "2003", *recent])


def test_one_step_goes_to_a_day_which_has_its_news_and_no_background(page, run):
    link(page, "17 April").click()
    expect(page.locator("h1")).to_have_text("17 April 2013")
    expect(page.locator("#main div > .sentence")).to_have_text(briefed(run, day="2013-04-17"))
    shown = page.locator("#main .lead")
    words = shown.all_inner_texts()
    assert set(words) == {"passing", "honoured", "renamed", "unveiled", "won", "counted", "appealed"}
    assert words.index("honoured") < words.index("renamed") and words.index("won") < words.index("unveiled")
    expect(entry(page, "#main", "counted").locator("h3")).to_have_text("16 April 2013")
    expect(entry(page, "#main", "appealed")).to_contain_text(re.compile("No date.*first reported 17 April 2013"))
    link(page, "All events of this day →").click()
    expect(page.get_by_label("Period")).to_have_value("2013-04-17")
    expect(page.locator(".timeline h3")).to_have_text(["17 April 2013"])
    go(page, "day/2013-04-16", "16 April 2013")
    expect(entry(page, "#main", "funeral").locator(".status")).to_have_text("planned")
    expect(shown.filter(has_text=re.compile("resign|close|born"))).to_have_count(0)


def test_a_day_is_reached_by_its_field_its_tab_a_date_and_the_search(page):
    page.get_by_label("Day", exact=True).fill("2013-04-19")
    press(page, "Go")
    expect(page.locator("#main .lead")).to_have_text(["funeral"])
    link(page, "Days").click()
    expect(page.locator("h3")).to_have_text(["18 April 2013", "17 April 2013", "16 April 2013"])
    go(page, "timeline", "Timeline")
    link(page, "15 April 2013").click()
    expect(page.locator("#main .lead")).to_have_text(["died"])
    page.fill("#search", "18 april")
    link(part(page, "Days"), "18 April 2013").click()
    expect(page.locator("#main")).to_contain_text("No event of this day is known.")
    for wrong in ("2013-02-30", "2013-13-01", "2013"):
        go(page, f"day/{wrong}", "This day is gone")


def test_a_person_has_only_sentences_that_show_their_part(page):
    open_person(page, "Ben Orr")
    sentences = ["Ben Orr and Cy Nash honoured Ada Ward.", "Ben Orr inherited the house."]
    expect(page.locator(".events > li > .sentence")).to_have_text(sentences)
    expect(page.locator(".events mark.entity")).to_have_text(["Ben Orr"] * 2)
    expect(page.locator(".events .part")).to_have_text(["Ben Orr acts", "Ben Orr is involved"])
    expect(page.locator(".events .story")).to_have_text([title_of(page, "ward")] * 2)
    expect(page.locator(".events .publisher")).to_have_text([HOSTILE, "The Courier"])
    assert_is_plain(page)
    link(page, "More filters").click()
    expect(page.locator("h1")).to_have_text("Timeline")
    expect(page.locator(".events > li > .sentence")).to_have_text(sentences)
    open_person(page, "Ada Ward")
    expect(entry(page, ".events", "died").locator(".sentence").first).to_contain_text("Ada Ward died at home")
    expect(entry(page, ".events", "died").locator(".part")).to_have_text("Ada Ward is affected")


@at_one_width
def test_a_person_with_many_events_opens_on_the_main_ones(page, tmp_path):
    text = " ".join(f"{{Ada Ward}} [did{number}] a{number} b{number} c{number} d{number}." for number in range(25))
    document = marked("diary", text)
    for own, event in zip(document["mentions"][::2], document["mentions"][1::2], strict=True):
        own["type"], event["arguments"] = "person", {"arg0": [own["start"], own["end"]]}
    Resolver.load("lemma").resolve([document], out=tmp_path / "run")
    rewrite_events(Run.open(tmp_path / "run"), lambda event: {"importance": (70 + int(event["label"][3:])) / 100})
    page.goto(reported(tmp_path / "run"))
    open_person(page, "Ada Ward")
    expect(page.locator("#main .lead")).to_have_text([f"did{number}" for number in range(24, 19, -1)])
    expect(page.locator("#main mark.entity")).to_have_text(["Ada Ward"] * 5)


def test_plans_are_marked_and_what_may_or_did_not_happen_comes_on_request(page):
    go(page, "timeline", "Timeline")
    expect(page.locator(".status")).to_have_text(["planned"])
    expect(page.locator("a.event", has_text=re.compile("resign|close"))).to_have_count(0)
    page.get_by_label("With what did not happen").check()
    expect(entry(page, ".timeline", "resign").locator(".status")).to_have_text("did not happen")
    expect(page.locator("a.event", has_text="close")).to_have_count(0)
    page.get_by_label("With what is only possible").check()
    expect(entry(page, "#undated", "close").locator(".status")).to_have_text("only possible")
    link(page, "resign").click()
    expect(page.locator("dl .status")).to_have_text("did not happen")
    page.fill("#search", "resign")
    expect(part(page, "Events").locator(".status")).to_have_text("did not happen")


def test_undated_events_stand_apart_with_their_first_report(page):
    go(page, "timeline", "Timeline")
    expect(page.locator("#undated .lead")).to_have_text(["passing", "inherited", "appealed"])
    expect(page.locator("#undated .dated")).to_have_text([f"first reported {day} April 2013" for day in (17, 16, 17)])
    expect(page.locator(".timeline a.event", has_text="inherited")).to_have_count(0)
    link(page, "inherited").click()
    expect(page.locator("dd").nth(1)).to_have_text("unknownfirst reported 16 April 2013")


def test_a_date_from_the_text_shows_the_sentence_and_the_words_that_gave_it(page):
    go(page, "timeline", "Timeline")
    death, count = (entry(page, ".timeline", word) for word in ("died", "counted"))
    expect(death.locator("blockquote .sentence")).to_have_text("😀 Monday was a dark day.")
    expect(death.locator("mark.date")).to_have_text("Monday")
    expect(death.locator("mark.date")).to_be_visible()
    expect(death.locator("blockquote .note")).to_have_text(f"The Courier · {WARD} · 16 April 2013")
    expect(count.locator("mark.date")).to_have_text("Tuesday")
    expect(count.locator("blockquote")).to_have_count(0)
    expect(entry(page, ".timeline", "mourned").locator(".dated")).to_have_text("the article’s date")
    link(page, "died").click()
    expect(page.locator("dl mark.date")).to_have_text("Monday")


def test_the_people_of_a_story_are_counted_over_that_story(page):
    go(page, "story/ward")
    counts = ["Ada Ward2 articles", "Ben Orr2 articles", "Cy Nash1 article"]
    expect(part(page, "People").locator("li")).to_have_text(counts)
    link(page, "people").click()
    expect(page.locator(".title")).to_have_text(["Ada Ward", "Ben Orr", "Cy Nash"])
    expect(page.locator(".rows .note").last).to_have_text("1 mention in 1 article of this story")
    page.get_by_label("Story").select_option("")
    expect(page.locator(".rows li").first).to_have_text("Cy Nash4 mentions in 3 articles")


def test_typing_into_a_closed_filter_chooses_the_item_that_was_typed(page):
    go(page, "timeline", "Timeline")
    period = page.get_by_label("Period")
    period.focus()
    # Taken one by one, the digits would end on 2001.
    page.keyboard.type("2003")
    expect(period).to_have_value("2003")
    expect(period).to_be_focused()
    expect(page.locator(".events .lead")).to_have_text(["scrapped"])
    expect(page.locator("h1")).to_have_count(1)
    page.reload()
    expect(period).to_have_value("2003")


@pytest.mark.parametrize("start", ["person", "story"])
def test_more_filters_keeps_the_ticks(page, start):
    if start == "person":
        open_person(page, "Ada Ward")
    else:
        go(page, "story/ward")
    for label in ("With speech", "With what did not happen", "Only dates from the text"):
        page.get_by_label(label).check()
    link(page, "More filters").click()
    expect(page.locator("h1")).to_have_text("Timeline")
    assert [box.is_checked() for box in page.get_by_role("checkbox").all()] == [True, False, True, True]
    expect(page.get_by_label(start.title())).not_to_have_value("")


def _luminance(colour):
    levels = [int(each) / 255 for each in re.findall(r"\d+", colour)[:3]]
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in levels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


_COLOURS = """marks => marks.map((mark) => {
  let behind = mark;
  while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)") behind = behind.parentElement;
  return [getComputedStyle(mark).color, getComputedStyle(behind).backgroundColor];
})"""


@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_search_hits_and_marks_have_the_contrast_that_wcag_asks_for(page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.fill("#search", "Ward")
    expect(page.locator(".title a .found").first).to_be_visible()
    colours = page.locator("mark").evaluate_all(_COLOURS)
    go(page, "timeline", "Timeline")
    colours += page.locator("mark, .lead, .status, .dated, .days a").evaluate_all(_COLOURS)
    for pair in colours:
        dark, light = sorted(map(_luminance, pair))
        assert (light + 0.05) / (dark + 0.05) >= 4.5, pair


@at_one_width
def test_a_page_of_few_clusters_opens_on_the_main_event(page, run, tmp_path):
    go(page, "", file=reported(run, "--clusters", 1, out=tmp_path / "top.html"))
    expect(page.locator("#main .lead")).to_have_text(["died"])
    expect(page.locator("#main summary")).to_have_text("date from the text: “Monday”")
