"""The largest input that is read. Each limit is far above real use, and keeps a stray file from filling memory."""

from typing import Any

DOCUMENT_CHARACTERS = 10_000_000
LINE_CHARACTERS = 100_000_000
WHOLE_FILE_CHARACTERS = 1_000_000_000
"""Of a file that must be held at once, such as a JSON array."""
NESTING = 100


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING + 1):
        holders = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [inner for each in holders for inner in each if isinstance(inner, dict | list)]):
            return False
    return True
