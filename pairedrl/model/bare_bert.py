"""Holds the weights of a BERT under their usual names, with as much of its arithmetic as `packed.encode` calls.

Importing the model from transformers takes as long as reading ten articles, in every command and every actor.
"""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional


class _Parts(nn.Module):
    def __init__(self, /, **parts: Any) -> None:
        super().__init__()
        for name, part in parts.items():
            setattr(self, name, part)

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name)


class _Embeddings(_Parts):
    def forward(self, input_ids: Tensor, token_type_ids: Tensor, position_ids: Tensor) -> Tensor:
        words = self.word_embeddings(input_ids) + self.token_type_embeddings(token_type_ids)
        return self.LayerNorm(words + self.position_embeddings(position_ids))


class _Widening(_Parts):
    def forward(self, rows: Tensor) -> Tensor:
        return functional.gelu(self.dense(rows))


class _Output(_Parts):
    def forward(self, rows: Tensor, residual: Tensor) -> Tensor:
        return self.LayerNorm(self.dense(rows) + residual)


def _layer(config: Any) -> _Parts:
    width, inner, heads = config.hidden_size, config.intermediate_size, config.num_attention_heads
    projections = {name: nn.Linear(width, width) for name in ("query", "key", "value")}
    attention = _Parts(**projections, num_attention_heads=heads, attention_head_size=width // heads)
    mixing, down = (
        _Output(dense=nn.Linear(inputs, width), LayerNorm=nn.LayerNorm(width, config.layer_norm_eps))
        for inputs in (width, inner)
    )
    up = _Widening(dense=nn.Linear(width, inner))
    return _Parts(attention=_Parts(self=attention, output=mixing), intermediate=up, output=down)


class BareBert(_Parts):
    """Serves only for reading, since it has no dropout."""

    def __init__(self, folder: Path) -> None:
        config = SimpleNamespace(**json.loads((folder / "config.json").read_bytes()))
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        tables = {
            name: nn.Embedding.from_pretrained(weights[f"embeddings.{name}.weight"])
            for name in ("word_embeddings", "position_embeddings", "token_type_embeddings")
        }
        with torch.device("meta"):
            embeddings = _Embeddings(**tables, LayerNorm=nn.LayerNorm(config.hidden_size, config.layer_norm_eps))
            layers = nn.ModuleList(_layer(config) for _ in range(config.num_hidden_layers))
        super().__init__(config=config, embeddings=embeddings, encoder=_Parts(layer=layers))
        self.load_state_dict({name: weights[name] for name in self.state_dict()}, assign=True)

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings.word_embeddings
