"""Remembers the ids of the documents that a run has removed or replaced. One that is in the index has returned."""

from collections.abc import Collection

import pyarrow as pa

from pairedrl.runs.run import Run
from pairedrl.storage.stage import commit, part_in, read_where
from pairedrl.storage.tables import concatenated, distinct

REMOVED = pa.schema({"doc_id": pa.string()})
_PART_BYTES = 1 << 20
"""The last part takes more ids until it is so large."""


def once_removed(run: Run, ids: Collection[str]) -> set[str]:
    """Returns those of these documents that have been removed or replaced at some time."""
    return {doc_id for part in run.parts("removed") for doc_id in distinct(read_where(part, doc_id=ids)["doc_id"])}


def removed_among(run: Run, ids: Collection[str]) -> set[str]:
    """Returns those of these documents that were removed, and have not been brought back."""
    return (gone := once_removed(run, ids)) - distinct(run.index.rows("doc_id", doc_id=gone)["doc_id"])


def first_increments(run: Run, ids: Collection[str]) -> dict[str, int]:
    """Returns the increment in which each document came. That of a replaced one's first version is not known."""
    return run.index.increments(set(ids) - once_removed(run, ids))


def with_removed(run: Run, ids: Collection[str], tag: str) -> Run:
    parts, rows = run.parts("removed"), [pa.table([sorted(ids)], REMOVED)]
    if parts and parts[-1].stamp()[0] < _PART_BYTES:
        rows.append(parts.pop().read_table())
    commit(part := part_in(run.location / "increments/removed", tag), concatenated(REMOVED, rows).sort_by("doc_id"), {})
    return run.with_parts(removed=[*parts, part])
