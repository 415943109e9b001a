"""Cuts a document into words with their subwords, and those into windows of whole sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pairedrl.model.reader_arrays import CAPITALISED, CAPITALS, NUMBER, SIGN, SMALL, Tokens
from pairedrl.model.segments import offsets_of
from pairedrl.text.subwords import SubwordTokenizer, cut_points
from pairedrl.vocabulary import Span

WINDOW = 400
"""Subwords, with the context."""
CONTEXT, QUICK_CONTEXT = 80, 48
"""A window opens with so much of the one before, so that its first pronoun has something to refer to."""
_SUBWORDS_OF_A_WORD = 16
_QUOTES = {'"', "``", "''", "“", "”", "«", "»", "„"}


class Window(NamedTuple):
    """Counts words. The encoder reads from `context`, and its output is used from `first`."""

    context: int
    first: int
    stop: int


def _case(word: str) -> int:
    """Tells how a word is written, which an uncased encoder cannot see."""
    if word[0].isupper():
        return CAPITALS if word.isupper() and len(word) > 1 else CAPITALISED
    return NUMBER if word[0].isdigit() else SMALL if word[0].isalpha() else SIGN


def _quotations(text: str, forms: list[str], starts: list[int]) -> np.ndarray:
    """Numbers each word's quotation from 1, with 0 outside. One that is left open ends with its line."""
    numbers, count, inside, previous = np.zeros(len(forms), np.int32), 0, False, 0
    for word, (form, start) in enumerate(zip(forms, starts, strict=True)):
        inside, previous = inside and text.find("\n", previous, start) < 0, start
        if form in _QUOTES:
            before, after = (text[at : at + 1].strip() for at in (start - 1, start + len(form)))
            inside = not inside if bool(before) == bool(after) else bool(after)
            count += inside
        numbers[word] = count * inside
    return numbers


@dataclass(frozen=True)
class Layout:
    """Describes a document's words. All but `ids`, `offsets`, `bounds` and `text` have a row per word."""

    forms: list[str]
    starts: np.ndarray
    ends: np.ndarray
    cases: np.ndarray
    quotations: np.ndarray
    sentences: np.ndarray
    bounds: np.ndarray
    """The first word of each sentence, and the number of words. A sentence too long for a window counts as several."""
    ids: np.ndarray
    offsets: np.ndarray
    """Where each word starts in `ids`, and their number."""
    text: str

    @classmethod
    def of(cls, text: str, sentences: Sequence[Span], tokenizer: SubwordTokenizer) -> "Layout":
        subwords = tokenizer.encode(text, *sentences)
        firsts = np.flatnonzero(subwords.opens_word)
        sizes = np.diff(firsts, append=len(subwords))
        kept = np.arange(len(subwords)) - firsts.repeat(sizes) < _SUBWORDS_OF_A_WORD
        # With any other type, each search for an offset would copy the whole array.
        starts, ends = subwords.starts[firsts].astype(np.int64), subwords.ends[firsts + sizes - 1].astype(np.int64)
        sizes, ids, opens = (
            sizes.clip(max=_SUBWORDS_OF_A_WORD),
            subwords.ids[kept].astype(np.int64),
            subwords.opens_word[kept],
        )
        bounds = offsets_of(sizes)[starts.searchsorted([*(start for start, _ in sentences), len(text)])].tolist()
        cuts = {at + cut for at, stop in pairwise(bounds) for cut in cut_points(opens[at:stop], WINDOW - CONTEXT)}
        lengths = np.diff(offsets_of(sizes).searchsorted(sorted(cuts)))
        forms = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        counts, cases = np.array(lengths, np.int64), np.array(list(map(_case, forms)), np.int8)
        numbers = np.arange(len(counts)).repeat(counts)
        quotations = _quotations(text, forms, starts.tolist())
        return cls(forms, starts, ends, cases, quotations, numbers, offsets_of(counts), ids, offsets_of(sizes), text)

    def __len__(self) -> int:
        return len(self.forms)

    def words_in(self, span: Span) -> range:
        """Returns the words that overlap a range of characters."""
        return range(self.ends.searchsorted(span[0], "right"), self.starts.searchsorted(span[1]))

    def sentence_spans(self) -> list[Span]:
        return list(zip(self.starts[self.bounds[:-1]].tolist(), self.ends[self.bounds[1:] - 1].tolist(), strict=True))

    def windows(self, overlap: int = CONTEXT) -> Iterator[Window]:
        """Yields windows that own each word once. They are of like size, so that the last is no lone sentence."""
        places, sentence = self.offsets[self.bounds], 0
        while sentence < len(places) - 1:
            context = places.searchsorted(places[sentence] - overlap)
            context = min(context, sentence - 1) if sentence else 0
            start = max(self.bounds[context], self.offsets.searchsorted(places[sentence] - overlap))
            left, room = places[-1] - places[sentence], WINDOW - (places[sentence] - self.offsets[start])
            even = places.searchsorted(places[sentence] + left / -(-left // room))
            stop = min(even, places.searchsorted(places[sentence] + room, "right") - 1)
            yield Window(int(start), int(self.bounds[sentence]), int(self.bounds[stop]))
            sentence = stop

    def shapes(self, first: int, stop: int) -> np.ndarray:
        """Codes for each subword of these words the case, and whether it opens a sentence or lies in a quotation."""
        words = np.arange(first, stop)
        shapes = (
            4 * self.cases[words] + 2 * (self.bounds[self.sentences[words]] == words) + (self.quotations[words] > 0)
        )
        return shapes.repeat(np.diff(self.offsets[first : stop + 1]))

    def tokens(self, template: Sequence[int | None], overlap: int = CONTEXT) -> Tokens:
        """Returns the encoder's input. `template` has its special tokens around a None."""
        slot = template.index(None)
        before, after = (np.array(each, np.int64) for each in (template[:slot], template[slot + 1 :]))
        ids, shapes, ends, at = [], [], [], 0
        for context, first, stop in self.windows(overlap):
            start, end = self.offsets[[context, stop]]
            ids.append(np.concatenate([before, self.ids[start:end], after]))
            shapes.append(np.pad(self.shapes(context, stop), (len(before), len(after)), constant_values=4 * SIGN))
            places = self.offsets[first : stop + 1] - start + at + len(before)
            ends.append(np.stack([places[:-1], places[1:] - 1]))
            at += len(ids[-1])
        sizes = np.array([len(each) for each in ids]), np.array([each.shape[1] for each in ends])
        sentences = self.bounds[self.sentences[:, None] + np.arange(2)]
        return Tokens(np.concatenate(ids), np.concatenate(shapes, dtype=np.int64), *sizes, np.hstack(ends), sentences)
