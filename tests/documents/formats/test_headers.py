"""Comments and titles above a table's header, which may themselves name its columns."""

import random

import pytest

from tests.documents.formats.files import read, table, workbook, write

ROWS = [("a", "Fire, then rain.", "2021-06-02"), ("b", "text", "2021-06-03")]
TITLES = [
    "# columns: {names}",
    "# {names}",
    "#{names}",
    "// Fields are {names}",
    "Columns: {names}",
    "Export of {names}",
    "{names} (exported today)",
    "# the columns are id, text, date",
    "# source,text,licence",
    "# made by,scraper,v2",
    "# Harbour Post",
    "",
]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("key", ["id", "url"])
def test_any_comments_above_the_header_leave_the_rows_as_they_are(tmp_path, delimiter, key):
    chance, header = random.Random(0), (key, "text", "date")
    comments = [each for each in TITLES if each.startswith(("#", "/")) or not each]
    for titles in [*([each] for each in TITLES), *(chance.choices(comments, k=3) for _ in range(30))]:
        above = "".join(each.format(names=chance.choice([",", delimiter]).join(header)) + "\n" for each in titles)
        write(tmp_path, {"a.csv": above + table(header, ROWS, delimiter=delimiter)})
        assert read(tmp_path / "a.csv", id_column=key) == [row[:2] for row in ROWS], above


@pytest.mark.parametrize("first", ["#", "# id", "Source: id"])
def test_a_header_may_itself_look_like_a_comment(tmp_path, first):
    for rows in (ROWS, ROWS[::-1]):
        write(tmp_path, {"a.csv": table((first, "text", "date"), rows)})
        assert read(tmp_path / "a.csv", id_column=first) == [row[:2] for row in rows]


def test_a_comment_above_the_header_of_a_sheet_is_skipped(tmp_path):
    write(tmp_path, {"a.xlsx": workbook({"A": [("# columns: id", "text", "date"), ("id", "text", "date"), *ROWS]})})
    assert read(tmp_path / "a.xlsx") == [row[:2] for row in ROWS]
