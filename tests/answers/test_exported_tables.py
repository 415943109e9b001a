"""`export --what`, and resolved text from a stored run."""

import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from pairedrl import Resolver, Result
from pairedrl.answers.export import tables as exported_tables
from pairedrl.answers.export.files import export_run
from pairedrl.documents.formats.files import find_files
from pairedrl.documents.formats.spreadsheet import unguard
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError, InputError
from pairedrl.runs import by_document
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.builders import marked, pairedrl_here

TEXTS = {
    "=a": 'Helen Brastow resigned as mayor on Tuesday. She sold her house. "She was a good mayor," said Tom Reed.',
    "b": "-Police arrested Martin Oakhurst in Dalby on Monday. He denied all charges.",
    "empty": "",
}
RESOLVED = {
    "=a": TEXTS["=a"].replace("She sold her", "Helen Brastow sold Helen Brastow's"),
    "b": TEXTS["b"].replace("He denied", "Martin Oakhurst denied"),
    "empty": "",
}
TABLES = ["mentions", "entities", "events", "topics", "articles", "resolved"]
ENDINGS = ["jsonl", "csv", "parquet"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    documents = [{"id": name, "text": text, "date": "2024-05-08"} for name, text in TEXTS.items()]
    Resolver.load().resolve(documents, out=(folder := tmp_path_factory.mktemp("tables") / "run"), topics="document")
    return folder


def rows_in(file):
    if file.suffix == ".parquet":
        return pq.read_table(file).to_pylist()
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream) if file.suffix == ".csv" else map(json.loads, stream))


@pytest.mark.parametrize("ending", ENDINGS)
def test_resolved_text_has_names_for_pronouns_outside_quotations(run, tmp_path, ending):
    ended = pairedrl_here("export", run, file := tmp_path / f"out.{ending}", "--what", "resolved")
    assert ended.stdout.endswith("3 pronouns replaced by names, in 3 documents\n") and not ended.stderr
    guard = "'" * (ending == "csv")
    expected = [(guard + "=a", RESOLVED["=a"]), ("b", guard + RESOLVED["b"]), ("empty", "")]
    assert rows_in(file) == [{"id": name, "text": text} for name, text in expected]


def test_resolved_text_follows_corrections(run, tmp_path):
    result = Result.open(folder := shutil.copytree(run, tmp_path / "run"))
    assert result.resolved_texts == Resolver.load().resolved_texts(folder) == RESOLVED
    members = {one.text: one for each in result.clusters for one in each.mentions}
    result.correct([(members["He"], members["Martin Oakhurst"], "different")])
    assert result.resolved_texts == RESOLVED | {"b": TEXTS["b"]}
    result.correct([(members["He"], members["Tom Reed"], "same")])
    assert result.resolved_texts["b"].endswith("Tom Reed denied all charges.")
    assert result.correct(take_back=[1, 2]).resolved_texts == RESOLVED


def test_without_the_reader_pronouns_follow_their_clusters_with_a_warning():
    result = Resolver.load("lemma").resolve([marked("a", "{Ann Ames} won. {She} left, and {she} ran.")])
    with pytest.warns(UserWarning, match="without the reader"):
        assert result.resolved_texts == result.texts
    with pytest.warns(UserWarning, match="without the reader"):
        assert result.correct([("a:m0", "a:m1", "same")]).resolved_texts["a"].startswith("Ann Ames won. Ann Ames left")


@pytest.mark.parametrize("what", ["entities", "events", "topics", "articles"])
def test_a_table_is_exported_as_it_is_stored(run, tmp_path, what):
    stored = pq.read_table(run / what).to_pylist()
    names = dict(pd.read_parquet(run / "entities")[["entity_id", "name"]].values)
    if what == "events":
        stored = [row | {"participant_names": [names[each] for each in row["participants"]]} for row in stored]
        assert any("Helen Brastow" in row["participant_names"] for row in stored)
    for ending in ENDINGS:
        ended = pairedrl_here("export", run, tmp_path / f"out.{ending}", "--what", what)
        assert f": {len(stored)} {what}, from 3 documents" in ended.stdout
    assert rows_in(tmp_path / "out.jsonl") == rows_in(tmp_path / "out.parquet") == stored
    for cells, row in zip(rows_in(tmp_path / "out.csv"), stored, strict=True):
        assert not any(cell.startswith(("=", "-")) for cell in cells.values())
        texts = {key: "; ".join(value) if isinstance(value, list) else value for key, value in row.items()}
        assert all(unguard(cells[key]) == value for key, value in texts.items() if isinstance(value, str))


