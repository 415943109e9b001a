"""Ray reports a GPU that torch cannot use. `test_private_cluster.py` runs `train` and `resolve` that way too."""

import json
import subprocess
import sys

import pytest

from pairedrl.demo import FOLDER as DEMO
from tests.arguments.grammar import SMALL, write_corpus
from tests.builders import as_flags, pairedrl, tiny_settings
from tests.distributed.conftest import FALSE_GPU
from tests.servers.local_cluster import REPOSITORY

NOTE = "Using CPUs: Ray reports a GPU, but CUDA cannot use it (torch "

LATE = """
import json, pickle, sys
from pairedrl.distributed.connection import connect

with connect(None):
    from pairedrl.distributed.actors import infer_on_actor, start_dispatcher
    from pairedrl.distributed.capacity import Team
    from pairedrl.distributed.train import fit
    from pairedrl.errors import ClusterError
    from pairedrl.progress import Progress
    from pairedrl.storage.executor import Executor
    from tests.builders import plan_training, tiny_settings

    class Heard(Progress, list):
        say = list.append

    plan, said = plan_training(tiny_settings(sys.argv[1]), sys.argv[2]).prepare(Executor()), Heard()
    try:
        fit(plan, Team(count=1, cpus=0.5, gpus=1, threads=1), said)
    except ClusterError as error:
        said.append(str(error))
    dispatcher = start_dispatcher({"CPU": 1, "GPU": 1}, 1)
    dispatcher.allow.remote(1, 1)
    said.append(str(pickle.loads(infer_on_actor(dispatcher, b"", b""))))
print(json.dumps(said))
"""


def python(code, guarded, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    env = guarded.env | FALSE_GPU
    ended = subprocess.run(command, env=env, cwd=REPOSITORY, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr
    assert guarded.calls("refused") == []
    return ended


def test_a_gpu_that_was_not_probed_fails_once_and_says_why(guarded, tiny_encoder, tmp_path):
    """As on a node that an autoscaler adds after the job was planned."""
    started, of_worker, of_actor = json.loads(python(LATE, guarded, tiny_encoder, tmp_path).stdout.splitlines()[-1])
    assert started == "Training on 1 worker with a GPU"
    for message, key in ((of_worker, "gpus_per_worker"), (of_actor, "gpus_per_actor")):
        assert message.startswith("the node 127.0.0.1 cannot use its GPU (torch ") and f"resources.{key}=0" in message


@pytest.mark.soak
def test_an_error_at_a_workers_start_is_shown_once_as_it_is(guarded, tiny_encoder, tmp_path):
    """Only the workers meet the setting, when they join their group."""
    files = ["--train", DEMO / "train.jsonl", "--dev", DEMO / "dev.jsonl", "--out", tmp_path]
    env = guarded.env | {"GLOO_DEVICE_TRANSPORT": "pigeon"}
    ended = pairedrl("train", *files, *as_flags(tiny_settings(tiny_encoder, resources__workers=2)), env=env)
    assert ended.returncode == 1 and ended.stderr.count("Training on") == 1 and "lost" not in ended.stderr
    assert "error: training failed: RuntimeError: " in ended.stderr and "gloo device" in ended.stderr


@pytest.mark.soak
@pytest.mark.parametrize("command", ["tune", "train-mentions", "train-roles"])
def test_each_training_takes_the_cpus_and_says_so_once(guarded, tiny_encoder, tmp_path, command):
    files = ["--train", DEMO / "train.jsonl", "--dev", DEMO / "dev.jsonl"]
    own = {"encoder": tiny_encoder, "epochs": 1, "resources.workers": 1}
    arguments = {
        "tune": [*files, "--config", REPOSITORY / "tune/smoke.yaml", *as_flags({"model.encoder": tiny_encoder})],
        "train-mentions": [*files, *as_flags(own)],
        "train-roles": [write_corpus(tmp_path), *as_flags(SMALL | own)],
    }
    ended = pairedrl(command, *arguments[command], "--out", tmp_path / "out", env=guarded.env | FALSE_GPU)
    assert ended.returncode == 0, ended.stderr
    assert ended.stderr.count(NOTE) == 1 and "CPU thread" in ended.stderr


@pytest.mark.soak
def test_a_gpu_that_is_asked_for_is_refused(guarded, tiny_encoder, tmp_path):
    files = ["--train", DEMO / "train.jsonl", "--dev", DEMO / "dev.jsonl", "--out", tmp_path]
    settings = as_flags(tiny_settings(tiny_encoder, resources__gpus_per_worker=1))
    ended = pairedrl("train", *files, *settings, env=guarded.env | FALSE_GPU)
    assert ended.returncode == 1 and ended.stderr.startswith("error: the node 127.0.0.1 cannot use its GPU")


DATASET = """
import json, sys
from pairedrl.distributed.connection import connect

with connect(None):
    import pairedrl, ray

    rows = ray.data.from_items([json.loads(line) for line in open(sys.argv[1])])
    print(pairedrl.resolve_dataset(rows, sys.argv[2], model=sys.argv[3]).count())
"""


@pytest.mark.soak
def test_a_dataset_on_the_callers_own_machine_takes_the_cpus(guarded, tiny_model, tmp_path):
    ended = python(DATASET, guarded, DEMO / "test.jsonl", tmp_path, tiny_model.location.path)
    assert ended.stderr.count(NOTE) == 1 and int(ended.stdout.splitlines()[-1]) > 0
