"""A role labeller's folder and its description, `labeller.json`."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from pairedrl.arguments.labeller.settings import RoleSettings
from pairedrl.config import Fraction
from pairedrl.model.folders.network_folder import EncoderRecord, NetworkInfo
from pairedrl.model.folders.peft_folder import PeftFolder
from pairedrl.text.subwords import SubwordTokenizer

if TYPE_CHECKING:
    from pairedrl.arguments.labeller.network import RoleHead, RoleNetwork

DEFAULT_LABELLER = "roles-v1"


class _Stored(BaseModel):
    """Format 1 of `labeller.json`, which names its version and its encoder in its own way."""

    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1]
    settings: RoleSettings
    encoder_revision: str | None
    encoder_sha256: str
    labels: list[str]
    threshold: Fraction
    training: dict[str, Any]


class LabellerInfo(NetworkInfo, frozen=True):
    settings: RoleSettings
    labels: list[str]
    """PropBank's label for each of the head's outputs. The first four are arg0, arg1, loc and time."""
    threshold: Fraction

    VERSION_KEY: ClassVar[str] = "format_version"

    @classmethod
    def from_stored(cls, content: Any) -> Self:
        it = _Stored.model_validate(content)
        encoder = EncoderRecord(name=it.settings.encoder, revision=it.encoder_revision, sha256=it.encoder_sha256)
        return cls(
            encoder=encoder, settings=it.settings, labels=it.labels, threshold=it.threshold, training=it.training
        )

    def stored(self) -> dict[str, Any]:
        encoder = {"encoder_revision": self.encoder.revision, "encoder_sha256": self.encoder.sha256}
        rest = self.model_dump(include={"settings", "labels", "threshold", "training"})
        return _Stored.model_validate({"format_version": self.format} | encoder | rest).model_dump(mode="json")


class LabellerFolder(PeftFolder[LabellerInfo]):
    DESCRIPTION = "labeller.json"
    INFO = LabellerInfo
    NAMES = {DEFAULT_LABELLER: DEFAULT_LABELLER}
    ABSENT = "not a role labeller: it has no labeller.json. `pairedrl train-roles` makes one."

    def _offline_advice(self) -> str:
        return "Without a network, set arguments.encoder to a folder that holds it."

    def load(self, encoder: str | None = None) -> "tuple[RoleNetwork, SubwordTokenizer]":
        """The network in fp32, its adapter merged. `encoder` is another place to find the same base encoder."""
        from pairedrl.arguments.labeller.network import RoleHead, RoleNetwork

        settings = self.info.settings

        def new_head(encoder_width: int) -> "RoleHead":
            return RoleHead(encoder_width, settings.head_width, settings.head_layers, len(self.info.labels))

        merged, head, tokenizer = self._load(settings.rank, new_head, encoder)
        return RoleNetwork(merged, head).eval(), tokenizer
