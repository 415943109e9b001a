"""Gathers what the page needs for marking: the run's corrections, and how far a mark on a wording reaches."""

from collections import Counter
from typing import Any

import pyarrow as pa

from pairedrl.answers.report.passages import shortened
from pairedrl.clusters.wordings import plain_wording
from pairedrl.runs.corrections import read_corrections
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_of

_COLUMNS = ["kind", "text", "topic_id"]
_Reach = tuple[str, str, str | None]


def applied_marks(run: Run) -> list[dict[str, Any]]:
    """Returns the corrections in force, in the form in which the page stores a pending mark."""
    return [
        {
            "number": each.number,
            "relation": each.relation,
            "scope": each.scope,
            "first": {"id": each.first.name, "text": shortened(each.first.text)},
            "second": each.second and {"id": each.second.name, "text": shortened(each.second.text)},
            "increment": each.increment,
        }
        for each in read_corrections(run)[0]
    ]


def _reach(kind: str, text: str, topic: str) -> _Reach:
    """Names the mentions that one mark on a wording moves: those of the whole run, or of one story for events."""
    return kind, plain_wording(text), topic if kind == "event" else None


def left_out_wordings(run: Run, held: pa.Table) -> list[tuple[int, int]]:
    """Counts the mentions of each wording that the page leaves out. A wording is named by one of the `held` rows."""
    if len(held) == run.manifest.mentions:
        return []
    reaches = [_reach(*row) for row in rows_of(held, *_COLUMNS)]
    rows, in_page, in_run = {reach: row for row, reach in enumerate(reaches)}, Counter(reaches), Counter[_Reach]()
    for part in run.tables("clusters"):
        for *row, count in rows_of(part.group_by(_COLUMNS).aggregate([([], "count_all")]), *_COLUMNS, "count_all"):
            if (reach := _reach(*row)) in rows:
                in_run[reach] += count
    return sorted((rows[reach], count) for reach, count in (in_run - in_page).items())
