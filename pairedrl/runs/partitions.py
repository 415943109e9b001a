"""Lists the tables that a run keeps in partitions, and reads and names their parts.

Entities are partitioned by a hash of their id, and all other tables by a hash of their topic.
"""

from collections.abc import Collection

import pyarrow as pa

from pairedrl.clusters.entities.counts import ENTITIES, ENTITY_COUNTS
from pairedrl.clusters.entities.index import NAMES
from pairedrl.clusters.tables import (
    ARTICLES,
    CLUSTER_SUMMARY,
    CLUSTERS,
    STORED_EVENTS,
    TOPICS,
)
from pairedrl.mentions.notes import NOTES
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import numbered, part_in, read_where
from pairedrl.storage.tables import (
    anti_join,
    distinct,
    with_columns,
)

BY_TOPIC = {
    "clusters": CLUSTERS,
    "cluster_summary": CLUSTER_SUMMARY,
    "events": STORED_EVENTS,
    "topics": TOPICS,
    "articles": ARTICLES,
    "notes": NOTES,
}
BY_ENTITY = {"entities": ENTITIES, "entity_counts": ENTITY_COUNTS, "names": NAMES}


def rewritten(run: Run, table: str, count: int, tag: str, numbers: Collection[int]) -> list[Location]:
    """Returns a table's `count` parts, once those with these numbers have been written anew."""
    parts, folder = run.parts(table), run.location / "current" / table
    return [part_in(folder, numbered(tag, number)) if number in numbers else parts[number] for number in range(count)]


def stored_rows(run: Run, table: str, number: int, count: int) -> pa.Table:
    """Reads the rows of one of `count` partitions, which may be more than the run has now."""
    schema = (BY_TOPIC | BY_ENTITY)[table]
    if not (part := run.partition(table, number)):
        return schema.empty_table()
    rows, key = with_columns(part.read_table(), schema), "topic_id" if table in BY_TOPIC else schema.names[0]
    return rows if run.count(table) == count else rows.filter(partitions_of(rows[key], count) == number)


def aliased(run: Run, before: pa.Table, after: pa.Table, key: str) -> list[str]:
    """Lists the ids that a table has lost, if an alias leads to them."""
    lost = distinct(anti_join(before, key, after[key])[key])
    found = (read_where(part, ["cluster_id"], cluster_id=lost) for part in run.parts("aliases") if lost)
    return sorted(id for rows in found for id in distinct(rows["cluster_id"]))
