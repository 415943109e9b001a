"""Picks the worthiest events one by one, so that none repeats an earlier one and no story takes the whole list."""

import heapq
from collections import Counter

import numpy as np
import pyarrow as pa

from pairedrl.answers.choosing.repeats import Telling


def spread(events: pa.Table, worth: np.ndarray, limit: int, discount: float) -> list[int]:
    """Returns the numbers of up to `limit` rows, the best first. Earlier rows win ties, and worth 0 is never picked.

    Each pick multiplies the worth of the rest of its story by `discount`. Worth only falls, so a row is weighed again
    only when it comes to the top of the heap.
    """
    topics, picks, picked = events["topic_id"].to_pylist(), Counter[str](), dict[int, Telling]()
    heap = [(-float(worth[row]), row, 0) for row in np.flatnonzero(worth > 0).tolist()]
    heapq.heapify(heap)
    while heap and len(picked) < limit:
        _, row, counted = heapq.heappop(heap)
        if (count := picks[topics[row]]) > counted:
            heapq.heappush(heap, (-float(worth[row]) * discount**count, row, count))
            continue
        telling = Telling.of(events.slice(row, 1).to_pylist()[0])
        if not any(map(telling.repeats, picked.values())):
            picked[row] = telling
            picks[topics[row]] += 1
    return list(picked)
