"""Finds the pretrained encoder of a new detector or labeller on the driver, and loads it again on each worker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pairedrl.errors import ModelError
from pairedrl.model.encoder import load_pretrained
from pairedrl.model.folders.network_folder import EncoderRecord
from pairedrl.storage import Location
from pairedrl.text.subwords import SubwordTokenizer


@dataclass(frozen=True)
class BaseEncoder:
    record: EncoderRecord
    folder: Location | None
    """It is set if the name is not the hub's. It is absolute, since a worker has another working directory."""
    tokenizer_definition: str

    @classmethod
    def find(cls, name: str) -> Self:
        found = load_pretrained(name)
        record = EncoderRecord(name=name, revision=found.revision, sha256=found.sha256)
        return cls(record, Location.of(name) if Path(name).is_dir() else None, found.tokenizer_definition)

    @property
    def needed_by_workers(self) -> list[Location]:
        return [self.folder] if self.folder else []

    def tokenizer(self) -> SubwordTokenizer:
        return SubwordTokenizer(self.tokenizer_definition)

    def load(self) -> Any:
        name = self.folder.path if self.folder else self.record.name
        found = load_pretrained(name, self.record.revision)
        if found.sha256 != self.record.sha256:
            raise ModelError(f"the encoder {name} has other weights on a worker than on the driver; copy it again")
        return found.module
