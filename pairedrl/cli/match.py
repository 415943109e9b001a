"""`pairedrl match`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pairedrl.cli import options
from pairedrl.cli.messages import plain, warn

if TYPE_CHECKING:
    from pairedrl.runs.run import Run

_WORDINGS = 4


def _labels(run: "Run", table: str, ids: set[str], columns: list[str]) -> dict[str, tuple[str, int]]:
    from pairedrl.storage.stage import read_where
    from pairedrl.storage.tables import rows_of

    found = (read_where(part, columns, **{columns[0]: ids}) for part in run.parts(table))
    return {id: (label, documents) for rows in found for id, label, documents in rows_of(rows, *columns)}


def _lines(run: "Run", rows: list[dict[str, Any]]) -> Iterator[str]:
    """Lists for each document the known entities and events that it mentions."""
    documents = defaultdict[str, defaultdict[str | None, list[dict[str, Any]]]](lambda: defaultdict(list))
    for row in rows:
        documents[row["doc_id"]][row["entity_id"] or row["cluster_id"]].append(row)
    ids = {id for by_id in documents.values() for id in by_id if id}
    labels = _labels(run, "cluster_summary", ids, ["cluster_id", "label", "documents"])
    labels |= _labels(run, "entities", ids, ["entity_id", "name", "documents"])
    for doc_id, by_id in documents.items():
        total, unknown = sum(map(len, by_id.values())), len(by_id.get(None, []))
        yield plain(f"{doc_id}: {total - unknown:,} of {total:,} mentions refer to something known")
        for id in sorted(filter(None, by_id), key=lambda id: (by_id[id][0]["kind"], -len(by_id[id]))):
            wordings = ", ".join(list(dict.fromkeys(row["text"] for row in by_id[id]))[:_WORDINGS])
            known = "{}, in {:,} of its documents".format(*labels[id]) if id in labels else "known"
            yield "  " + plain(f"{by_id[id][0]['kind']} {wordings} -> {id} ({known})")


def match(
    run: options.RunPath,
    documents: options.InputPath,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each mention.")] = False,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    skip_invalid: options.SkipInvalid = False,
    model: options.MovedModel = None,
    assignments: options.Assignments = None,
    date_column: options.DateColumn = None,
) -> None:
    """Show which of a run's entities and events some documents refer to. The run does not change."""
    from pairedrl.config import ResolveConfig, load_config
    from pairedrl.documents.inputs import open_input
    from pairedrl.model.folders.loaded import obeying
    from pairedrl.pipeline.match import Matcher
    from pairedrl.runs.run import Run
    from pairedrl.storage.executor import Executor

    reading = options.input_keys(text_column, id_column, skip_invalid, date_column)
    opened = Run.open(run)
    matcher = Matcher(opened, load_config(ResolveConfig, None, assignments or [], reading | {"model": model}))
    with obeying(matcher.config.resources):
        matches, warnings = matcher.match(open_input(documents, matcher.config.input), Executor())
    warn(warnings)
    rows = matches.to_pylist()
    for line in map(json.dumps, rows) if as_json else _lines(opened, rows) if rows else ["No mention was found."]:
        print(line)
