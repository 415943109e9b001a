"""Opens, hashes and fetches a trained network on disk, in a bucket or in the package. None of that needs torch.

A folder holds files of weights and a description in JSON. The description is written last, so that an interrupted
save cannot pass for a whole one. `PackableFolder` and `PeftFolder` read the two ways of laying out the weights.
"""

import hashlib
import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ValidationError

from pairedrl.errors import ModelError, StorageError, describe
from pairedrl.model.hub import HubUnreachable, fetch_weights
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.owned import Outputs

_NUMBERS = re.compile(r"\[\n[-\d.e,\s]+\]")
"""A list of numbers takes one line, or a learnt score would take thousands."""
FORMAT = 1
SHIPPED = Path(__file__).parents[2] / "weights"


class EncoderRecord(BaseModel, frozen=True):
    name: str
    revision: str | None
    sha256: str


class NetworkInfo(BaseModel, frozen=True):
    format: int = FORMAT
    encoder: EncoderRecord
    training: dict[str, Any] = {}
    files: dict[str, str] = {}
    """It holds the SHA-256 of each file, if the description lists them."""
    unpacked_from: str | None = None
    """This is the fingerprint of the packed network that has the same weights."""

    VERSION_KEY: ClassVar[str] = "format"
    NEWEST_FORMAT: ClassVar[int] = FORMAT

    @classmethod
    def from_stored(cls, content: Any) -> Self:
        return cls.model_validate(content)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


Info = TypeVar("Info", bound=NetworkInfo)


