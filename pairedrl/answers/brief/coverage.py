"""Reads where the articles report some events, and weighs an event by the place that a day's articles give it."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.events.groups import Groups, codes_of
from pairedrl.clusters.tables import ARTICLE_ORDER, ARTICLES, names_of
from pairedrl.clusters.titles import typicality
from pairedrl.mentions.notes import NOTES
from pairedrl.runs.lookup import Row, parts_with
from pairedrl.runs.run import Run
from pairedrl.storage.stage import in_threads, read_where
from pairedrl.storage.tables import among, concatenated, distinct, looked_up, semi_join

_MEMBERS = pa.schema(dict.fromkeys(["cluster_id", "doc_id", "mention_id"], pa.string()))
_NOTED = pa.schema(map(NOTES.field, ["doc_id", "mention_id", "text", "sentence"]))
_HALVED_AT = 4
"""A mention in the sentence of this number counts half as much as one in the headline."""
_UNCOVERED = 0.1
"""Every event has this much attention before the day's articles add theirs."""
_OF_NEXT_DAY = 0.4
_FOR_WHOLE, _FOR_DESCRIPTION = 0.7, 0.5
"""A whole sentence gains the first over a headline, a caption or a quotation, and the description also the second."""
_WHOLE_SENTENCE = r"^[^\"“].{39,}[.!?][\"'”’)]*$"


def _aptness(texts: pa.ChunkedArray, groups: Groups, descriptions: pa.ChunkedArray) -> np.ndarray:
    """Rates how whole each sentence is, and how typical of its event's others and of the event's description."""
    typical, order = np.zeros(len(texts)), groups.of_row.argsort(kind="stable")
    for end, size in zip(groups.sizes.cumsum(), groups.sizes, strict=True):
        if len(rows := order[end - size : end]) > 1:
            typical[rows] = typicality([descriptions[rows[0]].as_py(), *texts.take(rows).to_pylist()])[1:]
    gains = _FOR_WHOLE * pc.match_substring_regex(texts, _WHOLE_SENTENCE).to_numpy()
    gains += _FOR_DESCRIPTION * pc.equal(texts, descriptions).to_numpy()
    return np.asarray(typical / (groups.max(typical)[groups.of_row] + 1e-9) + gains)


class Coverage:
    """Holds the articles and the mentions of some events."""

    def __init__(self, run: Run, events: pa.Table) -> None:
        self._run, self._topics = run, run.with_lenders(distinct(events["topic_id"]))
        self._members = self._read("clusters", _MEMBERS, "cluster_id", events["cluster_id"])
        self._articles = self._read("articles", ARTICLES, "doc_id", self._members["doc_id"]).sort_by(ARTICLE_ORDER)

    def _read(self, table: str, schema: pa.Schema, key: str, wanted: pa.ChunkedArray) -> pa.Table:
        parts = parts_with(self._run, table, self._topics)
        return concatenated(
            schema, in_threads(lambda part: semi_join(part.read_table(schema.names), key, wanted), parts)
        )

    def _on(self, *days: str) -> pa.Table:
        """Returns the notes of the mentions in those days' articles, each with its `cluster_id` and that `day`."""
        articles, joined = semi_join(self._articles, "date", days), self._run.manifest.joined_topics
        topics = self._topics | {guest for guest, host in joined.items() if host in self._topics}
        parts, documents = parts_with(self._run, "notes", topics), distinct(articles["doc_id"])
        notes = concatenated(_NOTED, in_threads(lambda part: read_where(part, _NOTED.names, doc_id=documents), parts))
        notes = notes.filter(notes["mention_id"].is_valid())
        notes = notes.append_column("day", looked_up(notes["doc_id"], articles["doc_id"], articles["date"]))
        clusters = looked_up(names_of(notes), names_of(self._members), self._members["cluster_id"])
        return notes.append_column("cluster_id", clusters).filter(clusters.is_valid())

    def of_day(self, events: pa.Table, day: str) -> tuple[np.ndarray, pa.ChunkedArray]:
        """Returns each event's weight on that day, and its best sentence in the articles of that time, or null.

        Each article of the day adds to the weight, and the more the nearer to its headline it has the event. Those of
        the next day add a little to what happened on the day. The description may look back from much later, so the
        sentence is one of theirs: early in its article, whole and typical.
        """
        next_day = date.fromordinal(min(date.fromisoformat(day).toordinal() + 1, date.max.toordinal())).isoformat()
        notes, attention = self._on(day, next_day), np.full(len(events), _UNCOVERED)
        of_the_day = semi_join(events, "date", [day])["cluster_id"]
        notes = notes.filter(pc.or_(among(notes, "day", [day]), among(notes, "cluster_id", of_the_day)))
        rows = pc.index_in(notes["cluster_id"], events["cluster_id"]).to_numpy()
        groups, prominence = Groups(rows), 1 / (1 + (notes["sentence"].to_numpy() / _HALVED_AT) ** 2)
        prominence *= np.where(among(notes, "day", [day]).to_numpy(), 1, _OF_NEXT_DAY)
        attention[rows[groups.firsts]] += groups.sum_of_best(prominence, codes_of(notes["doc_id"]))
        best = notes.take(groups.best(prominence + _aptness(notes["text"], groups, events["description"].take(rows))))
        return np.sqrt(attention), looked_up(events["cluster_id"], best["cluster_id"], best["text"])

    def sources(self, event: str) -> list[Row]:
        """Returns the articles that report an event, the earliest first."""
        articles = semi_join(self._articles, "doc_id", semi_join(self._members, "cluster_id", [event])["doc_id"])
        return list(articles.select(["doc_id", "title", "date", "source", "url"]).to_pylist())
