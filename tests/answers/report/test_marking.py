"""Marks mistakes in a real browser, and checks what `correct` makes of the saved rows."""

import shutil

import pytest
from playwright.sync_api import expect

from pairedrl.answers.report.content import Content
from pairedrl.answers.report.page import PageFile
from pairedrl.answers.report.selection import Room
from pairedrl.clusters.wordings import plain_wording
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.answers.report.browsing import assert_is_plain, at_one_width, go, link, part, press, reported
from tests.answers.report.marking import (
    accept,
    correct,
    open_marks,
    rows_in,
    saved,
    sentence,
    story,
    visit,
    whole,
    wording,
)
from tests.answers.report.politics import AMES, HOUSE, HOUSES, REED, WHITE_HOUSE, group_of, write_run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = write_run(tmp_path_factory.mktemp("marking") / "run")
    reported(run)
    return run


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


def cut_to_fit(run, room, file):
    stored = Run.open(run)
    PageFile.of(stored, Location.of(file), overwrite=False).write(Content(stored, room=room).data, "cut")
    return file.as_uri()


@at_one_width
def test_the_page_and_correct_agree_on_what_one_wording_is(page):
    texts = [
        "The House",
        " the\n House ",
        "the house",
        "US",
        "us",
        "O’Rourke’s aide",
        "İzmir port",
        "𐐀 x",
        "Σ x",
        "",
        " ",
    ]
    texts += [
        f"{character}A{character}B"
        for character in map(chr, [*range(0x250), 0x1680, 0x180E, *range(0x2000, 0x2070), 0x3000, 0xFEFF])
    ]
    assert page.evaluate("texts => texts.map(plainWording)", texts) == list(map(plain_wording, texts))


def test_two_rounds_of_marks_leave_one_house_and_undo_an_applied_mark(page, copy):
    visit(page, WHITE_HOUSE)
    expect(page.locator(".wordings h3")).to_have_text(
        ["White House 103 mentions", "the House 81 mentions", "House 1 mention"]
    )
    press(wording(page, "the House"), "Take out this wording")
    expect(wording(page, "the House")).to_contain_text("Pending Every “the House” leaves “White House”")
    visit(page, AMES)
    press(sentence(page, "Ames", "lost"), "Not the same")
    assert correct(page, copy) == [("wording:the House", WHITE_HOUSE, "leaves"), ("bill-3:m2", "", "leaves")]
    assert len(group_of(copy, HOUSE)) == HOUSES and group_of(copy, "bill-3:m2") == {"bill-3:m2"}
    assert len(group_of(copy, WHITE_HOUSE)) == 104
    assert page.evaluate("localStorage.length") == 0

    visit(page, WHITE_HOUSE)
    expect(whole(page).locator(".made")).to_contain_text("✓ Applied Every “the House” leaves “White House”")
    press(sentence(page, "House", "clerks"), "Same as…")
    visit(page, HOUSE)
    expect(wording(page, "the House").locator(".state.applied")).to_be_visible()
    press(whole(page), "Move “House” here")
    visit(page, "bill-3:m2")
    press(sentence(page, "Ames", "lost"), "Undo")
    expect(sentence(page, "Ames", "lost").locator(".state.pending")).to_have_text("Applied, to be undone")
    open_marks(page)
    expect(part(page, "Pending").locator("h3")).to_have_text(
        ["Pending Undo correction 2: “Ames” stands alone", "Pending “House” belongs to “House”"]
    )
    expect(part(page, "Applied").locator(".state")).to_have_text(["Applied, to be undone", "✓ Applied"])
    looks = "each => [getComputedStyle(each).borderStyle, getComputedStyle(each).backgroundColor]"
    applied, pending = (page.locator(f".state.{state}").first.evaluate(looks) for state in ("applied", "pending"))
    assert applied[0] != pending[0] and applied[1] != pending[1]
    assert_is_plain(page)
    assert correct(page, copy) == [("bill-1:m6", HOUSE, "belongs"), ("2", "", "take_back")]
    assert len(group_of(copy, HOUSE)) == HOUSES + 1 and len(group_of(copy, WHITE_HOUSE)) == 103
    assert "bill-3:m2" in group_of(copy, AMES) and page.evaluate("localStorage.length") == 0
    open_marks(page)
    expect(part(page, "Applied").locator("h3")).to_contain_text(["3. “House” belongs", "1. Every “the House”"])
    press(part(page, "Applied"), "Undo")
    press(part(page, "Applied"), "Keep")
    expect(part(page, "Pending")).to_contain_text("No mark is pending.")


