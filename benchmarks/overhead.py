"""What a pass costs on one core when the network does no work, which caps the rate of an actor on any device.

    python -m benchmarks.overhead

Only `PairModel.forward` is replaced. The clock covers sorting the pairs, cutting batches, every array that is handed to
the network, and turning its logits into keyed scores. It leaves out what the device does with those arrays, such as
making attention's mask, and what the host spends to launch a GPU's kernels and copies. `benchmarks.gpu` has both.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median
from types import SimpleNamespace

import numpy as np
import torch

from pairedrl.model.architecture import Architecture
from pairedrl.model.batches import PairBatch
from pairedrl.model.scorer import GPU_TOKENS, Scorer
from pairedrl.model.segments import Segments, offsets_of, ranges
from pairedrl.vocabulary import KINDS, ROLES

SHIPPED = Architecture(kinds=KINDS, similarity=True, head_width=256)
ROBERTA_TEMPLATE = [(0, 0), (None, 0), (2, 0), (2, 0), (None, 0), (2, 0)]
VOCABULARY = 50_265
TOPIC_SEGMENTS = 30
_DOCUMENT_SEGMENTS = 3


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
        documents=np.arange(count) // _DOCUMENT_SEGMENTS,
        indices=np.arange(count) % _DOCUMENT_SEGMENTS,
        token_offsets=offsets_of(tokens),
        token_ids=(3 + (VOCABULARY - 4) ** random.random(tokens.sum())).astype(np.int32),
        mention_offsets=offsets_of(mentions),
        keys=keys,
        kinds=random.integers(len(KINDS), size=len(segment)),
        ranks=np.arange(len(segment)) - offsets_of(mentions)[segment - segment % _DOCUMENT_SEGMENTS],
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


class _Idle(torch.nn.Module):
    """Stands for a `PairModel` as wide as roberta-base, which gets the smallest batches on a CPU."""

    def __init__(self) -> None:
        super().__init__()
        self.architecture = SHIPPED
        self.encoder = SimpleNamespace(config=SimpleNamespace(hidden_size=768))

    def forward(self, batch: PairBatch) -> tuple[torch.Tensor, None]:
        return torch.zeros(len(batch.left_rows)), None


def idle_scorer(tokens: int = 0) -> Scorer:
    """The real scorer around a network that does no work. Batches have `tokens`, or the size of `base` on a CPU."""
    return Scorer(_Idle(), ROBERTA_TEMPLATE, torch.device("cpu"), tokens=tokens)


def microseconds_a_pass(work: Callable[[], object], passes: int, repeats: int = 21) -> float:
    """The median CPU time of `work`, which scores so many passes, after a call to warm up."""
    work()
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return 1e6 * median(seconds) / passes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--passes", type=int, default=4096, help="in a tile")
    options = parser.parse_args()
    torch.set_num_threads(1)
    segments, left, right = pairs = tile(options.passes)
    tokens, mention_pairs = np.diff(segments.token_offsets).mean(), len(segments.mention_pairs(left, right)[0])
    print(f"{len(left):,} passes, {tokens:.1f} tokens a segment, {mention_pairs / len(left):.1f} mention pairs a pass")
    for name, scorer in {"a CPU's": idle_scorer(), "a GPU's": idle_scorer(GPU_TOKENS)}.items():
        cost = microseconds_a_pass(lambda scorer=scorer: scorer.score(*pairs), len(left))
        print(f"Scorer.score, in batches of {name} size: {cost:.1f} microseconds a pass")


if __name__ == "__main__":
    main()
