import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.documents.formats.spreadsheet import guard
from pairedrl.errors import InputError
from pairedrl.pipeline.ids_file import read_ids_file
from pairedrl.pipeline.replacing import moved_spans

IDS = ["é.txt", "https://x.example/a,b;c", "id"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "é.txt\nhttps://x.example/a,b;c\nid",
        '\r\n é.txt \r\n\r\n"https://x.example/a,b;c"\r\nid\r\né.txt\r\n',
        "doc_id\né.txt\nhttps://x.example/a,b;c\nid\n",
        'sep=;\nTitle;ID\nA;é.txt\n;"https://x.example/a,b;c"\nB;id\n;\n',
        "# Exported today\nid\tDoc ID\n1\té.txt\n2\thttps://x.example/a,b;c\n3\tid\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text, encoding):
    (tmp_path / "ids.txt").write_bytes(text.encode(encoding))
    assert list(read_ids_file(str(tmp_path / "ids.txt"))) == IDS


def test_a_row_without_an_id_is_named(tmp_path):
    (tmp_path / "ids.csv").write_text("title,doc_id\nA,a\nB\n")
    with pytest.raises(InputError, match=r"ids\.csv, line 3: has no id"):
        read_ids_file(str(tmp_path / "ids.csv"))


@given(st.lists(st.text("a=-'\",; é\n:", max_size=6).map(str.strip).filter(bool), max_size=4, unique=True))
def test_any_ids_come_back_from_a_spreadsheet(tmp_path_factory, ids):
    with (file := tmp_path_factory.mktemp("ids") / "ids.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("doc_id", "title"), *((guard(each), "x") for each in ids)])
    assert list(read_ids_file(str(file))) == ids


WORDS = st.lists(st.sampled_from(["he", "Jo", "ran", ",", "é", "\n"]), max_size=12).map(" ".join)


@given(WORDS, WORDS, st.data())
def test_a_span_that_is_found_in_a_new_version_has_its_old_words(old, new, data):
    start = data.draw(st.integers(0, len(old)))
    text = old[start : data.draw(st.integers(start, len(old)))]
    start, text = start + len(text) - len(text.lstrip()), text.strip()
    span, lead = (start, start + len(text)), "Update: "
    if text:
        [moved], [shifted] = (moved_spans(old, each, [span]) for each in (new, lead + old))
        assert moved is None or new[slice(*moved)].split() == text.split()
        assert shifted == tuple(each + len(lead) for each in span)
