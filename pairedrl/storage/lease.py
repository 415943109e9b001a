"""Keeps two jobs out of one output folder, on any storage and across machines.

A job writes a file of its own and goes ahead only if no other live one is there. Of two that start together, at
least one sees the other. A live job rewrites its file every few seconds, so one that was killed is known by its
file standing still, without comparing clocks. Such a job may only have been paused, and a late write can bring its
file back. So whoever takes it for dead leaves a mark, which tells it for good that it has lost.
"""

import json
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from pairedrl.errors import StorageError
from pairedrl.storage.folders import WORKING_FILES, claim
from pairedrl.storage.location import Location
from pairedrl.storage.owned import discard

BEAT_SECONDS = 3.0
_MISSED_BEATS = 10
_TRIES = 5


def _machine() -> str:
    """Equal for two processes only if they can look up each other's ids."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _read(file: Location) -> bytes | None:
    """None only if the file is gone. A failure to read it says nothing of its holder."""
    try:
        return file.read_bytes()
    except StorageError:
        if file.exists():
            raise
        return None


def _has_ended(content: bytes) -> bool:
    try:
        holder = json.loads(content)
        return holder["machine"] == _machine() and psutil.Process(holder["pid"]).status() == psutil.STATUS_ZOMBIE
    except (psutil.NoSuchProcess, ValueError):  # a machine that loses power can leave an empty file
        return True


def _give_up(file: Location) -> None:
    discard(file.parent.parent, file)


def _lost_mark(file: Location) -> Location:
    return file.parent / file.name.replace(".json", ".lost")


def _live_holder(file: Location) -> Any:
    """Who holds this lease, once they have shown a sign of life. A dead job's lease is removed."""
    first, deadline = _read(file), time.monotonic() + _MISSED_BEATS * BEAT_SECONDS
    while first is not None and not _has_ended(first) and time.monotonic() < deadline:
        time.sleep(BEAT_SECONDS / 10)
        if (now := _read(file)) != first:
            return now and json.loads(now)
    if first is not None:
        if not _has_ended(first):
            _lost_mark(file).write_bytes(b"")
        _give_up(file)
    return None


@dataclass(frozen=True)
class Lease:
    file: Location

    def _beat(self) -> None:
        holder = {"host": socket.gethostname(), "machine": _machine(), "pid": psutil.Process().pid}
        self.file.write_json(holder | {"beat": uuid.uuid4().hex})

    def _others(self) -> list[Location]:
        found = [each for each in self.file.parent.children() if each != self.file and each.name.endswith(".json")]
        return [each for each in found if WORKING_FILES.fullmatch(f"leases/{each.name}")]

    def _take(self, out: Location) -> None:
        for _ in range(_TRIES):
            if holder := next(filter(None, map(_live_holder, self._others())), None):
                raise StorageError(
                    f"{out}: in use by process {holder['pid']} on {holder['host']}; wait until that has ended"
                )
            self._beat()
            if not self._others():
                return
            _give_up(self.file)
            time.sleep(random.SystemRandom().uniform(0, BEAT_SECONDS / 3))
        raise StorageError(f"{out}: other jobs keep starting there; use another --out")

    def _is_lost(self) -> bool:
        return _lost_mark(self.file).exists() or not self.file.exists()

    def _keep(self, ended: threading.Event) -> None:
        while not ended.wait(BEAT_SECONDS):
            with suppress(StorageError):  # the job's own writes will report a full disk or a lost network
                if self._is_lost():
                    return
                self._beat()

    def check(self) -> None:
        """Call before changing a result: a job that was paused for long may have been taken for dead."""
        if self._is_lost():
            raise StorageError(f"{self.file.parent.parent.parent}: another job took over while this one was paused")


@contextmanager
def hold(inner: Location) -> Iterator[Lease]:
    """Claim a command's working folder, and keep other jobs out of it inside this block."""
    claim(inner)
    lease, ended = Lease(inner / "leases" / f"{uuid.uuid4().hex}.json"), threading.Event()
    keeper = threading.Thread(target=lease._keep, args=(ended,), daemon=True)
    try:
        lease._take(inner.parent)
        keeper.start()
        yield lease
    finally:
        ended.set()
        if keeper.is_alive():
            keeper.join()
        with suppress(StorageError):
            _give_up(lease.file)
            _give_up(_lost_mark(lease.file))
