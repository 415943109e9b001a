"""Finds what is left of a text, or of its sentences, outside some spans. All spans are in order, and none overlap."""

from bisect import bisect_right
from collections.abc import Sequence

from pairedrl.text.tokens import trimmed
from pairedrl.vocabulary import Span


def spans_outside(text: str, spans: Sequence[Span], removed: Sequence[Span]) -> list[Span]:
    """Returns the trimmed pieces of the spans outside `removed`. A span that loses nothing stays as it is."""
    left: list[Span | None] = []
    for start, end in spans:
        number, at = bisect_right(removed, start, key=lambda span: span[1]), start
        while number < len(removed) and removed[number][0] < end:
            left.append(trimmed(text, (at, removed[number][0])))
            number, at = number + 1, removed[number][1]
        left.append((start, end) if at == start else trimmed(text, (at, end)))
    return [span for span in left if span]


def text_outside(text: str, removed: Sequence[Span]) -> str:
    return "\n".join(text[start:end] for start, end in spans_outside(text, [(0, len(text))], removed))
