"""Trims a found mention to its words. The tagger saw few curly quotes, brackets or emoji, and takes them in."""

import re
import unicodedata
from collections.abc import Iterator

from pairedrl.documents.formats.markup import TAG
from pairedrl.mentions.tags import Found
from pairedrl.vocabulary import Span

_QUOTES = {"“": "”", "‘": "’", "«": "»", "„": "“", '"': '"', "'": "'"}
_BRACKET = re.compile(r"([(\[{])|[)\]}]")
_EMOJI = "[\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff][\ufe0e\ufe0f\u200d]*"
_PARTING = re.compile(f"{TAG.pattern}|{_EMOJI}")
MAY_TRIM = re.compile(f"{_BRACKET.pattern}|<|{_EMOJI}")
"""A mention without any of these, that starts and ends with a letter or a digit, stays as it is."""
_POSSESSIVE = re.compile(r"(?<=[sS])['’](?![\w'])")
_OWN_PREFIX = re.compile(r"(?<!\w)(?:[#@]\w|[-+−.]\d)")
_OWN_SUFFIX = re.compile(
    r"""(?<=\d) \ ?[%‰°]
      | (?<=\w) (?:\+\+?|[\#®™]) (?!\w)
      | (?<=\w) (?:\. (?=\ \w) | [.!?] (?=\ ?[,;:(] | \ [a-z] | ['’]s))  # the sentence goes on, so it is no full stop
      | (?<=\.[^\W\d]) \.""",
    re.VERBOSE,
)


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" and character != "\ufe0f"


def _is_currency(character: str) -> bool:
    return unicodedata.category(character) == "Sc"


def _outside_brackets(text: str, start: int, end: int) -> int:
    """Returns where a mention that starts and ends with a word must end: before the first unmatched bracket."""
    opened: list[int] = []
    for bracket in _BRACKET.finditer(text, start, end):
        if bracket[1]:
            opened.append(bracket.start())
        elif opened:
            opened.pop()
        else:
            return bracket.start()
    return opened[0] if opened else end


def _to_words(text: str, start: int, end: int) -> Span:
    while start < end and not _is_letter(text[start]):
        start += 1
    while start < end and not _is_letter(text[end - 1]):
        end -= 1
    return start, end


def _is_open(words: str, opening: str) -> bool:
    """Tells whether a quotation opens in these words and does not close. An apostrophe inside a word does neither."""
    marks = re.findall(rf"(?<!\w){opening}|{_QUOTES[opening]}(?!\w)", words)
    return len(marks) % 2 == 1 and opening in marks


def _is_possessive(text: str, end: int) -> bool:
    """Tells whether an apostrophe follows as in "Jones'", and does not close a quotation."""
    return bool(_POSSESSIVE.match(text, end)) and not any(_is_open(text[:end], opening) for opening in "'‘")


def _trimmed(text: str, left: int, right: int) -> Span:
    """Returns a span's words with the marks that belong to them. It is never wider than the span."""
    start, end = _to_words(text, left, right)
    start, end = _to_words(text, start, _outside_brackets(text, start, end))
    if start == end:
        return start, end
    words, before, after = text[start:end], text[left:start].rstrip(), text[end:right].lstrip()
    if before and (_is_currency(before[-1]) or _OWN_PREFIX.match(text, start - 1)):
        start = left + len(before) - 1
    elif before[-1:] in _QUOTES and not _is_open(before[-1] + words, before[-1]):
        start = left + len(before) - 1  # It closes inside, as in "Dr. No" star.
    if (suffix := _OWN_SUFFIX.match(text, end)) and suffix.end() <= right:
        end = suffix.end()
    elif after and (
        _is_currency(after[0])
        or any(after[0] == closing and _is_open(words, opening) for opening, closing in _QUOTES.items())
        or _is_possessive(text, end)
    ):
        end = right - len(after) + 1
    return start, end


def trim(sentence: str, found: Found) -> Iterator[Found]:
    """Yields a mention's trimmed pieces. An emoji or a tag cuts it in two, and a piece without a word is dropped."""
    edges = (edge for each in _PARTING.finditer(sentence, found.start, found.end) for edge in each.span())
    cuts = [found.start, *edges, found.end]
    for left, right in zip(cuts[::2], cuts[1::2], strict=True):
        start, end = _trimmed(sentence, left, right)
        if start < end:
            yield Found(start, end, found.kind)
