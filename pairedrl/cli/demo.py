"""`pairedrl demo`."""

from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pairedrl.cli.brief import brief_lines
from pairedrl.cli.event_lines import what, when
from pairedrl.cli.find import found_lines
from pairedrl.cli.options import Address, Assignments, Overwrite, UseRay
from pairedrl.cli.report import report
from pairedrl.cli.resolve import resolve

if TYPE_CHECKING:
    from pairedrl.runs.run import Run

_CONTEXT = 36
_PEOPLE = 3
_ENTRIES = 5


def _print_stories(run: "Run") -> None:
    from pairedrl.clusters.tables import TOPIC_RANK

    print(f"\nStories, from {run.location / 'topics'}:\n")
    for topic in run.topics().sort_by(TOPIC_RANK).to_pylist():
        print(f"  {topic['first_date']} to {topic['last_date']}  {topic['title']} ({topic['documents']} articles)")


def _print_brief(run: "Run") -> None:
    from pairedrl.answers.brief.entries import brief

    print(f"\nWhat mattered, from `pairedrl brief {run.location} --limit {_ENTRIES}`:\n")
    print(*brief_lines(brief(run, limit=_ENTRIES)), sep="\n")


def _print_events(run: "Run") -> None:
    from pairedrl.answers.choosing.statuses import SHOWN, has_status
    from pairedrl.clusters.tables import EVENT_RANK

    texts = {document.id: document.text for document in run.documents()}
    members = defaultdict(list)
    for row in run.clusters().to_pylist():
        members[row["cluster_id"]].append(row)
    print(f"\nEvents that several articles report, from {run.location / 'events'}:")
    events = run.events().sort_by(EVENT_RANK)
    for event in (each for each in events.filter(has_status(events, SHOWN)).to_pylist() if each["documents"] > 1):
        print(f"\n  {when(event)}  {what(event)}: {event['mentions']} mentions in {event['documents']} articles")
        for row in members[event["cluster_id"]]:
            text = texts[row["doc_id"]]
            before, after = text[: row["start"]].split("\n")[-1], text[row["end"] :].split("\n")[0]
            print(f"    {row['doc_id']:<22} {before[-_CONTEXT:]:>{_CONTEXT}}[{row['text']}]{after[:_CONTEXT]}")


def _print_people(run: "Run") -> None:
    from pairedrl.answers.finding import find

    ranked = run.entities().sort_by([("mentions", "descending"), ("entity_id", "ascending")]).to_pylist()
    people = [each for each in ranked if each["type"] == "person"][:_PEOPLE]
    print(f"\nPeople, from {run.location / 'entities'}:\n")
    for person in people:
        print(f"  {person['name']}: {person['mentions']} mentions in {person['documents']} articles")
    for person in people[:1]:
        print(f"\nA timeline, from `pairedrl find {run.location} '{person['name']}'`:\n")
        print(*found_lines(find(run, person["entity_id"], whole=False)), "", sep="\n")


def demo(
    out: Annotated[str, Option(metavar="RUN", help="The run's folder.")] = "runs/demo",
    assignments: Assignments = None,
    address: Address = None,
    ray: UseRay = None,
    overwrite: Overwrite = False,
) -> None:
    """Resolve a few invented news articles, print their stories, brief, events and people, and write the report."""
    from pairedrl.demo import NEWS
    from pairedrl.runs.run import Run

    resolve(str(NEWS / "first-week"), out, assignments=assignments, address=address, ray=ray, overwrite=overwrite)
    for show in (_print_stories, _print_brief, _print_events, _print_people):
        show(Run.open(out))
    report(out, overwrite=overwrite)
