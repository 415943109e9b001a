"""Chooses and scores the candidates, then under `nearest` up to three rounds of pairs that test the clusters."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pairedrl.clusters.stage import Cluster
from pairedrl.clusters.support import Evidence, Support
from pairedrl.config import ResolveConfig
from pairedrl.pairs.candidates import Choice, choose_candidates
from pairedrl.pairs.doubt import choose_doubtful
from pairedrl.pairs.scoring import Round, Score, ScoreSupport, score_round
from pairedrl.pairs.segments import Partitions
from pairedrl.pipeline.plan import Plan
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Task

AnyScore = TypeVar("AnyScore", bound=Score)
_SUPPORT_ROUNDS = 3


class Scored(NamedTuple):
    name: str
    """For all that decides the clusters."""
    evidence: dict[str, Evidence]
    """By partition."""
    rounds: list[Round]


def choose(config: ResolveConfig, plan: Plan, partitions: Partitions, work: Location, executor: Executor) -> Choice:
    if plan.blend:
        return choose_doubtful(partitions, plan.blend, config.max_vector_mentions, work, executor)
    return choose_candidates(partitions, config, plan.model.reads_position, work, executor)


@dataclass(frozen=True)
class Scoring:
    config: ResolveConfig
    plan: Plan
    choice: Choice
    work: Location

    def stage(self, kind: type[AnyScore], candidates: Location) -> AnyScore:
        store, model, precision = self.choice.partitions.store, self.plan.model, self.plan.precision
        name = fingerprint(candidates.name, store.name, model.fingerprint, precision)
        return kind(self.work / f"scores-{name}", store, candidates, model, precision)

    def run(self, executor: Executor) -> Scored:
        choice, thresholds, per_segment = self.choice, self.plan.thresholds, self.config.nearest.support
        stage = self.stage(Score, choice.folder)
        rounds = [score_round(stage, choice.pairs, choice.cost.mention_pairs, executor)]
        evidence = {partition: Evidence(rounds[0].parts[partition], []) for partition in choice.pairs}
        rules = self.plan.blend.model_dump() if self.plan.blend else self.plan.rules
        name = fingerprint(stage.folder.name, stage.store.folder.name, rules, thresholds, per_segment)
        doubtful = choice.partial
        for number in range(_SUPPORT_ROUNDS if per_segment and self.plan.model.folder else 0):
            folder = self.work / f"support-{name}-{number}"
            support = Support(folder, stage.store, choice.folder, thresholds, per_segment, self.plan.rules)
            receipts = executor.run(support, [Task(partition, evidence[partition]) for partition in doubtful])
            pairs = {partition: receipt["pairs"] for partition, receipt in zip(doubtful, receipts, strict=True)}
            planned = sum(receipt["mention_pairs"] for receipt in receipts)
            rounds.append(score_round(self.stage(ScoreSupport, folder), pairs, planned, executor))
            for partition, count in pairs.items():
                edges, folders, _ = evidence[partition]
                evidence[partition] = Evidence(edges + rounds[-1].parts[partition], [*folders, folder], not count)
            doubtful = [partition for partition, count in pairs.items() if count]
        return Scored(name, evidence, rounds)

    def cluster(self, scored: Scored, executor: Executor) -> dict[str, Location]:
        """The draft of each partition."""
        partitions, plan, folder = self.choice.partitions, self.plan, self.work / f"drafts-{scored.name}"
        stage = Cluster(folder, partitions.store, self.choice.folder, plan.thresholds, plan.rules, plan.blend)
        tasks = [Task(name, scored.evidence[name], own.mentions) for name, own in partitions.sizes.items()]
        return dict(zip(partitions.sizes, executor.stored(stage, tasks), strict=True))
