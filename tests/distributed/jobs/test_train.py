"""A training job gives the weights of one plain worker, whatever is lost on the way."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from pairedrl import Resolver
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.storage.executor import Executor
from tests.builders import as_flags, pairedrl_here, plan_training, tiny_settings, train_here, weight_gap
from tests.distributed.jobs.submitting import (
    SMOKE,
    TOLERANCE,
    assert_nothing_is_held,
    kill_driver,
    listed,
    succeeded,
    until,
)
from tests.servers.local_cluster import REPOSITORY

pytestmark = pytest.mark.slow

TRAIN = ["pairedrl", "train", "--config", REPOSITORY / "jobs/configs/smoke.yaml"]
"""The same from the installed package, for a job without a working directory."""


def train_workers(cluster, job):
    ray_job = cluster.get(f"/api/jobs/{job.id}")["job_id"]
    return [
        each
        for each in listed(cluster, "actors")
        if (each["job_id"], each["class_name"]) == (ray_job, "RayTrainWorker")
    ]


def assert_same_training(folder, reference):
    model = ModelFolder.open(folder)
    print(f"largest difference in a weight: {weight_gap(model, reference):.2g}")
    assert weight_gap(model, reference) < TOLERANCE
    events = Counter(
        each.gold_subtopic for each in read_documents(DEMO / "dev.jsonl") for m in each.mentions if m.kind == "event"
    )
    [evaluation] = model.info.training["evaluations"]
    assert evaluation["mention_pairs"] == sum(count * (count - 1) // 2 for count in events.values())
    assert evaluation["score"] == reference.info.training["evaluations"][0]["score"]


def stored_step(out):
    """That of the newest whole checkpoint."""
    whole = [each for each in (out / "training/checkpoints").children() if (each / "state.json").exists()]
    return max((int(each.name.removeprefix("step-")) for each in whole), default=0)


def checkpointed(out):
    return lambda: stored_step(out)


WITHOUT_DEEPSPEED = """
import json, sys
sys.modules.update(deepspeed=None, ray=None)
from pairedrl import Resolver
from pairedrl.documents.validation import read_documents
print(json.dumps(Resolver.load(sys.argv[1]).resolve(read_documents(sys.argv[2])).mentions.to_pylist()))
"""


def assert_resolves_without_deepspeed(out, reference):
    ended = subprocess.run(
        [sys.executable, "-c", WITHOUT_DEEPSPEED, str(out), DEMO / "test.jsonl"], capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    expected = Resolver.load(str(reference.location)).resolve(read_documents(DEMO / "test.jsonl")).mentions.to_pylist()
    assert json.loads(ended.stdout) == [pytest.approx(row, abs=2e-4) for row in expected]


def next_team(cluster, job, count, earlier=()):
    """Waits for so many live training workers, none of them among `earlier`."""

    def team():
        known = {each["actor_id"] for each in earlier}
        new = [
            each for each in train_workers(cluster, job) if each["state"] == "ALIVE" and each["actor_id"] not in known
        ]
        return new if len(new) == count else None

    return until(team, cluster, job, pause=1)  # A new worker imports for seconds before its first step.


def freeze_at_next_checkpoint(worker, out, cluster, job):
    """The whole training takes seconds. This stops it, so that a fault that is slow to strike still finds it."""
    process, step = psutil.Process(worker["pid"]), stored_step(out)
    until(lambda: stored_step(out) > step, cluster, job)
    process.suspend()
    return process


def test_a_training_on_two_nodes_loses_a_node_then_its_driver_and_ends_under_zero_3(
    cluster, bucket, arguments, reference
):
    out, nodes = bucket / "struck", cluster.worker_node_ids()
    # Each node has room for one such worker, so the survivor must carry on alone.
    job = cluster.submit(*SMOKE, *arguments("struck", resources__cpus_per_worker=1), wait=False)
    pair = next_team(cluster, job, 2)
    assert sorted(each["node_id"] for each in pair) == sorted(nodes)
    freeze_at_next_checkpoint(pair[0], out, cluster, job)
    cluster.kill_worker(pair[0]["node_id"], wait=False)
    try:
        [survivor] = next_team(cluster, job, 1, earlier=pair)
        on_two = stored_step(out)
        frozen = freeze_at_next_checkpoint(survivor, out, cluster, job)
        kill_driver(cluster, job)
        with suppress(psutil.NoSuchProcess):
            frozen.resume()
        assert_nothing_is_held(cluster)
    finally:
        cluster.add_worker()
    on_one, output = stored_step(out), cluster.logs(job.id)
    assert 0 < on_two < on_one < 120
    assert "A training worker was lost" in output and f"Resuming from step {on_two} on 1 worker" in output

    changed = pairedrl_here(*TRAIN[1:], *arguments("struck", training__learning_rate=0.5))
    assert changed.returncode == 1 and "training.learning_rate was 0.001 and is now 0.5" in changed.stderr
    resumed = succeeded(cluster.submit(*TRAIN, *arguments("struck", engine__zero_stage=3), working_dir=None))
    assert f"Resuming from step {on_one} on 2 workers" in resumed.output
    assert_same_training(out, reference)
    assert all((out / "training" / name).children() for name in ("tensorboard", "logs"))
    assert_resolves_without_deepspeed(out, reference)


@pytest.mark.soak
def test_two_zero_2_workers_on_two_nodes_match_one_plain_worker(cluster, bucket, arguments, reference):
    job = succeeded(cluster.submit(*SMOKE, *arguments("zero-2")))
    assert sorted(each["node_id"] for each in train_workers(cluster, job)) == sorted(cluster.worker_node_ids())
    assert_same_training(bucket / "zero-2", reference)
    assert all((bucket / "zero-2/training" / name).children() for name in ("tensorboard", "logs"))


@pytest.mark.soak
def test_labelled_arguments_many_parts_and_many_dev_tiles_train_as_in_one_process(
    cluster, bucket, tiny_encoder, tmp_path
):
    """With this batch size an epoch is one step, and a part of the examples holds two."""
    long = {"training__batch_size": 4096, "training__epochs": 5, "training__max_steps": 5, "dev__topics": "none"}
    settings = tiny_settings(tiny_encoder, model__arguments=True, arguments__source="labeller", **long)
    files = ["--train", bucket / "train.jsonl", "--dev", bucket / "train.jsonl", "--out", bucket / "parts"]
    succeeded(cluster.submit(*SMOKE, *files, *as_flags(settings | {"resources.workers": 3, "resources.threads": 1})))
    model, alone = ModelFolder.open(bucket / "parts"), train_here(settings, tmp_path, dev=DEMO / "train.jsonl")
    prepared = plan_training(settings, tmp_path, dev=DEMO / "train.jsonl").prepare(Executor())
    assert len(prepared.examples.parts(range(5))) == 3 and len(prepared.dev.tiles()) > 6
    assert weight_gap(model, alone) < TOLERANCE < weight_gap(model, prepared.initial) / 10
    [ours], [theirs] = (each.info.training["evaluations"] for each in (model, alone))
    assert ours["mention_pairs"] == 130 * 129 // 2 and ours["loss"] == pytest.approx(theirs["loss"], abs=1e-4)


@pytest.mark.soak
def test_a_killed_driver_resumes_on_other_workers_and_zero_3_exports_a_plain_model(
    cluster, bucket, arguments, reference
):
    out = bucket / "driver"
    job = cluster.submit("pairedrl", "train", *arguments("driver"), working_dir=None, wait=False)
    until(checkpointed(out), cluster, job)
    kill_driver(cluster, job)
    assert_nothing_is_held(cluster)
    step = stored_step(out)
    assert 0 < step < 120 and "Training on 1 worker" in cluster.logs(job.id)

    changed = cluster.submit(*SMOKE, *arguments("driver", training__learning_rate=0.5))
    assert changed.code != 0 and "training.learning_rate was 0.001 and is now 0.5" in changed.output
    resumed = succeeded(cluster.submit(*SMOKE, *arguments("driver", engine__zero_stage=3)))
    assert f"Resuming from step {step} on 2 workers" in resumed.output
    assert_same_training(out, reference)
    assert_resolves_without_deepspeed(out, reference)


@pytest.mark.soak
def test_training_outlives_a_worker_node(cluster, bucket, arguments, reference):
    out = bucket / "node"
    # Each node has room for one such worker, so the survivor must carry on alone.
    job = cluster.submit(*SMOKE, *arguments("node", resources__cpus_per_worker=1), wait=False)
    victim = cluster.worker_node_ids()[0]
    until(checkpointed(out), cluster, job)
    cluster.kill_worker(victim, wait=False)
    try:
        output = succeeded(cluster.wait(job.id)).output
    finally:
        cluster.add_worker()
    assert "A training worker was lost" in output and "Resuming from step" in output and "on 1 worker" in output
    assert_same_training(out, reference)


@pytest.mark.soak
def test_training_gives_up_after_more_lost_workers_than_allowed(cluster, bucket, arguments):
    changes = {"engine__max_failures": 0, "training__max_steps": 5000, "training__epochs": 99}
    job = cluster.submit("pairedrl", "train", *arguments("fragile", **changes), working_dir=None, wait=False)
    until(checkpointed(bucket / "fragile"), cluster, job)
    [worker] = train_workers(cluster, job)
    psutil.Process(worker["pid"]).kill()
    ended = cluster.wait(job.id)
    assert ended.code != 0 and "error: lost 1 worker, more than engine.max_failures" in ended.output, ended.output
    assert_nothing_is_held(cluster)
