import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pairedrl import Resolver, Result
from pairedrl.config import ResolveConfig
from pairedrl.documents.inputs import HeldInput
from pairedrl.errors import StorageError
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.runs.run import Run
from pairedrl.storage import Location, lease
from pairedrl.storage.executor import Executor
from pairedrl.storage.lease import hold
from tests.builders import marked

HOLDER = """
import sys
from pairedrl.storage.lease import hold
from pairedrl.storage import Location
with hold(Location.of(sys.argv[1])):
    print(flush=True)
    input()
"""


def resolve(out, word="Fire"):
    return Resolver.load("lemma").resolve([marked("a", f"[{word}]")], out=out, overwrite=True)


def test_a_second_job_is_refused_until_the_first_is_killed(root):
    command = [sys.executable, "-c", HOLDER, (root / "work").uri]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(StorageError, match=f"in use by process {first.pid} on"):
            resolve(root.uri)
        first.kill()
    (root / "work/leases/mine.json").write_bytes(b"")
    assert len(resolve(root.uri).mentions) == 1 and (root / "work/leases").files() == ["mine.json"]


def test_the_lease_of_a_lost_machine_lapses(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.02)
    resolve(tmp_path)
    (tmp_path / f"work/leases/{32 * '0'}.json").write_text(json.dumps({"host": "gone", "machine": "gone", "pid": 1}))
    assert resolve(tmp_path, "Storm").mentions["text"].to_pylist() == ["Storm"]


def test_of_jobs_that_start_together_one_goes_ahead(root, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.3)
    together, refused = threading.Barrier(4), []

    def start(_):
        together.wait()
        try:
            with hold(root / "work"):
                deadline = time.monotonic() + 20
                while len(refused) < 3 and time.monotonic() < deadline:
                    time.sleep(0.05)
        except StorageError as error:
            refused.append(error)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start, range(4)))
    assert len(refused) == 3


def test_a_job_that_was_taken_for_dead_leaves_the_result_alone(tmp_path):
    late = ResolveJob.plan(ResolveConfig(model="lemma"), HeldInput("nothing"), Location.of(tmp_path), overwrite=True)
    with hold(late.work) as lost:
        lost.file.remove()
        resolve(tmp_path)
        with pytest.raises(StorageError, match="another job took over"):
            late.run(Executor(), lost)
    assert Run.open(tmp_path).clusters()["text"].to_pylist() == ["Fire"]


def test_a_heartbeat_that_lands_after_a_takeover_does_not_bring_the_lease_back(root, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.05)
    stalled, landed, upload = threading.Event(), threading.Event(), Location.write_json

    def slow_upload(file, value):
        if file == paused.file:
            stalled.set()
            landed.wait(60)
        upload(file, value)

    with hold(root / "work") as paused:
        monkeypatch.setattr(Location, "write_json", slow_upload)
        assert stalled.wait(60)
        with hold(root / "work") as second:
            landed.set()
            while not paused.file.exists():
                time.sleep(0.01)
            second.check()
        with pytest.raises(StorageError, match="another job took over"):
            paused.check()
    assert (root / "work/leases").files() == []


@pytest.mark.parametrize("root", ["disk", pytest.param("s3", marks=pytest.mark.slow)], indirect=True)
@pytest.mark.parametrize(("others", "cause"), [("c", "another job changed the run"), ("a", "was deleted while")])
def test_of_two_jobs_that_both_seem_to_hold_the_lease_the_later_commit_is_refused(root, monkeypatch, others, cause):
    monkeypatch.setattr(lease.Lease, "_others", lambda self: [])
    resolve(root.uri)
    check = lease.Lease.check

    def overtaken(self):
        monkeypatch.setattr(lease.Lease, "check", check)
        Result.open(root.uri).add([marked(others, "[Fire]")])
        check(self)

    monkeypatch.setattr(lease.Lease, "check", overtaken)
    with pytest.raises(StorageError, match=cause):
        Result.open(root.uri).add([marked("b", "[Fire]")])
    assert set(Result.open(root.uri).texts) == {"a", others}
    assert set(Result.open(root.uri).add([marked("b", "[Fire]")]).texts) == {"a", "b", others}
