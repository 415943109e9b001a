"""Faults during `resolve` on three nodes. Each must end in the clusters of an unbroken run in one process.

`make test-slow` strikes one run with each fault in turn. `make soak` strikes every stage with each.
"""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from benchmarks.generated import Density, generate
from pairedrl import Resolver, Result
from pairedrl.config import with_values
from pairedrl.runs.run import Run
from tests.builders import as_flags

INGEST = ["Counting lines", "Reading documents", "Checking ids"]
STAGES = [
    *INGEST,
    "Looking for repeated text",
    "Counting repeated text",
    "Counting words",
    "Counting the documents of each word",
    "Summing those counts",
    "Weighing words",
    "Indexing words",
    "Finding similar documents",
    "Finding topics",
    "Storing topics",
    "Tokenising",
    "Sorting by topic",
    "Grouping",
    "Choosing pairs",
    "Scoring",
    "Sampling pairs inside clusters",
    "Scoring pairs inside clusters",
    "Clustering",
    "Sampling words",
    "Keeping segments",
    "Registering documents",
    "Reading names",
    "Linking entities across topics",
    "Sorting mentions by topic",
    "Storing clusters",
    "Storing entities",
    "Reading dates and participants",
    "Describing events and topics",
    "Writing the tables",
]
SETTINGS = {"predict.whole_up_to": 0, "candidates": "nearest", "nearest.neighbours": 2, "nearest.support": 1}


@pytest.fixture(scope="module")
def unbroken(tiny_model, tmp_path_factory):
    """The expected rows, and the input in another order."""
    folder, documents = tmp_path_factory.mktemp("unbroken"), list(generate(270, Density(12, 1, 2)))
    result = Resolver.load(str(tiny_model.location)).resolve(documents, out=folder / "run", **with_values({}, SETTINGS))
    assert list(Run.open(folder / "run").manifest.stage_seconds) == STAGES[len(INGEST) : -1]
    assert 20 < len(result.summary) < len(result.mentions) == 540
    random.Random(0).shuffle(documents)
    (folder / "shuffled.jsonl").write_text("".join(json.dumps(each) + "\n" for each in documents))
    return result, folder / "shuffled.jsonl"


class Job:
    def __init__(self, cluster, unbroken, model, folder):
        self.expected, source = unbroken
        self.out, self.gates, self.env = folder / "run", folder / "gates", os.environ | cluster.env
        self.gates.mkdir()
        self.arguments = ["resolve", source, "--model", model.location, "--address", cluster.address]
        self.arguments += ["--set", "resources.actors=2"]
        self.process = None

    def arm(self, struck):
        for stage in struck:
            (self.gates / stage).touch()

    def start(self):
        script = [sys.executable, Path(__file__).with_name("gated_job.py"), self.gates]
        command = map(str, [*script, *self.arguments, "--out", self.out, *as_flags(SETTINGS)])
        self.process = subprocess.Popen(list(command), env=self.env, stderr=subprocess.PIPE, text=True)

    def held_in(self, stage):
        deadline = time.monotonic() + 300
        while not (self.gates / "held").exists():
            assert self.process.poll() is None, self.process.stderr.read()
            assert time.monotonic() < deadline, f"the job never reached {stage}"
            time.sleep(0.05)
        place = json.loads((self.gates / "held").read_text())
        assert place["stage"] == stage
        return place

    def release(self):
        (self.gates / "held").unlink()

    def wait(self):
        errors = self.process.communicate(timeout=300)[1]
        return self.process.returncode, errors

    def ends_whole(self):
        code, errors = self.wait()
        assert code == 0, errors
        assert Run.open(self.out).clusters() == self.expected.mentions
        assert pd.read_parquet(self.out / "clusters").equals(self.expected.to_pandas())
        assert Run.open(self.out).cluster_summary() == self.expected.summary
        result = Result.open(self.out)
        assert (result.events, result.topics) == (self.expected.events, self.expected.topics)

    def parts(self):
        files = (file for ending in ("parquet", "arrows") for file in self.out.glob(f"*/*/*.{ending}"))
        return {file: file.stat().st_mtime_ns for file in files}


@pytest.fixture
def job(cluster, unbroken, tiny_model, tmp_path):
    job = Job(cluster, unbroken, tiny_model, tmp_path)
    yield job
    if job.process:
        job.process.kill()


def kill_worker(job, stage):
    psutil.Process(job.held_in(stage)["pid"]).kill()
    job.release()


def kill_node(job, stage, cluster):
    cluster.kill_worker(job.held_in(stage)["node"], wait=False)
    job.release()


