"""Defines a span group that keeps its words when the `Doc` is retokenised.

spaCy's own groups hold token numbers, which a merge or a split does not update, so they then point at other words or
past the end. They also hold the offsets of characters, which stay true.
"""

import struct
from collections.abc import Iterable, Iterator

from spacy.tokens import Span, SpanGroup
from spacy.util import from_bytes

_STORED_SPAN = struct.Struct(">QQQllll")
"""A span as `SpanGroup.to_bytes` stores it: id, kb_id, label, its tokens' range and its characters' range."""


def distinct(spans: Iterable[Span | None]) -> list[Span]:
    """Drops repeats. A mention that cuts through a token takes all of it, so two mentions can become one span."""
    return list({(each.start, each.end, each.label): each for each in spans if each is not None}.values())


class ClusterGroup(SpanGroup):
    def _realign(self) -> None:
        """Finds the spans again by their characters if their tokens have moved."""
        doc, stored = self.doc, from_bytes(super().to_bytes(), {}, [])["spans"]
        rows = [_STORED_SPAN.unpack(each) for each in stored]
        if all(
            end <= len(doc) and (doc[start:end].start_char, doc[start:end].end_char) == (first, last)
            for *_, start, end, first, last in rows
        ):
            return
        spans = distinct(
            doc.char_span(first, last, label, kb_id, alignment_mode="expand", span_id=id)
            for id, kb_id, label, _, _, first, last in rows
        )
        self.from_bytes(SpanGroup(doc, name=self.name, attrs=self.attrs, spans=spans).to_bytes())

    def __len__(self) -> int:
        self._realign()
        return super().__len__()

    def __getitem__(self, place: int) -> Span:
        self._realign()
        return super().__getitem__(place)

    def __iter__(self) -> Iterator[Span]:
        return iter([SpanGroup.__getitem__(self, place) for place in range(len(self))])

    def to_bytes(self) -> bytes:
        self._realign()
        return super().to_bytes()
