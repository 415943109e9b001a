"""Parses lists that were stored as text: as JSON, or as Python prints them, which is how pandas fills a CSV's cell."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_STARTS = {
    "mentions": re.compile(r"""\s*\[\s*\{\s*(?:"|'.*\b(?:kind|start)')""", re.S),
    "sentences": (_SPANS := re.compile(r"\s*\[\s*(?:array\()?[\[(]\s*(?:np\.\w+\()?\d")),
    "annotated": _SPANS,
}
_PYTHON_CHARACTERS = 2_000_000
"""Python's parser takes hundreds of times the memory of its input."""


def holds_spans(key: str, value: Any) -> bool:
    """Tells whether a value is text that spells out a list for one of our keys."""
    return isinstance(value, str) and key in _STARTS and _STARTS[key].match(value) is not None


def parse_literal(key: str, text: str) -> Any:
    """Parses a cell as JSON, or else as a Python literal. Raises ValueError with the cause."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if len(text) <= _PYTHON_CHARACTERS:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.literal_eval(text.strip())
        cause = f"is not valid JSON ({error}), nor a plain Python list; write it with json.dumps"
        raise ValueError(f"the cell under {key!r} {cause}") from error
