"""Gives the events that the reader has found in partly labelled documents their labels, which name only spans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from pairedrl.documents.parts import Documents, Part
from pairedrl.documents.tables import SCHEMAS
from pairedrl.evaluation.links import shortest_overlapping
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import rows_of, table_of
from pairedrl.vocabulary import Span


@dataclass
class LabelFound(Stage[Part]):
    """Writes the table `gold`. An event that overlaps no labelled one has a null there, which means unknown."""

    labels: Mapping[str, Mapping[Span, str | None]]
    """It has the cluster, if any, of each labelled event of each partly labelled document."""
    title = "Labelling the events found"
    noun = "documents"

    def compute(self, task: Task[Part]) -> tuple[pa.Table, Receipt]:
        rows = list(rows_of(task.payload.read("gold"), "key", "cluster"))
        for key, doc_id, kind, start, end in rows_of(
            task.payload.read("mentions"), "key", "doc_id", "kind", "start", "end"
        ):
            if kind == "event" and (clusters := self.labels.get(doc_id)) is not None:
                spans = [(start, end)] if (start, end) in clusters else list(clusters)
                if (place := shortest_overlapping((start, end), spans)) is None:
                    rows.append((key, None))
                elif (cluster := clusters[spans[place]]) is not None:
                    rows.append((key, cluster))
        return table_of(rows, SCHEMAS["gold"]), {}


def label_found(documents: Documents, labelled: Sequence[Document], folder: Location, executor: Executor) -> Documents:
    """Returns the documents as they are, if none is partly labelled."""
    if not labelled:
        return documents
    labels = {
        each.id: {(one.start, one.end): one.cluster for one in each.mentions or [] if one.kind == "event"}
        for each in labelled
    }
    lineage = fingerprint(documents.lineage, [(doc_id, list(each.items())) for doc_id, each in labels.items()])
    stage = LabelFound(folder / f"gold-{lineage}", labels)
    return replace(documents.fill("gold", stage, documents.tasks(), executor), lineage=lineage)
