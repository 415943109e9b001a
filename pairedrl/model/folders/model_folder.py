"""Opens and stores a trained coreference model with its thresholds, and names the models that ship."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pairedrl.config import ArgumentSettings, BlendSettings
from pairedrl.errors import ModelError
from pairedrl.model.architecture import Architecture
from pairedrl.model.folders.network_folder import NetworkInfo
from pairedrl.model.folders.packable_folder import PackableFolder
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.owned import Outputs
from pairedrl.vocabulary import Kind, Scope

if TYPE_CHECKING:
    from torch.nn import Module

    from pairedrl.model.pairwise import PairModel


class ModelInfo(NetworkInfo, frozen=True):
    architecture: Architecture
    thresholds: dict[Kind, dict[Scope, float]]
    arguments: ArgumentSettings | None = None
    reader: str | None = None
    """It names the shipped reader that the model works behind, unless its folder holds another."""
    blend: BlendSettings | None = None
    """It has a threshold for each kind, and is None if the model does not work on a budget."""
    packed_over: str | None = None
    """It names a shipped model. The packed weights then hold only the change from that model's encoder."""

    NEWEST_FORMAT = 2

    def stored(self) -> dict[str, Any]:
        """Returns the JSON. Without the last three fields a model keeps format 1, which every release opens."""
        if self.blend or self.packed_over:
            return super().stored() | {"format": self.NEWEST_FORMAT}
        return self.model_dump(mode="json", exclude={"reader", "blend", "packed_over"})


@dataclass(frozen=True)
class ModelFolder(PackableFolder[ModelInfo]):
    short_name: str | None = None
    """It is `small` or `base` if the model was opened by that name."""

    DESCRIPTION = "model.json"
    INFO = ModelInfo
    NAMES = {"small": "small-v2", "base": "base-v2"} | {
        name: name for name in ("small-v1", "small-v2", "base-v1", "base-v2")
    }
    ABSENT = "not a model; give `small`, `base`, `lemma` or the --out folder of a finished `pairedrl train`"

    @classmethod
    def open(cls, where: str | Path | Location) -> Self:
        folder = super().open(where)
        for kind in folder.info.architecture.kinds:
            if not folder.info.thresholds.get(kind):
                raise ModelError(f"{folder.location / cls.DESCRIPTION}: no threshold for {kind} mentions")
        is_short = isinstance(folder.place, str) and folder.place != where
        return replace(folder, short_name=str(where)) if is_short else folder

    @property
    def given_name(self) -> str:
        return self.short_name or self.name

    @property
    def fingerprint(self) -> str:
        """Identifies the model by all that changes a score. Thresholds do not count."""
        return fingerprint(self.info.files, self.info.architecture.identity())

    def over(self, shipped: str) -> "ModelFolder":
        """Returns this whole model, marked so that `pack_to` packs it over the shipped one."""
        if self.is_packed:
            raise ModelError(f"{self.name}: is packed already; --over takes a whole model, as `download` writes it")
        if shipped not in self.NAMES:
            raise ModelError(f"--over {shipped}: expected a shipped model, one of {', '.join(self.NAMES)}")
        if (theirs := self.open(shipped).info.encoder) != self.info.encoder:
            raise ModelError(f"--over {shipped}: has the encoder {theirs.name}, and {self.name} has another")
        return replace(self, info=self.info.model_copy(update={"packed_over": self.NAMES[shipped]}))

    def unpack_to(self, target: Location | Outputs) -> "ModelFolder":
        info = self.info.model_copy(update={"unpacked_from": self.fingerprint, "packed_over": None})
        return self.save(target, self.load_model(), self.load_tokenizer(), info)

    def _base_encoder(self) -> "Module":
        over = self.info.packed_over
        return ModelFolder.open(over).load_model().encoder if over else super()._base_encoder()

    def load_model(self) -> "PairModel":
        from pairedrl.model.pairwise import PairModel

        return self._load(lambda encoder: PairModel(encoder, self.info.architecture))
