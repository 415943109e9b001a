"""Gives each step of `next_run` its settings from the job."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pairedrl.arguments.stage import label_arguments
from pairedrl.clusters.entities.stages import Blocks, Draft, LinkEntities, Naming
from pairedrl.clusters.ids import Births, retire
from pairedrl.clusters.stage import Cluster, Clustering
from pairedrl.documents.boilerplate.stages import Boilerplate, find_boilerplate
from pairedrl.documents.parts import Documents
from pairedrl.documents.preparing import Checked, Prepared, prepare_documents, spelling_warnings
from pairedrl.mentions.reader.stage import run_reader
from pairedrl.mentions.stage import detect_mentions
from pairedrl.pairs.by_topic import ByTopic, Recording, shuffle_by_topic
from pairedrl.pairs.candidates import Choice, choose_candidates
from pairedrl.pairs.cost import Cost
from pairedrl.pairs.doubt import choose_doubtful
from pairedrl.pairs.estimate import refusal
from pairedrl.pairs.scoring import Scored, score_pairs
from pairedrl.pairs.support import Evidence
from pairedrl.pairs.table import blended_columns
from pairedrl.pipeline.job import Job, Linked
from pairedrl.runs.context import Context, with_context
from pairedrl.runs.known_entities import known_ids
from pairedrl.runs.lookup import read_aliases, with_aliases
from pairedrl.runs.run import Run
from pairedrl.runs.upsert import Upserted, entity_partitions, upsert
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Shuffled
from pairedrl.storage.stage import Task, name_of, number_of, numbered, part_in
from pairedrl.topics.assign import assign_topics
from pairedrl.topics.choice import Assignment
from pairedrl.topics.index import Index
from pairedrl.topics.joining import KnownTopics, join_known_topics
from pairedrl.topics.partitioning import Partitioning

NEAREST_TO_ADDED, NEAREST_TO_ASKED = 32, 8
"""A new document is compared with so many known ones of its topic."""
_MOST_RENAMED = 0.019
"""One `add` gives at most this share of a run's mentions another cluster's id."""


def search_boilerplate(job: Job, documents: Documents) -> Boilerplate:
    if job.plan.config.boilerplate == "keep":
        return Boilerplate()
    return find_boilerplate(documents, job.run.parts("boilerplate"), job.work, job.executor)


def prepare(job: Job, documents: Documents, boilerplate: Boilerplate) -> Prepared:
    """Prepares the documents, and adds to the plan's warnings what only a pass over them shows."""
    plan = job.plan
    # A user's own model, given its mentions, may be for any language.
    checked: Checked = "none" if job.asking or job.given_clusters else "all" if plan.model.is_shipped else "unmarked"
    prepared = prepare_documents(documents, boilerplate, checked, job.out / "documents", job.work, job.executor)
    named = prepared.given_topics if plan.topics.mode in ("given", "partly_given") else plan.topics.fixed.values()
    job.executor.warn(*(warnings := spelling_warnings(named) + prepared.warnings))
    plan.warnings.extend(warnings)
    return prepared


def read(job: Job, documents: Documents) -> Documents:
    """Runs the networks that read each document by itself."""
    plan, tables = job.plan, job.out / "documents"
    if plan.detector:
        documents = detect_mentions(documents, plan.detector, tables, job.executor)
    if plan.reader:
        documents = run_reader(documents, plan.reader, tables, job.executor, searched=plan.detector is not None)
    return label_arguments(documents, plan.arguments, tables, job.executor)


def index_and_partitioning(job: Job, documents: Documents) -> tuple[Index, Partitioning]:
    index = job.asking or job.run.index.with_sample(documents, job.out / "current/frequencies", job.work, job.executor)
    new, manifest = (documents.census.documents, sum(documents.census.mentions.values())), job.run.manifest
    total = manifest.input.documents + new[0], manifest.mentions + new[1]
    return index, Partitioning.of(new, total, job.run.count("clusters"))


def find_topics(job: Job, documents: Documents, index: Index, partitioning: Partitioning) -> Assignment:
    plan, manifest, settings = job.plan, job.run.manifest, job.plan.config.predict
    if job.is_first:
        return assign_topics(documents, plan.topics, settings, job.work, job.executor, index, manifest.date_order)
    settings = settings.model_copy(update={"max_documents": None}) if job.asking else settings
    known = KnownTopics(index, manifest.input.documents, manifest.scored.sentences, settings, partitioning)
    return join_known_topics(documents, plan.topics, known, job.work, job.executor)


