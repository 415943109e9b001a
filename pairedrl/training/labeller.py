"""Defines the role labeller's objective: PropBank's spans for each predicate, and each word's part of speech."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from pairedrl.arguments.labeller import network as roles
from pairedrl.arguments.labeller.folder import LabellerFolder, LabellerInfo
from pairedrl.arguments.labeller.labeller import RoleLabeller
from pairedrl.arguments.labeller.loss import RoleTargets, summed_loss
from pairedrl.arguments.labeller.settings import RoleSettings
from pairedrl.arguments.labeller.windows import Window, collate, in_batches, windows_of
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.propbank import Sentence
from pairedrl.evaluation.roles import LABEL_OF, predicates_of, score_roles
from pairedrl.mentions.fillers import Candidate, choose
from pairedrl.model.engine import Batch
from pairedrl.model.folders.network_folder import NetworkFolder
from pairedrl.model.folders.peft_folder import with_adapter
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.epoch_job import EpochObjective
from pairedrl.training.objective import Worker
from pairedrl.training.trainable import merged
from pairedrl.vocabulary import ROLES

_LABELS = 16
"""It counts the four roles and the commonest other labels, which are learnt only to teach the four their limits."""
_THRESHOLDS = [step / 20 for step in range(2, 15)]


class _WithTagger(roles.RoleNetwork):
    """Extends the network for training. It returns each word's logits of the parts of speech instead of its vector."""

    def __init__(self, encoder: Any, head: roles.RoleHead, tagger: nn.Linear) -> None:
        super().__init__(encoder, head)
        self.tagger = tagger

    def forward(self, batch: roles.Batch) -> tuple[roles.SpanScores, Tensor]:
        scores, words = super().forward(batch)
        return scores, self.tagger(words)


def _fingerprint(sentences: Sequence[Sentence]) -> str:
    return fingerprint([vars(one) | {"propositions": list(map(vars, one.propositions))} for one in sentences])


def _epoch_record(epoch: int, evaluation: Evaluation) -> dict[str, float]:
    return {"epoch": epoch, "loss": evaluation.loss, "dev_f1": evaluation.score, "seconds": round(evaluation.seconds)}


