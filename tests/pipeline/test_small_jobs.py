"""Where `resolve` works. That Ray gives the same clusters is tested with the private cluster."""

import sys

import pytest

from pairedrl import Resolver
from pairedrl.cli.app import main
from pairedrl.demo import FOLDER as DEMO
from pairedrl.pipeline import resolve
from pairedrl.runs.run import Run

NO_CLUSTER = "error: ray://nowhere: give the head's HOST:PORT"


@pytest.fixture
def command(tmp_path, capfd, monkeypatch):
    """Gives what was printed. Ray counts as imported, so a private cluster is refused and not started."""
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)

    def run(*flags):
        with pytest.raises(SystemExit):
            main(["resolve", str(DEMO / "test.jsonl"), "--model", "lemma", "--out", str(tmp_path), *flags])
        return "".join(capfd.readouterr())

    return run


def test_a_small_job_works_in_its_own_process_and_resumes(command, tmp_path):
    assert "documents: 10" in command()
    assert Run.open(tmp_path).clusters() == Resolver.load("lemma").resolve(DEMO / "test.jsonl").mentions
    assert "Scoring" in Run.open(tmp_path).manifest.stage_seconds
    assert "documents: 10" in command() and "Scoring" not in Run.open(tmp_path).manifest.stage_seconds


def test_a_flag_a_resource_or_many_documents_ask_for_ray_and_no_ray_overrules_all_but_the_flag(command, monkeypatch):
    assert "Ray was imported too early" in command("--ray")
    assert "Ray was imported too early" in command("--set", "resources.actors=2")
    monkeypatch.setattr(resolve, "SMALL_JOB_DOCUMENTS", 9)
    assert "Ray was imported too early" in command()
    printed = command("--no-ray", "--set", "resources.actors=2")
    assert "documents: 10" in printed and "warning: only Ray heeds resources.actors" in printed


def test_an_address_is_used_however_small_the_job(command, monkeypatch):
    assert NO_CLUSTER in command("--address", "ray://nowhere")
    assert "give one" in command("--address", "ray://nowhere", "--no-ray")
    monkeypatch.setenv("RAY_ADDRESS", "ray://nowhere")
    assert NO_CLUSTER in command() and "documents: 10" in command("--no-ray")
