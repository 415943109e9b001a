"""Searches as jobs."""

import pytest

from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.model.folders.model_folder import ModelFolder
from tests.builders import as_flags
from tests.distributed.jobs.submitting import assert_nothing_is_held, kill_driver, succeeded, until
from tests.training.small import SMALL_READER

pytestmark = pytest.mark.slow

TUNE = ["python", "tune/search.py", "--config", "tune/smoke.yaml"]


def test_the_smoke_search_writes_its_best_model_and_its_page(cluster, bucket, tiny_encoder, random_reader):
    out = bucket / "smoke-search"
    files = ["--train", bucket / "train.jsonl", "--dev", bucket / "dev.jsonl", "--out", out]
    budget = {"reader": random_reader.name, "dev.topics": "gold_subtopic"}
    budget |= {"search.space.blend.paired_weight.uniform": [0.2, 0.9]}
    settings = as_flags({"model.encoder": tiny_encoder, "search.concurrent": 2} | budget)
    output = succeeded(cluster.submit(*TUNE, *files, *settings)).output
    assert "Ray dashboard: http://127.0.0.1" in output and "TensorBoard: http://127.0.0.1" in output
    trials = [(out / f"search/trials/trial-{number:03d}.json").read_json() for number in (1, 2)]
    scores = [max(each["score"] for each in trial["evaluations"]) for trial in trials]
    best = [trial["values"] for trial, score in zip(trials, scores, strict=True) if score == max(scores)]
    info = ModelFolder.open(out).info
    assert info.training["search"]["values"] in best and (out / "reader/reader.json").exists()
    assert info.blend.paired_weight == info.training["search"]["values"]["blend.paired_weight"]
    assert info.blend.thresholds.keys() == {"event"}
    assert "2 of 2 trials ended" in (out / "dashboard.html").read_bytes().decode()
    assert_nothing_is_held(cluster)


@pytest.mark.soak
def test_a_readers_search_trains_under_deepspeed_and_keeps_the_rate_that_learns(cluster, bucket, tiny_encoder):
    out = bucket / "reader-search"
    files = ["--train", bucket / "train.jsonl", "--dev", bucket / "train.jsonl", "--out", out]
    # With this seed the two trials draw different rates.
    search = {"search.space.head_learning_rate.choice": [1e-2, 1e-4], "search.seed": 0, "search.trials": 2}
    settings = SMALL_READER | search | {"encoder": tiny_encoder, "epochs": 4, "engine.name": "deepspeed"}
    # No trial is stopped early, since in its first epoch a reader that learns scores below one that guesses.
    settings |= {"search.concurrent": 2, "search.grace_percent": 100}
    command = ["pairedrl", "tune-reader", *files, *as_flags(settings)]
    succeeded(cluster.submit(*command, working_dir=None))
    trials = [(out / f"search/trials/trial-{number:03d}.json").read_json() for number in (1, 2)]
    assert sorted(trial["values"]["head_learning_rate"] for trial in trials) == [1e-4, 1e-2]
    reader = ReaderFolder.open(out)
    assert reader.info.training["search"]["values"] == {"head_learning_rate": 1e-2}
    assert reader.info.settings.head_learning_rate == 1e-2
    assert "2 of 2 trials ended" in (out / "dashboard.html").read_bytes().decode()
    assert_nothing_is_held(cluster)


@pytest.mark.soak
def test_a_search_resumes_stops_a_weak_trial_and_frees_its_workers(cluster, bucket, arguments):
    out = bucket / "search"

    def record(number):
        file = out / f"search/trials/trial-{number:03d}.json"
        return file.read_json() if file.exists() else {"status": None, "evaluations": []}

    # With this seed the first trial draws a rate that learns, and the second one that is too low to.
    space = {"search__space__training__head_learning_rate__choice": [1e-2, 1e-9], "search__seed": 1}
    long = {"training__max_steps": 400, "training__epochs": 9, "dev__evaluations": 4, "engine__checkpoint_every": 50}
    command = [*TUNE, *arguments("search", **space, **long)]
    job = cluster.submit(*command, wait=False)
    until(lambda: record(1)["evaluations"], cluster, job)
    kill_driver(cluster, job)
    assert_nothing_is_held(cluster)
    first = record(1)
    assert first["status"] == "running" and 'http-equiv="refresh"' in (out / "dashboard.html").read_bytes().decode()

    output = succeeded(cluster.submit(*command)).output
    assert "Ray dashboard: http://127.0.0.1" in output and "TensorBoard: http://127.0.0.1" in output
    assert record(1)["values"] == first["values"] and record(1)["evaluations"][0] == first["evaluations"][0]
    assert [record(number)["status"] for number in (1, 2)] == ["finished", "stopped"], [record(1), record(2)]
    assert_nothing_is_held(cluster)

    model = ModelFolder.open(out)
    best = max(record(1)["evaluations"], key=lambda each: each["score"])
    assert model.info.training["search"]["values"] == first["values"]
    assert model.info.thresholds["event"]["across"] == best["curves"]["event"]["across"]["threshold"]
    page = (out / "dashboard.html").read_bytes().decode()
    assert "2 of 2 trials ended" in page and "refresh" not in page