@at_one_width
@pytest.mark.parametrize("start", ["at the stray", "at the whole"])
def test_a_single_mention_moves_alone(page, copy, start):
    if start == "at the stray":
        visit(page, AMES)
        press(sentence(page, "Ames", "lost"), "Same as…")
        visit(page, REED)
        press(whole(page), "Move “Ames” here")
    else:
        visit(page, REED)
        press(whole(page), "Same as…")
        visit(page, AMES)
        press(sentence(page, "Ames", "lost"), "Move to “Tom Reed”")
    assert correct(page, copy) == [("bill-3:m2", REED, "belongs")]
    assert group_of(copy, REED) == {REED, "bill-3:m5", "bill-3:m2"} and len(group_of(copy, AMES)) == 5


@at_one_width
def test_a_mark_names_a_group_by_a_mention_that_no_earlier_mark_takes_away(page, copy):
    visit(page, REED)
    press(sentence(page, "Tom Reed", "lost"), "Not the same")
    visit(page, AMES)
    press(sentence(page, "Ames", "lost"), "Same as…")
    visit(page, REED)
    press(whole(page), "Move “Ames” here")
    assert correct(page, copy) == [(REED, "", "leaves"), ("bill-3:m2", "bill-3:m5", "belongs")]
    assert group_of(copy, "bill-3:m2") == {"bill-3:m2", "bill-3:m5"}


@at_one_width
def test_two_strays_of_one_entity_can_leave_together(page, copy):
    visit(page, AMES)
    press(sentence(page, "Ames", "slept"), "Same as…")
    expect(page.get_by_role("button", name="here")).to_have_count(0)
    press(page.locator("#status"), "Cancel")
    press(sentence(page, "Ames", "lost"), "Not the same")
    press(sentence(page, "Ames", "slept"), "Same as…")
    press(sentence(page, "Ames", "lost"), "Move “Ames” here")
    correct(page, copy)
    assert group_of(copy, "bill-3:m2") == {"bill-3:m2", "bill-3:m3"}


def test_a_wording_moves_after_the_reader_has_seen_what_it_takes(page, copy):
    visit(page, AMES)
    press(wording(page, "Ames"), "Move this wording…")
    visit(page, REED)
    press(whole(page), "Move every “Ames” here…")
    expect(page.get_by_role("dialog")).to_contain_text("This moves 4 mentions, from:")
    expect(page.locator("dialog li bdi")).to_have_text(["Nora Ames", "Ames"])
    expect(page.locator("dialog li .note")).to_have_text(["3 of 6 mentions", "1 of 1 mention"])
    accept(page)
    assert correct(page, copy) == [("wording:Ames", REED, "belongs")]
    assert len(group_of(copy, REED)) == 6 and len(group_of(copy, AMES)) == 3


@at_one_width
def test_a_wording_on_the_page_of_one_story_says_that_it_leaves_in_all(page, tmp_path):
    go(page, f"cluster/{AMES}", "Nora Ames")
    expect(wording(page, "Ames")).to_contain_text("2 mentions")
    press(wording(page, "Ames"), "Take out this wording")
    expect(page.get_by_role("dialog")).to_contain_text("This moves 3 mentions")
    accept(page)
    assert rows_in(saved(page, tmp_path)) == [("wording:Ames", AMES, "leaves")]


@at_one_width
def test_a_page_that_is_cut_to_fit_counts_the_mentions_that_it_leaves_out(page, run, tmp_path):
    page.goto(cut_to_fit(run, Room(mentions=30), tmp_path / "cut.html"))
    visit(page, WHITE_HOUSE)
    press(wording(page, "The House"), "Take out this wording")
    expect(page.get_by_role("dialog")).to_contain_text("This moves 1 mention")
    expect(page.get_by_role("dialog")).to_contain_text(f"up to {HOUSES - 1} mentions that this page leaves out")


@at_one_width
@pytest.mark.parametrize("relation", ["leaves", "belongs"])
def test_a_story_of_an_entity_moves_as_one_cluster(page, copy, relation):
    visit(page, AMES)
    press(story(page, "The fair"), "Not the same" if relation == "leaves" else "Same as…")
    if relation == "belongs":
        visit(page, REED)
        press(whole(page), "Move “Nora Ames” here")
        expect(page.locator("dialog li")).to_contain_text("2 of 6 mentions")
        accept(page)
    second, joined = (REED, {REED, "bill-3:m5"}) if relation == "belongs" else ("", set())
    assert correct(page, copy) == [("cluster:fair-1:m0", second, relation)]
    assert group_of(copy, "fair-1:m0") == {"fair-1:m0", "fair-1:m1", *joined}


