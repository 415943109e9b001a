"""Reads chosen rows of a run's entities and events, a few parts at a time, and gives events their public form."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.counts import ENTITIES
from pairedrl.clusters.tables import EVENTS, STORED_EVENTS
from pairedrl.runs.lookup import Row, entity_names
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.stage import in_threads, read_rows
from pairedrl.storage.tables import concatenated, rows_of, with_columns

SCHEMAS = {"entities": ENTITIES, "events": STORED_EVENTS}


def chosen_rows(run: Run, table: str, columns: Sequence[str], choose: Callable[[pa.Table], Any]) -> pa.Table:
    """Reads the rows that `choose` picks from these columns of each part. The other columns are read only then."""
    chosen_by = pa.schema(map(SCHEMAS[table].field, columns))

    def read(part: Location) -> pa.Table:
        return read_rows(part, np.asarray(choose(with_columns(part.read_table(list(columns)), chosen_by))))

    return concatenated(SCHEMAS[table], in_threads(read, run.parts(table)))


def participant_names(run: Run, events: Iterable[pa.Table]) -> dict[str, str]:
    ids = pa.array({id for rows in events for id in pc.list_flatten(rows["participants"]).to_pylist()}, pa.string())
    return dict(rows_of(entity_names(run, ids), "entity_id", "name")) if len(ids) else {}


def described(events: pa.Table, names: dict[str, str], *more: str) -> list[Row]:
    """Returns the events with their public columns, any `more`, and the names of their participants."""
    return [
        {"kind": "event"} | row | {"participant_names": [names[id] for id in row["participants"]]}
        for row in events.select([*EVENTS.names, *more]).to_pylist()
    ]
