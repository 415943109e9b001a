"""Scores the chosen pairs, tile by tile: a CPU expands a tile, a network scores it, and its edges are committed.

Under `nearest`, up to three further rounds score pairs that test the clusters.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.errors import StorageError
from pairedrl.model.segments import ScoredPairs, Segments
from pairedrl.pairs.candidates import Candidates, Choice, across_documents, worth_scoring
from pairedrl.pairs.models import Model
from pairedrl.pairs.segments import SegmentStore
from pairedrl.pairs.support import Evidence, Support
from pairedrl.pairs.table import to_segments, topic_rows
from pairedrl.pairs.tiles import Tile, plan_tiles
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import NetworkStage, Receipt, Task, commit, held

EDGES = pa.schema({"left": pa.int64(), "right": pa.int64(), "score": pa.uint16()})
if TYPE_CHECKING:
    from pairedrl.clusters.stage import Linkage

_SUPPORT_ROUNDS = 3


class Expanded(NamedTuple):
    """Holds a tile's segments, and its pairs that have a mention pair, the earlier segment first."""

    segments: Segments
    left: np.ndarray
    right: np.ndarray


def _partition(store: SegmentStore, folder: Location | None, name: str) -> tuple[Segments, np.ndarray, Candidates]:
    table = store.read(name, "topic_id")
    if folder:
        candidates = Candidates.read(folder, name)
    else:
        sizes = np.array([rows.stop - rows.start for _, rows in topic_rows(table)])
        candidates = Candidates(whole=np.arange(len(table)), sizes=sizes)
    return (segments := to_segments(table)), segments.mention_counts(), candidates


def expand(store: SegmentStore, candidates: Location | None, tile: Tile) -> Expanded:
    """Turns a tile into arrays. With no candidates, it counts every pair of every topic, copies too."""
    key = store, candidates, tile.partition
    segments, counts, chosen = held(key, lambda: _partition(*key))
    numbers = np.arange(tile.pairs.start, tile.pairs.stop, tile.pairs.step)
    left, right = chosen.rows(numbers)
    if store.chained and len(chosen.whole):  # Listed pairs lie inside a document only where that is meant.
        left, right = across_documents(segments.documents, left, right)
    left, right, _ = worth_scoring(counts, left, right)
    rows, ends = np.unique(np.concatenate([left, right]), return_inverse=True)
    return Expanded(segments.take(rows), ends[: len(left)], ends[len(left) :])


@dataclass
class Score(NetworkStage[Tile]):
    store: SegmentStore
    candidates: Location
    model: Model
    precision: str
    title = "Scoring"
    noun = "sentence pairs"

    @property
    def needs_actors(self) -> bool:
        return self.model.folder is not None

    def prepare(self, task: Task[Tile]) -> Expanded:
        return expand(self.store, self.candidates, task.payload)

    def infer(self, prepared: Expanded) -> tuple[ScoredPairs, int]:
        if not len(prepared.left):
            return ScoredPairs.join([]), 0
        return self.model.load_scorer(self.precision).score(*prepared), len(prepared.left)

    def finish(self, inferred: tuple[ScoredPairs, int]) -> tuple[pa.Table, Receipt]:
        (left, right, scores), passes = inferred
        scorer = pa.DictionaryArray.from_arrays(np.zeros(len(scores), np.int8), [self.model.scorer_name])
        edges = pa.table({"left": left, "right": right, "score": scores, "scorer": scorer})
        return edges, {"passes": passes, "mention_pairs": len(scores)}

    def commit(self, task: Task[Tile], table: pa.Table, receipt: Receipt) -> Receipt:
        return commit(self.part(task.name), table, receipt, write_statistics=False)


def read_edges(part: Location) -> ScoredPairs:
    return ScoredPairs(*(column.to_numpy() for column in part.read_table(EDGES.names).columns))


class ScoreSupport(Score):
    title = "Scoring pairs inside clusters"


@dataclass(frozen=True)
class Round:
    folder: Location
    parts: Mapping[str, list[Location]]
    """These have the edges, by partition."""
    passes: int
    mention_pairs: int


def score_round(stage: Score, pairs: Mapping[str, int], planned: int, executor: Executor) -> Round:
    """Scores so many `pairs` of each partition. Raises unless they give the `planned` number of edges."""
    tasks = [Task(f"{tile.partition}-{tile.pairs.start}", tile, len(tile.pairs)) for tile in plan_tiles(pairs)]
    receipts, parts = executor.run(stage, tasks), defaultdict(list)
    for task in tasks:
        parts[task.payload.partition].append(stage.part(task.name))
    scored = Round(stage.folder, parts, *(sum(each[key] for each in receipts) for key in ("passes", "mention_pairs")))
    if scored.mention_pairs != planned:
        raise StorageError(f"{stage.folder}: holds {scored.mention_pairs} scores of {planned}; delete it and repeat")
    return scored


class Scored(NamedTuple):
    name: str
    """This names all that decides the clusters."""
    candidates: Location
    evidence: dict[str, Evidence]
    """This is by partition."""
    rounds: list[Round]


def score_pairs(
    choice: Choice, model: Model, precision: str, linkage: "Linkage", support: int, work: Location, executor: Executor
) -> Scored:
    """Scores all rounds and then frees the networks. In each round of `support` a segment draws so many pairs."""
    store = choice.partitions.store

    def scores(candidates: Location) -> Location:
        return work / f"scores-{fingerprint(candidates.name, store.name, model.fingerprint, precision)}"

    stage = Score(scores(choice.folder), store, choice.folder, model, precision)
    rounds = [score_round(stage, choice.pairs, choice.cost.mention_pairs, executor)]
    evidence = {partition: Evidence(rounds[0].parts[partition], []) for partition in choice.pairs}
    name, doubtful = fingerprint(stage.folder.name, store.tag, linkage.fingerprint, support), choice.partial
    for number in range(_SUPPORT_ROUNDS if support and model.folder else 0):
        sampling = Support(folder := work / f"support-{name}-{number}", store, choice.folder, linkage, support)
        receipts = executor.run(sampling, [Task(partition, evidence[partition]) for partition in doubtful])
        pairs = {partition: receipt["pairs"] for partition, receipt in zip(doubtful, receipts, strict=True)}
        planned = sum(receipt["mention_pairs"] for receipt in receipts)
        stage = ScoreSupport(scores(folder), store, folder, model, precision)
        rounds.append(score_round(stage, pairs, planned, executor))
        for partition, count in pairs.items():
            edges, folders, _ = evidence[partition]
            evidence[partition] = Evidence(edges + rounds[-1].parts[partition], [*folders, folder], not count)
        doubtful = [partition for partition, count in pairs.items() if count]
    executor.release()
    return Scored(name, choice.folder, evidence, rounds)
