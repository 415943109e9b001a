"""Takes the notes of a stored run anew from its documents. No network runs."""

import math
from dataclasses import dataclass

import pyarrow as pa

from pairedrl.documents.tables import SCHEMAS
from pairedrl.mentions.notes import NOTES, notes_of, with_increments
from pairedrl.runs.run import DOCUMENT_TABLES, Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import Shuffle, Shuffled
from pairedrl.storage.stage import Receipt, Task, numbered
from pairedrl.storage.tables import concatenated, distinct, looked_up, with_columns
from pairedrl.topics.index import Index
from pairedrl.topics.partitioning import Partitioning
from pairedrl.vocabulary import DateOrder

_Parts = list[dict[str, Location]]
"""Each item has the files of one part of the documents, by their tables."""


@dataclass
class _TakeNotes(Shuffle[_Parts]):
    """Sends the notes of some documents to the partitions of their own topics."""

    index: Index
    date_order: DateOrder | None
    partitioning: Partitioning
    title = "Describing the events anew"

    def compute(self, task: Task[_Parts]) -> tuple[pa.Table, Receipt]:
        ids = {id for files in task.payload for id in distinct(files["documents"].read_table(["doc_id"])["doc_id"])}
        indexed, notes = self.index.rows("topic_id", "increment", doc_id=ids), []
        for files in task.payload:
            tables = {name: with_columns(file.read_table(), SCHEMAS[name]) for name, file in files.items()}
            topics = looked_up(tables["documents"]["doc_id"], indexed["doc_id"], indexed["topic_id"])
            notes.append(notes_of(tables, topics.to_pylist(), self.date_order))
        rows = with_increments(concatenated(NOTES, notes), indexed)
        return self.partitioning.apply(rows, rows["topic_id"]), {}


def notes_anew(run: Run, partitioning: Partitioning, tag: str, work: Location, executor: Executor) -> Shuffled:
    """Returns the notes of all documents, by the job's partitions."""
    by_part = zip(*map(run.parts, DOCUMENT_TABLES), strict=True)
    parts = [dict(zip(DOCUMENT_TABLES, files, strict=True)) for files in by_part]
    step = max(math.isqrt(len(parts)), 1)
    tasks = [Task(numbered(tag, at // step), parts[at : at + step]) for at in range(0, len(parts), step)]
    return _TakeNotes(work / f"noted-{tag}", run.index, run.manifest.date_order, partitioning).run(tasks, executor)[0]
