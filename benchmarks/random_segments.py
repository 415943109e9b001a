"""Random segments with the sizes of ECB+'s, for the benchmarks that need no text."""

import numpy as np

from pairedrl.model.architecture import Architecture
from pairedrl.model.segments import Segments, offsets_of, ranges
from pairedrl.vocabulary import KINDS, ROLES

SHIPPED = Architecture(kinds=KINDS, similarity=True, head_width=256)
ROBERTA_TEMPLATE = [(0, 0), (None, 0), (2, 0), (2, 0), (None, 0), (2, 0)]
VOCABULARY = 50_265
TOPIC_SEGMENTS = 30
DOCUMENT_SEGMENTS = 3


def like_ecb(count: int, seed: int = 0) -> Segments:
    """Segments of about 30 tokens and 5.5 mentions, so that a pair of them has about 15 mention pairs."""
    random = np.random.default_rng(seed)
    tokens = np.clip(random.lognormal(3.33, 0.4, count), 6, 126).astype(np.int64)
    mentions = 1 + random.binomial(tokens, 0.15)
    segment = np.repeat(np.arange(count), mentions)
    starts = (ranges(np.zeros_like(mentions), mentions) * (tokens / mentions)[segment]).astype(np.int64)
    spans = np.zeros((len(segment), 1 + len(ROLES), 2), np.int32)
    spans[:, 0] = np.stack([starts, np.minimum(starts + random.geometric(0.55, len(starts)), tokens[segment])], 1)
    keys = random.integers(2**63, size=len(segment))
    return Segments(
        documents=np.arange(count) // DOCUMENT_SEGMENTS,
        indices=np.arange(count) % DOCUMENT_SEGMENTS,
        token_offsets=offsets_of(tokens),
        token_ids=(3 + (VOCABULARY - 4) ** random.random(tokens.sum())).astype(np.int32),
        mention_offsets=offsets_of(mentions),
        keys=keys,
        kinds=random.integers(len(KINDS), size=len(segment)),
        ranks=np.arange(len(segment)) - offsets_of(mentions)[segment - segment % DOCUMENT_SEGMENTS],
        spans=spans,
        lemmas=random.integers(50, size=len(segment)),
        gold=keys,
    )


def tile(passes: int, seed: int = 0) -> tuple[Segments, np.ndarray, np.ndarray]:
    """So many pairs of segments, from topics that are scored whole, as `Scorer.score` takes them."""
    inside = np.triu_indices(TOPIC_SEGMENTS)
    topics = -(-passes // len(inside[0]))
    left, right = ((np.arange(topics)[:, None] * TOPIC_SEGMENTS + rows).ravel()[:passes] for rows in inside)
    return like_ecb(topics * TOPIC_SEGMENTS, seed), left, right
