"""Reads the brackets of CoNLL and CoNLL-U: `(7` opens a mention of cluster 7, `7)` closes it, and `(7)` does both."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from pairedrl.errors import InputError

_BRACKET = re.compile(r"[\s|]*+(\(?)\s*+([^()|]+)(\)?)[\s|]*+")
_NO_BRACKETS = frozenset({"", "-", "_", "*"})


class Bracketed(NamedTuple):
    label: str
    """This is all that followed the opening bracket."""
    first: int
    last: int
    """Both are token offsets in the document. They count from 0, and are inclusive."""


class BracketMatcher:
    """Pairs the brackets of one document, read from left to right. A cluster may nest in itself."""

    def __init__(self, where: object, cluster_of: Callable[[str], str] = str) -> None:
        self._where = where
        self._cluster_of = cluster_of
        self._spans: list[Bracketed] = []
        self._open: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def read(self, cell: str, token: int, line: int) -> None:
        position = len(cell) if cell in _NO_BRACKETS else 0
        while position < len(cell):
            match = _BRACKET.match(cell, position)
            if not match or not (match[1] or match[3]):
                raise InputError(f"{self._where}, line {line}: {cell!r} is not coreference such as (7, 7), (7) or -")
            opens, label, closes = match[1], match[2].rstrip(), match[3]
            waiting = self._open[self._cluster_of(label)]
            if opens:
                waiting.append((len(self._spans), line))
                self._spans.append(Bracketed(label, token, token))
            if closes:
                if not waiting:
                    raise InputError(f"{self._where}, line {line}: '{label})' closes a mention that never opened")
                index, _ = waiting.pop()
                self._spans[index] = self._spans[index]._replace(last=token)
            position = match.end()

    def finish(self) -> list[Bracketed]:
        """Returns the spans in the order in which they opened."""
        if unclosed := [entry for waiting in self._open.values() for entry in waiting]:
            index, line = min(unclosed)
            raise InputError(f"{self._where}, line {line}: the mention '({self._spans[index].label}' never closes")
        return self._spans
