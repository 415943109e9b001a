"""Adds the head that marks names to a finished reader, whose other weights stay as they are."""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pairedrl.errors import InputError
from pairedrl.mentions.reader.folder import NameSettings, ReaderFolder
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.batch_reader import name_inputs
from pairedrl.model.engine import Batch
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.model.name_head import NameHead
from pairedrl.model.name_tags import CLASSES, GROUP, TAGS, decode_names
from pairedrl.model.reader import TAPS
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.epoch_job import EpochObjective
from pairedrl.training.names.lessons import UNKNOWN, Lesson, lesson_of, recased
from pairedrl.training.objective import Worker
from pairedrl.vocabulary import FASTEST

Files = Mapping[str, Sequence[Document]]
Read = tuple[Lesson, list[Tensor]]
"""Holds a lesson, and what the reader gives the head for it."""


def _steps(documents: Sequence[Document], size: int, order: random.Random) -> list[list[int]]:
    steps, room = list[list[int]](), 0
    for number in order.sample(range(len(documents)), len(documents)):
        if room <= 0:
            steps.append([])
            room = size
        steps[-1].append(number)
        room -= len(documents[number].text.split())
    return steps


def _tally(lesson: Lesson, found: np.ndarray) -> Counter[str]:
    """Counts the names of people, organizations and places. A found one with an unknown word is not judged."""
    kept = range(CLASSES.index("person"), CLASSES.index(GROUP))
    gold = {name for name in lesson.names if name[2] in kept}
    judged = (name for name in found.tolist() if (lesson.targets[name[0] : name[1] + 1, 0] != UNKNOWN).all())
    ours = {tuple(name) for name in judged if name[2] in kept}
    spans = {name[:2] for name in ours} & {name[:2] for name in gold}
    return Counter(both=len(gold) + len(ours), typed=len(gold & ours), spans=len(spans))


class NameHeadObjective(EpochObjective[NameHead, int]):
    FOLDER = ReaderFolder
    settings: NameSettings

    def __init__(self, train: Files, dev: Files, settings: NameSettings, reader: ReaderFolder) -> None:
        self.settings, self.encoder = settings, BaseEncoder.find(reader.info.encoder.name)
        self.data = {"--reader": reader.fingerprint}
        for flag, files in ("--train", train), ("--dev", dev):
            self.data[flag] = fingerprint([[each.to_json() for each in file] for file in files.values()])
        documents = [each for file in train.values() for each in file if any(map(str.isalnum, each.text))]
        if not documents:
            raise InputError("--train: has no document with a word")
        self._train = [
            recased(each, settings.recased, random.Random(f"{settings.seed} {each.text}")) for each in documents
        ]
        self._dev, self._reader, order = dev, reader, random.Random(settings.seed)
        epochs = [_steps(documents, settings.batch_words, order) for _ in range(settings.epochs)]
        super().__init__(epochs, (0.0, settings.learning_rate), settings.seed, "learning_rate")

    @property
    def needed_by_workers(self) -> list[Location]:
        return super().needed_by_workers + self._reader.needed_by_workers

    @torch.no_grad()
    def _read(self, documents: Sequence[Document]) -> list[Read | None]:
        """Runs the encoder, and keeps its output on the host in half precision."""
        reader, tokenizer = ReaderUse(self._reader, precision=FASTEST).load(), self._reader.load_tokenizer()

        def read(lesson: Lesson) -> Read:
            words = reader.words([lesson.text.tokens], tapped=True)
            return lesson, [*(each.half().cpu() for each in words), *name_inputs([lesson.text])]

        with only_products_on_onednn(reader.network):
            return [read(lesson) if (lesson := lesson_of(each, tokenizer)) else None for each in documents]

    @cached_property
    def _read_train(self) -> list[Read | None]:
        return self._read(self._train)

    @cached_property
    def _read_dev(self) -> dict[str, list[Read]]:
        return {name: list(filter(None, self._read(documents))) for name, documents in self._dev.items()}

    def network(self) -> NameHead:
        hidden = next(filter(None, self._read_train))[1][0].shape[1]
        torch.manual_seed(self.settings.seed)
        return NameHead(hidden, TAPS, self.settings.width, self.settings.layers)

    def batch(self, examples: Sequence[int], device: torch.device) -> Batch:
        ours = [read for each in examples if (read := self._read_train[each])]
        lessons, inputs = zip(*ours or [next(filter(None, self._read_train))], strict=True)
        targets = torch.from_numpy(np.concatenate([each.targets for each in lessons]))
        columns = [torch.cat(column).to(device) for column in zip(*inputs, strict=True)]
        return Batch(columns, targets.to(device), len(targets) if ours else 0)

    def loss(self, network: Any, batch: Batch) -> Tensor:
        tags, classes = (
            functional.cross_entropy(logits, targets, ignore_index=UNKNOWN, reduction="sum")
            for logits, targets in zip(network(*batch.inputs).tensor_split([TAGS], 1), batch.targets.T, strict=True)
        )
        return tags + classes

    @torch.no_grad()
    def evaluate(self, network: NameHead, worker: Worker, show: Callable[[str], None]) -> DevResult:
        head, scores = network.to(worker.device).eval(), {}
        for name, file in self._read_dev.items():
            show(f"scoring {name}")
            ours = Counter[str]()
            for lesson, inputs in worker.shard(file):
                logits = head(*(each.to(worker.device) for each in inputs)).cpu().numpy()
                ours += _tally(lesson, decode_names(lesson.text, logits))
            tally = sum(worker.gather(ours), Counter[str]())
            scores[name] = {key: round(2 * tally[key] / max(tally["both"], 1), 4) for key in ("typed", "spans")}
        return DevResult(score=fmean(each["typed"] for each in scores.values()), details={"files": scores})

    def describe(self, epoch: int, evaluation: Evaluation) -> str:
        files = evaluation.details["files"].items()
        lines = (
            f"  {name}: F1 {100 * f1['typed']:.1f}, and {100 * f1['spans']:.1f} without types" for name, f1 in files
        )
        return "\n".join([f"Epoch {epoch}, dev {100 * evaluation.score:.1f}", *lines])

    def save(self, network: NameHead, place: Location, evaluations: Sequence[Evaluation]) -> None:
        reader, info = self._reader.load_model(), self._reader.info
        reader.names = network
        notes = info.training | {"names": {"kept_epoch": len(evaluations), "dev_f1": evaluations[-1].details["files"]}}
        changes = {"names": self.settings, "training": notes, "unpacked_from": None, "packed_over": None}
        ReaderFolder.save(place, reader, self._reader.load_tokenizer(), info.model_copy(update=changes))
