"""Shows one bar per long stage on standard error, and sends the libraries' logs to a file."""

import os
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TextIO

from rich import progress as rich
from rich.console import Console

from pairedrl.errors import ClusterError, PairedRLError, printable
from pairedrl.progress import Progress, Update
from pairedrl.storage import Location

_LONG_SECONDS = 5
"""A stage that ends sooner leaves no line."""
_LINE_SECONDS = 30
"""A bar becomes a line this often where the output is not a terminal, such as a job's log."""


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _Meter:
    """Measures the rate and the time left from the first sign of work so that start-up does not skew them."""

    def __init__(self, total: int, noun: str) -> None:
        self._total, self._noun = total, noun
        self._first: tuple[float, int] | None = None

    def read(self, done: int, remark: str) -> str:
        now = time.monotonic()
        self._first = since, before = self._first or (now, done)
        parts = [f"{done:,}/{self._total:,} {self._noun}"]
        if before < done < self._total:
            rate = (done - before) / (now - since)
            speed = f"{rate:,.{int(rate < 100)}f}/s" if rate >= 0.1 else f"{1 / rate:,.0f} s each"
            parts += [speed, f"{clock((self._total - done) / rate)} left"]
        return ", ".join([*parts, remark] if remark else parts)


class Terminal(Progress):
    def __init__(self, stream: TextIO) -> None:
        self._console = Console(file=stream, markup=False, highlight=False, emoji=False)

    def say(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    @contextmanager
    def bar(self, title: str, total: int, noun: str, done: int = 0) -> Iterator[Update]:
        meter = _Meter(total, noun)
        started = printed = time.monotonic()
        columns = (rich.SpinnerColumn(), title, rich.BarColumn(20), rich.TextColumn("{task.description}", markup=False))
        live = self._console.is_interactive
        display = rich.Progress(
            *columns,
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=4,
            disable=not live,
        )
        task = display.add_task(f"{done:,}/{total:,} {noun}", total=total, completed=done)

        def update(now_done: int, remark: str) -> None:
            nonlocal done, printed
            done, text = now_done, meter.read(now_done, remark)
            display.update(task, completed=done, description=text)
            if not live and time.monotonic() - printed >= _LINE_SECONDS:
                printed = time.monotonic()
                self.say(f"{title}: {text}")

        with display if live else ExitStack():
            yield update
        if (seconds := time.monotonic() - started) >= _LONG_SECONDS:
            self.say(f"{title}: {done:,} {noun} in {clock(seconds)}")


def plain_bars() -> rich.Progress:
    """Returns bars on standard error, which are drawn only on a terminal."""
    console, redirect = Console(stderr=True), sys.stdout.isatty()
    return rich.Progress(console=console, transient=True, redirect_stdout=redirect, disable=not console.is_terminal)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # a full disk loses the log's end, not the error
            stream.flush()


@contextmanager
def _redirected(log: Path) -> Iterator[TextIO]:
    """Points both standard streams, of child processes too, at a file. Yields the real standard error."""
    _flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with log.open("ab") as file, open(saved[2], "w", buffering=1, errors="replace", closefd=False) as real:
        for descriptor in saved:
            os.dup2(file.fileno(), descriptor)
        try:
            yield real
        finally:
            _flush()
            real.flush()
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)


@contextmanager
def calm_terminal(folder: Location) -> Iterator[Terminal]:
    """Inside this block only the terminal it yields is seen; the rest goes to a log in the command's `folder`."""
    log = folder / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}.log"
    log.write_bytes(b"")
    with tempfile.TemporaryDirectory(prefix="pairedrl-log-") as aside:
        local = Path(log.path) if log.is_local else Path(aside, log.name)
        try:
            with _redirected(local) as stream:
                try:
                    yield Terminal(stream)
                except Exception as error:
                    with suppress(OSError):
                        traceback.print_exc()
                    if isinstance(error, PairedRLError):
                        raise
                    cause = (str(error).strip().splitlines() or [""])[-1]
                    raise ClusterError(f"{type(error).__name__}: {cause} (the whole trace is in {log})") from error
        finally:
            if not log.is_local:
                with suppress(PairedRLError):  # it must not hide the error that ended the job
                    Location.of(local).copy_to(log)
