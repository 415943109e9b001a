"""Loads pretrained encoders, by hub name or folder."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from pairedrl.errors import ModelError
from pairedrl.model.adapters import weights_hash
from pairedrl.model.hub import cached_snapshot, without_hub_warnings
from pairedrl.model.hub_faults import HubFault, hub_fault


@dataclass(frozen=True)
class Pretrained:
    module: Any
    tokenizer_definition: str
    revision: str | None
    sha256: str


def without_pooler(module: Any) -> Any:
    """Removes the pooler. It is never read, and a parameter without a gradient stalls data-parallel training."""
    if getattr(module, "pooler", None) is not None:
        module.pooler = None
    return module


def _tokenizer(name: str, **options: Any) -> Any:
    """Loads a tokenizer. Without its files, transformers would make one up that reads every word as unknown."""
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("its tokenizer's files are missing.")
    return tokenizer


def _from_pretrained(load: Callable[..., Any], name: str, revision: str | None, **options: Any) -> Any:
    """Loads from the cache by path if it can. Given a name, the hub's client calls out despite `local_files_only`."""
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    if snapshot := cached_snapshot(name, revision):
        with suppress(OSError, ValueError):
            return load(str(snapshot), **options)
    is_local = Path(name).is_dir()
    try:
        with without_hub_warnings():
            if not is_local:  # transformers takes some refusals for a missing file, and then complains of that.
                hf_hub_download(name, "config.json", revision=revision)
            return load(name, revision=revision, **options)
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        fault = HubFault(str(error).strip().partition("\n")[0]) if is_local else hub_fault(error)
        advice = (
            ". Without a network, give the path of a folder that holds the encoder." if fault.is_unreachable else ""
        )
        raise ModelError(f"cannot load the encoder {name!r}: {fault.cause}{advice}") from error


def load_module(name: str, revision: str | None = None) -> Any:
    """Loads an encoder in fp32, and refuses one with missing weights."""
    options = {"dtype": torch.float32, "output_loading_info": True}
    module, report = _from_pretrained(AutoModel.from_pretrained, name, revision, **options)
    missing = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
    if missing:
        raise ModelError(f"the encoder {name!r} lacks {len(missing)} weights, such as {missing[0]}")
    return without_pooler(module)


def load_pretrained(name: str, revision: str | None = None) -> Pretrained:
    module = load_module(name, revision)
    tokenizer = _from_pretrained(_tokenizer, name, revision)
    snapshot = cached_snapshot(name, revision)
    commit = snapshot.name if snapshot else None
    return Pretrained(module, tokenizer.backend_tokenizer.to_str(), commit, weights_hash(module))
