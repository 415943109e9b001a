"""Scores clusters of dev: by `dev.metric` in its fully labelled documents, and by their links in the others."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pyarrow as pa

from pairedrl.config import DevSettings
from pairedrl.evaluation import links
from pairedrl.evaluation.links import LinkKey
from pairedrl.evaluation.metrics import score_labels
from pairedrl.storage.tables import among, rows_of
from pairedrl.training.inputs import GoldInput
from pairedrl.vocabulary import Kind

Scoring = Callable[[np.ndarray], float]
"""It takes the number of each mention's cluster."""


def figure_name(settings: DevSettings, documents: int, partly_labelled: int) -> str:
    """Names the figure for events across documents, on a dev set with so many documents."""
    if not partly_labelled:
        return settings.metric_name
    return links.NAME if partly_labelled == documents else f"mean of {settings.metric_name} and {links.NAME}"


def _numbered(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.combine_chunks().dictionary_encode().indices)


@dataclass(frozen=True)
class DevKey:
    settings: DevSettings
    partly_labelled: frozenset[str]
    links: LinkKey

    @classmethod
    def of(cls, dev: GoldInput, settings: DevSettings) -> "DevKey":
        return cls(settings, frozenset(each.id for each in dev.partly_labelled), LinkKey.of(dev.partly_labelled))

    def scoring(self, mentions: pa.Table, kind: Kind, *, within: bool = False) -> Scoring | None:
        """Returns the score for these mentions of one kind, or None if no label says anything of them.

        Their columns are `doc_id`, `start`, `end` and `gold`. Where both figures apply, the score is their mean.
        """
        figures: list[Scoring] = []
        is_full = ~among(mentions, "doc_id", self.partly_labelled).to_numpy()
        if is_full.any():
            key, documents = (_numbered(mentions[name].filter(is_full)) for name in ("gold", "doc_id"))

            def by_metric(response: np.ndarray) -> float:
                scopes = documents if within else None
                scores = score_labels(key, response[is_full], singletons=self.settings.singletons, documents=scopes)
                return float(getattr(scores, self.settings.metric))

            figures.append(by_metric)
        if self.partly_labelled and kind == "event" and not within:
            places = rows_of(mentions, "doc_id", "start", "end")
            rows = self.links.rows_in((doc_id, (start, end)) for doc_id, start, end in places)
            figures.append(lambda response: self.links.links(response, rows).metric.f1)
        return (lambda response: fmean(each(response) for each in figures)) if figures else None
