"""Fills in a run's manifest: its settings when it begins, and then what each job brings."""

from dataclasses import astuple, replace

from pairedrl.config import ResolveConfig
from pairedrl.documents.dates import count_dated
from pairedrl.documents.inputs import Input
from pairedrl.pipeline.job import Job, Outcome
from pairedrl.pipeline.plan import Plan, date_order
from pairedrl.runs.manifest import InputRecord, Manifest, NearestRecord, NetworkRecord, ScoredRecord, TopicsRecord
from pairedrl.runs.run import DOCUMENT_TABLES, Run
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import commit, part_in, read_receipt
from pairedrl.vocabulary import ROLES


def files_read(input: Input, config: ResolveConfig, earlier: list[str]) -> list[str]:
    """Returns the files that a run's commands have read, with those of this job."""
    files = (str(Location.of(each)) for each in (input.path, config.topics_file) if each)
    return list(dict.fromkeys([*earlier, *files]))


def empty_run(out: Location, plan: Plan, input: InputRecord) -> Run:
    """Returns a run that has the plan's settings, and no document yet."""
    reader = plan.reader and NetworkRecord(
        plan.reader.folder.name, plan.reader.folder.fingerprint, 0, dict(plan.reader.thresholds)
    )
    manifest = Manifest(
        input=input,
        model=NetworkRecord(plan.model.name, plan.model.fingerprint),
        reader=reader or None,
        config=plan.config,
        thresholds=plan.thresholds,
        blend=plan.blend,
        score=plan.score.fingerprint if plan.score else None,
        precision=plan.precision,
        date_order=date_order(plan.config, plan.census),
        topics=TopicsRecord(plan.topics.mode),
    )
    return Run(out, manifest)


def _as_first(manifest: Manifest, plan: Plan, done: Outcome) -> Manifest:
    """Adds what only a `resolve` records."""
    census, cost = done.documents.census, done.choice.cost
    events = census.mentions.get("event") if plan.arguments or (plan.reader and plan.reader.roles) else 0
    return replace(
        manifest,
        base_fingerprint=manifest.fingerprint,
        warnings=plan.warnings,
        nearest=NearestRecord(cost.by_neighbours, [each.topic_id for each in cost.largest_by_neighbours]),
        role_coverage={role: census.roles.get(role, 0) / events for role in ROLES} if events else {},
    )


def _counted(job: Job, done: Outcome) -> Manifest:
    manifest, plan, rounds = job.run.manifest, job.plan, done.scored.rounds
    census, reader, detector = plan.census, manifest.reader, manifest.detector
    if plan.detector:
        earlier = detector.documents if detector else 0
        detector = NetworkRecord(plan.detector.name, documents=earlier + census.unmarked)
    elif reader:
        reader = replace(reader, documents=reader.documents + census.unmarked)
    sentences, copies = sum(each.segments for each in done.new.partitions.sizes.values()), done.choice.cost.copies
    passes, mention_pairs = sum(each.passes for each in rounds), sum(each.mention_pairs for each in rounds)
    scored = sentences, copies if job.is_first else 0, passes, mention_pairs
    return replace(
        manifest,
        fingerprint=fingerprint(manifest.fingerprint, done.scored.name, manifest.date_order),
        input=replace(manifest.input, documents=manifest.input.documents + census.documents),
        detector=detector,
        reader=reader,
        thresholds=plan.thresholds,
        dated=manifest.dated + count_dated(census.dates, manifest.date_order),
        boilerplate=manifest.boilerplate + done.prepared.boilerplate,
        scored=ScoredRecord(*map(sum, zip(astuple(manifest.scored), scored, strict=True))),
    )


def recorded(job: Job, done: Outcome) -> Run:
    """Returns the job's run with its new counts, and with the parts that are never written again."""
    manifest, partitions = _counted(job, done), done.new.partitions
    run = Run(job.run.location, _as_first(manifest, job.plan, done) if job.is_first else manifest)
    tables = (*DOCUMENT_TABLES, "vectors") if manifest.reader else DOCUMENT_TABLES
    new = {table: [part.files[table] for part in done.documents.parts] for table in tables}
    new |= {"segments": list(map(partitions.store.file, partitions.sizes)), "edges": done.linked.edges}
    new |= {"index": done.new.index_parts}
    if len(keys := done.boilerplate.keys):
        new["boilerplate"] = [part := part_in(run.location / "increments/boilerplate", done.boilerplate.name)]
        if read_receipt(part) is None:
            commit(part, keys, {})
    run = run.with_parts(**{table: run.parts(table) + parts for table, parts in new.items()})
    return run.with_parts(frequencies=done.index.sample)
