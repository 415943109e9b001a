"""Decides which parameters learn, and turns their values back into a plain network."""

import re
from copy import deepcopy
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from pairedrl.config import TrainingSettings
from pairedrl.model.folders.peft_folder import with_adapter

Network = TypeVar("Network", bound=nn.Module)
_LAYER = re.compile(r"\blayers?\.(\d+)\.")


def _layer_of(name: str) -> int | None:
    return int(match.group(1)) if (match := _LAYER.search(name)) else None


def make_trainable(model: Any, settings: TrainingSettings) -> None:
    """Sets dropout, freezes what the settings freeze, and adds LoRA adapters. It changes `model` itself."""
    for name, module in model.named_modules():
        if isinstance(module, nn.Dropout):
            frozen = (_layer_of(name) or 0) < settings.frozen_layers
            spared = name.endswith("attention.self.dropout") and not settings.attention_dropout
            module.p = 0.0 if frozen or spared else settings.dropout
    for name, parameter in model.encoder.named_parameters():
        layer = _layer_of(name)
        if layer is None:
            parameter.requires_grad_(not (settings.freeze_embeddings or settings.frozen_layers))
        else:
            parameter.requires_grad_(layer >= settings.frozen_layers)
    targets = [
        name
        for name, module in model.encoder.named_modules()
        if isinstance(module, nn.Linear) and module.weight.requires_grad
    ]
    if settings.lora_rank and targets:
        from peft import LoraConfig, get_peft_model

        torch.manual_seed(settings.seed)
        lora = LoraConfig(r=settings.lora_rank, lora_alpha=2 * settings.lora_rank, target_modules=targets)
        model.encoder = get_peft_model(model.encoder, lora)
    model.train()


def with_weights(template: Network, weights: dict[str, Tensor]) -> Network:
    """Returns a copy of a trainable network that has these weights and is ready to score."""
    network = deepcopy(template)
    with torch.no_grad():
        for name, value in weights.items():
            network.get_parameter(name).copy_(value)
    return network.eval()


def merged(network: Network) -> Network:
    """Merges any LoRA adapters into the encoder of `network` itself, and returns it."""
    encoder: Any = network.encoder
    if hasattr(encoder, "merge_and_unload"):
        network.encoder = encoder.merge_and_unload()
    return network


def without_input_casts(adapted: nn.Module) -> None:
    """Stops PEFT from turning each input back into fp32 under autocast, only for the product to halve it again."""
    for layer in adapted.modules():
        if hasattr(layer, "lora_A"):
            layer.cast_input_dtype_enabled = False  # type: ignore[assignment]


@torch.no_grad()
def with_adapter_from(trained: Any, base: nn.Module, rank: int) -> Any:
    """Moves a trained encoder's largest changes from `base` back into a LoRA adapter.

    It computes the same. A fresh adapter would add its rank to theirs, and each stage would grow the packed weights.
    """
    adapted, originals = with_adapter(trained, rank), dict(base.named_modules())
    for name, layer in trained.named_modules():
        if hasattr(layer, "lora_A"):
            weight, scale = layer.base_layer.weight, layer.scaling["default"]
            up, values, down = torch.linalg.svd(weight - originals[name].weight, full_matrices=False)
            ups, downs, kept = layer.lora_B["default"].weight, layer.lora_A["default"].weight, min(rank, len(values))
            ups[:, :kept], downs[:kept] = up[:, :kept] * values[:kept] / scale, down[:kept]
            weight -= scale * ups @ downs
    return adapted
