"""Defines the mention detector's objective, which is a distribution over tags for each word."""

import random
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pairedrl.errors import InputError
from pairedrl.evaluation.mentions import Example, score_spans
from pairedrl.mentions.detector import Detector
from pairedrl.mentions.folder import DetectorFolder, DetectorInfo, DetectorSettings
from pairedrl.mentions.tagger import Tagger
from pairedrl.mentions.tags import Words, read_words, to_targets
from pairedrl.model.engine import Batch
from pairedrl.model.folders.peft_folder import with_adapter
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.epoch_job import EpochObjective
from pairedrl.training.objective import Worker
from pairedrl.training.trainable import merged

_HEAD_DROPOUT = 0.25

Piece = tuple[Words, np.ndarray]
"""It holds a sentence, or a piece of a long one, and its [word, tag] targets."""


def _fingerprint(examples: Sequence[Example]) -> str:
    return fingerprint([(text, sorted(mentions)) for text, mentions in examples])


class DetectorObjective(EpochObjective[Tagger, Piece]):
    FOLDER = DetectorFolder
    settings: DetectorSettings

    def __init__(self, train: Sequence[Example], dev: Sequence[Example], settings: DetectorSettings) -> None:
        self.settings, self.encoder = settings, BaseEncoder.find(settings.encoder)
        self.data = {"--train": _fingerprint(train), "--dev": _fingerprint(dev)}
        self._dev, self._sentences = dev, len(train)
        tokenizer = self.encoder.tokenizer()
        template = [special for special, _ in tokenizer.template(1)]
        pieces = [(one, to_targets(one, gold)) for text, gold in train for one in read_words(text, tokenizer, template)]
        if not pieces:
            raise InputError("--train: its annotated sentences have no visible word")
        order, size, epochs = random.Random(settings.seed), settings.batch_size, []
        for _ in range(settings.epochs):
            order.shuffle(pieces)
            epochs.append([pieces[start : start + size] for start in range(0, len(pieces), size)])
        super().__init__(epochs, (settings.learning_rate, settings.head_learning_rate), settings.seed, "learning_rate")

    def network(self) -> Tagger:
        encoder = self.encoder.load()
        torch.manual_seed(self.settings.seed)
        tagger = Tagger(encoder, self.settings.head_width)
        for name, module in encoder.named_modules():
            if isinstance(module, nn.Dropout):  # Dropout inside attention is slow on a CPU.
                module.p = 0.0 if name.endswith("attention.self.dropout") else self.settings.dropout
        tagger.dropout.p = _HEAD_DROPOUT
        tagger.encoder = with_adapter(encoder, self.settings.lora_rank)
        return tagger.train()

    def batch(self, examples: Sequence[Piece], device: torch.device) -> Batch:
        words, rows = zip(*(examples or self._stand_in), strict=True)
        targets = torch.as_tensor(np.concatenate(rows), device=device)
        return Batch(words, targets, len(targets) if examples else 0)

    def loss(self, network: Any, batch: Batch) -> Tensor:
        return nn.functional.cross_entropy(network(batch.inputs), batch.targets, reduction="sum")

    def evaluate(self, network: Tagger, worker: Worker, show: Callable[[str], None]) -> DevResult:
        show("scoring dev")
        detector = Detector(merged(network).to(worker.device), self.encoder.tokenizer())
        shards = worker.gather(detector.find(text for text, _ in worker.shard(self._dev)))
        scores = score_spans(self._dev, {text: found for shard in shards for text, found in shard.items()})
        return DevResult(score=fmean(each["f1"] for each in scores.values()), details={"kinds": scores})

    def describe(self, epoch: int, evaluation: Evaluation) -> str:
        kinds = evaluation.details["kinds"].items()
        return f"Epoch {epoch}, dev F1: " + ", ".join(f"{kind} {100 * each['f1']:.1f}" for kind, each in kinds)

    def save(self, network: Tagger, place: Location, evaluations: Sequence[Evaluation]) -> None:
        scores = evaluations[-1].details["kinds"]
        notes = {"sentences": self._sentences, "best_epoch": len(evaluations), "dev_scores": scores}
        info = DetectorInfo(settings=self.settings, encoder=self.encoder.record, training=notes)
        DetectorFolder.save(place, merged(network), self.encoder.tokenizer(), info)
