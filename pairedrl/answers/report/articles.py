"""Collects the texts that a page holds, each once, and all the offsets into them."""

import json
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from typing import Any

from pairedrl.answers.report.columns import coded
from pairedrl.answers.report.passages import in_utf16, shortened
from pairedrl.answers.report.selection import Selection
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage.tables import rows_of
from pairedrl.text.sentences import sentence_index
from pairedrl.vocabulary import Span

_META_KEYS = 20


def _meta(document: Document) -> list[tuple[str, str]]:
    return [
        (shortened(key), shortened(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)))
        for key, value in list(document.meta.items())[:_META_KEYS]
    ]


class Articles:
    """Holds the page's texts. The offsets in `columns`, `spans` and `roles` count UTF-16 units."""

    def __init__(self, run: Run, selection: Selection) -> None:
        self._rows = list(rows_of(selection.mentions, "doc_id", "mention_id", "start", "end"))
        self._texts: dict[str, str] = {}
        self._sentences: dict[str, list[Span]] = {}
        self._units: dict[str, Callable[[int], int]] = {}
        numbers = defaultdict[str, dict[str, int]](dict)
        for number, (doc_id, mention_id, _, _) in enumerate(self._rows):
            numbers[doc_id][mention_id] = number
        starts, lengths = [0] * len(self._rows), [0] * len(self._rows)
        roles: list[tuple[int, str, int, int]] = []
        metas, bounds = {}, {}
        for document in run.documents(selection.topics):
            id, unit = document.id, in_utf16(document.text)
            self._texts[id], self._sentences[id] = document.text, document.sentences or []
            self._units[id] = unit
            metas[id], bounds[id] = _meta(document), list(map(unit, chain.from_iterable(self._sentences[id])))
            for mention in document.mentions or []:
                if mention.id in numbers[id]:
                    number = numbers[id][mention.id]
                    start = starts[number] = unit(mention.start)
                    lengths[number] = unit(mention.end) - start
                    roles += [
                        (number, role, unit(low) - start, unit(high) - unit(low))
                        for role, (low, high) in mention.arguments.items()
                    ]
        ids = list(selection.topics)
        self.columns: dict[str, Any] = {
            "id": ids,
            "text": [self._texts[id] for id in ids],
            "meta": [metas[id] for id in ids],
            "sentences": [bounds[id] for id in ids],
            "mentions": [len(numbers[id]) for id in ids],
        }
        self.spans = {"start": starts, "length": lengths}
        owners, names, shifts, widths = zip(*sorted(roles), strict=True) if roles else [()] * 4
        self.roles = {"mention": owners, "role": coded(names), "shift": shifts, "length": widths}
        """`shift` is from the mention's start to the argument's."""

    def span_beside(self, mention: int, span: Span) -> Span:
        """Converts the run's offsets of other words in a mention's document to those of the page."""
        unit = self._units[self._rows[mention][0]]
        return unit(span[0]), unit(span[1])

    def sentence_of(self, mention: int) -> str:
        doc_id, _, start, end = self._rows[mention]
        sentences = self._sentences[doc_id]
        return self._texts[doc_id][slice(*sentences[sentence_index(sentences, (start, end))])]
