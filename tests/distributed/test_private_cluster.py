import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.generated import generate
from pairedrl import Resolver, Result
from pairedrl.demo import ARTICLES, NEWS
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents, write_documents
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.builders import STOPS, as_flags, heed_signals, pairedrl, tiny_settings
from tests.distributed.conftest import FALSE_GPU


def python(code, guarded):
    return subprocess.run([sys.executable, "-c", code], env=guarded.env, capture_output=True, text=True, timeout=600)


def test_the_guard_refuses_before_a_connection_is_made(guarded):
    """127.0.0.2 is this machine, but stands for the outside here: the guard allows only 127.0.0.1."""
    with socket.create_server(("127.0.0.2", 0)) as server:
        calling = python(f"import socket; socket.create_connection({server.getsockname()})", guarded)
        listening = python("import socket; socket.create_server(('127.0.0.2', 0))", guarded)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "PermissionError" in calling.stderr and "PermissionError" in listening.stderr
    assert [call[:2] for call in guarded.calls("refused")] == [["connect", "127.0.0.2"], ["listen", "127.0.0.2"]]


def assert_calm_and_contained(ended, guarded):
    assert ended.returncode == 0, ended.stderr
    # Any stage prints its progress once it is slow enough.
    calm = re.compile(r"(?!Warning)[A-Z][a-z]+ing[a-z ]*: \d|Training|Using CPUs")
    assert all(map(calm.match, ended.stderr.splitlines())), ended.stderr
    assert guarded.calls("refused") == []
    assert len({pid for call, _, pid in guarded.calls("allowed") if call == "listen"}) > 5
    assert guarded.survivors() == []
    assert not list(guarded.home.glob("*ray*"))


def test_training_on_deepspeed_passes_over_a_false_gpu_and_calls_nobody(guarded, tiny_encoder, tmp_path):
    settings = tiny_settings(tiny_encoder, engine__name="deepspeed", resources__workers=2)
    files = ["--train", DEMO / "train.jsonl", "--dev", DEMO / "dev.jsonl", "--out", tmp_path]
    ended = pairedrl("train", *files, *as_flags(settings), env=guarded.env | FALSE_GPU)
    assert_calm_and_contained(ended, guarded)
    assert ended.stderr.count("Using CPUs: Ray reports a GPU") == 1
    assert "dev CoNLL F1" in ended.stdout and "Training on 2 workers" in ended.stderr
    assert "Training topics: gold_topic, since" in ended.stderr
    assert "Started a local Ray instance" in next((tmp_path / "training/logs").iterdir()).read_text()


def test_the_demo_gives_the_clusters_of_the_api_and_calls_nobody_once_the_encoder_is_cached(guarded, tmp_path):
    in_process = Resolver.load().resolve(NEWS / "first-week")
    ended = pairedrl("demo", "--ray", env=guarded.env | FALSE_GPU | {"HF_HUB_CACHE": HF_HUB_CACHE}, cwd=tmp_path)
    assert_calm_and_contained(ended, guarded)
    assert ended.stderr.count("Using CPUs: Ray reports a GPU") == 1
    assert "[arrested]" in ended.stdout and (tmp_path / "runs/demo/report.html").exists()
    on_ray = Result.open(tmp_path / "runs/demo")
    assert (on_ray.mentions, on_ray.events, on_ray.topics) == (
        in_process.mentions,
        in_process.events,
        in_process.topics,
    )
    assert all(title in ended.stdout for title in on_ray.topics["title"].to_pylist())
    assert "2024-03-07  arrested | by Police | affects Viktor Brandt" in ended.stdout


def test_two_actors_read_and_link_as_one_process_does(guarded, tiny_model, random_reader, tmp_path):
    """Each long `meta` ends a part. Half of the documents come with their mentions."""
    documents = [*read_documents(ARTICLES / "museum-*"), *list(read_documents(DEMO / "test.jsonl"))[:3]]
    documents[::2] = [each.model_copy(update={"meta": {"note": "x" * 600_000}}) for each in documents[::2]]
    write_documents(Location.of(source := tmp_path / "news.jsonl"), documents)
    settings = {"reader": random_reader.name, "topics": "none", "passes_per_sentence": 2}
    settings["blend"] = {"thresholds": {"event": 0.5, "entity": 0.5}}
    Resolver.load(tiny_model.name).resolve(source, **settings, out=tmp_path / "here")
    flags = as_flags(settings | {"resources.actors": 2, "model": tiny_model.name})
    dry = pairedrl("resolve", source, "--out", tmp_path / "ray", "--dry-run", *flags, env=guarded.env)
    assert "on 2 actors" in dry.stdout and "time for the whole job" in dry.stdout, dry.stderr
    assert_calm_and_contained(pairedrl("resolve", source, "--out", tmp_path / "ray", *flags, env=guarded.env), guarded)
    here, on_ray = Run.open(tmp_path / "here"), Run.open(tmp_path / "ray")
    assert on_ray.clusters() == here.clusters() and on_ray.cluster_summary() == here.cluster_summary()
    assert len(vectors := here.manifest.parts["vectors"]) > 2 and here.manifest.scored.mention_pairs
    for part in vectors:
        ours, theirs = (np.stack(pd.read_parquet(tmp_path / name / part).vector) for name in ("here", "ray"))
        assert ours == pytest.approx(theirs, abs=2e-3)


