"""Finds which clusters and entities of two results have the same mentions, by a shuffle on the document."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.ids import count_overlaps, typed_names
from pairedrl.clusters.tables import CLUSTERS, names_of
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import Fragments, Shuffle, gather, gathering, partitions_of
from pairedrl.storage.stage import Receipt, Stage, Task, part_name
from pairedrl.storage.tables import concatenated, looked_up, with_columns

IDS = "cluster_id", "entity_id"
_SPAN = "doc_id", "kind", "start", "end", "text"
_TASK_MENTIONS, _MOST_TASKS = 65_536, 1024


def overlaid(rows: pa.Table, labelled: pa.Table) -> pa.Table:
    """Gives the rows the labels of those that corrections have regrouped."""
    theirs = looked_up(names_of(rows), names_of(labelled), labelled)
    return with_columns(rows, CLUSTERS, **{key: pc.coalesce(theirs[key], rows[key]) for key in IDS})


class Side(NamedTuple):
    parts: list[Location]
    labelled: Location | None
    """The new result's regrouped rows lie here. It is None for the old result."""


@dataclass
class ShuffleSpans(Shuffle[Side]):
    """Gives each mention a key that is the same in both results. Those with one span are told apart by their order."""

    partitions: int
    title = "Sorting both results by document"

    def compute(self, task: Task[Side]) -> tuple[pa.Table, Receipt]:
        rows, labelled = concatenated(CLUSTERS, map(Location.read_table, task.payload.parts)), task.payload.labelled
        rows = overlaid(rows, labelled.read_table()) if labelled else rows
        span = pc.binary_join_element_wise(*(rows[column].cast(pa.string()) for column in _SPAN), " ")
        repeat = pc.subtract(pc.rank(span, tiebreaker="first"), pc.rank(span, tiebreaker="min")).cast(pa.string())
        keys = pc.binary_join_element_wise(span, repeat, " ")
        columns = {"key": keys, "is_new": pa.repeat(bool(labelled), len(rows)), "name": typed_names(rows)}
        partitions = partitions_of(rows["doc_id"], self.partitions)
        return pa.table(columns | {key: rows[key] for key in IDS} | {"partition": partitions}), {}


class CountOverlaps(Stage[Fragments]):
    title = "Comparing both results"

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        rows = gather(task.payload)
        new, old = (rows.filter(pc.field("is_new") == is_new).drop_columns("is_new") for is_new in (True, False))
        both = new.join(old, "key", join_type="full outer", right_suffix="_old", use_threads=False)
        names = pc.coalesce(both["name_old"], both["name"])
        counts = {key: count_overlaps(both[f"{key}_old"], both[key], names) for key in IDS}
        levels = (each.append_column("level", pa.repeat(key, len(each))) for key, each in counts.items())
        return pa.concat_tables(levels), {}


def count_shared_mentions(
    new: Run, labelled: Location, old: Run, tag: str, work: Location, executor: Executor
) -> list[Location]:
    """Returns parts that count the mentions which an old id and a new label share, at the `level` of either id."""
    count = min(math.ceil(max(new.manifest.mentions, old.manifest.mentions, 1) / _TASK_MENTIONS), _MOST_TASKS)
    sides = ((new.parts("clusters"), labelled), (old.parts("clusters"), None))
    groups = (Side(parts[at::count], overlay) for parts, overlay in sides for at in range(min(count, len(parts))))
    tasks = [Task(part_name(at), each) for at, each in enumerate(groups)]
    spans, _ = ShuffleSpans(work / f"spans-{tag}", count).run(tasks, executor)
    return executor.stored(CountOverlaps(work / f"overlaps-{tag}"), gathering(spans))
