"""Runs a `pairedrl` command as a user would, and takes its time and memory from outside."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_SAMPLE_SECONDS = 2


class Usage(NamedTuple):
    seconds: float
    driver_bytes: int
    """The kernel's high-water mark of its resident memory."""
    all_bytes: int
    """The highest sample of all its processes together, with shared pages counted once."""


def peak_bytes(process: psutil.Process) -> int:
    return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


def _sample(driver: psutil.Process) -> tuple[int, int]:
    peak = total = 0
    with suppress(psutil.Error, OSError, IndexError):
        peak = peak_bytes(driver)
        for process in (driver, *driver.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return peak, total


def pairedrl(*arguments: object, memory: bool = False) -> Usage:
    """Sampling memory takes some of a core, so it is done only when asked for."""
    started, samples = time.perf_counter(), [(0, 0)]
    with subprocess.Popen([sys.executable, "-m", "pairedrl", *map(str, arguments)]) as process:
        while process.returncode is None:
            if memory:
                samples.append(_sample(psutil.Process(process.pid)))
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SAMPLE_SECONDS)
    if process.returncode:
        sys.exit(process.returncode)
    return Usage(time.perf_counter() - started, *map(max, zip(*samples, strict=True)))
