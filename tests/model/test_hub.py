"""What a user is told when the hub gives no encoder. The hub is a real HTTP server on loopback."""

import json
import os
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

CAUSES = {
    "401": "answered 401 Unauthorized: correct or remove the token",
    "403": "answered 403 Forbidden: the token or a proxy",
    "404": "answered 404 Not Found: it has no such model",
    "429": "answered 429 Too Many Requests: it limits the rate",
    "500": "answered 500 Internal Server Error: the fault is the server's",
    "503": "answered 503 Service Unavailable: the fault is the server's",
    "401-RepoNotFound": "answered 401 Unauthorized",
    "403-GatedRepo": "answered 403 Forbidden",
    "404-EntryNotFound": "answered 404 Not Found",
    "404-RevisionNotFound": "answered 404 Not Found",
    "200": "answered, but not as the hub does",
}
"""By the name of the encoder, which is the status and the hub's own error code."""
WAYS = ["shipped", "pretrained"]

# HF_ENDPOINT is read at import, so this needs a process of its own.
PROGRAM = """
import json, sys, time
from pairedrl.errors import ModelError
from pairedrl.model.encoder import load_pretrained
from pairedrl.model.folders.model_folder import ModelFolder

time.sleep = lambda seconds: None  # The client waits 23 seconds before it gives up.

def shipped(name):
    folder = ModelFolder.open("small")
    encoder = folder.info.encoder.model_copy(update={"name": name})
    ModelFolder(folder.place, folder.info.model_copy(update={"encoder": encoder})).fetch_encoder()

messages = {}
for name in sys.argv[1:]:
    for way, load in {"shipped": shipped, "pretrained": load_pretrained}.items():
        try:
            load(f"status/{name}")
        except ModelError as error:
            messages[f"{way} {name}"] = str(error)
print(json.dumps(messages))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.partition("/status/")[2].partition("/")[0] or "404"
        if name == "silent":
            return self.connection.shutdown(socket.SHUT_RDWR)
        status, _, code = name.partition("-")
        self.send_response(int(status))
        if code:
            self.send_header("X-Error-Code", code)
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path_factory.mktemp("hub"))}
        command = [sys.executable, "-c", PROGRAM, *CAUSES, "silent"]
        ended = subprocess.run(command, env=env | {"NO_PROXY": "127.0.0.1"}, capture_output=True, text=True)
        server.shutdown()
    assert ended.returncode == 0 and not ended.stderr, ended.stderr
    return json.loads(ended.stdout)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", CAUSES)
def test_an_answer_of_the_hub_is_given_as_the_cause(messages, way, name):
    message = messages[f"{way} {name}"]
    assert CAUSES[name] in message and f"status/{name}" in message and "127.0.0.1" in message
    assert "Without a network" not in message and "\n" not in message


@pytest.mark.parametrize("way", WAYS)
def test_only_a_hub_that_gives_no_answer_gets_advice_on_working_without_a_network(messages, way):
    message = messages[f"{way} silent"]
    assert "cannot reach the hub at 127.0.0.1" in message and ". Without a network, " in message
