"""What version 0.1.0 stored still opens and gives the same values, and what it offered is still there.

The files in `fixtures/v1` never change. A result may gain keys and columns, but must keep those that it had.
"""

import csv
import json
import re
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml

from pairedrl import Resolver, Result
from pairedrl.arguments.labeller.labeller import RoleLabeller
from pairedrl.arguments.source import Predicates
from pairedrl.config import with_values
from pairedrl.documents.validation import read_documents
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.runs.manifest import RUN_FORMAT
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.answers.report.reading import clusters_in, data_of
from tests.builders import as_flags, finish_search, pairedrl_here, train_here, weight_gap
from tests.pipeline.invariants import assert_is_whole, ids

FIXTURES = Path(__file__).parent / "fixtures/v1"
SCORE_TOLERANCE = 2e-4
"""Scores are stored in ten-thousandths, and another processor may round one the other way."""
WEIGHT_TOLERANCE = 1e-4
DATA = {"train": "train.jsonl", "dev": "dev.jsonl"}


@pytest.fixture(autouse=True)
def inside_a_copy(tmp_path, monkeypatch):
    """The records name their networks from the working directory."""
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "v1"))


def expected(name):
    return json.loads((FIXTURES / f"expected/{name}.json").read_text(encoding="utf-8"))


def assert_keeps(now, before, tolerance=SCORE_TOLERANCE, place="the value"):
    if isinstance(before, dict):
        assert before.keys() <= now.keys(), place
        for key, value in before.items():
            assert_keeps(now[key], value, tolerance, f"{place}[{key!r}]")
    elif isinstance(before, list):
        assert len(now) == len(before), place
        for number, pair in enumerate(zip(now, before, strict=True)):
            assert_keeps(*pair, tolerance, f"{place}[{number}]")
    else:
        assert now == (pytest.approx(before, abs=tolerance) if isinstance(before, float) else before), place


def printed(*arguments):
    ended = pairedrl_here(*arguments)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def names_in(explanation):
    return [side["name"] for side in explanation["sides"]]


def test_a_run_gives_its_clusters_and_documents():
    run, before = Run.open("run"), expected("run")
    assert_keeps(run.clusters().to_pylist(), before["clusters"], 0)
    assert_keeps(run.cluster_summary().to_pylist(), before["summary"], 0)
    assert [json.loads(document.to_json()) for document in run.documents()] == before["documents"]
    assert pd.read_parquet("run/clusters")["cluster_id"].tolist() == [row["cluster_id"] for row in before["clusters"]]


def test_a_run_is_explained_role_by_role():
    explained = expected("run")["explained"]
    assert any(role["match"] for each in explained for role in each["roles"])
    for before in explained:
        assert_keeps(json.loads(printed("explain", "run", *names_in(before), "--json")), before)


def test_a_run_is_evaluated():
    assert_keeps(json.loads(printed("evaluate", "documents.jsonl", "run", "--json")), expected("run")["scores"], 1e-12)


@pytest.mark.parametrize(
    ("suffix", "flags", "parse"),
    [
        ("jsonl", [], lambda lines: list(map(json.loads, lines))),
        ("csv", [], lambda lines: list(csv.DictReader(lines))),
        ("conll", ["--kind", "event"], list),
        ("tbf", ["--kind", "event"], list),
    ],
    ids=["jsonl", "csv", "conll", "tbf"],
)
def test_a_run_is_exported(suffix, flags, parse):
    printed("export", "run", f"export.{suffix}", *flags)
    now, before = (Path(folder, f"export.{suffix}").read_bytes().decode() for folder in (".", "expected"))
    assert_keeps(parse(now.splitlines(keepends=True)), parse(before.splitlines(keepends=True)), 0)


