"""Counts the cases that pass whole. A case is a few short texts, with what is known of their mentions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from benchmarks.resolving import System, last_word_mention, parser_of, show, with_mentions
from pairedrl.documents.formats.corpus_json import read_records
from pairedrl.schema import Document
from pairedrl.storage import Location

Place = tuple[int, int, int]
"""A document's number, a start and an end. It means the shortest mention that covers its last word."""
Events = Mapping[str, Mapping[str, Any]]
"""These are the rows of a run's events, by the id of their cluster."""
KIND_PREFIXES = ("name", "event", "date", "status")


class Case(BaseModel):
    name: str
    kind: str = ""
    documents: list[str]
    topics: Literal["one", "each"] = "one"
    dates: list[str] = []
    same: list[tuple[Place, Place]] = []
    different: list[tuple[Place, Place]] = []
    when: list[tuple[Place, str | None]] = []
    """An event's date must start so. None allows any date but that of its document."""
    status: list[tuple[Place, str]] = []

    @model_validator(mode="after")
    def _check_dates(self) -> Self:
        if (self.dates or any(date is None for _, date in self.when)) and len(self.dates) != len(self.documents):
            raise ValueError("`dates` needs a date for each document")
        return self

    def words(self, place: Place) -> str:
        number, start, end = place
        return repr(self.documents[number][start:end])


def _link_faults(case: Case, response: Sequence[Document]) -> Iterator[str]:
    for should_link, pairs in ((True, case.same), (False, case.different)):
        for pair in pairs:
            words = list(map(case.words, pair))
            one, other = mentions = [last_word_mention(response[number], (start, end)) for number, start, end in pair]
            if not (one and other):
                yield f"{words[mentions.index(None)]} is no mention"
            elif ((one.kind, one.cluster) == (other.kind, other.cluster)) != should_link:
                yield f"{' and '.join(words)} are {'apart' if should_link else 'linked'}"


def _event_at(place: Place, response: Sequence[Document], events: Events) -> Mapping[str, Any] | None:
    number, start, end = place
    mentions = [each for each in response[number].mentions or [] if each.kind == "event"]
    found = last_word_mention(response[number].model_copy(update={"mentions": mentions}), (start, end))
    return events[found.cluster] if found and found.cluster else None


def _event_faults(case: Case, response: Sequence[Document], events: Events) -> Iterator[str]:
    for place, date in case.when:
        if (event := _event_at(place, response, events)) is None:
            yield f"{case.words(place)} is no event"
        elif date is None and event["date"] == case.dates[place[0]]:
            yield f"{case.words(place)} has the date of its document"
        elif date is not None and not (event["date"] or "").startswith(date):
            yield f"{case.words(place)} has {event['date'] or 'no date'}, not {date}"
    for place, status in case.status:
        if (event := _event_at(place, response, events)) is None:
            yield f"{case.words(place)} is no event"
        elif event.get("status") != status:
            yield f"{case.words(place)} has {event.get('status') or 'no status'}, not {status}"


def faults(case: Case, response: Sequence[Document], events: Events) -> list[str]:
    """Says what is wrong with a response. A missing mention is a fault, even in a pair that should be different."""
    return list(dict.fromkeys([*_link_faults(case, response), *_event_faults(case, response, events)]))


def answer(case: Case, system: System) -> tuple[list[Document], Events]:
    """Resolves a case's documents. The mentions of one entity have one cluster there, whatever their topics."""
    documents = [
        Document(id=str(number), text=text, meta={"date": case.dates[number]} if case.dates else {})
        for number, text in enumerate(case.documents)
    ]
    result = system.result(documents, topics="document" if case.topics == "each" or len(documents) == 1 else "none")
    events = {row["cluster_id"]: row for row in result.events.to_pylist()}
    return with_mentions(documents, result, by_entity=True), events


def main() -> None:
    parser = parser_of(__doc__, data="JSON Lines of cases, as in docs/evaluation.md")
    parser.add_argument("--kind", default="", metavar="PREFIX", help="run only the cases whose kind starts so")
    options = parser.parse_args()
    cases = [case for _, case in read_records(Location.of(options.data), Case) if case.kind.startswith(options.kind)]
    if not (cases := cases[: options.limit]):
        parser.error(f"{options.data} has no case whose kind starts with {options.kind!r}")
    system, failing = System.of(options), []
    for case in cases:
        if wrong := faults(case, *answer(case, system)):
            show(case=case.name, faults=wrong)
            failing.append(case)
    groups = {prefix: [each for each in cases if each.kind.startswith(prefix)] for prefix in KIND_PREFIXES}
    groups |= {"one document": [each for each in cases if len(each.documents) == 1], "all": cases}
    for group, members in groups.items():
        if members:
            names = [each.name for each in members if each in failing]
            show(cases=group, passed=len(members) - len(names), of=len(members), failing=names)


if __name__ == "__main__":
    main()
