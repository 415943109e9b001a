"""Compares a run with labelled news. docs/evaluation.md defines the figures."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any, TypeVar

import numpy as np
import pyarrow.parquet as pq

from benchmarks.news_labels import Labels, Name
from benchmarks.resolving import percent
from pairedrl.evaluation.links import Links, count_links, numbered, shortest_overlapping
from pairedrl.evaluation.sheets.sheet import Event, Place, Sheet

Row = Mapping[str, Any]
Id = str | Place
"""This is the id of a cluster or an entity. A label without a mention has its place for an id, and so is alone."""
Figures = dict[str, Any]
Item = TypeVar("Item", bound=Hashable)

_TOP = 10
_FIRST_PARTICIPANTS, _FIRST_NAMES = 2, 3
_FEWEST_NAMES = 5
_WHOLE, _CLEAN = 0.9, 0.95


class Response:
    """Looks up what a run says about a place in the text."""

    def __init__(self, mentions: Sequence[Row], events: Iterable[Row] = (), entities: Iterable[Row] = ()) -> None:
        self.topics: dict[str, str] = {row["doc_id"]: row["topic_id"] for row in mentions}
        self.events: dict[Id, Row] = {row["cluster_id"]: row for row in events}
        self.entities: dict[Id, Row] = {row["entity_id"]: row for row in entities}
        self._mentions: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in mentions:
            self._mentions[row["kind"], row["doc_id"]].append(row)

    @classmethod
    def read(cls, run: Path) -> "Response":
        """Reads the public tables of a run."""
        return cls(*(pq.read_table(run / table).to_pylist() for table in ("clusters", "events", "entities")))

    def _id_at(self, kind: str, column: str, place: Place) -> Id:
        rows = self._mentions[kind, place[0]]
        found = shortest_overlapping(place[1:], [(row["start"], row["end"]) for row in rows])
        return place if found is None else rows[found][column]

    def event_at(self, place: Place) -> Id:
        return self._id_at("event", "cluster_id", place)

    def entity_at(self, place: Place) -> Id:
        """Looks at a name's last character but one, since it may begin with a title and end with a full stop."""
        document, _, end = place
        return self._id_at("entity", "entity_id", (document, end - 2, end - 1))


def _average(values: Iterable[float]) -> float:
    """Returns the mean as a percentage, which is 0 if there is nothing to count."""
    listed = list(values)
    return percent(float(mean(listed))) if listed else 0.0


def _b_cubed(precisions: Iterable[float], recalls: Iterable[float]) -> Figures:
    """Averages both. F1 comes from the rounded means, so it can be checked from the printed figures."""
    precision, recall = _average(precisions), _average(recalls)
    f1 = 2 * precision * recall / (precision + recall) if precision or recall else 0.0
    return {"precision": precision, "recall": recall, "f1": round(f1, 1)}


def _commonest(items: Iterable[Item]) -> tuple[Item, int]:
    """Returns the commonest item with its count. The earliest wins a tie."""
    return Counter(items).most_common(1)[0]


def _importance(event: Row) -> tuple[float, bool, int, int]:
    """Ranks an event by its `importance`, if the run has that column, and then as a run's table of events does."""
    return event.get("importance") or 0, not event["is_speech"], event["documents"], event["mentions"]


class AlignedSheet:
    """Knows the document, the labelled event and the run's cluster of each candidate, by the candidate's number."""

    def __init__(self, sheet: Sheet, response: Response) -> None:
        self.sheet, self.response = sheet, response
        self.document = [document for document, _, _ in sheet.candidates]
        self.label = {candidate: number for number, event in enumerate(sheet.events) for candidate in event.mentions}
        self.cluster = [response.event_at(place) for place in sheet.candidates]
        self.counted = sheet.counted

    def _by_cluster(self, candidates: Iterable[int]) -> dict[Id, list[int]]:
        members = defaultdict(list)
        for candidate in candidates:
            members[self.cluster[candidate]].append(candidate)
        return members

    def _elsewhere(self, candidate: int, others: Iterable[int]) -> set[int]:
        return {other for other in others if self.document[other] != self.document[candidate]}

    def links(self, rank: str | None = None) -> Links:
        """Returns the links of the candidates that count, or of those in an event of this rank."""
        labels = [self.label.get(each) for each in self.counted]
        clusters, documents = ([column[each] for each in self.counted] for column in (self.cluster, self.document))
        links = count_links(numbered(labels), numbered(clusters), numbered(documents), np.zeros(len(labels), int))
        ranks = np.array([None if each is None else self.sheet.events[each].rank for each in labels])
        return links.among(ranks == rank) if rank else links

    def main_events(self) -> list[tuple[Event, Row]]:
        """Pairs each key or major event with the run's event that has most of its mentions, or with an empty row."""
        return [
            (event, self.response.events.get(_commonest(self.cluster[each] for each in event.mentions)[0], {}))
            for event in self.sheet.events
            if event.rank != "minor"
        ]

    def top_ten(self) -> float:
        """Returns the share of the top places that go to different key or major events.

        The places go to clusters that span articles. Junk is among their members here, since a user would see it. A
        cluster stands for the event that at least half of its members mention.
        """
        clusters = self._by_cluster([*self.counted, *self.sheet.junk])
        spanning = [cluster for cluster, members in clusters.items() if self._elsewhere(members[0], members)]
        important = {number for number, event in enumerate(self.sheet.events) if event.rank != "minor"}
        shown = set()
        for cluster in sorted(spanning, key=lambda each: _importance(self.response.events[each]))[-_TOP:]:
            label, count = _commonest(map(self.label.get, clusters[cluster]))
            if count >= len(clusters[cluster]) / 2:
                shown.add(label)
        return len(shown & important) / min(_TOP, len(important)) if important else 0


