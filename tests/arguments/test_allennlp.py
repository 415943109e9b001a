"""AllenNLP's real SrlBert, trained here, served from its own environment."""

import json
import os
import signal
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from pairedrl.arguments.allennlp.environment import build_environment, process_variables, python_of
from pairedrl.arguments.allennlp.source import AllenNlpSource
from pairedrl.arguments.annotate import add_arguments
from pairedrl.arguments.source import Predicates
from pairedrl.errors import ClusterError, ModelError
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage import Location
from tests.builders import as_flags, marked, pairedrl
from tests.servers.processes import is_alive

pytestmark = [pytest.mark.slow, pytest.mark.allennlp]

ARREST = "The police  arrested the mayor in the city on Monday."
ARREST_ROLES = {"arg0": "The police", "arg1": "the mayor", "loc": "in the city", "time": "on Monday"}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    environment, folder = build_environment(), tmp_path_factory.mktemp("srl")
    command = [python_of(environment), "-I", Path(__file__).with_name("train_tiny_srl.py"), folder]
    ended = subprocess.run(command, env=process_variables(environment), capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr
    assert "nltk_data" not in ended.stdout + ended.stderr
    return folder / "model.tar.gz"


@pytest.fixture(scope="module")
def source(archive):
    with closing(AllenNlpSource(str(archive))) as source:
        yield source


def predicates(text, *triggers):
    return Predicates(text, tuple((text.index(trigger), text.index(trigger) + len(trigger)) for trigger in triggers))


def phrases(source, *sentences):
    return [
        [{role: sentence.text[start:end] for role, (start, end) in roles.items()} for roles in found]
        for sentence, found in zip(sentences, source.label(sentences), strict=True)
    ]


def test_recovers_all_four_roles(source):
    assert phrases(source, predicates(ARREST, "arrested")) == [[ARREST_ROLES]]


def test_resolve_on_ray_takes_its_arguments_from_an_archive(archive, tiny_model, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps(marked("a", ARREST.replace("arrested", "[arrested]"))))
    flags = [
        "--model",
        tiny_model.location,
        *as_flags({"arguments.source": "allennlp", "arguments.model": archive.name}),
    ]
    ended = pairedrl("resolve", tmp_path / "in.jsonl", "--ray", "--out", tmp_path / "run", *flags, cwd=archive.parent)
    assert ended.returncode == 0, ended.stderr
    run = Run.open(tmp_path / "run")
    [event] = next(run.documents()).mentions
    assert {role: ARREST[slice(*span)] for role, span in event.arguments.items()} == ARREST_ROLES
    assert run.manifest.config.arguments.model == str(archive)


def test_the_head_of_a_noun_trigger_is_the_predicate(source):
    sentence = predicates("The sale of the firm by the crew.", "sale", "The sale of the firm")
    assert phrases(source, sentence) == [[{"arg0": "the crew", "arg1": "the firm"}] * 2]


def test_each_trigger_gets_its_own_roles(source):
    sentence = predicates("The storm hit the team and the crew bought the firm.", "bought", "hit")
    expected = [{"arg0": "the crew", "arg1": "the firm"}, {"arg0": "The storm", "arg1": "the team"}]
    assert phrases(source, sentence) == [expected]


def test_batches_keep_the_order_of_sentences(source):
    sentences = [predicates(ARREST, "arrested"), predicates("No trigger."), predicates("The crew hit the firm.", "hit")]
    expected = [[ARREST_ROLES], [], [{"arg0": "The crew", "arg1": "the firm"}]]
    assert phrases(source, *sentences * 30) == expected * 30
    assert source.label([]) == []


def test_a_sentence_longer_than_the_encoder_is_read_around_its_trigger(source):
    sentence = predicates(f"{'mon' + 'day' * 300} 😀 {'. ' * 1000}{ARREST}{' .' * 1000}", "arrested")
    assert phrases(source, sentence) == [[ARREST_ROLES]]


def test_the_argument_stage_gets_offsets_into_the_document(source):
    text = f"The crew hit the firm. {ARREST}"
    start = text.index("arrested")
    event = {"id": "m", "kind": "event", "start": start, "end": start + len("arrested")}
    [document] = add_arguments([Document(id="d", text=text, mentions=[event])], source, to_entities=True)
    assert {role: text[slice(*span)] for role, span in document.mentions[0].arguments.items()} == ARREST_ROLES


def test_serves_from_a_url_and_reports_a_killed_worker(archive):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            source = AllenNlpSource(f"http://127.0.0.1:{server.server_port}/{archive.name}")
        finally:
            server.shutdown()
    with closing(source):
        assert phrases(source, predicates(ARREST, "arrested")) == [[ARREST_ROLES]]
        os.kill(source.pid, signal.SIGKILL)
        for _ in range(2):
            with pytest.raises(ClusterError, match=f"pid {source.pid}.*killed by signal 9"):
                source.label([predicates(ARREST, "arrested")])


def test_serves_from_s3_and_stops_a_hung_worker(archive, s3, monkeypatch):
    uri = f"{s3.uri}/allennlp/model.tar.gz"
    Location.of(archive).copy_to(Location.of(uri))
    with closing(AllenNlpSource(uri)) as source:
        assert phrases(source, predicates(ARREST, "arrested")) == [[ARREST_ROLES]]
        os.kill(source.pid, signal.SIGSTOP)
        monkeypatch.setenv("PAIREDRL_ALLENNLP_TIMEOUT", "0.5")
        with pytest.raises(ClusterError, match="no answer in 0.5 s"):
            source.label([predicates(ARREST * 2000, "arrested")])  # More than a pipe holds.
        assert not psutil.pid_exists(source.pid)


def test_an_archive_without_weights_is_refused(archive, tmp_path):
    broken = tmp_path / "broken.tar.gz"
    with tarfile.open(broken, "w:gz") as bundle:
        for name in ("config.json", "vocabulary"):
            bundle.add(archive.parent / "run" / name, name)
    with pytest.raises(ModelError, match="cannot load the AllenNLP archive .*broken.tar.gz"):
        AllenNlpSource(str(broken))


def test_the_worker_ends_with_its_parent(archive, tmp_path):
    script = "import sys; from pairedrl.arguments.allennlp.source import AllenNlpSource; AllenNlpSource(sys.argv[1])"
    parent = psutil.Popen([sys.executable, "-c", script, archive], env=os.environ | {"TMPDIR": str(tmp_path)})
    try:
        while not (children := parent.children()):
            assert parent.poll() is None
            time.sleep(0.05)
    finally:
        parent.kill()
        parent.wait()
    # The worker is still importing, so it has not looked at its pipes yet.
    deadline = time.monotonic() + 3
    while is_alive(children[0].pid):
        assert time.monotonic() < deadline
        time.sleep(0.05)
