"""Gathers all that the page shows as plain data, which `script/data.js` reads."""

from itertools import chain
from typing import Any

from pairedrl.answers.report.articles import Articles
from pairedrl.answers.report.corrections import applied_marks, left_out_wordings
from pairedrl.answers.report.mistakes import Mistakes
from pairedrl.answers.report.selection import PER_STORY, Room, Selection, select, top_clusters
from pairedrl.answers.report.tables import PageTables
from pairedrl.answers.report.weakest import explained_links, weakest_links
from pairedrl.answers.standing import WHOLE_WEIGHT
from pairedrl.errors import PairedRLError
from pairedrl.evaluation.labelled import read_labelled
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.text.folding import folded

_ROOM = Room()
_LATIN = chain(range(0xC0, 0x250), range(0x2B9, 0x2C0), range(0x1E00, 0x1F00))
_FOLDS = {letter: folded(letter) for letter in map(chr, _LATIN) if letter.isalpha()}
"""The page's search reads Latin letters as `find` does. A browser cannot tell that ł is an l."""


def _facts(run: Run, selection: Selection) -> dict[str, Any]:
    """Describes the run. The page gets passed around, so it holds no path: that of a bucket can carry keys."""
    return {
        "thresholds": run.manifest.thresholds,
        "counts": {kind: vars(counts) for kind, counts in run.manifest.counts.items()},
        "documents": run.manifest.input.documents,
        "topics": len(selection.topic_sizes),
        "model": Location.of(run.manifest.model.name).name,
        "reader": run.manifest.reader and Location.of(run.manifest.reader.name).name,
        "base_fingerprint": run.manifest.base_fingerprint,
        "increment": run.increment,
        "has_answers": run.has_answers,
    }


class Content:
    """Holds the page's `data`, which includes `warnings`. `notes` may name paths, and are for the terminal alone.

    With a `limit` the page has only that many clusters, wrong merges and wrong splits.
    """

    def __init__(
        self, run: Run, limit: int | None = None, gold: str | None = None, model: str | None = None, room: Room = _ROOM
    ) -> None:
        self.warnings: list[str] = []
        self.notes: list[str] = []
        mistakes = self._mistakes(run, gold, limit) if gold else None
        wanted = None if limit is None else {*top_clusters(run, limit), *(mistakes.clusters if mistakes else ())}
        selection = select(run, room, wanted, mistakes.documents if mistakes else ())
        articles, tables = Articles(run, selection), PageTables(run, selection)
        topics, headings = tables.topics(), tables.headings()
        self.total_clusters = sum(count.clusters for count in run.manifest.counts.values())
        self.shown_clusters = len(tables.clusters)
        self.data: dict[str, Any] = {
            "facts": _facts(run, selection),
            "warnings": self.warnings,
            "left_out": self._left_out(run, selection, limit),
            "folds": _FOLDS,
            "whole_weight": WHOLE_WEIGHT,
            "topics": topics,
            "documents": articles.columns | headings,
            "mentions": articles.spans | tables.mention_columns(),
            "roles": articles.roles,
            "clusters": tables.cluster_columns(),
            "entities": tables.entities(),
            **tables.events(articles, topics, headings["date"]),
            "aliases": tables.aliases(),
            "corrections": applied_marks(run),
            "left_out_wordings": left_out_wordings(run, selection.mentions),
            "weakest": weakest_links(tables.clusters, tables.names),
            "explained": self._explained(run, tables, model),
            "mistakes": mistakes and mistakes.listed(tables.names.to_pylist(), selection.mentions["text"].to_pylist()),
        }
        if selection.is_full:
            self.notes.append(self.data["left_out"])

    def _mistakes(self, run: Run, gold: str, limit: int | None) -> Mistakes:
        labelled, self.notes = read_labelled(gold)
        mistakes = Mistakes(run, labelled, gold, limit)
        if mistakes.unmatched:
            self.warnings.append(
                f"The gold lacks {mistakes.unmatched:,} of the run's mentions, which count in no wrong merge or split."
            )
        return mistakes

    def _left_out(self, run: Run, selection: Selection, limit: int | None) -> str | None:
        if not selection.is_full and (limit is None or self.shown_clusters == self.total_clusters):
            return None
        documents = f"{len(selection.topics):,} of the run's {run.manifest.input.documents:,} articles"
        clusters = f"{self.shown_clusters:,} of its {self.total_clusters:,} clusters"
        which = "the most important events, and the clusters in the most articles"
        if selection.is_full:
            which = f"the most important events come first, and then the largest stories with {PER_STORY} articles each"
        return f"This page holds {documents} and {clusters}: {which}. Its lists and its search leave out the rest."

    def _explained(self, run: Run, tables: PageTables, model: str | None) -> list[tuple[str, list[Any]]]:
        try:
            return explained_links(run, tables.clusters, tables.names, model)
        except PairedRLError as error:
            if model:
                raise
            self.warnings.append("The weakest links have no role-by-role explanation: the model could not be loaded.")
            self.notes.append(f"{error}; if the model has moved, name it with --model")
            return []
