"""HTML in a text, and whole pages."""

import hashlib
import html
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairedrl import Resolver
from pairedrl.documents.formats.markup import MARKUP_HASH, blank_tags
from pairedrl.documents.formats.pages import page_text, without_markup
from pairedrl.documents.validation import Reading, read_documents
from pairedrl.errors import InputError
from pairedrl.storage.decoding import limits
from tests.documents.formats.files import read, write
from tests.documents.formats.pages import CLUTTER, HEADLINE, PAGES

BODY = (
    "<div class='x'><p>Crews <a href=\"/a?b=1\">res<b>cued</b></a>\n Fox &amp; Rowe.</p><!-- ad --><P>They left.</div>"
)
SEEN = "Crews rescued Fox & Rowe.\n\nThey left."


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        (BODY, SEEN),
        (html.escape(BODY), SEEN),
        ("Fire<br>Rain<BR />\n<script>var a = '</p>'</script>Snow", "Fire\nRain\nSnow"),
        ('Headline\nSee <a href="x">this</a>.\n\nMore.', "Headline\nSee this.\n\nMore."),
        ("<ul><li>One<li>Two</ul><table><tr><td>A</td><td>B</td></tr></table>", "One\n\nTwo\n\nA\n\nB"),
        ("Fox &amp; Rowe&#39;s  R&D &notes;", "Fox & Rowe's  R&D &notes;"),
        ("Acme <ACM.O> rose.<br>Ask <jo@a.org> if a<b holds.", "Acme <ACM.O> rose.\nAsk <jo@a.org> if a<b holds."),
        ('<![CDATA[<p>Fire</p><iframe src="x"/><p>Rain</p>]]>', "Fire\n\nRain"),
        ("<p>The 4<sup>th</sup> fell.<sup>2</sup></p>", "The 4th fell. 2"),
        ("<details><summary>Who</summary><p>By <button>Jo</button></p></details>", "Who\n\nBy Jo"),
        ("<p>Fire<br><br>Rain&#12;\x02</p></html>Snow", "Fire\n\nRain\n\nSnow"),
        ("<a href=/a>Fire</a><script>var a</script>", "Fire"),
        ("<!-- saved from url=(0014)about:internet -->\n<html><nav>Home</nav>Fire", "Fire"),
    ],
)
def test_markup_gives_way_to_what_a_reader_sees(text, seen):
    assert without_markup(text) == seen


@pytest.mark.parametrize(
    "text", ["<s>Fire</s> <mask> [SEP]", "Apple <AAPL.O> rose; a < b > c", "Use a <div> or <p> tag", "=1+1 <b>€5</b>"]
)
def test_prose_stays_as_it_is(text):
    assert without_markup(text) == text and len(blank_tags(text)) == len(text)


@given(st.lists(st.text("ab<>&;\"'é😀/=", min_size=1), min_size=1, max_size=5))
def test_any_text_comes_back_out_of_its_paragraphs(paragraphs):
    assert without_markup("".join(f"<p>{html.escape(each)}</p>\n" for each in paragraphs)) == "\n\n".join(paragraphs)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_page_gives_its_article_and_its_title(tmp_path, encoding):
    page = (
        "<!DOCTYPE html><title>Café | Courier</title><style>p {}</style><header>Courier</header><nav><p>Home</nav>"
        f"<article><header><h1>Café &lt;br&gt;\n\nfire</h1></header>{BODY}<aside>Ad</aside></article><footer>©</footer>"
    )
    write(tmp_path, {"x/a.HTML": page.encode(encoding)})
    [one] = read_documents(tmp_path)
    assert (one.id, one.text) == ("x/a.HTML", f"Café <br> fire\n\n{SEEN}")
    assert one.meta == {"title": "Café <br> fire", MARKUP_HASH: hashlib.sha256(page.encode()).hexdigest()[:16]}


STORY = "<h1>Fire</h1><p>Crews came.</p>"


@pytest.mark.parametrize(
    "page",
    [
        f"<body hidden class=sidebar>{STORY}",
        f'<div style="display: none" class="menu">{STORY}</div>',
        f'<head><script src="a.js"/></head>{STORY}<div style="display:none">Ad</div><video>Update</video>',
        f'<ul class="top menu"><li>Home</ul>{STORY}<div id=sidebar>Floods</div><div class=footer>©</div>',
        f"<div><header><h1>Courier</h1></header>Sign in<main>{STORY}</main></div><div>We use cookies</div>",
        "<div>Sign in</div><div><h1>Fire</h1></div><div role=main><p>Crews came.</p></div>",
        f"<main></main>{STORY}",
    ],
)
def test_a_page_keeps_its_story_however_it_is_laid_out(tmp_path, page):
    write(tmp_path, {"a.html": page})
    assert read(tmp_path) == [("a.html", "Fire\n\nCrews came.")]


