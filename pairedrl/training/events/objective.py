"""Adds the head for events to a finished reader, whose other weights stay as they are.

A step reads some documents of one story. Each mention's vector learns to lie nearer to those of its own event than to
any other mention, and than a learnt "nothing" (Zhou et al. 2021, "Document-Level Relation Extraction with Adaptive
Thresholding"). One of the documents also teaches its chains.
"""

import random
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pairedrl.mentions.reader.chains import Clues, build_chains
from pairedrl.mentions.reader.folder import CorpusSettings, EventSettings, ReaderFolder
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.candidates import earlier_mentions
from pairedrl.model.engine import Batch
from pairedrl.model.event_head import EventHead, surroundings
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.model.reader import NEVER, Anchors, Pairs
from pairedrl.model.reader_arrays import EVENT
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.epoch_job import EpochObjective
from pairedrl.training.events.stories import Stories, events_only, name_of
from pairedrl.training.known import known_pairs
from pairedrl.training.objective import Worker
from pairedrl.training.reader.dev import THRESHOLDS, best_link_f1
from pairedrl.training.reader.lessons import Lesson, labels_of, lesson_of, mark_all
from pairedrl.training.reader.loss import chain_loss, known_candidates
from pairedrl.vocabulary import FASTEST

Step = tuple[int, tuple[int, ...]]
"""This is the number of a story, and those of some of its documents."""
_SHARPNESS, _NOTHING = 12.0, 0.3
_RECALL = 0.5
"""This is the beta of the chains' F score. A document that is alone has nothing to mend a wrong link."""
_MASKS = 32
"""Dropout draws so many masks for a step's mentions, since one for each would take most of a CPU's time."""


class Read(NamedTuple):
    """Holds a document's events, and what the reader gives the head for them."""

    lesson: Lesson
    surroundings: Tensor
    states: Tensor

    def link_inputs(self, earlier: np.ndarray, device: torch.device) -> tuple[Tensor, Anchors, Pairs]:
        rows = torch.arange(len(self.states))
        anchors = Anchors(rows, torch.full_like(rows, EVENT), rows, rows)
        pairs = Pairs.of([self.lesson.traits[self.lesson.anchored.words]], [earlier])
        return self.states.to(device), anchors.to(device), pairs.to(device)


def _steps(stories: Stories, size: int, order: random.Random) -> list[list[Step]]:
    steps: list[Step] = []
    for number, story in enumerate(stories):
        rows, parts = order.sample(range(len(story)), len(story)), max(round(len(story) / size), 1)
        steps += [(number, tuple(rows[part::parts])) for part in range(parts)]
    return [[step] for step in order.sample(steps, len(steps))]


def _answers(lessons: Sequence[Lesson]) -> tuple[np.ndarray, np.ndarray]:
    """Returns two matrices over the mentions: the pairs that are one event, and those that are known to be two."""
    clusters = np.concatenate([each.clusters for each in lessons])
    rows = np.arange(len(clusters))
    known = known_pairs(labels_of(lessons), rows[:, None], rows) & (rows[:, None] != rows)
    same = clusters[:, None] == clusters
    return known & same, known & ~same


def _vector_loss(vectors: Tensor, nothing: Tensor, same: Tensor, different: Tensor) -> Tensor:
    logits = _SHARPNESS * (vectors @ vectors.T - nothing).float()
    rivals = functional.pad(logits.masked_fill(~different, NEVER), (0, 1)).logsumexp(1)
    own = (functional.softplus(rivals[:, None] - logits) * same).sum(1) / same.sum(1).clamp(min=1)
    return (own + _NOTHING * rivals).sum()


def _chain_counts(head: EventHead, read: Read, device: torch.device) -> np.ndarray:
    """Returns, for each of THRESHOLDS, the B-cubed sums of precision and recall over known pairs, and the mentions."""
    lesson = read.lesson
    earlier = earlier_mentions(lesson.traits, lesson.anchored)
    states, anchors, pairs = read.link_inputs(earlier, device)
    logits, nobody = np.zeros((*earlier.shape, 2), np.float32), np.full(len(earlier), -1)
    logits[earlier >= 0] = head.link(head.link.sides_of(states.float(), anchors), pairs).cpu().numpy()
    (same, different), counts = _answers([lesson]), []
    for cut in THRESHOLDS:
        firsts = build_chains(
            earlier, logits, lesson.anchored.words, np.full(len(earlier), cut), Clues(nobody, nobody)
        )[0]
        right, wrong = (((firsts[:, None] == firsts) & each).sum(1) for each in (same, different))
        found, wanted = right + wrong, same.sum(1)
        counts.append(
            [(right / found.clip(1)).sum(), (found > 0).sum(), (right / wanted.clip(1)).sum(), (wanted > 0).sum()]
        )
    return np.array(counts)


