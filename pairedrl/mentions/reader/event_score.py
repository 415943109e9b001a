"""Holds the learnt score of two event mentions: a small network, stored as plain numbers. It needs no torch."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from pairedrl.errors import ModelError
from pairedrl.storage.hashing import fingerprint

_DIGITS = 6
"""Logits are rounded, so that the order of a sum, which varies with the number of threads, changes none."""


class Layer(BaseModel, frozen=True):
    weights: list[list[float]]
    """It has a row for each output."""
    biases: list[float]


class EventScore(BaseModel, frozen=True):
    features: dict[str, tuple[float, float]]
    """It gives each input's mean and scale, in the order of the first layer. Later versions only ever add names."""
    layers: list[Layer]
    cut: float
    """Two mentions are best joined where their chance has this logit. Users see that as one half."""

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.model_dump())

    def inputs(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """Returns [pair, feature], in which 0 stands for a feature's mean."""
        if unknown := self.features.keys() - features.keys():
            raise ModelError(f"the reader's score needs the feature {min(unknown)}; upgrade pairedrl to use it")
        inputs = np.empty((len(self.features), len(features[next(iter(self.features))])))
        for row, (name, (mean, scale)) in zip(inputs, self.features.items(), strict=True):
            np.subtract(features[name], mean, out=row, dtype=float)
            row /= scale
        return inputs.T

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """Returns the logit of each pair being one event, less `cut`."""
        for number, layer in enumerate(self.layers):
            inputs = (np.maximum(inputs, 0, out=inputs) if number else inputs) @ np.array(layer.weights).T
            inputs += layer.biases
        return np.asarray((inputs[:, 0] - self.cut).round(_DIGITS))
