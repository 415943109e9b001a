"""Carries spans between two spellings of one text, such as running text and its CoNLL tokens.

Offsets are compared as counts of visible characters, so spacing and tokenisation cannot matter. Where the visible
characters differ too (`-LRB-` for a bracket, say), the words are aligned first.
"""

from bisect import bisect_left, bisect_right
from difflib import SequenceMatcher
from itertools import accumulate

from pairedrl.text.words import split_words
from pairedrl.vocabulary import Span

_LEAST_SHARED = 0.8
"""Two texts count as one if they have this fraction of their words in common."""


def visible(text: str) -> str:
    return "".join(text.split())


class _Spelling:
    def __init__(self, text: str) -> None:
        self.text = text
        self.before = list(accumulate((not character.isspace() for character in text), initial=0))
        """It counts the visible characters before each offset."""

    def words(self) -> tuple[list[str], list[int]]:
        """Returns the words, and the bounds between them in visible characters."""
        words = split_words(self.text)
        return [word.form for word in words], [*(self.before[word.start] for word in words), self.before[-1]]


class SpanMap:
    def __init__(self, origin: str, target: str) -> None:
        self._origin, self._target = _Spelling(origin), _Spelling(target)
        self._blocks = [(0, self._origin.before[-1], 0, self._target.before[-1])]
        """Each is a pair of stretches that correspond: start and end in the origin, then in the target."""
        self.same_text = visible(origin) == visible(target) or self._align_words()

    def _align_words(self) -> bool:
        (origin_words, origin_bounds), (target_words, target_bounds) = self._origin.words(), self._target.words()
        matcher = SequenceMatcher(None, origin_words, target_words)
        if matcher.quick_ratio() < _LEAST_SHARED:
            return False
        self._blocks = []
        for _, start, end, target_start, target_end in matcher.get_opcodes():
            word_for_word = end - start == target_end - target_start
            steps = [(start + n, target_start + n) for n in range(end - start)] if word_for_word else []
            ranges = [(i, i + 1, j, j + 1) for i, j in steps] or [(start, end, target_start, target_end)]
            self._blocks += [
                (origin_bounds[i], origin_bounds[k], target_bounds[j], target_bounds[m])
                for i, k, j, m in ranges
                if i < k
            ]
        return matcher.ratio() >= _LEAST_SHARED

    def _carry(self, offset: int, index: int) -> int | None:
        if not 0 <= index < len(self._blocks):
            return None
        start, end, target_start, target_end = self._blocks[index]
        if offset == end:
            return target_end
        return target_start + offset - start if offset == start or end - start == target_end - target_start else None

    def __call__(self, span: Span) -> Span | None:
        """Returns the span of the same words in the target, without white space at its ends, or else None."""
        first, last = (self._origin.before[offset] for offset in span)
        start = self._carry(first, bisect_right(self._blocks, first, key=lambda block: block[0]) - 1)
        end = self._carry(last, bisect_left(self._blocks, last, key=lambda block: block[1]))
        if start is None or end is None or end <= start:
            return None
        return bisect_right(self._target.before, start) - 1, bisect_left(self._target.before, end)
