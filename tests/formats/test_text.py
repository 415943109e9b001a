"""Bytes to text: each encoding, damage, and pieces of a file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.errors import InputError
from pairedrl.formats import limits
from pairedrl.formats.records import json_line_records, json_records, whole_text
from pairedrl.formats.tables import table_records
from pairedrl.formats.text import utf8_lines
from pairedrl.storage import Location


def stored(path, content):
    path.write_bytes(content)
    return Location.of(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["£5", "A “BIG CAFÉ”", '<meta charset="windows-1252">Café au lait is good'])
def test_short_texts_read_right_and_only_a_guess_is_noted(tmp_path, text, encoding):
    notes = []
    assert whole_text(stored(tmp_path / "a.txt", text.encode(encoding)), notes.append) == text
    assert len(notes) == (encoding == "cp1252")


def test_a_table_may_show_its_encoding_late(tmp_path):
    file = stored(tmp_path / "a.csv", b"text\n" + (b"a" * 999 + b"\n") * 2000 + b"caf\xe9\n")
    assert list(table_records(file, "text", print))[-1][1] == {"text": "café"}


@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_damaged_line_of_utf8_is_named_wherever_it_stands(tmp_path, line):
    rows = [b"caf\xe9" if number == line else "Café".encode() for number in (1, 2, 3)]
    with pytest.raises(InputError, match=f"a.txt, line {line}: not UTF-8"):
        whole_text(stored(tmp_path / "a.txt", b"\n".join(rows)), print)
    records = [
        each for _, each in table_records(stored(tmp_path / "a.csv", b"\n".join([b"text", *rows])), "text", print)
    ]
    assert f"a.csv, line {line + 1}: not UTF-8" in str(records.pop(line - 1))
    assert records == [{"text": "Café"}] * 2


ROWS = [b'{"text": "a"}', '\ufeff{"text": "é\u2028"}'.encode(), b'{"text": "\xe9"}', b'{"text": }', b"", b"\r"]


@given(st.lists(st.sampled_from(ROWS), min_size=2, max_size=6), st.sampled_from([b"\n", b"\r\n"]))
def test_pieces_of_json_lines_read_as_the_whole_file(tmp_path_factory, rows, end):
    first, rest = rows[0] + end, end.join(rows[1:])
    file = stored(tmp_path_factory.getbasetemp() / "pieces.jsonl", first + rest)
    head = list(utf8_lines(first))
    pieces = [*json_line_records(file, head), *json_line_records(file, utf8_lines(rest), len(head) + 1)]
    assert repr(pieces) == repr(list(json_records(file, "text", print)))


def test_a_piece_has_the_line_limit_too(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 10)
    with pytest.raises(InputError, match="a.jsonl, line 8: longer than 10 characters"):
        list(json_line_records(Location.of(tmp_path / "a.jsonl"), utf8_lines(b"{}\n" + b"1" * 50), 7))
