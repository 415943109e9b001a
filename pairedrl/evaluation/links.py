"""Scores the links between articles against partly labelled documents, by B-cubed over the links to other articles.

A mention's precision is the share of its linked mentions in other articles of its sheet that the labels link to it too,
and its recall is the reverse. A mention without such links has no such figure, so singletons earn nothing. No pair that
the labels leave unknown enters either figure.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairedrl.errors import InputError
from pairedrl.evaluation.metrics import Metric
from pairedrl.schema import Document
from pairedrl.vocabulary import Span

NAME = "link F1"


class Links(NamedTuple):
    """Counts each mention's links to other articles of its sheet."""

    found: np.ndarray
    labelled: np.ndarray
    right: np.ndarray

    @property
    def precisions(self) -> np.ndarray:
        return np.asarray(self.right[self.found > 0] / self.found[self.found > 0])

    @property
    def recalls(self) -> np.ndarray:
        return np.asarray(self.right[self.labelled > 0] / self.labelled[self.labelled > 0])

    @property
    def metric(self) -> Metric:
        recalls, precisions = self.recalls, self.precisions
        return Metric.of(recalls.sum(), len(recalls), precisions.sum(), len(precisions))

    def among(self, rows: np.ndarray) -> "Links":
        return Links(*(each[rows] for each in self))


def numbered(names: Iterable[Hashable | None]) -> np.ndarray:
    """Gives equal names one number, and each None a number of its own."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(object() if each is None else each, len(numbers)) for each in names], np.int64)


def _sizes(*columns: np.ndarray) -> np.ndarray:
    """Counts for each row the rows that agree with it in all these columns."""
    groups = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        groups = np.unique(groups * len(groups) + np.unique(column, return_inverse=True)[1], return_inverse=True)[1]
    return np.bincount(groups)[groups]


def count_links(key: np.ndarray, response: np.ndarray, documents: np.ndarray, sheets: np.ndarray) -> Links:
    """Takes four numbers for each mention. On either side, one that is in no cluster has a number of its own."""
    sides = (response,), (key,), (key, response)
    return Links(*(_sizes(sheets, *side) - _sizes(sheets, documents, *side) for side in sides))


def shortest_overlapping(span: Span, others: Sequence[Span]) -> int | None:
    """Returns the place of the shortest of `others` that overlaps the span. The earliest in the text wins a tie."""
    overlapping = (
        (end - start, start, place) for place, (start, end) in enumerate(others) if start < span[1] and span[0] < end
    )
    return min(overlapping, default=(None,))[-1]


@dataclass(frozen=True)
class LinkKey:
    """Holds the event mentions of some partly labelled documents, without their text."""

    places: list[tuple[str, Span]]
    clusters: np.ndarray
    documents: np.ndarray
    sheets: np.ndarray
    is_key: np.ndarray
    """It tells the mentions of the events whose rank is `key`."""

    @classmethod
    def of(cls, documents: Iterable[Document]) -> "LinkKey":
        """Passes over the documents that are fully labelled."""
        partly = (each for each in documents if each.partly_labelled)
        rows = [(each, one) for each in partly for one in each.mentions or [] if one.kind == "event"]
        return cls(
            [(each.id, (one.start, one.end)) for each, one in rows],
            numbered(one.cluster for _, one in rows),
            numbered(each.id for each, _ in rows),
            numbered(each.gold_topic for each, _ in rows),
            np.array([one.meta.get("rank") == "key" for _, one in rows], bool),
        )

    def check(self, source: object) -> None:
        """Raises if every response would score 0."""
        if not self.links(self.clusters).labelled.any():
            raise InputError(
                f"{source}: no `cluster` of its partly labelled documents spans two articles of a sheet, "
                "so there are no links to score"
            )

    def rows_in(self, mentions: Iterable[tuple[str, Span]]) -> np.ndarray:
        """Gives each label the place of the shortest of a response's event mentions that overlaps it, or else -1."""
        rows: Mapping[str, list[int]] = defaultdict(list)
        spans: Mapping[str, list[Span]] = defaultdict(list)
        for row, (doc_id, span) in enumerate(mentions):
            rows[doc_id].append(row)
            spans[doc_id].append(span)
        found = ((doc_id, shortest_overlapping(span, spans[doc_id])) for doc_id, span in self.places)
        return np.array([-1 if place is None else rows[doc_id][place] for doc_id, place in found], np.int64)

    def links(self, response: np.ndarray, rows: np.ndarray | None = None) -> Links:
        """Takes a cluster's number, from 0, for each label, or for each of the mentions from which `rows` came."""
        if rows is not None:
            response = np.where(rows >= 0, np.append(response, 0)[rows], -1 - np.arange(len(rows)))
        return count_links(self.clusters, response, self.documents, self.sheets)
