"""What news services send: lists of articles, one article, nothing, or an error."""

import gzip
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pairedrl.errors import InputError
from tests.documents.formats.files import read, workbook, write

PARTS = [{"text": "weather"}, {"text": "coast"}]


def texts(folder, value, name="a.json", **options):
    write(folder, {name: json.dumps(value)})
    return [text for _, text in read(folder / name, **options)]


@pytest.mark.parametrize("key", ["tags", "comments", "data", "related", "paragraphs"])
@pytest.mark.parametrize(
    ("column", "article"),
    [
        ("content", {"content": "Fire."}),
        ("articleBody", {"headline": "News", "articleBody": "Fire."}),
    ],
)
def test_the_lists_of_one_article_never_become_the_documents(tmp_path, article, column, key):
    assert texts(tmp_path, article | {key: PARTS}, text_column=column) == ["Fire."]
    assert texts(tmp_path, {"story": article | {key: PARTS}}, text_column=f"story.{column}") == ["Fire."]
    for value in (article | {key: PARTS}, article | {key: []}, {"story": article | {key: PARTS}}):
        with pytest.raises(InputError, match=f"--text-column.*{column}'"):
            texts(tmp_path, value)


@pytest.mark.parametrize("article", [{"title": "Harbour news"}, {"inhalt": "A fire broke out in the harbour."}])
def test_an_article_is_known_by_its_title_or_its_prose_and_a_feed_by_its_list(tmp_path, article):
    for parts in ({"comments": [{"text": "Rain. " * 9}]}, {"schlagworte": PARTS}):
        with pytest.raises(InputError, match="--text-column"):
            texts(tmp_path, article | parts)
    assert texts(tmp_path, article | {"items": PARTS, "tags": [{"text": "x"}]}) == ["weather", "coast"]
    assert texts(tmp_path, article | {"tweets": [{"text": "Rain. " * 9}]}) == ["Rain. " * 9]
    assert texts(tmp_path, {"count": 2, "comments": PARTS}) == ["weather", "coast"]


def test_the_teasers_beside_one_article_never_become_the_documents(tmp_path):
    for value in ({"article": {"text": "Fire."}, "related": PARTS}, {"story": "Fire.", "items": PARTS}):
        with pytest.raises(InputError, match="--text-column"):
            texts(tmp_path, value)


def test_the_error_for_a_reply_names_the_keys_of_its_articles(tmp_path):
    article = {f"flag{number}": "no" for number in range(20)} | {"content": "A fire."}
    with pytest.raises(InputError, match="item 1: has no 'text'.*--text-column.*'content'"):
        texts(tmp_path, {"status": "ok", "articles": [article]})


@pytest.mark.parametrize("end", ["… [+1200 chars]", "... [1200 chars]"])
def test_a_text_that_the_service_cut_short_gets_a_warning(tmp_path, end):
    notes = []
    assert texts(tmp_path, [{"text": f"A fire{end}"}], note=notes.append) == [f"A fire{end}"]
    assert "only the start of each article" in notes[0]


@pytest.mark.parametrize(
    "reply",
    [
        [],
        {},
        None,
        {"status": "ok", "totalResults": 0, "articles": []},
        {"status": "ok", "articles": None, "errors": []},
        {"status": "OK", "copyright": "All rights are reserved by the Harbour Post.", "response": {"docs": []}},
        {"response": {"status": "ok", "total": 0, "results": []}},
        {"articles": {"results": [], "page": 1}},
        {"title": "Harbour Post", "items": [], "links": [{"rel": "self"}]},
        {"count": 0, "tweets": []},
        {"status": "ok", "articles": [], "sources": [{"id": "post"}], "facets": [{"name": "year"}]},
        {"id": {}, "text": {}},
        {"columns": ["text"], "index": [], "data": []},
    ],
    ids=json.dumps,
)
def test_a_reply_without_articles_gives_no_document_and_no_error(tmp_path, reply):
    assert texts(tmp_path, reply) == []


def test_a_table_without_rows_gives_no_document_and_no_error(tmp_path):
    files = {"a.csv": "id,text\n", "b.csv": "", "c.csv": '""\n', "d.tsv": "id\ttext", "a.jsonl": "\n", "a.json": ""}
    files |= {"b.jsonl": '{"status": "ok", "articles": []}\n', "c.jsonl.gz": gzip.compress(b"")}
    write(tmp_path, files | {"a.xlsx": workbook({"A": [("id", "text")]}), "b.xlsx": workbook({"A": []})})
    pd.DataFrame().to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"text": []}).to_feather(tmp_path / "a.feather")
    pq.ParquetWriter(tmp_path / "b.parquet", pa.schema([("text", pa.string())])).close()
    assert read(tmp_path) == []


@pytest.mark.parametrize(
    "reply",
    [
        {"status": "error", "code": "rateLimited", "message": "Wait."},
        {"status": "error", "articles": [], "message": "Wait."},
        {"errors": ["Wait."], "data": None},
        {"error": {"message": "Wait."}},
        {"success": False, "results": [], "message": "Wait."},
        {"status": 429, "items": [], "message": "Wait."},
        {"response": {"status": "error", "results": [], "message": "Wait."}},
    ],
    ids=json.dumps,
)
def test_a_reply_that_reports_an_error_is_one(tmp_path, reply):
    with pytest.raises(InputError, match="a.json: is a reply that reports an error.*Wait"):
        texts(tmp_path, reply)
    with pytest.raises(InputError):
        texts(tmp_path, reply, "a.jsonl")