class LabellerObjective(EpochObjective[_WithTagger, Window]):
    FOLDER: ClassVar[type[NetworkFolder]] = LabellerFolder
    settings: RoleSettings

    def __init__(self, train: Sequence[Sentence], dev: Sequence[Sentence], settings: RoleSettings) -> None:
        self.settings, self.encoder = settings, BaseEncoder.find(settings.encoder)
        self.data = {"the train split": _fingerprint(train), "the dev split": _fingerprint(dev)}
        self._train, self._dev = train, dev
        counts = Counter(label for one in train for each in one.propositions for label, _ in each.arguments)
        labels = dict.fromkeys([*(LABEL_OF[role] for role in ROLES), *(label for label, _ in counts.most_common())])
        self._labels = {label: number for number, label in enumerate(list(labels)[:_LABELS])}
        self._tags = {tag: number for number, tag in enumerate(sorted({tag for one in train for tag in one.tags}))}
        if not (windows := windows_of(predicates_of(train), self.encoder.tokenizer())):
            raise InputError("PropBank's train split has no predicate to learn from")
        order, epochs = random.Random(settings.seed), []
        for _ in range(settings.epochs):
            batches = list(in_batches(order.sample(windows, len(windows)), settings.batch_subwords))
            epochs.append(order.sample(batches, len(batches)))
        peaks = settings.adapter_learning_rate, settings.head_learning_rate
        super().__init__(epochs, peaks, settings.seed, "adapter_learning_rate")

    def network(self) -> _WithTagger:
        settings, encoder = self.settings, self.encoder.load()
        torch.manual_seed(settings.seed)
        tagger = nn.Linear(encoder.config.hidden_size, len(self._tags))
        head = roles.RoleHead(encoder.config.hidden_size, settings.head_width, settings.head_layers, len(self._labels))
        # The encoder stays in eval mode: its dropout is slow on a CPU, and a few epochs of LoRA do not need it.
        return _WithTagger(with_adapter(encoder, settings.rank).eval(), head, tagger)

    def _targets(self, windows: Sequence[Window]) -> RoleTargets:
        """Builds one sure answer for each label that a predicate has, from all its gold spans with that label."""
        rows = []
        predicates = ((window, triggers[0]) for window in windows for triggers in window.predicates.values())
        for row, (window, trigger) in enumerate(predicates):
            for label, span in self._train[window.sentence].propositions[trigger].arguments:
                first, stop = window.words_in(span)
                if label in self._labels and first < stop:
                    rows.append((row, self._labels[label], first, stop - 1))
        tags = []
        for window in windows:
            sentence = self._train[window.sentence]
            tokens = np.searchsorted([end for _, end in sentence.tokens], window.starts, side="right")
            tags += [self._tags[sentence.tags[token]] for token in tokens]
        spans = torch.tensor(rows, dtype=torch.long).reshape(-1, 4)
        slots, answers = (spans[:, 0] * len(self._labels) + spans[:, 1]).unique(return_inverse=True)
        return RoleTargets(spans, answers, torch.ones(len(slots)), torch.eye(len(self._tags))[tags])

    def batch(self, examples: Sequence[Window], device: torch.device) -> Batch:
        windows = examples or self._stand_in
        words = sum(len(window.starts) for window in examples)
        return Batch(collate(windows).to(device), self._targets(windows).to(device), words)

    def loss(self, network: Any, batch: Batch) -> Tensor:
        scores, tag_logits = network(batch.inputs)
        return summed_loss(scores, tag_logits, batch.targets)

    def _candidates(self, network: Any, worker: Worker) -> Sequence[list[list[Candidate]]]:
        """Finds the candidate arguments in the worker's shard of dev."""
        labeller = RoleLabeller(merged(network).to(worker.device), self.encoder.tokenizer(), 0.0)
        return labeller.candidates(predicates_of(worker.shard(self._dev)))

    def evaluate(self, network: _WithTagger, worker: Worker, show: Callable[[str], None]) -> DevResult:
        show("scoring dev")
        shards = worker.gather((worker.shard(self._dev), self._candidates(network, worker)))
        sentences = [sentence for shard, _ in shards for sentence in shard]
        candidates = [found for _, shard in shards for found in shard]

        def f1(threshold: float) -> float:
            found = [[choose(each, threshold) for each in sentence] for sentence in candidates]
            return score_roles(sentences, found)["all"]["all"].f1

        score, threshold = max((f1(threshold), threshold) for threshold in _THRESHOLDS)
        details = {"threshold": threshold, "device": worker.device.type, "threads": torch.get_num_threads()}
        return DevResult(score=score, details=details)

    def describe(self, epoch: int, evaluation: Evaluation) -> str:
        line = "epoch {epoch}: loss {loss:.3f}, dev F1 {dev_f1:.2%}, {seconds} s"
        return line.format(**_epoch_record(epoch, evaluation))

    def save(self, network: _WithTagger, place: Location, evaluations: Sequence[Evaluation]) -> None:
        details = evaluations[-1].details
        notes = {
            "train_predicates": sum(len(sentence.propositions) for sentence in self._train),
            "dev_predicates": sum(len(sentence.propositions) for sentence in self._dev),
            "device": details["device"],
            "threads": details["threads"],
            "kept_epoch": len(evaluations),
            "epochs": [_epoch_record(*each) for each in enumerate(evaluations, 1)],
        }
        info = LabellerInfo(
            settings=self.settings,
            encoder=self.encoder.record,
            labels=list(self._labels),
            threshold=details["threshold"],
            training=notes,
        )
        LabellerFolder.save(place, network.encoder, network.head, info)
