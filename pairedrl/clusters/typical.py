"""How typical each of some short texts is of them all."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

_WORD = re.compile(r"\w{2,}")
_EMPTY_WORDS = """after also an and are as at be been but by for from had has have he her his in into is it its new not
of on or over said says she than that the their they this to was were which who will with would"""
_EMPTY = frozenset(_EMPTY_WORDS.split())


def typicality(texts: Sequence[str]) -> list[float]:
    """How often the other texts have its words. Divided by the root of its length, so that a long one has no edge."""
    if len(texts) == 1:
        return [0.0]
    words = [set(_WORD.findall(text.lower())) - _EMPTY for text in texts]
    counts = Counter(chain.from_iterable(words))
    return [(sum(map(counts.__getitem__, own)) - len(own)) / math.sqrt(len(own) or 1) for own in words]
