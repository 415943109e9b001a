"""Runs `resolve`: it checks what needs no cluster, stores the input, and calls `next_run` on an empty run."""

import time
from dataclasses import dataclass, replace

from pairedrl.config import ResolveConfig
from pairedrl.documents.inputs import HeldInput, Input
from pairedrl.documents.parts import Documents
from pairedrl.errors import InputError
from pairedrl.pairs.models import Model
from pairedrl.pipeline import known
from pairedrl.pipeline.dry_run import Estimate, estimate
from pairedrl.pipeline.increment import next_run
from pairedrl.pipeline.job import Job
from pairedrl.pipeline.plan import Plan, asked_kinds, choose_blend
from pairedrl.pipeline.recording import empty_run, files_read
from pairedrl.pipeline.rerun import added_documents, carry_over, topics_of_added, with_added
from pairedrl.runs.known_entities import KnownTable, with_table, with_table_of
from pairedrl.runs.manifest import InputRecord
from pairedrl.runs.publishing import commit_run, earlier_run, enter_documents
from pairedrl.runs.run import Run, is_run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import ADDING, refuse_foreign
from pairedrl.storage.lease import Lease
from pairedrl.storage.owned import discard
from pairedrl.topics.choice import TopicChoice, topics_from_file

SMALL_JOB_DOCUMENTS = 1000


@dataclass(frozen=True)
class ResolveJob:
    config: ResolveConfig
    input: Input
    out: Location
    model: Model
    listed: TopicChoice | None
    """These are the topics of `--topics-file`."""
    early: Plan | None
    """It is None for a large input, of which nothing is known until the workers have read it."""
    overwrite: bool
    """The job may drop documents that the run in `out` holds."""
    entities: KnownTable | None = None
    """Without a new table of entities, the run in `out` keeps its own."""

    @classmethod
    def plan(
        cls,
        config: ResolveConfig,
        input: Input,
        out: Location,
        *,
        overwrite: bool = False,
        dry_run: bool = False,
        entities: KnownTable | None = None,
    ) -> "ResolveJob":
        """Raises for anything that can be known to be wrong before work starts. Writes nothing."""
        if not is_run(out):
            refuse_foreign(out / "work")
        earlier, may_drop = earlier_run(out), overwrite or dry_run
        if earlier and isinstance(input, HeldInput) and not (may_drop or known.is_same_input(earlier, input.parts)):
            overlap = known.compare_here(earlier, input.parts)
            if refused := known.loss_refusal(earlier, input.ids(), overlap):
                raise refused
        model = Model.open(config.model)
        listed = topics_from_file(config.topics_file) if config.topics_file else None
        if isinstance(input, HeldInput):
            if listed:
                listed.check_covers(input.ids())
            early = Plan.of(config, model, listed, input.name, input)
            return cls(config, input, out, model, listed, early, overwrite, entities)
        asked_kinds(config.kind, model)
        reader = model.open_reader(config.reader)
        blend = choose_blend(config, model, reader is not None)
        needs_no_passes = (reader and config.topics == "document") or (blend and not blend.passes_per_sentence)
        if model.folder and not needs_no_passes:
            model.folder.fetch_encoder()
        if reader:
            reader.fetch_encoder()
        return cls(config, input, out, model, listed, None, overwrite, entities)

    @property
    def work(self) -> Location:
        return self.out / "work"

    @property
    def is_small(self) -> bool:
        """Tells whether starting a Ray cluster on this machine would take more time than it saves."""
        added = added_documents(earlier_run(self.out))
        return self.early is not None and self.early.census.documents + added <= SMALL_JOB_DOCUMENTS

    def _store_over(self, earlier: Run, executor: Executor, *, dry_run: bool) -> tuple[Documents, InputError | None]:
        """Stores the input in a run that has documents, unless some would be lost. A dry run returns that refusal."""
        refused, kept = None, []
        given = self.input.store(self.work / known.GIVEN, self.work, executor)
        if not (self.overwrite or known.is_same_input(earlier, given.parts)):
            overlap = known.compare(earlier, given, self.work, executor)
            ids, kept = [doc_id for part in given.parts for doc_id in part.ids()], overlap.extracted
            refused = known.loss_refusal(earlier, ids, overlap)
        if dry_run or not refused:
            given = known.store_input(earlier, given, kept, self.work, executor)
        if refused and not dry_run:
            raise refused
        return replace(given, notes=[*given.notes, known.kept_texts_note(kept)]) if kept else given, refused

    def _begin(
        self, earlier: Run | None, executor: Executor, *, dry_run: bool = False
    ) -> tuple[Job, Documents, InputError | None]:
        """Stores the input, joins the earlier run's added documents to it, and plans the job for them all."""

        def entered(documents: Documents) -> Documents:
            files = (part.files["documents"] for part in documents.parts + documents.superseded)
            enter_documents(self.out, files, documents.set_aside)
            return documents

        executor.check(self.work)
        if earlier:
            try:
                given, refused = self._store_over(earlier, executor, dry_run=dry_run)
            finally:  # The input may have documents that the run has removed.
                discard(self.work, self.work / known.GIVEN)
        else:
            given, refused = self.input.store(self.out / "documents", self.work, executor), None
        documents, added = with_added(entered(given), earlier, self.work, executor)
        listed = self.listed and replace(self.listed, fixed=topics_of_added(earlier) | self.listed.fixed)
        early = None if earlier else self.early
        plan = early or Plan.of(self.config, self.model, listed, self.input.name, entered(documents))
        files = files_read(self.input, self.config, earlier.manifest.input.places if earlier and added else [])
        run = empty_run(self.out, plan, InputRecord(self.input.name, documents.fingerprint, places=files))
        run = run.with_fields(added=added, set_aside=len(documents.set_aside))
        if self.entities:
            plan.warnings.extend(self.entities.notes)
        if not dry_run:
            run = with_table(run, self.entities) if self.entities else with_table_of(run, earlier)
            # The stages from clustering on are named after the run's fingerprint, and the earlier ones are not.
            run = run.with_fields(fingerprint=run.manifest.known_entities.fingerprint)
        return Job(run, plan, self.work, executor, replaced=earlier).check(self.work), documents, refused

    def estimate(self, executor: Executor) -> Estimate:
        """Does a dry run. A real one reuses the stages that both have, and an earlier result stays as it is."""
        started = time.monotonic()
        return estimate(*self._begin(earlier_run(self.out), executor, dry_run=True), started)

    def run(self, executor: Executor, lease: Lease) -> Run:
        """Resolves the input and commits the run. `lease` is that of `self.work`."""
        started, earlier = time.monotonic(), earlier_run(self.out)
        job, documents, _ = self._begin(earlier, executor)
        done = next_run(job, documents)
        run = carry_over(done.stored.run, earlier, self.work, executor)
        run = run.with_fields(seconds=round(time.monotonic() - started, 1), stage_seconds=executor.timing())
        run = commit_run(run, earlier, lease, executor, documents.set_aside, anew=True)
        # A new threshold reuses the paired scores. The reader's output lies with the documents.
        kept = {each.folder for each in done.scored.rounds} | {lease.file.parent}
        for folder in (each for each in self.work.children() if each not in kept):
            discard(self.work, folder)
        discard(self.work / ADDING, self.work / ADDING)
        return run
