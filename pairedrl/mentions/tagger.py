"""The detector's network: an encoder, each word's shape, and a BiLSTM that scores the tags."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from pairedrl.mentions.tags import SHAPES, TAGS, Words
from pairedrl.model.linear import use_onednn
from pairedrl.model.packed import Packed, encode

_SHAPE_WIDTH = 16


class Tagger(nn.Module):
    def __init__(self, encoder: Any, width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.checkpointing = False
        hidden = encoder.config.hidden_size
        self.shape = nn.Embedding(SHAPES, _SHAPE_WIDTH)
        self.dropout = nn.Dropout(0.0)
        self.context = nn.LSTM(hidden + _SHAPE_WIDTH, width // 2, bidirectional=True)
        self.classifier = nn.Linear(width, TAGS)
        use_onednn(self.encoder)

    def forward(self, sentences: Sequence[Words]) -> Tensor:
        """[word, tag] logits, with the sentences end to end."""
        device, ids = self.classifier.weight.device, [each.ids for each in sentences]
        offsets = np.cumsum([0, *map(len, ids[:-1])])
        wanted = np.concatenate([each.first_subwords + at for each, at in zip(sentences, offsets, strict=True)])
        packed = Packed.of(ids, [np.zeros_like(each) for each in ids], wanted).to(device)
        states = encode(self.encoder, packed, checkpointing=self.checkpointing)
        shapes = self.shape(torch.as_tensor(np.concatenate([each.shapes for each in sentences]), device=device))
        words = self.dropout(torch.cat([states, shapes], dim=1)).split([len(each.shapes) for each in sentences])
        read, _ = self.context(rnn.pack_sequence(list(words), enforce_sorted=False))
        return self.classifier(self.dropout(torch.cat(rnn.unpack_sequence(read)))).float()
