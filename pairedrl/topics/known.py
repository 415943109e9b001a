"""Puts new documents into known topics or new ones. No known document changes its topic."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

_NEIGHBOURS = 16
_WITNESSES = 3
"""A document's fit with a topic is its mean cosine with so many of the topic's nearest."""
LEAST_FIT = 0.12
LEAST_RELATED = 0.09
"""The mean cosine under which two groups of a topic's documents are two stories."""
_QUERIES_AT_ONCE = 128


def _nearest(queries: sparse.csr_matrix, by_term: sparse.csr_matrix, count: int) -> Iterator[list[tuple[float, int]]]:
    """For each query, the cosines and rows of its nearest, the nearest first."""
    for first in range(0, queries.shape[0], _QUERIES_AT_ONCE):
        block = queries[first : first + _QUERIES_AT_ONCE] @ by_term
        for start, end in zip(block.indptr[:-1], block.indptr[1:], strict=True):
            cosines, rows = block.data[start:end], block.indices[start:end]
            best = np.argpartition(-cosines, count)[:count] if len(rows) > count else slice(None)
            yield sorted(zip(cosines[best].tolist(), rows[best].tolist(), strict=True), reverse=True)


def _only(vectors: sparse.csr_matrix, terms: np.ndarray) -> sparse.csr_matrix:
    """The columns of these sorted terms. SciPy's own indexing would walk through every possible term."""
    places = np.searchsorted(terms, vectors.indices)
    values = np.where(np.append(terms, -1)[places] == vectors.indices, vectors.data, 0)
    return sparse.csr_matrix((values, places, vectors.indptr), (vectors.shape[0], len(terms) + 1))


def _stories(vectors: sparse.csr_matrix) -> np.ndarray:
    """Numbers the groups that average linkage finds."""
    vectors = _only(vectors, np.unique(vectors.indices))
    distances = squareform(1 - (vectors @ vectors.T).toarray().astype(float).clip(max=1), checks=False)
    return np.asarray(fcluster(linkage(distances, "average"), 1 - LEAST_RELATED, "distance"))


@dataclass(frozen=True)
class KnownTopics:
    topics: pa.Array
    vectors: sparse.csr_matrix
    """Both have a row for each known document."""

    @cached_property
    def _by_term(self) -> sparse.csr_matrix:
        return self.vectors.T.tocsr()

    @cached_property
    def sizes(self) -> dict[str, int]:
        counted = pc.value_counts(self.topics)
        return dict(zip(counted.field("values").to_pylist(), counted.field("counts").to_pylist(), strict=True))

    def place(
        self, vectors: sparse.csr_matrix, given: Sequence[str | None], own: Sequence[str], most: float
    ) -> list[str]:
        """The topic of each new document: the one `given`, or the best that has room, or a new one of its `own` name.

        Those most like a known document go first, so that the others can follow them.
        """
        topics, added = list(given), Counter(filter(None, given))
        if not (waiting := [number for number, topic in enumerate(given) if topic is None]):
            return [topic or "" for topic in topics]
        known = dict(zip(waiting, _nearest(vectors[waiting], self._by_term, _NEIGHBOURS), strict=True))
        new = dict(zip(waiting, _nearest(vectors[waiting], vectors.T.tocsr(), _NEIGHBOURS), strict=True))
        for number in sorted(waiting, key=lambda number: (-max(known[number], default=(0,))[0], own[number])):
            cosines = defaultdict(list)
            for cosine, row in known[number]:
                cosines[self.topics[row].as_py()].append(cosine)
            for cosine, row in new[number]:
                cosines[topics[row]].append(cosine)
            sizes = {topic: self.sizes.get(topic, 0) + added[topic] for topic in cosines if topic is not None}
            fits = [
                (sum(sorted(cosines[topic])[-_WITNESSES:]) / min(size, _WITNESSES), topic)
                for topic, size in sizes.items()
                if size < most
            ]
            fit, topic = max(fits, default=(0, ""))
            topics[number] = topic = topic if fit > LEAST_FIT else own[number]
            added[topic] += 1
        return [topic or "" for topic in topics]

    def _recalled(self, queries: sparse.csr_matrix, rows: list[int], count: int) -> list[int]:
        """Those of these rows that are among the `count` nearest of a query."""
        if len(rows) <= count:
            return rows
        terms, recalled = np.unique(queries.indices), set()
        for nearest in _nearest(_only(queries, terms), _only(self.vectors[rows], terms).T.tocsr(), count):
            recalled.update([rows[place] for _, place in nearest] + rows[: count - len(nearest)])
        return sorted(recalled)

    def circles(
        self, vectors: sparse.csr_matrix, topics: Sequence[str], count: int, whole: Container[str | None]
    ) -> Iterator[tuple[str, list[int], list[int]]]:
        """A topic, some of its new documents, and the rows of the known ones to compare them with.

        A topic that was predicted from few documents may hold unrelated stories. So each is cut into those, unless it
        is among the `whole`.
        """
        new, known = defaultdict(list), defaultdict(list)
        for number, topic in enumerate(topics):
            new[topic].append(number)
        rows = pc.indices_nonzero(pc.is_in(self.topics, pa.array(new.keys(), pa.string()))).to_numpy()
        for row, topic in zip(rows.tolist(), self.topics.take(rows).to_pylist(), strict=True):
            known[topic].append(row)
        for topic, own in new.items():
            recalled = self._recalled(queries := vectors[own], known[topic], count)
            if topic in whole or len(own) + len(recalled) <= 2:
                yield topic, own, recalled
                continue
            stories = _stories(sparse.vstack([queries, self.vectors[recalled]], "csr"))
            ours, theirs = stories[: len(own)], stories[len(own) :]
            for story in np.unique(ours):
                yield topic, list(compress(own, ours == story)), list(compress(recalled, theirs == story))