def test_a_run_is_reported():
    printed("report", "run", "--gold", "documents.jsonl")
    data, before = data_of(Path("run/report.html")), expected("report")["lists"]
    clusters, groups = clusters_in(data), before.pop("clusters")["groups"]
    assert list(clusters) == [group["id"] for group in groups]
    for cluster, group in zip(clusters.values(), groups, strict=True):
        assert [cluster[key] for key in ("label", "kind", "mentions")] == [
            group[key] for key in ("label", "kind", "size")
        ]
        assert [(each["doc"], each["text"], each["arguments"]) for each in cluster["members"]] == [
            (each["doc"], "".join(text for text, mark in each["pieces"] if mark == "mention"), each["arguments"])
            for each in group["mentions"]
        ]
        assert_keeps(
            cluster["weakest"], group["weakest"] and {key: group["weakest"][key] for key in ("score", "roles")}
        )
    for name, listed in before.items():
        assert {each["id"]: (each["size"], each["count"]) for each in data["mistakes"][name]["rows"]} == {
            each["id"]: (each["size"], each["parts"]) for each in listed["groups"]
        }


def test_resolving_again_into_a_runs_folder_gives_the_same_run():
    before = expected("run")
    settings = dict(before["config"])
    Resolver.load(settings.pop("model")).resolve(Path("documents.jsonl"), out="run", **settings)
    assert_keeps(Run.open("run").clusters().to_pylist(), before["clusters"])
    assert [json.loads(document.to_json()) for document in Run.open("run").documents()] == before["documents"]
    assert len(pd.read_parquet("run/clusters")) == len(before["clusters"])


@pytest.mark.parametrize("command", ["add", "correct", "compact"])
def test_a_run_is_upgraded_once_and_keeps_its_ids_report_and_exports(command):
    before, first = expected("run"), next(read_documents("documents.jsonl"))
    Path("none.csv").write_text("first,second,relation\n")
    printed(command, "run", *{"add": ["documents.jsonl"], "correct": ["none.csv"]}.get(command, []))
    run = Run.open("run")
    assert run.manifest.format == RUN_FORMAT and assert_is_whole("run")
    test_a_run_gives_its_clusters_and_documents()
    test_a_run_is_reported()
    test_a_run_is_evaluated()
    test_a_run_is_explained_role_by_role()
    test_a_run_is_exported("jsonl", [], lambda lines: list(map(json.loads, lines)))

    result = Result.open("run").add([first.model_copy(update={"id": "0 reprint"})])
    assert Run.open("run").parts("segments")[0] == run.parts("segments")[0]
    clusters = ids(result)
    assert all(clusters[f"{row['doc_id']}:{row['mention_id']}"] == row["cluster_id"] for row in before["clusters"])
    assert any(clusters[f"0 reprint:{each.id}"] == clusters[f"{first.id}:{each.id}"] for each in first.mentions)


def test_a_run_is_matched_as_it_is():
    first, files = next(read_documents("documents.jsonl")), Location.of("run").files()
    assert Result.open("run").match(first)["cluster_id"].drop_null() and Location.of("run").files() == files


@pytest.mark.parametrize("name", ["model", "small-v1", "base-v1"])
def test_a_model_keeps_its_fingerprint_and_its_scores(name):
    folder, before = ModelFolder.open(name), expected(name)
    assert (folder.fingerprint, folder.info.thresholds) == (before["fingerprint"], before["thresholds"])
    documents = before.get("documents", Path("dev.jsonl"))
    result = Resolver.load(name).resolve(documents, precision="fp32", **before["settings"])
    assert_keeps(result.mentions.to_pylist(), before["mentions"])
    assert_keeps(result.summary.to_pylist(), before["summary"])
    assert_keeps([asdict(result.explain(*names_in(each))) for each in before["explained"]], before["explained"])


def test_a_detector_finds_the_same_mentions():
    before = expected("detector")
    found = Resolver.load("lemma").resolve([{"id": "raw", "text": before["text"]}], detector="detector").mentions
    assert_keeps(found.to_pylist(), before["mentions"])
    scores = json.loads(printed("evaluate-mentions", "dev.jsonl", "--detector", "detector", "--json"))
    assert_keeps(scores, before["scores"])


def test_a_labeller_finds_the_same_arguments():
    labeller, before = RoleLabeller.load("labeller"), expected("labeller")
    sentences = [Predicates(each["text"], tuple(map(tuple, each["triggers"]))) for each in before["sentences"]]
    assert labeller.threshold == before["threshold"]
    assert_keeps(labeller.label(sentences), before["labels"])
    assert_keeps(labeller.candidates(sentences), before["candidates"])


def gap_to_unbroken(model, name):
    Path("unbroken").mkdir(exist_ok=True)
    shutil.copy(f"expected/{name}.safetensors", "unbroken/model.safetensors")
    return weight_gap(model, SimpleNamespace(location=Location.of("unbroken")))


