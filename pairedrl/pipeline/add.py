"""Runs `add`. It reads only the new documents, and of the run only what they are compared with."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from pairedrl.config import ResolveConfig
from pairedrl.documents.dates import count_dated, date_warnings
from pairedrl.documents.inputs import HeldInput, Input
from pairedrl.documents.parts import Documents
from pairedrl.errors import InputError
from pairedrl.pairs.models import Model
from pairedrl.pipeline.continuing import plan_joining
from pairedrl.pipeline.increment import next_run
from pairedrl.pipeline.job import Job
from pairedrl.pipeline.known import GIVEN, Overlap, Replacing, Sift, compare, kept_texts_note
from pairedrl.pipeline.plan import date_order
from pairedrl.pipeline.recording import files_read
from pairedrl.pipeline.relinking import relinked
from pairedrl.pipeline.replacing import successors
from pairedrl.pipeline.resolve import SMALL_JOB_DOCUMENTS
from pairedrl.pipeline.upgrade import upgraded
from pairedrl.pipeline.withdrawing import set_aside_without, withdraw
from pairedrl.runs.known_entities import KnownTable
from pairedrl.runs.leftovers import other_files_warnings
from pairedrl.runs.manifest import Increment
from pairedrl.runs.publishing import commit_run, enter_documents
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import ADDING
from pairedrl.storage.lease import Lease
from pairedrl.storage.owned import discard
from pairedrl.topics.choice import choose_topics, topics_from_file


class Added(NamedTuple):
    run: Run
    increment: Increment | None
    """It is None if no document was new."""
    skipped: int
    removed: int
    """So many were skipped because the run has removed them."""
    set_aside: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class AddJob:
    opened: Run
    """This is the run as it was before the job had its lease."""
    config: ResolveConfig
    model: Model
    input: Input
    entities: KnownTable | None = None
    replaces: bool = False
    """Known documents give way to their new versions, and removed ones come back."""

    @property
    def work(self) -> Location:
        return self.opened.location / "work"

    @property
    def is_small(self) -> bool:
        reads_all = not self.opened.has_answers or (self.entities and self.entities.differs_from(self.opened))
        known = self.opened.manifest.input.documents if reads_all else 0
        return isinstance(self.input, HeldInput) and self.input.census.documents + known <= SMALL_JOB_DOCUMENTS

    def _new_documents(self, run: Run, work: Location, executor: Executor) -> tuple[Documents, Overlap]:
        """Stores the new documents in the run, once none is at fault. It also tells which of them the run knows."""
        given = self.input.store(work / GIVEN, work, executor)
        order = date_order(self.config, given.census, run.manifest.date_order)
        overlap = compare(run, given, work, executor, Replacing(order) if self.replaces else None)
        again, refused = (overlap.changed + overlap.removed, []) if self.replaces else ([], overlap.changed)
        faults = [f"{self.input.name}, document {each!r}: the run has this id with another text" for each in refused]
        if faults and not self.config.input.skip_invalid:
            others = f", and so for {len(faults) - 1:,} more" if len(faults) > 1 else ""
            ways = "give it a new id, take the new text with --replace, or leave it out with --skip-invalid"
            raise InputError(f"{faults[0]}{others}; {ways}")
        topics = topics_from_file(self.config.topics_file).fixed if self.config.topics_file else {}
        taken = run.parts("index") + run.parts("removed")
        sift = Sift(work / "sifted", taken, run.location / "documents", topics, order, frozenset(again))
        parts = sift.parts(given.groups(), executor)
        enter_documents(run.location, (part.files["documents"] for part in parts), given.set_aside + faults)
        new = replace(given, parts=parts, set_aside=given.set_aside + faults)
        choose_topics(self.input.name, new.census, run.manifest.config.topics)
        notes = [] if given.parts else [f"{self.input.name} holds no document"]
        if overlap.extracted:
            notes.append(kept_texts_note(overlap.extracted))
        if topics and (blank := new.census.without_topic):
            notes.append(
                f"{self.config.topics_file}: has no topic for {blank:,} new documents, so theirs are predicted"
            )
        notes += date_warnings(new.census.dates, given.census.lacking, order, self.config.input.date_order)
        return replace(new, notes=given.notes + notes), overlap

    def _add(self, job: Job, documents: Documents, replaced: list[str], started: float) -> tuple[Run, list[str]]:
        """Returns the run with the documents, in place of their `replaced` versions, and the warnings."""
        before, executor, census, warnings = job.check(self.work).run, job.executor, job.plan.census, list[str]()
        withdrawal = withdraw(before, replaced, job.work, executor) if replaced else None
        done = next_run(replace(job, run=withdrawal.run) if withdrawal else job, documents)
        run, retired, in_known_clusters, _ = done.stored
        if withdrawal:
            again, heirs, living = successors(before, run, replaced)
            withdrawal = replace(withdrawal, ended=[id for id in withdrawal.ended if id not in living])
            run, warnings = withdrawal.settle(run, job.work, executor, again, heirs)
            retired = {**retired, **heirs}
            executor.warn(*warnings)
        input = replace(run.manifest.input, places=files_read(self.input, self.config, run.manifest.input.places))
        added = run.manifest.added + [part.name for part in documents.parts]
        increment = Increment(
            "add",
            input=self.input.name,
            documents=census.documents,
            replaced=len(replaced) or None,
            brought_back=len(job.returning) - len(replaced) or None,
            dated=count_dated(census.dates, None),  # Those that needed an order have their ISO form by now.
            in_known_topics=done.topics.in_known_topics,
            new_topics=done.topics.new_topics,
            mentions=sum(each.mentions for each in done.new.partitions.sizes.values()),
            in_known_clusters=in_known_clusters,
            retired=len(retired),
            seconds=round(time.monotonic() - started, 1),
            stage_seconds=job.executor.timing(),
        )
        return run.with_fields(input=input, added=added).with_increment(increment), job.plan.warnings + warnings

    def run(self, executor: Executor, lease: Lease) -> Added:
        """Adds the documents that the run lacks, and commits it. `lease` is that of `self.work`."""
        started, work, stored = time.monotonic(), self.work / ADDING, Run.open(self.opened.location)
        if stored.manifest.base_fingerprint != self.opened.manifest.base_fingerprint:
            raise InputError(f"{stored.location}: was resolved anew while this job started; repeat it")
        executor.check(self.work)
        run = upgraded(stored, self.model, work, executor)
        try:
            documents, overlap = self._new_documents(run, work, executor)
        finally:  # The input may have documents that the run has removed.
            discard(work, work / GIVEN)
        plan = plan_joining(run, self.config, self.model, self.input.name, documents) if documents.parts else None
        run, _, of_table = relinked(run, self.entities, work, executor)
        replaced, back = (overlap.changed, overlap.removed) if self.replaces else ([], [])
        if plan:
            job = Job(run, plan, work, executor, returning=frozenset(replaced + back))
            run, warnings = self._add(job, documents, replaced, started)
        else:
            executor.warn(*(warnings := list(dict.fromkeys(documents.notes))))
        set_aside = None
        if documents.set_aside or replaced:
            set_aside = list(dict.fromkeys(set_aside_without(stored, replaced) + documents.set_aside))
            run = run.with_fields(set_aside=len(set_aside))
        run = commit_run(run, stored, lease, executor, set_aside, erasing=bool(replaced))
        discard(work, work)
        if replaced:
            executor.warn(*(others := other_files_warnings(run)))
            warnings += others
        increment, removed = run.manifest.increments[-1] if documents.parts else None, len(overlap.removed) - len(back)
        return Added(run, increment, overlap.known, removed, documents.set_aside, of_table + warnings)
