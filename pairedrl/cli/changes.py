"""`pairedrl changes`."""

import json
from typing import Annotated, Any

from typer import Option

from pairedrl.cli.messages import plain, tell
from pairedrl.cli.options import RunPath
from pairedrl.errors import ConfigError

_SHOWN = {"topics": "title", "articles": "title", "entities": "name", "events": "label", "clusters": "text"}


def _line(change: dict[str, Any]) -> str:
    shown = change["row"] and change["row"][_SHOWN[change["table"]]]
    return f"{change['change']:<7} {change['table']:<8} {plain(change['id'])}" + (f" [{plain(shown)}]" if shown else "")


def changes(
    run: RunPath,
    since: Annotated[int | None, Option(metavar="N", help="The increment after which your copy was made.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each: table, id, change, row.")] = False,
    latest: Annotated[bool, Option("--latest", help="Print only the number of the run's last increment.")] = False,
) -> None:
    """Print the rows that were added, changed or deleted since an increment, to keep a database in step."""
    from pairedrl.runs.changes import changes_since
    from pairedrl.runs.run import Run

    if latest == (since is not None):
        raise ConfigError("give either --since N or --latest")
    opened = Run.open(run)
    if since is None:
        print(opened.increment)
        return
    for line in map(json.dumps if as_json else _line, changes_since(opened, since)):
        print(line)
    tell("note", f"these are the changes up to increment {opened.increment}")
