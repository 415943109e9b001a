"""Gives each core its own batch, which is faster than sharing every operation among the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def _use_one_core() -> None:
    torch.get_num_threads()  # A thread's first call into torch would undo the next line.
    torch.set_num_threads(1)


@contextmanager
def one_core() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keeps a pool, since each thread caches its kernels. Each process has one, since a fork ends the threads."""
    return ThreadPoolExecutor(threads, "pairedrl-scorer", _use_one_core)


def map_on_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Maps in order, on as many threads as torch may use. Each is in inference mode if the caller is."""
    threads = torch.get_num_threads()
    if threads == 1 or len(items) < threads:
        return [work(item) for item in items]
    if torch.is_inference_mode_enabled():
        work = torch.inference_mode()(work)
    try:
        return list(_pool(threads, os.getpid()).map(work, items))
    finally:
        torch.set_num_threads(threads)  # The pool has changed what the caller's future threads would start with.
