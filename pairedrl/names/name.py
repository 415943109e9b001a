"""Defines a name, and the words by which two ways of writing it are equal."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from pairedrl.names import lexicon
from pairedrl.text.folding import folded

Words = tuple[str, ...]
_WORD = re.compile(r"[a-z0-9]+")
_DOTTED = re.compile(r"\b[a-z](?: ?\. ?[a-z]\b)+")
_APOSTROPHE = re.compile(r" ?'(?=\w)")
_CLIPPED = re.compile(r"(?:[A-Z]\. ?)?[A-Z][a-z]{1,4} ?\.")
_MARKS = str.maketrans("", "", "®™©℠")
_TYPES = {
    "person": ("per", "human_part_per"),
    "organization": ("org", "human_part_org"),
    "place": ("place", "loc", "gpe", "fac", "human_part_gpe"),
    "time": ("time", "date"),
}
"""The types of the reader, ECB+, MEANTIME, ACE, OntoNotes and GUM start with these."""


class Name(NamedTuple):
    words: Words
    """These are in small letters, without signs, an article or a legal form. A country has its usual name here."""
    type: str
    shown: str

    @property
    def key(self) -> str:
        return " ".join(self.words)

    @property
    def is_person(self) -> bool:
        return self.type == "person"

    @property
    def is_lone(self) -> bool:
        """Tells whether this is a person's surname or first name by itself, which many people may bear."""
        return self.is_person and sum(word not in lexicon.PARTICLES for word in self.words) < 2


@lru_cache(1 << 10)
def plain_type(type: str | None) -> str | None:
    """Maps any corpus's type to person, organization, place, time or other, and a missing type to None."""
    if type and type.lower() == "percent":
        return "other"
    return type and next((plain for plain, starts in _TYPES.items() if type.lower().startswith(starts)), "other")


def _words(written: str, is_person: bool) -> Words:
    """Splits a name. The letters of "U.S." are one word, and a person's initials are a word each."""
    text = folded(written.translate(_MARKS)).replace("&", " and ")
    if "'" in text:
        text = _APOSTROPHE.sub("", text) if text.count("'") == 1 else text
    if "." in text and not is_person:
        text = _DOTTED.sub(lambda letters: "".join(_WORD.findall(letters[0])), text)
    words = _WORD.findall(text)
    return tuple(words[1:] if len(words) > 1 and words[0] == "the" else words)


@cache
def countries() -> dict[Words, Words]:
    """Maps each name of a country to its usual one."""
    listed = lexicon.country_names()
    return {_words(name, False): _words(names[0], False) for names in listed for name in names}


@cache
def _regions() -> frozenset[Words]:
    return frozenset([*countries().values(), *(_words(each, False) for each in lexicon.states().values())])


def is_region(name: Name) -> bool:
    """Tells whether a name is that of a country or of a state."""
    return not name.is_person and name.words in _regions()


def is_within(short: str, long: str) -> bool:
    """Tells whether two words start alike, and the letters of the first are in the second, in their order."""
    letters = iter(long)
    return short[:1] == long[:1] and all(letter in letters for letter in short)


def state_for(written: str) -> str | None:
    """Returns the state that a clipped word with its full stop, such as "Conn." or "W.Va.", can only stand for."""
    if not _CLIPPED.fullmatch(written) or _words(written, False) in countries():
        return None
    letters, states = "".join(_WORD.findall(written.lower())), lexicon.states()
    fitting = [each for each in states.values() if is_within(letters, each.lower()) and len(letters) < len(each) - 1]
    starting = [each for each in fitting if each.lower().startswith(letters)] or fitting
    return states.get(letters.upper()) or (starting[0] if len(starting) == 1 else None)


def _of_thing(words: Words) -> Words:
    while len(words) > 1 and (words[-1] in lexicon.legal_forms() or words[-1] in ("and", "com")):
        words = words[:-1]
    if len(words) > 1 and words[0] in ("us", "uk"):
        words = countries()[words[:1]] + words[1:]
    return countries().get(words, words)


@lru_cache(1 << 16)
def name_from(written: str, type: str) -> Name | None:
    """Makes a name from its own words, as the reader marks them. `type` is a `plain_type`."""
    shown, is_person = " ".join(written.split()), type == "person"
    words = _words((type == "place" and state_for(shown)) or shown, is_person)
    return Name(words if is_person else _of_thing(words), type, shown) if words and type != "time" else None
