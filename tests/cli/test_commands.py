import io
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pairedrl.cli.terminal import Terminal
from pairedrl.config import ResolveConfig, TrainConfig, load_config
from pairedrl.demo import FOLDER as DEMO
from pairedrl.training.search.settings import TuneConfig
from tests.builders import pairedrl_here

REPOSITORY = Path(__file__).parents[2]
DATA = ["--train", DEMO / "train.jsonl", "--dev", DEMO / "dev.jsonl"]
RESOLVE = ["resolve", DEMO / "test.jsonl", "--model", "lemma"]


def run_without(modules, *arguments, cwd=None):
    """The command, in a process where importing these modules fails."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); from pairedrl.cli.app import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def test_help_loads_neither_torch_nor_ray():
    ended = run_without(["torch", "ray"], "--help")
    assert ended.returncode == 0 and "resolve" in ended.stdout


def test_the_stages_load_torch_only_for_a_network(tmp_path):
    """Every worker of a cluster imports them, and torch would cost each a second and hundreds of megabytes."""
    ended = run_without(["torch", "ray"], *RESOLVE, "--out", tmp_path / "run")
    assert ended.returncode == 0 and "documents: 10" in ended.stdout, ended.stderr


def assert_one_line(ended, cause, out):
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (1, "", 1), ended.stderr
    assert ended.stderr.startswith("error: ") and cause in ended.stderr
    assert not out.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["resolve", "absent.jsonl"], "absent.jsonl: no such file"),
        (["resolve", "bad.yaml"], "bad.yaml: is YAML, which is not read"),
        ([*RESOLVE, "--model", "absent"], "absent: not a model"),
        ([*RESOLVE, "--threshold", "event=2"], "thresholds.event: Input should be less than or equal to 1"),
        ([*RESOLVE, "--candidates", "some"], "candidates: Input should be 'auto', 'doubtful', 'all' or 'nearest'"),
        ([*RESOLVE, "--topics", "gold_topic"], "topics: Input should be"),
        ([*RESOLVE, "--topics", "none", "--topics-file", "x.csv"], "give one"),
        (["train", *DATA, "--set", "training.epoch=2"], "training.epoch: unknown key"),
        (["train", *DATA, "--dev", DEMO / "articles"], "document 'ferry-1.txt': has no `mentions`"),
        ([*RESOLVE, "--text-column", "body"], "line 1: has no 'body'"),
        (["resolve", DEMO / "articles", "--model", "lemma", "--set", "detector=."], "not a mention detector"),
        (["train", *DATA, "--set", "epochs"], "expected KEY=VALUE"),
        (["train", *DATA, "--config", "bad.yaml"], "bad.yaml, line 2: not valid YAML"),
        (
            [
                "train",
                *DATA,
                "--set",
                "model.arguments=true",
                "--set",
                "arguments={source: allennlp, model: x, environment: y}",
            ],
            "setup-allennlp",
        ),
        (["tune", *DATA, "--set", "search.space.training.dropout.uniform=[0, 2]"], "search.space: training.dropout"),
        (["tune", *DATA, "--set", "search.space.training.rate.choice=[1]"], "training.rate: unknown key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_one_line_before_ray_starts(tmp_path, arguments, cause):
    (tmp_path / "bad.yaml").write_text("model:\n\tencoder: x\n")
    assert_one_line(pairedrl_here(*arguments, "--out", "out", cwd=tmp_path), cause, tmp_path / "out")


def test_a_bad_encoder_is_one_line_in_a_process_that_has_yet_to_import_the_libraries(tmp_path):
    ended = run_without(["ray"], "train", *DATA, "--set", "model.encoder=.", "--out", "out", cwd=tmp_path)
    assert_one_line(ended, "cannot load the encoder '.'", tmp_path / "out")


def test_an_address_where_nothing_listens_is_refused_at_once(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ended = pairedrl_here(*RESOLVE, "--out", tmp_path, "--address", f"127.0.0.1:{closed.getsockname()[1]}")
    assert ended.returncode == 1 and ended.stderr.startswith("error: cannot reach a Ray cluster")


def test_flags_beat_assignments_which_beat_the_file(tmp_path):
    (tmp_path / "config.yaml").write_text("model: a\nkind: event\nresources: {actors: 2, threads: 3}\n")
    config = load_config(
        ResolveConfig, str(tmp_path / "config.yaml"), ["model=b", "resources.actors=4"], {"model": "c", "kind": None}
    )
    assert (config.model, config.kind, config.resources.actors, config.resources.threads) == ("c", "event", 4, 3)
    assert load_config(TrainConfig, None, ["training.learning_rate=3e-5"]).training.learning_rate == 3e-5


@pytest.mark.parametrize(
    ("files", "schema"),
    [("jobs/configs/[!r]*", TrainConfig), ("jobs/configs/resolve*", ResolveConfig), ("tune/*.yaml", TuneConfig)],
)
def test_every_shipped_config_loads_and_sets_something(files, schema):
    configs = [load_config(schema, str(file)) for file in REPOSITORY.glob(files)]
    assert configs and all(config.model_fields_set for config in configs)


def test_a_bar_on_a_terminal_shows_rate_and_time_left_and_leaves_markup_alone(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "160")
    screen = io.StringIO()
    with Terminal(screen).bar("Scoring", 1000, "pairs") as update:
        update(100, "")
        update(400, "[bold]x")
    assert all(piece in screen.getvalue() for piece in ("Scoring", "400/1,000 pairs", "/s", "left", "[bold]x"))