def test_mentions_carry_their_entities_and_types(run, tmp_path):
    for ending in ENDINGS:
        export_run(run, tmp_path / f"out.{ending}")
    stored = Run.open(run).clusters().to_pylist()
    expected = {(row["doc_id"], row["mention_id"]): (row["type"], row["entity_id"]) for row in stored}
    assert {entity is None for _, entity in expected.values()} == {True, False}
    assert rows_in(tmp_path / "out.parquet") == stored
    lines, cells = rows_in(tmp_path / "out.jsonl"), rows_in(tmp_path / "out.csv")
    listed = {
        (line["id"], one["id"]): (one["type"], one.get("entity_id")) for line in lines for one in line["mentions"]
    }
    rows = {(unguard(row["doc_id"]), row["mention_id"]): (row["type"], row["entity_id"] or None) for row in cells}
    assert listed == rows == expected


@pytest.mark.parametrize("what", ["mentions", "events", "resolved"])
def test_small_batches_give_the_same_rows(run, tmp_path, monkeypatch, what):
    def exported():
        files = [tmp_path / f"out.{ending}" for ending in ENDINGS]
        return [export_run(run, file, what=what) and rows_in(file) for file in files]

    whole = exported()
    monkeypatch.setattr(by_document, "BATCH_MENTIONS", 1)
    monkeypatch.setattr(exported_tables, "_CHARACTERS_AT_ONCE", 1)
    monkeypatch.setattr(exported_tables, "_EVENTS_AT_ONCE", 1)
    assert len(list(by_document.ByDocument(Run.open(run)).batches([]))) == 3
    assert exported() == whole


@pytest.mark.parametrize(
    ("name", "choices", "message"),
    [
        ("a.conll", {"what": "entities"}, r"\.conll holds only mentions; use one of \.jsonl, \.csv, \.parquet$"),
        ("a.txt", {"what": "resolved"}, "ending chooses the format"),
        ("a.csv", {"what": "events", "kind": "event"}, "--kind is for mentions"),
        ("a.csv", {"what": "resolved", "long_meta": True}, "--long-meta is for mentions"),
        ("a.csv", {"what": "people"}, "use one of mentions, entities"),
    ],
)
def test_choices_that_make_no_sense_are_refused(run, tmp_path, name, choices, message):
    with pytest.raises(ConfigError, match=message):
        export_run(run, tmp_path / name, **choices)
    assert not list(tmp_path.iterdir())


def test_a_run_of_format_1_gives_resolved_text_and_says_how_to_get_the_tables(tmp_path):
    old = Path(__file__).parents[1] / "fixtures/v1/run"
    assert "without the reader" in export_run(old, file := tmp_path / "a.jsonl", what="resolved").warnings[0]
    assert [row["id"] for row in rows_in(file)] == [each.id for each in Run.open(old).documents()]
    for what in ("entities", "events", "topics"):
        with pytest.raises(InputError, match="pairedrl compact"):
            export_run(old, file, what=what)


def test_no_export_in_a_folder_is_input_but_resolved_text_is_once_named_or_copied(run, tmp_path):
    def read():
        return [name for _, name in find_files(Location.of(tmp_path), lambda note: None)]

    for what in TABLES:
        for ending in ENDINGS:
            export_run(run, tmp_path / f"{what}.{ending}", what=what)
    (tmp_path / "news.jsonl").write_text('{"id":"n","text":"A fire."}\n')
    assert read() == ["news.jsonl"]
    assert {each.id: each.text for each in read_documents(tmp_path / "resolved.jsonl")} == RESOLVED
    shutil.rmtree(tmp_path / ".pairedrl")
    assert read() == ["news.jsonl", "resolved.csv", "resolved.jsonl", "resolved.parquet"]


def test_resolved_text_replaces_neither_a_users_documents_nor_a_runs_files(run, tmp_path):
    (file := tmp_path / "news.jsonl").write_text(mine := '{"id":"n","text":"A fire."}\n')
    assert "--overwrite" in pairedrl_here("export", run, file, "--what", "resolved").stderr and file.read_text() == mine
    assert export_run(run, file, what="resolved", overwrite=True).rows == export_run(run, file, what="resolved").rows
    for table in ("entities", "events", "topics"):
        with pytest.raises(ConfigError, match="is one of the inputs"):
            export_run(run, run / table / "part-00000.parquet", what="resolved", overwrite=True)
