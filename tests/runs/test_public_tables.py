"""The files that other programs open, and the partitions that a change reads and writes."""

import itertools
import shutil
from contextlib import suppress

import pandas as pd
import pyarrow.parquet as pq
import pytest

from pairedrl import Result
from pairedrl.pipeline import add, correct
from pairedrl.runs import run as runs
from pairedrl.runs import upsert
from pairedrl.runs.run import PUBLIC, Run
from pairedrl.storage import Location
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import read_receipt
from pairedrl.topics import partitioning
from tests.builders import Interrupted, breaking
from tests.pipeline.invariants import LEMMA, assert_is_whole, typed

PARTITIONS = 4
NAMES = "Jo Ames", "Lena Voss", "Pavel Roth", "Ingrid Sohl", "Omar Hale", "Rita Kern", "Sam Dorn", "Eva Lund"
BY_TOPIC = "clusters", "cluster_summary", "events", "topics", "articles"


def story(doc_id, topic, name="Jo Ames"):
    return typed(doc_id, f"{{{name}/person}} saw a [fire] and a [blaze].", topic=topic)


DOCUMENTS = [story(f"d{number}", f"t{number}", name) for number, name in enumerate(NAMES)]
CHANGES = {
    "add": lambda result: result.add([story("new", "t0"), story("newer", "t0", "Tom Wick")]),
    "correct": lambda result: result.correct([("d0:m1", "d0:m2", "same")]),
}
[TOUCHED] = partitions_of(["t0"], PARTITIONS)


@pytest.fixture
def resolved(tmp_path, monkeypatch):
    """Makes a run of 24 mentions in four partitions. A table of more than so many rows is large."""
    monkeypatch.setattr(partitioning, "_STORED_MENTIONS", 6)
    monkeypatch.setattr(upsert, "_PER_ENTITY_PARTITION", 1)

    def resolve(single_file_rows):
        monkeypatch.setattr(runs, "SINGLE_FILE_ROWS", single_file_rows)
        LEMMA.resolve(DOCUMENTS, out=tmp_path / "run")
        assert Run.open(tmp_path / "run").count("clusters") == PARTITIONS
        return tmp_path / "run"

    return resolve


def stamps(folder, table):
    return {file.name: (file.stat().st_ino, file.stat().st_mtime_ns) for file in (folder / table).iterdir()}


def contents(folder):
    return {(table, file.name): file.read_bytes() for table in PUBLIC for file in (folder / table).iterdir()}


def file_counts(folder, *tables):
    return [len(stamps(folder, table)) for table in tables]


def assert_pandas_reads_the_run(folder):
    run = Run.open(folder)
    for table, schema in PUBLIC.items():
        assert pd.read_parquet(folder / table).to_json() == run.read(table, schema).to_pandas().to_json(), table
    assert {f"{table}/{name}" for table in PUBLIC for name in stamps(folder, table)} == run.public_files().keys()


def test_a_large_table_has_a_file_for_each_partition_and_opens_as_the_same_rows(resolved):
    """No file has more than one partition, so none outgrows the 5 GB that a copy inside S3 may have."""
    run = Run.open(folder := resolved(single_file_rows=0))
    for table in (*BY_TOPIC, "entities"):
        files = sorted((run.location / table).children(), key=str)
        assert len(files) == PARTITIONS and sum(bool(len(file.read_table())) for file in files) > 1
        for file, part in zip(files, run.parts(table), strict=True):
            assert file.read_table().to_pylist() == part.read_table(PUBLIC[table].names).to_pylist()
            assert list(read_receipt(file)["rows"]) == [part.name]
    assert_pandas_reads_the_run(folder)
    assert_is_whole(folder)


@pytest.mark.parametrize("command", CHANGES)
def test_a_change_replaces_only_the_files_of_the_partitions_that_it_touches(resolved, command):
    folder = resolved(single_file_rows=0)
    before = {table: stamps(folder, table) for table in PUBLIC}
    # A name would also touch the partitions of the blocks that it is listed in.
    changes = CHANGES | {"add": lambda result: result.add([story("new", "t0", "a man")])}
    changes[command](Result.open(folder))
    replaced = {table: sorted(dict(stamps(folder, table).items() - before[table].items())) for table in PUBLIC}
    assert [replaced[table] for table in BY_TOPIC] == [[f"part-{TOUCHED:05d}.parquet"]] * len(BY_TOPIC)
    assert len(replaced["entities"]) in ((1, 2) if command == "add" else (0,))
    assert_pandas_reads_the_run(folder)


def test_a_small_table_of_several_partitions_stays_one_file(resolved):
    folder = resolved(single_file_rows=1000)
    for change in CHANGES.values():
        change(Result.open(folder))
        assert set(file_counts(folder, *PUBLIC)) == {1}
        assert_pandas_reads_the_run(folder)
    assert len(assert_is_whole(folder).mentions) == 30


def test_a_table_that_grows_to_several_files_and_shrinks_back_leaves_no_stale_one(resolved):
    folder = resolved(single_file_rows=24)
    assert file_counts(folder, "clusters", "cluster_summary") == [1, 1]
    for change, counts in (
        (CHANGES["add"], [PARTITIONS, PARTITIONS]),
        (CHANGES["correct"], [PARTITIONS, 1]),
        (lambda _: LEMMA.resolve(DOCUMENTS, out=folder, kind="entity"), [1, 1]),
    ):
        change(Result.open(folder))
        assert file_counts(folder, "clusters", "cluster_summary") == counts
        assert_pandas_reads_the_run(folder)


