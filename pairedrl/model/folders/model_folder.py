"""Opens and stores a trained coreference model with its thresholds, and names the models that ship."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pairedrl.config import ArgumentSettings, BlendSettings
from pairedrl.errors import ModelError
from pairedrl.model.architecture import Architecture
from pairedrl.model.folders.stackable_folder import StackableFolder, StackableInfo
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.vocabulary import Kind, Scope

if TYPE_CHECKING:
    from pairedrl.model.pairwise import PairModel


class ModelInfo(StackableInfo, frozen=True):
    architecture: Architecture
    thresholds: dict[Kind, dict[Scope, float]]
    arguments: ArgumentSettings | None = None
    reader: str | None = None
    """It names the shipped reader that the model works behind, unless its folder holds another."""
    blend: BlendSettings | None = None
    """It has a threshold for each kind, and is None if the model does not work on a budget."""

    NEWEST_FORMAT = 3

    def stored(self) -> dict[str, Any]:
        """Returns the JSON. A model that has no use for a later format keeps format 1, which every release opens."""
        if self.blend or self.packed_over:
            return super().stored() | {"format": self.NEWEST_FORMAT}
        return self.model_dump(mode="json", exclude={"reader", "blend", "packed_over"})


@dataclass(frozen=True)
class ModelFolder(StackableFolder[ModelInfo]):
    short_name: str | None = None
    """It is `small` or `base` if the model was opened by that name."""

    DESCRIPTION = "model.json"
    INFO = ModelInfo
    NOUN = "model"
    NAMES = {"small": "small-v3", "base": "base-v3"} | {
        name: name for name in ("small-v1", "small-v2", "small-v3", "base-v1", "base-v2", "base-v3")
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

    def load_model(self) -> "PairModel":
        from pairedrl.model.pairwise import PairModel

        return self._load(lambda encoder: PairModel(encoder, self.info.architecture))
