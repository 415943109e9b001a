"""Lets a model or a reader be packed over a shipped one, so that it stores only the change from that one's encoder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from safetensors import SafetensorError

from pairedrl.errors import ModelError
from pairedrl.model.folders.network_folder import NetworkInfo
from pairedrl.model.folders.packable_folder import PACKED, Network, PackableFolder
from pairedrl.storage import Location
from pairedrl.storage.owned import Outputs

if TYPE_CHECKING:
    from torch.nn import Module


class StackableInfo(NetworkInfo, frozen=True):
    packed_over: str | None = None
    """It names a shipped network. The packed weights then hold only the change from that network's encoder."""


Info = TypeVar("Info", bound=StackableInfo)


class StackableFolder(PackableFolder[Info]):
    NOUN: ClassVar[str]

    def over(self, shipped: str) -> Self:
        """Returns this whole network, marked so that `pack_to` packs it over the shipped one."""
        if self.is_packed:
            raise ModelError(
                f"{self.name}: is packed already; --over takes a whole {self.NOUN}, as `download` writes it"
            )
        if shipped not in self.NAMES:
            raise ModelError(f"--over {shipped}: expected a shipped {self.NOUN}, one of {', '.join(self.NAMES)}")
        if (theirs := self.open(shipped).info.encoder) != self.info.encoder:
            raise ModelError(f"--over {shipped}: has the encoder {theirs.name}, and {self.name} has another")
        info: Any = self.info.model_copy(update={"packed_over": self.NAMES[shipped]})
        return replace(self, info=info)

    def unpack_to(self, target: Location | Outputs) -> Self:
        info = self.info.model_copy(update={"unpacked_from": self.fingerprint, "packed_over": None})
        return self.save(target, self.load_model(), self.load_tokenizer(), info)

    def _base_encoder(self) -> "Module":
        if not self.info.packed_over:
            return super()._base_encoder()
        below: Any = self.open(self.info.packed_over).load_model()
        return below.encoder

    def _load_bare(self, build: Callable[[Any], Network]) -> Network:
        """Does as `_load` for a shipped network over a BERT, without importing transformers. It cannot be trained."""
        from pairedrl.model.adapters import unpack, weights_hash
        from pairedrl.model.bare_bert import BareBert

        if self.info.packed_over:
            below: Any = self.open(self.info.packed_over)
            encoder = below.load_to_read().encoder
        else:
            folder = self.fetch_encoder() or self.fetch_base()
            try:
                encoder = BareBert(Path(folder))
            except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
                raise ModelError(
                    f"cannot load the encoder in {folder}: {error}; delete it from the hub's cache"
                ) from error
            self._check_base(weights_hash(encoder), folder)
        network = build(encoder)
        network.load_state_dict(unpack(self._read(PACKED), encoder), assign=True)
        return network.eval()

    def _file(self, name: str) -> Location:
        """The package stores a tokenizer once, so a folder may leave out a file that the network below it has too."""
        if self.info.packed_over and not (self.location / name).exists():
            below = self.open(self.info.packed_over)
            if below.info.files.get(name) == self.info.files.get(name):
                return below._file(name)
        return self.location / name
