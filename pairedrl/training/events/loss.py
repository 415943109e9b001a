"""Builds a batch for the head for events, and its loss against the labels and against a teacher.

Each mention's vector learns to lie nearer to those of its own event than to any other mention of the batch, and than a
learnt "nothing" (Zhou et al. 2021, "Document-Level Relation Extraction with Adaptive Thresholding"). A date has only
its value for a label, so all the choices that give that value share the credit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pairedrl.model.candidates import earlier_mentions
from pairedrl.model.event_head import Logits, Said, Scene
from pairedrl.model.questions import OWN_CHOICES
from pairedrl.model.reader import NEVER, Pairs
from pairedrl.model.transfer import Movable, upload
from pairedrl.training.events.lessons import Lesson, labels_of
from pairedrl.training.known import NO_CLUSTER, UNLABELLED, known_pairs
from pairedrl.training.reader.conventions import UNKNOWN
from pairedrl.training.reader.loss import chain_loss

CHAINED = 3
"""The first so many documents of a batch teach chains, whose pairs are many."""
_SHARPNESS, _NOTHING = 12.0, 0.3
_WEIGHTS = {"statuses": 0.7, "ranks": 0.3, "dates": 1.0, "ways": 1.0, "roles": 1.5}
_TAUGHT_VECTORS, _TAUGHT_LINKS = 3.0, 0.5


def candidates_of(lesson: Lesson) -> np.ndarray:
    """Returns each event's candidates for an antecedent."""
    events = lesson.questions.events
    return earlier_mentions(lesson.traits, events._replace(words=np.arange(len(events.words))))


def questions(lessons: Sequence[Lesson], chained: int) -> tuple[Scene, Pairs]:
    """Returns what the head takes besides the words, with the pairs of the first `chained` documents."""
    scene = Scene.of([each.tokens for each in lessons], [each.questions for each in lessons])
    return scene, Pairs.of([each.traits for each in lessons[:chained]], list(map(candidates_of, lessons[:chained])))


def pair_answers(lessons: Sequence[Lesson]) -> tuple[np.ndarray, np.ndarray]:
    """Returns two matrices over the events: the pairs that are known to be one event, and those known to be two."""
    labels = labels_of(lessons)
    rows, clusters = np.arange(len(labels.clusters)), labels.clusters
    known = known_pairs(labels, rows[:, None], rows) & (rows[:, None] != rows)
    same = (clusters[:, None] == clusters) & (clusters != NO_CLUSTER)
    return known & same, known & ~same


@dataclass
class Targets(Movable):
    statuses: Tensor
    ranks: Tensor
    own_dates: Tensor
    offered_dates: Tensor
    roles: Tensor
    same: Tensor
    different: Tensor
    known_links: Tensor
    """These are the numbers of the pairs that have a label. The last three have a row for each."""
    later: Tensor
    places: Tensor
    linked: Tensor

    @classmethod
    def of(cls, lessons: Sequence[Lesson], pairs: Pairs) -> "Targets | None":
        if all(each.sheet == UNLABELLED for each in lessons):
            return None
        (same, different), earlier, later = pair_answers(lessons), pairs.earlier.numpy(), pairs.later.numpy()
        known, places = (
            np.flatnonzero((same | different)[later, earlier]),
            np.arange(len(later)) - later.searchsorted(later),
        )
        links = known, later[known], places[known], same[later, earlier][known]
        answers = map(np.concatenate, zip(*(each.answers for each in lessons), strict=True))
        return cls(*map(torch.from_numpy, (*answers, same, different, *links)))


class Taught(NamedTuple):
    """Holds what a teacher said of one document, or of a batch. The details are chances."""

    vectors: Tensor
    nothing: Tensor
    links: Tensor
    statuses: Tensor
    ranks: Tensor
    dates: Tensor
    ways: Tensor
    roles: Tensor

    @classmethod
    def split(cls, said: Said, lessons: Sequence[Lesson]) -> "list[Taught]":
        """Takes what was said of a batch in which all documents had their pairs, and keeps it on the host."""
        events = [len(each.clusters) for each in lessons]
        links = [int((candidates_of(each) >= 0).sum()) for each in lessons]
        times, roles = zip(*((len(e.questions.times), len(e.answers.roles)) for e in lessons), strict=True)
        columns = said.vectors, said.nothing.expand(sum(events)), said.links, *(e.softmax(1) for e in said.details)
        sizes = events, events, links, events, events, events, times, roles
        return list(map(cls, *(each.half().cpu().split(size) for each, size in zip(columns, sizes, strict=True))))

    @classmethod
    def joined(cls, documents: Sequence["Taught"], device: torch.device) -> "Taught":
        whole = cls(*map(torch.cat, zip(*documents, strict=True)))
        whole = whole._replace(links=torch.cat([each.links for each in documents[:CHAINED]]))
        return cls(*(upload(each, device).float() for each in whole))


def _pair_logits(vectors: Tensor, nothing: Tensor) -> Tensor:
    with torch.autocast(vectors.device.type, enabled=False):
        return _SHARPNESS * (vectors @ vectors.T - nothing)


def date_chances(logits: Logits, scene: Scene) -> tuple[Tensor, Tensor]:
    """Returns the chances of each event's own choices, and of each offer in each way."""
    dates, offers = logits.dates.softmax(1), scene.dates
    offered = dates[offers.askers, OWN_CHOICES + offers.slots, None] * logits.ways.softmax(1)[offers.offered]
    return dates[:, :OWN_CHOICES], offered


def labelled_loss(said: Said, scene: Scene, targets: Targets) -> Tensor:
    logits = _pair_logits(said.vectors, said.nothing)
    rivals = functional.pad(logits.masked_fill(~targets.different, NEVER), (0, 1)).logsumexp(1)
    own = (functional.softplus(rivals[:, None] - logits) * targets.same).sum(1) / targets.same.sum(1).clamp(min=1)
    loss = (own + _NOTHING * rivals).sum()
    loss += chain_loss(said.links[targets.known_links], len(logits), targets.later, targets.places, targets.linked)
    for name in ("statuses", "ranks", "roles"):
        ours, theirs = getattr(said.details, name), getattr(targets, name)
        loss += _WEIGHTS[name] * functional.cross_entropy(ours, theirs, ignore_index=UNKNOWN, reduction="sum")

    def by_event(own: Tensor, offered: Tensor) -> Tensor:
        return (
            (own * targets.own_dates).sum(1).index_add(0, scene.dates.askers, (offered * targets.offered_dates).sum(1))
        )

    chances = date_chances(said.details, scene)
    is_labelled = by_event(*map(torch.ones_like, chances)) > 0
    return loss - _WEIGHTS["dates"] * ((by_event(*chances) + 1e-5).log() * is_labelled).sum()


def taught_loss(said: Said, taught: Taught) -> Tensor:
    def choices(vectors: Tensor, nothing: Tensor) -> Tensor:
        itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
        return functional.pad(_pair_logits(vectors, nothing).masked_fill(itself, NEVER), (0, 1))

    theirs = choices(taught.vectors, taught.nothing).softmax(1)
    loss = _TAUGHT_VECTORS * functional.cross_entropy(choices(said.vectors, said.nothing), theirs, reduction="sum")
    links = functional.binary_cross_entropy_with_logits(said.links, taught.links.sigmoid(), reduction="sum")
    for name, weight in _WEIGHTS.items():
        loss += weight * functional.cross_entropy(getattr(said.details, name), getattr(taught, name), reduction="sum")
    return loss + _TAUGHT_LINKS * links
