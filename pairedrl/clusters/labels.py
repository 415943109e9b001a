"""Chooses the wording that labels a cluster."""

from collections.abc import Sequence
from itertools import compress

from pairedrl.text.english.pronouns import is_pronoun


def label_of(wordings: Sequence[str], named: Sequence[bool] = ()) -> str:
    """Picks from `wordings`, commonest first. It takes one that is `named` before a noun, and a pronoun last."""
    nouns = (wording for wording in wordings if not is_pronoun(wording))
    return next(compress(wordings, named), None) or next(nouns, wordings[0])
