"""Jobs that the cluster cannot run."""

import json

import pytest

from tests.distributed.conftest import FALSE_GPU
from tests.distributed.jobs.submitting import (
    SMOKE,
    assert_nothing_is_held,
    succeeded,
    until,
)

pytestmark = pytest.mark.slow

HOG = """
import time, ray
ray.init()
ray.get(ray.util.placement_group([{"CPU": 1}] * int(ray.cluster_resources()["CPU"])).ready())
print("all CPUs held", flush=True)
time.sleep(600)
"""


@pytest.mark.soak
def test_a_job_on_a_busy_cluster_gives_up_after_its_wait(cluster, bucket, tmp_path):
    (tmp_path / "hog.py").write_text(HOG)
    hog = cluster.submit("python", "hog.py", working_dir=tmp_path, wait=False)
    try:
        until(lambda: "all CPUs held" in cluster.logs(hog.id), cluster, hog)
        flags = ["--model", "lemma", "--out", bucket / "busy", "--set", "resources.wait_seconds=2"]
        job = cluster.submit("pairedrl", "resolve", bucket / "test.jsonl", *flags, working_dir=None)
    finally:
        cluster.stop_job(hog.id)
    assert job.code != 0 and "error: waited 2 s for 1 x 0.01 CPU (nothing free)" in job.output, job.output
    assert_nothing_is_held(cluster)


def test_a_job_that_cannot_run_says_why_before_any_work(cluster, bucket, arguments):
    job = cluster.submit(*SMOKE, *arguments("greedy", resources__gpus_per_worker=1))
    assert job.code != 0 and "1 GPU, and the cluster has room for 0" in job.output

    labels = json.dumps({"pairedrl-scales-gpu": "3x4cpu1gpu"})
    locked_out = cluster.add_worker(AWS_SECRET_ACCESS_KEY="wrong", RAY_OVERRIDE_LABELS=labels)
    try:
        job = cluster.submit(*SMOKE, *arguments("greedy", resources__workers=4))
        assert job.code != 0 and "1 GPU, and the cluster can scale to 3" in job.output
        flags = ["--model", "lemma", "--out", bucket / "locked"]
        job = cluster.submit("pairedrl", "resolve", bucket / "test.jsonl", *flags, working_dir=None)
    finally:
        cluster.remove_worker(locked_out)
    assert job.code != 0 and "error: the node 127.0.0.1: cannot" in job.output
    assert not (bucket / "greedy/training/work").exists() and not (bucket / "locked/documents").exists()


def test_a_node_that_cannot_use_its_gpu_is_refused_unless_the_job_asks_for_cpus(cluster, bucket, reference):
    resolve = ["pairedrl", "resolve", bucket / "test.jsonl", "--model", reference.location, "--out", bucket / "no-gpu"]
    node = cluster.add_worker(**FALSE_GPU)
    try:
        refused = cluster.submit(*resolve, working_dir=None)
        succeeded(cluster.submit(*resolve, "--set", "resources.gpus_per_actor=0", "--dry-run", working_dir=None))
    finally:
        cluster.remove_worker(node)
    assert refused.code != 0 and "error: the node 127.0.0.1 cannot use its GPU (torch " in refused.output
