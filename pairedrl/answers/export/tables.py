"""Builds the plain tables that `export --what` writes, each in pieces of bounded size."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.rewriting.texts import WITHOUT_READER, resolved_texts
from pairedrl.runs.lookup import entity_names
from pairedrl.runs.run import PUBLIC, Run
from pairedrl.storage.tables import looked_up, table_of
from pairedrl.vocabulary import Kind

What = Literal["mentions", "entities", "events", "topics", "articles", "resolved"]
RESOLVED = pa.schema({"id": pa.string(), "text": pa.string()})
_NAMES = pa.field("participant_names", pa.list_(pa.string()))
_EVENTS_AT_ONCE = 200_000
"""The entities are read once for each batch of this many events."""
_CHARACTERS_AT_ONCE = 8 << 20
_Item = TypeVar("_Item")


def _gathered(items: Iterable[_Item], size_of: Callable[[_Item], int], enough: int) -> Iterator[list[_Item]]:
    held, size = [], 0
    for item in items:
        held.append(item)
        if (size := size + size_of(item)) >= enough:
            yield held
            held, size = [], 0
    if held:
        yield held


@dataclass
class ExportedTable:
    """Yields a table to export in pieces. `rows` and `replaced` count what `pieces` has yielded so far."""

    run: Run
    what: What
    kind: Kind | None = None
    rows: int = field(default=0, init=False)
    replaced: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.what in ("entities", "events", "topics", "articles"):
            self.run.check_answers()

    @property
    def warnings(self) -> list[str]:
        return [WITHOUT_READER] if self.what == "resolved" and not self.run.manifest.reader else []

    @property
    def schema(self) -> pa.Schema:
        if self.what == "resolved":
            return RESOLVED
        stored = PUBLIC["clusters" if self.what == "mentions" else self.what]
        return stored.insert(stored.names.index("participants") + 1, _NAMES) if self.what == "events" else stored

    def _events(self) -> Iterator[pa.Table]:
        for tables in _gathered(self.run.tables("events"), len, _EVENTS_AT_ONCE):
            ids = (events := pa.concat_tables(tables))["participants"].combine_chunks()
            known = entity_names(self.run, ids.values)
            names = pa.ListArray.from_arrays(ids.offsets, looked_up(ids.values, *known.columns).combine_chunks())
            yield events.add_column(self.schema.names.index(_NAMES.name), _NAMES, names)

    def _resolved(self) -> Iterator[pa.Table]:
        for texts in _gathered(resolved_texts(self.run), lambda each: len(each.original), _CHARACTERS_AT_ONCE):
            self.replaced += sum(len(each.replacements) for each in texts)
            yield table_of([(each.id, each.text) for each in texts], RESOLVED)

    def _mentions(self) -> Iterator[pa.Table]:
        for table in self.run.tables("clusters"):
            yield table.filter(pc.field("kind") == self.kind) if self.kind else table

    def pieces(self) -> Iterator[pa.Table]:
        made = {"mentions": self._mentions, "events": self._events, "resolved": self._resolved}.get(self.what)
        for table in made() if made else self.run.tables(self.what):
            self.rows += len(table)
            yield table
