"""What `--model` can name: a shipped or trained model, or the same-head-lemma baseline."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from pairedrl.config import ArgumentSettings, BlendSettings
from pairedrl.mentions.folder import DEFAULT_DETECTOR, DETECTOR_IN_MODEL, DetectorFolder
from pairedrl.mentions.reader.folder import READER_IN_MODEL, ReaderFolder
from pairedrl.model.folders.loaded import kept, visible_device
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.model.segments import ScoredPairs, Segments
from pairedrl.pairs.segments import Cutting
from pairedrl.vocabulary import KINDS, Kind, Scope

if TYPE_CHECKING:
    from pairedrl.model.scorer import Scorer

LEMMA = "lemma"
NO_READER = "none"


class PairScorer(Protocol):
    def score(self, segments: Segments, left: np.ndarray, right: np.ndarray) -> ScoredPairs: ...


class LemmaScorer:
    """1 for two mentions with the same head lemma, else 0. Its segments have one token, which is that lemma."""

    def score(self, segments: Segments, left: np.ndarray, right: np.ndarray) -> ScoredPairs:
        pair, first, second = segments.mention_pairs(left, right)
        same = segments.token_ids[left] == segments.token_ids[right]
        return ScoredPairs.of(segments.keys[first], segments.keys[second], same[pair])


@dataclass(frozen=True)
class Model:
    name: str
    fingerprint: str
    thresholds: dict[Kind, dict[Scope, float]]
    folder: ModelFolder | None = None

    @classmethod
    def open(cls, name: str) -> "Model":
        if name == LEMMA:
            return cls(LEMMA, LEMMA, {kind: {"within": 0.5, "across": 0.5} for kind in KINDS})
        folder = ModelFolder.open(name)
        return cls(folder.name, folder.fingerprint, folder.info.thresholds, folder)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.folder.info.architecture.kinds if self.folder else KINDS

    @property
    def arguments(self) -> ArgumentSettings | None:
        """The source of arguments that it was trained with; None for a trigger-only model."""
        return self.folder.info.arguments if self.folder else None

    @property
    def blend(self) -> BlendSettings | None:
        return self.folder.info.blend if self.folder else None

    @property
    def scorer_name(self) -> str:
        """As its edges give it."""
        return "paired" if self.folder else LEMMA

    @property
    def is_shipped(self) -> bool:
        return self.folder is not None and isinstance(self.folder.place, str)

    @property
    def reads_position(self) -> bool:
        return self.folder is not None and self.folder.info.architecture.position

    def cutting(self, kinds: tuple[Kind, ...]) -> Cutting:
        return Cutting.of(self.folder, kinds) if self.folder else Cutting(None, 0, kinds)

    def open_detector(self, name: str | None) -> DetectorFolder:
        own = self.folder and self.folder.location / DETECTOR_IN_MODEL
        return DetectorFolder.open(name or (own if own and own.is_dir() else DEFAULT_DETECTOR))

    def open_reader(self, name: str | None = None) -> ReaderFolder | None:
        """The one named, or else the model's own."""
        if name:
            return None if name == NO_READER else ReaderFolder.open(name)
        if self.folder and (own := self.folder.location / READER_IN_MODEL).is_dir():
            return ReaderFolder.open(own)
        return ReaderFolder.open(self.folder.info.reader) if self.folder and self.folder.info.reader else None

    def load_scorer(self, precision: str) -> PairScorer:
        return load_neural_scorer(self.folder, precision) if self.folder else LemmaScorer()


def load_neural_scorer(folder: ModelFolder, precision: str) -> "Scorer":
    from pairedrl.model.scorer import Scorer

    def load() -> Scorer:
        return Scorer(folder.load_model(), folder.load_tokenizer().template(2), visible_device(), precision)

    return kept("scorer", (folder.fingerprint, precision), load)
