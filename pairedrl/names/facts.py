"""Reads what the words around a name state of its bearer. A fact is a sort and a value, as in `age:58`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pairedrl.names import lexicon
from pairedrl.names.name import Name, is_region
from pairedrl.text.english.pronouns import is_pronoun
from pairedrl.vocabulary import Span

_NEAR = 80
"""So many characters on each side of a name are looked at."""
_AGE_AFTER = re.compile(r"\s*(?:,\s*(?:aged? |now |an? )?|\(aged? )(\d\d?)(?:\s*[,).](?!\d)|-year-old)")
"""A bare number in brackets is as often a score or a seed."""
_AGE_BEFORE = re.compile(r"\b(\d\d?)-year-old(?:\s+\w+){0,2}\s*$")
_AGE_LATER = re.compile(r"[^.;]*?\b(?:aged|at the age of) (\d\d?)\b")
_WORD_BEFORE = re.compile(r"([^\W\d]{2,})\s*\.?\s*$")
_PRONOUN = re.compile(r"\b(?:[Hh](?:e|is|im|er)|[Ss]he)\b")
_THE = re.compile(r"\b[Tt]he\s+$")
_COMMA = re.compile(r"\s*,\s*")
_LIST_GOES_ON = re.compile(r"\s*(?:,|,?\s*(?:and|or))\s+(?:[A-Z]|the [A-Z])")
_PHRASE_ENDS = re.compile(r"""\s*(?:[,.;:)"”]|['’](?!s)|$)""")
_POSSESSIVE = re.compile(r"\s*['’]s\b")
_ALIAS = re.compile(
    r"""[\s,(]* (?:(?:who\ |which\ )?(?:is|was)\ )? (?:(?:also|better|commonly|now|formerly|later|since)\ )?
    (?P<link>known\ as|a\.?k\.?a\.?|alias|renamed|nicknamed|formerly|born|n[eé]e) [\s"“‘']+ (?:the\ )?""",
    re.VERBOSE,
)


class Placed(NamedTuple):
    """Holds a name, and where it and its mention are in their text."""

    name: Name
    span: Span
    mention_start: int


def sex_in(word: str) -> list[str]:
    """Returns the fact that a pronoun or a word such as "Mrs" or "son" states, if the word is one."""
    return ["sex:m"] if (word := word.lower()) in lexicon.MALE else ["sex:f"] if word in lexicon.FEMALE else []


def _of_person(text: str, each: Placed, next_person: int) -> Iterator[str]:
    (start, end), first = each.span, max(each.span[0] - _NEAR, 0)
    age = _AGE_AFTER.match(text, end) or _AGE_BEFORE.search(text, first, start)
    if age := age or _AGE_LATER.match(text, end, min(end + _NEAR, next_person)):
        yield f"age:{int(age[1])}"
    if pronoun := _PRONOUN.search(text, end, min(end + 2 * _NEAR, next_person)):
        yield sex_in(pronoun[0])[0].replace("sex", "pronoun")  # It may mean someone else, so it is only a hint.
    if before := _WORD_BEFORE.search(text, first, start):
        word = before[1].lower()
        is_title = word in lexicon.BEFORE_A_NAME or (before.start() >= each.mention_start and word != "the")
        if sex_in(word) and not is_pronoun(word):
            yield from sex_in(word)
        elif is_title:
            yield f"job:{word[:3]}"  # "Sen." is "Senator".


def facts_around(text: str, names: Sequence[Placed]) -> list[list[str]]:
    """Returns the facts of each of a text's names, which are in order."""
    facts, next_person = list[list[str]](), len(text)
    for each, following in zip(reversed(names), [None, *names[:0:-1]], strict=False):
        facts.append(list(_of_person(text, each, next_person)) if each.name.is_person else [])
        if not each.name.is_person and _THE.search(text, max(each.span[0] - _NEAR, 0), each.span[0]):
            facts[-1].append("after:the")
        next_person = each.span[0] if each.name.is_person else next_person
        is_town, end = each.name.type == "place" and not is_region(each.name), each.span[1]
        is_placed = following and is_region(following.name) and _COMMA.fullmatch(text, end, following.span[0])
        if is_town and following and is_placed and not _LIST_GOES_ON.match(text, following.span[1]):
            facts[-1].append("in:" + "_".join(following.name.words))
    return facts[::-1]


def is_alias(text: str, one: Placed, following: Placed) -> bool:
    """Tells whether the words between two names say that they have one bearer. "formerly Voss's aide" does not."""
    between, end = _ALIAS.fullmatch(text, one.span[1], following.span[0]), following.span[1]
    if not between or one.name.is_person != following.name.is_person or _POSSESSIVE.match(text, end):
        return False
    return between["link"] != "formerly" or bool(_PHRASE_ENDS.match(text, end))