class EventHeadObjective(EpochObjective[EventHead, Step]):
    FOLDER = ReaderFolder
    settings: EventSettings

    def __init__(self, train: Stories, dev: Stories, settings: EventSettings, reader: ReaderFolder) -> None:
        if own := reader.info.events:
            settings = settings.model_copy(update={"width": own.width})
        self.settings, self.encoder = settings, BaseEncoder.find(reader.info.encoder.name)
        self.data = {"--reader": reader.fingerprint}
        self.data["--train"] = fingerprint([[each.to_json() for each in story] for story in train + dev])
        self._reader, order = reader, random.Random(settings.seed)
        self._train, self._dev = ([list(map(events_only, story)) for story in each] for each in (train, dev))
        epochs = [_steps(train, settings.documents, order) for _ in range(settings.epochs)]
        super().__init__(epochs, (0.0, settings.learning_rate), settings.seed, "learning_rate")

    @property
    def needed_by_workers(self) -> list[Location]:
        return super().needed_by_workers + self._reader.needed_by_workers

    @torch.no_grad()
    def _read(self, stories: Stories) -> list[list[Read]]:
        """Runs the encoder, and keeps what the head needs on the host in half precision."""
        reader, tokenizer = ReaderUse(self._reader, precision=FASTEST).load(), self._reader.load_tokenizer()
        template, whole = [special for special, _ in tokenizer.template(1)], CorpusSettings(train="")

        def read(lesson: Lesson) -> Read:
            tokens = lesson.layout.tokens(template)
            words = reader.words([tokens], tapped=True)
            anchors = Anchors.of([tokens], [lesson.anchored]).to(words.states.device)
            return Read(lesson, surroundings(words, anchors).half().cpu(), words.states[anchors.words].half().cpu())

        with only_products_on_onednn(reader.network):
            marked = (mark_all(story, tokenizer) for story in stories)
            return [[read(lesson_of(each, conventions, whole)) for each in story] for story, conventions in marked]

    @cached_property
    def _read_train(self) -> list[list[Read]]:
        return self._read(self._train)

    @cached_property
    def _read_dev(self) -> list[list[Read]]:
        return list(filter(None, self._read(self._dev)))

    def network(self) -> EventHead:
        """Starts from the reader's own head for events, or else from its links and new vectors."""
        reader, info = self._reader.load_model(), self._reader.info
        _ = self._read_train
        torch.manual_seed(self.settings.seed)
        if reader.events:
            return reader.events.train()
        head = info.event_head(reader.encoder.config.hidden_size, self.settings)
        head.link.load_state_dict(reader.link.state_dict())
        return head

    def batch(self, examples: Sequence[Step], device: torch.device) -> Batch:
        """An example is a whole step, so on Ray one worker has it, and the others idle."""
        reads = [
            story[row] for number, rows in examples for row in rows if row < len(story := self._read_train[number])
        ]
        size = sum(len(each.states) for each in reads)
        reads = reads or next(filter(None, self._read_train))[:1]
        inputs, first = torch.cat([each.surroundings for each in reads]).float(), reads[0].lesson
        masks = functional.dropout(torch.ones(_MASKS, *inputs.shape[1:]), self.settings.dropout)
        inputs, earlier = inputs * masks[torch.randint(_MASKS, (len(inputs),))], known_candidates(first)
        later, places = np.nonzero(earlier >= 0)
        linked = first.clusters[later] == first.clusters[earlier[later, places]]
        targets = [
            torch.as_tensor(each).to(device)
            for each in (*_answers([each.lesson for each in reads]), later, places, linked)
        ]
        return Batch((inputs.to(device), *reads[0].link_inputs(earlier, device)), targets, size)

    def loss(self, network: Any, batch: Batch) -> Tensor:
        (vectors, nothing, links), (same, different, *chains) = network(*batch.inputs), batch.targets
        return _vector_loss(vectors, nothing, same, different) + chain_loss(links, len(batch.inputs[1]), *chains)

    @torch.no_grad()
    def evaluate(self, network: EventHead, worker: Worker, show: Callable[[str], None]) -> DevResult:
        head, vectors = network.to(worker.device).eval(), []
        for story in self._read_dev:
            show("scoring dev")
            vectors += [head.vectors(each.surroundings.to(worker.device)).cpu().numpy() for each in story]
        reads = [each for story in self._read_dev for each in story]
        stories = np.repeat(
            np.arange(len(self._read_dev)), [sum(len(one.states) for one in each) for each in self._read_dev]
        )
        links = best_link_f1([each.lesson for each in reads], np.concatenate(vectors), stories)
        # The chains take far longer than the vectors, so the first document of each story stands for it.
        counts = [_chain_counts(head, each[0], worker.device) for each in self._read_dev]
        precision, found, recall, wanted = np.sum(counts, axis=0).T
        precision, recall = precision / found.clip(1), recall / wanted.clip(1)
        chains = (1 + _RECALL**2) * precision * recall / (_RECALL**2 * precision + recall).clip(1e-9)
        details = {"links": links, "chains": float(chains.max()), "threshold": THRESHOLDS[chains.argmax()]}
        return DevResult(score=fmean([links, links, links, details["chains"]]), details=details)

    def describe(self, epoch: int, evaluation: Evaluation) -> str:
        links, chains = (100 * evaluation.details[name] for name in ("links", "chains"))
        return f"Epoch {epoch}, dev {100 * evaluation.score:.1f}: links {links:.1f}, chains {chains:.1f}"

    def save(self, network: EventHead, place: Location, evaluations: Sequence[Evaluation]) -> None:
        """Drops the reader's learnt score, which was fitted to other vectors."""
        reader, info, details = self._reader.load_model(), self._reader.info, evaluations[-1].details
        reader.events = network
        epochs = [{name: round(each.details[name], 4) for name in ("links", "chains")} for each in evaluations]
        earlier = info.training.get("events", {}).get("learnt_from", "").split()
        learnt = sorted({*earlier, *map(name_of, self._train)})
        notes = {name: each for name, each in info.training.items() if name != "score"}
        notes["events"] = {"kept_epoch": len(evaluations), "dev": epochs, "learnt_from": " ".join(learnt)}
        changes = {
            "events": self.settings,
            "score": None,
            "thresholds": info.thresholds | {"event": details["threshold"]},
        }
        changes |= {"training": notes, "unpacked_from": None, "packed_over": None}
        ReaderFolder.save(place, reader, self._reader.load_tokenizer(), info.model_copy(update=changes))
