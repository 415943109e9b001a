"""Where a user's record keeps its text, and which of its fields are ours."""

import json
from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.documents.validation import Reading, read_documents, validate_documents
from pairedrl.errors import InputError
from tests.builders import marked
from tests.documents.formats.files import ROWS, read, table, workbook, write

FRAME = pd.DataFrame(ROWS, columns=["id", "text"])


def one(record, *columns, **options):
    [document] = validate_documents([("row 1", record)], Reading(columns or "text", **options))
    return document


def test_a_dotted_name_reaches_inside_and_the_rest_joins_meta():
    record = {"Story": {"key": 4, "Body": "Fire.", "desk": "city"}, "blocks": [{"words": "A."}, {}, {"words": "B."}]}
    document = one(record, "story.body", "blocks.words", id_column="story.key")
    assert (document.id, document.text, document.meta) == ("4", "Fire.\n\nA.\n\nB.", {"Story": {"desk": "city"}})
    assert one({"story.body": "Flat.", "story": {"body": "Nested."}}, "story.body").text == "Flat."
    with pytest.raises(InputError, match="row 1: has no 'text'.*'Story.Body'"):
        one(record)
    with pytest.raises(InputError, match="'story' holds an object.*'story.Body'"):
        one(record, "story")


@given(st.lists(st.none() | st.text("ab \n") | st.lists(st.text("ab "), max_size=3), min_size=2, max_size=4))
def test_columns_and_paragraphs_are_joined_by_a_blank_line_without_the_empty_ones(values):
    record = {f"c{number}": value for number, value in enumerate([*values, "End."])}
    flat = [each for value in record.values() for each in (value if isinstance(value, list) else [value])]
    assert one(record, *record).text == "\n\n".join(each for each in flat if each and each.strip())


def test_a_table_must_have_every_column_and_a_record_without_one_is_warned_of(tmp_path):
    rows = [("id", "Title", "body"), ("1", "Fire", "It burnt."), ("2", "", "It rained.")]
    write(tmp_path, {"a.csv": table(rows[0], rows[1:]), "a.xlsx": workbook({"A": rows})})
    for name in ("a.csv", "a.xlsx"):
        assert read(tmp_path / name, text_column=["title", "body"]) == [("1", "Fire\n\nIt burnt."), ("2", "It rained.")]
        with pytest.raises(InputError, match="no header row has a column 'bdy'"):
            read(tmp_path / name, text_column=["title", "bdy"])
    notes = []
    assert one({"title": "Fire"}, "title", "bdy", note=notes.append).text == "Fire" and "no 'bdy'" in notes[0]


def test_given_offsets_count_the_joined_text():
    def record(start):
        mention = {"id": "m", "kind": "event", "start": start, "end": start + 5, "text": "burnt"}
        return {"title": "Fire", "body": "It burnt.", "mentions": [mention]}

    notes = []
    assert one(record(9), "title", "body", note=notes.append).text[9:14] == "burnt" and "joined" in notes[0]
    with pytest.raises(InputError, match="the mention 'burnt' has offsets that give"):
        one(record(3), "title", "body")


LAYOUTS = {
    **{orient: FRAME.to_json(orient=orient) for orient in ("columns", "index", "split", "table")},
    "indented": FRAME.to_json(indent=2),
    "ids as the index": FRAME.assign(id=["a", "b"]).set_index("id").to_json(),
    "lists": json.dumps(FRAME.to_dict("list")),
    "deep wrapper": json.dumps({"response": {"results": FRAME.to_dict("records")}}),
    "jq": "\r\n".join(json.dumps(each, indent=2) for each in FRAME.to_dict("records")),
    "joined files": "".join(map(json.dumps, FRAME.to_dict("records"))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_is_read_in_each_layout(tmp_path, layout):
    write(tmp_path, {"a.json": LAYOUTS[layout]})
    ids = "ab" if layout == "ids as the index" else "12"
    assert read(tmp_path) == [(doc_id, text) for doc_id, (_, text) in zip(ids, ROWS, strict=True)]


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_an_index_gives_the_ids_unless_it_counts_the_rows(tmp_path, orient):
    frames = [pd.DataFrame({"text": ["Fire.", "Rain."]}, index) for index in ([1001, 7], [1, 0])]
    write(tmp_path, {f"{number}.json": frame.to_json(orient=orient) for number, frame in enumerate(frames)})
    assert [doc_id for doc_id, _ in read(tmp_path)] == ["1001", "7", "298d6b6b2259-1", "389be6297686-1"]


def test_a_topic_may_be_a_day_or_a_truth_value():
    assert [one({"text": "", "topic": each}).topic for each in (date(2009, 1, 7), True)] == ["2009-01-07", "True"]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("more", [{}, {"id": "a"}, {"tags": ["x"]}])
def test_one_document_of_paragraphs_is_not_a_table(tmp_path, name, more):
    write(tmp_path, {name: json.dumps({"text": ["One.", "Two."]} | more)})
    assert [text for _, text in read(tmp_path)] == ["One.\n\nTwo."]


@pytest.mark.parametrize("saved", ["to_csv", "to_parquet", "as text in JSON"])
def test_given_mentions_survive_pandas(tmp_path, saved):
    record = marked("a", "It's a [fire]") | {"sentences": [(0, 11)]}
    frame = pd.DataFrame([record]).rename(columns=str.title)
    if saved == "as text in JSON":
        frame.map(str).to_json(tmp_path / "a.json")
    else:
        getattr(frame, saved)(tmp_path / f"a.{saved[3:]}", index=False)
    assert list(read_documents(tmp_path)) == [one(record)]


def test_mentions_that_only_numpy_could_read_are_an_error(tmp_path):
    pd.DataFrame([marked("a", "[Fire] and [rain]")]).to_parquet(tmp_path / "a.parquet")
    frame = pd.read_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="a.csv, lines? 2.*the cell under 'mentions'.*json.dumps"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize("more", [{"username": "fox", "start": 0}, {"start": 4}, {"screen_name": "fox"}])
def test_a_posts_mentions_are_its_own_but_a_forgotten_kind_is_an_error(more):
    document = one({"text": "Ask @fox", "mentions": [{"id": "9", "end": 8} | more]})
    assert document.mentions is None and document.meta["mentions (as given)"][0]["id"] == "9"
    with pytest.raises(InputError, match="mentions.0.kind"):
        one({"text": "Ask Fox", "mentions": [{"id": "9", "start": 4, "end": 7}]})


def test_half_a_character_is_replaced_and_offsets_hold():
    notes = []
    document = one(marked("a", "\ude00 [Fire] \ud83d") | {"user": {"name": "\ud83d"}}, note=notes.append)
    assert (document.text, document.meta) == ("\ufffd Fire \ufffd", {"user": {"name": "\ufffd"}})
    assert document.mentions[0].start == 2 and "U+FFFD" in notes[0]
