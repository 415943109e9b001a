"""Chooses the documents and mentions that a page holds. The run is read part by part, so its size does not matter."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.report.columns import Column
from pairedrl.answers.report.groups import ranked
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS
from pairedrl.runs.run import Run
from pairedrl.storage.tables import among, rows_of

PER_STORY = 50
"""Where not all fit, each story gets this many documents before any gets more."""


class Room(NamedTuple):
    """The most that a page holds."""

    documents: int = 5000
    mentions: int = 400_000
    characters: int = 12_000_000


@dataclass(frozen=True)
class Selection:
    topics: dict[str, str | None]
    """By the id of each chosen document, in order. An older run has no topic for a document without mentions."""
    mentions: pa.Table
    """In the order of their documents, and then of the text."""
    topic_sizes: Counter[str | None]
    """In documents of the whole run."""
    is_full: bool
    """Whether some document had no room."""


def rows_among(parts: Iterable[pa.Table], column: str, values: Column) -> list[pa.Table]:
    return [part.filter(among(part, column, values)) for part in parts]


def top_clusters(run: Run, limit: int) -> list[str]:
    top = CLUSTER_SUMMARY.empty_table()
    for part in run.tables("cluster_summary"):
        top = ranked(pa.concat_tables([top, part]))[:limit]
    ids: list[str] = top["cluster_id"].to_pylist()
    return ids


def _lengths(run: Run) -> Iterator[tuple[str, int]]:
    if "mentions" not in run.manifest["parts"]:
        yield from ((each.id, len(each.text)) for each in run.documents())
        return
    for part in run.parts("documents"):
        table = part.read_table(["doc_id", "text"])
        yield from rows_of(table.append_column("length", pc.utf8_length(table["text"])), "doc_id", "length")


def _in_turn(
    ids: Iterable[str], topics: dict[str, str], sizes: Counter[str | None], first: Collection[str]
) -> list[str]:
    turns, keys = Counter[str | None](), {}
    for id in sorted(ids):
        turns[topic := topics.get(id)] += 1
        keys[id] = id not in first, turns[topic] > PER_STORY, -sizes[topic], topic or ""
    return sorted(keys, key=keys.__getitem__)


def select(run: Run, room: Room, clusters: Collection[str] | None = None, first: Collection[str] = ()) -> Selection:
    """With `clusters`, only their mentions and documents. The documents named `first` get room before the others."""
    wanted = None if clusters is None else pa.array(list(clusters), pa.string())

    def shown(part: pa.Table) -> pa.Table:
        return part if wanted is None else part.filter(among(part, "cluster_id", wanted))

    topics, counts = dict[str, str](), Counter[str]()
    for part in run.tables("clusters"):
        topics.update(rows_of(part.group_by(["doc_id", "topic_id"]).aggregate([]), "doc_id", "topic_id"))
        counts.update(
            dict(rows_of(shown(part).group_by("doc_id").aggregate([([], "count_all")]), "doc_id", "count_all"))
        )
    if run.has_answers:
        topics.update(rows_of(run.headings(), "doc_id", "topic_id"))
    lengths = {id: length for id, length in _lengths(run) if wanted is None or id in counts}
    sizes, chosen = Counter[str | None](topics.values()), []
    for id in _in_turn(lengths, topics, sizes, first):
        left = Room(room.documents - 1, room.mentions - counts[id], room.characters - lengths[id])
        if min(left) >= 0:
            room = left
            chosen.append(id)
    ids = pa.array(sorted(chosen), pa.string())
    parts = rows_among(map(shown, run.tables("clusters")), "doc_id", ids)
    order = [(name, "ascending") for name in ("doc_id", "start", "end", "mention_id")]
    mentions = pa.concat_tables([CLUSTERS.empty_table(), *parts]).sort_by(order).combine_chunks()
    return Selection({id: topics.get(id) for id in ids.to_pylist()}, mentions, sizes, len(chosen) < len(lengths))
