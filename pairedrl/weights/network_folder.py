"""A trained network on disk, in a bucket or in the package. Opening one needs no torch.

A folder is *whole*, with every weight, or *packed*: only what training changed, in half precision, over an encoder
that comes from the model hub. Its description is written last.
"""

import hashlib
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ValidationError

from pairedrl.errors import ModelError, describe
from pairedrl.model.hub import fetch_weights
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.text.subwords import SubwordTokenizer

if TYPE_CHECKING:
    from torch.nn import Module

FORMAT = 1
SHIPPED = Path(__file__).parent
_WHOLE, _PACKED, _ENCODER, _TOKENIZER = "model.safetensors", "adapter.safetensors", "encoder.json", "tokenizer.json"


class EncoderRecord(BaseModel, frozen=True):
    name: str
    revision: str | None
    sha256: str


class NetworkInfo(BaseModel, frozen=True):
    format: int = FORMAT
    encoder: EncoderRecord
    training: dict[str, Any] = {}
    files: dict[str, str] = {}
    """The SHA-256 of each file."""
    unpacked_from: str | None = None
    """The fingerprint of the packed network that has the same weights."""


Info = TypeVar("Info", bound=NetworkInfo)
Network = TypeVar("Network", bound="Module")


@dataclass(frozen=True)
class NetworkFolder(Generic[Info]):
    place: Location | str
    """A shipped network goes by its versioned name, since the package lies elsewhere on another node."""
    info: Info

    DESCRIPTION: ClassVar[str]
    INFO: ClassVar[type[NetworkInfo]]
    NAMES: ClassVar[Mapping[str, str]]
    """The shipped ones: each name that users may give, and the version that it stands for."""
    ABSENT: ClassVar[str]
    """What to say of a place that holds none."""

    @classmethod
    def open(cls, where: str | Path | Location) -> Self:
        """A string in `NAMES` is a shipped network; `./small` is a folder."""
        place = cls.NAMES[where] if isinstance(where, str) and where in cls.NAMES else Location.of(where)
        if isinstance(place, str) and place != where and Path(str(where), cls.DESCRIPTION).exists():
            raise ModelError(f"{where}: is both a folder here and a shipped model; give --model ./{where} or {place}")
        location = _location_of(place)
        description = location / cls.DESCRIPTION
        if not (location.is_dir() and description.exists()):
            raise ModelError(f"{where}: {cls.ABSENT}")
        content = description.read_json()
        version = content.get("format") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise ModelError(f"{location}: the model has format {version}; upgrade pairedrl to load it")
        try:
            info: Any = cls.INFO.model_validate(content)
        except ValidationError as error:
            raise ModelError(f"{description}: {describe(error)}") from error
        folder = cls(place, info)
        for name in folder._files:
            if not (location / name).exists():
                raise ModelError(f"{location}: the model lacks {name}; copy the whole folder")
        return folder

    @property
    def location(self) -> Location:
        return _location_of(self.place)

    @property
    def name(self) -> str:
        return str(self.place)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.info.files)

    @property
    def is_packed(self) -> bool:
        return _PACKED in self.info.files

    @property
    def needed_by_workers(self) -> list[Location]:
        return [self.place] if isinstance(self.place, Location) else []

    @property
    def _files(self) -> tuple[str, str, str]:
        return _PACKED if self.is_packed else _WHOLE, _ENCODER, _TOKENIZER

    @classmethod
    def _write(cls, location: Location, contents: dict[str, bytes], info: Info) -> Self:
        (location / cls.DESCRIPTION).remove()
        for name, content in contents.items():
            (location / name).write_bytes(content)
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        return cls(location, info.model_copy(update={"files": hashes}))._described()

    def _described(self) -> Self:
        (self.location / self.DESCRIPTION).write_json(self.info.model_dump(mode="json"))
        return self

    @classmethod
    def save(cls, location: Location, network: "Module", tokenizer: SubwordTokenizer, info: Info) -> Self:
        """Write a whole folder."""
        from pairedrl.model.weights import dump_network

        contents = (*dump_network(network), tokenizer.definition.encode())
        return cls._write(location, dict(zip((_WHOLE, _ENCODER, _TOKENIZER), contents, strict=True)), info)

    def copy_to(self, target: Location, **training: Any) -> Self:
        """Copy the network, adding `training` to its training record."""
        (target / self.DESCRIPTION).remove()
        for name in self._files:
            (self.location / name).copy_to(target / name)
        return type(self)(target, self.info.model_copy(update={"training": self.info.training | training}))._described()

    def pack_to(self, target: Location) -> Self:
        from pairedrl.model.adapters import pack

        rest = {name: self._read(name) for name in (_ENCODER, _TOKENIZER)}
        return self._write(target, {_PACKED: pack(self.load_model(), self._base_encoder())} | rest, self.info)

    def unpack_to(self, target: Location) -> Self:
        info = self.info.model_copy(update={"unpacked_from": self.fingerprint})
        return self.save(target, self.load_model(), self.load_tokenizer(), info)

    def _read(self, name: str) -> bytes:
        content = (self.location / name).read_bytes()
        if hashlib.sha256(content).hexdigest() != self.info.files.get(name):
            raise ModelError(
                f"{self.location / name}: damaged or replaced; it is not the file that {self.DESCRIPTION} lists"
            )
        return content

    def load_tokenizer(self) -> SubwordTokenizer:
        return SubwordTokenizer(self._read(_TOKENIZER).decode())

    def _offline_advice(self) -> str:
        return (
            f"Without a network, run `pairedrl download {shlex.quote(self.name)} DIR` on a machine that has one, "
            "copy DIR here, and run `resolve` with --model DIR."
        )

    def _fetch(self) -> str:
        return fetch_weights(self.info.encoder.name, self.info.encoder.revision)

    def fetch_encoder(self) -> str | None:
        """The folder of a packed network's encoder, which is downloaded on first use."""
        try:
            return self._fetch() if self.is_packed else None
        except ModelError as error:
            raise ModelError(f"{self.name}: {error}. {self._offline_advice()}") from error

    def _base_encoder(self) -> "Module":
        from pairedrl.model.encoder import load_module, weights_hash

        record, folder = self.info.encoder, self.fetch_encoder() or self._fetch()
        module = load_module(folder)
        if (found := weights_hash(module)) != record.sha256:
            raise ModelError(
                f"{self.name} was trained over other weights than those in {folder} (sha256 "
                f"{record.sha256[:12]}, not {found[:12]}); restore that encoder, or delete it from the hub's cache"
            )
        return module

    def _load(self, build: Callable[[Any], Network]) -> Network:
        """`build` puts the network around an encoder."""
        from pairedrl.model.weights import restore_packed, restore_whole

        if self.is_packed:
            return restore_packed(build, self._read(_PACKED), self._base_encoder(), self.name)
        return restore_whole(build, self._read(_WHOLE), self._read(_ENCODER), self.name)

    def load_model(self) -> "Module":
        raise NotImplementedError


def _location_of(place: Location | str) -> Location:
    return place if isinstance(place, Location) else Location.of(SHIPPED / place)
