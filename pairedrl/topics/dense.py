"""Topics for a corpus whose document pairs all fit in memory, by the paper's method or by ours."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import euclidean_distances, silhouette_score

_ONE_STORY = 0.55
"""Groups whose similarity to each other is this fraction of their inner similarity are one story.

Taken alone, no subtopic of ECB+ train or dev splits below 0.57; the whole dev set gives 0.15.
"""
_NAME_OR_NUMBER = re.compile(r"\b(?:[A-Z]\w+|\d+)\b")
_LEAD_CHARACTERS = 600
_NEIGHBOURS = 8
_MOST_WEIGHT = 0.5
"""Of a neighbour, or of the document itself, so that near copies do not drown the rest of a story."""
_SAME_STORY = 0.7
_REPRINT = 0.8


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


def _similarities(texts: Sequence[str]) -> np.ndarray:
    """The mean TF-IDF cosine of the whole texts, of their leads, and of their names and numbers."""
    names = [" ".join(_NAME_OR_NUMBER.findall(text)) for text in texts]
    cosines = []
    for view in (texts, [text[:_LEAD_CHARACTERS] for text in texts], names):
        with suppress(ValueError):  # no word is in two documents
            vectors = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True).fit_transform(view)
            cosines.append((vectors @ vectors.T).toarray())
    return np.mean(cosines, axis=0) if cosines else np.zeros((len(texts), len(texts)))


def by_neighbours(texts: Sequence[str]) -> np.ndarray | None:
    """Each document is blended with its nearest, which cancels what is peculiar to it; then average linkage."""
    if not (similarity := _similarities(texts)).any():
        return None
    weights = np.minimum(similarity, _MOST_WEIGHT)
    np.put_along_axis(weights, np.argsort(-similarity, axis=1, kind="stable")[:, _NEIGHBOURS + 1 :], 0, axis=1)
    blended = weights @ similarity @ weights.T
    lengths = np.sqrt(np.diag(blended)) + 1e-9
    distances = np.maximum(1 - blended / lengths / lengths[:, None], 0)
    tree = linkage(squareform(distances, checks=False), "average")
    return np.asarray(fcluster(tree, 1 - _SAME_STORY, "distance") - 1)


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


def _checked(texts: Sequence[str], memberships: np.ndarray | None) -> np.ndarray:
    """TF-IDF hides the words of a corpus's only story, so that case is tested apart."""
    if memberships is None or len(set(memberships)) == 1 or story_overlap(texts, memberships) >= _ONE_STORY:
        return np.zeros(len(texts), dtype=int)
    return memberships


def predict_topics(texts: Sequence[str], method: str = "neighbours") -> np.ndarray:
    """A topic number for each text."""
    if method == "paper":
        return _checked(texts, by_silhouette(texts))
    # Reprints would be each other's only neighbours, so one stands for them all.
    _, printing = connected_components(_word_overlap(texts) > _REPRINT, directed=False)
    originals = [texts[first] for first in np.unique(printing, return_index=True)[1]]
    return np.asarray(_checked(originals, by_neighbours(originals))[printing])
