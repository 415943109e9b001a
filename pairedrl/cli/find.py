"""`pairedrl find`."""

import json
from collections.abc import Iterator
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
    return plain(f"{entity['name']} ({entity['type']}{also})  [{counts}, {entity['entity_id']}]")


def found_lines(found: list[dict[str, Any]]) -> Iterator[str]:
    """The best entity with its timeline, the other entities, and the events."""
    entities, events = ([each for each in found if each["kind"] == kind] for kind in ("entity", "event"))
    printed = events + (entities[0]["events"] if entities else [])
    blocks = []
    for best in entities[:1]:
        blocks.append([_entity_line(best), *(line for event in best["events"] for line in event_lines(event))])
        if more := best["event_count"] - len(best["events"]):
            blocks[0].append(f"  and {more:,} more, which --all prints")
    if entities[1:]:
        blocks.append(
            ["Other entities (give an id to see its events):", *(f"  {_entity_line(e)}" for e in entities[1:])]
        )
    if events:
        blocks.append(["Events:", *(line for event in events for line in event_lines(event))])
    if any(event["date_source"] == "document" for event in printed):
        blocks.append(["~ marks the date of the earliest document, where the text gives none."])
    yield from "\n\n".join(map("\n".join, blocks)).splitlines()


def find(
    run: RunPath,
    query: Annotated[str, Argument(metavar="QUERY", help="A name, an event's word, or an id.")],
    as_json: Annotated[
        bool, Option("--json", help="Print a line of JSON for each entity, with all its events, and for each event.")
    ] = False,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="So many entities and events. Default: 5.")] = None,
    every_event: Annotated[
        bool, Option("--all", help=f"Print all events of the entity, not only {_EVENTS_PRINTED}.")
    ] = False,
) -> None:
    """Find entities and events by name or id, and print an entity's events in order of date."""
    from pairedrl.runs import Run, finding

    most = None if as_json or every_event else _EVENTS_PRINTED
    found = finding.find(Run.open(run), query, limit or finding.LIMIT, most)
    for line in map(json.dumps, found) if as_json else found_lines(found) if found else [f"Nothing fits {query!r}."]:
        print(line)
