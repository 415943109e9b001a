"""Finds the stretches of a text that may be someone's exact words. Where the marks allow two readings, both count."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator

from pairedrl.vocabulary import Span

# A line that stops in mid-sentence was wrapped, and its paragraph goes on.
_BREAK = re.compile(r"""\n\s*\n|(?<=[.!?:"”»'’])[ \t\r]*\n""")
_DOUBLE = re.compile(r"""``|''|["“”„‟«»＂「」\x93\x94]""")
_SINGLE = re.compile(r"""(?<![`'])[`'](?![`'])|[‘’‚‹›]""")
_REFERENCE = re.compile(r"&(?:[lrb][sd]quo|[lr]aquo|quot|apos|#\d{2,4}|#x[\da-f]{2,4});", re.IGNORECASE)
_VISIBLE = re.compile(r"\S")
_FILLER = "\0"
_ELISION = re.compile(r"(?:\d0s|(?:s|n|em|til|tis|twas|re|ve|ll|d|m)\b)")
_BLOCK = re.compile(r"^[ \t]*>.*|<(blockquote|q)\b[\s\S]*?(?:</\1>|\Z)", re.MULTILINE | re.IGNORECASE)
_BEFORE_OPENING = "([{—–-/:>\"“'‘"


class _Paragraphs:
    def __init__(self, text: str) -> None:
        self._starts = [0, *(found.end() for found in _BREAK.finditer(text))]
        self._ends = [*self._starts[1:], len(text)]
        self._leaders = {found.start() for span in self if (found := _VISIBLE.search(text, *span))}

    def around(self, position: int) -> Span:
        number = bisect_right(self._starts, position) - 1
        return self._starts[number], self._ends[number]

    def is_led_by(self, position: int) -> bool:
        return position in self._leaders

    def __iter__(self) -> Iterator[Span]:
        return zip(self._starts, self._ends, strict=True)


def _neighbours(text: str, mark: re.Match[str]) -> tuple[str, str]:
    before = text[max(mark.start() - 9, 0) : mark.start()].rstrip(_FILLER)[-1:]
    return before or " ", text[mark.end() : mark.end() + 9].lstrip(_FILLER)[:1] or " "


def _opens(text: str, mark: re.Match[str]) -> bool | None:
    """Tells whether a double mark opens, by the white space around it or else by its shape. None if neither tells."""
    before, after = _neighbours(text, mark)
    if (before.isspace() or before in "([{") and not after.isspace() and after not in ",;:)":
        return True
    if not before.isspace() and not after.isalnum() and before not in "—–:":
        return False
    if mark[0] in ("``", "\x93", "“", "„", "«", "「"):
        return True
    return False if mark[0] in ("”", "\x94", "»", "」") else None


def _double(text: str, paragraphs: _Paragraphs) -> Iterator[Span]:
    """Yields the spans in double marks. A quotation of several paragraphs may open each, and close only the last."""
    waiting: list[int] = []
    for start, end in paragraphs:
        marks = list(_DOUBLE.finditer(text, start, end))
        edges = [mark.start() for mark in marks] + [end]
        yield from zip(edges[::2], edges[1::2], strict=False)
        for mark in marks:
            opens, leads = _opens(text, mark), paragraphs.is_led_by(mark.start())
            if opens is None:
                opens = leads or not waiting
            if not opens:
                yield waiting.pop() if waiting else start, mark.end()
            elif not (leads and waiting):
                waiting.append(mark.start())
    for position in waiting:
        yield position, paragraphs.around(position)[1]


def _single(text: str, paragraphs: _Paragraphs) -> Iterator[Span]:
    """Yields the spans in single marks. The mark in "the workers' pay" closes one only if no surer mark follows."""
    opened, closed = None, None
    for mark in _SINGLE.finditer(text):
        before, after = _neighbours(text, mark)
        is_free = before.isspace() or before in _BEFORE_OPENING or (before == "," and after.isalpha())
        is_shaped = mark[0] in "‘‚‹`" and not before.isalnum()
        if is_shaped or (is_free and not after.isspace() and not _ELISION.match(text, mark.end())):
            if opened is not None:
                end = paragraphs.around(opened)[1]
                goes_on = mark.start() >= end and paragraphs.is_led_by(mark.start())
                yield opened, mark.start() if goes_on else closed or end
            opened, closed = mark.start(), None
        elif opened is not None and not after.isalnum():
            if before not in "sS":
                yield opened, mark.end()
                opened = None
            elif mark.start() < paragraphs.around(opened)[1]:
                closed = mark.end()
        elif before in ".!?," and after.isspace() and not text[max(mark.start() - 2, 0)].isupper():
            yield paragraphs.around(mark.start())[0], mark.end()
    if opened is not None:
        yield opened, closed or paragraphs.around(opened)[1]


def _blocks(text: str, paragraphs: _Paragraphs) -> Iterator[Span]:
    """Yields the block quotations of mail, Markdown and HTML, and each paragraph that a colon announces."""
    yield from (found.span() for found in _BLOCK.finditer(text))
    yield from (paragraphs.around(found.end()) for found in re.finditer(r":[ \t\r]*\n\s*", text))


class Quotations:
    def __init__(self, text: str) -> None:
        text = _REFERENCE.sub(lambda found: html.unescape(found[0]).ljust(len(found[0]), _FILLER), text)
        paragraphs = _Paragraphs(text)
        self._inside = bytearray(len(text))
        for finder in (_double, _single, _blocks):
            for start, end in finder(text, paragraphs):
                self._inside[start:end] = b"\1" * (end - start)

    def touch(self, start: int, end: int) -> bool:
        return 1 in self._inside[start:end]
