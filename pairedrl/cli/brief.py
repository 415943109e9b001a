"""`pairedrl brief`."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pairedrl.cli.event_lines import Event, counted, what_and_who, when
from pairedrl.cli.messages import plain
from pairedrl.cli.options import RunPath, Statuses

if TYPE_CHECKING:
    from pairedrl.runs.run import Run

_SOURCES = 4


def _sources(entry: Event) -> str:
    """Names the publishers, or the documents if no publisher is known."""
    articles = entry["sources"]
    names = list(dict.fromkeys(each["source"] for each in articles if each["source"]))
    names = names or [each["doc_id"] for each in articles]
    more = f" and {len(names) - _SOURCES:,} more" if len(names) > _SOURCES else ""
    return f"{counted(len(articles), 'article')}: {', '.join(names[:_SOURCES])}{more}"


def brief_lines(entries: Sequence[Event]) -> Iterator[str]:
    width = len(str(len(entries)))
    for number, entry in enumerate(entries, 1):
        if number > 1:
            yield ""
        yield f"{number:>{width}}. {when(entry)}  {what_and_who(entry)}"
        for line in (entry["sentence"], f"{_sources(entry)} [{entry['cluster_id']}, topic {entry['topic_id']}]"):
            yield f"{'':>{width}}  {plain(line)}"


def _nothing(run: "Run", day: str | None) -> str:
    if day is None:
        return "There is no event to show."
    topics = run.topics()
    dates = sorted(filter(None, topics["first_date"].to_pylist() + topics["last_date"].to_pylist()))
    known = f"The articles are from {dates[0]} to {dates[-1]}." if dates else "The articles have no dates."
    return f"There is no event to show for {day}. {known}"


def brief(
    run: RunPath,
    day: Annotated[str | None, Option(metavar="DATE", help="Only the news of this day, such as 2024-03-05.")] = None,
    topic: Annotated[str | None, Option(metavar="ID", help="Only this story: a topic_id of RUN/topics.")] = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="So many entries. Default: 10.")] = None,
    status: Statuses = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each entry, with its articles.")] = False,
) -> None:
    """Print what mattered in a run, on a day or in a story: each thing once, with its sentence and sources."""
    from pairedrl.answers.brief import choice, entries
    from pairedrl.answers.choosing.statuses import SHOWN
    from pairedrl.runs.run import Run

    opened = Run.open(run)
    found = entries.brief(opened, day, topic, limit or choice.LIMIT, status or SHOWN)
    for line in map(json.dumps, found) if as_json else brief_lines(found) if found else [_nothing(opened, day)]:
        print(line)
