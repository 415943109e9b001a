"""`pairedrl report`."""

from typing import Annotated

from typer import Option

from pairedrl.cli.messages import warn
from pairedrl.cli.options import Overwrite, RunPath


def report(
    run: RunPath,
    gold: Annotated[str | None, Option(metavar="FILE", help="Documents with true clusters; adds the mistakes.")] = None,
    clusters: Annotated[int | None, Option(metavar="N", min=1, help="Hold only the top N clusters.")] = None,
    model: Annotated[str | None, Option(metavar="PATH|URI", help="Where the run's model is, if it has moved.")] = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Default: RUN/report.html.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run's stories, people and timeline as one HTML page to read and search."""
    from pairedrl.answers.report.content import Content
    from pairedrl.answers.report.page import PageFile
    from pairedrl.runs.run import REPORT, Run
    from pairedrl.storage import Location

    opened = Run.open(run)
    target = Location.of(out) if out else opened.location / REPORT
    page = PageFile.of(opened, target, overwrite, gold, model)
    content = Content(opened, clusters, gold, model)
    warn(page.write(content.data, opened.location.name) + content.warnings + content.notes)
    print(f"{target}: {content.shown_clusters:,} of {content.total_clusters:,} clusters")
