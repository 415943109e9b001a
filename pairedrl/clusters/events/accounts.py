"""Lines up the notes of some events, so that each judgement about them is a few operations on arrays."""

import json
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from pairedrl.clusters.events.groups import Groups, codes_of
from pairedrl.clusters.tables import names_of
from pairedrl.mentions.details import SURE
from pairedrl.mentions.reader.event_score import EventScore
from pairedrl.pairs.events.profiles import NO_DAY, days_of
from pairedrl.storage.tables import looked_up

SCORES_FILE = Path(__file__).with_name("scores.json")
Features = dict[str, np.ndarray]
_MOST_COUNTED = 12
"""The scores have seen no event with many more documents, so those that are not monotone count no further."""
_UNJUDGED = {"statuses": [SURE, 0, 0, 0, 0], "ranks": [20, 30, SURE - 50]}
"""A mention has these chances if its reader gives none, but speech is then minor."""


@cache
def shipped() -> Mapping[str, EventScore]:
    return {name: EventScore.model_validate(each) for name, each in json.loads(SCORES_FILE.read_text()).items()}


class Options(NamedTuple):
    """Lists the values that some events may have, in the order of the events."""

    events: np.ndarray
    values: pa.Array
    features: Features

    def chances(self, judgement: str) -> np.ndarray:
        score = shipped()[judgement]
        return np.asarray(expit(score.logits(score.inputs(self.features))))


def capped(counts: np.ndarray) -> np.ndarray:
    return np.asarray(np.log1p(counts.clip(max=_MOST_COUNTED)))


def days_in(dates: pa.ChunkedArray | pa.Array) -> np.ndarray:
    """Returns [row, 2]: the first and the last day of each date, or NO_DAY."""
    distinct = pc.unique(dates)
    days = np.array(list(map(days_of, distinct.to_pylist())), np.int64).reshape(-1, 2)
    return np.asarray(days[pc.index_in(dates, distinct).to_numpy()])


def matrix_of(lists: pa.Array, width: int) -> np.ndarray:
    """Turns lists of stored chances into a row each, from 0 to 1."""
    return np.asarray(lists.flatten().to_numpy().reshape(-1, width) / SURE)


class Accounts:
    """Has a row for each event mention. They are in order of event, and then of their documents' dates."""

    def __init__(self, members: pa.Table, clusters: pa.ChunkedArray, notes: pa.Table) -> None:
        """Takes the mentions of the events with the ids `clusters`, and the notes of their topics."""
        is_heading = notes["mention_id"].is_null()
        headings, notes = notes.filter(is_heading), notes.filter(pc.invert(is_heading))
        headings = looked_up(members["doc_id"], headings["doc_id"], headings.select(["date", "source"]))
        keys = {"event": pc.index_in(members["cluster_id"], clusters), "written": headings["date"]}
        keys |= {name: members[name] for name in ("doc_id", "start", "end", "mention_id")}
        order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys])
        self.names, self.wordings = names_of(members).take(order), members["text"].take(order)
        self.topics = codes_of(members["topic_id"].take(order))
        self.notes = notes.take(pc.index_in(self.names, names_of(notes))).combine_chunks()
        self.events, self.headings = Groups(keys["event"].take(order).to_numpy()), headings.take(order)
        self.documents, self.written = codes_of(self.notes["doc_id"]), days_in(self.headings["date"])[:, 1]
        self.document_counts = self.events.sum_of_best(np.ones(len(order)), self.documents)
        self.first_day, self.last_day = self.written[self.events.firsts], self.events.max(self.written)
        self.statuses, self.ranks = (
            matrix_of(self.column(name).fill_null(default), len(default)) for name, default in _UNJUDGED.items()
        )
        self.is_speech = self.notes["is_speech"].to_numpy()
        self.ranks[self.is_speech & self.notes["ranks"].is_null().to_numpy()] = 0, 0, 1

    def column(self, name: str) -> pa.Array:
        return self.notes[name].combine_chunks()

    def listed(self, name: str) -> tuple[np.ndarray, pa.StructArray]:
        """Returns the items of a column of lists, after the row of each."""
        lists = self.column(name)
        return pc.list_parent_indices(lists).to_numpy(), lists.flatten()

    @cached_property
    def datings(self) -> pa.Table:
        """Has a row for each date that an account may have, with the `row` of that account."""
        rows, listed = self.listed("dates")
        return pa.Table.from_struct_array(listed).append_column("row", [rows])

    def sizes(self, events: np.ndarray) -> Features:
        """Returns the features that every judgement has."""
        return {
            "mentions": capped(self.events.sizes / 4)[events],
            "documents": capped(self.document_counts)[events],
            "is_single": self.events.sizes[events] == 1,
            "is_undated": self.first_day[events] == NO_DAY,
        }
