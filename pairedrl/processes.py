"""Ends the processes that a block has started, and those that they have started. Makes our own start faster."""

import atexit
import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_EXIT_SECONDS = 10
_TURN_SECONDS = 0.0002
_MALLOC_BYTES = {-1: 256 << 20, -2: 64 << 20, -3: 32 << 20}
"""These are M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD."""


def spare_full_collections() -> None:
    """Python would search torch's million lasting objects for cycles over and over. Young cycles go as soon as ever."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)


@cache
def suit_busy_threads() -> None:
    """Sets up a process that is ours alone, in which threads go back and forth between Python and large arrays."""
    sys.setswitchinterval(_TURN_SECONDS)
    if platform.libc_ver()[0] == "glibc":  # It would hand each freed array back, and fault its pages in again.
        for option, size in _MALLOC_BYTES.items():
            ctypes.CDLL(None).mallopt(option, size)


def _adopt_orphans(adopt: bool) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)


@contextmanager
def leaving_no_process() -> Iterator[None]:
    ours = psutil.Process()
    earlier = set(ours.children(recursive=True))
    _adopt_orphans(True)
    try:
        yield
    finally:
        # A process may start another while it is being ended.
        while left := [process for process in ours.children(recursive=True) if process not in earlier]:
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            earlier.update(psutil.wait_procs(left, timeout=_EXIT_SECONDS)[1])
        _adopt_orphans(False)
