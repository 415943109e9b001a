"""Makes an entity's timeline from the events that it takes part in."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.choosing.spreading import spread
from pairedrl.clusters.tables import EVENT_RANK
from pairedrl.text.english.stop_words import DOCUMENT_STOP_WORDS

ROWS = 20
COLUMNS = ("sentence", "role", "in_timeline")
"""An entity's events have these beside the columns of all events."""
_FEWEST_ROWS, _FEW_EVENTS = 5, 12
_LEAST_WORTH = 0.42
"""A row needs this worth, unless its entity has few events. Those fill a timeline up to the fewest rows."""
_WEIGHED = 25 * ROWS
"""Only so many of the most important events are weighed."""
_STORY_DISCOUNT = 0.9
_BY_ORDER = np.array([1, 0.9, 0.45])
"""An event is worth this share of its importance if the entity is its first participant, its second or a later one."""
_REACH = 0.1
"""Importance is within a story, so across stories the number of documents counts again, to this power."""
_OF_UNNAMED, _OF_SPEECH = 0.75, 0.85
"""It is worth this share if its sentence lacks the entity's name, and if it is speech."""


def events_with(events: pa.Table, entity: str) -> pa.Table:
    """Returns those of the stored events that have this participant, with its `role`, `weight` and `sentence`.

    The sentence shows the entity taking part. `weight` is lower for a later or a doubtful participant.
    """
    lists = events["participants"].combine_chunks()
    places = np.flatnonzero(pc.equal(lists.flatten(), entity).to_numpy(zero_copy_only=False))
    owners = pc.list_parent_indices(lists).to_numpy()
    rows, order = events.take(owners[places]), places - owners.searchsorted(owners[places])

    def its(column: str) -> pa.Array:
        values = rows[column].combine_chunks()
        sizes = pc.list_value_length(values).fill_null(0).to_numpy()
        return values.flatten().take(pa.array(sizes.cumsum() - sizes + order, mask=sizes == 0))

    evidence = its("evidence")
    sentences = pc.coalesce(pc.struct_field(evidence, "sentence"), rows["description"])
    weights = _BY_ORDER.take(order, mode="clip") * np.sqrt(
        pc.struct_field(evidence, "sureness").fill_null(1).to_numpy()
    )
    return (
        rows.append_column("role", its("roles")).append_column("sentence", sentences).append_column("weight", [weights])
    )


def _is_named_in(sentences: pa.ChunkedArray, name: str) -> np.ndarray:
    words = set(re.findall(r"\w\w+", name.lower())) - DOCUMENT_STOP_WORDS
    return np.array([not words.isdisjoint(re.findall(r"\w+", each.lower())) for each in sentences.to_pylist()], bool)


def _worth(rows: pa.Table, entity: Mapping[str, Any]) -> np.ndarray:
    """Rates each event as a row about the entity. Events without an importance all have the highest."""
    worth = rows["importance"].fill_null(1).to_numpy() * rows["weight"].to_numpy()
    worth = worth * rows["documents"].to_numpy() ** _REACH
    worth = worth * np.where(_is_named_in(rows["sentence"], " ".join(entity["names"][:3])), 1, _OF_UNNAMED)
    return np.asarray(worth * np.where(rows["is_speech"].to_numpy(), _OF_SPEECH, 1))


def _in_time(rows: pa.Table) -> pa.Array:
    """Orders the dated events by their dates, and then the others by their first reports."""
    is_only_reported = pc.and_(pc.equal(rows["date_source"], "document"), rows["first_reported"].is_null())
    keys = pa.table(
        {"is_undated": is_only_reported.fill_null(True), "day": pc.coalesce(rows["date"], rows["first_reported"])}
    )
    return pc.sort_indices(keys, [(name, "ascending") for name in keys.schema.names])


def timeline_of(its_events: pa.Table, entity: Mapping[str, Any]) -> pa.Table:
    """Puts the result of `events_with` in order of time, and marks the rows worth showing as `in_timeline`."""
    rows = its_events.sort_by(EVENT_RANK)
    worth = _worth(weighed := rows.slice(0, _WEIGHED), entity)
    picked = spread(weighed, worth, _FEWEST_ROWS if len(rows) <= _FEW_EVENTS else 1, _STORY_DISCOUNT)
    if len(more := spread(weighed, worth * (worth >= _LEAST_WORTH), ROWS, _STORY_DISCOUNT)) >= len(picked):
        picked = more
    rows = rows.append_column("in_timeline", pa.array(np.isin(np.arange(len(rows)), picked)))
    return rows.take(_in_time(rows))
