"""`pairedrl remove`."""

from typing import Annotated

from typer import Argument, Option

from pairedrl.cli import options
from pairedrl.cli.executors import check_place, executor_for
from pairedrl.errors import ConfigError


def remove(
    run: options.RunPath,
    documents: Annotated[list[str] | None, Argument(metavar="[DOC_ID]...", help="The doc_id of RUN/articles.")] = None,
    ids: Annotated[
        str | None, Option(metavar="FILE", help="One id on each line, or a CSV file with a column doc_id.")
    ] = None,
    before: Annotated[
        str | None, Option(metavar="DATE", help="Also all that are dated before this day, such as 2024-03-05.")
    ] = None,
    model: options.MovedModel = None,
    address: options.Address = None,
    ray: options.UseRay = None,
) -> None:
    """Take documents out of a run, and erase their words from its files. The ids of what remains stay valid."""
    from pairedrl.answers.brief.entries import iso_day
    from pairedrl.cli.summaries import describe_removed
    from pairedrl.cli.terminal import calm_terminal
    from pairedrl.config import Resources
    from pairedrl.documents.fields import whole_characters
    from pairedrl.pipeline.ids_file import read_ids_file
    from pairedrl.pipeline.remove import RemoveJob
    from pairedrl.runs.run import Run
    from pairedrl.storage.lease import hold

    if not documents and ids is None and before is None:
        raise ConfigError("give a DOC_ID, --ids FILE or --before DATE")
    check_place(address, ray)
    opened, day = Run.open(run), None if before is None else iso_day(before)
    named = dict.fromkeys(whole_characters(documents or []), str(opened.location))
    job = RemoveJob(opened, named if ids is None else named | read_ids_file(ids), day, model)
    job.held(opened)
    with (
        hold(job.work) as lease,
        calm_terminal(job.work) as terminal,
        executor_for(Resources(), job.is_small, ray, address, terminal) as executor,
    ):
        removed = job.run(executor, lease)
    print(*describe_removed(removed), sep="\n")
