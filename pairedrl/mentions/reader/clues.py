"""Reads what the words say for certain about who is meant, whatever the scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairedrl.mentions.reader.anchors import is_possessor, is_pronoun
from pairedrl.mentions.reader.inputs import name_before
from pairedrl.mentions.reader.layout import Layout
from pairedrl.model.reader_arrays import CAPITALISED, CAPITALS, SIGN
from pairedrl.text.english.titles import TITLES

_BEFORE_A_DESCRIPTION = frozenset({"the", "a", "an", "s", "his", "her", "its", "their"})
_SAYS = frozenset({"said", "says", "told", "tells", "asked", "added", "wrote", "stated", "explained", "replied"})
_FIRST_PERSON = frozenset({"i", "me", "my", "myself"})
_ATTRIBUTION_WORDS = 8


class Clues(NamedTuple):
    """Has a row per mention."""

    names: Sequence[frozenset[str]]
    """The words of a person's full name, or the start of an acronym; empty for any other mention."""
    speakers: np.ndarray
    """For the first "I" or "my" of a quotation: the mention that is said to speak it, just after it; or -1."""


def _full_name(layout: Layout, anchor: int) -> frozenset[str]:
    """Returns the words of a full name. "Foreign Minister" and "the Dalai Lama" are offices, and have none."""
    before, surname = name_before(layout, anchor), layout.forms[anchor].lower()
    lead = layout.forms[max(anchor - len(before) - 1, 0)].lower()
    is_name = layout.cases[anchor] == CAPITALISED and surname not in TITLES and lead not in _BEFORE_A_DESCRIPTION
    given = [word for word in before if word not in TITLES]
    return frozenset([surname, *given] if is_name and given and not is_pronoun(layout, anchor) else [])


def _acronym(layout: Layout, anchor: int) -> frozenset[str]:
    """Returns an acronym's first two letters, which US and USA share. In a line of capitals, no word is one."""
    form, around = layout.forms[anchor], layout.cases[max(anchor - 2, 0) : anchor + 3]
    stands_out = layout.cases[anchor] == CAPITALS and (around == CAPITALS).sum() == 1 and form.isalpha()
    return frozenset([form[:2]] if stands_out and not name_before(layout, anchor) else [])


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


def clues_of(layout: Layout, anchors: np.ndarray, types: Sequence[str]) -> Clues:
    words = anchors.tolist()
    forms = [layout.forms[at].lower() for at in words]
    people = {at: row for row, at in enumerate(words) if types[row] == "person"}
    names = [
        _full_name(layout, at) if name == "person" else _acronym(layout, at)
        for at, name in zip(words, types, strict=True)
    ]
    last_words = {number: word for word, number in enumerate(layout.quotations.tolist()) if number}
    speakers = np.full(len(words), -1)
    for at, row in people.items():
        if forms[row] in _FIRST_PERSON and (last := last_words.pop(int(layout.quotations[at]), None)):
            speakers[row] = _speaker(layout, last, people)
    return Clues(names, speakers)
