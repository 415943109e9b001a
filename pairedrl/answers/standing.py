"""Ranks the entities that fit a query by which of their names fits. `report/script/search.js` does the same."""

from enum import IntEnum
from typing import NamedTuple

from pairedrl.answers.query import Fit
from pairedrl.names.forms import are_akin, telling
from pairedrl.names.name import is_within, name_from
from pairedrl.names.parsing import name_in

WHOLE_WEIGHT = 8
"""A document counts so many times for an entity or an event whose whole name is the query."""


class Standing(IntEnum):
    """An entity with a higher standing comes first, however few documents it has."""

    WORDING = 0
    """Only another of its names or wordings has the query's words."""
    DESCRIPTION = 1
    """It has no name, and its description has the words, as "the Ames inquiry" has "Ames"."""
    OTHER_NAME = 2
    """The query is another of its names, which is no form of its own."""
    NAME = 3
    """Its name or a form of that has the words, or the query is its whole description."""


def has_name(name: str, type: str, is_named: bool | None) -> bool:
    """Tells whether a row of the entities is named. In a run of format 5 `is_named` is null, and the parser tells."""
    return name_in(name, type) is not None if is_named is None else is_named


def is_form(other: str, name: str, type: str) -> bool:
    """Tells whether another of an entity's names is a shorter or longer form of its name, or an acronym like "ISIS"."""
    if not ((ours := name_from(name, type)) and (theirs := name_from(other, type))):
        return False
    short, long = sorted((ours, theirs), key=lambda each: len(each.words))
    initials = "".join(word[0] for word in telling(long))
    is_acronym = short.shown.isupper() and len(short.words) == 1 < len(initials) and is_within(initials, short.key)
    return is_acronym or are_akin(short, long)


class Match(NamedTuple):
    """Rates one of an entity's names against a query. The greatest match counts for the entity."""

    is_exact: bool
    """It is false if the name needs a typo."""
    standing: Standing
    weight: int

    @classmethod
    def of(cls, fit: int, text: str, name: str, type: str, is_named: bool | None) -> "Match":
        """Takes the `Fit` of a text, and the row of the entity that has it among its names."""
        is_whole = fit == Fit.WHOLE
        if has_name(name, type, is_named):
            if text == name or is_form(text, name, type):
                return cls(fit > Fit.TYPO, Standing.NAME, WHOLE_WEIGHT if is_whole else 1)
            standing = Standing.OTHER_NAME if is_whole else Standing.WORDING
        elif text == name:
            standing = Standing.NAME if is_whole else Standing.DESCRIPTION
        else:
            standing = Standing.WORDING
        return cls(fit > Fit.TYPO, standing, 1)
