"""Holds what the training of a head for events shares with that of its teacher.

A step reads some documents of one labelled story, or some unlabelled ones that are alike.
"""

import random
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from torch import Tensor, nn

from pairedrl.mentions.reader.folder import EventSettings, ReaderFolder
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.engine import Batch
from pairedrl.model.event_head import Said, Scene
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.epoch_job import EpochObjective
from pairedrl.training.events.dev import FIGURES, dev_figures
from pairedrl.training.events.lessons import Lesson, lesson_of
from pairedrl.training.events.loss import CHAINED, Targets, Taught, labelled_loss, questions, taught_loss
from pairedrl.training.events.stories import Stories
from pairedrl.training.objective import Network, Worker
from pairedrl.vocabulary import FASTEST

Step = tuple[int, ...]
"""These are the numbers of some documents."""
_OPENING = 2000
"""Unlabelled documents are alike by so many characters."""


def _alike(documents: Sequence[Document], count: int) -> list[list[int]]:
    """Returns the nearest of each document, itself among them."""
    if not documents:
        return []
    rows = TfidfVectorizer(sublinear_tf=True).fit_transform(each.text[:_OPENING] for each in documents)
    search = NearestNeighbors(n_neighbors=min(count, len(documents)), metric="cosine").fit(rows)
    return list(search.kneighbors(rows, return_distance=False).tolist())


def _steps(stories: Sequence[range], alike: Sequence[list[int]], size: int, order: random.Random) -> list[list[Step]]:
    steps: list[Step] = []
    for story in stories:
        rows, parts = order.sample(story, len(story)), max(round(len(story) / size), 1)
        steps += [tuple(rows[part::parts]) for part in range(parts)]
    steps += [tuple(order.sample(rows, min(size, len(rows)))) for rows in order.sample(alike, -(-len(alike) // size))]
    return [[step] for step in order.sample(steps, len(steps))]


def with_dropout(network: Network, share: float) -> Network:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = share
    return network.train()


class EventObjective(EpochObjective[Network, Step]):
    settings: EventSettings

    def __init__(
        self,
        train: Stories,
        dev: Stories,
        unlabelled: Sequence[Document],
        reader: ReaderFolder,
        encoder_rate: float = 0.0,
    ) -> None:
        """`settings` must be set. The documents are numbered from `dev`, through `train`, to the unlabelled."""
        self._start, self.documents, stories = reader, list[Document](), []
        for story in dev + train:
            stories.append(range(len(self.documents), len(self.documents) + len(story)))
            self.documents += story
        settings, order, self._dev = self.settings, random.Random(self.settings.seed), stories[: len(dev)]
        alike = [[len(self.documents) + at for at in rows] for rows in _alike(unlabelled, 2 * settings.documents)]
        self.documents += [each.model_copy(update={"mentions": None}) for each in unlabelled]
        self.data = {"--reader": reader.fingerprint, "--train": fingerprint([e.to_json() for e in self.documents])}
        epochs = [_steps(stories[len(dev) :], alike, settings.documents, order) for _ in range(settings.epochs)]
        super().__init__(epochs, (encoder_rate, settings.learning_rate), settings.seed, "learning_rate")

    @property
    def needed_by_workers(self) -> list[Location]:
        return super().needed_by_workers + self._start.needed_by_workers

    @cached_property
    def reader(self) -> BatchReader:
        return ReaderUse(self._start, precision=FASTEST).load()

    @cached_property
    def lessons(self) -> dict[int, Lesson]:
        """Returns them by the number of each document that has an event."""
        tokenizer = self._start.load_tokenizer()
        with torch.no_grad(), only_products_on_onednn(self.reader.network):
            lessons = (lesson_of(each, self.reader, tokenizer) for each in self.documents)
            return {number: each for number, each in enumerate(lessons) if each}

    @property
    def taught(self) -> dict[int, Taught]:
        """Returns what a teacher says of each document that is not held out, if there is a teacher."""
        return {}

    @abstractmethod
    def words(self, numbers: Sequence[int], device: torch.device) -> Any:
        """Returns the network's first input for these documents."""

    def batch(self, examples: Sequence[Step], device: torch.device) -> Batch:
        """An example is a whole step, so on Ray one worker has it, and the others idle."""
        numbers = [number for step in examples for number in step if number in self.lessons]
        size = sum(len(self.lessons[number].clusters) for number in numbers)
        numbers = numbers or [max(self.lessons)]
        lessons = [self.lessons[number] for number in numbers]
        scene, pairs = questions(lessons, CHAINED)
        targets = Targets.of(lessons, pairs)
        taught = Taught.joined([self.taught[number] for number in numbers], device) if self.taught else None
        inputs = self.words(numbers, device), scene.to(device), pairs.to(device)
        return Batch(inputs, (targets and targets.to(device), taught), size)

    def loss(self, network: Any, batch: Batch) -> Tensor:
        said, (targets, taught) = network(*batch.inputs), batch.targets
        losses = [labelled_loss(said, batch.inputs[1], targets)] if targets else []
        return torch.stack([*losses, taught_loss(said, taught)] if taught else losses).sum()

    def evaluate(self, network: Network, worker: Worker, show: Callable[[str], None]) -> DevResult:
        network, device = network.to(worker.device).eval(), worker.device
        stories = list(filter(None, ([each for each in story if each in self.lessons] for story in self._dev)))

        def say(numbers: Sequence[int]) -> tuple[Said, Scene]:
            show("scoring dev")
            scene, pairs = (each.to(device) for each in questions([self.lessons[each] for each in numbers], 1))
            return network(self.words(numbers, device), scene, pairs), scene

        figures = dev_figures([[self.lessons[each] for each in story] for story in stories], map(say, stories))
        others = [figures[name] for name in FIGURES if name in figures]
        return DevResult(score=fmean([figures["links"]] * 2 + others), details=figures)

    def describe(self, epoch: int, evaluation: Evaluation) -> str:
        figures = (f"{name} {100 * evaluation.details[name]:.1f}" for name in FIGURES if name in evaluation.details)
        return f"Epoch {epoch}, dev {100 * evaluation.score:.1f}: {', '.join(figures)}"


def notes_on(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    epochs = [{name: round(each.details[name], 4) for name in FIGURES if name in each.details} for each in evaluations]
    return {"kept_epoch": len(evaluations), "dev": epochs}
