"""`pairedrl resolve`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pairedrl.cli.options import (
    Address,
    Assignments,
    ConfigFile,
    IdColumn,
    SkipInvalid,
    TextColumn,
    UseRay,
    input_flags,
)
from pairedrl.errors import ConfigError
from pairedrl.progress import Progress
from pairedrl.vocabulary import KINDS

if TYPE_CHECKING:
    from pairedrl.pipeline.resolve import ResolveJob
    from pairedrl.stages.executor import Executor


def _threshold_keys(thresholds: list[str]) -> dict[str, str]:
    """A bare number sets every kind; `KIND=T` wins over it."""
    keys: dict[str, str] = {}
    for threshold in sorted(thresholds, key=lambda each: "=" in each):
        kind, _, value = threshold.rpartition("=")
        if kind and kind not in KINDS:
            raise ConfigError(f"--threshold {threshold}: the kind must be event or entity")
        keys |= {f"thresholds.{each}": value for each in KINDS if kind in ("", each)}
    return keys


@contextmanager
def _executor(job: "ResolveJob", ray: bool | None, address: str | None, progress: Progress) -> "Iterator[Executor]":
    from pairedrl.distributed.connection import connect, named_address
    from pairedrl.stages.executor import Executor

    if ray is None:  # Resources describe Ray's actors, so whoever sets one expects Ray.
        ray = bool(named_address(address) or job.config.resources.model_fields_set or not job.is_small)
    if not ray:
        if keys := ", ".join(f"resources.{key}" for key in sorted(job.config.resources.model_fields_set)):
            progress.say(f"warning: only Ray heeds {keys}; with --no-ray the job uses all cores, or the first GPU")
        yield Executor(progress)
        return
    with connect(address) as connection:
        from pairedrl.distributed.executor import RayExecutor

        yield RayExecutor(job.config.resources, progress, private=connection.private)


def resolve(
    documents: Annotated[
        str,
        Argument(
            metavar="INPUT",
            help="A file, folder, quoted glob or URI, or - for a pipe: text, HTML, JSON, CSV, Excel, Parquet, Arrow.",
        ),
    ],
    out: Annotated[str, Option(metavar="RUN", help="The run's folder or URI. The same command resumes.")],
    model: Annotated[
        str | None, Option(metavar="NAME|PATH|URI", help="small, base, lemma or a trained model. Default: small.")
    ] = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    skip_invalid: SkipInvalid = False,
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
    config: ConfigFile = None,
    assignments: Assignments = None,
    address: Address = None,
    ray: UseRay = None,
) -> None:
    """Find which mentions in some documents refer to the same event or entity."""
    from pairedrl.cli.summaries import describe_estimate, describe_run
    from pairedrl.cli.terminal import calm_terminal
    from pairedrl.config import ResolveConfig, load_config
    from pairedrl.documents.inputs import open_input
    from pairedrl.pipeline.resolve import ResolveJob
    from pairedrl.storage import Location
    from pairedrl.storage.lease import hold

    flags = {"model": model, "kind": kind, "topics": topics, "topics_file": topics_file, "candidates": candidates}
    reading = {f"input.{key}": value for key, value in input_flags(text_column, id_column, skip_invalid).items()}
    settings = load_config(ResolveConfig, config, assignments or [], flags | reading | _threshold_keys(threshold or []))
    if address and ray is False:
        raise ConfigError("--address names a Ray cluster, and --no-ray asks for none; give one")
    job = ResolveJob.plan(settings, open_input(documents, settings.input), Location.of(out))
    with (
        hold(job.work) as lease,
        calm_terminal(job.work) as terminal,
        _executor(job, ray, address, terminal) as executor,
    ):
        lines = describe_estimate(job, job.estimate(executor)) if dry_run else describe_run(job.run(executor, lease))
    print(*lines, sep="\n")
