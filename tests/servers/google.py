"""A server for Google Cloud Storage's protocol on loopback: gcp-storage-emulator, in a process of its own."""

import io
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import ThreadingHTTPServer

from gcp_storage_emulator.handlers.buckets import create_bucket
from gcp_storage_emulator.server import RequestHandler
from gcp_storage_emulator.storage import Storage

BUCKET = "pairedrl"


@dataclass(frozen=True)
class GoogleStorage:
    uri: str
    pid: int


class _Handler(RequestHandler):
    """The emulator serves one request at a time, and Arrow asks again before it has read a long answer.

    So requests still take turns, but their answers are sent outside the turn.
    """

    turn = threading.Lock()

    def parse_request(self):
        parsed = super().parse_request()
        if parsed and self.headers.get("Expect"):  # or the client waits a second before each large upload
            self.connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        return parsed

    def handle_one_request(self):
        connection, self.wfile = self.wfile, io.BytesIO()
        self.rfile.peek(1)
        with self.turn:
            super().handle_one_request()
        answer, self.wfile = self.wfile.getvalue(), connection
        connection.write(answer)


class _Storage(Storage):
    def _write_config_to_file(self):
        """The emulator would list all objects anew at each write, for a restart that one in memory never has."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # Arrow hangs up when it seeks
            super().handle_error(request, client_address)


@contextmanager
def running_google_storage():
    with subprocess.Popen([sys.executable, "-P", __file__], stdout=subprocess.PIPE) as server:
        try:
            # Without `anonymous@`, Google's client would look for credentials, also at a metadata address.
            query = f"endpoint_override=127.0.0.1:{int(server.stdout.readline())}&scheme=http&retry_limit_seconds=20"
            yield GoogleStorage(f"gs://anonymous@{BUCKET}?{query}", server.pid)
        finally:
            server.kill()


if __name__ == "__main__":
    storage = _Storage(use_memory_fs=True)
    create_bucket(BUCKET, storage)
    listener = _Server(("127.0.0.1", 0), partial(_Handler, storage))
    print(listener.server_port, flush=True)
    listener.serve_forever()