def test_a_saved_pages_folder_is_passed_over_and_an_empty_page_is_warned_of(tmp_path):
    parts = {"a_files/frame.html": "<p>Ad</p>", "a_files/f.txt": "var a", "c_files/c.txt": "Rain."}
    write(tmp_path, {"a.html": "<p>Fire.</p>", "b.html": "<script>fill()</script>"} | parts)
    notes = []
    assert read(tmp_path, note=notes.append) == [("a.html", "Fire."), ("b.html", ""), ("c_files/c.txt", "Rain.")]
    assert "2 of its files, such as a_files/f.txt" in notes[0] and "show no text" in notes[1]


def test_any_tag_that_stays_is_blank_for_the_detector():
    assert blank_tags('<ref name="a">Fire</ref> <o:p> <s>x</s>').split() == ["Fire", "<s>x</s>"]


def test_markup_stays_where_given_offsets_count_it_or_on_request(tmp_path):
    start = BODY.index("Fox")
    given = {"mentions": [{"id": "m", "kind": "entity", "start": start, "end": start + 3}]}
    rows = [{"text": BODY} | more for more in ({}, given, {"sentences": [[0, len(BODY)]]})]
    write(tmp_path, {"a.jsonl": "\n".join(map(json.dumps, rows))})
    assert [text for _, text in read(tmp_path)] == [SEEN, BODY, BODY]
    assert next(read_documents(tmp_path, Reading(keep_markup=True))).text == BODY


def test_too_many_tags_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "HTML_TAGS", 10)
    write(tmp_path, {"a.html": "<div>" * 11, "b.jsonl": json.dumps({"text": "<div>" * 11 + "</div>"})})
    for name in ("a.html", "b.jsonl"):
        with pytest.raises(InputError, match=f"{name}.*opens more than 10 tags"):
            read(tmp_path / name)


@pytest.mark.parametrize("keep", [False, True])
def test_no_mention_is_found_in_markup_and_offsets_count_the_stored_text(keep):
    texts = [BODY, "<b>Police</b> arrested <em>Jane Rowe</em> on Friday."]
    result = Resolver.load("lemma").resolve(texts, input={"keep_markup": keep})
    rows = result.mentions.to_pylist()
    assert all(result.texts[row["doc_id"]][row["start"] : row["end"]] == row["text"] for row in rows)
    found = {row["text"] for row in rows}
    assert {"Police", "Jane Rowe", "left"} <= found
    words = {
        "Crews",
        "res",
        "cued",
        "rescued",
        "Fox",
        "Rowe",
        "They",
        "left",
        "Police",
        "arrested",
        "Jane",
        "on",
        "Friday",
    }
    assert all(set(re.findall(r"^[^ <]+|[^ >]+$", text)) <= words for text in found)
    assert (SEEN in result.texts.values()) != keep


@pytest.mark.parametrize("name", PAGES)
def test_a_publishers_page_gives_its_story_once_and_no_date_that_it_does_not_state(name):
    case = PAGES[name]
    text, stated = page_text(case.markup)
    assert text.startswith(f"{HEADLINE}\n\n") and [text.count(each) for each in case.wanted] == [1] * len(case.wanted)
    assert [each for each in (*CLUTTER, *case.unwanted) if each in text] == []
    assert (stated["title"], stated.get("date")) == (HEADLINE, case.date)


@pytest.mark.parametrize(
    ("head", "day"),
    [
        ('<meta name="date" content="1987-10-16">', "1987-10-16"),
        ('<link rel="canonical" href="https://courier.example/2019/10/03/fire">', "2019-10-03"),
        ('<meta itemprop="copyrightYear" content="2021"><meta name="copyright" content="2021 Courier">', None),
        ('<meta property="og:image" content="https://courier.example/2016/02/03/a.jpg">', None),
    ],
)
def test_a_date_comes_only_from_what_a_page_says_of_itself(head, day):
    assert page_text(f"<html><head>{head}</head><body>{STORY}")[1].get("date") == day


def test_only_extracted_text_has_the_hash_of_its_markup_and_generated_ids_hash_the_raw_text(tmp_path):
    write(tmp_path, {"a.jsonl": "\n".join(json.dumps({"text": each}) for each in (BODY, "Fire."))})
    extracted, plain = read_documents(tmp_path)
    digest = hashlib.sha256(BODY.encode()).hexdigest()
    assert (extracted.id, extracted.meta, plain.meta) == (f"{digest[:12]}-1", {MARKUP_HASH: digest[:16]}, {})


def test_tags_that_nest_too_deeply_are_refused_and_never_cut_the_text():
    assert without_markup("<div>" * 1000 + "Fire</div>") == "Fire"
    with pytest.raises(ValueError, match="cannot be parsed to its end"):
        without_markup("<div>" * 3000 + "Fire</div>")


PARTS = [*re.findall("<.*?>", "<p></p><h1><main><table><td><sup><time><button><title></html>"), "<!--", "-->", "Fire"]
PARTS += ["&#1;", "\0", "é", "<"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=12))
def test_any_jumble_of_tags_is_read(parts):
    for text in (page_text("".join(parts))[0], without_markup("".join(parts), is_markup=True)):
        assert text == text.strip() and text.count("Fire") <= parts.count("Fire")
