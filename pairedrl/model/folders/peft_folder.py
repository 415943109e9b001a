"""Lays out role labellers: a LoRA adapter that PEFT itself can load, and a head, both in half precision.

The tokenizer is the base encoder's own.
"""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from pairedrl.errors import ModelError
from pairedrl.model.folders.network_folder import Info, NetworkFolder
from pairedrl.storage import Location
from pairedrl.text.subwords import SubwordTokenizer

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module

_ADAPTER_CONFIG, _ADAPTER, _HEAD = "adapter_config.json", "adapter_model.safetensors", "head.safetensors"


def _lora_options(rank: int) -> dict[str, Any]:
    return {"r": rank, "lora_alpha": 2 * rank, "target_modules": "all-linear"}


def with_adapter(encoder: Any, rank: int) -> Any:
    """Freezes the encoder, and puts a fresh LoRA adapter inside each of its linear layers."""
    from peft import LoraConfig, get_peft_model

    return get_peft_model(encoder, LoraConfig(**_lora_options(rank)))


def _adapter_tensors(adapted: Any) -> "dict[str, Tensor]":
    from peft import get_peft_model_state_dict

    return dict(get_peft_model_state_dict(adapted, save_embedding_layers=False))


def _in_half_precision(tensors: "dict[str, Tensor]") -> bytes:
    import safetensors.torch

    halves = {name: tensor.detach().cpu().half().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(halves, metadata={"format": "pt"})


class PeftFolder(NetworkFolder[Info]):
    WRITTEN = _ADAPTER, _ADAPTER_CONFIG, _HEAD
    OPTIONAL = (_ADAPTER_CONFIG,)  # PEFT reads it, and we do not
    is_packed = True
    _files = _ADAPTER, _HEAD

    @classmethod
    def save(cls, location: Location, adapted: Any, head: "Module", info: Info) -> Self:
        """Writes the adapter and the head. `adapted` comes from `with_adapter`."""
        about = {"peft_type": "LORA", "base_model_name_or_path": info.encoder.name}
        config = json.dumps(about | _lora_options(adapted.active_peft_config.r), indent=2, ensure_ascii=False)
        contents = {
            _ADAPTER: _in_half_precision(_adapter_tensors(adapted)),
            _ADAPTER_CONFIG: f"{config}\n".encode(),
            _HEAD: _in_half_precision(head.state_dict()),
        }
        return cls._write(location, {name: [content] for name, content in contents.items()}, info)

    def _tensors(self, name: str, expected: "dict[str, Tensor]") -> "dict[str, Tensor]":
        import safetensors.torch

        file = self.location / name
        try:
            tensors = safetensors.torch.load(self._read(name))
        except safetensors.SafetensorError as error:
            raise ModelError(f"{file} is damaged ({error}); copy it again") from error
        for key in sorted(tensors.keys() | expected.keys()):
            if key not in tensors or key not in expected or tensors[key].shape != expected[key].shape:
                raise ModelError(f"{file} does not fit the settings in {self.DESCRIPTION}: they disagree on {key}")
        return {key: tensor.float() for key, tensor in tensors.items()}

    def _load(
        self, rank: int, new_head: Callable[[int], Any], encoder: str | None
    ) -> tuple[Any, Any, SubwordTokenizer]:
        """Loads the merged encoder, the head and the tokenizer. `new_head` takes the encoder's width."""
        import torch
        from peft import set_peft_model_state_dict

        from pairedrl.model.encoder import load_pretrained

        record = self.info.encoder
        base = load_pretrained(encoder) if encoder else load_pretrained(record.name, record.revision)
        self._check_base(base.sha256, encoder or record.name)
        with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random sequence
            head, adapted = new_head(base.module.config.hidden_size), with_adapter(base.module, rank)
        set_peft_model_state_dict(adapted, self._tensors(_ADAPTER, _adapter_tensors(adapted)))
        head.load_state_dict(self._tensors(_HEAD, head.state_dict()))
        return adapted.merge_and_unload(), head, SubwordTokenizer(base.tokenizer_definition)
