"""Splits the documents that came without mentions into sentences, and finds their mentions."""

from dataclasses import dataclass, replace

import pyarrow as pa

from pairedrl.documents import documents_to_table
from pairedrl.mentions.folder import DetectorFolder
from pairedrl.pipeline.corpus import Corpus
from pairedrl.stages.stage import Executor, Receipt, Stage, Unit
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint


@dataclass
class Detect(Stage):
    corpus: Corpus
    detector: DetectorFolder
    title = "Finding mentions"
    noun = "documents"

    @property
    def holds_model(self) -> bool:
        return True

    def compute(self, unit: Unit) -> tuple[pa.Table, Receipt]:
        from pairedrl.mentions.detector import load_detector

        return documents_to_table(load_detector(self.detector).mark(self.corpus.read(unit.name))), {}


def detect_mentions(corpus: Corpus, detector: DetectorFolder, work: Location, executor: Executor) -> Corpus:
    name = fingerprint(corpus.fingerprint, detector.fingerprint)
    stage = Detect(work / f"mentions-{name}", corpus, detector)
    executor.run(stage, corpus.units)
    return replace(corpus, folder=stage.folder, fingerprint=name)
