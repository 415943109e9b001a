"""Scores the candidates, and then under `nearest` up to three rounds of pairs that test the clusters."""

from typing import TYPE_CHECKING, NamedTuple

from pairedrl.pairs.candidates import Choice
from pairedrl.pairs.models import Model
from pairedrl.pairs.scoring import Round, Score, ScoreSupport, score_round
from pairedrl.pairs.support import Evidence, Support
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Task

if TYPE_CHECKING:
    from pairedrl.clusters.stage import Linkage

_SUPPORT_ROUNDS = 3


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
        rounds.append(
            score_round(ScoreSupport(scores(folder), store, folder, model, precision), pairs, planned, executor)
        )
        for partition, count in pairs.items():
            edges, folders, _ = evidence[partition]
            evidence[partition] = Evidence(edges + rounds[-1].parts[partition], [*folders, folder], not count)
        doubtful = [partition for partition, count in pairs.items() if count]
    executor.release()
    return Scored(name, choice.folder, evidence, rounds)
