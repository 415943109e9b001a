"""Whoever asks for the CPU gets it, on a machine that has a GPU.

No test has a GPU. So the one question that finds one, `cuda_fault`, is made to answer that there is one. A network that
is then sent to it fails in a CPU build of torch, and each test shows that too.
"""

import sys

import pytest
import spacy
import torch

from pairedrl import Resolver, Result
from pairedrl.cli import executors
from pairedrl.cli.epochs import choose_place
from pairedrl.config import Execution, with_values
from pairedrl.demo import FOLDER as DEMO
from pairedrl.errors import ConfigError
from pairedrl.model import cuda
from tests.arguments.grammar import SMALL, write_corpus
from tests.builders import as_flags, pairedrl_here

FIRE = "A fire destroyed a mill. Tom Reed said that he saw the fire at night."
LATER = [{"id": "later", "text": "Tom Reed saw a fire at the mill, he said."}]
ON_CPUS = {"gpus_per_actor": 0}
FLAG = "--set", "resources.gpus_per_actor=0"


@pytest.fixture
def takes_the_gpu(monkeypatch):
    """Claims a GPU, and gives the check that a block tries to use it."""
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU would work")
    monkeypatch.setattr(cuda, "cuda_fault", lambda: None)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    return lambda: pytest.raises((AssertionError, RuntimeError), match="CUDA|NVIDIA")


def succeeds(*arguments):
    ended = pairedrl_here(*arguments)
    assert ended.returncode == 0, ended.stderr
    return ended


@pytest.fixture
def networks(tiny_model, random_reader):
    return str(tiny_model.location), str(random_reader.location)


def test_python_keeps_every_network_of_a_result_on_the_cpu(takes_the_gpu, networks, tmp_path):
    resolver = Resolver.load(networks[0])
    result = resolver.resolve(DEMO / "test.jsonl", out=tmp_path / "run", resources=ON_CPUS)
    result.explain(*result.clusters[0].mentions[:2])
    result.report(tmp_path / "report.html")
    assert len(result.match(LATER)) and len(Result.open(tmp_path / "run").match(LATER, resources=ON_CPUS))
    resolver.add(tmp_path / "run", LATER, resources=ON_CPUS)
    with takes_the_gpu():  # although the same networks are loaded
        Result.open(tmp_path / "run").match(LATER)


def test_the_commands_keep_to_the_cpu_without_ray(takes_the_gpu, networks, tmp_path):
    run, later = tmp_path / "run", tmp_path / "later.txt"
    later.write_text(FIRE)
    resolve = "resolve", DEMO / "test.jsonl", "--model", networks[0], "--set", f"reader={networks[1]}", "--out", run
    succeeds(*resolve, "--no-ray", "--dry-run", *FLAG)
    assert "only Ray heeds" not in succeeds(*resolve, "--no-ray", *FLAG).stderr
    first, *_, last = Result.open(run).clusters[0].mentions
    succeeds("explain", run, *(f"{each.doc_id}:{each.mention_id}" for each in (first, last)))
    succeeds("report", run)
    succeeds("match", run, later, *FLAG)
    succeeds("add", run, later, "--no-ray", *FLAG)
    succeeds("evaluate-mentions", DEMO / "dev.jsonl", "--reader", networks[1], "--device", "cpu")
    with takes_the_gpu():
        pairedrl_here("match", run, later)


@pytest.mark.parametrize(("cards", "usable", "on_ray"), [(2, 2, True), (1, 1, False), (4, 1, False), (2, 0, False)])
def test_even_a_small_job_goes_to_ray_where_torch_sees_several_gpus(cards, usable, on_ray, tmp_path, monkeypatch):
    """Ray counts as imported, so a private cluster is refused and not started."""
    for name in ("nvidiactl", *(f"nvidia{number}" for number in range(cards))):
        (tmp_path / name).touch()
    monkeypatch.setattr(executors, "_DEVICES", tmp_path)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: usable)
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    resolve = "resolve", DEMO / "test.jsonl", "--model", "lemma", "--out", tmp_path / "run"
    assert ("Ray was imported too early" in pairedrl_here(*resolve).stderr) == on_ray
    succeeds(*resolve, "--no-ray")


def test_spacy_keeps_to_the_cpu_unless_it_was_given_a_gpu(takes_the_gpu, monkeypatch):
    def clusters(**config):
        nlp = spacy.blank("en")
        nlp.add_pipe("pairedrl", config=config)
        return nlp(FIRE).spans

    spacy.require_cpu()
    assert clusters()
    monkeypatch.setattr(spacy.util.get_current_ops(), "name", "cupy")  # as after `spacy.require_gpu()`
    assert clusters(device="cpu")
    with takes_the_gpu():
        clusters()


def test_training_keeps_to_the_cpu_also_where_it_runs_a_finished_reader(takes_the_gpu, networks, tmp_path):
    settings = as_flags(SMALL | {"epochs": 1})
    corpus = write_corpus(tmp_path)
    succeeds("train-roles", corpus, "--reader", networks[1], "--out", tmp_path / "out", "--device", "cpu", *settings)


def place(address=None, ray=None, device=None, **settings):
    execution = Execution.model_validate(with_values({}, {f"resources.{key}": each for key, each in settings.items()}))
    chosen = choose_place(execution, address, ray, device)
    return chosen.on_ray, chosen.execution.resources.gpus_per_worker if chosen.on_ray else chosen.device


def test_the_device_of_a_training_is_the_same_on_ray_and_off_it(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    assert [place(), place(device="cuda:1"), place(workers=2)] == [(False, None), (False, "cuda:1"), (True, None)]
    assert place(ray=False, gpus_per_worker=0) == (False, "cpu")
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:6379")
    assert [place(), place(device="cpu"), place(device="cuda")] == [(True, None), (True, 0), (True, 1)]
    assert place(ray=False, device="cuda:1") == (False, "cuda:1")
    for refused, message in [
        ({"device": "cuda:1"}, "add --no-ray"),
        ({"device": "cpu", "gpus_per_worker": 1}, "contradicts"),
        ({"ray": False, "workers": 2}, "need Ray"),
    ]:
        with pytest.raises(ConfigError, match=message):
            place(**refused)


@pytest.mark.parametrize("command", ["train-reader", "train-mentions", "train-roles", "tune-reader"])
def test_every_training_goes_to_the_cluster_that_the_environment_names(command, tiny_encoder, tmp_path, monkeypatch):
    """An address of this form is refused before any connection is made."""
    monkeypatch.setenv("RAY_ADDRESS", "ray://nowhere")
    files = ["--train", DEMO / "dev.jsonl", "--dev", DEMO / "dev.jsonl"]
    given = [write_corpus(tmp_path)] if command == "train-roles" else files
    ended = pairedrl_here(command, *given, "--out", tmp_path / "out", "--set", f"encoder={tiny_encoder}")
    assert ended.returncode == 1 and "ray://nowhere: give the head's HOST:PORT" in ended.stderr
