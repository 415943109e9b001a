"""Folders, globs, plain text and tables, as people keep them."""

import csv
import gzip
import json
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl import Resolver
from pairedrl.documents.validation import Reading, read_documents
from pairedrl.errors import InputError
from pairedrl.runs.run import Run
from pairedrl.storage.decoding import limits
from tests.builders import marked
from tests.documents.formats.files import ROWS, read, table, write

TABLES = {
    "plain.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "tabs.tsv": table(delimiter="\t"),
    "tabs.csv": table(delimiter="\t"),
    "bom.csv": table().encode("utf-8-sig"),
    "windows-1252.csv": table().encode("cp1252"),
    "utf-16.tsv": table(delimiter="\t").encode("utf-16"),
    "title.csv": "sep=;\r\nNews, 2009\r\n;\r\n" + table(delimiter=";") + ";\r\n\r\n",
    "wrapped-title.csv": '"News\n"\n' + table(quoting=csv.QUOTE_ALL),
    "wide-title.csv": "Exported by,Jane Rowe\r\n" + table(),
    "title-of-one-word.csv": "Text,\r\n,\r\n" + table(),
    "title-that-lists-columns.csv": "Articles: id, text\r\n" + table(),
    "title.txt": ("News\t\r\n\t\r\n" + table(delimiter="\t")).encode("utf-16"),
    "case.csv": table((" ID", "Text ")),
    "quoted.CSV": table(quoting=csv.QUOTE_ALL),
    "joined.csv": table(rows=ROWS[:1]) + "\ufeff" + table(rows=ROWS[1:]),
    "packed.csv.gz": gzip.compress(table().encode()),
}


@pytest.mark.parametrize("name", TABLES)
def test_untidy_tables_read_as_the_clean_one(tmp_path, name):
    write(tmp_path, {name: TABLES[name]})
    assert read(tmp_path / name) == ROWS


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=4), st.sampled_from(",;\t"))
def test_any_text_survives_a_table(tmp_path_factory, texts, delimiter):
    rows, folder = [(str(number), text) for number, text in enumerate(texts)], tmp_path_factory.getbasetemp()
    write(folder, {"any.csv": table(rows=rows, delimiter=delimiter)})
    assert read(folder / "any.csv") == rows


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", "Source:,Courier\n\nurl,text\nu,Fire.\n", ["Fire."]),
        ("a.csv", "type,text\ntext,Fire.\n", ["Fire."]),
        ("a.csv", ",text\n0,text\n", ["text"]),
        ("a.csv", 'text\nFire, then 1,000 left.\n"Rain; ""more"""\n', ["Fire, then 1,000 left.", 'Rain; "more"']),
        ("a.txt", "Fire\ntext|video\nCrews came.", ["Fire\ntext|video\nCrews came."]),
        ("a.txt", "She sent a\ntext,\nand left, in tears.", ["She sent a\ntext,\nand left, in tears."]),
    ],
)
def test_the_header_is_told_from_titles_data_and_prose(tmp_path, name, content, texts):
    write(tmp_path, {name: content})
    assert [text for _, text in read(tmp_path)] == texts


def test_a_tsv_that_never_quotes_keeps_its_quotation_marks(tmp_path):
    write(tmp_path, {"in.tsv": 'id\ttext\n1\t"No," she said.\n2\t"Unclosed\n3\tEnd"\n'})
    assert read(tmp_path / "in.tsv") == [("1", '"No," she said.'), ("2", '"Unclosed'), ("3", 'End"')]


def test_other_columns_become_the_topic_given_mentions_and_meta(tmp_path):
    mentions = json.dumps(marked("1", "[Fire]")["mentions"])
    rows = [("Fire", "t", mentions, "3", "x"), ("Rain", "", "[]", "", "y"), ("Snow", "", "", "", "")]
    write(tmp_path, {"in.csv": table(("text", "Topic", "mentions", "sentences", ""), rows)})
    one, other, last = read_documents(tmp_path / "in.csv")
    assert (one.topic, one.mentions[0].end, one.meta) == ("t", 4, {"sentences (as given)": "3", "(column 5)": "x"})
    assert (other.topic, other.mentions, last.mentions) == (None, [], None)


