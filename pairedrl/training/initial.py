"""Builds the model that training starts from. The driver stores it, so that workers need no model hub."""

from typing import Any

import torch

from pairedrl.config import TrainConfig
from pairedrl.errors import ConfigError
from pairedrl.model.architecture import Architecture
from pairedrl.model.encoder import load_pretrained
from pairedrl.model.folders.model_folder import ModelFolder, ModelInfo
from pairedrl.model.folders.network_folder import EncoderRecord
from pairedrl.model.pairwise import PairHead, PairModel
from pairedrl.text.subwords import SubwordTokenizer


def initial_model(config: TrainConfig, folder: ModelFolder | None) -> tuple[PairModel, SubwordTokenizer, ModelInfo]:
    """Puts new heads on a pretrained encoder, or gives the model in `folder` a new head for any kind that it lacks."""
    settings = config.model
    architecture = Architecture(**settings.model_dump(exclude={"encoder", "revision"}))
    heads: Any = {}
    if folder:
        earlier = folder.load_model()
        encoder, heads, tokenizer, record = earlier.encoder, earlier.heads, folder.load_tokenizer(), folder.info.encoder
    else:
        pretrained = load_pretrained(settings.encoder, settings.revision)
        encoder, tokenizer = pretrained.module, SubwordTokenizer(pretrained.tokenizer_definition)
        record = EncoderRecord(name=settings.encoder, revision=pretrained.revision, sha256=pretrained.sha256)

    # RoBERTa and its kin keep their first positions for padding.
    reserved = getattr(getattr(encoder, "embeddings", None), "padding_idx", -1) + 1
    if settings.max_length > (positions := encoder.config.max_position_embeddings - reserved):
        raise ConfigError(f"model.max_length: {record.name} reads at most {positions} tokens")
    if config.training.frozen_layers > (layers := encoder.config.num_hidden_layers):
        raise ConfigError(f"training.frozen_layers: {record.name} has {layers} layers")

    torch.manual_seed(config.training.seed)
    model = PairModel(encoder, architecture)
    for kind, head in model.heads.items():
        if kind in heads and isinstance(head, PairHead):
            head.go_on_from(heads[kind])
    thresholds = {kind: {"within": 0.5} for kind in architecture.kinds}
    info = {"architecture": architecture, "thresholds": thresholds, "encoder": record}
    return model, tokenizer, ModelInfo.model_validate(info)
