"""Joins labelled arguments to segments that were cut without them, so that nothing is tokenised or paired twice."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.parts import Documents, Part
from pairedrl.pairs.candidates import Candidates, Choice
from pairedrl.pairs.segmenter import role_spans
from pairedrl.pairs.segments import DealByTopic, Partitions, SegmentStore
from pairedrl.pairs.table import SEGMENTS, to_segments
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import gather, gathering
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import rows_by, rows_of
from pairedrl.vocabulary import ROLES


class DealArguments(DealByTopic):
    title = "Sorting arguments by topic"

    def rows(self, part: Part) -> pa.Table:
        arguments, mentions = part.read("arguments"), part.read("mentions", ["key", "doc_id"])
        return arguments.append_column(
            "doc_id", mentions["doc_id"].take(pc.index_in(arguments["key"], mentions["key"]))
        )


@dataclass
class Join(Stage):
    store: SegmentStore
    candidates: Location
    title = "Placing arguments"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        table = self.store.read(task.name, "token_starts", "token_ends")
        arguments = rows_by(gather(task.payload), "key", "role", "start", "end") if task.payload else {}
        segments = to_segments(table)
        roles = [
            role_spans(starts, ends, arguments.get(key, ()))
            for keys, starts, ends in rows_of(table, "keys", "token_starts", "token_ends")
            for key in keys
        ]
        spans = np.concatenate([segments.spans[:, :1], np.array(roles, np.int32).reshape(-1, len(ROLES), 2)], axis=1)
        segments = replace(segments, spans=spans)
        copies_differ = not np.array_equal(
            segments.take(Candidates.read(self.candidates, task.name).original).spans, spans
        )
        column = pa.ListArray.from_arrays(segments.mention_offsets * 2 * spans.shape[1], spans.ravel())
        return pa.table({"spans": column.cast(SEGMENTS.field("spans").type)}), {"copies_differ": copies_differ}


def join_arguments(documents: Documents, choice: Choice, work: Location, executor: Executor) -> tuple[Partitions, bool]:
    """The partitions with the documents' arguments, and whether those tell apart segments that passed for copies."""
    partitions = choice.partitions
    name = fingerprint(choice.folder.name, documents.lineage)
    dealt, _ = DealArguments(work / f"roles-{name}", partitions.count).deal(documents.groups(), executor)
    fragments = {task.name: task.payload for task in gathering(dealt)}
    join = Join(work / f"spans-{name}", partitions.store, choice.folder)
    receipts = executor.run(join, [Task(each, fragments.get(each)) for each in partitions.sizes])
    joined = replace(partitions, store=replace(partitions.store, spans=join.folder))
    return joined, any(receipt["copies_differ"] for receipt in receipts)
