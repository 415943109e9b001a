"""Builds the reader's batch and its loss, which is a sum over the heads, each on the targets that are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pairedrl.model.candidates import earlier_mentions
from pairedrl.model.reader import NEVER, Anchors, Answers, Pairs, Windows
from pairedrl.model.transfer import Movable
from pairedrl.training.known import known_pairs
from pairedrl.training.reader.conventions import UNKNOWN
from pairedrl.training.reader.lessons import Lesson, labels_of
from pairedrl.training.reader.schedule import Group
from pairedrl.vocabulary import KINDS, TYPES

_EXTENTS, _TYPES, _CHAINS, _VECTORS = 0.5, 0.3, 0.5, 0.1
_MOST_COMPARED = 256
"""Mentions of an example whose vectors are all compared."""


@dataclass
class Targets(Movable):
    anchors: Tensor
    kinds: Tensor
    types: Tensor
    reaches: Tensor
    later: Tensor
    places: Tensor
    linked: Tensor
    """These three are per pair of a mention and a candidate: the mention, the candidate's place, and the answer."""
    same: Tensor
    weights: Tensor
    """These two are per pair of vectors."""


def _compared(group: Group) -> tuple[np.ndarray, np.ndarray]:
    """Returns pairs of mentions of one kind, and their weights. Pronouns have no vote across documents, so no pairs."""
    kinds, pronouns = (np.concatenate([getattr(each, name) for each in group]) for name in ("kinds", "pronouns"))
    named = np.flatnonzero(~pronouns)[:_MOST_COMPARED]
    pairs = named[np.stack(np.triu_indices(len(named), 1))]
    pairs = pairs[:, (kinds[pairs[0]] == kinds[pairs[1]]) & known_pairs(labels_of(group), *pairs)]
    # The vectors are for links across documents, and a long document must not drown those out.
    return pairs, np.full(pairs.shape[1], 1.0 if len(group) > 1 else min(0.3, 10 / max(len(named), 1)), np.float32)


def known_candidates(lesson: Lesson) -> np.ndarray:
    """Returns each mention's candidates for an antecedent, without those of which the labels say nothing."""
    earlier = earlier_mentions(lesson.traits, lesson.anchored)
    return np.where(known_pairs(labels_of([lesson]), np.arange(len(earlier))[:, None], earlier), earlier, -1)


def batch_of(
    groups: Sequence[Group], template: Sequence[int | None], device: torch.device
) -> tuple[tuple[Windows, Anchors, Pairs, Tensor], Targets]:
    lessons = [lesson for group in groups for lesson in group]

    def joined(name: str) -> Tensor:
        return torch.as_tensor(np.concatenate([getattr(each, name) for each in lessons]))

    tokens, anchored = [each.layout.tokens(template) for each in lessons], [each.anchored for each in lessons]
    [windows], anchors = Windows.of(tokens), Anchors.of(tokens, anchored)
    starts = np.cumsum([0, *(len(each.kinds) for each in lessons[:-1])]).tolist()
    earlier = list(map(known_candidates, lessons))
    pairs = Pairs.of([each.traits[each.anchored.words] for each in lessons], earlier)
    places = torch.as_tensor(np.nonzero(np.concatenate(earlier) >= 0)[1])

    firsts = np.take(starts, np.cumsum([0, *map(len, groups[:-1])]))
    among, weights = zip(*map(_compared, groups), strict=True)
    compared = torch.as_tensor(np.concatenate([each + at for each, at in zip(among, firsts, strict=True)], 1))
    clusters = joined("clusters")
    targets = Targets(
        joined("anchors"),
        joined("kinds"),
        joined("types"),
        joined("reaches"),
        pairs.later,
        places,
        clusters[pairs.earlier] == clusters[pairs.later],
        clusters[compared[0]] == clusters[compared[1]],
        torch.as_tensor(np.concatenate(weights)),
    )
    return (windows.to(device), anchors.to(device), pairs.to(device), compared.to(device)), targets.to(device)


def _choice(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits, targets, ignore_index=UNKNOWN, reduction="sum")


def _yes_or_no(logits: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets.float(), weights, reduction="sum")


def chain_loss(links: Tensor, mentions: int, later: Tensor, places: Tensor, linked: Tensor) -> Tensor:
    """Returns the loss of both logits of a link head. The last three arguments are as in `Targets`.

    In the ranking any earlier member of the chain is right, and "none" scores 0 (Lee et al. 2017).
    """
    (rank, chain), cells = links.unbind(1), (later, places + 1)
    grid = rank.new_full((mentions, int(places.max()) + 2 if len(rank) else 1), NEVER).index_put(cells, rank)
    grid = functional.pad(grid[:, 1:], (1, 0))
    right = torch.zeros_like(grid, dtype=torch.bool).index_put(cells, linked)
    right[:, 0] = ~right.any(1)
    ranking = (grid.logsumexp(1) - grid.masked_fill(~right, NEVER).logsumexp(1)).sum()
    # A long chain has many pairs, which say much the same.
    counts = later.new_zeros(mentions).index_add(0, later, linked.long())
    return ranking + _CHAINS * _yes_or_no(chain, linked, (1 + counts[later]) ** -0.5)


def summed_loss(answers: Answers, targets: Targets) -> Tensor:
    anchors = _yes_or_no(answers.anchors, targets.anchors.clamp(min=0), (targets.anchors != UNKNOWN).float())
    extents = _choice(answers.before, targets.reaches[:, 0]) + _choice(answers.after, targets.reaches[:, 1])
    by_kind = enumerate(answers.types.split([len(TYPES[kind]) for kind in KINDS], 1))
    types = sum(_choice(logits, targets.types.where(targets.kinds == kind, UNKNOWN)) for kind, logits in by_kind)
    chains = chain_loss(answers.links, len(targets.kinds), targets.later, targets.places, targets.linked)
    vectors = sum(_yes_or_no(each, targets.same, targets.weights) for each in (answers.by_cosine, answers.by_head))
    return anchors + chains + _EXTENTS * extents + _TYPES * types + _VECTORS * vectors
