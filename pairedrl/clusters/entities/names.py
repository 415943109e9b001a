"""Finds the name that a mention gives, if it gives one: "Barack Obama" in "US President Barack Obama's"."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, NamedTuple

from pairedrl.clusters.entities import lexicon
from pairedrl.clusters.labels import is_common
from pairedrl.text.english.pronouns import is_pronoun
from pairedrl.text.lemmas import head_word

Sort = Literal["person", "surname", "thing", "acronym", "word"]
"""`word` is a name of one word whose type is not known, and which may therefore be a surname."""

_TOKEN = re.compile(r"(?:[A-Z]\.)+[A-Z]\b\.?|\w[\w&]*(?:[-']\w+)*|\S")
_POSSESSIVE = re.compile(r"\s*'s?$")
_ROLE = re.compile(r"(?:er|or|ist|[ae]nt|man|ian|aut|ess|ed|ing|al|s|icane|oon)$")
_TYPES = {
    "person": ("per", "human_part_per"),
    "organization": ("org", "human_part_org"),
    "place": ("place", "loc", "gpe", "fac", "human_part_gpe"),
    "time": ("time", "date"),
}
"""The types of the reader, ECB+, MEANTIME, ACE, OntoNotes and GUM start with these."""
_ALIKE = 0.75
_LONGEST = 200
"""A mention with more characters is a description."""


class Name(NamedTuple):
    sort: Sort
    key: str
    """This is equal for two ways of writing the name."""
    block: str
    """This is equal for all names that one entity may go by: a person's surname, or the initials of another name."""
    shown: str


@lru_cache(1 << 10)
def plain_type(type: str | None) -> str | None:
    """Maps any corpus's type to person, organization, place, time or other, and a missing type to None."""
    if type and type.lower() == "percent":
        return "other"
    return type and next((plain for plain, starts in _TYPES.items() if type.lower().startswith(starts)), "other")


def folded(text: str) -> str:
    """Removes case, accents and full stops."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if each != "." and not unicodedata.combining(each))


def _tokens(text: str) -> list[str]:
    return [each for each in _TOKEN.findall(text) if each != "."]


def _key(tokens: list[str]) -> str:
    return folded(" ".join(tokens)).replace("-", " ").replace("organisation", "organization")


_FAMOUS = {
    _key(_tokens(name)): Name("thing", names[0].lower(), names[0].lower(), name)
    for names in lexicon.COUNTRIES + lexicon.ALLIANCES
    for name in names
}
COUNTRY_KEYS = frozenset(names[0].lower() for names in lexicon.COUNTRIES)
FAMOUS_NAMES = {names[0].lower(): names[0] for names in lexicon.COUNTRIES + lexicon.ALLIANCES}
"""These are listed by key. The world has only one of each."""


def _is_capitalised(token: str) -> bool:
    """Tells whether a word starts with a capital, or is written like "al-Zawahri", "d'Escoto" or "iPad"."""
    return token[0].isupper() or bool(re.match(r"[a-z]{1,3}[-']?[A-Z]", token))


def _is_ordinary(token: str) -> bool:
    form = token.lower()
    return len(form) > 1 and form not in lexicon.WORD_NAMES and form not in lexicon.LONG_FORMS and is_common(token)


def _describes(token: str) -> bool:
    """Tells whether a word is a title or a word for a people (singular or plural), a possessive, or an acronym."""
    forms = {form for part in token.lower().split("-") for form in (part, part.removesuffix("s"))}
    if not (forms.isdisjoint(lexicon.BEFORE_A_NAME) and forms.isdisjoint(lexicon.PEOPLES)):
        return True
    return token.endswith("'s") or (token.isupper() and len(token) > 1 and "." not in token)


def _start_of_name(tokens: list[str]) -> int:
    """Finds where a name starts. A common word is left out, unless it is the only first name, as in "Ariel Sharon"."""
    first = len(tokens) - 1
    while first and not _describes(before := tokens[first - 1]) and _key([before]) not in _FAMOUS:
        if before not in lexicon.PARTICLES:
            has_first_name = sum(len(each) > 1 for each in tokens[first:]) > 1
            is_role = _ROLE.search(before) or before.lower() in lexicon.INSTITUTIONS
            if not _is_capitalised(before) or ((has_first_name or is_role) and _is_ordinary(before.split("-")[-1])):
                break
        first -= 1
    return first


def _shown(words: list[str], text: str) -> str:
    written = re.search(r"[\s.]*".join(map(re.escape, words)), text)
    return written[0] if written else " ".join(words)


def _person(text: str) -> Name | None:
    """Reads a person's name from the capitalised words that end with the head, after any title or people."""
    text = re.sub(r",\s*(?=[JS]r\b)", " ", text)
    tokens = _tokens(text[: head_word(text, (0, len(text))).end])
    generation = [tokens.pop()] if len(tokens) > 1 and tokens[-1].lower() in lexicon.GENERATIONS else []
    if not tokens or not _is_capitalised(tokens[-1]):
        return None
    first = _start_of_name(tokens)
    words, before = tokens[first:], tokens[first - 1].lower() if first else ""
    if _describes(words[-1]) and (len(words) == 1 or words[-1].lower() not in lexicon.REIGNING):
        return None
    if before in lexicon.DETERMINERS or (before == "the" and len(words) == 1) or is_pronoun(words[-1]):
        return None
    if len(words) == 1 and not _describes(before) and text != words[0] and _is_ordinary(words[0]):
        return None
    if len(words) > 1 and all(map(_is_ordinary, words)):  # A headline's "Defensive Tackle".
        return None
    if before in lexicon.REIGNING and (len(words) == 1 or generation):
        words = [tokens[first - 1], *words]
    surname, shown = folded(words[-1]), _shown(words + generation, text)
    if all(word.lower() in lexicon.PARTICLES for word in words[:-1]):
        return Name("surname", surname, surname, shown)
    given = (part for word in words[:-1] for part in word.split(".") if part)
    return Name("person", folded(" ".join([*given, surname, *generation])), surname, shown)