def _contradicts(labelled: str, found: str | None) -> bool:
    """Tells whether two ISO dates differ in a part that both have."""
    return any(one != other for one, other in zip(labelled, found or "", strict=False))


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.replace(".", "").lower()))


def _takes_part(who: str, event: Row, response: Response) -> bool:
    """Tells whether a leading name of one of the event's first participants has all the words of `who`."""
    participants = [response.entities[each] for each in (event.get("participants") or [])[:_FIRST_PARTICIPANTS]]
    return any(_words(name) >= _words(who) for each in participants for name in each["names"][:_FIRST_NAMES])


def event_figures(sheets: Sequence[Sheet], response: Response) -> Figures:
    aligned = [AlignedSheet(sheet, response) for sheet in sheets]
    links = _b_cubed(
        (value for sheet in aligned for value in sheet.links().precisions),
        (value for sheet in aligned for value in sheet.links().recalls),
    )
    main = [pair for sheet in aligned for pair in sheet.main_events()]
    dates = [(event.date, row.get("date")) for event, row in main if event.date]
    return {
        "events": links | {"key_recall": _average(value for sheet in aligned for value in sheet.links("key").recalls)},
        "dates": {
            "right": _average(labelled == found for labelled, found in dates),
            "wrong": _average(_contradicts(labelled, found) for labelled, found in dates),
        },
        "participant": _average(_takes_part(event.who, row, response) for event, row in main if event.who),
        "top_ten": _average(sheet.top_ten() for sheet in aligned),
    }


@dataclass(frozen=True)
class Spread:
    """Says how the names of one labelled entity are spread over the run's entities."""

    label: Name
    counts: Counter[Id]
    sizes: Counter[Id]
    """Each of the run's entities holds so many names of all the labels."""

    @property
    def total(self) -> int:
        return len(self.label.mentions)

    @property
    def is_scored(self) -> bool:
        return self.total >= _FEWEST_NAMES

    @property
    def main(self) -> Id:
        return self.counts.most_common(1)[0][0]

    @property
    def precision(self) -> float:
        return sum(count**2 / self.sizes[entity] for entity, count in self.counts.items()) / self.total

    @property
    def recall(self) -> float:
        return sum(count**2 for count in self.counts.values()) / self.total**2

    @property
    def is_whole(self) -> bool:
        return self.counts[self.main] >= _WHOLE * self.total

    @property
    def is_clean(self) -> bool:
        return self.counts[self.main] >= _CLEAN * self.sizes[self.main]


def _spreads(names: Sequence[Name], response: Response) -> list[Spread]:
    entities = [list(map(response.entity_at, name.mentions)) for name in names]
    sizes = Counter(entity for own in entities for entity in own)
    return [Spread(name, Counter(own), sizes) for name, own in zip(names, entities, strict=True)]


def name_figures(names: Sequence[Name], response: Response) -> Figures:
    scored = [each for each in _spreads(names, response) if each.is_scored]
    figures = _b_cubed((each.precision for each in scored), (each.recall for each in scored))
    return {"names": figures | {"whole_and_clean": _average(each.is_whole and each.is_clean for each in scored)}}


def name_misses(names: Sequence[Name], response: Response) -> Iterator[Figures]:
    """Describes each scored label that is not whole and clean. Those with the most names come first."""
    spreads = sorted(_spreads(names, response), key=lambda each: -each.total)
    for spread in spreads:
        if not spread.is_scored or (spread.is_whole and spread.is_clean):
            continue
        held = [(entity, count) for entity, count in spread.counts.most_common() if entity in response.entities]
        others = [(each.label.name, each.counts[spread.main]) for each in spreads if each is not spread]
        yield {
            "miss": spread.label.name,
            "mentions": spread.total,
            "whole": spread.is_whole,
            "clean": spread.is_clean,
            "not_found": spread.total - sum(count for _, count in held),
            "entities": [
                {"mentions": count, "id": entity, "names": response.entities[entity]["names"][:_FIRST_NAMES]}
                for entity, count in held
            ],
            "shares_with": sorted((each for each in others if each[1]), key=lambda each: -each[1]),
        }


def story_figures(stories: Mapping[str, str], response: Response) -> Figures:
    """Scores the topics. An article without mentions is a topic of its own."""
    topics = {document: response.topics.get(document, document) for document in stories}
    precisions, recalls, alone = [], [], []
    for document in stories:
        wanted = {other for other in stories if stories[other] == stories[document]}
        found = {other for other in stories if topics[other] == topics[document]}
        precisions.append(len(found & wanted) / len(found))
        recalls.append(len(found & wanted) / len(wanted))
        if wanted == {document}:
            alone.append(found == wanted)
    return {"stories": _b_cubed(precisions, recalls) | {"alone": _average(alone)}}


def score(labels: Labels, response: Response) -> Figures:
    """Returns every figure for which there are labels."""
    figures: Figures = {}
    if labels.sheets:
        figures |= event_figures(labels.sheets, response)
    if labels.names:
        figures |= name_figures(labels.names, response)
    if labels.stories:
        figures |= story_figures(labels.stories, response)
    return figures
