"""Scores a reader in training: the anchors that it finds, and the chains and vectors that it gives to gold ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import average_precision_score

from pairedrl.evaluation.links import count_links
from pairedrl.evaluation.metrics import score_labels
from pairedrl.mentions.reader.chains import chains_of, types_of
from pairedrl.mentions.reader.folder import Finding
from pairedrl.mentions.reader.naming import naming_of
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.finding import choose_anchors
from pairedrl.model.reader_arrays import Text
from pairedrl.training.reader.lessons import Lesson, labels_of
from pairedrl.vocabulary import KINDS, Kind

THRESHOLDS = (0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.3)
"""Among equals, the first is chosen."""
_MOST_COMPARED = 2000
_DISTANCES = np.arange(0.05, 1, 0.05)
"""A sheet's events are clustered up to each of these cosine distances."""


class Attempt(NamedTuple):
    """Holds what the network says of one lesson."""

    chances: np.ndarray
    chains: dict[float, np.ndarray]
    vectors: np.ndarray


def attempt(reader: BatchReader, lesson: Lesson, template: Sequence[int | None], cuts: Sequence[float]) -> Attempt:
    layout = lesson.layout
    text = Text(layout.tokens(template), lesson.traits, np.zeros(len(layout), bool), lesson.anchored, np.zeros(0, int))
    [scores] = reader.read([text], details=False)
    naming = naming_of("", layout, scores, lesson.spans, types_of(scores.types, lesson.kinds))
    chains = {cut: chains_of(layout, scores, naming, np.full(len(KINDS), cut)).firsts for cut in cuts}
    return Attempt(scores.chances, chains, scores.vectors)


class Exam(NamedTuple):
    """Scores one corpus's dev documents."""

    lessons: Sequence[Lesson]
    attempts: Sequence[Attempt]

    @property
    def kinds(self) -> list[Kind]:
        return [kind for place, kind in enumerate(KINDS) if any((one.kinds == place).any() for one in self.lessons)]

    def _part(self, *, partly_labelled: bool) -> "Exam":
        rows = [row for row, each in enumerate(self.lessons) if each.is_partly_labelled == partly_labelled]
        return Exam([self.lessons[row] for row in rows], [self.attempts[row] for row in rows])

    @property
    def fully_labelled(self) -> "Exam":
        return self._part(partly_labelled=False)

    @property
    def partly_labelled(self) -> "Exam":
        return self._part(partly_labelled=True)

    def _of_kind(self, kind: Kind, columns: Sequence[np.ndarray]) -> np.ndarray:
        rows = (one[lesson.kinds == KINDS.index(kind)] for lesson, one in zip(self.lessons, columns, strict=True))
        return np.concatenate(list(rows))

    def mentions(self, kind: Kind, finding: Finding, kinds: tuple[Kind, ...]) -> float | None:
        """Returns the F1 of anchors, among the words that the corpus judges."""
        right, total, limits = 0, 0, finding.limits(kinds)
        for lesson, (chances, _, _) in zip(self.lessons, self.attempts, strict=True):
            found = choose_anchors(lesson.layout.cases, chances, limits, event_nouns="event" not in self.kinds)
            ours, gold = (
                {word for word in words[of == KINDS.index(kind)] if lesson.judged[word]}
                for words, of in (found, lesson.anchored)
            )
            right, total = right + len(ours & gold), total + len(ours) + len(gold)
        return 2 * right / total if total else None

    def chains(self, kind: Kind, threshold: float) -> float:
        """Returns the CoNLL F1 inside documents, with singletons."""
        key = self._of_kind(kind, [each.clusters for each in self.lessons])
        response = self._of_kind(kind, [each.chains[threshold] for each in self.attempts])
        documents = self._of_kind(kind, [np.full(len(one.kinds), at) for at, one in enumerate(self.lessons)])
        return score_labels(key, response, documents=documents).conll_f1

    def vectors(self, kind: Kind) -> float | None:
        """Returns the cosine's average precision over a topic's pairs that cross documents, without pronouns."""
        topics = defaultdict(list)
        for number, (lesson, (_, _, vectors)) in enumerate(zip(self.lessons, self.attempts, strict=True)):
            kept = (lesson.kinds == KINDS.index(kind)) & ~lesson.pronouns
            topics[lesson.topic].append((np.full(kept.sum(), number), lesson.clusters[kept], vectors[kept]))
        same, cosines = [], []
        for rows in topics.values():
            documents, clusters, vectors = (np.concatenate(each)[:_MOST_COMPARED] for each in zip(*rows, strict=True))
            across, vectors = documents[:, None] < documents, vectors.astype(np.float32)
            same.append((clusters[:, None] == clusters)[across])
            cosines.append((vectors @ vectors.T)[across])
        linked = np.concatenate(same)
        return float(average_precision_score(linked, np.concatenate(cosines))) if linked.any() else None

    def links(self) -> float:
        vectors = np.concatenate([one.vectors[: len(each.kinds)] for each, one in zip(*self, strict=True)])
        return best_link_f1(self.lessons, vectors, labels_of(self.lessons).sheets)


def best_link_f1(lessons: Sequence[Lesson], vectors: np.ndarray, sheets: np.ndarray) -> float:
    """Returns the link F1 when average linkage clusters the vectors of each sheet. Both arrays have a row per mention.

    The figure is that of the best distance, since a reader has no threshold for links between articles.
    """
    key, documents = np.concatenate([each.clusters for each in lessons]), labels_of(lessons).documents
    responses = np.zeros((len(_DISTANCES), len(key)), np.int64)
    for rows in (np.flatnonzero(sheets == sheet) for sheet in np.unique(sheets)):
        if len(rows) > 1:
            units = vectors[rows].astype(np.float64)
            tree = linkage(squareform((1 - units @ units.T).clip(min=0), checks=False), "average")
            responses[:, rows] = [fcluster(tree, distance, "distance") for distance in _DISTANCES]
    return max(count_links(key, response, documents, sheets).metric.f1 for response in responses)


def best_threshold(exams: Mapping[str, Exam], kind: Kind) -> float:
    with_kind = [exam.fully_labelled for exam in exams.values() if kind in exam.fully_labelled.kinds]
    return max(THRESHOLDS, key=lambda threshold: sum(exam.chains(kind, threshold) for exam in with_kind))


def marks(exam: Exam, finding: Finding, kinds: tuple[Kind, ...], thresholds: Mapping[Kind, float]) -> dict[str, float]:
    scores: dict[str, float | None] = {}
    sheets, exam = exam.partly_labelled, exam.fully_labelled
    for kind in exam.kinds:
        scores[f"{kind} mentions"] = exam.mentions(kind, finding, kinds)
        scores[f"{kind} chains"] = exam.chains(kind, thresholds[kind])
        scores[f"{kind} vectors"] = exam.vectors(kind)
    if sheets.kinds:
        scores["event links"] = sheets.links()
    return {name: score for name, score in scores.items() if score is not None}


def overall(corpora: Mapping[str, Mapping[str, float]]) -> float:
    """Returns the mean score, in which each corpus counts alike."""
    return fmean(fmean(scores.values()) for scores in corpora.values())


def lines_of(corpora: Mapping[str, Mapping[str, float]]) -> list[str]:
    return [
        f"  {corpus}: " + ", ".join(f"{name} {100 * score:.1f}" for name, score in scores.items())
        for corpus, scores in corpora.items()
    ]