def test_a_users_own_fields_under_our_names_join_meta(tmp_path):
    tweet = {"text": "Hi", "mentions": ["bob"], "meta": "x", "Topic": ["a", "b"]}
    write(
        tmp_path,
        {"a.csv": table(("text", "mentions"), [("Hi", "[]"), ("Ho", "['bob']")]), "b.jsonl": json.dumps(tweet)},
    )
    documents = list(read_documents(tmp_path))
    assert [(each.mentions, each.meta["mentions (as given)"]) for each in documents] == [
        (None, "[]"),
        (None, "['bob']"),
        (None, ["bob"]),
    ]
    assert len(documents[2].meta) == 3


def test_an_empty_list_of_mentions_in_raw_text_is_warned_of():
    tweets = [{"text": "Hi", "mentions": []}, {"text": "", "mentions": [{"id": "12", "username": "bob"}]}]
    [warning] = Resolver.load("lemma").resolve(tweets).warnings
    assert "`mentions` is empty in 1 of" in warning
    assert Resolver.load("lemma").resolve([tweets[0], marked("a", "[Fire]")]).warnings == []


def test_a_row_of_data_is_never_taken_for_the_header(tmp_path):
    write(tmp_path, {"a.csv": "id,type,body\n1,text,Fire.\n2,video,Rain.\n", "b.csv": "News, 2009\nid,text\n1,Fire.\n"})
    with pytest.raises(InputError, match="--text-column one of 'id', 'type', 'body'"):
        read(tmp_path / "a.csv")
    notes = []
    assert read(tmp_path / "b.csv", note=notes.append) == [("1", "Fire.")] and "title" in notes[0]


def test_a_wrapper_may_give_each_document_a_line_and_an_unknown_type_is_named(tmp_path):
    write(tmp_path, {"a.json": '{"articles": [\n{"id": 1, "text": "a"},\n{"id": 2, "text": "b"}\n]}', "b.tex": "Fire"})
    assert read(tmp_path / "a.json") == [("1", "a"), ("2", "b")]
    with pytest.raises(InputError, match=r"b\.tex, line 1.*unless its name ends in \.txt"):
        read(tmp_path / "b.tex")


def test_nested_cells_and_a_uuid_survive_a_frame(tmp_path):
    row = {"key": uuid.UUID(int=7), "body": "", "source": {"tags": np.array(["a"]), "raw": b"\xff"}}
    Resolver.load("lemma").resolve(pd.DataFrame([row]), text_column="body", id_column="key", out=tmp_path)
    [document] = Run.open(tmp_path).documents()
    assert (document.id, document.meta) == (str(row["key"]), {"source": {"tags": ["a"], "raw": "\\xff"}})


def test_a_nested_list_of_texts_is_never_taken_for_the_documents_of_a_row(tmp_path):
    row = {"body": "Fire.", "comments": [{"text": "lol"}]}
    write(
        tmp_path, {"a.jsonl": json.dumps(row), "b.json": json.dumps({"train": [{"text": ""}], "test": [{"text": ""}]})}
    )
    for name in ("a.jsonl", "b.json"):
        with pytest.raises(InputError, match="has no 'text'"):
            read(tmp_path / name)


def test_a_partitioned_table_keeps_its_column_and_a_frame_its_odd_cells(tmp_path):
    frame = pd.DataFrame({"text": ["", " "], "topic": ["x y", "z"], "tags": [["a"], []], "raw": [b"\xff", b""]})
    frame.assign(date=pd.to_datetime(["2009-01-07", None])).to_parquet(tmp_path, partition_cols=["topic"])
    assert [each.topic for each in read_documents(tmp_path)] == ["x y", "z"]
    assert "2 documents" in repr(Resolver.load("lemma").resolve(pd.read_parquet(tmp_path)))


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl", "in.json", "in.parquet"])
def test_every_reader_takes_the_named_columns_and_lists_them_when_they_are_missing(tmp_path, name):
    frame, file = pd.DataFrame({"URL": ["u"], "body": ["Fire."], "text": ["a teaser"]}), tmp_path / name
    if name == "in.json":
        file.write_text(json.dumps({"status": "ok", "articles": frame.to_dict("records")}))
    elif name == "in.jsonl":
        frame.to_json(file, orient="records", lines=True)
    else:
        getattr(frame, f"to_{file.suffix[1:]}")(file, index=False)
    [document] = read_documents(file, Reading("body", "url"))
    assert (document.id, document.text, document.meta) == ("u", "Fire.", {"text (as given)": "a teaser"})
    with pytest.raises(InputError, match=f"{name}.*'key'.*--id-column.*'URL'"):
        read(file, id_column="key")
    with pytest.raises(InputError, match=f"{name}.*'story'.*--text-column"):
        read(file, text_column="story")


