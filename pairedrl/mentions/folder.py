"""A mention detector's settings and its folder. The defaults are those of the shipped one."""

from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt

from pairedrl.config import Settings
from pairedrl.model.folders.network_folder import NetworkInfo
from pairedrl.model.folders.packable_folder import PackableFolder

if TYPE_CHECKING:
    from pairedrl.mentions.tagger import Tagger

DEFAULT_DETECTOR = "mentions-v1"
DETECTOR_IN_MODEL = "detector"
"""A model's folder may hold a detector under this name, as those of `pairedrl download` do."""


class DetectorSettings(Settings):
    encoder: str = "sentence-transformers/all-MiniLM-L12-v2"
    lora_rank: PositiveInt = 16
    head_width: int = Field(default=192, ge=2, multiple_of=2)
    epochs: PositiveInt = 8
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 1.5e-3
    head_learning_rate: PositiveFloat = 3e-3
    dropout: float = Field(default=0.1, ge=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)


class DetectorInfo(NetworkInfo, frozen=True):
    settings: DetectorSettings


class DetectorFolder(PackableFolder[DetectorInfo]):
    DESCRIPTION = "detector.json"
    INFO = DetectorInfo
    NAMES = {"mentions-v1": "mentions-v1"}
    ABSENT = "not a mention detector; give the --out folder of `pairedrl train-mentions`"

    def _offline_advice(self) -> str:
        return (
            "Without a network, run `pairedrl download small DIR` on a machine that has one, copy DIR here, and give "
            f"--model DIR or --set detector=DIR/{DETECTOR_IN_MODEL}."
        )

    def load_model(self) -> "Tagger":
        from pairedrl.mentions.tagger import Tagger

        return self._load(lambda encoder: Tagger(encoder, self.info.settings.head_width))
