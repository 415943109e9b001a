"""Marks the boilerplate of all documents, by two shuffles on the keys of their clauses.

The first counts the documents that have each key. Only those with a recurring passage go on to the second, which asks
whether they are otherwise unrelated. A part with boilerplate is then named after that too, so the later stages redo a
part only if its own boilerplate changes.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from operator import itemgetter
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.documents.boilerplate.clauses import keys_of
from pairedrl.documents.boilerplate.passages import (
    FEWEST_DOCUMENTS,
    boilerplate_of,
    counted_clauses,
    frequent_among,
    in_passages,
)
from pairedrl.documents.boilerplate.witnesses import WITNESSES, are_unrelated, testimonies
from pairedrl.documents.parts import Documents, Part
from pairedrl.documents.tables import BOILERPLATE
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import Dealing, Dealt, gather, gathering
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import rows_of, table_of

_EXAMPLE_CHARACTERS = 80
_PLACED = {"partition": pa.int64(), "key": pa.int64(), "part": pa.int32(), "row": pa.int32()}
_KEYS = pa.schema({"key": pa.int64(), "documents": pa.int64()})
_HEARD = pa.schema(_PLACED | {"documents": pa.int64(), "rank": pa.int64(), "terms": pa.list_(pa.uint32())})


def _recurring(parts: Mapping[int, Part], keys: pa.Table) -> Iterator[tuple[int, int, str, str, dict[int, int]]]:
    """For each document that `keys` names: its part, row, id and text, and in how many documents each key is."""
    counts: defaultdict[int, defaultdict[int, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
    for number, row, key, documents in rows_of(keys, "part", "row", "key", "documents"):
        counts[number][row][key] = documents
    for number in sorted(counts):
        for row, (doc_id, text) in enumerate(parts[number].stories().items()):
            if row in counts[number]:
                yield number, row, doc_id, text, counts[number][row]


@dataclass
class DealKeys(Dealing):
    partitions: int
    title = "Looking for repeated text"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        tables = []
        for number, part in task.payload.items():
            own = [np.fromiter(keys_of(text), np.int64) for text in part.stories().values()]
            keys, rows = np.concatenate(own), np.arange(len(own)).repeat(list(map(len, own)))
            columns = [keys % self.partitions, keys, np.full(len(keys), number), rows]
            tables.append(pa.table(columns, schema=pa.schema(_PLACED)))
        return pa.concat_tables(tables), {}


@dataclass
class Count(Dealing):
    """Deals the keys that recur back to the groups of parts that they came from."""

    group_size: int
    title = "Counting repeated text"
    is_brief = True

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        keys = gather(task.payload)
        _, which, counts = np.unique(keys["key"].to_numpy(), return_inverse=True, return_counts=True)
        keys = keys.append_column("documents", [counts[which]]).filter(counts[which] >= FEWEST_DOCUMENTS)
        return keys.append_column("partition", pc.divide(keys["part"], self.group_size)), {}


@dataclass
class Hear(Dealing):
    """Witnesses are ranked by a hash of what they say, so the same are heard in any order of the documents."""

    partitions: int
    frequent: int
    title = "Reading around repeated text"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        parts, fragments = task.payload
        rows: list[tuple[Any, ...]] = []
        sent: defaultdict[int, set[int]] = defaultdict(set)
        for number, row, _, text, counts in _recurring(parts, gather(fragments)):
            counted = counted_clauses(text, counts)
            clauses = in_passages(text, counted, self.frequent)
            for key, (rank, terms) in dict(testimonies(counted, clauses) if clauses else ()).items():
                is_heard = rank not in sent[key] and sum(each < rank for each in sent[key]) < WITNESSES
                if is_heard:
                    sent[key].add(rank)
                rows.append((key % self.partitions, key, number, row, counts[key], rank, terms if is_heard else None))
        return table_of(rows, _HEARD), {}


class Judge(Dealing):
    """Deals each part the keys of its boilerplate."""

    title = "Telling boilerplate from reprints"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        keys = gather(task.payload, "key", "rank")
        heard = (row for batch in keys.drop_null().to_batches(4096) for row in rows_of(batch, "key", "rank", "terms"))
        found = [
            key
            for key, rows in groupby(heard, itemgetter(0))
            if are_unrelated([terms for (_, _, terms), _ in islice(groupby(rows), WITNESSES)])
        ]
        keys = keys.drop_columns(["rank", "terms"]).filter(pc.is_in(keys["key"], pa.array(found, pa.int64())))
        counts = dict(rows_of(keys.group_by("key").aggregate([("documents", "max")]), "key", "documents_max"))
        return keys.append_column("partition", keys["part"]), {"keys": sorted(counts.items())}


@dataclass
class Recognise(DealKeys):
    """Deals each part those of its keys that are known as boilerplate."""

    known: list[Location]
    title = "Looking for known boilerplate"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        keys, known = super().compute(task)[0], pa.concat_tables(map(Location.read_table, self.known))
        keys = keys.append_column("documents", known["documents"].take(pc.index_in(keys["key"], known["key"])))
        return keys.set_column(0, "partition", keys["part"]).drop_null(), {}


@dataclass
class Mark(Stage):
    frequent: int
    title = "Marking boilerplate"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        parts, fragments = task.payload
        rows, examples = [], []
        for _, _, doc_id, text, counts in _recurring(parts, gather(fragments)):
            if spans := boilerplate_of(text, counts, self.frequent):
                rows += [(doc_id, *span) for span in spans]
                longest = max((text[start:end] for start, end in spans), key=len)
                examples.append(
                    (-max(counts.values()), doc_id, shorten(longest, _EXAMPLE_CHARACTERS, placeholder=" ..."))
                )
        characters = sum(end - start for _, start, end in rows)
        receipt = {"documents": len(examples), "characters": characters, "example": min(examples, default=None)}
        return table_of(rows, BOILERPLATE), receipt | {"name": fingerprint(rows)}


@dataclass(frozen=True)
class Amount:
    """Of boilerplate."""

    documents: int = 0
    characters: int = 0
    example: str | None = None
    """The start of the most widespread passage."""


class Marked(NamedTuple):
    documents: Documents
    amount: Amount
    keys: pa.Table | None = None
    """Those found in these documents alone, by which later ones are marked too."""


def _judge(documents: Documents, frequent: int, work: Location, executor: Executor) -> tuple[Dealt, pa.Table]:
    if documents.census.documents < FEWEST_DOCUMENTS:
        return {}, _KEYS.empty_table()

    def place(name: str) -> Location:
        return work / f"{name}-{documents.fingerprint}"

    groups, partitions = documents.groups(), math.isqrt(len(documents.parts))
    keys, _ = DealKeys(place("clauses"), partitions).deal(groups, executor)
    recurring, _ = Count(place("recurring"), len(groups[0].payload)).deal(gathering(keys), executor)
    hearings = [replace(groups[number], payload=(groups[number].payload, own)) for number, own in recurring.items()]
    heard, _ = Hear(place("witnesses"), partitions, frequent).deal(hearings, executor)
    judged, receipts = Judge(place("unrelated")).deal(gathering(heard), executor)
    return judged, table_of([key for receipt in receipts for key in receipt["keys"]], _KEYS)


def mark_boilerplate(
    documents: Documents, work: Location, executor: Executor, known: Sequence[Location] = ()
) -> Marked:
    """`known` has the keys of earlier documents' boilerplate."""
    frequent, name = frequent_among(documents.census.documents), documents.fingerprint
    judged, keys = _judge(documents, frequent, work, executor)
    if known:
        name = fingerprint(name, [each.name for each in known])
        recognised, _ = Recognise(work / f"recognised-{name}", 1, list(known)).deal(documents.groups(), executor)
        judged = {number: judged.get(number, []) + recognised.get(number, []) for number in {*judged, *recognised}}
    parts, mark = list(documents.parts), Mark(work / f"boilerplate-{name}", frequent)
    tasks = [
        Task(parts[number].name, ({number: parts[number]}, own), parts[number].census.documents)
        for number, own in judged.items()
    ]
    receipts = {number: got for number, got in zip(judged, executor.run(mark, tasks), strict=True) if got["documents"]}
    for number, receipt in receipts.items():
        parts[number] = parts[number].with_boilerplate(mark.folder, receipt["name"])
    marked, characters = (sum(receipt[key] for receipt in receipts.values()) for key in ("documents", "characters"))
    *_, example = min((tuple(receipt["example"]) for receipt in receipts.values()), default=(None,))
    return Marked(replace(documents, parts=parts), Amount(marked, characters, example), keys)
