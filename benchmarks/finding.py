"""The time of `pairedrl find` on as many entities and events as 100,000 real articles have.

    python -m benchmarks.finding RUN SCRATCH

The tables of RUN, a run of real articles, are copied until they are that large. In each copy an entity of one document
gets other names, while the others stay one entity. Needs an idle machine.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.command import pairedrl
from benchmarks.generated import word
from pairedrl.clusters.tables import STORED_EVENTS
from pairedrl.runs.patching import _GROUP_ROWS
from pairedrl.runs.run import MANIFEST, Run
from pairedrl.storage import Location
from pairedrl.storage.stage import commit, part_in
from pairedrl.storage.tables import with_columns
from pairedrl.topics.partitioning import Partitioning

_DOCUMENTS = 100_000
_QUERIES = "barak obama", "President Obama", "United States", "earthquake", "plane crash", "zzzyx", "no:such"


def _copy(entities: pa.Table, events: pa.Table, number: int) -> tuple[pa.Table, pa.Table]:
    def marked(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
        return pc.binary_join_element_wise(texts, word(number), " ")

    rare = entities.filter(pc.field("documents") == 1)
    names, lists = rare["names"].combine_chunks(), events["participants"].combine_chunks()
    ids = pc.if_else(pc.is_in(lists.flatten(), rare["entity_id"]), marked(lists.flatten()), lists.flatten())
    own = {key: marked(rare[key]) for key in ("entity_id", "name")}
    theirs = {key: marked(events[key]) for key in ("cluster_id", "description")}
    return (
        with_columns(rare, rare.schema, **own, names=pa.ListArray.from_arrays(names.offsets, marked(names.flatten()))),
        with_columns(events, events.schema, **theirs, participants=pa.ListArray.from_arrays(lists.offsets, ids)),
    )


def enlarged(run: Run, folder: Location) -> Run:
    copies = -(-_DOCUMENTS // run.manifest.input.documents)
    size = _DOCUMENTS, copies * run.manifest.mentions
    count = min(Partitioning.of(size, size).stored, copies)
    entities, events, parts = run.entities(), run.read("events", STORED_EVENTS), {"entities": [], "events": []}
    for partition in range(count):
        pairs = [
            _copy(entities, events, each) if each else (entities, events) for each in range(partition, copies, count)
        ]
        for (table, files), rows in zip(parts.items(), zip(*pairs, strict=True), strict=True):
            files.append(part_in(folder / table, str(partition)))
            commit(files[-1], pa.concat_tables(rows), {}, row_group_size=_GROUP_ROWS if table == "events" else None)
    large = Run(folder, replace(run.manifest, parts={})).with_parts(**parts)
    (folder / MANIFEST).write_json(large.manifest.to_json())
    return large


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("scratch", type=Path)
    options = parser.parse_args()
    large = enlarged(Run.open(options.run), Location.of(options.scratch / "large"))
    usages = {query: pairedrl("find", options.scratch / "large", query, memory=True) for query in _QUERIES}
    print(*(f"{sum(map(len, large.tables(table))):,} {table}" for table in ("entities", "events")), sep=", ")
    for query, usage in usages.items():
        print(f"{query}: {usage.seconds:.1f} s, {usage.driver_bytes / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