@pytest.mark.soak
def test_the_smoke_search_runs_two_trials_at_once_without_calling_out(guarded, tiny_encoder, tmp_path):
    files = ["--train", DEMO / "train.jsonl", "--dev", DEMO / "dev.jsonl", "--out", tmp_path]
    settings = as_flags({"model.encoder": tiny_encoder, "search.concurrent": 2})
    config = Path(__file__).parents[2] / "tune/smoke.yaml"
    ended = pairedrl("tune", *files, "--config", config, *settings, env=guarded.env)
    assert ended.returncode == 0, ended.stderr
    assert "2 at a time" in ended.stderr and "Trial 2: Training on 1 worker" in ended.stderr
    assert guarded.calls("refused") == [] and guarded.survivors() == []
    page = (tmp_path / "dashboard.html").read_text()
    curves, heat = page.split('<svg class="heat"')
    assert "2 of 2 trials ended" in page and curves.count("<polyline") >= 2 and heat.count("<rect") > 50


INSIDE = """
import json, os, pathlib, subprocess, sys, urllib.error, urllib.request
from pairedrl.distributed.connection import connect

before = dict(os.environ)
with connect(None, dashboard=True) as connection:
    import ray

    facts = {"file": ray.get(ray.remote(lambda: pathlib.Path("~/credentials").expanduser().read_text()).remote())}
    ask = "import ray._raylet as r, sys; r.GcsClient(address=sys.argv[1]).internal_kv_get(b'x', None, timeout=5)"
    for name, token in (("right", connection.token), ("wrong", "0" * 32)):
        headers = {"Authorization": f"Bearer {token}"}
        request = urllib.request.Request(f"http://{connection.dashboard}/api/jobs/", headers=headers)
        try:
            status = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).status
        except urllib.error.HTTPError as error:
            status = error.code
        env = os.environ | {"RAY_AUTH_TOKEN": token, "RAY_py_gcs_connect_timeout_s": "5"}
        address = ray.get_runtime_context().gcs_address
        asked = subprocess.run([sys.executable, "-c", ask, address], env=env, capture_output=True)
        facts[name] = [status, asked.returncode == 0]
facts["environment kept"] = dict(os.environ) == before
try:
    ray.get_actor("any")
except Exception:
    facts["started again"] = ray.is_initialized()
print(json.dumps(facts))
"""


def test_it_requires_its_token_and_leaves_home_and_environment_alone(guarded):
    (guarded.home / "credentials").write_text("dummy")
    ended = python(INSIDE, guarded)
    assert ended.returncode == 0, ended.stderr
    facts = json.loads(ended.stdout.splitlines()[-1])
    assert facts.pop("started again") is False
    assert facts == {"file": "dummy", "right": [200, True], "wrong": [403, False], "environment kept": True}
    assert [file.name for file in guarded.home.iterdir()] == ["credentials"]
    assert guarded.calls("refused") == [] and guarded.survivors() == []


def stop_when(command, has_begun, guarded, send, number):
    """Sends the signal, and then every other again and again, as an impatient user would."""
    command = [sys.executable, "-m", "pairedrl", *command]
    with subprocess.Popen(command, env=guarded.env, process_group=0, preexec_fn=heed_signals) as process:
        while not has_begun():
            assert process.poll() is None
            time.sleep(0.05)
        assert guarded.survivors() and list(guarded.temporary.glob("prl*"))
        send(process.pid, number)
        for further in cycle(STOPS):
            time.sleep(0.1)
            if process.poll() is not None:
                break
            process.send_signal(further)
    assert process.returncode != 0
    assert guarded.survivors() == [] and guarded.calls("refused") == []
    assert [each.name for each in guarded.temporary.iterdir()] == []


HANG_UP = pytest.param(os.killpg, signal.SIGHUP, id="closed terminal")
OTHER_STOPS = [
    pytest.param(os.killpg, signal.SIGINT, id="Ctrl-C", marks=pytest.mark.soak),
    pytest.param(os.kill, signal.SIGTERM, id="SIGTERM", marks=pytest.mark.soak),
    pytest.param(os.kill, signal.SIGHUP, id="SIGHUP", marks=pytest.mark.soak),
]


@pytest.mark.parametrize(("send", "number"), [HANG_UP, *OTHER_STOPS])
def test_a_command_stopped_in_mid_stage_leaves_nothing_and_calls_nobody(guarded, tiny_model, tmp_path, send, number):
    source, out = tmp_path / "news.jsonl", tmp_path / "run"
    source.write_text("".join(json.dumps(each) + "\n" for each in generate(250)))
    command = ["resolve", source, "--out", out, "--candidates", "all"]
    command += ["--model", tiny_model.location.path, "--topics", "none", "--ray"]
    stop_when(command, lambda: list(out.glob("work/scores-*/*.parquet")), guarded, send, number)
    assert not (out / "manifest.json").exists() and not list(out.glob("work/leases/*"))


@pytest.mark.soak
@pytest.mark.parametrize(("send", "number"), [HANG_UP, *OTHER_STOPS[:2]])
@pytest.mark.parametrize(
    ("command", "sign"), [("train", "ray_bootstrap_config.yaml"), ("train", "status.json"), ("tune", "status.json")]
)
def test_a_stopped_training_leaves_nothing(guarded, tiny_encoder, tmp_path, command, sign, send, number):
    """The first sign shows that Ray is starting, and the second that the workers take steps."""
    settings = tiny_settings(tiny_encoder, training__max_steps=5000, training__epochs=100)
    files = ["--train", DEMO / "train.jsonl", "--dev", DEMO / "dev.jsonl", "--out", tmp_path]

    def has_begun():
        return list(tmp_path.rglob(sign)) or (list(guarded.temporary.glob(f"*/{sign}")) and guarded.calls("allowed"))

    stop_when([command, *files, *as_flags(settings)], has_begun, guarded, send, number)
