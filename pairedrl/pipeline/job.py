"""Defines what goes into `next_run`, and what comes out."""

from dataclasses import dataclass
from typing import NamedTuple

from pairedrl.clusters.entities.stages import Draft
from pairedrl.clusters.stage import Linkage, Method
from pairedrl.documents.boilerplate.stages import Boilerplate
from pairedrl.documents.parts import Documents
from pairedrl.documents.preparing import Prepared
from pairedrl.pairs.by_topic import ByTopic
from pairedrl.pairs.candidates import Choice
from pairedrl.pairs.scoring import Scored
from pairedrl.pipeline.plan import Plan
from pairedrl.runs.run import Run
from pairedrl.runs.upsert import Upserted
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.topics.choice import Assignment
from pairedrl.topics.index import Index


@dataclass(frozen=True)
class Job:
    run: Run
    plan: Plan
    work: Location
    executor: Executor
    asking: Index | None = None
    """With the run's index in memory, the job only asks about its documents, and writes nothing into the run."""
    replaced: Run | None = None
    """The documents of this run, which the job resolves again, keep their increments."""
    given_clusters: Method | None = None
    """With these, no pair is chosen or scored."""
    names: Location | None = None
    """A job that only asks reads this index of names, where the run's own is of an older format."""
    returning: frozenset[str] = frozenset()
    """The run has had documents with the ids of these new ones."""

    @property
    def is_first(self) -> bool:
        return not self.run.manifest.increments

    @property
    def out(self) -> Location:
        """Returns the folder for the parts that a run keeps."""
        return self.work if self.asking else self.run.location

    @property
    def linkage(self) -> Linkage:
        return Linkage(self.plan.thresholds, self.plan.rules, self.plan.blend, self.plan.score)

    def check(self, shared: Location) -> "Job":
        """Raises unless every worker can write in a folder and load the networks. Then it says the plan's warnings."""
        self.executor.check(shared, self.plan.needed_by_workers, [each.fetch_encoder for each in self.plan.networks])
        self.executor.warn(*self.plan.warnings)
        return self


class Linked(NamedTuple):
    """Holds the clusters of each partition, with their entities."""

    tag: str
    drafts: dict[int, Draft]
    edges: list[Location]


class Outcome:
    """Holds the result of each step that has run."""

    boilerplate: Boilerplate
    prepared: Prepared
    documents: Documents
    index: Index
    topics: Assignment
    new: ByTopic
    choice: Choice
    scored: Scored
    linked: Linked
    stored: Upserted
