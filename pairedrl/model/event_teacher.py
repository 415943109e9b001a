"""Defines the teacher of a head for events: the same head, over a large encoder that learns with it."""

from typing import Any

import torch
from torch import Tensor, nn

from pairedrl.model.event_head import EventHead, Said, Scene
from pairedrl.model.packed import encode
from pairedrl.model.reader import TAPS, Pairs, Windows, Words


class EventTeacher(nn.Module):
    def __init__(self, encoder: Any, width: int, layers: int, vector_width: int) -> None:
        super().__init__()
        self.encoder, self.checkpointing = encoder, False
        self.head = EventHead(encoder.config.hidden_size, width, layers, vector_width, width)

    def forward(self, windows: Windows, scene: Scene, pairs: Pairs) -> Said:
        """`windows` has the teacher's own subwords, with `firsts` and `lasts` for each word of the scene."""
        taps: list[Tensor] = []
        subwords = encode(self.encoder, windows.packed, checkpointing=self.checkpointing, taps=taps)
        taps, firsts = taps or [subwords], windows.firsts
        layers = torch.cat([taps[-(-len(taps) * (at + 1) // (TAPS + 1)) - 1][firsts] for at in range(TAPS)], 1)
        static = self.encoder.get_input_embeddings()(windows.packed.ids[firsts])
        said: Said = self.head(Words((subwords[firsts] + subwords[windows.lasts]) / 2, static, layers), scene, pairs)
        return said
