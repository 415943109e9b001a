"""Measures how typical each of some short texts is of them all."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from pairedrl.text.english.stop_words import SENTENCE_STOP_WORDS

_WORD = re.compile(r"\w{2,}")


def typicality(texts: Sequence[str]) -> list[float]:
    """Counts each text's words in the others, and divides by the root of its length so that a long text has no edge."""
    if len(texts) == 1:
        return [0.0]
    words = [set(_WORD.findall(text.lower())) - SENTENCE_STOP_WORDS for text in texts]
    counts = Counter(chain.from_iterable(words))
    return [(sum(map(counts.__getitem__, each)) - len(each)) / math.sqrt(len(each) or 1) for each in words]