def shuffle(job: Job, documents: Documents, topics: Assignment, index: Index, partitioning: Partitioning) -> ByTopic:
    plan, folder, recording = job.plan, job.out / "increments", None
    if not job.asking:
        past = job.replaced if job.replaced and job.replaced.has_changes else job.run
        order = job.run.manifest.date_order if job.is_first else None  # Added documents have theirs settled.
        earlier = past.index if job.is_first else Index([])
        recording = Recording(folder / "index", index, order, past.next_increment, earlier)
    return shuffle_by_topic(
        documents, topics, plan.cutting, partitioning, folder / "segments", job.work, job.executor, recording
    )


def add_context(job: Job, new: ByTopic, topics: Assignment) -> Context:
    nearest, merges = NEAREST_TO_ASKED if job.asking else NEAREST_TO_ADDED, bool(job.plan.blend and not job.asking)
    return with_context(job.run, new.partitions, topics, nearest, job.work, job.executor, merges=merges)


def choose(job: Job, context: Context) -> Choice:
    plan, partitions = job.plan, context.partitions
    if job.given_clusters:
        return Choice(job.work, partitions, Cost.of([]), {}, [])
    if plan.blend:
        return choose_doubtful(
            partitions, plan.blend, plan.score, plan.config.max_vector_mentions, job.work, job.executor
        )
    return choose_candidates(partitions, plan.config, plan.model.reads_position, job.work, job.executor)


def score(job: Job, choice: Choice) -> Scored:
    """Scores the chosen pairs, unless they would cost more than the settings allow."""
    plan = job.plan
    if error := refusal(choice.cost, plan.config, on_budget=plan.blend is not None):
        raise error
    support = plan.config.nearest.support
    return score_pairs(choice, plan.model, plan.precision, job.linkage, support, job.work, job.executor)


class Clustered(NamedTuple):
    tag: str
    tasks: list[Task[Clustering]]
    named: Shuffled
    """These are the clusters that look for an entity, by the partition of their names."""


def cluster(job: Job, new: ByTopic, context: Context, scored: Scored, partitioning: Partitioning) -> Clustered:
    run, blend, (store, sizes) = job.run, job.plan.blend, (context.partitions.store, context.partitions.sizes)
    tag, tasks = fingerprint(run.manifest.fingerprint, scored.name, [each.name for each in new.index_parts]), []
    births, rules = Births(run.next_increment, job.returning), run.partition("wordings", 0)
    for name, size in sizes.items():
        decisions = part_in(job.work / f"clustered-{tag}", name)
        draft = Draft(store, name, decisions, context.rows.get(name), births, rules)
        evidence, kept = scored.evidence.get(name, Evidence([], [])), None
        if blend and evidence.edges:
            kept = part_in(job.out / "increments/edges", f"{name_of(new.partitions.store.file(name))}-{scored.name}")
        clustering = Clustering(draft, scored.candidates, evidence, context.edges.get(name, []), kept)
        tasks.append(Task(name, clustering, size.mentions))
    count = 1 if job.names else run.count("names") if job.asking else entity_partitions(run, partitioning)
    allowance = int(_MOST_RENAMED * run.manifest.mentions / max(len(sizes), 1))
    naming = Naming(count, births, allowance, run.partition("known_entities", 0))
    columns = blended_columns(has_score=bool(job.plan.score)) if blend and not job.given_clusters else []
    stage = Cluster(job.work / f"clustered-{tag}", job.given_clusters or job.linkage, naming, columns)
    named, _ = stage.run(tasks, job.executor)
    return Clustered(tag, tasks, named)


def link_entities(job: Job, clustered: Clustered) -> Linked:
    (tag, clustering, named), run = clustered, job.run
    tasks = [
        Task(numbered(tag, at), Blocks(job.names or run.partition("names", at), each)) for at, each in named.items()
    ]
    stage = LinkEntities(job.work / f"linked-{tag}", run.next_increment)
    links, joins = stage.link(tasks, job.executor, partial(known_ids, run))
    drafts = {number_of(task.name): task.payload.draft for task in clustering}
    edges = [task.payload.kept_edges for task in clustering if task.payload.kept_edges]
    drafts = {number: replace(draft, links=links.get(number, ()), joins=joins) for number, draft in drafts.items()}
    return Linked(tag, drafts, edges)


def store(job: Job, run: Run, new: ByTopic, linked: Linked, partitioning: Partitioning) -> Upserted:
    """Writes the touched partitions of the `run`, and retires the ids that have given way to others."""
    stored = upsert(run, partitioning, linked.drafts, new.touched, linked.tag, job.work, job.executor, new.notes)
    if not stored.retired:
        return stored
    aliases = retire(read_aliases(run), stored.retired, run.next_increment)
    return stored._replace(run=with_aliases(stored.run, aliases, linked.tag))
