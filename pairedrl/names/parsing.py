"""Finds the name in a mention that no reader has marked one in: "Barack Obama" in "US President Barack Obama's"."""

import re
import unicodedata
from functools import lru_cache

from pairedrl.names import lexicon
from pairedrl.names.lexicon import is_common
from pairedrl.names.name import Name, is_region, name_from, plain_type
from pairedrl.text.english.calendar import WEEKDAYS
from pairedrl.text.english.pronouns import is_pronoun
from pairedrl.text.lemmas import head_word

_TOKEN = re.compile(r"(?:[A-Z]\.)+[A-Z]\b\.?|\w[\w&]*(?:[-']\w+)*|\S")
_POSSESSIVE = re.compile(r"\s*'s?$")
_ROLE = re.compile(r"(?:er|or|ist|[ae]nt|man|ian|aut|ess|ed|ing|al|s|icane|oon)$")
_LONGEST = 200
"""A mention with more characters is a description."""


def _tokens(text: str) -> list[str]:
    return [each for each in _TOKEN.findall(text) if each != "."]


def _is_capitalised(token: str) -> bool:
    """Tells whether a word starts with a capital, or is written like "al-Zawahri", "d'Escoto" or "iPad"."""
    return token[0].isupper() or bool(re.match(r"[a-z]{1,3}[-']?[A-Z]", token))


def _is_ordinary(token: str) -> bool:
    return len(token) > 1 and token.lower() not in lexicon.formal_names() and is_common(token)


def _describes(token: str) -> bool:
    """Tells whether a word is a title or a word for a people (singular or plural), or a possessive."""
    forms = {form for part in token.lower().split("-") for form in (part, part.removesuffix("s"))}
    return not (forms.isdisjoint(lexicon.BEFORE_A_NAME) and forms.isdisjoint(lexicon.PEOPLES)) or token.endswith("'s")


def _is_acronym(token: str, among: list[str]) -> bool:
    """Tells whether a word is in capitals while its neighbours are not."""
    return token.isupper() and len(token) > 1 and "." not in token and not (len(among) > 1 and among[-1].isupper())


def _start_of_name(tokens: list[str]) -> int:
    """Finds where a name starts. A common word is left out, unless it is the only first name, as in "Ariel Sharon"."""
    first = len(tokens) - 1
    while first and not _describes(before := tokens[first - 1]) and not _is_acronym(before, tokens):
        if before not in lexicon.PARTICLES:
            has_first_name = sum(len(each) > 1 for each in tokens[first:]) > 1
            is_ordinary = (has_first_name or _ROLE.search(before)) and _is_ordinary(before.split("-")[-1].title())
            is_place = (has_first_name or "." in before) and (place := name_from(before, "place")) and is_region(place)
            if not _is_capitalised(before) or is_ordinary or is_place:
                break
        first -= 1
    return first


def _written(words: list[str], text: str) -> str:
    written = re.search(r"[\s.]*".join(map(re.escape, words)), text)
    return written[0] if written else " ".join(words)


def _person(text: str) -> Name | None:
    """Reads a person's name from the capitalised words that end with the head, after any title or people."""
    text = re.sub(r",\s*(?=[JS]r\b)", " ", text)
    tokens = _tokens(text[: head_word(text, (0, len(text))).end])
    generation = [tokens.pop()] if len(tokens) > 1 and tokens[-1].lower() in lexicon.GENERATIONS else []
    if not tokens or not _is_capitalised(tokens[-1]) or _is_acronym(tokens[-1], tokens[:-1] * 2):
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
    return name_from(_written(words + generation, text), "person")


def _thing(text: str, type: str | None) -> Name | None:
    """Reads a name of capitalised words. Only an organization's may follow small ones: "southern Iraq" is not Iraq."""
    tokens = _tokens(text := re.split(r"\s*[,(]", text)[0])
    has_article = bool(tokens) and tokens[0].lower() == "the"
    if not any(map(_is_capitalised, tokens := tokens[has_article:])):
        return None
    first = next(at for at, token in enumerate(tokens) if _is_capitalised(token))
    described, words = tokens[:first], tokens[first:]
    if (described and type != "organization") or lexicon.DETERMINERS & {each.lower() for each in tokens[: first + 1]}:
        return None
    if lexicon.LINKING.intersection(described) or words[-1] in lexicon.LINKING or is_pronoun(" ".join(words)):
        return None
    if not all(_is_capitalised(word) or word[0].isdigit() or word in lexicon.LINKING for word in words):
        return None
    name = name_from(_written(words, text), type or "other")
    if name and len(words) == 1 and not (words[0].isupper() or is_region(name)):
        may_open_a_sentence = not has_article and (type != "organization" or name.key.endswith(("s", "police")))
        return None if _describes(words[0]) or (may_open_a_sentence and is_common(words[0])) else name
    return name


@lru_cache(1 << 16)
def name_in(text: str, type: str | None) -> Name | None:
    """Returns the name that a mention gives, if any. `type` is a `plain_type`."""
    if type == "time" or text.islower() or len(text) > _LONGEST or text in WEEKDAYS:
        return None
    text = _POSSESSIVE.sub("", " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split()))
    if not text:
        return None
    place = (thing := _thing(text, type)) and name_from(thing.shown, "place")
    if place and is_region(place) and (type != "person" or len(place.words) > 1):
        return place
    if type:
        return _person(text) if type == "person" else thing
    person, tokens = _person(text), _tokens(text)
    is_titled = any(token.lower() in lexicon.BEFORE_A_NAME for token in tokens[:-1])
    is_plain = person and person.shown == text and len(tokens) > 1 and not any(map(_is_ordinary, tokens))
    return person if person and (is_titled or is_plain) else thing


def name_of(text: str, type: str | None, marked: str | None) -> Name | None:
    """Returns a stored mention's name. `marked` is the reader's: empty for no name, and None if it marks none."""
    if marked is None:
        return name_in(text, plain_type(type))
    return name_from(marked, plain_type(type) or "other") if marked else None
