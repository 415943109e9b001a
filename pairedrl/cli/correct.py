"""`pairedrl correct`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pairedrl.cli.executors import check_place, executor_for
from pairedrl.cli.messages import plain
from pairedrl.cli.options import Address, Entities, MovedModel, RunPath, UseRay
from pairedrl.errors import ConfigError

if TYPE_CHECKING:
    from pairedrl.runs.known_entities import KnownTable
    from pairedrl.storage.executor import Executor


@contextmanager
def _executor(run: str, table: "KnownTable", ray: bool | None, address: str | None) -> "Iterator[Executor]":
    """Starts the executor for a table. A new one touches every partition, so for a large run it is applied on Ray."""
    from pairedrl.cli.terminal import calm_terminal
    from pairedrl.config import Resources
    from pairedrl.pipeline.resolve import SMALL_JOB_DOCUMENTS
    from pairedrl.runs.run import Run

    opened = Run.open(run)
    is_small = opened.manifest.input.documents <= SMALL_JOB_DOCUMENTS or not table.differs_from(opened)
    with (
        calm_terminal(opened.location / "work") as terminal,
        executor_for(Resources(), is_small, ray, address, terminal) as executor,
    ):
        yield executor


def _list(run: str) -> None:
    from pairedrl.runs.corrections import read_corrections
    from pairedrl.runs.run import Run

    corrections, _ = read_corrections(Run.open(run))
    for each in corrections:
        first = f"{each.first_name} [{each.first.text}]"
        if each.scope == "wording":
            first = each.first_name if each.first.text else "a wording of removed documents"
        second = f" and {each.second.name} [{each.second.text}]" if each.second else ""
        print(plain(f"{each.number}. {each.relation}: {first}{second}"))
    if not corrections:
        print("The run has no corrections.")


def correct(
    run: RunPath,
    file: Annotated[
        str | None,
        Argument(
            metavar="[FILE]",
            help="CSV of first,second,relation: DOC:MENTION twice, then same, different, belongs or leaves.",
        ),
    ] = None,
    take_back: Annotated[
        list[int] | None, Option(metavar="NUMBER", help="Take back the correction with this number; may be repeated.")
    ] = None,
    as_list: Annotated[bool, Option("--list", help="Print the corrections in force, with their numbers.")] = False,
    model: MovedModel = None,
    entities: Entities = None,
    address: Address = None,
    ray: UseRay = None,
) -> None:
    """Say which mentions are the same or where one belongs, or give a table of entities. That holds from then on."""
    from pairedrl.cli.summaries import describe_table
    from pairedrl.pipeline import correct as correcting
    from pairedrl.pipeline.corrections_file import read_corrections_file
    from pairedrl.pipeline.entities_file import read_entities
    from pairedrl.storage import Location
    from pairedrl.storage.executor import Executor

    if not (file or take_back or as_list or entities):
        raise ConfigError("give a FILE of corrections, --take-back NUMBER, --entities FILE or --list")
    check_place(address, ray)
    if file or take_back or entities:
        rows, table = read_corrections_file(file) if file else [], read_entities(entities)
        with _executor(run, table, ray, address) if table else nullcontext(Executor()) as executor:
            done = correcting.correct(Location.of(run), rows, take_back or [], executor, model, table)
        print(f"Run: {done.run.location}")
        if file:
            print(f"  new corrections: {len(done.given):,} of {len(rows):,} rows")
        if take_back or done.withdrawn:
            print(f"  taken back: {len(done.withdrawn):,}")
        changed = f"mentions changed: {done.changed:,}; " if file or take_back else ""
        print(f"  {changed}ids retired: {done.retired:,}")
        if table:
            print(describe_table(done.run))
    if as_list:
        _list(run)
