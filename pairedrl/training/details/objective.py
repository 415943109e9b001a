"""Adds the head for details to a finished reader, whose other weights stay as they are.

An epoch takes all mentions that have a `detail`, and a share of those that have only what their sheet says.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pairedrl.mentions.reader.folder import DetailSettings, ReaderFolder
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.detail_head import DetailHead, Scene
from pairedrl.model.engine import Batch
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.details.lessons import DETAILED, SHARES, Answers, Lesson, lessons_of
from pairedrl.training.details.loss import FIGURES, dev_counts, summed_loss
from pairedrl.training.epoch_job import EpochObjective
from pairedrl.training.events.stories import Stories, name_of
from pairedrl.training.objective import Worker
from pairedrl.vocabulary import FASTEST

_CPU_CELLS, _GPU_CELLS = 1024, 1 << 16
"""So many words are read at once. Fewer waste less on padding."""
Example = tuple[int, int]
"""This is the number of a document, and that of one of its lessons."""


def _steps(documents: Sequence[Document], epoch: int, size: int, order: random.Random) -> list[list[Example]]:
    examples = [
        (number, DETAILED if is_detailed else (number + epoch) % SHARES)
        for number, document in enumerate(documents)
        for is_detailed in sorted({"detail" in each.meta for each in document.mentions or []})
    ]
    order.shuffle(examples)
    return [examples[at : at + size] for at in range(0, len(examples), size)]


def _batch(lessons: Sequence[Lesson], device: torch.device) -> Batch:
    layers, tokens, questions, answers = zip(*lessons, strict=True)
    scene = Scene.of(tokens, questions).to(device)
    targets = Answers(*(torch.from_numpy(np.concatenate(each)).to(device) for each in zip(*answers, strict=True)))
    return Batch(
        (torch.cat(layers).to(device), scene, _CPU_CELLS if device.type == "cpu" else _GPU_CELLS), targets, scene.events
    )


class DetailObjective(EpochObjective[DetailHead, Example]):
    FOLDER = ReaderFolder
    settings: DetailSettings

    def __init__(self, train: Stories, dev: Stories, settings: DetailSettings, reader: ReaderFolder) -> None:
        if own := reader.info.details or reader.info.roles:
            settings = settings.model_copy(update={"width": own.width, "layers": own.layers})
        self.settings, self.encoder, self._reader = settings, BaseEncoder.find(reader.info.encoder.name), reader
        self._train, self._dev, self._learnt_from = list(chain(*train)), list(chain(*dev)), set(map(name_of, train))
        self.data = {"--reader": reader.fingerprint}
        self.data["--train"] = fingerprint([each.to_json() for each in self._train + self._dev])
        order = random.Random(settings.seed)
        epochs = [_steps(self._train, epoch, settings.documents, order) for epoch in range(settings.epochs)]
        super().__init__(epochs, (0.0, settings.learning_rate), settings.seed, "learning_rate")

    @property
    def needed_by_workers(self) -> list[Location]:
        return super().needed_by_workers + self._reader.needed_by_workers

    @torch.no_grad()
    def _read(self, documents: Sequence[Document]) -> list[dict[int, Lesson]]:
        reader, tokenizer = ReaderUse(self._reader, precision=FASTEST).load(), self._reader.load_tokenizer()
        with only_products_on_onednn(reader.network):
            return [lessons_of(each, reader, tokenizer) for each in documents]

    @cached_property
    def _read_train(self) -> list[dict[int, Lesson]]:
        return self._read(self._train)

    @cached_property
    def _read_dev(self) -> list[Lesson]:
        detailed = [each for each in self._dev if any("detail" in one.meta for one in each.mentions or [])]
        return [each[DETAILED] for each in self._read(detailed) if DETAILED in each]

    def network(self) -> DetailHead:
        """Starts from the reader's own head for details, or else from what its head for roles has learnt."""
        reader, settings = self._reader.load_model(), self.settings
        _ = self._read_train
        torch.manual_seed(settings.seed)
        head = reader.details or settings.head(reader.encoder.config.hidden_size)
        if reader.roles and not reader.details:
            head.reader.load_state_dict(reader.roles.state_dict(), strict=False)
        head.dropout.p = head.reader.dropout.p = settings.dropout
        return head.train()

    def batch(self, examples: Sequence[Example], device: torch.device) -> Batch:
        if lessons := [each for number, part in examples if (each := self._read_train[number].get(part))]:
            return _batch(lessons, device)
        return _batch([next(each for listed in self._read_train for each in listed.values())], device)._replace(size=0)

    def loss(self, network: Any, batch: Batch) -> Tensor:
        return summed_loss(network(*batch.inputs), batch.inputs[1], batch.targets)

    @torch.no_grad()
    def evaluate(self, network: DetailHead, worker: Worker, show: Callable[[str], None]) -> DevResult:
        head, counts, size = network.to(worker.device).eval(), Counter[str](), self.settings.documents
        for at in range(0, len(self._read_dev), size):
            show("scoring dev")
            inputs, targets, _ = _batch(self._read_dev[at : at + size], worker.device)
            counts.update(dev_counts(head(*inputs), inputs[1], targets))
        figures = {name: counts[f"{name} right"] / max(counts[name], 1) for name in FIGURES}
        return DevResult(score=fmean(figures.values()), details=figures)

    def describe(self, epoch: int, evaluation: Evaluation) -> str:
        figures = ", ".join(f"{name} {100 * evaluation.details[name]:.1f}" for name in FIGURES)
        return f"Epoch {epoch}, dev {100 * evaluation.score:.1f}: {figures}"

    def save(self, network: DetailHead, place: Location, evaluations: Sequence[Evaluation]) -> None:
        """Drops the head for roles, which this one replaces, and the learnt score, which read other dates and roles."""
        reader, info, dropped = self._reader.load_model(), self._reader.info, ("roles", "score")
        reader.details, reader.roles = network, None
        learnt = self._learnt_from.union(info.training.get("details", {}).get("learnt_from", "").split())
        epochs = [{name: round(each.details[name], 4) for name in FIGURES} for each in evaluations]
        notes = {name: each for name, each in info.training.items() if name not in dropped}
        notes["details"] = {"kept_epoch": len(evaluations), "dev": epochs, "learnt_from": " ".join(sorted(learnt))}
        changes = dict.fromkeys([*dropped, "unpacked_from", "packed_over"]) | {
            "details": self.settings,
            "training": notes,
        }
        ReaderFolder.save(place, reader, self._reader.load_tokenizer(), info.model_copy(update=changes))
