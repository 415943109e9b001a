"""Bytes to text: each encoding, damage, and pieces of a file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.config import InputSettings
from pairedrl.documents.inputs import open_input
from pairedrl.documents.pieces import Piece
from pairedrl.documents.reading import file_records
from pairedrl.documents.validation import Reading, read_documents
from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.storage.decoding import limits


def stored(path, content):
    path.write_bytes(content)
    return Location.of(path)


def whole_text(file, note):
    return next(read_documents(file, Reading(note=note))).text


def records_in(file):
    return list(file_records(file, file.name, Reading()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["£5", "A “BIG CAFÉ”", "charset=windows-1252 Café", "BMW’s recall"])
def test_short_texts_read_right_and_only_a_guess_is_noted(tmp_path, text, encoding):
    notes = []
    assert whole_text(stored(tmp_path / "a.txt", text.encode(encoding)), notes.append) == text
    assert len(notes) == (encoding == "cp1252")


@pytest.mark.parametrize(("text", "encoding"), [("🔥 Fire", "utf-16"), ("PAR1 binds", "utf-8"), ("FEA1 too", "utf-8")])
def test_a_text_may_start_with_anything(tmp_path, text, encoding):
    assert whole_text(stored(tmp_path / "a.txt", text.encode(encoding)), print) == text


def test_a_line_that_is_utf_8_by_chance_does_not_decide_a_text(tmp_path):
    text = "JOSÉ’S DAY\nHe paid £5.\nThe café shut."
    assert whole_text(stored(tmp_path / "a.txt", text.encode("cp1252")), print) == text


def test_a_table_may_show_its_encoding_late(tmp_path):
    file = stored(tmp_path / "a.csv", b"text\n" + (b"a" * 999 + b"\n") * 2000 + b"caf\xe9\n")
    assert records_in(file)[-1][1] == {"text": "café"}


@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_damaged_line_of_utf8_is_named_wherever_it_stands(tmp_path, line):
    rows = [b"caf\xe9" if number == line else "Café".encode() for number in (1, 2, 3)]
    with pytest.raises(InputError, match=f"a.txt, line {line}: not UTF-8"):
        whole_text(stored(tmp_path / "a.txt", b"\n".join(rows)), print)
    records = [each for _, each in records_in(stored(tmp_path / "a.csv", b"\n".join([b"text", *rows])))]
    assert f"a.csv, line {line + 1}: not UTF-8" in str(records.pop(line - 1))
    assert records == [{"text": "Café"}] * 2


ROWS = [
    b'{"text": "a"}',
    '\ufeff{"text": "é\u2028"}'.encode(),
    b'{"text": "\xc3\xa9\xc3\xa9\x81"}',
    b'{"text": }',
    b"",
    b"\r",
]


@given(st.lists(st.sampled_from(ROWS), min_size=2, max_size=6), st.sampled_from([b"\n", b"\r\n"]))
def test_pieces_of_json_lines_read_as_the_whole_file(tmp_path_factory, rows, end):
    first, rest = rows[0] + end, end.join(rows[1:])
    file = stored(tmp_path_factory.getbasetemp() / "pieces.jsonl", first + rest)
    spans, line = (range(len(first)), range(len(first), len(first + rest))), len(first.splitlines()) + 1
    pieces = [Piece(file, file.name, 0, span, number) for span, number in zip(spans, (1, line), strict=True)]
    assert repr([record for piece in pieces for record in piece.records(Reading())]) == repr(records_in(file))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.jsonl", ['{"text": "a"}', '{"text": "%s"}', '{"text": "b"}', "{"]),
        ("a.csv", ["text", "a", '"%s"', "b", "c,d"]),
        ("a.csv", ["text", "a", '"%s', 'goes on"', "b", "c,d"]),
    ],
)
def test_a_line_that_is_too_long_is_set_aside_alone(tmp_path, monkeypatch, name, lines, end):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 20)
    for length in range(22, 70):
        aside, file = [], stored(tmp_path / name, (end.join(lines) % ("x" * length)).encode())
        assert [each.text for each in read_documents(file, Reading(set_aside=aside.append))] == ["a", "b"]
        assert "longer than 20 characters" in aside[0] and f"line {len(lines)}:" in aside[1] and len(aside) == 2


POLISH = "Straż pożarna ugasiła w środę pożar w Łodzi."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (POLISH, "Windows-1250"),
        ("Policja ujęła Ewę Nowak.", "Windows-1250"),
        ("Пожарные потушили пожар в среду вечером.", "Windows-1251"),
        ("“It cost £5m,” said José Muñoz – a builder.", "Windows-1252"),
        ("Un garçon âgé de 12 ans a été blessé à Nîmes.", "Windows-1252"),
        ("„Größere Schäden gab es in Köln nicht.“", "Windows-1252"),
    ],
)
def test_a_guessed_encoding_is_named_with_its_file(tmp_path, text, encoding):
    notes = []
    assert whole_text(stored(tmp_path / "a.txt", text.encode(encoding)), notes.append) == text
    assert len(notes) == 1 and f"a.txt: is not UTF-8, and was read as {encoding}" in notes[0]


def test_only_a_few_of_many_guesses_are_named(tmp_path):
    for number in range(20):
        stored(tmp_path / f"{number}.txt", b"caf\xe9")
    *named, rest = open_input(str(tmp_path), InputSettings()).notes
    assert len(named) == 5 and rest.startswith("more files were read as Windows-1252")


@pytest.mark.parametrize("encoding", ["iso-8859-2", "utf-16-le", "gb18030"])
def test_a_stated_encoding_is_used_for_whole_files_and_pieces_but_utf_8_stays(tmp_path, encoding):
    row, notes = f'{{"text": "{POLISH}"}}\n', []
    reading = Reading(note=notes.append, encoding=encoding)
    for content in (row.encode(encoding), row.encode()):
        file = stored(tmp_path / "a.jsonl", content)
        for span in (None,) if b"\0" in content else (None, range(len(content))):  # UTF-16 is never cut.
            assert [each for _, each in Piece(file, file.name, 0, span).records(reading)] == [{"text": POLISH}]
    assert notes == []


def test_the_setting_is_checked_and_reaches_the_reader(tmp_path):
    stored(tmp_path / "a.txt", "Řidič".encode("cp1250"))
    [part] = open_input(str(tmp_path), InputSettings(encoding="Windows-1250")).parts
    assert part.tables.documents["text"].to_pylist() == ["Řidič"]
    for name in ("polish", "base64", ""):
        with pytest.raises(ValueError, match="is no encoding"):
            InputSettings(encoding=name)


def test_a_page_is_read_in_the_encoding_that_it_declares(tmp_path):
    page = f'<html><meta charset="iso-8859-2"><p>{POLISH}</p>'
    for encoding in ("iso-8859-2", "utf-8"):
        assert whole_text(stored(tmp_path / "a.html", page.encode(encoding)), print) == POLISH


def test_utf_8_is_known_when_it_shows_late_and_one_damaged_line_garbles_no_other(tmp_path):
    rows = (b'{"text": "' + b"a" * 999 + b'"}\n') * 3000 + b'{"text": "\xe9\xe8\xe0"}\n' + '{"text": "£5"}'.encode()
    *_, (_, damaged), (_, last) = records_in(stored(tmp_path / "a.jsonl", rows))
    assert "line 3001: not UTF-8" in str(damaged) and last == {"text": "£5"}
