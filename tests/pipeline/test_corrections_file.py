import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.documents.formats.spreadsheet import guard
from pairedrl.errors import InputError
from pairedrl.pipeline.corrections_file import read_corrections_file

ROWS = [("é.txt:m1", "b:m2", "same"), ("b:m2", "c:m3", "different")]


def read(file):
    return [row[1:4] for row in read_corrections_file(str(file))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "first,second,relation\né.txt:m1,b:m2,same\nb:m2,c:m3,different",
        "é.txt:m1, b:m2, Same\r\n\r\nb:m2, c:m3, DIFFERENT\r\n,,\r\n",
        "sep=;\nRelation;Note;First;Second\nsame;;é.txt:m1;b:m2\ndifferent;why, I ask;b:m2;c:m3\n",
        'Marks of 3 May\n"first"\t"second"\t"relation"\né.txt:m1\tb:m2\tsame \nb:m2\tc:m3\tdifferent\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text, encoding):
    (tmp_path / "c.csv").write_bytes(text.encode(encoding))
    assert read(tmp_path / "c.csv") == ROWS


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("first,second,relation\na:1,b:1,same\na:1,,same\n", "line 3: expected two"),
        ("a:1,b:1,yes\n", "line 1: the relation"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, text, fault):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(InputError, match=f"c.csv, {fault}"):
        read(tmp_path / "c.csv")


def test_a_name_keeps_the_space_that_an_apostrophe_guards(tmp_path):
    (tmp_path / "c.csv").write_text("' a:m1,'' b:m1 ,same\n")
    assert read(tmp_path / "c.csv") == [(" a:m1", "' b:m1", "same")]


NAMES = st.text("a=-'\",; é\n:", min_size=1, max_size=6).map(lambda text: f"{text.strip()}:m")


@given(st.lists(st.tuples(NAMES, NAMES, st.sampled_from(["same", "different"])), max_size=4))
def test_any_names_come_back_from_a_spreadsheet(tmp_path_factory, rows):
    with (file := tmp_path_factory.mktemp("marks") / "c.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("first", "second", "relation"), *(map(guard, row) for row in rows)])
    assert read(file) == rows
