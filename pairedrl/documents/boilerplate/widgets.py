"""Finds what a page's widgets leave in a text, such as a video's caption or a card that opens over a name.

Their content changes from page to page, so it seldom recurs word for word. But a widget says something twice, once for
each of its states: that is its *echo*. Its fixed labels are its *frame*. Each echo proposes a frame, and a frame marks
boilerplate once it has several unrelated uses.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from pairedrl.documents.boilerplate.clauses import words_of
from pairedrl.documents.boilerplate.passages import FEWEST_WORDS, boilerplate_of, content
from pairedrl.documents.boilerplate.witnesses import Witness
from pairedrl.storage.hashing import key_of
from pairedrl.vocabulary import Span

_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_LINE_WORDS = 80
_FRAME_WORDS = 12
_NAME = r"[A-Z](?<![\w'’-].)[\w'’-]{1,30}+(?<![A-Z])"
_MIDDLE = r"(?:\(?[A-Z][\w'’.)-]{0,30}+\ )"
_GLUED = r"""(?:[A-Z\d]|['‘"“]\w\w)"""
_NAME_AGAIN = re.compile(
    rf"""({_NAME}) \ (?:
        (?={_MIDDLE}{{1,5}} \1 {_GLUED})  # Bob Marsh | Robert Lee MarshSenate votes
      | ({_NAME}) \ (?=\1\ {_MIDDLE}{{1,3}} \2\ [A-Z])  # Ana Ortiz | Ana Luz Ortiz Senate votes
      | {_NAME} \ (?=\1\ {_MIDDLE}{{0,3}} [A-Z]\w{{1,30}}[a-z] {_GLUED})  # Ana Ortiz | Ana Luz MarshSenate votes
    )""",
    re.VERBOSE,
)
"""This ends where a fuller form of a name follows it, and runs on into other text as no sentence does."""
_LABEL = re.compile(r"(?<= )[A-Z]{3,}\b|[\r\n]")
_SHORTEST_CARD, _LONGEST_CARD, _AROUND = 40, 1000, 200
"""These count characters."""


class Widget(NamedTuple):
    start: int
    ends: dict[int, int]
    """This maps the key of each frame that it may have to where it would then end."""
    tokens: Sequence[str]
    """These tell a frame's uses apart. They are a caption's echo, or the uncapitalised words around a card."""

    def frame(self, counts: Mapping[int, int]) -> int | None:
        """Returns the commonest of its frames. A card's headlines have words in capitals too, but not all the same."""
        return max(self.ends.keys() & counts.keys(), key=lambda key: (counts[key], self.ends[key]), default=None)


def _longest_echo(tokens: Sequence[str]) -> tuple[int, int, int]:
    """Returns the length of the longest run of words that comes twice, and its two places. A lone word is no run."""
    places: dict[tuple[str, str], int] = {}
    longest = 0, 0, 0
    for second, pair in enumerate(pairwise(tokens)):
        first, size = places.setdefault(pair, second), 0
        while size < min(second - first, len(tokens) - second) and tokens[first + size] == tokens[second + size]:
            size += 1
        if size > max(longest[0], 1):
            longest = size, first, second
    return longest


def _captions(text: str) -> Iterator[Widget]:
    """Yields the lines that say something twice and little else. The rest of such a line is its frame."""
    for line in _LINE.finditer(text):
        tokens = line[0].split(maxsplit=_LINE_WORDS)
        if len(tokens) > _LINE_WORDS or 2 * len(set(tokens)) > len(tokens) + _FRAME_WORDS:
            continue
        size, first, second = _longest_echo(tokens)
        if size and len(tokens) - 2 * size <= _FRAME_WORDS:
            pieces = list(map(words_of, (tokens[:first], tokens[first + size : second], tokens[second + size :])))
            if sum(word.kind != "slot" for piece in pieces for word in piece) >= FEWEST_WORDS:
                key = key_of("caption", *(" ".join(word.form for word in piece) for piece in pieces))
                yield Widget(line.start(), {key: line.end()}, tokens[first : first + size])


def _cards(text: str) -> Iterator[Widget]:
    """Yields the places where a name is at once given again. Any word in capitals later on the line may end a card."""
    starts = [found.end() for found in _NAME_AGAIN.finditer(text)]
    for start, following in pairwise([*starts, len(text)]):
        ends: dict[int, int] = {}
        for label in _LABEL.finditer(text, start, min(following, start + _LONGEST_CARD)):
            if label[0].isspace():
                break
            if label.start() - start >= _SHORTEST_CARD:
                ends.setdefault(key_of("card", label[0]), label.end())
        if ends:
            end = max(ends.values())
            before, after = text[max(start - _AROUND, 0) : start], text[end : end + _AROUND]
            around = before.rpartition("\n")[2].split() + after.partition("\n")[0].split()
            yield Widget(start, ends, [token for token in around if token.islower()])


def widgets_of(text: str) -> list[Widget]:
    """Returns all that may be a widget, whether or not its frame recurs."""
    return [*_captions(text), *_cards(text)]


def frames_of(text: str) -> list[int]:
    """Returns the key of each frame once for each of its uses, so that one page can show a frame to recur."""
    return [key for each in widgets_of(text) for key in each.ends]


def uses_of(text: str, counts: Mapping[int, int]) -> Iterator[tuple[int, Witness]]:
    """Yields each recurring frame with this use as its witness. Only a widget's commonest frame is given terms."""
    for widget in widgets_of(text):
        forms, frame = [word.form for word in content(words_of(widget.tokens))], widget.frame(counts)
        rank, terms = 2 * (key_of(*forms) // 2), [crc32(form.encode()) for form in forms]
        for key in sorted(widget.ends.keys() & counts.keys()):
            yield key, Witness(rank, terms) if key == frame else Witness(rank + 1, [])


def widget_spans(text: str, counts: Mapping[int, int]) -> list[Span]:
    """Returns the spans of the widgets that have a frame in `counts`."""
    return [(each.start, each.ends[key]) for each in widgets_of(text) if (key := each.frame(counts)) is not None]


def _merged(text: str, spans: Iterable[Span]) -> list[Span]:
    """Sorts the spans, and joins those that overlap or have only space between them."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def marked_spans(text: str, counts: Mapping[int, int], frequent: int) -> list[Span]:
    """Returns the spans of a text's widgets and recurring passages.

    The passages are sought with the widgets blanked, or a card that recurs would take its visible name with it.
    """
    widgets = _merged(text, widget_spans(text, counts))
    pieces = enumerate(pairwise([0, *(edge for span in widgets for edge in span), len(text)]))
    blanked = "".join(" " * (end - start) if number % 2 else text[start:end] for number, (start, end) in pieces)
    return _merged(text, [*widgets, *boilerplate_of(blanked, counts, frequent)])