def _thing(text: str, type: str | None) -> Name | None:
    """Reads a name of capitalised words. Only an organization's may follow small ones: "southern Iraq" is not Iraq."""
    tokens = _tokens(text := re.split(r"\s*[,(]", text)[0])
    tokens = tokens[1:] if tokens and tokens[0].lower() == "the" else tokens
    if not tokens or not any(map(_is_capitalised, tokens)):
        return None
    if famous := _FAMOUS.get(_key(tokens)):
        return None if famous.shown == "US" and tokens == ["Us"] else famous
    first = next(at for at, token in enumerate(tokens) if _is_capitalised(token))
    described, words = tokens[:first], tokens[first:]
    if (described and type != "organization") or lexicon.DETERMINERS & {each.lower() for each in tokens[: first + 1]}:
        return None
    if lexicon.LINKING.intersection(described) or words[-1] in lexicon.LINKING or is_pronoun(" ".join(words)):
        return None
    if not all(_is_capitalised(word) or word[0].isdigit() or word in lexicon.LINKING for word in words):
        return None
    if famous := _FAMOUS.get(_key(words)):
        return famous
    telling = [word for word in words if word not in lexicon.LINKING]
    if all(word.lower() in lexicon.INSTITUTIONS for word in telling):
        return None
    key, shown = _key(words), _shown(words, text)
    if len(words) > 1:
        return Name("thing", key, folded("".join(word[0] for word in telling)), shown)
    if words[0].isupper():
        return Name("acronym", key, key, shown)
    if _describes(words[0]) or (is_common(words[0]) and (type != "organization" or key.endswith("s"))):
        return None  # Its capital may only start a sentence.
    return Name("thing" if type else "word", key, key, shown)


@lru_cache(1 << 16)
def name_of(text: str, type: str | None) -> Name | None:
    """Returns the name that a mention gives, if any. `type` is a `plain_type`."""
    if type == "time" or text.islower() or len(text) > _LONGEST:
        return None
    text = _POSSESSIVE.sub("", " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split()))
    if not text:
        return None
    if (thing := _thing(text, type)) and thing.key in FAMOUS_NAMES and (type != "person" or " " in thing.key):
        return thing
    if type == "person":
        return _person(text)
    if type or (thing and thing.sort != "thing"):
        return thing
    person, tokens = _person(text), _tokens(text)
    is_titled = any(token.lower() in lexicon.BEFORE_A_NAME for token in tokens[:-1])
    is_plain = person and person.shown == text and not any(map(_is_ordinary, tokens))
    return person if person and (is_titled or is_plain) else thing


def first_name(key: str) -> str:
    first = key.partition(" ")[0]
    return lexicon.LONG_FORMS.get(first, first)


def _parts(key: str) -> tuple[str, str, str]:
    """Returns a person's first name, middle initials and generation."""
    words = key.split()
    generation = words.pop() if words[-1] in lexicon.GENERATIONS else ""
    return first_name(key), "".join(word[0] for word in words[1:-1]), generation


def may_be_one_person(one: str, other: str) -> bool:
    """Tells whether two keys with one surname may be one person's. A middle name may be left out, but "Jr" may not."""
    (first, middle, generation), (their_first, their_middle, their_generation) = _parts(one), _parts(other)
    middles_agree = middle == their_middle or not (middle and their_middle)
    return (first, generation) == (their_first, their_generation) and middles_agree


def _alike(one: str, other: str) -> bool:
    short, long = sorted((lexicon.LONG_FORMS.get(word, word) for word in (one, other)), key=len)
    return long.startswith(short[: 3 if len(short) > 2 else 1]) or SequenceMatcher(None, short, long).ratio() >= _ALIKE


def are_two_people(one: str, other: str) -> bool:
    """Tells whether two keys cannot be one person's, even with another spelling or with some names left out."""
    ours, theirs = sorted((one.split(), other.split()), key=len)
    if ours[-1] != theirs[-1] and {ours[-1], theirs[-1]} <= lexicon.GENERATIONS:
        return True
    return sum(any(_alike(word, each) for each in theirs if len(each) > 1 or each == theirs[0]) for word in ours) < 2
