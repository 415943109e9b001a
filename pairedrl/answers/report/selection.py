"""Chooses the documents and mentions that a page holds. The run is read part by part, so its size does not matter."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.report.groups import ranked
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS, PUBLIC_CLUSTERS
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_of, semi_join, with_columns

PER_STORY = 50
"""If not all documents fit, each story gets this many before any gets more."""
_MENTIONS = PUBLIC_CLUSTERS.append(CLUSTERS.field("name"))


class Room(NamedTuple):
    """Sets the most that a page holds."""

    documents: int = 5000
    mentions: int = 400_000
    characters: int = 12_000_000


@dataclass(frozen=True)
class Selection:
    topics: dict[str, str | None]
    """It maps each chosen document, in order, to its topic. An older run has none for one without mentions."""
    mentions: pa.Table
    """They are in the order of their documents, and then of the text."""
    topic_sizes: Counter[str | None]
    """It counts each topic's documents in the whole run."""
    is_full: bool
    """It is true if some document had no room."""


def top_clusters(run: Run, limit: int) -> list[str]:
    top = CLUSTER_SUMMARY.empty_table()
    for part in run.tables("cluster_summary"):
        top = ranked(pa.concat_tables([top, part]))[:limit]
    ids: list[str] = top["cluster_id"].to_pylist()
    return ids


def _lengths(run: Run) -> Iterator[tuple[str, int]]:
    if not run.has_answers:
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
    """Fills a page, with the documents named `first` before others. `clusters` limits it to their mentions."""
    wanted = None if clusters is None else pa.array(list(clusters), pa.string())

    def shown(part: pa.Table) -> pa.Table:
        return part if wanted is None else semi_join(part, "cluster_id", wanted)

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
    stored = (with_columns(part.read_table(), _MENTIONS) for part in run.parts("clusters"))
    parts = (semi_join(shown(part), "doc_id", ids) for part in stored)
    order = [(name, "ascending") for name in ("doc_id", "start", "end", "mention_id")]
    mentions = pa.concat_tables([_MENTIONS.empty_table(), *parts]).sort_by(order).combine_chunks()
    return Selection({id: topics.get(id) for id in sorted(chosen)}, mentions, sizes, is_full=len(chosen) < len(lengths))
