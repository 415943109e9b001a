"""`pairedrl export`."""

from enum import StrEnum
from typing import Annotated

import typer

from pairedrl.cli.messages import warn
from pairedrl.cli.options import OneKind, Overwrite, RunPath


class What(StrEnum):
    mentions = "mentions"
    entities = "entities"
    events = "events"
    topics = "topics"
    articles = "articles"
    resolved = "resolved"


def export(
    run: RunPath,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Ends in .jsonl, .csv or .parquet; for mentions also .conll or .tbf.")
    ],
    what: Annotated[
        What, typer.Option(help="A row for each of these. Resolved text has names in the place of pronouns.")
    ] = What.mentions,
    kind: Annotated[
        OneKind | None, typer.Option(help="Only the mentions of this kind. CoNLL and .tbf hold just one.")
    ] = None,
    long_meta: Annotated[
        bool, typer.Option("--long-meta", help="For a CSV of mentions: repeat the documents' long values in every row.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a run's mentions, entities, events, topics, articles or resolved text to one file."""
    from pairedrl.answers.export.files import export_run

    result = export_run(
        run, file, kind.value if kind else None, what=what.value, overwrite=overwrite, long_meta=long_meta
    )
    warn(result.warnings)
    written = {
        What.mentions: f"{result.mentions:,} mentions in {result.clusters:,} clusters, from",
        What.resolved: f"{result.replaced:,} pronouns replaced by names, in",
    }.get(what, f"{result.rows:,} {what}, from")
    print(f"{file}: {written} {result.documents:,} documents")
