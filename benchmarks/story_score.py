"""Fits the learnt score for stories to its labels, and gives its accuracy on corpora that it was not fitted on."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.resolving import DATA, percent, show
from benchmarks.story_corpora import (
    UNKNOWN,
    Corpus,
    ecb,
    labelled_politics,
    look_alikes,
    ordinary_words,
    politics,
    world,
)
from benchmarks.story_fit import fitted, groups_of
from pairedrl.config import TopicSettings
from pairedrl.topics.score import MERGE_FEATURES, ORDINARY_FILE, SCORE_FILE, StoryScore
from pairedrl.topics.stories import find_stories

_CAUTION = 0.25
"""The shipped score asks for so much more than its fit, since `add` never undoes a merge. The folds do without it."""


def at_once(corpus: Corpus, score: StoryScore) -> np.ndarray:
    return find_stories(groups_of(corpus, score), score, TopicSettings())


def day_by_day(corpus: Corpus, score: StoryScore) -> np.ndarray:
    days, topics = corpus.rows["day"].to_numpy(), np.full(len(corpus.rows), -1)
    for day in np.unique(days):
        groups, rows = groups_of(corpus.only(corpus.kind, days <= day), score), np.flatnonzero(days <= day)
        topics[rows] = rows[find_stories(groups, score, TopicSettings(), topics[rows])]
    return topics


def credits(stories: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Returns the B-cubed precision and recall of each article, and whether it is alone if it should be, or NaN."""
    same, found = (each[:, None] == each for each in (stories[stories != UNKNOWN], topics[stories != UNKNOWN]))
    both, wanted, given = (each.sum(axis=1) for each in (same & found, same, found))
    return np.column_stack([both / given, both / wanted, np.where(wanted == 1, given == 1, np.nan)])


def report(results: Iterable[tuple[Corpus, StoryScore]]) -> None:
    """Prints the figures of each kind of corpus."""
    kinds = defaultdict(list)
    for corpus, score in results:
        kinds[corpus.kind].append(credits(corpus.stories, at_once(corpus, score)))
        if corpus.kind == "feed":
            kinds["feed, day by day"].append(credits(corpus.stories, day_by_day(corpus, score)))
    for kind, rows in kinds.items():
        precisions, recalls, alone = np.concatenate(rows).T
        precision, recall, alone = precisions.mean(), recalls.mean(), alone[np.isfinite(alone)]
        figures = {"precision": precision, "recall": recall, "f1": 2 / (1 / precision + 1 / recall)}
        figures |= {"alone": alone.mean()} if len(alone) else {}
        show(corpus=kind, **{name: percent(value) for name, value in figures.items()})


def cross_validate(corpora: Sequence[Corpus]) -> Iterator[tuple[Corpus, StoryScore]]:
    """Yields each corpus with a score that was fitted on none of its labels. Those of politics are held out by year."""
    years = sorted({each.source for each in corpora if each.kind == "year"})
    others = sorted({each.source for each in corpora if not each.source.startswith(tuple(years))})
    for fold, year in enumerate(years):
        held = (year, *others[fold :: len(years)])
        score = fitted([each for each in corpora if not each.source.startswith(held)])
        yield from ((each, score) for each in corpora if each.source.startswith(held))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=DATA)
    parser.add_argument("--write", action="store_true", help="replace the package's score with the new fit")
    options = parser.parse_args()
    years = politics(options.data)
    if options.write:
        ORDINARY_FILE.write_text(json.dumps(ordinary_words(years), separators=(",\n", ":")) + "\n")
    corpora = [*labelled_politics(years), *look_alikes(ecb(options.data, "train")), world(options.data)]
    report(cross_validate(corpora))
    score = fitted(corpora)
    score = replace(score, merging=score.merging - _CAUTION * (np.array(MERGE_FEATURES) == "bias"))
    report([(ecb(options.data, "dev"), score)])
    if options.write:
        SCORE_FILE.write_text(score.stored())


if __name__ == "__main__":
    main()
