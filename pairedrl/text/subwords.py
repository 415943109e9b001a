"""Cuts text into subword ids that remember which characters they came from."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from pairedrl.text.words import split_words
from pairedrl.vocabulary import Span


@dataclass(frozen=True)
class Subwords:
    """Holds one row per subword, in text order, and no special tokens."""

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    opens_word: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice) -> "Subwords":
        return Subwords(self.ids[rows], self.starts[rows], self.ends[rows], self.opens_word[rows])

    def covering(self, span: Span) -> Span:
        """Returns the range of subwords that overlap a range of characters, which is empty if none do."""
        first = int(np.searchsorted(self.ends, span[0], side="right"))
        return first, max(first, int(np.searchsorted(self.starts, span[1], side="left")))


class SubwordTokenizer:
    """Tokenises word by word, each after a space, so spacing and literal `<s>` or `[SEP]` cannot matter."""

    def __init__(self, definition: str) -> None:
        """Loads a tokenizer from the content of a `tokenizer.json`."""
        self.definition = definition
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._pieces = lru_cache(maxsize=1 << 17)(self._cut)

    def _cut(self, form: str) -> list[tuple[int, int, int]]:
        encoding = self._tokenizer.encode(" " + form, add_special_tokens=False)
        pieces = []
        for piece, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            start = min(max(start - 1, 0), len(form) - 1)
            pieces.append((piece, start, max(end - 1, start + 1)))
        return pieces

    def encode(self, text: str, *spans: Span) -> Subwords:
        """Returns the subwords of these stretches of the text, one after the other."""
        rows: list[int] = []
        for at, stop, form in chain.from_iterable(split_words(text, *span) for span in spans):
            # Where normalising changed a word's length, offsets inside it are lost and each piece covers it whole.
            exact, opens = len(form) == stop - at, 1
            for piece, start, end in self._pieces(form):
                rows += (piece, at + start, at + end, opens) if exact else (piece, at, stop, opens)
                opens = 0
        table = np.array(rows, dtype=np.int32).reshape(-1, 4)
        return Subwords(table[:, 0], table[:, 1], table[:, 2], table[:, 3].astype(bool))

    def template(self, sentences: int) -> list[tuple[int | None, int]]:
        """Lays out the encoder's input for one or two sentences, as (special id or None for a sentence, segment id)."""
        encoding = self._tokenizer.encode("a", "a" if sentences == 2 else None)
        slots: list[tuple[int | None, int]] = []
        seen = set()
        for piece, segment, sentence in zip(encoding.ids, encoding.type_ids, encoding.sequence_ids, strict=True):
            if sentence is None:
                slots.append((piece, segment))
            elif sentence not in seen:
                seen.add(sentence)
                slots.append((None, segment))
        return slots


def cut_points(opens_word: np.ndarray, limit: int) -> list[int]:
    """Returns the bounds of near-equal pieces of at most `limit` subwords, between words unless one fills a piece."""
    cuts = [0]
    while (left := len(opens_word) - cuts[-1]) > limit:
        pieces = -(-left // limit)
        words = np.flatnonzero(opens_word[cuts[-1] + 1 : cuts[-1] + limit + 1]) + 1
        cuts.append(cuts[-1] + (int(words[np.abs(words - left / pieces).argmin()]) if len(words) else limit))
    return [*cuts, len(opens_word)]
