"""Chooses the groups of mentions that a report shows, so that its size is bounded whatever the run's."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import cluster_id

Row = dict[str, Any]
CLUSTERS_SHOWN = 2000
_MENTIONS = 20_000
"""Shown in one list, over all its groups."""
_PER_GROUP = 200


@dataclass
class Group:
    """A cluster of the run, or of the gold."""

    summary: Row
    """With `cluster_id`, `kind`, `topic_id`, `label`, `mentions` and `documents`."""
    rows: list[Row] = field(default_factory=list)
    """The mentions to show."""

    @property
    def weakest(self) -> list[str]:
        return [name for key in ("weakest_first", "weakest_second") if (name := self.summary.get(key))]


@dataclass
class Listing:
    groups: list[Group]
    total: int
    """The groups that there are, shown or not."""


def name_of(row: Row) -> str:
    return cluster_id(row["doc_id"], row["mention_id"])


def _cap(sizes: np.ndarray) -> int:
    """The most mentions per group that keep the list within its budget."""
    return next((cap for cap in range(_PER_GROUP, 2, -1) if np.minimum(sizes, cap).sum() <= _MENTIONS), 2)


def _varied(values: list[str]) -> np.ndarray:
    """The place of each value's first occurrence, then of each one's second, and so on."""
    seen: Counter[str] = Counter()
    turns = []
    for value in values:
        turns.append(seen[value])
        seen[value] += 1
    return np.argsort(turns, kind="stable")


def ranked(summary: pa.Table) -> pa.Table:
    return summary.sort_by([("documents", "descending"), ("mentions", "descending"), ("cluster_id", "ascending")])


def top_groups(summary: pa.Table, mentions: pa.Table, limit: int, *, key: str, vary: str) -> Listing:
    """The groups in most documents. `mentions[key]` names a mention's group; a large one shows a spread of `vary`."""
    top = ranked(summary)[:limit]
    groups, cap = [Group(row) for row in top.to_pylist()], _cap(top["mentions"].to_numpy())
    places = pc.index_in(mentions[key], top["cluster_id"].combine_chunks())
    members = mentions.append_column("group", places).filter(places.is_valid())
    members = members.sort_by([(name, "ascending") for name in ("group", "doc_id", "start", "end")]).combine_chunks()
    bounds = np.searchsorted(members["group"].to_numpy(), np.arange(len(groups) + 1))
    for group, start, end in zip(groups, bounds, bounds[1:], strict=False):
        own = members[start:end]
        names = map(cluster_id, own["doc_id"].to_pylist(), own["mention_id"].to_pylist())
        weakest, spread = group.weakest, _varied(own[vary].to_pylist())[:cap]
        kept = {*spread.tolist(), *(place for place, name in enumerate(names) if name in weakest)}
        group.rows = own.take(sorted(kept)).to_pylist()
    return Listing(groups, len(summary))
