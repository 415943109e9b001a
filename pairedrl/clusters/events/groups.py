"""Sums and compares rows by group."""

import numpy as np
import pyarrow as pa


def codes_of(column: pa.ChunkedArray | pa.Array) -> np.ndarray:
    """Numbers the values of a column in the order in which they first occur."""
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return np.asarray(whole.dictionary_encode(null_encoding="encode").indices.to_numpy(), np.int64)


class Groups:
    """Groups the rows that agree in all keys, which are numbers from 0. The groups are in the order of the keys."""

    def __init__(self, *keys: np.ndarray) -> None:
        combined = np.ravel_multi_index(keys, [each.max(initial=0) + 1 for each in keys])
        _, self.firsts, self.of_row, self.sizes = np.unique(
            combined, return_index=True, return_inverse=True, return_counts=True
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row, values, len(self))

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.sum(values) / self.sizes)

    def max(self, values: np.ndarray) -> np.ndarray:
        highest = values[self.firsts]
        np.maximum.at(highest, self.of_row, values)
        return np.asarray(highest)

    def min(self, values: np.ndarray) -> np.ndarray:
        return -self.max(-values)

    def sum_of_best(self, values: np.ndarray, within: np.ndarray) -> np.ndarray:
        """Sums each group's highest value for each number of `within`, so that a document counts once."""
        inner = Groups(self.of_row, within)
        return np.bincount(self.of_row[inner.firsts], inner.max(values), len(self))

    def best(self, *values: np.ndarray) -> np.ndarray:
        """Returns each group's row with the highest values, compared in their order. The first row wins a tie."""
        order = np.lexsort([*(-each.astype(float) for each in reversed(values)), self.of_row])
        return order[self.sizes.cumsum() - self.sizes]
