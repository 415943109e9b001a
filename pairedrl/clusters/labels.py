"""Reads the names that stored mentions give, and chooses the wording that labels a cluster."""

from collections.abc import Sequence
from itertools import compress

import pyarrow as pa

from pairedrl.names.name import Name
from pairedrl.names.parsing import name_of
from pairedrl.storage.tables import rows_of
from pairedrl.text.english.pronouns import is_pronoun


def names_given(mentions: pa.Table) -> list[Name | None]:
    """Returns the name that each mention gives. An event, a pronoun and a description give none."""
    rows = rows_of(mentions, "kind", "text", "type", "name")
    return [name_of(*rest) if kind == "entity" else None for kind, *rest in rows]


def label_of(wordings: Sequence[str], named: Sequence[bool] = ()) -> str:
    """Picks from `wordings`, commonest first. It takes one that is `named` before a noun, and a pronoun last."""
    nouns = [wording for wording in wordings if not is_pronoun(wording)] or wordings
    common = nouns[0].split()  # Beside "the pirates", "Pirates" only opens a sentence.
    return next((each for each in compress(wordings, named) if each.lower() not in common), nouns[0])
