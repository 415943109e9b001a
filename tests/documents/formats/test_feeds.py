"""Feeds and Markdown, wherever they come from."""

import gzip
import html
import json
import os
import socket
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairedrl.config import InputSettings
from pairedrl.documents.dates import date_of
from pairedrl.documents.formats.markup import MARKUP_HASH
from pairedrl.documents.ingest import ingest
from pairedrl.documents.pieces import records_of, whole_file
from pairedrl.documents.reading import input_files
from pairedrl.documents.validation import Reading, read_documents
from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from tests.documents.formats.files import read, write, zipped

URL, TITLE, TEXT = "https://courier.example/1", "Fox & Rowe", "Crews came to the café.\n\nThey left."
BODY = "<p>Crews <b>came</b> to the café.</p><p>They left.</p>"
CONTENT = 'xmlns:content="http://purl.org/rss/1.0/modules/content/"'


def rss(*items):
    entries = "".join(f"<item>{each}</item>" for each in items)
    return f'<?xml version="1.0"?>\n<rss version="2.0" {CONTENT}><channel><title>C</title>{entries}</channel></rss>'


def item(guid, text):
    return f"<guid>{guid}</guid><description>{html.escape(text)}</description>"


FILES = {
    "a.rss": rss(
        f"<title>Fox &amp; Rowe</title><link>{URL}</link><pubDate>Thu, 03 Oct 2019 23:00:00 -0500</pubDate>"
        f"<description>Crews…</description><content:encoded><![CDATA[{BODY}]]></content:encoded>"
        '<enclosure url="https://courier.example/1.mp3" type="audio/mpeg"/>'
    ),
    "a.atom": (
        f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><title type="html">Fox &amp;amp; Rowe</title><id>{URL}</id>'
        f'<link href="{URL}"/><updated>2020-01-01T00:00:00Z</updated><published>2019-10-03T10:00:00Z</published>'
        f'<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">{BODY}</div></content></entry></feed>'
    ),
    "a.xml": (
        '<!-- made by a script --><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        'xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"><channel/>'
        f'<item rdf:about="{URL}"><title>Fox &amp; Rowe</title><link>{URL}</link><dc:date>2019-10-03</dc:date>'
        f"<description>{html.escape(BODY)}</description></item></rdf:RDF>"
    ),
    "a.json": json.dumps(
        {
            "version": "https://jsonfeed.org/version/1.1",
            "items": [{"id": URL, "url": URL, "title": TITLE, "content_html": BODY, "date_published": "2019-10-03"}],
        }
    ),
    "a.md": f"---\ntitle: {TITLE}\ndate: 2019-10-03\nurl: {URL}\n---\nCrews [came](/a) to\nthe *café*.\n\n- They left.",
    "b.md": f'+++\r\ntitle = "{TITLE}"\r\ndate = 2019-10-03\r\nurl = "{URL}"\r\n+++\r\n{BODY}',
}


@pytest.mark.parametrize("name", FILES)
def test_it_is_read_by_name_in_a_folder_in_a_zip_file_compressed_and_from_a_pipe(tmp_path, name):
    content = FILES[name].encode()
    files = {f"in/{name}": content, "a.zip": zipped({name: content}), f"{name}.gz": gzip.compress(content)}
    write(tmp_path, files | {f"wide/{name}": FILES[name].encode("utf-16")})
    out, into = os.pipe()
    os.write(into, content)
    os.close(into)
    for source in (*(tmp_path / each for each in (*files, "in", "wide")), f"/dev/fd/{out}"):
        [one] = read_documents(source)
        assert (one.text, one.meta["title"], one.meta["url"]) == (TEXT, TITLE, URL)
        assert date_of(one.meta, None) == "2019-10-03" and len(one.meta[MARKUP_HASH]) == 16
        assert one.id == URL or name.endswith(".md")
    os.close(out)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text("ab<>&;\"'é😀/=]", min_size=1), max_size=4))
def test_any_text_comes_back_out_of_a_feed(tmp_path_factory, texts):
    folder = tmp_path_factory.getbasetemp()
    write(folder, {"any.rss": rss(*(item(at, f"<p>{html.escape(each)}</p>") for at, each in enumerate(texts)))})
    assert read(folder / "any.rss") == [(str(at), each) for at, each in enumerate(texts)]


def test_an_entry_needs_no_id_or_text_and_its_columns_may_be_joined(tmp_path):
    link = f"<link>{URL}</link>"
    write(
        tmp_path, {"a.rss": rss(f"{link}<title>Fire</title>", f"{link}<title>Acme</title>{item('', '<ACM.O> rose')}")}
    )
    found = dict(read(tmp_path, text_column="body", id_column="key"))
    assert list(found.values()) == ["Fire", "<ACM.O> rose"] and URL not in found
    assert [text for _, text in read(tmp_path, text_column=["title", "text"])] == ["Fire", "Acme\n\n<ACM.O> rose"]


