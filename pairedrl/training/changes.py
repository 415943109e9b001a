"""Makes unlinked examples from linked ones, by changing one name, place, date or number.

A corpus has few sentences that differ in only such a detail, and real news has many. The labels follow from a rule:
the changed mention is another entity, and the event nearest to a changed name is another event. Its sentence's other
events may or may not have changed, so they teach nothing. A changed number leaves every event open, since two reports
of one accident often disagree on the toll.
"""

from collections import defaultdict
from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa

from pairedrl.model.segments import UNKNOWN, Segments
from pairedrl.pairs.table import MODEL_COLUMNS
from pairedrl.storage.hashing import key_of
from pairedrl.vocabulary import KINDS

_EVENT, _ENTITY = map(KINDS.index, ("event", "entity"))
_DRAWS = 8


def _sort_of(mention: dict[str, Any]) -> tuple[str | None, bool, bool] | None:
    """Returns what a mention shares with those that may replace it, or None if it has neither a name nor a number."""
    has_name = any(word[0].isupper() for word in mention["text"].split())
    has_number = any(map(str.isdigit, mention["text"]))
    return (mention["type"], has_name, has_number) if mention["kind"] == _ENTITY and (has_name or has_number) else None


class Changes:
    """Makes the changes that one partition's segments allow. The table has the model's columns and `mentions`."""

    def __init__(self, table: pa.Table, segments: Segments) -> None:
        self._table, self._segments, self._segment_of = table, segments, segments.segment_of_mention()
        mentions = table["mentions"].combine_chunks().flatten().to_pylist()
        self._sorts = [_sort_of(each) for each in mentions if each["votes"]]
        self._longest = np.diff(segments.token_offsets).max()
        """No changed segment is longer than this one, which the encoder is known to take."""
        self._of_sort = defaultdict(list)
        for mention, sort in enumerate(self._sorts):
            self._of_sort[sort].append(mention)

    def _mentions(self, row: int) -> range:
        return range(*self._segments.mention_offsets[row : row + 2])

    def _subwords(self, mention: int) -> list[int]:
        start, end = self._segments.token_offsets[self._segment_of[mention]] + self._segments.spans[mention, 0]
        return list(self._segments.token_ids[start:end].tolist())

    def _alike(self, one: int, other: int) -> bool:
        return not set(self._subwords(one)).isdisjoint(self._subwords(other))

    def _draw(self, first: int, second: int, random: np.random.Generator) -> tuple[int, int] | None:
        """Draws a mention of `second` that `first` words alike, and a mention of another entity to replace it."""
        gold, documents = self._segments.gold, self._segments.documents
        shared = [
            (one, other)
            for other in self._mentions(second)
            for one in self._mentions(first)
            if self._sorts[other] and gold[one] == gold[other] and self._alike(one, other)
        ]
        if not shared or documents[first] == documents[second]:
            return None
        mention = shared[random.integers(len(shared))][1]
        donors, taken = self._of_sort[self._sorts[mention]], (mention, *self._mentions(first))
        room = self._longest - np.ptp(self._segments.token_offsets[second : second + 2])
        for donor in (donors[index] for index in random.integers(len(donors), size=_DRAWS)):
            fits = len(self._subwords(donor)) - len(self._subwords(mention)) <= room
            if fits and not any(gold[donor] == gold[each] or self._alike(donor, each) for each in taken):
                return mention, donor
        return None

    def sample(self, linked: np.ndarray, per_linked: float, random: np.random.Generator) -> np.ndarray:
        """Turns [pair, 2] segments into rows of the one that stays, the other, its changed mention and the donor."""
        wanted = ceil(len(linked) * per_linked)
        rows: list[list[int]] = []
        for pair in random.permuted(random.permutation(linked), axis=1).tolist():
            if len(rows) < wanted and (change := self._draw(pair[0], pair[1], random)):
                rows.append([*pair, *change])
        return np.array(rows, np.int64).reshape(-1, 4)

    def _changed(self, mention: int, donor: int) -> dict[str, Any]:
        segments, row = self._segments, int(self._segment_of[mention])
        in_row, words = self._mentions(row), self._subwords(donor)
        index, (start, end) = mention - in_row.start, segments.spans[mention, 0].tolist()
        spans, gold, lemmas = (each[in_row].copy() for each in (segments.spans, segments.gold, segments.lemmas))
        overlaps = (spans[:, 0, 0] < end) & (spans[:, 0, 1] > start)
        events = np.flatnonzero(segments.kinds[in_row] == _EVENT)
        others = [index]
        if len(events) and (sort := self._sorts[mention]) and sort[1]:
            others.append(events[np.maximum(spans[events, 0, 0] - end, start - spans[events, 0, 1]).argmin()])
        gold[overlaps | (gold == gold[index]) | (segments.kinds[in_row] == _EVENT)] = UNKNOWN
        gold[others] = [key_of("changed", str(each)) for each in others]
        lemmas[index] = segments.lemmas[donor]
        # An edge inside the old words moves outwards, to that of the new ones.
        moved = np.where(spans >= end, spans + len(words) - (end - start), spans)
        spans = np.where((start < spans) & (spans < end), [start, start + len(words)], moved)
        [segment] = self._table.select(MODEL_COLUMNS).slice(row, 1).to_pylist()
        tokens = segment["token_ids"]
        changed = {"spans": spans.ravel(), "gold": gold, "lemmas": lemmas}
        return dict(segment | changed | {"token_ids": tokens[:start] + words + tokens[end:]})

    def apply(self, mentions: np.ndarray, donors: np.ndarray) -> pa.Table:
        """Returns the segment of each of these mentions, with the mention replaced by its donor's words."""
        rows = list(map(self._changed, mentions.tolist(), donors.tolist()))
        return pa.Table.from_pylist(rows, self._table.select(MODEL_COLUMNS).schema)
