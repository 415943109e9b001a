"""Sets the largest input that is read. Each limit is far above real use, and keeps a stray file from filling memory."""

from typing import Any

DOCUMENT_CHARACTERS = 10_000_000
LINE_CHARACTERS = 100_000_000
WHOLE_FILE_CHARACTERS = 1_000_000_000
"""This limits a file that must be held at once, such as a JSON array."""
NESTING = 100
HTML_TAGS = 50_000
"""One text may open so many tags. The parser's time is quadratic in those that stay open."""
UNPACKED_BYTES = 250_000_000
UNPACKED_TIMES = 100
"""Text packs to between a third and a tenth of its size."""
WORKBOOK_MEMORY_TIMES = 3
"""A workbook may take in memory so many times what it may unpack to."""


def unpacked_bytes(packed: int) -> int:
    """Returns how many bytes a file of this size may unpack to."""
    return max(UNPACKED_BYTES, UNPACKED_TIMES * packed)


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING + 1):
        holders = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [inner for each in holders for inner in each if isinstance(inner, dict | list)]):
            return False
    return True
