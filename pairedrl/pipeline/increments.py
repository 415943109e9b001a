"""Stores what one `resolve` or `add` brings to a run, in parts that are never written again."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from pairedrl import __version__
from pairedrl.documents.parts import Documents
from pairedrl.pairs.segments import Partitions
from pairedrl.runs.register import KeepEdges, KeepSegments, Register, Sample, numbered
from pairedrl.runs.run import DOCUMENT_TABLES, RUN_FORMAT, Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Task, commit, part_in, read_receipt
from pairedrl.topics.signatures import SAMPLE_DOCUMENTS


def number_of(partition: str) -> int:
    return int(partition.rpartition("-")[2])


def emptied(run: Run) -> Run:
    """A run of today's format that has these settings, and no rows yet."""
    topics = run.manifest["topics"] | {"count": 0}
    history: dict[str, Any] = {"birth": run.birth, "increments": [], "added": [], "joined_topics": {}}
    return run.with_values(format=RUN_FORMAT, parts={}, counts={}, entities=0, topics=topics, **history)


def with_increment(run: Run, command: str, **facts: Any) -> Run:
    entry = {"number": run.next_increment, "command": command, "time": datetime.now(UTC).isoformat(timespec="seconds")}
    return run.with_values(increments=[*run.manifest["increments"], entry | {"pairedrl": __version__} | facts])


def timing(started: float, executor: Executor) -> dict[str, Any]:
    stages = {title: round(seconds, 1) for title, seconds in executor.seconds.items()}
    return {"seconds": round(time.monotonic() - started, 1), "stage_seconds": stages}


def with_sample(run: Run, documents: Documents, executor: Executor) -> Run:
    """With the frequencies of these documents' words too, while its sample has room."""
    earlier = run.parts("frequencies")
    if earlier and (read_receipt(earlier[0]) or {}).get("documents") == SAMPLE_DOCUMENTS:
        return run
    name = fingerprint([part.name for part in earlier], documents.fingerprint)
    stage = Sample(run.location / "current/frequencies", earlier)
    return run.with_parts(frequencies=executor.stored(stage, [Task(name, documents.parts[:SAMPLE_DOCUMENTS])]))


@dataclass(frozen=True)
class Increment:
    documents: Documents
    """With their topics."""
    segments: Partitions
    vectors: bool
    """Whether the segments have them."""
    edges: Mapping[str, Sequence[Location]]
    """By partition, the paired scores of a budget."""
    boilerplate: pa.Table | None = None
    own_topics: Mapping[str, str] = field(default_factory=dict)

    def store(self, run: Run, executor: Executor, number: int = 0, earlier: Sequence[Location] = ()) -> Run:
        """A document is registered under the increment of this `number`, unless an `earlier` register has it."""
        folder, store, sample = run.location / "increments", self.segments.store, run.parts("frequencies")
        tag, parts = fingerprint(store.folder.name, store.name), self.documents.parts
        homes = {name: numbered(tag, number_of(name)) for name in self.segments.sizes}
        tables = (*DOCUMENT_TABLES, "vectors") if run.reader else DOCUMENT_TABLES
        new = {table: [part.file(table) for part in parts] for table in tables}

        keep = KeepSegments(folder / "segments", store, self.vectors)
        new["segments"] = executor.stored(keep, [Task(home, name) for name, home in homes.items()])
        edges = {name: own for name, own in self.edges.items() if own}
        tasks = [
            Task(f"{homes[name]}-{fingerprint([each.parent.name for each in own])}", own) for name, own in edges.items()
        ]
        new["edges"] = executor.stored(KeepEdges(folder / "edges"), tasks)
        register = Register(
            folder / "register", sample, tag, self.segments.count, number, list(earlier), self.own_topics
        )
        name = fingerprint(tag, number, [part.name for part in (*sample, *earlier)])
        tasks = [Task(numbered(name, at), each.payload, each.weight) for at, each in enumerate(self.documents.groups())]
        new["register"] = executor.stored(register, tasks)
        if self.boilerplate:
            new["boilerplate"] = [part_in(folder / "boilerplate", fingerprint(self.boilerplate.to_pydict(), number))]
            if read_receipt(new["boilerplate"][0]) is None:
                commit(new["boilerplate"][0], self.boilerplate, {})
        return run.with_parts(**{table: run.parts(table) + own for table, own in new.items()})
