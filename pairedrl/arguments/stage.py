"""Labels the arguments of every event, in place of those that the input gave."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from pairedrl.arguments.annotate import add_arguments, open_source
from pairedrl.arguments.identity import source_identity
from pairedrl.arguments.source import RoleSource
from pairedrl.config import ArgumentSettings
from pairedrl.documents.parts import Documents, Part
from pairedrl.documents.tables import Tables
from pairedrl.model.folders.loaded import visible_device
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import NetworkStage, Receipt, Task


@dataclass
class Label(NetworkStage[Part]):
    settings: ArgumentSettings
    title = "Finding arguments"
    noun = "documents"

    @property
    def can_use_gpu(self) -> bool:
        return self.settings.source == "labeller"

    @cached_property
    def _source(self) -> RoleSource:
        return open_source(self.settings, str(visible_device()))

    def close(self) -> None:
        if source := self.__dict__.pop("_source", None):
            source.close()

    def prepare(self, task: Task[Part]) -> list[Document]:
        return task.payload.tables().to_documents(split=True, searched=True)

    def infer(self, prepared: list[Document]) -> list[Document]:
        return add_arguments(prepared, self._source, to_entities=self.settings.map_to_entities)

    def finish(self, inferred: list[Document]) -> tuple[pa.Table, Receipt]:
        arguments = Tables.of(inferred).arguments
        return arguments, {"roles": Counter(arguments["role"].to_pylist())}


def is_labelled(settings: ArgumentSettings | None) -> bool:
    return settings is not None and settings.has_labeller


def label_arguments(
    documents: Documents, settings: ArgumentSettings | None, folder: Location, executor: Executor
) -> Documents:
    """Returns the documents as they are, unless the settings name a labeller."""
    if settings is None or not is_labelled(settings):
        return documents
    lineage = fingerprint(documents.lineage, source_identity(settings))
    stage = Label(folder / f"arguments-{lineage}", settings)
    return replace(documents.fill("arguments", stage, documents.tasks(), executor), lineage=lineage)