@pytest.mark.parametrize("single_file_rows", [0, 1000])
def test_a_deleted_file_comes_back_with_the_next_command(resolved, single_file_rows):
    folder = resolved(single_file_rows)
    for change in (CHANGES["add"], lambda result: result.add([])):
        untouched = (TOUCHED + 1) % len(stamps(folder, "clusters"))
        (folder / f"clusters/part-{untouched:05d}.parquet").unlink()
        shutil.rmtree(folder / "topics")
        change(Result.open(folder))
        assert_pandas_reads_the_run(folder)


@pytest.mark.parametrize("stride", [3, pytest.param(1, marks=pytest.mark.soak)])
@pytest.mark.parametrize("command", CHANGES)
def test_a_crash_at_any_write_of_several_files_is_mended_by_repeating(resolved, command, stride, tmp_path, monkeypatch):
    """The addition takes two tables from one file to several. The correction takes one back, and changes the other."""
    start, change = resolved(single_file_rows=24), CHANGES[command]
    if command == "correct":
        CHANGES["add"](Result.open(start))
    change(Result.open(finished := shutil.copytree(start, tmp_path / "finished")))
    before, after, public = Run.open(start), Run.open(finished).manifest.parts, contents(finished)
    assert_pandas_reads_the_run(finished)
    for last in itertools.count(0, stride):
        folder = shutil.copytree(start, tmp_path / str(last))
        with monkeypatch.context() as patch, suppress(Interrupted):
            steps = itertools.count()
            for name in ("writer", "rename", "remove_file"):
                patch.setattr(Location, name, of_commit(getattr(Location, name), steps, last))
            change(Result.open(folder))
            break
        run = Run.open(folder)
        assert run.manifest.parts in (before.manifest.parts, after)
        assert all(part.exists() for table in run.manifest.parts for part in run.parts(table))
        change(Result.open(folder))
        assert Run.open(folder).manifest.parts == after and contents(folder) == public
    assert last > 15


def of_commit(method, steps, last):
    """Breaks only the calls that build or place the public files. `test_interrupted.py` breaks those before."""
    broken = breaking(method, steps, last)

    def call(file, *more):
        is_public = file.parent.name in (*PUBLIC, "result", ".pairedrl") or file.parent.name.startswith("public-")
        return (broken if is_public and file.parent.parent.name != "current" else method)(file, *more)

    return call


@pytest.mark.parametrize(
    ("row", "topics"),
    [(("d0:m1", "d0:m2", "same"), ["t0"]), (("d0:m1", "d4:m1", "same"), ["t0", "t4"])]
    + [(("d0:m0", "d4:m0", "same"), ["t0", "t4"])],
    ids=["one topic", "two topics", "two entities"],
)
def test_a_correction_reads_only_the_partitions_of_its_topics(resolved, row, topics, monkeypatch):
    run = Run.open(resolved(single_file_rows=0))
    result, reads, read = Result.open(run.location.uri), set(), Location.reader
    monkeypatch.setattr(Location, "reader", lambda file: reads.add(file) or read(file))
    result.correct([row])
    needed = set(partitions_of(topics, PARTITIONS).tolist())
    assert len(needed) == len(topics)
    parts = (enumerate(run.parts(table)) for table in (*BY_TOPIC, "notes"))
    assert {number for each in parts for number, part in each if part in reads} == needed
    assert reads.isdisjoint(part for table in runs.DOCUMENT_TABLES for part in run.parts(table))
    assert reads.isdisjoint(run.location / name for name in run.public_files())


@pytest.mark.parametrize("single_file_rows", [0, 100])
def test_a_file_that_was_reordered_or_damaged_is_written_anew(resolved, single_file_rows):
    folder = resolved(single_file_rows)
    file = folder / "clusters/part-00000.parquet"
    pq.write_table(pq.read_table(file).sort_by([("doc_id", "descending"), ("start", "descending")]), file)
    CHANGES["add"](Result.open(folder))
    assert_is_whole(folder)
    file.write_bytes(b"broken")
    Result.open(folder).add(DOCUMENTS)
    assert_is_whole(folder)


def test_clusters_that_move_to_another_partition_keep_their_weakest_pairs(resolved):
    result = Result.open(resolved(100)).add([story(f"e{number}", f"t{number}") for number in range(len(NAMES))])
    result.add([typed(f"z{number}", "A [flood].", topic=f"z{number}") for number in range(len(NAMES))])
    result.correct([(f"d{number}:m2", f"z{number}:m0", "same") for number in range(len(NAMES))])
    blazes = [
        (row["topic_id"][0], row["weakest_score"]) for row in result.summary.to_pylist() if row["label"] == "blaze"
    ]
    assert blazes == [("z", 1)] * len(NAMES)


def failing(*given, **options):
    raise Interrupted


def test_a_correction_of_entities_that_broke_off_before_its_commit_is_repeated(resolved, monkeypatch):
    folder, rows = resolved(100), [("d0:m0", "d1:m0", "same")]
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(correct, "commit_run", failing)
        Result.open(folder).correct(rows)
    assert len(Result.open(folder).correct(rows).entities) == len(NAMES) - 1 and assert_is_whole(folder)


def test_a_resolve_deletes_the_work_of_an_addition_that_broke_off(resolved, monkeypatch):
    folder = resolved(100)
    monkeypatch.setattr(add, "commit_run", failing)
    with pytest.raises(Interrupted):
        CHANGES["add"](Result.open(folder))
    assert (folder / "work/adding").exists() and not (resolved(100) / "work/adding").exists()
