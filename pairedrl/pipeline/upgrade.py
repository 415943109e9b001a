"""Gives a run of an older format its entities, events and topics, and what `add`, `match` and `correct` need.

Its clusters and their ids stay.
"""

from dataclasses import dataclass, replace

import pyarrow as pa

from pairedrl import __version__
from pairedrl.clusters.summary import drafted
from pairedrl.clusters.tables import DRAFTS, names_of
from pairedrl.config import TopicSettings
from pairedrl.documents.census import Census
from pairedrl.documents.dates import date_warnings, order_shown
from pairedrl.documents.parts import Documents, Part, cut_parts
from pairedrl.pairs.models import Model
from pairedrl.pairs.segments import cut_segments, partitions_for
from pairedrl.pipeline.increments import Increment, emptied, with_increment, with_sample
from pairedrl.pipeline.settle import Drafts, settle
from pairedrl.runs.describing import described
from pairedrl.runs.networks import model_of
from pairedrl.runs.publishing import enter_documents
from pairedrl.runs.run import DOCUMENT_TABLES, Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Stage, Task, part_name
from pairedrl.storage.tables import looked_up, rows_of, with_columns
from pairedrl.topics.assign import assign_topics
from pairedrl.topics.choice import TopicChoice


def _documents(run: Run) -> Documents:
    """What a reader left stays where it is. Other documents are stored anew, with all that was found in them."""
    if not run.reader:
        parts = [part.store(run.location / "documents") for part in cut_parts(run.documents(), gold=False)]
        enter_documents(run.location, (part.file("documents") for part in parts))
        return Documents(parts)
    tables, parts = (*DOCUMENT_TABLES, "vectors"), []
    for files in zip(*map(run.parts, tables), strict=True):
        folders = {table: file.parent for table, file in zip(tables, files, strict=True)}
        names = {table: file.name.removesuffix(".parquet") for table, file in zip(tables, files, strict=True)}
        parts.append(Part(names["mentions"], Census(len(files[0].read_table(["doc_id"]))), folders, names))
    return Documents(parts, run.manifest["fingerprint"])


@dataclass
class Redraft(Stage):
    title = "Reading the clusters"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        *stored, parts = task.payload
        rows, summary = (each.read_table() for each in stored)
        if "type" not in rows.schema.names:
            given = pa.concat_tables(part.read("mentions", ["doc_id", "mention_id", "type"]) for part in parts)
            rows = rows.append_column("type", looked_up(names_of(rows), names_of(given), given["type"]))
        labels = looked_up(rows["cluster_id"], summary["cluster_id"], summary["label"])
        return with_columns(rows, DRAFTS, label=labels, **drafted(rows, summary)), {}


def _living(old: Run, model: Model, work: Location, executor: Executor) -> Run:
    documents, has_vectors = _documents(old), bool(old.manifest.get("blend"))
    census = documents.census
    for warning in date_warnings(census.dates, census.lacking, order_shown(census.dates)):
        executor.progress.say(f"warning: {warning}")
    mode = "given" if old.manifest["topics"]["source"] == "given" else "document"  # For those without a mention.
    topics = {doc_id: topic for rows in old.tables("clusters") for doc_id, topic in rows_of(rows, "doc_id", "topic_id")}
    documents, name = assign_topics(documents, TopicChoice(mode, topics), TopicSettings(), work, executor)
    cutting = replace(model.cutting(tuple(old.manifest["thresholds"])), vectors=has_vectors)
    segments = cut_segments(documents, name, cutting, partitions_for(documents.census.documents), work, executor)
    edges = {name: [part for part in old.parts("edges") if part.name.startswith(f"{name}-")] for name in segments.sizes}
    values = {"pairedrl": __version__, "reader": old.reader, "date_order": order_shown(census.dates)}
    run = with_sample(emptied(old).with_values(**values), documents, executor)
    run = Increment(documents, segments, has_vectors, edges).store(run, executor)

    stage, parts = (
        Redraft(work / f"drafts-{documents.fingerprint}"),
        zip(*map(old.parts, ("clusters", "cluster_summary")), strict=True),
    )
    tasks = [Task(part_name(number), (*own, documents.parts)) for number, own in enumerate(parts)]
    executor.run(stage, tasks)
    run = settle(run, Drafts({task.name: stage.part(task.name) for task in tasks}), work, executor).run
    return with_increment(run, "resolve", documents=documents.census.documents, upgraded_from=old.manifest["format"])


def upgraded(old: Run, model: Model | str | None, work: Location, executor: Executor) -> Run:
    """It is not committed. Until it is, the older run stays as it was. `model` is the run's, or its new place."""
    if old.has_answers:
        return old
    if not old.is_living:
        old = _living(old, model if isinstance(model, Model) else model_of(old, model), work, executor)
    return described(old, None, work, executor)
