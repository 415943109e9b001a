"""`pairedrl add`."""

from typing import Annotated

from typer import Option

from pairedrl.cli import options
from pairedrl.cli.executors import check_place, executor_for


def add(
    run: options.RunPath,
    documents: options.InputPath,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    skip_invalid: options.SkipInvalid = False,
    topics_file: Annotated[str | None, Option(metavar="CSV", help="Rows of doc_id,topic.")] = None,
    model: options.MovedModel = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    address: options.Address = None,
    ray: options.UseRay = None,
    date_column: options.DateColumn = None,
    entities: options.Entities = None,
    replace: Annotated[
        bool, Option("--replace", help="Take new versions of known documents, and bring removed ones back.")
    ] = False,
) -> None:
    """Add documents to a run, with the settings that made it. Its clusters keep their ids."""
    from pairedrl.cli.summaries import describe_added, describe_table
    from pairedrl.cli.terminal import calm_terminal
    from pairedrl.config import ResolveConfig, load_config
    from pairedrl.documents.inputs import open_input
    from pairedrl.pipeline.add import AddJob
    from pairedrl.pipeline.continuing import continuing
    from pairedrl.pipeline.entities_file import read_entities
    from pairedrl.runs.run import Run
    from pairedrl.storage.lease import hold

    reading = options.input_keys(text_column, id_column, skip_invalid, date_column)
    flags = reading | {"model": model, "topics_file": topics_file}
    given = load_config(ResolveConfig, config, assignments or [], flags)
    check_place(address, ray)
    settings, opened_model = continuing(opened := Run.open(run), given)
    input, table = open_input(documents, settings.input), read_entities(entities)
    job = AddJob(opened, settings, opened_model, input, table, replaces=replace)
    with (
        hold(job.work) as lease,
        calm_terminal(job.work) as terminal,
        executor_for(settings.resources, job.is_small, ray, address, terminal) as executor,
    ):
        added = job.run(executor, lease)
    print(*describe_added(added), sep="\n")
    if job.entities:
        print(describe_table(added.run))
