"""Scores a head for events on the stories that were held out."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch

from pairedrl.mentions.reader.chains import Clues, build_chains
from pairedrl.model.event_head import Said, Scene
from pairedrl.model.questions import UNKNOWN_DATE
from pairedrl.training.events.lessons import Lesson, labels_of
from pairedrl.training.events.loss import candidates_of, date_chances, pair_answers
from pairedrl.training.known import NO_CLUSTER
from pairedrl.training.reader.conventions import UNKNOWN
from pairedrl.training.reader.dev import THRESHOLDS, best_link_f1

FIGURES = ("links", "chains", "statuses", "dates", "roles")
_RECALL = 0.5
"""This is the beta of the chains' F score. A document that is alone has nothing to mend a wrong link."""


def _chain_counts(lesson: Lesson, links: np.ndarray) -> np.ndarray:
    """Returns, for each of THRESHOLDS, the B-cubed sums of precision and recall over known pairs, and the mentions."""
    earlier = candidates_of(lesson)
    logits, nobody = np.zeros((*earlier.shape, 2), np.float32), np.full(len(earlier), -1)
    logits[earlier >= 0] = links
    (same, different), counts = pair_answers([lesson]), []
    for cut in THRESHOLDS:
        limits = np.full(len(earlier), cut)
        firsts = build_chains(earlier, logits, lesson.questions.events.words, limits, Clues(nobody, nobody))[0]
        right, wrong = (((firsts[:, None] == firsts) & each).sum(1) for each in (same, different))
        found, wanted = right + wrong, same.sum(1)
        counts.append(
            [(right / found.clip(1)).sum(), (found > 0).sum(), (right / wanted.clip(1)).sum(), (wanted > 0).sum()]
        )
    return np.array(counts)


def _matches(name: str, found: np.ndarray, wanted: np.ndarray, is_right: np.ndarray) -> dict[str, int]:
    """Counts what an F1 needs."""
    return {f"{name} right": 2 * int((is_right & found & wanted).sum()), name: int(found.sum() + wanted.sum())}


def _detail_counts(lessons: Sequence[Lesson], said: Said, scene: Scene) -> dict[str, int]:
    """Scores the statuses other than `happened`, the dates that are known, and the roles."""
    statuses, _, own_right, offered_right, roles = map(np.concatenate, zip(*(e.answers for e in lessons), strict=True))
    counts: dict[str, int] = {}
    for name, labels in ("statuses", statuses), ("roles", roles):
        chosen = getattr(said.details, name).argmax(1).cpu().numpy()
        counts |= _matches(name, (chosen > 0) & (labels != UNKNOWN), labels > 0, chosen == labels)
    own, offered = (each.cpu().numpy() for each in date_chances(said.details, scene))
    askers, is_unknown = scene.dates.askers.cpu().numpy(), own_right[:, UNKNOWN_DATE]
    right = (own * own_right).sum(1) + np.bincount(askers, (offered * offered_right).sum(1), len(own))
    is_labelled = own_right.any(1) | (np.bincount(askers, offered_right.any(1), len(own)) > 0)
    return counts | _matches(
        "dates", is_labelled & (own[:, UNKNOWN_DATE] < 0.5), is_labelled & ~is_unknown, right > 0.5
    )


@torch.no_grad()
def dev_figures(stories: Sequence[Sequence[Lesson]], answers: Iterable[tuple[Said, Scene]]) -> dict[str, float]:
    """Returns those of FIGURES that have labels, and the chains' `threshold`.

    `answers` has one for each story, with the links of its first document alone, since chains are slow to score.
    """
    counts, vectors, chains = Counter[str](), [], []
    for story, (said, scene) in zip(stories, answers, strict=True):
        counts.update(_detail_counts(story, said, scene))
        vectors.append(said.vectors.cpu().numpy())
        chains.append(_chain_counts(story[0], said.links.cpu().numpy()))
    _, documents, key = labels_of([each for story in stories for each in story])
    key = np.where(key == NO_CLUSTER, np.arange(len(key)), key)
    sheets = np.repeat(np.arange(len(stories)), list(map(len, vectors)))
    precision, found, recall, wanted = np.sum(chains, axis=0).T
    precision, recall = precision / found.clip(1), recall / wanted.clip(1)
    worth = (1 + _RECALL**2) * precision * recall / (_RECALL**2 * precision + recall).clip(1e-9)
    figures = {"links": best_link_f1(key, documents, np.concatenate(vectors), sheets), "chains": float(worth.max())}
    figures |= {name: counts[f"{name} right"] / counts[name] for name in FIGURES if counts[name]}
    return figures | {"threshold": THRESHOLDS[worth.argmax()]}
