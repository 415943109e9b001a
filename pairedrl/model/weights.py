"""Turns a network's weights, and the configuration of its child `encoder`, into bytes without pickle and back."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import safetensors.torch
from torch import nn
from transformers import AutoConfig, AutoModel
from transformers.initialization import no_init_weights

from pairedrl.errors import ModelError
from pairedrl.model.adapters import unpack
from pairedrl.model.encoder import without_pooler

Network = TypeVar("Network", bound=nn.Module)


def dump_network(network: Any) -> tuple[bytes, bytes]:
    """Returns the safetensors file and the encoder's configuration."""
    tensors = {name: tensor.detach().float().cpu().contiguous() for name, tensor in network.state_dict().items()}
    return safetensors.torch.save(tensors), network.encoder.config.to_json_string().encode()


@contextmanager
def _filling(place: str) -> Iterator[None]:
    """Refuses weights that do not fill the network exactly."""
    try:
        with no_init_weights():
            yield
    except (RuntimeError, KeyError, safetensors.SafetensorError) as error:
        cause = " ".join(str(error).split())[:300]
        raise ModelError(f"{place}: the weights do not fit the model's architecture: {cause}") from error


def restore_whole(build: Callable[[Any], Network], weights: bytes, encoder_config: bytes, place: str) -> Network:
    with _filling(place):
        network = build(without_pooler(AutoModel.from_config(AutoConfig.for_model(**json.loads(encoder_config)))))
        network.load_state_dict(safetensors.torch.load(weights))
    return network.eval()


def restore_packed(build: Callable[[Any], Network], packed: bytes, base_encoder: nn.Module, place: str) -> Network:
    with _filling(place):
        network = build(base_encoder)
        network.load_state_dict(unpack(packed, base_encoder))
    return network.eval()
