"""Finds the mentions of the documents that came without any."""

from collections import Counter
from dataclasses import dataclass, replace

import pyarrow as pa

from pairedrl.documents.parts import Documents, Part
from pairedrl.documents.tables import Tables
from pairedrl.mentions.folder import DetectorFolder
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import NetworkStage, Receipt, Task
from pairedrl.vocabulary import Span

Searchable = tuple[list[Document], dict[str, list[Span]]]
"""Documents, and their boilerplate."""


@dataclass
class Detect(NetworkStage[Part]):
    detector: DetectorFolder
    title = "Finding mentions"
    noun = "documents"

    def prepare(self, task: Task[Part]) -> Searchable:
        return task.payload.tables().to_documents(), task.payload.boilerplate()

    def infer(self, prepared: Searchable) -> list[Document]:
        from pairedrl.mentions.detector import load_detector

        return load_detector(self.detector).mark(*prepared)

    def finish(self, inferred: list[Document]) -> tuple[pa.Table, Receipt]:
        mentions = Tables.of(inferred).mentions
        return mentions, {"mentions": Counter(mentions["kind"].to_pylist())}


def detect_mentions(documents: Documents, detector: DetectorFolder, folder: Location, executor: Executor) -> Documents:
    lineage = fingerprint(documents.lineage, detector.fingerprint)
    tasks = [task for task in documents.tasks() if task.payload.census.unmarked]
    stage = Detect(folder / f"mentions-{lineage}", detector)
    return replace(documents.fill("mentions", stage, tasks, executor), lineage=lineage)
