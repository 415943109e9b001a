import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.documents.validation import read_documents, write_documents
from pairedrl.errors import InputError
from pairedrl.schema import Document
from pairedrl.storage import Location
from tests.builders import marked

RECORDS = [marked("1", "Café 😀 [opened].\r\n", source="wire"), marked("2", "It\u2028[closed].", source="blog")]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
CLEAN = "\n".join(LINES)
FORMS = {
    "bom": b"\xef\xbb\xbf" + CLEAN.encode(),
    "crlf and blank lines": ("\r\n" + "\r\n  \r\n".join(LINES) + "\r\n\r\n").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "array": json.dumps(RECORDS, indent=2).encode(),
    "numbers and nulls": "\n".join(
        json.dumps(each | {"id": int(each["id"]), "topic": None}) for each in RECORDS
    ).encode(),
}


def read(tmp_path, content, name="in.jsonl"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_documents(tmp_path / name))


@pytest.mark.parametrize("form", FORMS)
def test_untidy_files_read_as_the_clean_one(tmp_path, form):
    documents = read(tmp_path, FORMS[form])
    assert documents == [Document.model_validate(record) for record in RECORDS]
    assert documents[0].meta == {"source": "wire"}


def test_parquet_reads_as_json_lines(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "in.parquet")
    assert list(read_documents(tmp_path / "in.parquet")) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('{"id": "2", "text": ', "not valid JSON"),
        ('{"id": "2"}', "has no 'text'"),
        ('"words"', "expected an object"),
        (LINES[0], "'1' is already used at .*line 1"),
        (json.dumps(RECORDS[1] | {"text": "It"}), "mention 'm0' spans .3, 9., outside the text of 2"),
        (json.dumps(RECORDS[1] | {"mentions": RECORDS[1]["mentions"] * 2}), "'m0' is used twice"),
        (json.dumps(RECORDS[1] | {"sentences": [[0, 5], [4, 9]]}), "sentence 2 starts at 4"),
        ('{"text": null}', "'text': null, where the text should be"),
        ("[" * 100_000, "nested too deeply"),
        (b'{"text": "caf\xc3\xa9 \x81"}', "not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, second, cause):
    with pytest.raises(InputError, match=f"in.jsonl, line 2: .*{cause}"):
        read(tmp_path, LINES[0].encode() + b"\n" + (second if isinstance(second, bytes) else second.encode()))


def test_a_truncated_gzip_is_refused(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path, FORMS["gzip"][:-12])


def test_missing_ids_come_from_the_text_not_the_position(tmp_path):
    one, other = (read(tmp_path, "\n".join(json.dumps({"text": text}) for text in order)) for order in ("aba", "baa"))
    assert len({each.id for each in one}) == 3
    assert {(each.id, each.text) for each in one} == {(each.id, each.text) for each in other}


@given(st.lists(st.text(), max_size=4))
def test_any_text_survives_writing_and_reading(tmp_path_factory, texts):
    documents = [Document(id=str(number), text=text, mentions=[]) for number, text in enumerate(texts)]
    file = Location.of(tmp_path_factory.getbasetemp() / "round-trip.jsonl")
    write_documents(file, documents)
    assert list(read_documents(file)) == documents