def content_hash(location: Location) -> str:
    """Returns the SHA-256 of a file, or of the files directly in a folder. Training records hold this value."""
    digest = hashlib.sha256()
    for file in location.children() if location.is_dir() else [location]:
        if not file.is_dir():
            digest.update(file.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class NetworkFolder(Generic[Info]):
    place: Location | str
    """A shipped network goes by its versioned name, since the package lies elsewhere on another node."""
    info: Info

    DESCRIPTION: ClassVar[str]
    INFO: ClassVar[type[NetworkInfo]]
    NAMES: ClassVar[Mapping[str, str]]
    """It maps each name of a shipped network that users may give to the version that it stands for."""
    ABSENT: ClassVar[str]
    """This is the error's text for a location that holds no such network."""
    WRITTEN: ClassVar[tuple[str, ...]]
    """These are the files that a training writes, besides the description."""
    OPTIONAL: ClassVar[tuple[str, ...]] = ()
    """These are the written files that loading does not need."""

    @classmethod
    def open(cls, where: str | Path | Location) -> Self:
        """Opens a network. A string in `NAMES` is a shipped one, while `./small` is a folder."""
        source = cls.NAMES[where] if isinstance(where, str) and where in cls.NAMES else Location.of(where)
        if isinstance(source, str) and source != where and Path(str(where), cls.DESCRIPTION).exists():
            raise ModelError(
                f"{where}: is both a folder here and a shipped model; give --model ./{where}, or rename it"
            )
        location = _location_of(source)
        description = location / cls.DESCRIPTION
        if not (location.is_dir() and description.exists()):
            raise ModelError(f"{where}: {cls.ABSENT}")
        content = description.read_json()
        version = content.get(cls.INFO.VERSION_KEY) if isinstance(content, dict) else None
        if isinstance(version, int) and version > cls.INFO.NEWEST_FORMAT:
            raise ModelError(f"{location}: the model has format {version}; upgrade pairedrl to load it")
        try:
            info: Any = cls.INFO.from_stored(content)
        except ValidationError as error:
            raise ModelError(f"{description}: {describe(error)}") from error
        folder = cls(source, info)
        for name in folder._files:
            if not folder._file(name).exists():
                raise ModelError(f"{location}: the model lacks {name}; copy the whole folder")
        return folder

    @property
    def location(self) -> Location:
        return _location_of(self.place)

    @property
    def name(self) -> str:
        return str(self.place)

    @property
    def given_name(self) -> str:
        """Returns the name that opens the same network again."""
        return self.name

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.info.files or content_hash(self.location))

    @property
    def needed_by_workers(self) -> list[Location]:
        return [self.place] if isinstance(self.place, Location) else []

    @property
    def is_packed(self) -> bool:
        """Tells whether the folder holds only what training changed, and so needs its base encoder."""
        raise NotImplementedError

    @property
    def _files(self) -> tuple[str, ...]:
        """Names the files that loading needs, besides the description."""
        raise NotImplementedError

    @classmethod
    def _hashes_beside(cls, file: Location) -> Mapping[str, str] | None:
        """Returns the hashes in the description beside a file, or None if no description of ours is there."""
        try:
            return cls.open(file.parent).info.files
        except (ModelError, StorageError):
            return None

    @classmethod
    def _vouches_for(cls, file: Location) -> bool:
        return (cls._hashes_beside(file) or {}).get(file.name) == content_hash(file)

    @classmethod
    def _has_no_hash(cls, file: Location) -> bool:
        """Tells whether a file is the description, or lies beside one without hashes. No edit would show in either."""
        hashes = cls._hashes_beside(file)
        return hashes is not None and (file.name == cls.DESCRIPTION or not hashes)

    @classmethod
    def outputs(cls, location: Location, maker: str = "trained network", **options: Any) -> Outputs:
        return Outputs(location, maker, listed=cls._vouches_for, resembles=cls._has_no_hash, **options)

    @classmethod
    def check_target(cls, location: Location) -> None:
        """Raises, before a training, if its network could not be written there."""
        cls.outputs(location).check([cls.DESCRIPTION, *cls.WRITTEN])

    @classmethod
    def _write(cls, target: Location | Outputs, contents: Mapping[str, Iterable[bytes]], info: Info) -> Self:
        outputs = target if isinstance(target, Outputs) else cls.outputs(target)
        description = json.dumps(info.stored(), indent=2, ensure_ascii=False) + "\n"
        description = _NUMBERS.sub(lambda listed: "".join(listed[0].split()), description)
        outputs.write({**contents, cls.DESCRIPTION: [description.encode()]}, cls.DESCRIPTION)
        return cls(outputs.folder, info)

    def _file(self, name: str) -> Location:
        return self.location / name

    def _read(self, name: str) -> bytes:
        return self._file(name).read_bytes()

    def check_copy(self, target: Location) -> None:
        """Raises, before any long work, if `copy_to` could not write there."""
        self.outputs(target).check([self.DESCRIPTION, *self._files])

    def copy_to(self, target: Location, **training: Any) -> Self:
        """Copies the network, and adds `training` to its training record."""
        names = [*self._files, *(name for name in self.OPTIONAL if (self.location / name).exists())]
        contents = {name: self._file(name).blocks() for name in names}
        return self._write(target, contents, self.info.model_copy(update={"training": self.info.training | training}))

    def _offline_advice(self) -> str:
        return (
            f"Without a network, run `pairedrl download {shlex.quote(self.given_name)} DIR` on a machine that has one, "
            "copy DIR here, and run `resolve` with --model DIR."
        )

    def fetch_base(self) -> str:
        """Returns the local folder of the encoder that it was trained over, which is downloaded on first use."""
        return fetch_weights(self.info.encoder.name, self.info.encoder.revision)

    def fetch_encoder(self) -> str | None:
        """Calls `fetch_base` if loading needs it, and gives advice if that fails."""
        try:
            return self.fetch_base() if self.is_packed else None
        except HubUnreachable as error:
            raise ModelError(f"{self.name}: {error}. {self._offline_advice()}") from error
        except ModelError as error:
            raise ModelError(f"{self.name}: {error}") from error

    def _check_base(self, sha256: str, where: str) -> None:
        if sha256 != (expected := self.info.encoder.sha256):
            raise ModelError(
                f"{self.name} was trained over other weights than those in {where} (sha256 "
                f"{expected[:12]}, not {sha256[:12]}); restore that encoder, or delete it from the hub's cache"
            )


def _location_of(source: Location | str) -> Location:
    return source if isinstance(source, Location) else Location.of(SHIPPED / source)