def test_a_folder_gives_each_text_file_its_relative_name_and_says_what_it_left(tmp_path):
    text, notes = ROWS[0][1], []
    files = {"a.txt": text.encode("utf-8-sig"), "x/b.TXT": text.encode("utf-16"), "x/c.txt": text.encode("cp1252")}
    files |= {"d.txt.gz": gzip.compress(text.encode()), "e.txt": "", ".hidden.txt": "no", "f.pdf": "no", "_SUCCESS": ""}
    write(tmp_path, files)
    expected = [("a.txt", text), ("d.txt.gz", text), ("e.txt", ""), ("x/b.TXT", text), ("x/c.txt", text)]
    assert read(tmp_path, note=notes.append) == expected
    assert len(notes) == 2 and "1 of its files, such as f.pdf" in notes[0] and "Windows-1252" in notes[1]


@pytest.mark.parametrize(
    ("pattern", "ids"),
    [
        ("*.txt", ["a.txt"]),
        ("**/*.txt", ["[1]/d.txt", "a.txt", "x/b.txt", "x/y/c.txt"]),
        ("x/**", ["b.txt", "y/c.txt"]),
        ("?/b.txt", ["x/b.txt"]),
        ("[1]/*", ["d.txt"]),
    ],
)
def test_globs_match_as_in_a_shell(tmp_path, pattern, ids):
    write(tmp_path, dict.fromkeys(["a.txt", "x/b.txt", "x/y/c.txt", "[1]/d.txt"], "Text."))
    assert [name for name, _ in read(tmp_path / pattern)] == ids
    with pytest.raises(InputError, match="no file matches"):
        read(tmp_path / "*.csv")


def test_a_run_inside_its_own_input_is_not_read_as_input(tmp_path):
    write(tmp_path, {"in.jsonl": json.dumps(marked("a", "[Fire]"))})
    for _ in range(2):
        assert len(Resolver.load("lemma").resolve(tmp_path, out=tmp_path / "run").mentions) == 1


