"""Finds given topics whose names differ only in case. They stay apart, but that is seldom meant."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

from pairedrl.documents.parts import Documents
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import key_of
from pairedrl.storage.shuffle import Dealing, gather, gathering
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import table_of
from pairedrl.topics.choice import TopicChoice

_NAMES = pa.schema({"partition": pa.int64(), "topic": pa.string()})


def _clashes(names: Iterable[str]) -> Receipt:
    spellings = defaultdict(set)
    for name in names:
        spellings[name.casefold()].add(name)
    clashes = [sorted(each) for each in spellings.values() if len(each) > 1]
    return {"topics": sum(map(len, clashes)), "example": min(clashes, default=[])[:2]}


@dataclass
class DealNames(Dealing):
    partitions: int
    title = "Listing the given topics"
    noun = "documents"
    is_brief = True

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        columns = (part.read("documents", ["topic"])["topic"].drop_null() for part in task.payload.values())
        names = sorted({name for column in columns for name in column.to_pylist()})
        return table_of([(key_of(name.casefold()) % self.partitions, name) for name in names], _NAMES), {}


class Compare(Stage):
    title = "Comparing their names"
    is_brief = True

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        return pa.table({}), _clashes(gather(task.payload)["topic"].to_pylist())


def spelling_warnings(documents: Documents, choice: TopicChoice, work: Location, executor: Executor) -> list[str]:
    found = [_clashes(choice.fixed.values())]
    if choice.mode in ("given", "partly_given"):
        deal = DealNames(work / f"names-{documents.fingerprint}", math.isqrt(len(documents.parts)))
        tasks = gathering(deal.deal(documents.groups(), executor)[0])
        found = executor.run(Compare(work / f"spellings-{documents.fingerprint}"), tasks)
    if not (count := sum(each["topics"] for each in found)):
        return []
    one, other = min(each["example"] for each in found if each["topics"])
    return [f"{count:,} topics have names that differ only in case, such as {one!r} and {other!r}; they stay apart"]