def test_a_merge_shows_both_wholes_and_waits_to_be_accepted(page, copy):
    visit(page, REED)
    press(whole(page), "Same as…")
    visit(page, AMES)
    merge = whole(page).get_by_role("button", name="Merge with “Tom Reed”…")
    merge.press("Enter")
    expect(page.locator("dialog .title")).to_have_text(["Tom Reed", "Nora Ames"])
    expect(page.locator("dialog li")).to_contain_text(["2 mentions in 1 article", "6 mentions in 2 articles"])
    expect(page.get_by_role("dialog")).to_contain_text("They become one entity of 8 mentions.")
    assert page.evaluate("document.querySelector('dialog').getBoundingClientRect().right <= innerWidth")
    page.keyboard.press("Enter")
    expect(merge).to_be_focused()
    assert page.evaluate("localStorage.length") == 0
    for key in ("Enter", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(whole(page).get_by_role("button", name="Undo")).to_be_focused()
    assert correct(page, copy) == [(REED, AMES, "same")] and len(group_of(copy, AMES)) == 8


@at_one_width
def test_a_mark_that_contradicts_an_applied_merge_offers_to_undo_it(page, copy):
    visit(page, REED)
    press(whole(page), "Same as…")
    visit(page, AMES)
    press(whole(page), "Merge with")
    accept(page)
    correct(page, copy)
    visit(page, REED)
    press(wording(page, "Tom Reed"), "Take out this wording")
    expect(page.locator("dialog .notice")).to_contain_text("“Tom Reed” and “Nora Ames” are the same")
    press(page, "Undo it and accept")
    assert correct(page, copy) == [("1", "", "take_back"), ("wording:Tom Reed", AMES, "leaves")]
    assert group_of(copy, REED) == {REED, "bill-3:m5"}


@at_one_width
def test_events_of_two_stories_merge_in_the_story_that_the_page_names(page, copy, tmp_path):
    visit(page, "fair-1:m3")
    press(wording(page, "voted"), "Move this wording…")
    visit(page, "bill-1:m5")
    expect(page.get_by_role("button", name="Move every")).to_have_count(0)
    press(page.locator("#status"), "Cancel")
    visit(page, "fair-1:m3")
    press(whole(page), "Same as…")
    visit(page, "bill-1:m5")
    press(whole(page), "Merge with")
    expect(page.get_by_role("dialog")).to_contain_text(
        "It will be in the story “The bill”. The two stories stay apart."
    )
    accept(page)
    assert correct(page, copy) == [("fair-1:m3", "bill-1:m5", "same")]
    # The second page holds one article, and none of the story in which that article's event now lies.
    for file in (page.url, cut_to_fit(copy, Room(characters=70), tmp_path / "cut.html")):
        go(page, "article/fair-1", file=file)
        expect(link(page, "The fair")).to_be_visible()
        link(page, "voted").click()
        expect(whole(page)).to_contain_text("2 mentions in 2 articles")
        link(part(page, "About"), "The bill").click()
        expect(page.locator("h1 + .note")).to_contain_text("4 articles")
        expect(link(page, "voted")).to_be_visible()
    expect(page.locator("#view")).to_contain_text("This page holds 0 of the 4 articles.")


@pytest.mark.parametrize("side", [0, 1])
def test_the_reader_says_which_side_of_a_weakest_link_leaves(page, copy, side):
    go(page, f"cluster/{AMES}", "Nora Ames")
    row, members = page.locator("#weakest .mention").nth(side), group_of(copy, AMES)
    name = row.locator(".source").get_attribute("href").partition("/")[2]
    press(row, f"{'AB'[side]} does not belong")
    expect(row.locator(".state")).to_have_text("Pending")
    assert correct(page, copy) == [(name, "", "leaves")]
    assert group_of(copy, name) == {name} and group_of(copy, "fair-1:m0") == members - {name}


def test_no_button_far_down_a_list_moves_the_page(page):
    visit(page, WHITE_HOUSE)
    press(page, "Show more (79)")
    row, bar = sentence(page, "the House", "round 45,"), page.locator("#status")
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    top = row.bounding_box()["y"]
    assert page.evaluate("scrollY") > 2000
    presses = [
        (row, "Same as…"),
        (row, "Picked"),
        (row, "Not the same"),
        (row, "Undo"),
        (row, "Same as…"),
        (bar, "Cancel"),
    ]
    for within, name in presses:
        press(within, name)
        assert row.bounding_box()["y"] == pytest.approx(top, abs=2), name
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    last = wording(page, "House")
    top = last.bounding_box()["y"]
    for name in ("Take out this wording", "Undo", "Move this wording…", "Picked"):
        press(last, name)
        assert last.bounding_box()["y"] == pytest.approx(top, abs=2), name


@at_one_width
@pytest.mark.parametrize("leaving", ["Nora Ames", "Ames"])
def test_an_old_link_opens_the_part_of_a_split_that_has_the_name_of_its_id(page, copy, leaving):
    visit(page, AMES)
    old = page.url.partition("#")[2].partition("?")[0]
    press(wording(page, leaving), "Take out this wording")
    correct(page, copy)
    go(page, f"{old}?show=mentions", "Nora Ames")
    expect(page.locator(".wordings h3")).to_have_text(["Nora Ames 3 mentions"])
    expect(page.locator(".notice")).to_have_count(0)
