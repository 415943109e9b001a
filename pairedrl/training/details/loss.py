"""Holds the loss and the dev figures of the head for details.

A date has only its value for a label, so all the choices that give that value share the credit.
"""

from collections import Counter

import torch
from torch import Tensor
from torch.nn import functional

from pairedrl.model.detail_head import Logits, Scene
from pairedrl.model.questions import OWN_CHOICES, UNKNOWN_DATE
from pairedrl.training.details.lessons import Answers
from pairedrl.training.reader.conventions import UNKNOWN

FIGURES = ("statuses", "dates", "roles")
_WEIGHTS = {"statuses": 1.0, "ranks": 0.4, "roles": 1.0}


def _right_dates(logits: Logits, scene: Scene, answers: Answers[Tensor]) -> tuple[Tensor, Tensor]:
    """Returns each event's chance of the right date, and whether it has a label."""
    dates, offers = logits.dates.softmax(1), scene.dates
    offered = dates[offers.askers, OWN_CHOICES + offers.slots, None] * logits.ways.softmax(1)[offers.offered]
    own, chosen = answers.own_dates, answers.offered_dates
    right = (dates[:, :OWN_CHOICES] * own).sum(1).index_add(0, offers.askers, (offered * chosen).sum(1))
    return right, own.sum(1).index_add(0, offers.askers, chosen.sum(1)) > 0


def summed_loss(logits: Logits, scene: Scene, answers: Answers[Tensor]) -> Tensor:
    right, is_labelled = _right_dates(logits, scene, answers)
    losses = [-((right + 1e-5).log() * is_labelled).sum()]
    for name, weight in _WEIGHTS.items():
        ours, theirs = getattr(logits, name), getattr(answers, name)
        losses.append(weight * functional.cross_entropy(ours, theirs, ignore_index=UNKNOWN, reduction="sum"))
    return torch.stack(losses).sum()


def dev_counts(logits: Logits, scene: Scene, answers: Answers[Tensor]) -> Counter[str]:
    """Counts what an F1 needs: of the statuses other than `happened`, of the dates that are known, and of the roles."""
    right, is_labelled = _right_dates(logits, scene, answers)
    is_given = logits.dates.softmax(1)[:, UNKNOWN_DATE] < 0.5
    marks = {"dates": (is_labelled & is_given, is_labelled & ~answers.own_dates[:, UNKNOWN_DATE], right > 0.5)}
    for name in "statuses", "roles":
        chosen, labels = getattr(logits, name).argmax(1), getattr(answers, name)
        marks[name] = (chosen > 0) & (labels != UNKNOWN), labels > 0, chosen == labels
    counts = Counter[str]()
    for name, (found, wanted, agree) in marks.items():
        counts.update({name: int(found.sum() + wanted.sum()), f"{name} right": 2 * int((found & wanted & agree).sum())})
    return counts
