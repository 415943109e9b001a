"""`pairedrl find`."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

from typer import Argument, Option

from pairedrl.cli.messages import plain
from pairedrl.cli.options import RunPath

_EVENTS_PRINTED = 20
_OTHER_NAMES = 4


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def event_lines(event: dict[str, Any]) -> Iterator[str]:
    """A tilde marks a date that is only the day of the first report."""
    date = "~" * (event["date_source"] == "document") + (event["date"] or "undated")
    what = event["label"] + " (speech)" * event["is_speech"]
    details = filter(None, [", ".join(event["participant_names"]), event["place"] and f"at {event['place']}"])
    facts = f"{_counted(event['documents'], 'document')}, {event['cluster_id']}"
    yield f"  {date:<11}  " + plain(f"{' | '.join([what, *details])}  [{facts}]")
    yield f"  {'':<11}    {plain(event['description'])}"


def _entity_line(entity: dict[str, Any]) -> str:
    counts = f"{_counted(entity['documents'], 'document')}, {_counted(entity['event_count'], 'event')}"
    also = "; also " + ", ".join(others) if (others := entity["names"][1 : 1 + _OTHER_NAMES]) else ""
    unnamed = ", without a name" if entity["is_named"] is False else ""
    known = "" if entity["known_id"] is None else f", known id {entity['known_id']}"
    return plain(f"{entity['name']} ({entity['type']}{unnamed}{also})  [{counts}, {entity['entity_id']}{known}]")


def found_lines(found: list[dict[str, Any]]) -> list[str]:
    """If an entity fits best, its timeline comes first."""
    best, blocks = found[0], []
    entities = [each for each in found[1:] if each["kind"] == "entity"]
    events = [each for each in found if each["kind"] == "event"]
    if best["kind"] == "entity":
        blocks.append([_entity_line(best), *chain.from_iterable(map(event_lines, best["events"]))])
        if more := best["event_count"] - len(best["events"]):
            blocks[0].append(f"  and {more:,} more, which --all prints")
    if events:
        blocks.append(["Events:", *chain.from_iterable(map(event_lines, events))])
    if entities:
        blocks.append(["Also these entities; give an id for its events:", *(f"  {_entity_line(e)}" for e in entities)])
    if any(event["date_source"] == "document" for event in events + best.get("events", [])):
        blocks.append(["~ marks the date of the earliest document, where the text gives none."])
    return [line for block in blocks for line in ("", *block)][1:]


def find(
    run: RunPath,
    query: Annotated[
        str, Argument(metavar="QUERY", help="A name, an event's word, an id, or an id of your own table.")
    ],
    as_json: Annotated[
        bool, Option("--json", help="Print a line of JSON for each entity, with all its events, and for each event.")
    ] = False,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="So many entities and events. Default: 5.")] = None,
    every_event: Annotated[
        bool, Option("--all", help=f"Print all events of the entity, not only {_EVENTS_PRINTED}.")
    ] = False,
) -> None:
    """Find entities and events by name or id, and print an entity's events in order of date."""
    from pairedrl.answers import finding
    from pairedrl.runs.run import Run

    most = None if as_json or every_event else _EVENTS_PRINTED
    found = finding.find(Run.open(run), query, limit or finding.LIMIT, most)
    for line in map(json.dumps, found) if as_json else found_lines(found) if found else [f"Nothing fits {query!r}."]:
        print(line)
