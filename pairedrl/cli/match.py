"""`pairedrl match`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pairedrl.cli.messages import plain, warn
from pairedrl.cli.options import (
    Assignments,
    DateColumn,
    IdColumn,
    InputPath,
    MovedModel,
    RunPath,
    SkipInvalid,
    TextColumn,
    input_keys,
)

if TYPE_CHECKING:
    from pairedrl.runs.run import Run

_WORDINGS = 4


def _labels(run: "Run", table: str, ids: set[str], columns: list[str]) -> dict[str, tuple[str, int]]:
    from pairedrl.storage.stage import read_where
    from pairedrl.storage.tables import rows_of

    found = (read_where(part, columns, **{columns[0]: ids}) for part in run.parts(table))
    return {id: (label, documents) for rows in found for id, label, documents in rows_of(rows, *columns)}


def _lines(run: "Run", rows: list[dict[str, Any]]) -> Iterator[str]:
    """For each document, the known entities and events that it mentions."""
    documents = defaultdict[str, defaultdict[str | None, list[dict[str, Any]]]](lambda: defaultdict(list))
    for row in rows:
        documents[row["doc_id"]][row["entity_id"] or row["cluster_id"]].append(row)
    ids = {id for own in documents.values() for id in own if id}
    labels = _labels(run, "cluster_summary", ids, ["cluster_id", "label", "documents"])
    labels |= _labels(run, "entities", ids, ["entity_id", "name", "documents"])
    for doc_id, own in documents.items():
        total, unknown = sum(map(len, own.values())), len(own.get(None, []))
        yield plain(f"{doc_id}: {total - unknown:,} of {total:,} mentions refer to something known")
        for id in sorted(filter(None, own), key=lambda id: (own[id][0]["kind"], -len(own[id]))):
            wordings = ", ".join(list(dict.fromkeys(row["text"] for row in own[id]))[:_WORDINGS])
            known = "{}, in {:,} of its documents".format(*labels[id]) if id in labels else "known"
            yield "  " + plain(f"{own[id][0]['kind']} {wordings} -> {id} ({known})")


def match(
    run: RunPath,
    documents: InputPath,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each mention.")] = False,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    skip_invalid: SkipInvalid = False,
    model: MovedModel = None,
    assignments: Assignments = None,
    date_column: DateColumn = None,
) -> None:
    """Show which of a run's entities and events some documents refer to. The run does not change."""
    from pairedrl.config import ResolveConfig, load_config
    from pairedrl.documents.inputs import open_input
    from pairedrl.model.folders.loaded import obeying
    from pairedrl.pipeline.match import Matcher
    from pairedrl.runs.run import Run
    from pairedrl.storage.executor import Executor

    reading = input_keys(text_column, id_column, skip_invalid, date_column)
    matcher = Matcher(
        opened := Run.open(run), load_config(ResolveConfig, None, assignments or [], reading | {"model": model})
    )
    with obeying(matcher.config.resources):
        matches, warnings = matcher.match(open_input(documents, matcher.config.input), Executor())
    warn(warnings)
    rows = matches.to_pylist()
    for line in map(json.dumps, rows) if as_json else _lines(opened, rows) if rows else ["No mention was found."]:
        print(line)
