"""Chooses the documents and mentions that a page holds. The run is read part by part, so its size does not matter."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.report.groups import ranked
from pairedrl.answers.report.important import importance_of_documents, important_events
from pairedrl.clusters.tables import CLUSTER_SUMMARY, PUBLIC_CLUSTERS
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_of, semi_join, with_columns

PER_STORY = 50
"""If not all documents fit, each story gets this many before any gets more."""
_IMPORTANT_PART = 5
"""Before that, one part in so many of the room goes to the documents of the most important events."""


class Room(NamedTuple):
    """Counts the most that a page holds, or what one document takes of that."""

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
    """Gives half of the places to the most important events, and the rest to the clusters in the most documents."""
    top = CLUSTER_SUMMARY.empty_table()
    for part in run.tables("cluster_summary"):
        top = ranked(pa.concat_tables([top, part]))[:limit]
    return list(dict.fromkeys([*important_events(run, (limit + 1) // 2), *top["cluster_id"].to_pylist()]))[:limit]


def _lengths(run: Run) -> Iterator[tuple[str, int]]:
    if not run.has_answers:
        yield from ((each.id, len(each.text)) for each in run.documents())
        return
    for part in run.parts("documents"):
        table = part.read_table(["doc_id", "text"])
        yield from rows_of(table.append_column("length", pc.utf8_length(table["text"])), "doc_id", "length")


def _fitting(ids: Iterable[str], needs: Mapping[str, Room], room: Room) -> list[str]:
    """Takes the documents in this order, and passes over those for which no room is left."""
    chosen = []
    for id in ids:
        left = Room(*(has - takes for has, takes in zip(room, needs[id], strict=True)))
        if min(left) >= 0:
            room = left
            chosen.append(id)
    return chosen


def _in_turn(
    run: Run, needs: Mapping[str, Room], room: Room, topics: Mapping[str, str], first: Collection[str]
) -> list[str]:
    """Orders the documents of a run that does not fit. Those of a story come by the importance of their events."""
    importance, sizes = importance_of_documents(run), Counter[str | None](topics.values())
    ids = sorted(needs, key=lambda id: (-importance.get(id, 0), id))
    share = Room(*(each // _IMPORTANT_PART for each in room))
    leading = set(_fitting(filter(importance.__contains__, ids), needs, share))
    turns, keys = Counter[str | None](), {}
    for id in ids:
        turns[topic := topics.get(id)] += 1
        keys[id] = id not in first, id not in leading, turns[topic] > PER_STORY, -sizes[topic], topic or ""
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
        # A corrected mention may lie in another topic than its document, so the documents' own table decides.
        topics.update(rows_of(run.headings(), "doc_id", "topic_id"))
    needs = {id: Room(1, counts[id], length) for id, length in _lengths(run) if wanted is None or id in counts}
    is_full = len(_fitting(needs, needs, room)) < len(needs)
    chosen = _fitting(_in_turn(run, needs, room, topics, first), needs, room) if is_full else list(needs)
    ids = pa.array(sorted(chosen), pa.string())
    stored = (with_columns(part.read_table(), PUBLIC_CLUSTERS) for part in run.parts("clusters"))
    parts = (semi_join(shown(part), "doc_id", ids) for part in stored)
    order = [(name, "ascending") for name in ("doc_id", "start", "end", "mention_id")]
    mentions = pa.concat_tables([PUBLIC_CLUSTERS.empty_table(), *parts]).sort_by(order).combine_chunks()
    return Selection({id: topics.get(id) for id in sorted(chosen)}, mentions, Counter(topics.values()), is_full)
