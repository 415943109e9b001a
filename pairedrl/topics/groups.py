"""Sums up groups of documents, so that comparing two groups costs no more than their distinct terms.

With unit vectors, the mean cosine between two groups is the dot product of their sums over the product of their sizes.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from pairedrl.text.vectors import dots, heaviest, nearest, postings, unit_rows
from pairedrl.topics.score import Traits, merge_features
from pairedrl.topics.signatures import Weighing, days_of

_SEARCHED_TERMS = 32
_NEIGHBOURS = 12
_LONG_ROW = 2048
"""A sum with more terms is spread out once for all its neighbours, and not copied for each."""


def _squares(sums: sparse.csr_matrix) -> np.ndarray:
    return np.asarray(sums.power(2).sum(axis=1, dtype=float)).ravel()


@dataclass(frozen=True)
class Groups:
    sums: sparse.csr_matrix
    squares: np.ndarray
    """These are the squared lengths of the sums."""
    traits: Traits
    focus: float
    """It says how much the whole corpus is about one thing."""

    @classmethod
    def of(cls, signatures: pa.Table, weighing: Weighing) -> "Groups":
        """Makes a group of each document. Only the terms that occur keep a column, since SciPy walks through all."""
        vectors, days = weighing.vectors(signatures), days_of(signatures)
        terms, columns = np.unique(vectors.indices, return_inverse=True)
        sums = sparse.csr_matrix((vectors.data, columns, vectors.indptr), (len(days), len(terms) + 1))
        return cls(sums, _squares(sums), Traits.of(np.diff(vectors.indptr), days), weighing.focus)

    def __len__(self) -> int:
        return len(self.squares)

    def merged(self, labels: np.ndarray) -> tuple["Groups", np.ndarray]:
        """Merges the groups that have the same label. It also returns each old group's new number."""
        is_alone = np.bincount(labels)[labels] == 1
        kept, moved = np.flatnonzero(is_alone), np.flatnonzero(~is_alone)
        distinct, which = np.unique(labels[moved], return_inverse=True)
        new = sparse.csr_matrix((np.ones(len(moved), np.float32), (which, moved)), (len(distinct), len(self)))
        new = (new @ self.sums).sorted_indices()
        numbers = np.empty(len(self), np.int64)
        numbers[kept], numbers[moved] = np.arange(len(kept)), len(kept) + which
        sums, squares = sparse.vstack([self.sums[kept], new], "csr"), np.append(self.squares[kept], _squares(new))
        return Groups(sums, squares, Traits(*(np.bincount(numbers, each) for each in self.traits)), self.focus), numbers

    def neighbours(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns pairs of each of these groups with those whose heaviest terms are most like its own."""
        vectors = heaviest(unit_rows(self.sums), _SEARCHED_TERMS)
        rows, found = nearest(vectors[queries], postings(vectors), _NEIGHBOURS + 1)
        return queries[rows], found

    def _products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        lengths, products = np.diff(self.sums.indptr), np.empty(len(left))
        longer = np.where(lengths[left] > lengths[right], left, right)
        is_short = lengths[longer] <= _LONG_ROW
        products[is_short] = dots(self.sums, left[is_short], right[is_short])
        order = np.flatnonzero(~is_short)[np.argsort(longer[~is_short], kind="stable")]
        rows, starts = np.unique(longer[order], return_index=True)
        for row, pairs in zip(rows, np.split(order, starts)[1:], strict=True):
            products[pairs] = self.sums[left[pairs] + right[pairs] - row] @ self.sums[row].toarray()[0]
        return products

    def features(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Returns what the score sees of each pair of groups."""
        sizes, both = self.traits.documents, np.stack([left, right])
        cosines = self._products(left, right) / sizes[left] / sizes[right]
        cohesions = np.where(self.squares > 0, self.squares / sizes**2, 1)[both]
        return merge_features(cosines, cohesions, self.traits.take(left), self.traits.take(right), self.focus)