def kill_driver(job, stage):
    worker = psutil.Process(job.held_in(stage)["pid"])
    job.process.kill()
    job.wait()
    psutil.wait_procs([worker], timeout=60)
    job.release()


def fill_disk(job, stage, disk):
    """The job must end in one clear error. The room is then given back."""
    job.held_in(stage)
    with (disk / "filler").open("wb", buffering=0) as filler:
        for _ in range(40):  # files that are being written give their blocks back
            with suppress(OSError):
                while filler.write(bytes(4096)):
                    pass
            time.sleep(0.05)
    job.release()
    code, errors = job.wait()
    assert code == 1 and "Traceback" not in errors, errors
    assert errors.splitlines()[-1].startswith("error: cannot write") and "No space left" in errors, errors
    (disk / "filler").unlink()


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def rewritten(job, before):
    after = job.parts()
    return {file for file, time in before.items() if after[file] != time}


@pytest.mark.slow
def test_one_run_outlives_each_fault_and_redoes_only_what_was_lost(job, cluster, small_disk):
    job.out = small_disk / "run"
    job.arm(["Counting words", "Scoring", "Sampling pairs inside clusters", "Scoring pairs inside clusters"])
    job.start()
    fill_disk(job, "Counting words", small_disk)
    job.start()
    kill_worker(job, "Scoring")
    kill_node(job, "Sampling pairs inside clusters", cluster)
    try:
        kill_driver(job, "Scoring pairs inside clusters")
    finally:
        cluster.add_worker()
    before = job.parts()
    damaged = min((file for file in before if file.parent.name.startswith("scores-")), key=before.get)
    truncate(damaged)
    (job.gates / "actors").unlink()
    job.start()
    job.ends_whole()
    actors, stages = zip(*(line.split(" ", 1) for line in (job.gates / "actors").read_text().splitlines()), strict=True)
    assert len(set(stages)) == 2 and len(set(actors)) <= 2, "a job starts its actors once"
    assert len(job.parts()) > len(before) > 10 and rewritten(job, before) == {damaged}


@pytest.mark.soak
def test_the_job_outlives_a_killed_actor_or_task(job):
    job.arm(STAGES)
    job.start()
    for stage in STAGES:
        kill_worker(job, stage)
    job.ends_whole()


@pytest.mark.soak
def test_the_job_outlives_a_killed_node(job, cluster):
    job.arm(STAGES)
    job.start()
    for stage in STAGES:
        kill_node(job, stage, cluster)
        cluster.add_worker()
    job.ends_whole()


@pytest.mark.soak
def test_after_a_killed_driver_only_unfinished_parts_are_redone(job):
    job.arm(STAGES)
    for stage in STAGES:
        job.start()
        kill_driver(job, stage)
    before = job.parts()
    job.start()
    job.ends_whole()
    assert len(job.parts()) > len(before) > 10 and not rewritten(job, before)


@pytest.mark.soak
def test_a_full_disk_is_one_clear_error_and_the_job_then_resumes(job, small_disk):
    job.out = small_disk / "run"
    job.arm(STAGES)
    for stage in STAGES:
        job.start()
        fill_disk(job, stage, small_disk)
    job.start()
    job.ends_whole()


@pytest.mark.soak
def test_a_truncated_part_in_every_stage_is_redone_and_no_other(job):
    job.start()
    job.ends_whole()
    whole = job.parts()
    damaged = list({file.parent: file for file in sorted(whole)}.values())
    sizes = [file.stat().st_size for file in damaged]
    for file in damaged:
        truncate(file)
    job.start()
    job.ends_whole()
    assert len(damaged) > len(STAGES) and all(
        file.stat().st_size > size // 2 for file, size in zip(damaged, sizes, strict=True)
    )
    assert job.parts().keys() == whole.keys()
    # A task that writes several files writes them all again.
    redone = rewritten(job, whole)
    assert redone >= set(damaged) and {file.stem for file in redone} == {file.stem for file in damaged}
    assert len(redone) < 1.5 * len(damaged)


@pytest.mark.soak
def test_a_stalled_stage_is_given_up_by_name_and_the_job_then_resumes(job):
    patient = job.arguments
    job.arguments = [*patient, "--set", "resources.stall_seconds=3"]
    job.arm(STAGES[:1])
    job.start()
    code, errors = job.wait()
    assert code == 1 and errors.splitlines()[-1].startswith(f"error: {STAGES[0]}: nothing has finished for"), errors
    for gate in job.gates.iterdir():
        gate.unlink()
    job.arguments = patient
    job.start()
    job.ends_whole()