BAD = {
    "a.csv": (
        'id,text\n1,Good\n2,one,too many\n3,"closed" badly\n4\n5,Good\n',
        ["line 3: has 3", "line 4: not valid CSV", "line 5: has 1"],
    ),
    "b.csv": (
        'id,text\n1,Good\n5,Good\n1,Again\n6,"never\nclosed\n',
        ["line 4: the document id '1'", "lines 5 to 6: not valid"],
    ),
    "c.csv": ("id,text\n1,Café\n".encode() + b"2,caf\xe9\n5,Good\n", ["line 3: not UTF-8"]),
    "d.jsonl": (
        '{"id": 0,\n{"id": 1, "text": ""}\n{"id": 2}\n{"id": 5, "text": ""}',
        ["line 1: not valid JSON", "line 3: has no 'text'"],
    ),
    "f.jsonl": ('[0,\n{"id": 1, "text": ""}\n{"id": 5, "text": ""}', ["line 1: not valid JSON"]),
    "e.json": ('[{"id": 1, "text": ""}, 7, {"id": 5, "text": ""}]', ["item 2: expected an object"]),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_row_stops_the_reading_or_is_set_aside_with_its_place_and_cause(tmp_path, name):
    content, causes = BAD[name]
    write(tmp_path, {name: content})
    with pytest.raises(InputError, match=f"{name}, {causes[0]}"):
        read(tmp_path / name)
    aside = []
    assert [doc_id for doc_id, _ in read(tmp_path / name, set_aside=aside.append)] == ["1", "5"]
    assert all(f"{name}, {cause}" in error for error, cause in zip(aside, causes, strict=True))


def test_a_run_lists_what_was_set_aside_until_it_is_mended(tmp_path):
    files = {"good.jsonl": json.dumps(marked("a", "[Fire]")), "image.txt": b"GIF89a\0\0", "cut.txt.gz": b"\x1f\x8b\x08"}
    write(tmp_path / "in", files)
    lemma, settings = Resolver.load("lemma"), {"out": tmp_path / "run", "input": {"skip_invalid": True}}
    result = lemma.resolve(tmp_path / "in", **settings)
    assert len(result.warnings) == 1 and result.warnings[0].startswith("2 set aside")
    assert len(result.mentions) == 1 and (tmp_path / "run/set-aside.txt").read_text().splitlines() == result.set_aside
    assert "cut.txt.gz: the file is damaged" in result.set_aside[0] and "image.txt: holds binary" in result.set_aside[1]
    assert lemma.resolve(tmp_path / "in/good.jsonl", **settings).set_aside == []
    with pytest.raises(InputError, match="nothing in it is valid"):
        lemma.resolve(tmp_path / "in/image.txt", **settings)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("long.txt", "a" * 101, "longer than 100 characters; a .txt file is one document"),
        ("long.csv", "text\n" + "a" * 101, "line 2: the text is longer than 100"),
        ("line.jsonl.gz", gzip.compress(b'{"text": "' + b"a" * 10**6), "line 1: longer than 1,000 characters"),
        ("array.json", "[" + '{"text": ""},\n' * 200, "longer than 2,000 characters; store it as JSON Lines"),
        ("deep.jsonl", '{"text": "", "x": ' + "[" * 102 + "]" * 102 + "}", "line 1: is nested more than 100"),
    ],
    ids=lambda value: value[:14] if isinstance(value, str) else "",
)
def test_input_beyond_a_limit_is_refused(tmp_path, monkeypatch, name, content, cause):
    for limit, value in (("DOCUMENT", 100), ("LINE", 1000), ("WHOLE_FILE", 2000)):
        monkeypatch.setattr(limits, f"{limit}_CHARACTERS", value)
    write(tmp_path, {name: content})
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "day"),
    [
        *((name, "2019-10-03") for name in ("20191003_a", "2019_10_03", "a 2019.10.03", "nyt20191003.0001")),
        *((name, "2019-10-03") for name in ("2019-10-03", "20191003T0915", "20191003091500", "id20180102_20191003")),
        *((name, None) for name in ("20191303", "48191003", "20991003", "id_20191003", "120191003", "2019100377")),
        *((name, None) for name in ("20191003/a", "ab20191003cd4e5f6a7b", "20191003-aaaa-bbbb-cccc-0123456789ab")),
    ],
)
def test_a_file_gets_the_day_in_its_name_but_an_id_is_no_day(tmp_path, name, day):
    write(tmp_path, {f"{name}.txt": "Fire."})
    assert next(read_documents(tmp_path)).meta.get("date") == day


MAIL = "From: jo@courier.example\nSubject: Fire\n\nCrews came.\n"
FOREIGN = {
    "a.warc": ("WARC/1.0\r\nWARC-Type: response\r\n\r\n\0\1\2", "WARC"),
    "a.eml": (MAIL, "e-mail"),
    "a.mbox": (f"From jo@courier.example Thu Oct  3 10:00:00 2019\n{MAIL}", "mbox"),
    "a.yaml": ("- id: 1\n  text: Fire.\n", "YAML"),
    "a.xml": ('<?xml version="1.0"?><urlset/>', "XML, but not an RSS or Atom feed"),
    "a.rtf": ("{\\rtf1 Fire.}", "RTF"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_a_format_that_is_not_read_is_named_by_its_ending_or_its_content(tmp_path, name):
    content, named = FOREIGN[name]
    files = {name: content, f"{name}.gz": gzip.compress(content.encode()), "download": content}
    write(tmp_path, files)
    for each in files:
        with pytest.raises(InputError, match=f"{each}: is .*{named}.*which is not read"):
            read(tmp_path / each)
