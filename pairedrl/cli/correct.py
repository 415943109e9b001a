"""`pairedrl correct`."""

from typing import Annotated

from typer import Argument, Option

from pairedrl.cli.messages import plain
from pairedrl.cli.options import MovedModel, RunPath
from pairedrl.errors import ConfigError


def _list(run: str) -> None:
    from pairedrl.runs.corrections import read_corrections
    from pairedrl.runs.run import Run

    corrections, _ = read_corrections(Run.open(run))
    for each in corrections:
        mentions = " and ".join(f"{place.name} [{place.text}]" for place in (each.first, each.second))
        print(plain(f"{each.number}. {each.relation}: {mentions}"))
    if not corrections:
        print("The run has no corrections.")


def correct(
    run: RunPath,
    file: Annotated[
        str | None,
        Argument(metavar="[FILE]", help="CSV of first,second,relation: DOC:MENTION twice, then same or different."),
    ] = None,
    take_back: Annotated[
        list[int] | None, Option(metavar="NUMBER", help="Take back the correction with this number; may be repeated.")
    ] = None,
    as_list: Annotated[bool, Option("--list", help="Print the corrections in force, with their numbers.")] = False,
    model: MovedModel = None,
) -> None:
    """Say that two mentions are the same, or are not. That holds through every later change to the run."""
    from pairedrl.pipeline import correct as correcting
    from pairedrl.pipeline.corrections_file import read_corrections_file
    from pairedrl.storage import Location
    from pairedrl.storage.executor import Executor

    if not (file or take_back or as_list):
        raise ConfigError("give a FILE of corrections, --take-back NUMBER or --list")
    if file or take_back:
        rows = read_corrections_file(file) if file else []
        done = correcting.correct(Location.of(run), rows, take_back or [], Executor(), model)
        print(f"Run: {done.run.location}")
        if file:
            print(f"  new corrections: {len(done.given):,} of {len(rows):,} rows")
        if take_back:
            print(f"  taken back: {len(done.withdrawn):,}")
        print(f"  mentions changed: {done.changed:,}; ids retired: {done.retired:,}")
        for topic, host in done.joined.items():
            print(f"  the topic {topic!r} has joined {host!r}, since they share an event")
    if as_list:
        _list(run)
