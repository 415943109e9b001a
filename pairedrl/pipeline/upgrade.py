"""Takes a run of an older format to today's. Its clusters, labels and ids stay."""

from dataclasses import dataclass, replace

import pyarrow as pa

from pairedrl import __version__
from pairedrl.clusters.stage import Clustering, Method
from pairedrl.clusters.summary import drafted
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS, DRAFTS, names_of
from pairedrl.documents.dates import date_warnings, order_shown
from pairedrl.documents.parts import Documents, cut_parts
from pairedrl.errors import InputError
from pairedrl.pairs.models import Model
from pairedrl.pipeline.increment import next_run
from pairedrl.pipeline.job import Job
from pairedrl.pipeline.plan import Plan
from pairedrl.pipeline.recording import empty_run
from pairedrl.pipeline.renoting import notes_anew
from pairedrl.runs.manifest import RUN_FORMAT, Increment
from pairedrl.runs.networks import model_of
from pairedrl.runs.publishing import enter_documents
from pairedrl.runs.run import Run
from pairedrl.runs.upsert import upsert
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Task, read_where
from pairedrl.storage.tables import concatenated, distinct, looked_up, rows_of, with_columns
from pairedrl.topics.choice import TopicChoice
from pairedrl.topics.partitioning import Partitioning


@dataclass(frozen=True)
class _StoredClusters(Method):
    """Gives the mentions the clusters that they have in a run of format 1."""

    run: Run

    def _read(self, table: str, schema: pa.Schema, topics: set[str]) -> pa.Table:
        return concatenated(schema, (read_where(part, topic_id=topics) for part in self.run.parts(table)))

    def cluster(self, segments: pa.Table, mentions: pa.Table, task: Task[Clustering]) -> pa.Table:
        topics = distinct(mentions["topic_id"])
        rows, summary = self._read("clusters", CLUSTERS, topics), self._read("cluster_summary", CLUSTER_SUMMARY, topics)
        rows = looked_up(names_of(mentions), names_of(rows), rows)
        labels = looked_up(rows["cluster_id"], summary["cluster_id"], summary["label"])
        columns = {"cluster_id": rows["cluster_id"], "confidence": rows["confidence"], "label": labels}
        return with_columns(mentions, DRAFTS, **columns, **drafted(mentions, summary))


def _from_format_1(old: Run, model: Model, work: Location, executor: Executor) -> Run:
    """Stores the documents anew, with all that was found in them, and resolves them by the clusters that they have."""
    manifest = old.manifest
    documents = Documents([part.store(old.location / "documents") for part in cut_parts(old.documents(), gold=False)])
    enter_documents(old.location, (part.files["documents"] for part in documents.parts))
    census, config = documents.census, manifest.config.model_copy(update={"boilerplate": "keep"})
    executor.warn(*date_warnings(census.dates, census.lacking, order_shown(census.dates)))
    listed = {doc_id: topic for rows in old.tables("clusters") for doc_id, topic in rows_of(rows, "doc_id", "topic_id")}
    topics = TopicChoice("given" if manifest.topics.source == "given" else "document", listed)  # Some have no mention.
    plan = Plan(
        config, census, model, None, topics, manifest.thresholds, None, [], None, None, False, None, manifest.precision
    )
    empty = empty_run(old.location, plan, replace(manifest.input, documents=0))
    empty = empty.with_fields(fingerprint=manifest.fingerprint)
    new = next_run(Job(empty, plan, work, executor, given_clusters=_StoredClusters(old)), documents).stored.run.manifest
    if new.counts != manifest.counts:
        raise InputError(
            f"{old.location}: its documents and its clusters disagree; repeat its `pairedrl resolve` command"
        )
    run = old.with_fields(parts=new.parts, entities=new.entities, date_order=new.date_order, dated=new.dated)
    first = Increment("resolve", documents=census.documents, upgraded_from=1)
    return run.with_fields(increments=[]).with_increment(first)


def _from_format_5(old: Run, work: Location, executor: Executor) -> Run:
    """Splits the partitions to today's size, takes the notes anew, and counts the entities and their names."""
    size = old.manifest.input.documents, old.manifest.mentions
    run = old.with_fields(entities=0).with_parts(entities=[], entity_counts=[], names=[], notes=[])
    tag = fingerprint(old.manifest.fingerprint, RUN_FORMAT)
    partitioning = Partitioning.of(size, size, old.count("clusters"))
    notes = notes_anew(old, partitioning, tag, work, executor)
    frequencies = old.index.weighing.frequencies.with_members(old.index.rows("doc_id")["doc_id"].to_pylist())
    run = run.with_current("frequencies", frequencies.to_table(), tag)
    return upsert(run, partitioning, {}, (), tag, work, executor, notes).run


def upgraded(old: Run, model: Model | str | None, work: Location, executor: Executor) -> Run:
    """Returns the run in today's format. Until that is committed, the older run stays as it was.

    `model` is the run's, or its new place. Only format 1 needs it.
    """
    if old.is_current:
        return old
    if old.has_answers:
        run = _from_format_5(old, work, executor)
    else:
        run = _from_format_1(old, model if isinstance(model, Model) else model_of(old, model), work, executor)
    return run.with_fields(format=RUN_FORMAT, pairedrl=__version__)
