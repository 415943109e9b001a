"""Stores a run's corrections. Each increment logs those that it gave and those that it took back.

A mention is stored by its document, offsets, kind and text, since another reader would number it otherwise.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.clusters.corrections import Pair
from pairedrl.clusters.tables import cluster_id
from pairedrl.runs.run import Run
from pairedrl.storage.stage import commit, part_in
from pairedrl.storage.tables import rows_of

_TEXT = pa.string()
_MENTION = pa.struct(
    {"doc_id": _TEXT, "kind": _TEXT, "start": pa.int64(), "end": pa.int64(), "text": _TEXT, "mention_id": _TEXT}
)
LOG = pa.schema(
    {"number": pa.int64(), "first": _MENTION, "second": _MENTION, "relation": _TEXT, "increment": pa.int64()}
)
"""A row that has only a number and an increment takes that correction back."""


class CorrectedMention(NamedTuple):
    """Records a mention as it was when it was corrected."""

    doc_id: str
    kind: str
    start: int
    end: int
    text: str
    mention_id: str

    @classmethod
    def of(cls, row: dict[str, Any]) -> "CorrectedMention":
        return cls(*(row[name] for name in cls._fields))

    @property
    def name(self) -> str:
        return cluster_id(self.doc_id, self.mention_id)


@dataclass(frozen=True)
class Correction:
    number: int
    first: CorrectedMention
    second: CorrectedMention
    relation: str
    """It is same or different."""
    increment: int


def read_corrections(run: Run) -> tuple[list[Correction], int]:
    """Returns those in force, and the highest number that any has had."""
    rows = run.read("corrections", LOG).to_pylist()
    withdrawn = {row["number"] for row in rows if not row["relation"]}
    standing = (row for row in rows if row["number"] not in withdrawn)
    corrections = [
        Correction(**row | {side: CorrectedMention.of(row[side]) for side in ("first", "second")}) for row in standing
    ]
    return corrections, max((row["number"] for row in rows), default=0)


def with_log(run: Run, given: Iterable[Correction], withdrawn: Iterable[int], tag: str) -> Run:
    rows = [asdict(each) | {"first": each.first._asdict(), "second": each.second._asdict()} for each in given]
    rows += [{"number": number, "increment": run.next_increment} for number in withdrawn]
    commit(part := part_in(run.location / "increments/corrections", tag), pa.Table.from_pylist(rows, LOG), {})
    return run.with_parts(corrections=[*run.parts("corrections"), part])


def documents_of(corrections: Iterable[Correction]) -> set[str]:
    return {mention.doc_id for each in corrections for mention in (each.first, each.second)}


def located(corrections: Sequence[Correction], rows: pa.Table) -> dict[Correction, Pair]:
    """Returns those whose two mentions are among these rows, with their numbers there."""
    documents, spans = documents_of(corrections), defaultdict[tuple[Any, ...], dict[str, int]](dict)
    for number, (*span, mention_id) in enumerate(rows_of(rows, *CorrectedMention._fields)):
        if span[0] in documents:
            spans[tuple(span)][mention_id] = number

    def find(mention: CorrectedMention) -> int | None:
        same_span = spans[mention[:-1]]
        return same_span.get(mention.mention_id, next(iter(same_span.values()), None))

    found = ((each, find(each.first), find(each.second)) for each in corrections)
    return {
        each: Pair(one, other, each.relation == "same")
        for each, one, other in found
        if one is not None and other is not None
    }
