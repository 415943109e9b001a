"""Writes the same two documents in the ways that people save them."""

import csv
import io
import zipfile

import xlsxwriter

from pairedrl.documents.validation import Reading, read_documents

ROWS = [("1", 'Café “Nord” said "no"; it closed,\r\nthen reopened.'), ("2", "=1+1 <b>€5</b>")]


def table(header=("id", "text"), rows=ROWS, **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows([header, *rows])
    return out.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read(source, **options):
    return [(each.id, each.text) for each in read_documents(source, Reading(**options))]


def zipped(files):
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return sink.getvalue()


def workbook(sheets, hidden=None):
    """The rows of a sheet are a list, or a dictionary by their number."""
    options = {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(sink := io.BytesIO(), options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
            if name == hidden:
                sheet.hide()
    return sink.getvalue()
