"""Stores a run's corrections. Each increment logs those that it gave and those that it took back.

A mention is stored by its document, offsets, kind and text, since another reader would number it otherwise.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.clusters.corrections import Pair
from pairedrl.clusters.moves import Move, Scope, Step
from pairedrl.clusters.tables import cluster_id
from pairedrl.clusters.wordings import plain_wording
from pairedrl.runs.run import Run
from pairedrl.storage.stage import commit, part_in
from pairedrl.storage.tables import rows_of, semi_join

_TEXT, _NUMBER = pa.string(), pa.int64()
_MENTION = pa.struct(
    {"doc_id": _TEXT, "kind": _TEXT, "start": _NUMBER, "end": _NUMBER, "text": _TEXT, "mention_id": _TEXT}
)
LOG = pa.schema(
    {"number": _NUMBER, "first": _MENTION, "second": _MENTION, "relation": _TEXT, "increment": _NUMBER}
    | {"scope": _TEXT, "wording": pa.struct({"kind": _TEXT, "text": _TEXT, "key": _NUMBER})}
)
"""A row that has only a number and an increment takes that correction back. Format 5 has no `scope`."""
PAIRED = "same", "different"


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


class Wording(NamedTuple):
    kind: str
    text: str
    """It is empty once only removed documents had it. The key still finds it in later ones."""
    key: int

    @property
    def name(self) -> str:
        return f"wording:{plain_wording(self.text)}"


@dataclass(frozen=True)
class Correction:
    number: int
    first: CorrectedMention | Wording
    second: CorrectedMention | None
    """A mention or a cluster that leaves has none."""
    relation: str
    """It is same, different, belongs or leaves."""
    increment: int
    scope: Scope = "mention"
    """This says whether `first` stands for its whole cluster, or is a wording."""
    is_old: bool = False
    """Version 0.2.0 stored it. Its `same` joins the topics of two events, and its `different` names no leaver."""

    @property
    def mentions(self) -> list[CorrectedMention]:
        return [each for each in (self.first, self.second) if isinstance(each, CorrectedMention)]

    @property
    def first_name(self) -> str:
        """Returns `first` as a file of corrections has it."""
        if isinstance(self.first, Wording):
            return f"wording:{self.first.text}"
        return f"cluster:{self.first.name}" if self.scope == "cluster" else self.first.name


def _read(row: dict[str, Any]) -> Correction:
    first = Wording(**row["wording"]) if row["wording"] else CorrectedMention.of(row["first"])
    second, scope = row["second"] and CorrectedMention.of(row["second"]), row["scope"]
    return Correction(row["number"], first, second, row["relation"], row["increment"], scope or "mention", not scope)


def _written(each: Correction) -> dict[str, Any]:
    row = {"number": each.number, "relation": each.relation, "increment": each.increment}
    first = {"wording" if each.scope == "wording" else "first": each.first._asdict()}
    return row | first | {"second": each.second and each.second._asdict(), "scope": None if each.is_old else each.scope}


def read_corrections(run: Run) -> tuple[list[Correction], int]:
    """Returns those in force, and the highest number that any has had."""
    rows = run.read("corrections", LOG).to_pylist()
    withdrawn = {row["number"] for row in rows if not row["relation"]}
    corrections = [_read(row) for row in rows if row["number"] not in withdrawn]
    return corrections, max((row["number"] for row in rows), default=0)


def with_log(run: Run, given: Iterable[Correction], withdrawn: Iterable[int], tag: str) -> Run:
    rows = [*map(_written, given), *({"number": number, "increment": run.next_increment} for number in withdrawn)]
    commit(part := part_in(run.location / "increments/corrections", tag), pa.Table.from_pylist(rows, LOG), {})
    return run.with_parts(corrections=[*run.parts("corrections"), part])


def with_only(run: Run, standing: Sequence[Correction], tag: str) -> Run:
    """Writes the log anew, so that it keeps the words of no other correction. No number is ever used again."""
    last = read_corrections(run)[1]
    return with_log(run.with_parts(corrections=[]), standing, {last} - {each.number for each in standing}, tag)


def documents_of(corrections: Iterable[Correction]) -> set[str]:
    return {mention.doc_id for each in corrections for mention in each.mentions}


def rows_named(mentions: Iterable[CorrectedMention], rows: pa.Table) -> dict[CorrectedMention, int]:
    """Returns the number of the row that each mention has among these, if it has one."""
    mentions, spans = set(mentions), defaultdict[tuple[Any, ...], dict[str, int]](dict)
    numbered = rows.append_column("row", pa.array(range(len(rows)), pa.int64()))
    near = semi_join(numbered, "doc_id", {each.doc_id for each in mentions})
    for *span, mention_id, number in rows_of(near, *CorrectedMention._fields, "row"):
        spans[tuple(span)][mention_id] = number
    found = ((each, spans[each[:-1]]) for each in mentions if each[:-1] in spans)
    return {each: same_span.get(each.mention_id, next(iter(same_span.values()))) for each, same_span in found}


def located(corrections: Sequence[Correction], rows: pa.Table) -> dict[Correction, Step]:
    """Returns those whose mentions are among these rows, with their numbers there."""
    found, steps = rows_named((mention for each in corrections for mention in each.mentions), rows), {}
    for each in (each for each in corrections if found.keys() >= set(each.mentions)):
        first = each.first.key if isinstance(each.first, Wording) else found[each.first]
        second = None if each.second is None else found[each.second]
        said: Pair | Move = Move(each.number, each.scope, first, second, each.relation == "leaves")
        if each.relation in PAIRED and second is not None:
            said = Pair(first, second, each.relation == "same", not each.is_old)
        steps[each] = Step(each.number, said, 0 if each.is_old else each.increment)
    return steps
