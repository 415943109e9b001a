"""A large input, which workers read in pieces, must give what a small one gives."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pairedrl import Resolver
from pairedrl.config import InputSettings
from pairedrl.documents import inputs, parts, pieces
from pairedrl.documents.validation import Reading, read_documents
from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from tests.builders import marked


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch):
    monkeypatch.setattr(inputs, "HELD_BYTES", 0)
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 300)
    monkeypatch.setattr(pieces, "_SCANNED_PIECES", 2)
    monkeypatch.setattr(pieces, "_ARTICLE_BYTES", 100)
    monkeypatch.setattr(parts, "_PART_CHARACTERS", 200)


class Counting(Executor):
    pieces = 0

    def execute(self, stage, tasks):
        self.pieces += len(tasks) * (stage.title == "Parsing the input")
        return super().execute(stage, tasks)


def ingested(source, folder, **settings):
    large, work, executor = inputs.open_input(str(source), InputSettings(**settings)), Location.of(folder), Counting()
    stored = large.store(work / "documents", work, executor)
    documents = [each.to_json() for part in stored.parts for each in part.tables().to_documents()]
    assert stored.census.documents == len(documents)
    return documents, sorted(stored.set_aside), executor.pieces


def in_one_stream(source):
    errors = []
    return [each.to_json() for each in read_documents(source, Reading(set_aside=errors.append))], sorted(errors)


def untidy_rows(draw, count):
    """With repeated texts that have no id, broken and blank lines, and both ways to have no mentions."""
    rows = [{"id": f"d{number}", "text": "café " * draw.randrange(9)} for number in range(count)]
    rows = [draw.choice([row, row | {"mentions": []}, {"text": f"again {draw.randrange(4)}"}]) for row in rows]
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    faults = ["", "{broken", '{"id": 1}', '{"text": "again 0", "sentences": [[0, 99]]}']
    return lines[:1] + [draw.choice([line] * 8 + faults) for line in lines[1:]]


@pytest.mark.parametrize(("seed", "end"), list(enumerate(["\n", "\r\n", "\r\n", "\r\r\n", "\n\r"])))
def test_ranges_of_json_lines_give_the_documents_ids_and_line_numbers_of_one_stream(tmp_path, seed, end):
    file = tmp_path / "news.jsonl"
    file.write_bytes(("\ufeff" * (seed % 2) + end.join(untidy_rows(random.Random(seed), 60))).encode())
    *found, count = ingested(file, tmp_path / "work", skip_invalid=True)
    assert tuple(found) == in_one_stream(file) and found[1] and count > 3


def test_row_groups_and_groups_of_files_give_the_documents_of_one_stream(tmp_path):
    (folder := tmp_path / "news").mkdir()
    texts = [f"text {number % 7}" if number != 33 else None for number in range(60)]
    pq.write_table(pa.table({"text": texts}), folder / "a.parquet", row_group_size=8)
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(b'{"text": "text 1"}\n' * 3))
    (folder / "c.jsonl").write_text(json.dumps([{"text": f"text {number}"} for number in range(30)], indent=1))
    for number in range(12):
        (folder / f"d{number}.txt").write_text("An article.")
    *found, count = ingested(folder, tmp_path / "work", skip_invalid=True)
    assert tuple(found) == in_one_stream(folder) and "row 34" in found[1][0] and count > 3


def test_an_id_that_two_pieces_use_is_refused_or_set_aside_with_both_lines(tmp_path):
    file = tmp_path / "news.jsonl"
    file.write_text(
        "".join(json.dumps({"id": f"d{number % 59}", "text": "Some words."}) + "\n" for number in range(60))
    )
    with pytest.raises(InputError, match="line 60: the document id 'd0' is already used at .*line 1$"):
        ingested(file, tmp_path / "work")
    assert ingested(file, tmp_path / "work", skip_invalid=True)[:2] == in_one_stream(file)


def test_a_large_input_with_nothing_valid_or_no_topic_for_a_document_is_refused(tmp_path):
    file, topics = tmp_path / "news.jsonl", tmp_path / "topics.csv"
    file.write_text('{"body": "x"}\n')
    with pytest.raises(InputError, match="nothing in it is valid"):
        ingested(file, tmp_path / "work", skip_invalid=True)
    file.write_text("".join(json.dumps(marked(name, "A [fire].")) + "\n" for name in "abc"))
    topics.write_text("a,1\nb,1\n")
    with pytest.raises(InputError, match="no topic for 1 of the documents, such as 'c'"):
        Resolver.load("lemma").resolve(file, topics_file=str(topics))
    assert len(Resolver.load("lemma").resolve(file).summary) == 1


def test_a_compressed_input_that_outgrows_memory_is_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "HELD_BYTES", 500)
    file = tmp_path / "news.jsonl.gz"
    file.write_bytes(gzip.compress(b'{"text": "%s"}\n' % (b"word " * 100) * 20))
    assert file.stat().st_size < 500 and isinstance(inputs.open_input(str(file), InputSettings()), inputs.LargeInput)


def test_a_new_document_in_the_middle_leaves_the_other_parts_alone(tmp_path, random_reader):
    documents = [marked(f"d{number}", f"A [fire] burned {number}.", topic="t") for number in range(40)]
    counts = []

    def stamp(file):
        """Sentences are split again in each job, and must come out the same. The others must not even be written."""
        return file.read_bytes() if file.parent.name == "sentences-split" else file.stat().st_mtime_ns

    for given in (documents, [*documents[:20], marked("new", "A [storm].", topic="t"), *documents[20:]]):
        before = {file: stamp(file) for file in tmp_path.rglob("*.parquet")}
        Resolver.load("lemma").resolve(given, out=tmp_path, reader=random_reader.name)
        for folder in ("documents/documents", "documents/sentences-split", "documents/vectors-*"):
            files = tmp_path.glob(f"{folder}/*.parquet")
            counts.append(sum(before.get(file) != stamp(file) for file in files))
    assert min(counts[:3]) > 10 and 1 <= min(counts[3:]) <= max(counts[3:]) <= 2
