"""Whatever stops a command that changes a run, the run is as it was or will be, and the command can be repeated."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pandas as pd
import pytest

from pairedrl import Result
from pairedrl.errors import StorageError
from pairedrl.pipeline import add
from pairedrl.runs.run import Run
from pairedrl.storage import Location, lease
from tests.builders import Interrupted, breaking
from tests.pipeline.invariants import LEMMA, assert_is_erased, assert_is_whole, state, typed

DOCUMENTS = [
    typed(name, "{Jo Ames/person} saw a [fire] and a [blaze].", topic=topic)
    for name, topic in zip("abcde", "tutuv", strict=True)
]
DOCUMENTS[0] = typed("a", "{Jo Ames/person} saw a [fire] and a [blaze] at Quillfeather.", topic="t")
CHANGES = {
    "add": lambda result: result.add(DOCUMENTS[3:]),
    "correct": lambda result: result.correct([("a:m1", "a:m2", "same"), ("a:m0", "b:m0", "different")]),
    "compact": Result.compact,
    "remove": lambda result: result.remove("a"),
    "replace": lambda result: result.add([DOCUMENTS[1] | {"id": "a"}], replace=True),
}


@pytest.fixture
def start(tmp_path):
    LEMMA.resolve(DOCUMENTS[:1], out=tmp_path / "start").add(DOCUMENTS[1:2]).add(DOCUMENTS[2:3])
    return tmp_path / "start"


def outcome(start, change):
    change(Result.open(shutil.copytree(start, start.with_name("after"))))
    return state(start), state(start.with_name("after"))


def assert_is_either_and_finishes(folder, change, before, after):
    assert state(folder) in (before, after)
    assert pd.read_parquet(folder / "clusters").cluster_id.tolist() in [
        [row["cluster_id"] for row in each[0]] for each in (before, after)
    ]
    assert len(Result.open(folder).texts) == len({row["doc_id"] for row in state(folder)[0]})
    change(Result.open(folder))
    assert state(folder) == after and assert_is_whole(folder)
    if change in (CHANGES["remove"], CHANGES["replace"]):
        assert_is_erased(folder, ["quillfeather"])


@pytest.mark.parametrize("command", CHANGES)
def test_a_crash_at_any_write(command, start, tmp_path, monkeypatch):
    before, after = outcome(start, change := CHANGES[command])
    for last in itertools.count():
        folder = shutil.copytree(start, tmp_path / str(last))
        with monkeypatch.context() as patch, suppress(Interrupted):
            steps = itertools.count()
            for name in ("writer", "rename", "remove_file", "remove_empty_folders"):
                patch.setattr(Location, name, breaking(getattr(Location, name), steps, last))
            change(Result.open(folder))
            break
        assert_is_either_and_finishes(folder, change, before, after)
    assert last > 15


KILLED = """
import os, signal, sys
from pairedrl.cli.app import main
from pairedrl.storage.owned import Inventory

put = Inventory.put
def dying(inventory, name, source):
    if name.startswith(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    put(inventory, name, source)
Inventory.put = dying
main(sys.argv[2:])
"""


@pytest.mark.parametrize("name", ["add", "remove"])
@pytest.mark.parametrize("moment", ["manifest", "entities"])
def test_a_killed_process_leaves_no_lease_in_the_way(name, moment, start, tmp_path):
    before, after = outcome(start, CHANGES[name])
    (tmp_path / "new.jsonl").write_text("".join(json.dumps(each) + "\n" for each in DOCUMENTS[3:]))
    command = [sys.executable, "-c", KILLED, moment, name, start, tmp_path / "new.jsonl" if name == "add" else "a"]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert state(start) == (before if moment == "manifest" else after)
    assert_is_either_and_finishes(start, CHANGES[name], before, after)


@pytest.mark.parametrize("command", ["add", "correct", "remove", "replace"])
def test_a_disk_that_fills_at_any_point(command, start, small_disk):
    before, after = outcome(start, change := CHANGES[command])
    for blocks in itertools.count(0, 4):
        folder = shutil.copytree(start, small_disk / "run")
        room = os.statvfs(small_disk)
        (small_disk / "filler").write_bytes(bytes((room.f_bavail - blocks) * room.f_frsize))
        try:
            change(Result.open(folder))
            break
        except StorageError as error:
            assert "No space left" in str(error)
        (small_disk / "filler").unlink()
        assert_is_either_and_finishes(folder, change, before, after)
        shutil.rmtree(folder)
    assert blocks > 12


def test_a_second_writer_is_refused_while_a_reader_goes_on(start, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.1)
    before, commit = state(start), add.commit_run

    def intruding(*arguments, **options):
        for change in (*CHANGES.values(), lambda result: LEMMA.resolve(DOCUMENTS, out=start)):
            with pytest.raises(StorageError, match="in use by process"):
                change(Result.open(start))
        assert state(start) == before
        return commit(*arguments, **options)

    monkeypatch.setattr(add, "commit_run", intruding)
    opened = Result.open(start)
    assert len(CHANGES["add"](Result.open(start)).mentions) == 15
    assert opened.mentions.to_pylist() == before[0] and opened.entities.to_pylist() == before[2]


def test_a_reader_never_sees_half_an_addition(root):
    batches = [[each | {"id": f"{each['id']}{day}"} for each in DOCUMENTS] for day in range(4 if root.is_local else 2)]
    result, seen = LEMMA.resolve(batches[0], out=root.uri), set()
    writer = threading.Thread(target=lambda: [result.add(batch) for batch in batches[1:]])
    writer.start()
    while writer.is_alive():
        run = Run.open(root)
        assert (
            len(run.clusters())
            == sum(run.cluster_summary()["mentions"].to_pylist())
            == 3 * run.manifest.input.documents
        )
        seen |= {len(run.clusters()), len(pd.read_parquet(f"{root}/clusters")) if root.is_local else 15}
    assert len(result.mentions) == 15 * len(batches) and seen <= set(range(15, 61, 15))
