"""What a pass costs on one core when the network does no work.

    python -m benchmarks.overhead

A round of scoring runs on stored segments, with only `PairModel.forward` replaced. The clock covers reading the
partitions, expanding the tiles, pickling between the steps, building every array that the network gets, and committing
the edges. Only the second step runs on an actor, so it alone caps an actor's rate.

It leaves out Ray's cost for a tile, which `benchmarks.scale` has, and what the device does with the arrays and the host
spends to launch a GPU's kernels, which `benchmarks.gpu` has.
"""

import argparse
import pickle
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from benchmarks.random_segments import DOCUMENT_SEGMENTS, ROBERTA_TEMPLATE, SHIPPED, TOPIC_SEGMENTS, like_ecb
from pairedrl.model.batches import PairBatch
from pairedrl.model.scorer import GPU_TOKENS, Scorer
from pairedrl.model.segments import ScoredPairs
from pairedrl.pairs.candidates import Candidates, worth_scoring
from pairedrl.pairs.models import LEMMA, Model
from pairedrl.pairs.scoring import Expanded, Score, score_round
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pairs.table import SEGMENTS
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Task, commit, part_in, part_name
from pairedrl.topics.partitioning import Partitioning

_REPEATS = 5
_SEGMENT_MENTIONS = 5


class _Idle(torch.nn.Module):
    """Stands for a `PairModel` as wide as roberta-base, which gets the smallest batches on a CPU."""

    def __init__(self) -> None:
        super().__init__()
        self.architecture = SHIPPED
        self.encoder = torch.nn.Module()
        self.encoder.config = SimpleNamespace(hidden_size=768, model_type="idle")

    def forward(self, batch: PairBatch) -> tuple[torch.Tensor, None]:
        return torch.zeros(len(batch.left_rows)), None


@dataclass
class _Timed(Score):
    """The three steps as Ray runs them, each from a pickle to a pickle."""

    scorer: Scorer
    seconds: Counter[str] = field(default_factory=Counter)

    def infer(self, prepared: Expanded) -> tuple[ScoredPairs, int]:
        return self.scorer.score(*prepared), len(prepared.left)

    def __call__(self, task: Task) -> Receipt:
        def store(inferred: tuple[ScoredPairs, int]) -> Receipt:
            return self.commit(task, *self.finish(inferred))

        steps: dict[str, Callable[[Any], Any]] = {"expand": self.prepare, "score": self.infer, "commit": store}
        value = pickle.dumps(task)
        for name, step in steps.items():
            started = time.process_time()
            value = pickle.dumps(step(pickle.loads(value)), pickle.HIGHEST_PROTOCOL)
            self.seconds[name] += time.process_time() - started
        return dict(pickle.loads(value))


def _store(work: Location) -> SegmentStore:
    return SegmentStore(work / "segments", "random", "random")


def _store_partition(work: Location, name: str, topics: int, seed: int) -> tuple[int, int]:
    """Stores topics that are scored whole, and returns their pairs of segments and of mentions."""
    segments = like_ecb(topics * TOPIC_SEGMENTS, seed)
    lists = {name: (segments.mention_offsets, getattr(segments, name)) for name in ("keys", "kinds", "ranks", "lemmas")}
    lists["gold"], lists["token_ids"] = lists["keys"], (segments.token_offsets, segments.token_ids)
    lists["spans"] = segments.mention_offsets * segments.spans[0].size, segments.spans.ravel()
    columns = {name: pa.ListArray.from_arrays(*each).cast(SEGMENTS.field(name).type) for name, each in lists.items()}
    columns |= {"document": segments.documents, "index": segments.indices}
    columns["topic_id"] = (np.arange(len(segments)) // TOPIC_SEGMENTS).astype(str)
    commit(_store(work).file(name), pa.table(columns), {})
    candidates = Candidates(whole=np.arange(len(segments)), sizes=np.full(topics, TOPIC_SEGMENTS))
    commit(part_in(work / "candidates", name), candidates.to_table(), {})
    rows = candidates.rows(np.arange(candidates.pairs))
    return candidates.pairs, worth_scoring(segments.mention_counts(), *rows)[2]


def _round(work: Location, pairs: dict[str, int], mention_pairs: int, tokens: int) -> dict[str, float]:
    """Microseconds of CPU time a pass, in all and by step."""
    scorer = Scorer(_Idle(), ROBERTA_TEMPLATE, torch.device("cpu"), tokens=tokens)
    stage = _Timed(work / "scores", _store(work), work / "candidates", Model.open(LEMMA), "", scorer)
    stage.folder.remove()
    started = time.process_time()
    passes = score_round(stage, pairs, mention_pairs, Executor()).passes
    return {name: 1e6 * each / passes for name, each in {"all": time.process_time() - started, **stage.seconds}.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--documents", type=int, default=100_000, help="their number decides the size of a tile")
    documents = parser.parse_args().documents
    torch.set_num_threads(1)
    size = documents, documents * DOCUMENT_SEGMENTS * _SEGMENT_MENTIONS
    names = [part_name(number) for number in range(Partitioning.of(size, size).count)]
    topics = max(documents * DOCUMENT_SEGMENTS // TOPIC_SEGMENTS // len(names), 1)
    with tempfile.TemporaryDirectory() as folder:
        work = Location.of(folder)
        sizes = {name: _store_partition(work, name, topics, seed) for seed, name in enumerate(names)}
        pairs, mention_pairs = {name: each[0] for name, each in sizes.items()}, sum(each[1] for each in sizes.values())
        print(f"{sum(pairs.values()):,} pairs of segments, with {mention_pairs:,} mention pairs. Microseconds a pass:")
        for name, tokens in {"a CPU's": 0, "a GPU's": GPU_TOKENS}.items():
            rounds = [_round(work, pairs, mention_pairs, tokens) for _ in range(_REPEATS)]
            costs = ", ".join(f"{step} {median(each[step] for each in rounds):.1f}" for step in rounds[0])
            print(f"  in batches of {name} size: {costs}", flush=True)


if __name__ == "__main__":
    main()
