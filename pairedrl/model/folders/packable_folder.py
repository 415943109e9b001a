"""Lays out models and detectors: weights, the encoder's configuration and the tokenizer, each with its hash.

A folder is *whole*, with every weight, or *packed*: only what training changed, in half precision, over an encoder
that comes from the model hub.
"""

import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pairedrl.errors import ModelError
from pairedrl.model.folders.network_folder import Info, NetworkFolder
from pairedrl.storage import Location
from pairedrl.storage.owned import Outputs
from pairedrl.text.subwords import SubwordTokenizer

if TYPE_CHECKING:
    from torch.nn import Module

_WHOLE, PACKED, _ENCODER, _TOKENIZER = "model.safetensors", "adapter.safetensors", "encoder.json", "tokenizer.json"
Network = TypeVar("Network", bound="Module")


class PackableFolder(NetworkFolder[Info]):
    WRITTEN = _WHOLE, _ENCODER, _TOKENIZER

    @property
    def is_packed(self) -> bool:
        return PACKED in self.info.files

    @property
    def _files(self) -> tuple[str, ...]:
        return PACKED if self.is_packed else _WHOLE, _ENCODER, _TOKENIZER

    @classmethod
    def _write_with_hashes(cls, location: Location | Outputs, contents: dict[str, bytes], info: Info) -> Self:
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        blocks = {name: [content] for name, content in contents.items()}
        return cls._write(location, blocks, info.model_copy(update={"files": hashes}))

    def _read(self, name: str) -> bytes:
        content = super()._read(name)
        if hashlib.sha256(content).hexdigest() != self.info.files.get(name):
            raise ModelError(
                f"{self.location / name}: damaged or replaced; it is not the file that {self.DESCRIPTION} lists"
            )
        return content

    @classmethod
    def save(cls, location: Location | Outputs, network: "Module", tokenizer: SubwordTokenizer, info: Info) -> Self:
        """Writes a whole folder."""
        from pairedrl.model.weights import dump_network

        weights, encoder = dump_network(network)
        contents = {_WHOLE: weights, _ENCODER: encoder, _TOKENIZER: tokenizer.definition.encode()}
        return cls._write_with_hashes(location, contents, info)

    def pack_to(self, target: Location | Outputs) -> Self:
        from pairedrl.model.adapters import pack

        rest = {name: self._read(name) for name in (_ENCODER, _TOKENIZER)}
        contents = {PACKED: pack(self.load_model(), self._base_encoder())} | rest
        return self._write_with_hashes(target, contents, self.info)

    def unpack_to(self, target: Location | Outputs) -> Self:
        info = self.info.model_copy(update={"unpacked_from": self.fingerprint})
        return self.save(target, self.load_model(), self.load_tokenizer(), info)

    def load_tokenizer(self) -> SubwordTokenizer:
        return SubwordTokenizer(self._read(_TOKENIZER).decode())

    def _base_encoder(self) -> "Module":
        from pairedrl.model.adapters import weights_hash
        from pairedrl.model.encoder import load_module

        folder = self.fetch_encoder() or self.fetch_base()
        module = load_module(folder)
        self._check_base(weights_hash(module), folder)
        return module

    def _load(self, build: Callable[[Any], Network]) -> Network:
        """Loads the weights into the network that `build` puts around an encoder."""
        from pairedrl.model.weights import restore_packed, restore_whole

        if self.is_packed:
            return restore_packed(build, self._read(PACKED), self._base_encoder(), self.name)
        return restore_whole(build, self._read(_WHOLE), self._read(_ENCODER), self.name)

    def load_model(self) -> "Module":
        raise NotImplementedError
