"""Defines the settings of `tune` and `tune-reader`: those of the training, and a `search` section."""

from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from pairedrl.config import Execution, Settings, TrainConfig, check, flatten, with_values
from pairedrl.mentions.reader.folder import ReaderSettings

_EVALUATIONS = 4
"""ASHA can stop a trial only where it reports, so a trial reports this often unless told otherwise."""


class Range(Settings):
    """Holds the values that a setting may take, in exactly one of these fields."""

    log_uniform: tuple[PositiveFloat, PositiveFloat] | None = None
    uniform: tuple[float, float] | None = None
    integer: tuple[int, int] | None = None
    choice: list[Any] | None = Field(default=None, min_length=1)

    @property
    def extremes(self) -> list[Any]:
        return list(self.log_uniform or self.uniform or self.integer or self.choice or ())

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if not self.extremes or (self.choice is None and self.extremes[0] >= self.extremes[1]):
            raise ValueError("expected [low, high], with low below high")
        return self


class SearchSettings(Settings):
    space: dict[str, Range] = Field(default={"training.learning_rate": Range(log_uniform=(1e-5, 3e-4))}, min_length=1)
    trials: PositiveInt = 8
    concurrent: PositiveInt | None = None
    grace_percent: int = Field(default=25, ge=1, le=100)
    reduction: float = Field(default=2, gt=1)
    seed: NonNegativeInt = 0

    @field_validator("space", mode="before")
    @classmethod
    def _dotted_or_nested(cls, space: Any) -> Any:
        if not isinstance(space, dict):
            return space
        ranges = {}
        for key, value in flatten(space):
            name, _, shape = key.rpartition(".")
            if shape not in Range.model_fields:
                raise ValueError(f"{key}: expected one of {', '.join(Range.model_fields)} under each setting")
            if name.startswith(("resources.", "dev.")):
                raise ValueError(f"{name}: trials must share their resources and be scored alike")
            ranges[name] = {shape: value}
        return ranges


class TuneConfig(TrainConfig):
    search: SearchSettings = SearchSettings()

    def of_trial(self, values: dict[str, Any]) -> TrainConfig:
        base = self.model_dump(exclude_unset=True, exclude={"search"})
        reporting = {"dev.evaluations": self.dev.evaluations or _EVALUATIONS}
        return check(TrainConfig, with_values(base, reporting | values), "search.space")


class ReaderSearchSettings(SearchSettings):
    space: dict[str, Range] = Field(default={"learning_rate": Range(log_uniform=(1e-4, 2e-3))}, min_length=1)

    @model_validator(mode="after")
    def _same_files(self) -> Self:
        for name in self.space:
            if name.startswith("corpora.") and not name.endswith(".passes"):
                raise ValueError(f"{name}: trials must be scored alike, so of a corpus only `passes` can be searched")
        return self


class ReaderTuneConfig(ReaderSettings, Execution):
    search: ReaderSearchSettings = ReaderSearchSettings()

    def of_trial(self, values: dict[str, Any]) -> tuple[ReaderSettings, Execution]:
        tree = with_values(self.model_dump(exclude_unset=True, exclude={"search"}), values)
        execution = {key: tree.pop(key) for key in Execution.model_fields if key in tree}
        return check(ReaderSettings, tree, "search.space"), check(Execution, execution, "search.space")
