"""Tells how one name could be a form of another, and under which handles the two find each other.

That is no judgement yet. "Boston" could be short for "Boston Globe", and `score.py` decides whether it is.
"""

import re
from functools import lru_cache
from itertools import permutations
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from pairedrl.names import lexicon
from pairedrl.names.name import Name, Words, is_within

Shape = Literal["same", "whole", "order", "initials", "last", "first", "inside"]
"""The short name has all the words of the long one, in another order, their initials, or those at that place."""
_SOUNDS = str.maketrans("cgqxzvdbj", "kkkssftpk", "aeiouyhw")
_DOUBLED = re.compile(r"(.)\1+")
_ALIKE = 0.7
_MOST_WORDS = 8
"""Of a longer name, only so many words get handles."""


class Form(NamedTuple):
    shape: Shape
    changes: frozenset[str] = frozenset()
    """These say how words differ: by an `initial`, a `nickname`, being `clipped`, a `plural` or their `spelling`."""
    likeness: float = 1
    """This is of the two words that are spelled least alike."""
    extra: Words = ()
    """Only the long name has these words."""


def telling(name: Name) -> Words:
    return tuple(word for word in name.words if word not in lexicon.LINKING) or name.words


def without_generation(name: Name) -> Words:
    has_one = name.is_person and len(name.words) > 1 and name.words[-1] in lexicon.GENERATIONS
    return name.words[:-1] if has_one else name.words


@lru_cache(1 << 16)
def sound(word: str) -> str:
    """Keeps a word's consonants, roughly, so that "Gaddafi" and "Qadhafi" are equal."""
    return _DOUBLED.sub(r"\1", word.translate(_SOUNDS)) or word


def _change(one: str, other: str, is_first_name: bool) -> str | None:
    """Tells how two words differ, with "" for not at all, and None for too much."""
    short, long = sorted((one, other), key=len)
    if short == long or not (short.isalpha() and long.isalpha()):
        return "" if short == long else None
    if len(short) == 1:
        return "initial" if long[0] == short else None
    formal = lexicon.formal_names()
    if is_first_name and (one in formal.get(other, ()) or other in formal.get(one, ())):
        return "nickname"
    if one in formal and other in formal:  # "Paula" is no slip for "Paul".
        return None
    if long == short + "s":
        return "plural"
    if len(short) > 3 and len(long) - len(short) < 3 and Indel.normalized_similarity(short, long) >= _ALIKE:
        return "spelling"
    return "clipped" if len(short) > 2 and len(long) - len(short) > 1 and is_within(short, long) else None


def _aligned(short: Words, long: Words, is_person: bool) -> Form | None:
    """Finds each word of the short name in the long one, from the end. An equal word goes before a changed one."""
    places, changes, likeness, stop = [], [], 1.0, len(long)
    for at in reversed(range(len(short))):
        is_first_name = is_person and at < len(short) - 1
        tried = ((place, _change(short[at], long[place], is_first_name)) for place in reversed(range(at, stop)))
        if not (found := [(place, change) for place, change in tried if change is not None]):
            return None
        stop, change = min(found, key=lambda each: bool(each[1]))
        places.append(stop)
        changes.append(change)
        if change == "spelling":
            likeness = min(likeness, Indel.normalized_similarity(short[at], long[stop]))
    if not {"", "spelling", "plural"}.intersection(changes):
        return None
    shape: Shape = "inside"
    if places[0] - places[-1] == len(short) - 1 and (stop == 0 or places[0] == len(long) - 1):
        shape = "whole" if len(short) == len(long) else "first" if stop == 0 else "last"
    extra = tuple(word for place, word in enumerate(long) if place not in places)
    return Form(shape, frozenset(changes) - {""}, likeness, extra)


def _initials(name: Name) -> set[str]:
    """Returns a name's initials, with and without words such as "of", and those of "US Navy" without its country."""
    words = name.words[2:] if name.words[:2] == ("united", "states") else name.words
    ways = (way for each in {name.words, words} for way in (each, [word for word in each if word in telling(name)]))
    return {"".join(word[0] for word in way) for way in ways if len(way) > 1}


@lru_cache(1 << 16)
def form_of(short: Name, long: Name) -> Form | None:
    """Returns how the first name could be a form of the second, which has no fewer words."""
    if "".join(short.words) == "".join(long.words):
        return Form("same")
    ours, theirs = telling(short), telling(long)
    if sorted(ours) == sorted(theirs):
        is_western = long.is_person and ours != theirs and any(word in lexicon.formal_names() for word in ours)
        return None if is_western else Form("order")  # Ming Yao is Yao Ming, but Ryan Paul is not Paul Ryan.
    if short.key in _initials(long) and sum(map(str.isupper, short.shown)) > 1:
        return Form("initials")
    if len(ours) == 1:
        theirs = tuple(word for word in without_generation(long) if word in theirs)
    return _aligned(ours, theirs, long.is_person) if len(ours) <= len(theirs) else None


def are_akin(one: Name, other: Name) -> bool:
    return bool(form_of(one, other) or form_of(other, one))


def _first_names(name: Name, word: str) -> set[str]:
    return {word, *(lexicon.formal_names().get(word, ()) if name.is_person else ())}


@lru_cache(1 << 16)
def sought_under(name: Name) -> tuple[tuple[str, str], ...]:
    """Returns the handles under which a name looks for its longer forms. The first part of each is the same *block*."""
    words = [word for word in without_generation(name) if word in telling(name)] or list(name.words)
    block = sound(words[-1])
    if len(words) == 1:
        return ((block, words[0]), (block, "")) if len(words[0]) > 3 else ((block, words[0]),)
    return tuple(sorted({(block, " " + sound(first)[:2]) for first in _first_names(name, words[0])}))


@lru_cache(1 << 16)
def listed_under(name: Name) -> frozenset[tuple[str, str]]:
    """Returns the handles under which a name's shorter forms find it."""
    words = [word for word in without_generation(name) if word in telling(name) and len(word) > 1][:_MOST_WORDS]
    alone = {*words[:1], *words[-1:], *(words if name.is_person else ())}
    handles = {(sound(word), detail) for word in alone for detail in (word, "")}
    joined = ["".join(name.words)] if len(name.words) == 2 and not name.is_person else []
    handles |= {(sound(word), word) for word in (*(() if name.is_person else _initials(name)), *joined)}
    for last, first in permutations(words, 2):
        handles |= {(sound(last), " " + sound(each)[:2]) for each in _first_names(name, first)}
    return frozenset(handles.union(sought_under(name)))


def block_of(name: Name) -> str:
    return sought_under(name)[0][0]


def is_short_for(short: Name, long: Name) -> bool:
    """Tells whether a name is plainly the other or short for it, with no word spelled otherwise."""
    form = form_of(short, long)
    if not form or form.changes - {"nickname", "initial"} or lexicon.GENERATIONS.intersection(form.extra):
        return False
    return long.is_person or form.shape in ("same", "initials")
