"""Holds the arithmetic before and after the head that marks names. It needs no torch.

The head gives each word a tag for its place in a name, and a class. A name's class is the likeliest over its words.
"""

import numpy as np

from pairedrl.model.reader_arrays import CAPITALISED, CAPITALS, CASE, SIGN, SMALL, WORD, Text
from pairedrl.vocabulary import TYPES

TAGS = 5
OUTSIDE, SINGLE, FIRST, MIDDLE, LAST = range(TAGS)
GROUP = "group"
"""This is the class of words such as "Chechen" and "Republicans". They are learnt so as not to be taken for names."""
CLASSES = (*TYPES["entity"][:4], GROUP)
"""All but the last have their place in TYPES["entity"]."""
HINTS = 80
_LOUD = 0.7


def in_loud_sentence(cases: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Tells for each word whether its sentence is mostly capitalised, as a headline may be. `firsts` names those."""
    large = np.bincount(firsts, (cases == CAPITALISED) | (cases == CAPITALS))
    return (large > _LOUD * (large + np.bincount(firsts, cases == SMALL)))[firsts]


def name_hints(text: Text) -> np.ndarray:
    """Codes each word's case, how much that says where it stands, and how the document writes the word elsewhere.

    The last tells "Price" from "Rises" in a headline, and at the start of a sentence.
    """
    cases, spellings, firsts = text.traits[:, CASE], text.traits[:, WORD], text.tokens.sentences[:, 0]
    opens, is_loud = firsts == np.arange(len(cases)), in_loud_sentence(cases, firsts)
    is_telling = ((cases == CAPITALISED) | (cases == CAPITALS)) & ~opens & ~is_loud
    small, large = (np.bincount(spellings, each)[spellings] > each for each in (cases == SMALL, is_telling))
    return 16 * cases.astype(np.int64) + 8 * opens + 4 * is_loud + 2 * small + large


def best_spans(tags: np.ndarray) -> list[tuple[int, int]]:
    """Returns the first and last words of the spans whose tags have the highest sum, by Viterbi's algorithm."""
    closed, opened, opened_at = 0.0, -np.inf, 0
    starts = []
    for word, (outside, single, first, middle, last) in enumerate(tags.tolist()):
        best, start = max((closed + outside, -1), (closed + single, word), (opened + last, opened_at))
        opened, opened_at = max((closed + first, word), (opened + middle, opened_at))
        closed = best
        starts.append(start)
    spans, word = [], len(starts) - 1
    while word >= 0:
        if starts[word] >= 0:
            spans.append((starts[word], word))
            word = starts[word]
        word -= 1
    return spans[::-1]


def decode_names(text: Text, logits: np.ndarray) -> np.ndarray:
    """Returns the rows of `Scores.names`. No name starts with a sign or leaves its sentence."""
    tags = logits[:, :TAGS].copy()
    tags[text.traits[:, CASE] == SIGN, SINGLE : FIRST + 1] = -np.inf
    tags[text.tokens.sentences[:, 1] - 1, FIRST : MIDDLE + 1] = -np.inf
    found = [(first, last, logits[first : last + 1, TAGS:].sum(0).argmax()) for first, last in best_spans(tags)]
    names = np.array(found, np.int64).reshape(-1, 3)
    return names[names[:, 2] != CLASSES.index(GROUP)]
