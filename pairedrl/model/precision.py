"""Chooses the numbers in which a network computes, and makes a network ready to answer in them."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pairedrl.errors import ConfigError, ModelError
from pairedrl.model.architecture import Architecture
from pairedrl.model.int8 import HAS_INT8, use_int8
from pairedrl.model.int8_encoder import Int8Layers, products_of
from pairedrl.model.linear import HAS_BF16, pack_weights, use_onednn
from pairedrl.model.packed import BERT_LAYOUT
from pairedrl.model.reader import Windows
from pairedrl.model.reader_arrays import Tokens
from pairedrl.model.threads import one_core
from pairedrl.vocabulary import FASTEST, Precision

DTYPES: dict[Precision, torch.dtype] = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_precision(wanted: Precision | str, device: torch.device) -> Precision:
    """Reads `auto` as fp32 on a CPU, and on a GPU as bf16 where the hardware has it, else fp16.

    `FASTEST` differs only on a CPU that has bf16 instructions, and takes those.
    """
    if wanted not in ("auto", FASTEST):
        return next(name for name in DTYPES if name == wanted)
    if device.type != "cuda":
        return "bf16" if wanted == FASTEST and HAS_BF16 else "fp32"
    return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"


def scoring_precision(wanted: Precision | str, device: torch.device, architecture: Architecture) -> Precision:
    """Chooses as `choose_precision` does, but on a GPU `auto` is fp16 for a `similarity` model.

    fp16 runs at the rate of bf16, and moves the scores of `base` by 0.001 where bf16 moves them by 0.03. Other models
    read raw vectors, of which nothing bounds the size, so their encoder keeps the range of bf16.
    """
    if wanted in ("auto", FASTEST) and device.type == "cuda" and architecture.similarity:
        return "fp16"
    return choose_precision(wanted, device)


def refuse_int8(wanted: str, device: torch.device) -> None:
    if wanted == "int8" and device.type == "cpu" and not HAS_INT8:
        raise ConfigError("precision int8 needs an x86-64 processor with AVX2; leave it at auto")
    if wanted == "int8" and device.type != "cpu":
        raise ConfigError("precision int8 is for CPUs; on a GPU leave it at auto, or set resources.gpus_per_actor=0")


def checked(scores: np.ndarray) -> np.ndarray:
    if np.isnan(scores).any():
        raise ModelError("the model's scores are not numbers; its weights diverged, or fp16 overflowed (try bf16)")
    return scores


def _layers(encoder: Any) -> Any:
    return encoder.encoder if encoder.config.model_type in BERT_LAYOUT else encoder


def ready_on_cpu(network: Any, wanted: str, rows: int) -> None:
    """Readies a network in place for batches of about so many rows. Only the encoder's layers leave fp32."""
    if wanted == "int8":
        use_int8(network.encoder)
    else:
        _layers(network.encoder).to(DTYPES[choose_precision(wanted, torch.device("cpu"))])
    pack_weights(network, rows)


def reading_precision(wanted: str, device: torch.device) -> Precision:
    """Reads `auto` as fp16 on a GPU, which moves the reader's scores less than bf16 does, at the same rate."""
    return "fp16" if wanted in ("auto", FASTEST) and device.type == "cuda" else choose_precision(wanted, device)


def _reads_in_int8(encoder: Any, wanted: str, quick: bool) -> bool:
    fits = encoder.config.model_type in BERT_LAYOUT and encoder.config.hidden_act == "gelu"
    return (wanted == "int8" or (wanted == FASTEST and quick)) and HAS_INT8 and fits


@torch.no_grad()
def _read_in_int8(network: Any, sample: Tokens) -> None:
    """Takes the encoder's scales from a pass over the sample. The larger heads turn to bf16 where that is faster."""
    layers, seen = network.encoder.encoder.layer, dict[nn.Module, Tensor]()
    with ExitStack() as hooks, one_core():  # Another order of a sum would give other scales, and so other scores.
        for each in (product for layer in layers for product in products_of(layer)):
            hooks.enter_context(each.register_forward_pre_hook(lambda layer, rows: seen.update({layer: rows[0]})))
        network.read(Windows.of([sample])[0])
        network.encoder.encoder = Int8Layers(layers, seen)
    use_onednn(network)
    if HAS_BF16:
        wide = network.neighbours, network.vector.direct, network.vector.mixed
        for head in filter(None, (*wide, network.link, network.names, network.events, network.details)):
            head.bfloat16()


def ready_to_read(network: Any, wanted: str, device: torch.device, sample: Tokens, *, quick: bool = False) -> None:
    """Moves a reader's network to the device and the precision, in place. `sample` is a text like those to be read.

    For a `quick` reader on a CPU, `FASTEST` is int8.
    """
    refuse_int8(wanted, device)
    rows = int(sample.lengths.max())
    if device.type != "cpu":
        _layers(network.to(device).encoder).to(DTYPES[reading_precision(wanted, device)])
    elif _reads_in_int8(network.encoder, wanted, quick):
        _read_in_int8(network, sample)
        pack_weights(network, rows)
    else:
        ready_on_cpu(network, wanted, rows)
