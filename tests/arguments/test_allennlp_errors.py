"""What can be checked of the AllenNLP source without its environment."""

import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.arguments.allennlp.archive import local_archive
from pairedrl.arguments.allennlp.environment import (
    REQUIREMENTS,
    build_environment,
    check_environment,
    environment_folder,
    python_of,
)
from pairedrl.arguments.allennlp.process import WorkerProcess, timeout_seconds
from pairedrl.arguments.allennlp.source import AllenNlpSource, roles_from_tags
from pairedrl.arguments.allennlp.worker import window
from pairedrl.errors import ClusterError, ConfigError, ModelError
from pairedrl.text.words import split_words


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def test_the_folder_comes_from_the_argument_then_the_variable_then_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PAIREDRL_ALLENNLP_ENV", str(tmp_path / "variable"))
    assert environment_folder(str(tmp_path / "given")) == tmp_path / "given"
    assert environment_folder(None) == tmp_path / "variable"
    monkeypatch.delenv("PAIREDRL_ALLENNLP_ENV")
    assert environment_folder(None) == tmp_path / "pairedrl" / "allennlp"


def test_a_missing_environment_names_the_command_that_builds_it(tmp_path):
    with pytest.raises(ConfigError, match=f"does not exist; run `pairedrl setup-allennlp {tmp_path}/env`"):
        AllenNlpSource("model.tar.gz", str(tmp_path / "env"))


def test_a_failed_build_is_not_taken_for_finished(tmp_path):
    python = write_program(tmp_path / "python", '[ "$1" = -I ] && echo 3.10 || { echo disk full; exit 1; }')
    for _ in range(2):
        with pytest.raises(ConfigError, match="failed: disk full; see .*build.log"):
            build_environment(str(tmp_path / "env"), python)
    with pytest.raises(ConfigError, match="half built"):
        check_environment(str(tmp_path / "env"))
    (tmp_path / "env" / "finished").write_text("the hash of other pins")
    with pytest.raises(ConfigError, match="another version"):
        check_environment(str(tmp_path / "env"))


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "python").mkdir()
    with pytest.raises(ConfigError, match="holds other files"):
        build_environment(str(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["python"]


@pytest.mark.parametrize(("python", "cause"), [(sys.executable, r"is Python 3\.\d+"), ("/no/python", "is not a Py")])
def test_an_unfit_python_is_refused(tmp_path, python, cause):
    with pytest.raises(ConfigError, match=f"{cause}.*needs Python 3.10 or 3.9"):
        build_environment(str(tmp_path / "env"), python)


def test_no_python_and_no_conda(tmp_path, monkeypatch):
    write_program(tmp_path / "python3.10", "exit 127")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    with pytest.raises(ConfigError, match="neither is on PATH.*--python PATH"):
        build_environment(str(tmp_path / "env"))


def test_every_requirement_is_pinned():
    pins = [line for line in REQUIREMENTS.read_text().splitlines() if not line.startswith("#")]
    assert "allennlp-models==2.10.1" in pins
    assert all("==" in pin for pin in pins)


def test_bad_device_and_timeout(monkeypatch):
    with pytest.raises(ConfigError, match="device 'mps'"):
        AllenNlpSource("model.tar.gz", device="mps")
    monkeypatch.setenv("PAIREDRL_ALLENNLP_TIMEOUT", "soon")
    with pytest.raises(ConfigError, match="PAIREDRL_ALLENNLP_TIMEOUT is 'soon'"):
        timeout_seconds()


def test_missing_and_foreign_archives(tmp_path):
    with pytest.raises(ModelError, match="absent.tar.gz does not exist"):
        local_archive(str(tmp_path / "absent.tar.gz"), tmp_path)
    (tmp_path / "page.html").write_text("<html>")
    for wrong in (tmp_path / "page.html", tmp_path):
        with pytest.raises(ModelError, match="is not an AllenNLP archive"):
            local_archive(str(wrong), tmp_path)


def test_a_url_that_is_not_found(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with pytest.raises(ModelError, match="cannot download .*404"):
                local_archive(f"http://127.0.0.1:{server.server_port}/model.tar.gz", tmp_path)
        finally:
            server.shutdown()


def test_a_worker_that_crashes_is_quoted(tmp_path):
    write_program(python_of(tmp_path), "echo 'libtorch.so: not found' >&2; exit 3")
    worker = WorkerProcess(tmp_path, tmp_path / "model.tar.gz", "cpu", tmp_path)
    with pytest.raises(ClusterError, match=r"exited with code 3 \(libtorch.so: not found\)"):
        worker.exchange([])


def test_tags_become_the_nearest_span_of_each_role():
    text = "Today , the crew that hit it then left"
    tags = ["B-ARGM-TMP", "O", "B-ARG0", "I-ARG0", "B-R-ARG0", "B-V", "B-ARG1", "B-ARGM-TMP", "B-ARG2"]
    roles = roles_from_tags(split_words(text), tags, predicate=5)
    assert {role: text[slice(*span)] for role, span in roles.items()} == {
        "arg0": "the crew",
        "arg1": "it",
        "time": "then",
    }


@given(st.lists(st.integers(1, 5), min_size=1), st.integers(0, 1000), st.integers(5, 40))
def test_the_window_holds_the_predicate_fits_and_cannot_grow(sizes, position, budget):
    centre = position % len(sizes)
    start, end = window(sizes, centre, budget)
    assert start <= centre < end
    assert sum(sizes[start:end]) <= budget
    assert start == 0 or sum(sizes[start - 1 : end]) > budget
    assert end == len(sizes) or sum(sizes[start : end + 1]) > budget
