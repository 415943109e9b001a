"""Puts new documents into known topics or new ones. No known document changes its topic."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

NEIGHBOURS = 16
_WITNESSES = 3
"""A document's fit with a topic is its mean cosine with so many of the topic's nearest."""
LEAST_FIT = 0.12
LEAST_RELATED = 0.09
"""Under this mean cosine, two groups of a topic's documents are two stories."""
_QUERIES_AT_ONCE = 128


def nearest_rows(
    queries: sparse.csr_matrix, by_term: sparse.csr_matrix, count: int
) -> Iterator[list[tuple[float, int]]]:
    """Yields for each query the cosines and rows of its nearest, the nearest first."""
    for first in range(0, queries.shape[0], _QUERIES_AT_ONCE):
        block = queries[first : first + _QUERIES_AT_ONCE] @ by_term
        for start, end in zip(block.indptr[:-1], block.indptr[1:], strict=True):
            cosines, rows = block.data[start:end], block.indices[start:end]
            best = np.argpartition(-cosines, count)[:count] if len(rows) > count else slice(None)
            yield sorted(zip(cosines[best].tolist(), rows[best].tolist(), strict=True), reverse=True)


def _only(vectors: sparse.csr_matrix, terms: np.ndarray) -> sparse.csr_matrix:
    """Keeps the columns of these sorted terms. SciPy's own indexing would walk through every possible term."""
    columns = np.searchsorted(terms, vectors.indices)
    values = np.where(np.append(terms, -1)[columns] == vectors.indices, vectors.data, 0)
    return sparse.csr_matrix((values, columns, vectors.indptr), (vectors.shape[0], len(terms) + 1))


def _stories(vectors: sparse.csr_matrix) -> np.ndarray:
    """Numbers the groups that average linkage finds."""
    vectors = _only(vectors, np.unique(vectors.indices))
    distances = squareform(1 - (vectors @ vectors.T).toarray().astype(float).clip(max=1), checks=False)
    return np.asarray(fcluster(linkage(distances, "average"), 1 - LEAST_RELATED, "distance"))


def join_topics(
    vectors: sparse.csr_matrix,
    given: Sequence[str | None],
    names: Sequence[str],
    known: Mapping[int, Sequence[tuple[float, str]]],
    sizes: Mapping[str, int],
    most: float,
) -> list[str]:
    """Returns each new document's topic: the one `given`, or the best that has room, or a new one of its name.

    `known` has the cosines and topics of each one's nearest known documents. Those most like one go first, so that
    the others can follow them.
    """
    topics, sizes = [topic or "" for topic in given], Counter(sizes) + Counter(filter(None, given))
    if not (waiting := [number for number, topic in enumerate(given) if topic is None]):
        return topics
    new = dict(zip(waiting, nearest_rows(vectors[waiting], vectors.T.tocsr(), NEIGHBOURS), strict=True))
    for number in sorted(waiting, key=lambda number: (-max(known.get(number, ()), default=(0,))[0], names[number])):
        cosines = defaultdict(list)
        for cosine, topic in [*known.get(number, ()), *((cosine, topics[row]) for cosine, row in new[number])]:
            cosines[topic].append(cosine)
        fits = [
            (sum(sorted(nearest)[-_WITNESSES:]) / min(sizes[topic], _WITNESSES), topic)
            for topic, nearest in cosines.items()
            if topic and sizes[topic] < most
        ]
        fit, topic = max(fits, default=(0, ""))
        topics[number] = topic if fit > LEAST_FIT else names[number]
        sizes[topics[number]] += 1
    return topics


def comparison_groups(
    new: sparse.csr_matrix, known: sparse.csr_matrix, count: int, *, is_whole: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the rows of some new documents of one topic, and of the known ones that they are compared with.

    Those are the `count` nearest of each. A topic that was predicted from few documents may hold unrelated stories,
    so it is cut into those unless it `is_whole`.
    """
    context = np.arange(known.shape[0])
    if len(context) > count:
        terms, rows = np.unique(new.indices), set[int]()
        for nearest in nearest_rows(_only(new, terms), _only(known, terms).T.tocsr(), count):
            rows.update([row for _, row in nearest], range(count - len(nearest)))
        context = np.array(sorted(rows))
    if is_whole or new.shape[0] + len(context) <= 2:
        yield np.arange(new.shape[0]), context
        return
    ours, theirs = np.split(_stories(sparse.vstack([new, known[context]], "csr")), [new.shape[0]])
    for story in np.unique(ours):
        yield np.flatnonzero(ours == story), context[theirs == story]
