"""Searches all documents for boilerplate, by two shuffles on the keys of their clauses.

The first counts the documents that have each key. Only those with a recurring passage go on to the second, which asks
whether they are otherwise unrelated. The keys of widgets' frames take the same way, but are counted by their uses.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.boilerplate.clauses import keys_of
from pairedrl.documents.boilerplate.passages import FEWEST_DOCUMENTS, counted_clauses, frequent_among, in_passages
from pairedrl.documents.boilerplate.widgets import frames_of, uses_of
from pairedrl.documents.boilerplate.witnesses import WITNESSES, are_unrelated, testimonies
from pairedrl.documents.parts import Documents, Group
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Fragments, Shuffle, Shuffled, gather, gathering
from pairedrl.storage.stage import Receipt, Task
from pairedrl.storage.tables import concatenated, looked_up, rows_of, table_of

_OCCURRENCE = {"partition": pa.int64(), "key": pa.int64(), "part": pa.int32(), "row": pa.int32()}
_KEYS = pa.schema({"key": pa.int64(), "documents": pa.int64()})
_CONTEXTS = pa.schema(_OCCURRENCE | {"documents": pa.int64(), "rank": pa.int64(), "terms": pa.list_(pa.uint32())})


def counts_by_row(keys: pa.Table) -> defaultdict[int, dict[int, int]]:
    """Returns for each document of one part how many documents have each of its keys."""
    counts = defaultdict[int, dict[int, int]](dict)
    for row, key, documents in rows_of(keys, "row", "key", "documents"):
        counts[row][key] = documents
    return counts


@dataclass
class HashClauses(Shuffle[Group]):
    """Shuffles the keys of all clauses. Its second table sends each part those that are `known` as boilerplate."""

    partitions: int
    known: Sequence[Location]
    title = "Looking for repeated text"
    noun = "documents"

    def compute(self, task: Task[Group]) -> tuple[list[pa.Table], Receipt]:
        tables = []
        for number, part in task.payload.items():
            by_document = [np.array([*keys_of(text), *frames_of(text)], np.int64) for text in part.stories().values()]
            keys, rows = np.concatenate(by_document), np.arange(len(by_document)).repeat(list(map(len, by_document)))
            columns = [keys % self.partitions, keys, np.full(len(keys), number), rows]
            tables.append(pa.table(columns, schema=pa.schema(_OCCURRENCE)))
        found, known = pa.concat_tables(tables), concatenated(_KEYS, map(Location.read_table, self.known))
        recognised = found.append_column("documents", looked_up(found["key"], *known.columns)).drop_null()
        return [found, recognised.set_column(0, "partition", recognised["part"])], {}


@dataclass
class CountClauses(Shuffle[Fragments]):
    """Sends the keys that recur back to the groups of parts that they came from."""

    group_size: int
    title = "Counting repeated text"
    is_brief = True

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        keys = gather(task.payload)
        _, which, counts = np.unique(keys["key"].to_numpy(), return_inverse=True, return_counts=True)
        keys = keys.append_column("documents", [counts[which]]).filter(counts[which] >= FEWEST_DOCUMENTS)
        return keys.append_column("partition", pc.divide(keys["part"], self.group_size)), {}


class Recurring(NamedTuple):
    parts: Group
    keys: Fragments


@dataclass
class SampleContexts(Shuffle[Recurring]):
    """Sends each key a few of its contexts. They are ranked by a hash, so the documents' order does not matter."""

    partitions: int
    frequent: int
    title = "Reading around repeated text"
    noun = "documents"

    def compute(self, task: Task[Recurring]) -> tuple[pa.Table, Receipt]:
        rows: list[tuple[Any, ...]] = []
        keys, sent = gather(task.payload.keys), defaultdict[int, set[int]](set)
        for number in np.unique(keys["part"]).tolist():
            texts = list(task.payload.parts[number].stories().values())
            for row, counts in sorted(counts_by_row(keys.filter(pc.field("part") == number)).items()):
                counted = counted_clauses(texts[row], counts)
                clauses = in_passages(texts[row], counted, self.frequent)
                witnesses = dict(testimonies(counted, clauses) if clauses else ())
                for key, (rank, terms) in (*witnesses.items(), *uses_of(texts[row], counts)):
                    is_sent = rank not in sent[key] and sum(each < rank for each in sent[key]) < WITNESSES
                    if is_sent:
                        sent[key].add(rank)
                    rows.append(
                        (key % self.partitions, key, number, row, counts[key], rank, terms if is_sent else None)
                    )
        return table_of(rows, _CONTEXTS), {}


class FilterReprints(Shuffle[Fragments]):
    """Sends each part the keys whose contexts are unrelated, which are those of its boilerplate."""

    title = "Telling boilerplate from reprints"

    def compute(self, task: Task[Fragments]) -> tuple[pa.Table, Receipt]:
        keys = gather(task.payload, "key", "rank")
        sample = (row for batch in keys.drop_null().to_batches(4096) for row in rows_of(batch, "key", "rank", "terms"))
        found = [
            key
            for key, rows in groupby(sample, itemgetter(0))
            if are_unrelated([terms for (_, _, terms), _ in islice(groupby(rows), WITNESSES)])
        ]
        keys = keys.drop_columns(["rank", "terms"]).filter(pc.is_in(keys["key"], pa.array(found, pa.int64())))
        counts = dict(rows_of(keys.group_by("key").aggregate([("documents", "max")]), "key", "documents_max"))
        return keys.append_column("partition", keys["part"]), {"keys": sorted(counts.items())}


class Boilerplate(NamedTuple):
    """Holds what a search has found. The default is nothing."""

    name: str = ""
    by_part: Shuffled = {}
    frequent: int = 0
    keys: pa.Table = _KEYS.empty_table()
    """These were found in the new documents alone. Later documents are marked by them too."""


def _is_too_little(documents: Documents) -> bool:
    """Tells whether nothing can recur often enough. A frame can do so within one document, unlike a clause."""
    if documents.census.documents >= FEWEST_DOCUMENTS:
        return False
    uses = Counter(key for part in documents.parts for text in part.stories().values() for key in frames_of(text))
    return max(uses.values(), default=0) < FEWEST_DOCUMENTS


def find_boilerplate(
    documents: Documents, known: Sequence[Location], work: Location, executor: Executor
) -> Boilerplate:
    """Finds the keys of each part's boilerplate. `known` has those of earlier documents."""
    if not known and _is_too_little(documents):
        return Boilerplate()
    name = fingerprint(documents.text_fingerprint, [each.name for each in known])
    groups, partitions = documents.groups(), math.isqrt(len(documents.parts))
    frequent = frequent_among(documents.census.documents)
    hashing = HashClauses(work / f"clauses-{name}", partitions, known)
    keys, receipts = hashing.run(groups, executor)
    recognised, size = hashing.fragments(groups, receipts, 1), len(groups[0].payload) if groups else 1
    recurring, _ = CountClauses(work / f"recurring-{name}", size).run(gathering(keys), executor)
    tasks = [
        Task(groups[at].name, Recurring(groups[at].payload, each), groups[at].weight) for at, each in recurring.items()
    ]
    contexts, _ = SampleContexts(work / f"contexts-{name}", partitions, frequent).run(tasks, executor)
    found, receipts = FilterReprints(work / f"unrelated-{name}").run(gathering(contexts), executor)
    by_part = {number: found.get(number, []) + recognised.get(number, []) for number in {*found, *recognised}}
    return Boilerplate(name, by_part, frequent, table_of([key for each in receipts for key in each["keys"]], _KEYS))
