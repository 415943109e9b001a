"""Excel workbooks, as people lay them out."""

import io
import json
from datetime import date

import pytest
import xlsxwriter

from pairedrl.documents.validation import Reading, read_documents
from pairedrl.errors import InputError
from pairedrl.storage.decoding import limits
from tests.builders import marked
from tests.documents.formats.files import ROWS, read, table, workbook, write, zipped


def test_a_title_empty_rows_and_columns_and_other_sheets_are_passed_over(tmp_path):
    rows = [(), ("", "News, 2009"), (), ("", " ID", "TEXT "), ("", 1, ROWS[0][1]), (), ("", " ")]
    sheets = {"Notes": [("Read me",)], "May": rows, "Empty": [], "June": [("text", "id"), (ROWS[1][1], 2)]}
    write(tmp_path, {"a.xlsx": workbook(sheets | {"Old": [("text",), ("Fire.",)]}, hidden="Old")})
    notes = []
    assert read(tmp_path / "a.xlsx", note=notes.append) == ROWS
    assert len(notes) == 4 and "title" in notes[0] and "from 2 sheets, such as 'May' and 'June'" in notes[1]
    assert "'Notes': no header" in notes[2] and "hidden" in notes[3]


@pytest.mark.parametrize("title", [[("Exported by", "Jane Rowe"), ("Date", date(2009, 1, 7))], [("Text",), ()]])
def test_a_title_may_be_as_wide_as_the_header_or_name_its_column(tmp_path, title):
    write(tmp_path, {"a.xlsx": workbook({"A": [*title, ("id", "text"), *ROWS]})})
    assert read(tmp_path) == ROWS


def test_cells_keep_their_meaning_and_an_error_names_the_row_that_excel_shows(tmp_path):
    mentions = json.dumps(marked("1", "[Fire]")["mentions"])
    rows = [(), (), ("", "id", "text", "topic", "date", "mentions"), ("", 7, "Fire", 3, date(2009, 1, 7), mentions)]
    write(tmp_path, {"a.xlsx": workbook({"A": rows}), "b.xlsx": workbook({"A": [*rows, (), rows[-1]]})})
    [one] = read_documents(tmp_path / "a.xlsx")
    assert (one.id, one.topic, one.meta["date"], one.mentions[0].end) == ("7", "3", "2009-01-07", 4)
    with pytest.raises(InputError, match="b.xlsx, sheet 'A', row 6: the document id '7' is already used at .*row 4"):
        read(tmp_path / "b.xlsx")


@pytest.mark.parametrize("name", ["a.xls", "a.txt"])
def test_a_table_of_text_under_a_spreadsheets_ending_is_read_as_one(tmp_path, name):
    write(tmp_path, {name: table(delimiter="\t").encode("utf-16"), "b.txt": "Photos, text, and video\nFire."})
    assert read(tmp_path / name) == ROWS and read(tmp_path / "b.txt")[0][0] == "b.txt"


@pytest.mark.parametrize(
    "rows",
    [{0: ("text",), 1_000_000: ("",) * 50 + ("stray",)}, [("text",), *[("word " * 6000,)] * 20_000]],
    ids=["a far cell", "one text in many cells"],
)
def test_a_small_workbook_that_would_fill_memory_is_refused(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 40_000_000)
    write(tmp_path, {"a.xlsx": workbook({"A": rows})})
    with pytest.raises(InputError, match="a.xlsx: unpacks to more than 120,000,000 bytes in memory"):
        read(tmp_path / "a.xlsx")


def test_a_damaged_workbook_is_named(tmp_path):
    write(tmp_path, {"a.xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)})
    with pytest.raises(InputError, match="a.xls: not a readable workbook"):
        read(tmp_path / "a.xls")


def with_cell(name, write_cell):
    """Returns a workbook of two articles, in which one cell is written anew."""
    with xlsxwriter.Workbook(sink := io.BytesIO()) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("News")
        rows = [("url", "text", "topic", "date", "views"), *((name, "Fire.", "t", "2021-06-02", 7) for name in "ab")]
        for number, row in enumerate(rows, 2):
            sheet.write_row(f"Z{number}", row)
        write_cell(sheet, name)
    return sink.getvalue()


LOST = {
    "the error #N/A": lambda sheet, name: sheet.write_formula(name, "=NA()", None, "#N/A"),
    "the formula =A1 and no value": lambda sheet, name: sheet.write_formula(name, "=A1"),
    "the formula =A2 and no value": lambda sheet, name: sheet.write_formula(name, "=A2", None, ""),
    "the number 1.41002233445567E+18": lambda sheet, name: sheet.write(name, 1410022334455667788),
}


@pytest.mark.parametrize("cause", LOST)
@pytest.mark.parametrize("cell", ["Z4", "AA4", "AB4"], ids=["id", "text", "topic"])
def test_a_lost_id_text_or_topic_is_an_error_that_names_the_cell(tmp_path, cell, cause):
    write(tmp_path, {"a.xlsx": with_cell(cell, LOST[cause])})
    aside = []
    assert read(tmp_path / "a.xlsx", id_column="URL", set_aside=aside.append) == [("a", "Fire.")]
    assert f"a.xlsx, sheet 'News', row 4: the cell {cell} holds {cause}" in aside[0]


@pytest.mark.parametrize("cause", LOST)
@pytest.mark.parametrize(("cell", "key"), [("AC4", "date"), ("AD4", "views"), ("AD9", None)])
def test_another_lost_value_gets_a_warning_and_is_kept_as_the_sheet_shows_it(tmp_path, cell, key, cause):
    write(tmp_path, {"a.xlsx": with_cell(cell, LOST[cause])})
    notes = []
    _, last = read_documents(tmp_path / "a.xlsx", Reading(note=notes.append))
    assert [f"the cell {cell} holds {cause}" in each for each in notes] == [True]
    assert not key or last.meta[key] in cause.split()


def test_a_formula_with_a_stored_value_is_that_value(tmp_path):
    write(tmp_path, {"a.xlsx": with_cell("AA4", lambda sheet, name: sheet.write_formula(name, "=A1", None, "Rain."))})
    assert read(tmp_path / "a.xlsx", id_column="url", note=pytest.fail) == [("a", "Fire."), ("b", "Rain.")]


def test_a_blank_text_is_named_in_a_format_where_an_error_looks_the_same(tmp_path):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = (
        f"<table:table-row>{cell.format(a)}{cell.format(b)}</table:table-row>" for a, b in [("id", "text"), ("a", "")]
    )
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="A">{"".join(rows)}</table:table>',
    }
    write(tmp_path, {"a.ods": zipped(files)})
    notes = []
    assert read(tmp_path / "a.ods", note=notes.append) == [("a", "")]
    assert "the cell B2 is empty or holds an error" in notes[0]
