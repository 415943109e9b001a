"""The labeller's loss: the likelihood of the right spans, plus that of each word's part of speech as a side task."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from pairedrl.arguments.labeller.network import SpanScores
from pairedrl.vocabulary import ROLES

_SIDE_LABEL_WEIGHT = 0.5
_TAG_WEIGHT = 0.2


class RoleTargets(NamedTuple):
    """For each predicate and label, a distribution over *answers*. What it leaves of 1 goes to "no span".

    An answer is one or more spans of which any is right, as when a predicate has a role twice.
    """

    spans: Tensor
    """A row per span: predicate, label, first word, last word."""
    answers: Tensor
    """Per span, its answer's place in `probabilities`."""
    probabilities: Tensor
    """Per answer, from 0 to 1."""
    tags: Tensor
    """[word, part of speech]: a distribution in each row."""

    def to(self, device: torch.device) -> "RoleTargets":
        return RoleTargets(*(tensor.to(device) for tensor in self))


def summed_loss(scores: SpanScores, tag_logits: Tensor, targets: RoleTargets) -> Tensor:
    """Cross-entropy summed over predicates, labels and words. The caller divides by the words of all workers."""
    partition = scores.log_partition()
    row, label, first, last = targets.spans.unbind(1)
    of_spans = scores.first[row, label, first] + scores.last[row, label, last]
    # The probabilities of an answer's spans add up. Each span then carries an equal part of the answer's term.
    together = targets.answers[:, None] == targets.answers
    of_answers = torch.where(together, of_spans, -torch.inf).logsumexp(1) / together.sum(1)
    terms = targets.probabilities[targets.answers] * of_answers
    losses = partition - torch.zeros_like(partition).index_put((row, label), terms, accumulate=True)
    roles = losses[:, : len(ROLES)].sum() + _SIDE_LABEL_WEIGHT * losses[:, len(ROLES) :].sum()
    return roles + _TAG_WEIGHT * functional.cross_entropy(tag_logits.float(), targets.tags, reduction="sum")
