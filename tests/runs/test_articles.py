"""`RUN/articles/`, and where an article's publisher and address come from."""

import json

import pandas as pd
import pytest

from pairedrl import Result
from pairedrl.documents.formats.own_output import looks_exported
from pairedrl.documents.publishers import publisher_of, url_of
from pairedrl.documents.validation import read_documents
from pairedrl.storage import Location
from pairedrl.topics import partitioning
from tests.builders import marked
from tests.pipeline.invariants import LEMMA, assert_is_whole

URL = "https://www.courier.test/a?b=1"


@pytest.mark.parametrize(
    ("meta", "source", "url"),
    [
        ({"source": " The\nCourier ", "url": URL}, "The Courier", URL),
        ({"Publisher": "Courier", "Link": URL}, "Courier", URL),
        ({"source": {"id": None, "name": "Courier", "url": "https://courier.test"}}, "Courier", None),
        ({"webUrl": URL}, "courier.test", URL),
        ({"source": URL}, "courier.test", URL),
        ({"source": 7, "source_name": "Courier", "url": "javascript:alert(1)"}, "Courier", None),
        ({"_source": {"title": "A fire"}, "source": "x" * 500, "url": ["a"]}, None, None),
    ],
)
def test_the_publisher_and_the_address_are_found_under_their_usual_names(meta, source, url):
    assert (publisher_of(meta, found := url_of("a", meta)), found) == (source, url)


PAGE = f"""<!doctype html><html><head><title>Fire</title><meta property="og:site_name" content="Courier">
<link rel="canonical" href="https://courier.test/a"></head><body><p>{"A fire broke out. " * 9}</p></body></html>"""
FILES = {
    "page.html": PAGE,
    "feed.xml": '<rss version="2.0"><channel><title>Courier</title><item><title>Fire</title>'
    "<link>https://courier.test/a</link></item></channel></rss>",
    "feed.json": json.dumps(
        {"version": "https://jsonfeed.org/version/1", "title": "Courier"}
        | {"items": [{"url": "https://courier.test/a", "title": "Fire"}]}
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_feeds_and_saved_pages_give_both(name, tmp_path):
    (tmp_path / name).write_text(FILES[name])
    [document] = read_documents(tmp_path / name)
    assert (publisher_of(document.meta, None), url_of("a", document.meta)) == ("Courier", "https://courier.test/a")


def test_the_table_follows_every_command(tmp_path, monkeypatch):
    def placed():
        rows = assert_is_whole(tmp_path).articles.to_pylist()
        return {row["doc_id"]: (row["topic_id"], row["increment"]) for row in rows}

    monkeypatch.setattr(partitioning, "_STORED_MENTIONS", 1)
    first = marked("a", "A [fire].", topic="t", title="Fire", date="5 March 2024", source="Courier", url=URL)
    documents = [marked(URL, "A [blaze].", topic="u"), first, marked("empty", "", topic="v")]
    result = LEMMA.resolve(documents, out=tmp_path)
    assert [list(row.values()) for row in result.articles.to_pylist()] == [
        ["a", "Fire", "2024-03-05", "Courier", URL, "t", 0],
        ["empty", None, None, None, None, "v", 0],
        [URL, "A blaze.", None, "courier.test", URL, "u", 0],
    ]
    result.add([marked("b", "A [flood].", topic="u")])
    assert (apart := placed())["b"] == ("u", 1)
    result.correct([("a:m0", "b:m0", "same")])
    assert placed() == apart
    result.correct(take_back=1).compact()
    assert placed() == apart
    LEMMA.resolve(documents, out=tmp_path)
    assert placed() == apart and LEMMA.articles(tmp_path) == Result.open(tmp_path).articles


def test_a_copy_of_the_table_is_no_input_until_it_is_given_texts(tmp_path):
    LEMMA.resolve([marked("a", "A [fire].")], out=tmp_path / "run")
    articles = pd.read_parquet(tmp_path / "run/articles")
    articles.to_csv(tmp_path / "bare.csv", index=False)
    articles.assign(text="A fire.").to_csv(tmp_path / "joined.csv", index=False)
    assert looks_exported(Location.of(tmp_path / "bare.csv")) and not looks_exported(
        Location.of(tmp_path / "joined.csv")
    )
