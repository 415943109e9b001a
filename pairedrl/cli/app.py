"""The `pairedrl` command: gathers the subcommands and turns our errors into one line."""

import io
import sys
from contextlib import redirect_stdout

import typer

from pairedrl.cli import (
    add,
    allennlp,
    brief,
    changes,
    compact,
    corpora,
    correct,
    demo,
    evaluate,
    events,
    explain,
    export,
    find,
    match,
    mentions,
    models,
    names,
    reader,
    remove,
    report,
    resolve,
    roles,
    sheets,
    train,
    tune,
)
from pairedrl.cli.messages import PrintedAsText, tell
from pairedrl.cli.signals import stoppable
from pairedrl.errors import PairedRLError
from pairedrl.processes import spare_full_collections, suit_busy_threads

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _about() -> None:
    """Find which mentions of events and entities refer to the same thing, within and across documents."""


for command in (
    demo.demo,
    corpora.download,
    corpora.convert,
    sheets.make_sheets,
    sheets.import_sheets,
    sheets.convert_sheets,
    train.train,
    tune.tune,
    resolve.resolve,
    add.add,
    remove.remove,
    changes.changes,
    brief.brief,
    find.find,
    match.match,
    correct.correct,
    compact.compact,
    evaluate.evaluate,
    explain.explain,
    report.report,
    export.export,
    models.pack,
    reader.train_reader,
    reader.tune_reader,
    names.train_names,
    names.label_names,
    events.train_events,
    events.train_details,
    events.fit_score,
    mentions.train_mentions,
    mentions.evaluate_mentions,
    roles.train_roles,
    roles.evaluate_roles,
    allennlp.setup_allennlp,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    spare_full_collections()
    suit_busy_threads()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' text must print in any locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with stoppable(), redirect_stdout(PrintedAsText(sys.stdout)):
            app(arguments, prog_name="pairedrl")
    except PairedRLError as error:
        tell("error", error)
        sys.exit(1)
