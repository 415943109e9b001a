"""Stores the user's table of entities under keys, and finds the rows that a name fits.

A key is a name's first and last word. So it is the same with or without middle names, and whatever the name's type.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from pairedrl.names import lexicon
from pairedrl.names.forms import is_short_for
from pairedrl.names.name import Name, name_from
from pairedrl.storage import Location
from pairedrl.storage.stage import read_where
from pairedrl.storage.tables import rows_of
from pairedrl.text.folding import folded

KNOWN_ENTITIES = pa.schema(dict.fromkeys(["key", "known_id", "type", "names"], pa.string()))
"""A row is stored once under each of its keys, in their order. It has a line for its name, and one for each alias."""
KNOWN_GROUP = 256
"""A row group of the stored table has so many rows."""
_KEYS_AT_ONCE = 256
"""A task reads at most the row groups of so many keys at a time, however large the table is."""
_WORD = re.compile(r"[a-z0-9]+")
EXACT, UNTYPED, CONFUSED = 3, 2, 1
"""A row has a name's type, or one of the two has none, or they have types that a reader takes for each other."""


class Row(NamedTuple):
    id: str
    type: str | None
    names: tuple[str, ...]

    def read_as(self, type: str) -> list[Name]:
        return [name for each in self.names if (name := name_from(each, type))]


class Fit(NamedTuple):
    """Says how a name fits a row."""

    row: Row
    is_equal: bool
    """It has the words of the row's name or alias. Otherwise a nickname or middle names are the difference."""
    typing: int
    is_spelled_so: bool
    """It also has the same legal form, or none on both sides."""
    is_its_name: bool
    """It is spelled as the row's name, and not only as an alias."""


def _key(words: tuple[str, ...]) -> str:
    words = words[:-1] if len(words) > 1 and words[-1] in lexicon.GENERATIONS else words
    return words[0] + words[-1] if len(words) > 1 else words[0]


def key_for(written: str, type: str | None) -> str | None:
    """Returns the key of a row's name or alias, or None if that has no letter and no digit."""
    name = name_from(written, "place" if type == "place" else "other")
    return _key(name.words) if name else None


@cache
def _other_first_names() -> dict[str, set[str]]:
    others = defaultdict(set)
    for nickname, formal in lexicon.formal_names().items():
        for each in formal:
            others[nickname].add(each)
            others[each].add(nickname)
    return dict(others)


def _keys_of(name: Name) -> set[str]:
    words = (name_from(name.shown, "other") or name).words
    firsts = _other_first_names().get(words[0], ()) if name.type in ("person", "other") and words[1:] else ()
    return {_key(name.words), _key(words), *(_key((first, *words[1:])) for first in firsts)}


def rows_near(table: Location, names: Collection[Name]) -> dict[Name, list[Row]]:
    """Reads for each name the rows that it may fit."""
    keys, found = {name: _keys_of(name) for name in names}, defaultdict[str, list[Row]](list)
    wanted = sorted({key for own in keys.values() for key in own})
    for at in range(0, len(wanted), _KEYS_AT_ONCE):
        rows = read_where(table, key=wanted[at : at + _KEYS_AT_ONCE])
        for key, id, type, written in rows_of(rows, *KNOWN_ENTITIES.names):
            found[key].append(Row(id, type, tuple(written.split("\n"))))
    return {name: sorted({row for key in own for row in found.get(key, ())}) for name, own in keys.items()}


def _spelling(written: str) -> str:
    return "".join(_WORD.findall(folded(written).replace("&", "and").removeprefix("the ")))


def has_legal_form(written: str) -> bool:
    words = _WORD.findall(folded(written).replace(".", ""))
    return len(words) > 1 and words[-1] in lexicon.legal_forms()


def _typing(ours: str | None, theirs: str | None) -> int:
    """Tells how well a mention's type fits a row's, with 0 for not at all."""
    if not (ours and theirs):
        return UNTYPED
    if ours == theirs:
        return EXACT
    return CONFUSED if ours == "other" or "person" not in (ours, theirs) else 0


def _is_same_person(one: Name, other: Name) -> bool:
    """Tells whether two names differ only by a nickname, by initials, or by middle names that one lacks altogether."""
    short, long = sorted((one, other), key=lambda each: len(each.words))
    middle = [word for word in short.words[1:-1] if word not in lexicon.PARTICLES]
    if short.words[-1] in lexicon.GENERATIONS:
        middle = middle[:-1]
    is_comparable = not middle or len(short.words) == len(long.words)
    return one.is_person and not short.is_lone and is_comparable and is_short_for(short, long)


def _fit(name: Name, type: str | None, row: Row) -> Fit | None:
    if not (typing := _typing(type, row.type)):
        return None
    ours = name_from(name.shown, row.type or name.type) or name
    # A firm such as "Georgia Inc." is not the place that it is called after.
    names = [each for each in row.read_as(ours.type) if name.type != "place" or not has_legal_form(each.shown)]
    is_equal = any("".join(each.words) == "".join(ours.words) for each in names)
    if not (is_equal or any(_is_same_person(ours, each) for each in names)):
        return None
    spelled = [_spelling(each) == _spelling(name.shown) for each in row.names]
    return Fit(row, is_equal, typing, any(spelled), spelled[0])


def best_fits(name: Name, type: str | None, rows: Collection[Row]) -> list[Fit]:
    """Returns the rows that a name fits best. `type` is None if its mentions have none.

    A legal form chooses among rows that differ in nothing else. Without one, a name may be short for any of them.
    """

    def rank(fit: Fit) -> tuple[bool, bool, int]:
        return fit.is_equal, fit.is_spelled_so and has_legal_form(name.shown), fit.typing

    fits = [fit for row in rows if (fit := _fit(name, type, row))]
    best = max(map(rank, fits), default=None)
    return [fit for fit in fits if rank(fit) == best]
