"""`pairedrl find`."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from typer import Argument, Option

from pairedrl.answers.choosing.dating import dates_of
from pairedrl.cli.event_lines import Event, counted, what_and_who, when
from pairedrl.cli.messages import plain
from pairedrl.cli.options import RunPath, Statuses

_OTHER_NAMES = 4


def _event_lines(events: Sequence[Event]) -> Iterator[str]:
    width = max((len(when(event)) for event in events), default=0)
    for event in events:
        facts = plain(f"{counted(event['documents'], 'document')}, {event['cluster_id']}")
        yield f"  {when(event):<{width}}  {what_and_who(event)} [{facts}]"
        yield f"  {'':<{width}}    {plain(event.get('sentence') or event['description'])}"


def _entity_line(entity: dict[str, Any]) -> str:
    counts = f"{counted(entity['documents'], 'document')}, {counted(entity['event_count'], 'event')}"
    also = "; also " + ", ".join(others) if (others := entity["names"][1 : 1 + _OTHER_NAMES]) else ""
    unnamed = ", without a name" if entity["is_named"] is False else ""
    known = "" if entity["known_id"] is None else f", known id {entity['known_id']}"
    return plain(f"{entity['name']} ({entity['type']}{unnamed}{also})  [{counts}, {entity['entity_id']}{known}]")


def _timeline_blocks(entity: dict[str, Any]) -> list[list[str]]:
    """Returns the entity with its dated events, its other events, and a count of those that are not printed."""
    events = entity["events"]
    blocks = [[_entity_line(entity), *_event_lines([each for each in events if dates_of(each)[0]])]]
    if undated := [each for each in events if not dates_of(each)[0]]:
        blocks.append(["Without a date:", *_event_lines(undated)])
    counts = {
        "lesser or repeated": entity["event_count"] - len(events),
        "of another status": entity["other_event_count"],
    }
    if left_out := " and ".join(f"{count:,} {sort}" for sort, count in counts.items() if count):
        blocks.append([f"Events left out: {left_out}. --all prints them."])
    return blocks


def found_lines(found: list[dict[str, Any]]) -> list[str]:
    """If an entity fits best, its timeline comes first."""
    blocks = _timeline_blocks(found[0]) if found[0]["kind"] == "entity" else []
    if events := [each for each in found if each["kind"] == "event"]:
        blocks.append(["Events:", *_event_lines(events)])
    if entities := [each for each in found[1:] if each["kind"] == "entity"]:
        blocks.append(["Also these entities; give an id for its events:", *(f"  {_entity_line(e)}" for e in entities)])
    return [line for block in blocks for line in ("", *block)][1:]


def find(
    run: RunPath,
    query: Annotated[
        str, Argument(metavar="QUERY", help="A name, an event's word, an id, or an id of your own table.")
    ],
    as_json: Annotated[
        bool, Option("--json", help="Print a line of JSON for each entity, with its events, and for each event.")
    ] = False,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="So many entities and events. Default: 5.")] = None,
    status: Statuses = None,
    every_event: Annotated[
        bool, Option("--all", help="Print all events of the entity, of any status unless --status is given.")
    ] = False,
) -> None:
    """Find entities and events by name or id, and print an entity's main events in order of date."""
    from pairedrl.answers import finding
    from pairedrl.answers.choosing.statuses import SHOWN
    from pairedrl.runs.run import Run

    opened, statuses = Run.open(run), status or ("all" if every_event else SHOWN)
    found = finding.find(opened, query, limit or finding.LIMIT, statuses, whole=as_json or every_event)
    if as_json or found:
        for line in map(json.dumps, found) if as_json else found_lines(found):
            print(line)
    elif finding.fits_any_event(opened, query):
        print(f"Only events of another status fit {query!r}. --status all prints them.")
    else:
        print(f"Nothing fits {query!r}.")
