"""Finds who speaks the "I" of a quotation, where the words just after it say so."""

from collections.abc import Sequence

import numpy as np

from pairedrl.mentions.reader.anchors import is_possessor
from pairedrl.mentions.reader.layout import Layout
from pairedrl.model.reader_arrays import SIGN

_SAYS = frozenset({"said", "says", "told", "tells", "asked", "added", "wrote", "stated", "explained", "replied"})
_FIRST_PERSON = frozenset({"i", "me", "my", "myself"})
_ATTRIBUTION_WORDS = 8


def _speaker(layout: Layout, last: int, people: dict[int, int]) -> int:
    """Finds the first of `people`, mentions by their anchors, in '" said Ann Bell' or '" Bell said' after this word."""
    stop = min(last + _ATTRIBUTION_WORDS, layout.bounds[layout.sentences[last] + 1])
    words = [at for at in range(last + 1, stop) if layout.cases[at] != SIGN]
    for place, at in enumerate(words):
        if layout.quotations[at]:
            break
        if at in people and not is_possessor(layout, at):
            beside = (words[0], *words[place + 1 : place + 2])
            return people[at] if any(layout.forms[each].lower() in _SAYS for each in beside) else -1
    return -1


def speakers_of(layout: Layout, anchors: np.ndarray, types: Sequence[str]) -> np.ndarray:
    """Returns for the first "I" or "my" of each quotation the mention that is said to speak it, and else -1."""
    words = anchors.tolist()
    forms = [layout.forms[at].lower() for at in words]
    people = {at: row for row, at in enumerate(words) if types[row] == "person"}
    last_words = {number: word for word, number in enumerate(layout.quotations.tolist()) if number}
    speakers = np.full(len(words), -1)
    for at, row in people.items():
        if forms[row] in _FIRST_PERSON and (last := last_words.pop(int(layout.quotations[at]), None)):
            speakers[row] = _speaker(layout, last, people)
    return speakers
