"""Gives each document a title."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from pairedrl.documents.formats.columns import path_to
from pairedrl.vocabulary import Span

_LONGEST = 140
_LINE = re.compile(r"\S[^\n]*")


def _shortened(text: str) -> str:
    words = " ".join(text[: 4 * _LONGEST].split())
    return words if len(words) <= _LONGEST else (textwrap.wrap(words, _LONGEST - 1)[0] + "…")


def title_of(text: str, meta: Mapping[str, Any], sentences: Sequence[Span]) -> str | None:
    """Returns the given title, or the first sentence with the rest of its line if that is as short as a headline."""
    given = (meta[path[0]] for key in ("title", "headline") if (path := path_to(meta, key)))
    if title := next((each for each in given if isinstance(each, str) and each.strip()), None):
        return _shortened(title.strip())
    start, end = sentences[0] if sentences else (0, 0)
    if not (line := _LINE.search(text, start)):
        return None
    is_headline = len(line[0]) <= _LONGEST and end <= line.end() < len(text.rstrip())
    return _shortened(line[0] if is_headline or end <= line.start() else text[line.start() : end])
