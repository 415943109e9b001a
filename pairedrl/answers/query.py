"""Rates how well names fit a query. Case, accents and punctuation never count, and a word may have one typo."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.errors import InputError
from pairedrl.text.folding import folded

_LONGEST = 200
_SHORTEST_WITH_TYPO, _LONGEST_WITH_TYPO = 4, 30
_LETTER = "[a-z0-9]"
_ENDINGS = "ying|ies|ied|ing|es|ed|e|s|y"


class Fit(IntEnum):
    NONE = 0
    TYPO = 1
    WORDS = 2
    """The name has each word of the query, and others."""
    WHOLE = 3


def _in_small_ascii(texts: pa.Array) -> pa.Array:
    others = pc.invert(pc.string_is_ascii(texts))
    replaced = pa.array(map(folded, texts.filter(others).to_pylist()), pa.string())
    return pc.ascii_lower(pc.replace_with_mask(texts, others, replaced) if len(replaced) else texts)


def _as_words(texts: pa.Array) -> pa.Array:
    """Reduces texts to words with one space between them. "U.S." becomes "us", and "O'Neil's" becomes "oneil"."""
    for pattern, replacement in ((r"'s\b|[.']", ""), ("[^a-z0-9]+", " "), ("^ ?(?:the )?| $", "")):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _with_typo(word: str) -> str:
    """Returns a pattern for the word with a letter changed, missing or added, or two swapped. Numbers have no typos."""
    if not (_SHORTEST_WITH_TYPO <= len(word) <= _LONGEST_WITH_TYPO and word.isalpha()):
        return word
    forms = [word + _LETTER]
    for at in range(len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        forms += [f"{before}(?:{_LETTER}|{_LETTER}{letter})?{after}", before + after[:1] + letter + after[1:]]
    return f"(?:{'|'.join(forms)})"


@dataclass(frozen=True)
class Query:
    words: tuple[str, ...]
    inflected: bool = False
    """If it is true, "arrest" fits "arrests" and "arrested"."""

    @classmethod
    def of(cls, typed: str) -> "Query":
        if len(typed) > _LONGEST:
            raise InputError(f"the query is longer than {_LONGEST} characters; give a name or an id")
        return cls(tuple(_as_words(pa.array([folded(typed)], pa.string()))[0].as_py().split()))

    def _pattern(self, word: str, *, typo: bool) -> str:
        stem = re.sub(r"(?<=\w{2})(\w)\1$", r"\1", re.sub(f"(?<=[a-z]{{3}})(?:{_ENDINGS})$", "", word))
        exact = f"(?:{word}|{stem}{stem[-1]}?(?:{_ENDINGS})?)" if self.inflected and len(word) > 2 else word
        return f"(?:{exact}|{_with_typo(word)})" if typo else exact

    def fits(self, names: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Returns the `Fit` of each name."""
        if not (self.words and len(names)):
            return np.zeros(len(names), np.int8)
        encoded = (names.combine_chunks() if isinstance(names, pa.ChunkedArray) else names).dictionary_encode()
        small, found = _in_small_ascii(encoded.dictionary), np.zeros(len(encoded.dictionary), np.int8)
        # Cutting names into words is the slow step, so it is spared those that cannot fit.
        bare = pc.replace_substring(pc.replace_substring(small, ".", ""), "'", "")
        may_fit = pc.match_substring_regex(bare, r"\b" + self._pattern(max(self.words, key=len), typo=True))
        near = _as_words(small.filter(may_fit))

        def have(*patterns: str) -> np.ndarray:
            return np.all([pc.match_substring_regex(near, each).to_numpy(zero_copy_only=False) for each in patterns], 0)

        exact, loose = ([self._pattern(word, typo=typo) for word in self.words] for typo in (False, True))
        conditions = have(f"^{' '.join(exact)}$"), *(have(*(rf"\b{each}\b" for each in way)) for way in (exact, loose))
        found[may_fit.to_numpy(zero_copy_only=False)] = np.select(conditions, [Fit.WHOLE, Fit.WORDS, Fit.TYPO])
        return np.asarray(found[encoded.indices.to_numpy()])
