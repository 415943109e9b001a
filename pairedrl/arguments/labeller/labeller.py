"""Finds arg0, arg1, loc and time for given triggers."""

from collections.abc import Sequence
from typing import Self

import torch

from pairedrl.arguments.labeller.folder import DEFAULT_LABELLER, LabellerFolder
from pairedrl.arguments.labeller.network import RoleNetwork
from pairedrl.arguments.labeller.windows import collate, in_batches, windows_of
from pairedrl.arguments.source import Predicates
from pairedrl.errors import ModelError
from pairedrl.mentions.fillers import Candidate, choose
from pairedrl.model.cuda import usable_device
from pairedrl.storage import Location
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.vocabulary import ROLES, Role, Span

_BATCH_SUBWORDS = 1024


class RoleLabeller:
    """A `RoleSource` that runs in the caller's process."""

    def __init__(self, network: RoleNetwork, tokenizer: SubwordTokenizer, threshold: float) -> None:
        self.threshold = threshold
        self._network: RoleNetwork | None = network
        self._tokenizer = tokenizer

    @classmethod
    def load(cls, model: str | None = None, device: str = "cpu", *, encoder: str | None = None) -> Self:
        """`model` is a path or URI, or None for the shipped one. `encoder` is a local copy of its base encoder."""
        target = usable_device(device)
        folder = LabellerFolder.open(Location.of(model) if model else DEFAULT_LABELLER)
        network, tokenizer = folder.load(encoder)
        return cls(network.to(target), tokenizer, folder.info.threshold)

    @torch.inference_mode()
    def candidates(self, sentences: Sequence[Predicates]) -> list[list[list[Candidate]]]:
        """For each sentence and each of its triggers, every role's likeliest span, however unlikely."""
        if self._network is None:
            raise ModelError("this role labeller is closed; load it again")
        device = next(self._network.parameters()).device
        found: list[list[list[Candidate]]] = [[[] for _ in sentence.triggers] for sentence in sentences]
        for windows in in_batches(windows_of(sentences, self._tokenizer), _BATCH_SUBWORDS):
            scores, _ = self._network(collate(windows).to(device))
            firsts, lasts, probabilities = (values[:, : len(ROLES)].tolist() for values in scores.best())
            predicates = ((window, triggers) for window in windows for triggers in window.predicates.values())
            for row, (window, triggers) in enumerate(predicates):
                spans = zip(window.starts[firsts[row]].tolist(), window.ends[lasts[row]].tolist(), strict=True)
                best = list(map(Candidate, probabilities[row], ROLES, spans))
                for trigger in triggers:
                    found[window.sentence][trigger] += best
        return found

    def label(self, sentences: Sequence[Predicates]) -> list[list[dict[Role, Span]]]:
        """For each sentence and each of its triggers, the roles found, as offsets into that sentence's text."""
        return [[choose(each, self.threshold) for each in sentence] for sentence in self.candidates(sentences)]

    def close(self) -> None:
        self._network = None
