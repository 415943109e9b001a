"""Fits the scores that give an event its status, date, main participant and importance, and cross-validates them.

Each labelled story that the reader has not learnt from is resolved as one topic. An option of a found event is right
if the labels of most of its mentions say so.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy.special import expit

from benchmarks.news import forget_decisions
from benchmarks.resolving import System, parser_of, show
from pairedrl.clusters.events import accounts as scores
from pairedrl.clusters.events.accounts import Accounts, Options
from pairedrl.clusters.events.dates import DateOptions
from pairedrl.clusters.events.importance import importance_options
from pairedrl.clusters.events.participants import ParticipantOptions
from pairedrl.clusters.events.statuses import status_options
from pairedrl.clusters.events.table import accounts_of
from pairedrl.clusters.tables import CLUSTERS, EVENTS, cluster_id
from pairedrl.evaluation.links import shortest_overlapping
from pairedrl.mentions.notes import NOTES
from pairedrl.mentions.reader.folder import DEFAULT_READER, ReaderFolder
from pairedrl.mentions.times import agree
from pairedrl.runs.run import Run
from pairedrl.schema import Document, Mention
from pairedrl.storage.tables import looked_up, rows_by, rows_of
from pairedrl.training.details.lessons import date_label
from pairedrl.training.events.fitting import fit_network
from pairedrl.training.events.stories import read_stories, unseen_by

_WIDTHS = {"status": (16,), "right_date": (32,), "wrong_date": (32,), "participant": (16,), "importance": ()}
_WORTH = {"key": 1.0, "major": 0.7, "minor": 0.0}
_PIECE = 0.4
"""A found event that is not the largest piece of its labelled one has this share of its worth."""
_HAPPENED = 0.25
"""An event has happened if this share of its mentions says so. Otherwise its last mentions decide."""
_FOLDS = 3


class Examples(NamedTuple):
    features: dict[str, np.ndarray]
    targets: np.ndarray
    weights: np.ndarray
    """It is 0 for an option without a label."""
    events: np.ndarray


def _labels(run: Run, documents: Sequence[Document]) -> dict[str, Mention]:
    """Returns the labelled mention of each found one that has any."""
    found, labels = (
        rows_by(run.clusters().filter(pc.field("kind") == "event"), "doc_id", "mention_id", "start", "end"),
        {},
    )
    for document in documents:
        mentions = document.mentions or []
        spans = [(each.start, each.end) for each in mentions]
        for name, start, end in found[document.id]:
            if (at := shortest_overlapping((start, end), spans)) is not None:
                labels[cluster_id(document.id, name)] = mentions[at]
    return labels


def _said(mention: Mention, name: str) -> Any:
    return mention.meta.get("detail", {}).get(name) or mention.meta.get(name)


class Gold(NamedTuple):
    """Holds the labels of a found event: those of the labelled event that most of its mentions have."""

    mentions: list[Mention]
    share: float
    is_largest: bool

    @property
    def status(self) -> str | None:
        listed = list(filter(None, (_said(each, "status") for each in self.mentions)))
        if listed and listed.count("happened") >= _HAPPENED * len(listed):
            return "happened"
        return Counter(listed[len(listed) // 2 :]).most_common(1)[0][0] if listed else None

    @property
    def date(self) -> str | None:
        labels = [each.meta.get("date") or date_label(each.meta) for each in self.mentions]
        return max(labels, key=lambda each: (bool(each), each is not None, labels.count(each)), default=None)

    def said(self, name: str) -> Any:
        return _said(self.mentions[0], name) if self.mentions else None


def _gold(accounts: Accounts, labels: dict[str, Mention]) -> Iterator[Gold]:
    names, ends = accounts.names.to_pylist(), accounts.events.sizes.cumsum().tolist()
    found = [
        [labels[name] for name in names[start:end] if name in labels]
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    counts, largest = [Counter(each.cluster or id(each) for each in members) for members in found], Counter[Any]()
    for each in counts:
        largest |= each
    for members, count in zip(found, counts, strict=True):
        main, size = count.most_common(1)[0] if count else (None, 0)
        ours = [each for each in members if (each.cluster or id(each)) == main]
        yield Gold(ours, size / max(len(members), 1), size == largest[main])


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.lower().replace(".", "")))


def _examples(options: Options, targets: Sequence[float | None], weights: np.ndarray) -> Examples:
    known = np.array([each is not None for each in targets], bool)
    return Examples(
        options.features,
        np.array([each or 0 for each in targets], float),
        known * weights[options.events],
        options.events,
    )


def examples_of(run: Run, documents: Sequence[Document]) -> Iterator[tuple[str, Examples]]:
    mentions, summary, notes = run.read("clusters", CLUSTERS), run.cluster_summary(), run.read("notes", NOTES)
    events, accounts = accounts_of(mentions, summary, notes)
    events = looked_up(events["cluster_id"], (stored := run.read("events", EVENTS))["cluster_id"], stored)
    gold, weights = list(_gold(accounts, _labels(run, documents))), np.sqrt(accounts.document_counts)

    def pairs(options: Options) -> Iterator[tuple[Gold, Any]]:
        return zip(map(gold.__getitem__, options.events), options.values.to_pylist(), strict=True)

    options = status_options(accounts)
    yield (
        "status",
        _examples(options, [each.status and each.status == value for each, value in pairs(options)], weights),
    )
    options = DateOptions(accounts, np.array(events["status"].to_pylist()) == "happened").options()
    dated = [(each.date, value) for each, value in pairs(options)]
    heavier = weights * [1 + (each.said("rank") in ("key", "major")) for each in gold]
    yield "right_date", _examples(options, [None if label is None else label == each for label, each in dated], heavier)
    wrong = [None if label is None else not (label and agree(label, each)) for label, each in dated]
    yield "wrong_date", _examples(options, wrong, heavier)
    options, names = (
        ParticipantOptions(accounts, mentions, summary).options(),
        dict(rows_of(run.entities(), "entity_id", "names")),
    )
    right = [
        (who := each.said("who")) and any(_words(who) <= _words(name) for name in names[id][:3])
        for each, id in pairs(options)
    ]
    yield "participant", _examples(options, right, weights)
    worth = [
        _WORTH[rank] * min(2 * each.share, 1) ** 2 * (1 if each.is_largest else _PIECE)
        if (rank := each.said("rank"))
        else None
        for each in gold
    ]
    known = events["date"].is_valid().to_numpy(), pc.list_value_length(events["participants"]).to_numpy() > 0
    yield "importance", _examples(importance_options(accounts, *known), worth, weights)


def main() -> None:
    parser = parser_of(__doc__, data="converted sheets")
    parser.add_argument("--also", nargs="*", default=[], metavar="FILE", help="further files of converted sheets")
    parser.add_argument("--run", type=Path, default=Path("runs/event-scores"), help="the folder for the run")
    parser.add_argument("--write", action="store_true", help=f"replace {scores.SCORES_FILE.name} in the package")
    options = parser.parse_args()
    system = System.of(options)
    reader = ReaderFolder.open(system.settings.get("reader", DEFAULT_READER))
    stories = unseen_by(reader, read_stories([str(options.data), *options.also], print, linked=False))[: options.limit]
    documents = [each for story in stories for each in story]
    # Without a link between its documents, a sheet is no story.
    linked = {each.gold_topic for each in documents if any(one.cluster for one in each.mentions or [])}
    raw = [
        Document(
            id=each.id, text=each.text, meta=each.meta, topic=each.gold_topic if each.gold_topic in linked else each.id
        )
        for each in documents
    ]
    forget_decisions(options.run)
    system.resolver.resolve(raw, out=options.run, **system.settings)
    fitted = {}
    for name, (features, targets, weights, events) in examples_of(Run.open(options.run), documents):
        inputs, folds = np.stack(list(features.values()), 1, dtype=np.float32), events * _FOLDS // (events.max() + 1)
        chances = np.zeros(len(targets))
        for fold in (*range(_FOLDS), None):
            rows = (weights > 0) & (folds != fold)
            fitted[name] = score = fit_network(
                list(features), inputs[rows], targets[rows], weights[rows], _WIDTHS[name]
            )
            chances += (folds == fold) * expit(score.logits(score.inputs(features)))
        errors = (
            np.average((each - targets) ** 2, weights=weights)
            for each in (chances, np.average(targets, weights=weights))
        )
        show(score=name, examples=int((weights > 0).sum()), explained=round(100 * (1 - next(errors) / next(errors)), 1))
    if options.write:
        lines = (f"{json.dumps(name)}:{each.model_dump_json()}" for name, each in fitted.items())
        scores.SCORES_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
