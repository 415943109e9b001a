"""`pairedrl resolve`."""

from typing import Annotated

from typer import Option

from pairedrl.cli import options
from pairedrl.cli.executors import check_place, executor_for
from pairedrl.errors import ConfigError
from pairedrl.vocabulary import KINDS


def _threshold_keys(thresholds: list[str]) -> dict[str, str]:
    """A bare number sets every kind; `KIND=T` wins over it."""
    keys: dict[str, str] = {}
    for threshold in sorted(thresholds, key=lambda each: "=" in each):
        kind, _, value = threshold.rpartition("=")
        if kind and kind not in KINDS:
            raise ConfigError(f"--threshold {threshold}: the kind must be event or entity")
        keys |= {f"thresholds.{each}": value for each in KINDS if kind in ("", each)}
    return keys


def resolve(
    documents: options.InputPath,
    out: Annotated[str, Option(metavar="RUN", help="The run's folder or URI. The same command resumes.")],
    model: Annotated[
        str | None, Option(metavar="NAME|PATH|URI", help="small, base, lemma or a trained model. Default: small.")
    ] = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    skip_invalid: options.SkipInvalid = False,
    kind: Annotated[
        str | None, Option(metavar="event|entity|both", help="Default: all that input and model have.")
    ] = None,
    topics: Annotated[str | None, Option(metavar="auto|given|predict|document|none", help="Default: auto.")] = None,
    topics_file: Annotated[str | None, Option(metavar="CSV", help="Rows of doc_id,topic.")] = None,
    candidates: Annotated[
        str | None,
        Option(metavar="auto|doubtful|all|nearest", help="The pairs for the paired encoder. Default: the model's way."),
    ] = None,
    threshold: Annotated[list[str] | None, Option(metavar="[KIND=]T", help="Default: the model's own.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print what the job would cost, and stop.")] = False,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    address: options.Address = None,
    ray: options.UseRay = None,
    date_column: options.DateColumn = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Drop the run's documents that the input lacks, or has with another text.")
    ] = False,
    entities: options.Entities = None,
) -> None:
    """Find which mentions in some documents refer to the same event or entity."""
    from pairedrl.cli.summaries import describe_estimate, describe_run
    from pairedrl.cli.terminal import calm_terminal
    from pairedrl.config import ResolveConfig, load_config
    from pairedrl.documents.inputs import open_input
    from pairedrl.pipeline.entities_file import read_entities
    from pairedrl.pipeline.rerun import with_input_settings
    from pairedrl.pipeline.resolve import ResolveJob
    from pairedrl.storage import Location
    from pairedrl.storage.lease import hold

    flags = {"model": model, "kind": kind, "topics": topics, "topics_file": topics_file, "candidates": candidates}
    reading = options.input_keys(text_column, id_column, skip_invalid, date_column)
    settings = load_config(ResolveConfig, config, assignments or [], flags | reading | _threshold_keys(threshold or []))
    check_place(address, ray)
    settings = with_input_settings(settings, folder := Location.of(out), documents, overwrite=overwrite)
    table, input = read_entities(entities), open_input(documents, settings.input)
    job = ResolveJob.plan(settings, input, folder, overwrite=overwrite, dry_run=dry_run, entities=table)
    with (
        hold(job.work) as lease,
        calm_terminal(job.work) as terminal,
        executor_for(settings.resources, job.is_small, ray, address, terminal) as executor,
    ):
        lines = describe_estimate(job, job.estimate(executor)) if dry_run else describe_run(job.run(executor, lease))
    print(*lines, sep="\n")
