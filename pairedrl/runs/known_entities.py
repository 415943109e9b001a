"""Keeps the user's table of entities in a run, and tells which of the run's entities are in it."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from pairedrl.clusters.entities.known import KNOWN_GROUP
from pairedrl.runs.lookup import parts_with
from pairedrl.runs.manifest import KnownRecord
from pairedrl.runs.run import Run
from pairedrl.storage.stage import commit, part_in, read_receipt, read_where
from pairedrl.storage.tables import rows_of


class KnownTable(NamedTuple):
    """Holds a table that has been checked. One without rows removes the run's."""

    record: KnownRecord
    keyed: pa.Table
    notes: list[str]

    def differs_from(self, run: Run) -> bool:
        return self.record.fingerprint != run.manifest.known_entities.fingerprint


def _with_record(run: Run, record: KnownRecord) -> Run:
    places = list(dict.fromkeys([*run.manifest.input.places, *filter(None, [record.place])]))
    return run.with_fields(known_entities=record, input=replace(run.manifest.input, places=places))


def with_table(run: Run, table: KnownTable) -> Run:
    """Stores a table as the run's. It changes none of the run's entities."""
    parts = [part_in(run.location / "current/known_entities", table.record.fingerprint)] if table.record.rows else []
    if parts and read_receipt(parts[0]) is None:
        commit(parts[0], table.keyed, {}, row_group_size=KNOWN_GROUP, use_dictionary=False, write_statistics=["key"])
    run = _with_record(run, table.record)
    return run.with_parts(known_entities=parts) if parts or run.count("known_entities") else run


def with_table_of(run: Run, earlier: Run | None) -> Run:
    """Gives a fresh run the table of the one that it replaces."""
    if not (earlier and earlier.count("known_entities")):
        return run
    return _with_record(run, earlier.manifest.known_entities).with_parts(known_entities=earlier.parts("known_entities"))


def known_ids(run: Run, entities: Collection[str]) -> dict[str, str]:
    """Returns the `known_id` of those of these entities that have one."""
    parts = parts_with(run, "entities", entities) if run.count("known_entities") and run.count("entities") else []
    found = (read_where(part, ["entity_id", "known_id"], entity_id=entities).drop_null() for part in parts)
    return {entity: id for rows in found for entity, id in rows_of(rows, "entity_id", "known_id")}


def count_found(run: Run) -> int:
    """Counts the rows of the run's table that have an entity."""
    return sum(len(part.read_table(["known_id"]).drop_null()) for part in run.parts("entities"))
