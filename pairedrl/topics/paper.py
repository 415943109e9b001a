"""Predicts topics by the paper's method, for a corpus whose document pairs all fit in memory."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import euclidean_distances, silhouette_score

_ONE_STORY = 0.55
"""Groups whose similarity to each other is this fraction of their inner similarity are one story.

Taken alone, no subtopic of ECB+ train or dev splits below 0.57; the whole dev set gives 0.15.
"""


def _coordinates(texts: Sequence[str]) -> np.ndarray | None:
    """Dense points at the TF-IDF vectors' own distances, in no more dimensions than there are texts."""
    vectorizer = TfidfVectorizer(ngram_range=(1, 3), stop_words="english", min_df=3, max_df=0.5)
    try:
        vectors = vectorizer.fit_transform(texts)
    except ValueError:  # no term is both frequent and rare enough
        return None
    values, axes = np.linalg.eigh((vectors @ vectors.T).toarray())
    return np.asarray(axes[:, values > 1e-9] * np.sqrt(values[values > 1e-9]))


def _candidates(most: int) -> list[int]:
    """Every K to 40, then steps of a tenth."""
    counts = [2]
    while (following := counts[-1] + (1 if counts[-1] < 40 else counts[-1] // 10)) <= most:
        counts.append(following)
    return counts


def _best_partition(points: np.ndarray) -> np.ndarray | None:
    distances = euclidean_distances(points)
    distinct = int((~np.tril(distances < 1e-6, -1).any(axis=1)).sum())
    if distinct < 2:
        return None
    best, best_score, best_count = None, -np.inf, 2
    for count in _candidates(min(distinct, len(points) // 3)):
        if count > max(40, 2 * best_count):
            break
        memberships = KMeans(count, n_init=10 if len(points) <= 500 else 2, random_state=0).fit_predict(points)
        score = silhouette_score(distances, memberships, metric="precomputed")
        if score > best_score:
            best, best_score, best_count = memberships, score, count
    return best


def by_silhouette(texts: Sequence[str]) -> np.ndarray | None:
    """The paper's: TF-IDF of 1- to 3-grams, K-Means, and the K with the best silhouette."""
    points = _coordinates(texts)
    return None if points is None else _best_partition(points)


def _word_overlap(texts: Sequence[str]) -> np.ndarray:
    try:
        vectors = TfidfVectorizer(stop_words="english", use_idf=False, sublinear_tf=True).fit_transform(texts)
    except ValueError:  # no text has a word
        return np.zeros((len(texts), len(texts)))
    return np.asarray((vectors @ vectors.T).toarray())


def story_overlap(texts: Sequence[str], memberships: np.ndarray) -> float:
    """Mean word overlap between groups over that inside them, counting the words that `max_df` hides."""
    similarity = _word_overlap(texts)
    same = memberships[:, None] == memberships[None, :]
    inside = similarity[same & ~np.eye(len(texts), dtype=bool)]
    return float(similarity[~same].mean() / max(inside.mean(), 1e-9)) if len(inside) else 0.0


def paper_topics(texts: Sequence[str]) -> np.ndarray:
    """Returns each text's topic number. TF-IDF hides the words of a corpus's only story, so that is tested apart."""
    memberships = by_silhouette(texts)
    if memberships is None or len(set(memberships)) == 1 or story_overlap(texts, memberships) >= _ONE_STORY:
        return np.zeros(len(texts), dtype=int)
    return memberships
