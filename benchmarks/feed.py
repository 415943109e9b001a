"""Resolves thousands of real articles through `ray job submit`, on a local cluster with two workers of one core each.

It takes a tenth of the articles first, and then all of them, after a dry run. One actor is killed while those are read.
At last it adds the articles of the following week. The runs stay in SCRATCH.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.command import pairedrl, peak_bytes
from benchmarks.news_labels import read_lines
from benchmarks.resolving import show
from pairedrl.runs.run import Run

_CHECKOUT = Path(__file__).absolute().parents[1]
_SAMPLE_SECONDS, _KILLED_AFTER = 2, 90
_ESTIMATE = re.compile(r"time for the whole job: about (\d+):(\d\d):(\d\d)")


class Ended(NamedTuple):
    seconds: float
    largest_gb: float
    killed: bool
    log: str


class Cluster(NamedTuple):
    folder: Path

    def _processes(self) -> list[psutil.Process]:
        nodes = json.loads((self.folder / "state.json").read_text())["nodes"]
        return [each for node in nodes for each in psutil.Process(node["pid"]).children(recursive=True)]

    def submit(self, script: str, *arguments: object, kill: bool = False) -> Ended:
        exports = (shlex.split(line)[1].partition("=") for line in (self.folder / "env").read_text().splitlines())
        variables = os.environ | {name: value for name, _, value in exports}
        command = [Path(sys.executable).with_name("ray"), "job", "submit", "--", "python", _CHECKOUT / "jobs" / script]
        started, largest, killed, log = time.perf_counter(), 0, False, self.folder.with_name("job.log")
        with log.open("w") as output:
            job = subprocess.Popen([*command, *map(str, arguments)], env=variables, stdout=output, stderr=output)
            while job.returncode is None:
                for process in self._processes():
                    with suppress(psutil.Error, OSError, IndexError):
                        largest = max(largest, peak_bytes(process))
                        is_due = kill and not killed and time.perf_counter() - started > _KILLED_AFTER
                        if is_due and process.cmdline()[0].startswith("ray::NetworkActor.infer"):
                            process.kill()
                            killed = True
                with suppress(subprocess.TimeoutExpired):
                    job.wait(_SAMPLE_SECONDS)
        if job.returncode:
            sys.exit(f"the job failed; see {log}")
        return Ended(round(time.perf_counter() - started, 1), round(largest / 1e9, 2), killed, log.read_text())


@contextmanager
def cluster_in(folder: Path) -> Iterator[Cluster]:
    script = [sys.executable, _CHECKOUT / "cluster/local.py"]
    subprocess.run([*script, "start", folder, "--cpus", "1"], check=True, stdout=subprocess.DEVNULL)
    try:
        yield Cluster(folder)
    finally:
        subprocess.run([*script, "stop", folder], check=True)


def _written(articles: Sequence[dict[str, Any]], file: Path) -> Path:
    file.write_text("".join(json.dumps(each) + "\n" for each in articles))
    return file


def _resolve(cluster: Cluster, articles: Sequence[dict[str, Any]], scratch: Path, *, kill: bool = False) -> Ended:
    run = scratch / f"run-{len(articles)}"
    ended = cluster.submit("resolve.py", _written(articles, run.with_suffix(".jsonl")), "--out", run, kill=kill)
    manifest, disk = Run.open(run).manifest, sum(each.stat().st_size for each in run.rglob("*"))
    stages = {title: seconds for title, seconds in manifest.stage_seconds.items() if seconds >= ended.seconds / 100}
    sizes = {"mentions": manifest.mentions, "topics": manifest.topics.count, "disk_mb": disk // 10**6}
    show(articles=len(articles), **sizes, seconds=ended.seconds, largest_gb=ended.largest_gb, killed=ended.killed)
    show(stages=stages)
    return ended


def at_scale(cluster: Cluster, articles: Sequence[dict[str, Any]], count: int, scratch: Path) -> None:
    few = _resolve(cluster, articles[: count // 10], scratch)
    file = _written(articles[:count], scratch / "dry.jsonl")
    dry = cluster.submit("resolve.py", file, "--out", scratch / "dry", "--dry-run")
    [(hours, minutes, seconds)] = _ESTIMATE.findall(dry.log)
    show(dry_run_seconds=dry.seconds, estimate=(estimate := 3600 * int(hours) + 60 * int(minutes) + int(seconds)))
    many = _resolve(cluster, articles[:count], scratch, kill=True)
    ratios = many.seconds / few.seconds, many.largest_gb / few.largest_gb, estimate / many.seconds
    show(**{name: round(each, 2) for name, each in zip(("time", "memory", "estimate"), ratios, strict=True)})
    last = (date.fromisoformat(articles[count - 1]["date"]) + timedelta(7)).isoformat()
    week = [each for each in articles[count:] if each["date"] <= last]
    added = cluster.submit("add.py", scratch / f"run-{count}", _written(week, scratch / "week.jsonl"))
    show(added=len(week), seconds=added.seconds, largest_gb=added.largest_gb)


def against_one_process(file: Path, scratch: Path) -> None:
    """Times the whole command with and without its private Ray cluster."""
    seconds = [pairedrl("resolve", file, "--out", scratch / way, f"--{way}").seconds for way in ("ray", "no-ray")]
    show(on_ray=round(seconds[0], 1), in_one_process=round(seconds[1], 1), ratio=round(seconds[0] / seconds[1], 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed", type=Path, help="articles in the order of their dates, as .jsonl.gz")
    parser.add_argument("scratch", type=Path, metavar="SCRATCH", help="a new folder")
    parser.add_argument("--articles", type=int, default=3000)
    parser.add_argument("--against-one-process", action="store_true", help="instead, time the job with and without Ray")
    options = parser.parse_args()
    (scratch := options.scratch.absolute()).mkdir(parents=True)
    articles = read_lines(options.feed)
    if options.against_one_process:
        return against_one_process(_written(articles[: options.articles], scratch / "articles.jsonl"), scratch)
    with cluster_in(scratch / "cluster") as cluster:
        at_scale(cluster, articles, options.articles, scratch)


if __name__ == "__main__":
    main()
