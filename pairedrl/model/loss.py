"""Computes the pair model's loss."""

import torch
from torch import Tensor
from torch.nn import functional

from pairedrl.model.batches import PairBatch


def summed_loss(
    logits_P: Tensor,
    matches_PR: Tensor,
    targets_P: Tensor,
    batch: PairBatch,
    role_weight: float,
    entity_weight: float = 1.0,
) -> Tensor:
    """Sums the cross-entropy over mention pairs. The caller divides by their number across all workers.

    A target is the probability that the pair corefers, from 0 to 1. A pair whose target is nan adds nothing.

    The paper has the first term alone, which leaves the sign of a_role arbitrary. The second makes each a_role
    predict the link by itself, wherever both mentions have the role, so that a high match score means a match.
    """
    known_P, targets_P = ~targets_P.isnan(), targets_P.nan_to_num()
    weights_P = torch.where(batch.is_entity, entity_weight, 1.0) * known_P
    weights_PR = (batch.both_have_role & known_P[:, None]).float()
    loss = functional.binary_cross_entropy_with_logits(logits_P, targets_P, weight=weights_P, reduction="sum")
    per_role = functional.binary_cross_entropy_with_logits(
        matches_PR, targets_P[:, None].expand_as(matches_PR), weight=weights_PR, reduction="sum"
    )
    return loss + role_weight * per_role