def test_a_checkpoint_resumes_to_the_weights_of_an_unbroken_training():
    before = expected("checkpoint")
    model = train_here(before["settings"], "checkpoint", **DATA)
    assert gap_to_unbroken(model, "checkpoint") < WEIGHT_TOLERANCE
    assert_keeps(model.info.training, before["training"])


def test_a_checkpoint_is_resumed_and_not_trained_afresh():
    """Starting afresh would reach the same weights, but would not carry the stored losses into its record."""
    before = expected("checkpoint")
    [file] = Path("checkpoint/training/checkpoints").glob("*/state.json")
    state = json.loads(file.read_text())
    file.write_text(json.dumps(state | {"losses": [loss + 1 for loss in state["losses"]]}))
    [evaluation] = train_here(before["settings"], "checkpoint", **DATA).info.training["evaluations"]
    raised = evaluation["loss"] - before["training"]["evaluations"][0]["loss"]
    assert raised == pytest.approx(before["step"] / before["training"]["steps"], abs=1e-3)


def test_a_search_resumes_from_its_trials_to_the_model_of_an_unbroken_one():
    before, ended = expected("search"), Path("search/search/trials/trial-001.json")
    assert finish_search(before["settings"], "search", **DATA) == [2]
    Path("search.yaml").write_text(yaml.safe_dump(with_values({}, before["settings"])))
    flags = ["--train", DATA["train"], "--dev", DATA["dev"], "--out", "search", "--config", "search.yaml"]
    assert "trial 2 of 2: training.head_learning_rate 0.02" in printed("tune", *flags)
    model = ModelFolder.open("search")
    assert gap_to_unbroken(model, "search") < WEIGHT_TOLERANCE
    assert_keeps(model.info.training, before["training"])
    assert ended.read_bytes() == (FIXTURES / ended).read_bytes()


PUBLIC_NAMES = """
import sys
import pairedrl
assert not {"pyarrow", "pydantic", "ray", "torch"} & sys.modules.keys(), "the names must load lazily"
from pairedrl import Document, Mention, PairedRLError, Resolver, Result, resolve_dataset
from pairedrl.arguments.source import Predicates
from pairedrl.cli.app import main
from pairedrl.config import ResolveConfig, TrainConfig, load_config
from pairedrl.errors import ClusterError, ConfigError, InputError, ModelError, PairedRLError, StorageError
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.schema import Document, Mention
from pairedrl.storage import Location
"""


def test_the_public_names_import_and_the_files_that_the_manual_names_are_there():
    ended = subprocess.run(
        [sys.executable, "-c", PUBLIC_NAMES], capture_output=True, text=True, cwd=FIXTURES.parents[2]
    )
    assert ended.returncode == 0, ended.stderr
    weights = [f"weights/{name}-v1/README.md" for name in ("small", "base", "mentions", "roles")]
    for name in ("model/pairwise.py", "arguments/allennlp/requirements.txt", *weights):
        assert (FIXTURES.parents[2] / "pairedrl" / name).is_file()


def test_every_command_keeps_its_flags():
    commands = expected("interface")["commands"]
    assert len(commands) == 16
    for name, flags in commands.items():
        options = printed(name, "--help").partition("\nOptions:\n")[2]
        listed = re.findall(r"(?:^  |/ )(--[\w-]+)", options, re.MULTILINE)
        assert set(flags) <= set(listed), name


@pytest.mark.parametrize(
    "command",
    [
        ["resolve", "absent"],
        ["train", "--train", "absent", "--dev", "absent"],
        ["tune", "--train", "absent", "--dev", "absent"],
        ["train-mentions", "--train", "absent", "--dev", "absent"],
        ["train-roles", "absent"],
    ],
    ids=lambda command: command[0],
)
def test_every_config_key_is_accepted(command):
    """Settings are checked first, so a command that gets as far as its missing input has accepted them all."""
    flags = [*command, "--out", "out", *as_flags(expected("interface")["keys"][command[0]])]
    assert "absent" in pairedrl_here(*flags).stderr
    refused = pairedrl_here(*flags, "--set", "unheard_of=1").stderr
    assert "unheard_of" in refused and "absent" not in refused
