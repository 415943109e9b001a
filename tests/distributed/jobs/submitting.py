"""What the tests of jobs share: the smoke training, and ways to watch a job and to kill it."""

import time

import psutil

TOLERANCE = 1e-4
"""The largest difference in any weight after 120 steps in fp32. Training moves weights several hundred times as far."""
SAME = {"training__max_steps": 120, "training__batch_size": 3, "training__epochs": 2, "resources__threads": 1}
"""A little over one epoch."""
SMOKE = ["python", "jobs/train.py", "--config", "jobs/configs/smoke.yaml"]


def succeeded(job):
    assert job.code == 0, job.output
    return job


def listed(cluster, what):
    return cluster.get(f"/api/v0/{what}?limit=10000&detail=1")["data"]["result"]["result"]


def until(condition, cluster, job, pause=0.2):
    deadline = time.monotonic() + 600
    while not (value := condition()):
        assert cluster.status(job.id) in ("PENDING", "RUNNING") and time.monotonic() < deadline, cluster.logs(job.id)
        time.sleep(pause)
    return value


def kill_driver(cluster, job):
    psutil.Process(int(cluster.get(f"/api/jobs/{job.id}")["driver_info"]["pid"])).kill()
    assert cluster.wait(job.id).code != 0


def assert_nothing_is_held(cluster):
    deadline = time.monotonic() + 60
    while held := [each for each in listed(cluster, "placement_groups") if each["state"] != "REMOVED"]:
        assert time.monotonic() < deadline, held
        time.sleep(1)
