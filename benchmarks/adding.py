"""What changing a run costs at two sizes: adding 100 documents, one correction, and resolving it again.

    python -m benchmarks.adding SCRATCH [--model lemma]

The runs are generated, with 300,000 and three million mentions. SCRATCH keeps them, the corpora and the tiny model of
`benchmarks.scale` for the next call. The times need an idle machine.
"""

import argparse
import shutil
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa

from benchmarks.command import pairedrl
from benchmarks.generated import REAL
from benchmarks.scale import corpus, tiny_model
from pairedrl.config import ResolveConfig
from pairedrl.documents.inputs import open_input
from pairedrl.pipeline import rerun
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.runs.lookup import rows_with
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.lease import hold
from pairedrl.storage.stage import Receipt, Stage, Task

_ADDED, _TIMES = 100, 3
_TRACED = 3
"""Tracing is slow, so it follows only so many of the heaviest tasks of each stage."""


class Tracing(Executor):
    """Notes the most memory that a task of each stage takes, in Python, NumPy and Arrow together."""

    def __init__(self) -> None:
        super().__init__()
        self.peaks: defaultdict[str, int] = defaultdict(int)
        self._pools: list[Any] = []  # A pool must outlive its buffers.

    def traced(self, title: str, work: Callable[..., Any], *given: Any) -> Any:
        default = pa.default_memory_pool()
        self._pools.append(pool := pa.proxy_memory_pool(default))
        pa.set_memory_pool(pool)
        tracemalloc.start()
        try:
            return work(*given)
        finally:
            self.peaks[title] = max(self.peaks[title], tracemalloc.get_traced_memory()[1] + pool.max_memory())
            tracemalloc.stop()
            pa.set_memory_pool(default)

    def execute(self, stage: Stage, tasks: Sequence[Task]) -> Iterator[tuple[Task, Receipt]]:
        first, *others = tasks  # The first may import and load what all of them use.
        others.sort(key=lambda task: -task.weight)
        if others:
            yield first, stage(first)
        for task in others[:_TRACED] or [first]:
            yield task, self.traced(stage.title, stage, task)
        yield from super().execute(stage, others[_TRACED:])


def resolved(scratch: Path, documents: int, model: object) -> tuple[Path, Path, list[str]]:
    """Returns the input, a copy of its run, and the lines of further documents of the same topics."""
    lines = corpus(scratch, documents + _TIMES * _ADDED, REAL).read_text().splitlines(keepends=True)
    source, stored = scratch / f"first-{documents}.jsonl", scratch / f"run-{documents}-{Path(str(model)).name}"
    if not (stored / "manifest.json").exists():
        source.write_text("".join(lines[:documents]))
        pairedrl("resolve", source, "--model", model, "--out", stored)
    shutil.rmtree(copy := scratch / f"changed-{documents}", ignore_errors=True)
    return source, shutil.copytree(stored, copy), lines[documents:]


def time_additions(out: Path, lines: list[str]) -> float:
    seconds, batch = [], out.with_name("batch.jsonl")
    for first in range(0, len(lines), _ADDED):
        batch.write_text("".join(lines[first : first + _ADDED]))
        seconds.append(pairedrl("add", out, batch).seconds)
    return median(seconds)


def time_corrections(out: Path) -> float:
    """Each correction joins two entities of one document."""
    seconds, file = [], out.with_name("correction.csv")
    for doc_id in (f"d{number:06d}" for number in range(_TIMES)):
        rows = rows_with(Run.open(out), doc_id=[doc_id]).to_pylist()
        first, second, *_ = {row["entity_id"]: row["mention_id"] for row in rows if row["entity_id"]}.values()
        file.write_text(f"first,second,relation\n{doc_id}:{first},{doc_id}:{second},same\n")
        seconds.append(pairedrl("correct", out, file).seconds)
    return median(seconds)


def trace_repeated_resolve(source: Path, out: Path, model: object) -> dict[str, int]:
    config, executor, apply = ResolveConfig(model=str(model)), Tracing(), rerun.apply_corrections

    def in_driver(*given: Any) -> Any:
        return executor.traced("Carrying ids over, with its stages", apply, *given[:-1], Executor())

    job = ResolveJob.plan(config, open_input(str(source), config.input), Location.of(out))
    rerun.apply_corrections = in_driver
    try:
        with hold(job.work) as lease:
            job.run(executor, lease)
    finally:
        rerun.apply_corrections = apply
    return executor.peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--model", help="in place of the tiny one")
    parser.add_argument("--sizes", type=int, nargs=2, default=[2_000, 20_000], metavar="DOCUMENTS")
    parser.add_argument("--no-memory", action="store_true", help="leave out the repeated resolve")
    options = parser.parse_args()
    (scratch := options.scratch.absolute()).mkdir(parents=True, exist_ok=True)
    model = options.model or tiny_model(scratch)
    runs = [resolved(scratch, size, model) for size in options.sizes]
    times = [(time_additions(out, lines), time_corrections(out)) for _, out, lines in runs]
    for name, small, large in zip((f"adding {_ADDED} documents", "one correction"), *times, strict=True):
        print(f"{name}: {small:.1f} s and {large:.1f} s, or {large / small:.2f} times as long", flush=True)
    if not options.no_memory:
        small, large = (trace_repeated_resolve(source, out, model) for source, out, _ in runs)
        for title in large:
            print(f"{title}: {small.get(title, 0) / 1e6:.0f} MB and {large[title] / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
