"""Decides which topics lie together, in a job's shuffle and in a stored run. One hash serves both."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pairedrl.storage.shuffle import partitions_of

FEWEST_DOCUMENTS = 64
"""A partition has at least so many documents on average."""
_TASK_MENTIONS, _MOST_TASKS = 16_384, 256
"""A task holds so many mentions. Beyond so many tasks, both grow with the square root of the documents."""
_STORED_MENTIONS, _MOST_STORED = 8192, 2048
"""Stored partitions are smaller, since a change rewrites each one that it touches."""


def _tasks_for(documents: int, mentions: int) -> int:
    wanted = max(math.ceil(math.sqrt(documents) / 2), min(math.ceil(mentions / _TASK_MENTIONS), _MOST_TASKS))
    return max(min(math.ceil(documents / FEWEST_DOCUMENTS), wanted), 1)


def grown(count: int, wanted: int) -> int:
    """Returns the multiple of a number of partitions that comes nearest below the wanted number."""
    return count * max(wanted // count, 1) if count else wanted


@dataclass(frozen=True)
class Partitioning:
    """A run is `stored` in so many partitions. A job works in `count` partitions, each some whole stored ones."""

    count: int
    stored: int

    @classmethod
    def of(cls, new: tuple[int, int], total: tuple[int, int], stored: int = 0) -> "Partitioning":
        """Takes the documents and mentions of the job and of the whole run, and how many partitions that has now."""
        tasks, wanted = _tasks_for(*total), min(total[1] / _STORED_MENTIONS, _MOST_STORED)
        stored = grown(stored, tasks * max(round(wanted / tasks), 1))
        return cls(min(_tasks_for(*new), stored), stored)

    def partitions(self, topics: pa.ChunkedArray) -> np.ndarray:
        return partitions_of(topics, self.stored) % self.count

    def apply(self, rows: pa.Table, topics: pa.ChunkedArray) -> pa.Table:
        """Gives each row the partition of its topic."""
        return rows.append_column("partition", pa.array(self.partitions(topics), pa.int64()))
