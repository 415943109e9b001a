"""Shortens users' text for a page, and converts its offsets for a browser."""

import re
from bisect import bisect_left
from collections.abc import Callable

_LONGEST = 200
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"


def in_utf16(text: str) -> Callable[[int], int]:
    """Turns the run's offsets, which count code points, into a browser's, for which an emoji counts twice."""
    wide = [each.start() for each in _TWO_UNITS.finditer(text)]
    return lambda offset: offset + bisect_left(wide, offset)
