"""Keeps the late heads of a reader that is trained further. Those are the heads that were fitted to a finished encoder.

Their corpora are not at hand, so they stay frozen, and a loss holds all that they read near the starting reader's. That
is the output of each of the encoder's layers. The few weights between those and a word's state are frozen too.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.model.reader import ReaderNetwork, Windows

LATE_HEADS = ("roles", "names", "events", "details")
"""Each is a child of the network, a field of `ReaderInfo`, and a key in the notes on its training."""
_HOLD = 10.0
"""This weighs the squared change in a subword's layers, as a share of their square, against the other losses."""


class LateHeads:
    """Carries the late heads of the reader of `init_from` into the one that is trained from it."""

    def __init__(self, start: ReaderFolder) -> None:
        self._start = start
        self.names = [name for name in LATE_HEADS if getattr(start.info, name) is not None]
        self._carried = [*self.names, "score"] if start.info.events else self.names

    @property
    def fields(self) -> dict[str, Any]:
        """Returns what the new reader's `ReaderInfo` says of them. The learnt score goes with the head for events."""
        return {name: getattr(self._start.info, name) for name in (*self._carried, "quick")}

    @property
    def notes(self) -> dict[str, Any]:
        """Returns the notes on their own training, whose scores are those of the starting reader."""
        notes = self._start.info.training
        return {name: notes[name] | {"carried_over": True} for name in self._carried if name in notes}

    def freeze(self, network: ReaderNetwork) -> None:
        for module in (network.shape, network.neighbours, network.norm, *map(network.get_submodule, self.names)):
            module.requires_grad_(False)

    @cached_property
    def _network(self) -> ReaderNetwork:
        """Each worker loads the starting reader when it first needs it."""
        return self._start.load_model().eval()

    @torch.no_grad()
    def layers(self, windows: Windows) -> Tensor:
        """Returns the starting reader's layers, on the device of the windows."""
        network, layers = self._network.to(windows.shapes.device), list[Tensor]()
        with only_products_on_onednn(network):
            network.read(windows, every_layer=layers)
        return torch.stack(layers)


def holding_loss(layers: Tensor, starting: Tensor) -> Tensor:
    """Sums over the subwords how far their layers have moved. Both arguments are [layer, subword, width]."""
    scales = starting.square().mean(2)
    return _HOLD * ((layers.float() - starting).square().mean(2) / scales).mean(0).sum()
