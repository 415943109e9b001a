"""Parses a file of document ids: a list with one on each line, or a table with a column `doc_id` or `id`."""

import io

from pairedrl.documents.formats.columns import bare_name
from pairedrl.documents.formats.delimited import TITLE_LINES, Header, find_header, possible_headers, rows_below
from pairedrl.documents.formats.spreadsheet import unguard
from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import read_text

_COLUMNS = "docid", "id"
_WHOLE_LINES = Header(0, "\0", [], spaced=False)


def read_ids_file(path: str) -> dict[str, str]:
    """Returns each id with its place. In a list a whole line is one id, so it may have commas, as an address does."""
    lines = io.StringIO(read_text(location := Location.of(path)), newline="").readlines()
    start = next((at for at, line in enumerate(lines) if line.strip() and not line.startswith("sep=")), 0)
    possible = possible_headers(location, lines[:TITLE_LINES])
    # Below the first line, "id" alone is an id.
    header = find_header(possible, [_COLUMNS], bare_name, lambda each: each.line > start + 1 and len(each.cells) == 1)
    names, ids = list(map(bare_name, header.cells)) if header else [], dict[str, str]()
    column = next((names.index(name) for name in _COLUMNS if name in names), 0)
    cutting = header if header and len(names) > 1 else _WHOLE_LINES
    for row in rows_below(cutting._replace(line=header.line if header else start), lines):
        place = f"{path}, line {row.first_line}"
        if row.fault or column >= len(row.cells) or not row.cells[column].strip():
            raise InputError(f"{place}: {row.fault or 'has no id'}")
        ids.setdefault(unguard(row.cells[column].strip()), place)
    return ids