def test_a_feed_without_entries_has_no_documents(tmp_path):
    files = {"a.rss": rss(), "b.atom": "<feed/>", "c.rss": "", "d.json": FILES["a.json"].partition("[")[0] + "[]}"}
    write(tmp_path, files)
    assert [read(tmp_path / name) for name in (*files, "")] == [[]] * 5


def test_a_cut_feed_is_refused_or_read_up_to_its_last_whole_entry(tmp_path):
    whole, aside = rss(item(1, "Fire."), item(2, "Crews came.")), []
    write(tmp_path, {"a.rss": whole[: whole.index(" came")], "b.rss": whole.replace("Fire", "R&D&nbsp;fire")})
    assert read(tmp_path / "a.rss", set_aside=aside.append) == [("1", "Fire.")]
    assert "a.rss: the feed is cut short" in aside[0]
    assert read(tmp_path / "b.rss") == [("1", "R&D fire."), ("2", "Crews came.")]


def test_entities_are_never_expanded(tmp_path):
    doctype = f'<!DOCTYPE rss [<!ENTITY a SYSTEM "file://{tmp_path}/b.txt">]><rss'
    write(tmp_path, {"a.rss": rss("<title>&a;</title>").replace("<rss", doctype), "b.txt": "Fire."})
    with pytest.raises(InputError, match="declares XML entities"):
        read(tmp_path / "a.rss")


def test_no_address_in_a_feed_or_a_page_is_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        feed = rss(item(url, url)).replace("<rss", f'<!DOCTYPE rss SYSTEM "{url}"><rss')
        page = f'<!DOCTYPE html SYSTEM "{url}"><link rel="canonical" href="{url}"><p>{url}</p><img src="{url}">'
        write(tmp_path, {"a.rss": feed, "b.html": page, "c.html": url, "d.md": url})
        assert [text for _, text in read(tmp_path)] == [url] * 4
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_entry_that_two_downloads_share_is_read_once_also_by_workers(tmp_path):
    write(tmp_path / "in", {"1.rss": rss(item("a", "Fire.")), "2.rss": rss(item("a", "Fire."), item("b", "Rain."))})
    assert read(tmp_path / "in") == [("a", "Fire."), ("b", "Rain.")]
    pieces = [partial(records_of, [whole_file(*each)]) for each in input_files(tmp_path / "in", Reading())]
    out = Location.of(tmp_path)
    stored = ingest(pieces, InputSettings(), out / "tables", out / "scratch", Executor(), True)
    assert sum(part.census.documents for part in stored.parts) == 2 and "read once" in stored.notes[0]
    write(tmp_path / "in", {"3.rss": rss(item("a", "Snow."))})
    with pytest.raises(InputError, match="3.rss, entry 1: the document id 'a' is already used"):
        read(tmp_path / "in")


def test_a_readme_and_other_xml_do_not_stop_a_folder_or_a_zip_file(tmp_path):
    files = {"a.txt": "Fire.", "README.md": "# Articles", "sitemap.xml": "<urlset/>", "b.xml": b"\0\1\xff", "c.xml": ""}
    write(tmp_path, {f"in/{name}": content for name, content in files.items()} | {"a.zip": zipped(files)})
    for name in ("in", "a.zip"):
        notes = []
        assert read(tmp_path / name, note=notes.append) == [("a.txt", "Fire.")]
        assert "3 of its files, such as b.xml, are no feeds" in str(notes) and "such as README.md" in str(notes)
    assert read(tmp_path / "in/README.md") == [("README.md", "Articles")]


@pytest.mark.parametrize(
    ("markdown", "text", "is_noted"),
    [
        ("# Fire\n\nAcme <ACM.O> rose; a < b.", "Fire\n\nAcme <ACM.O> rose; a < b.", False),
        ("---\rtitle: Fire\r---\rRain.", "Rain.", False),
        ("---\nFire.\n\n---\nRain.", "Fire.\n\nRain.", False),
        ("---\ntitle: Fire: a story\n---\nRain.", "title: Fire: a story\n\nRain.", True),
        ("| A | B |\n|-|-|\n| ![x](y.png) | `C` |", "A\n\nB\n\nC", False),
    ],
)
def test_markdown_loses_no_text(tmp_path, markdown, text, is_noted):
    write(tmp_path, {"a.md": markdown})
    notes = []
    assert read(tmp_path, note=notes.append) == [("a.md", text)] and len(notes) == is_noted


def test_a_caption_or_a_lone_picture_is_not_an_entrys_text(tmp_path):
    items = (
        "<item><guid>a</guid><description>Fire.</description>"
        '<media:content url="a.jpg"><media:description>Smoke rises over the mill.</media:description></media:content>'
        '</item><item><guid>b</guid><title>Flood</title><description>&lt;img src="b.jpg"&gt;</description></item>'
    )
    feed = f'<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/"><channel>{items}</channel></rss>'
    (tmp_path / "a.rss").write_text(feed)
    assert [each.text for each in read_documents(tmp_path)] == ["Fire.", "Flood"]
