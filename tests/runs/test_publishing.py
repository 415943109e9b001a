import pyarrow.parquet as pq

from pairedrl import Resolver
from pairedrl.runs import Run
from tests.builders import DEMO, marked

LEMMA = Resolver.load("lemma")


def test_repeating_a_job_restores_a_result_that_was_edited_in_place(tmp_path):
    whole = LEMMA.resolve(DEMO / "test.jsonl", out=tmp_path).mentions
    file = next((tmp_path / "clusters").iterdir())
    pq.write_table(pq.read_table(file).slice(0, 2), file)
    assert LEMMA.resolve(DEMO / "test.jsonl", out=tmp_path).mentions == whole


def test_a_table_that_another_network_filled_is_removed_and_a_users_file_is_not(tmp_path):
    LEMMA.resolve(DEMO / "test.jsonl", out=tmp_path)
    [part] = (tmp_path / "documents/arguments").iterdir()
    earlier, notes = tmp_path / "documents/arguments-0123456789abcdef", part.with_name("notes.txt")
    earlier.mkdir()
    (earlier / part.name).write_bytes(part.read_bytes())
    notes.touch()
    LEMMA.resolve(DEMO / "test.jsonl", out=tmp_path)
    assert not earlier.exists() and part.exists() and notes.exists()


def test_a_blank_document_that_no_detector_saw_still_has_no_mentions(tmp_path):
    LEMMA.resolve([marked("a", "A [fire]."), {"id": "blank", "text": " "}], out=tmp_path)
    [blank] = Run.open(tmp_path).documents(["blank"])
    assert (blank.sentences, blank.mentions) == ([], None)
