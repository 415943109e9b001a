"""Finds the name that each pronoun of a document stands for, where that is sure enough.

A pronoun's links lead back to a mention that gives a name. The way there is as sure as its weakest link. The name
comes from the document itself, since an entity's name has all the mistakes of linking across documents.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from pairedrl.answers.rewriting.grammar import GENDERS, Gender, Wording
from pairedrl.names.forms import is_short_for, without_generation
from pairedrl.names.lexicon import BEFORE_A_NAME, is_common
from pairedrl.names.name import Name, is_region, name_from, plain_type
from pairedrl.names.parsing import name_in, name_of

THRESHOLDS: dict[Gender, float] = {"he": 0.8, "she": 0.8, "it": 0.8, "they": 0.85}
DISPUTED = 0.95
"""A "he" or "she" needs this score if it follows another person's name."""
_TYPES: dict[Gender, tuple[str | None, ...]] = {
    "he": ("person", None),
    "she": ("person", None),
    "it": ("organization", "place", "other", None),
    "they": ("organization",),
}
_WITH_ARTICLE = re.compile(r"United |Netherlands|Philippines|Bahamas|Maldives|Gambia|.*(Republic|Islands)")
_INITIALS = re.compile(r"(?:[A-Z]\.?){2,3}")


class Linked(NamedTuple):
    """Holds an entity mention and the link to its antecedent."""

    id: str
    start: int
    end: int
    type: str | None
    entity: str
    antecedent: str | None
    score: float
    """This is the score of that link."""
    told: str | None = None
    """If a user's correction equates it with another mention, this is a wording of that."""
    name: str | None = None
    """This is the name that the run stored for it. It is empty for no name, and None if the run stores none."""


class _Way(NamedTuple):
    """Describes the path of links from a mention back to a name."""

    name: Name
    type: str | None
    score: float
    gender: Gender | None = None
    """This is set if the path passes a "he" or a "she"."""


def _are_one(one: Name, other: Name) -> bool:
    return is_short_for(one, other) or is_short_for(other, one)


def _of_region(name: Name) -> str:
    """Writes out a country's initials, and adds the article that some countries take."""
    shown = name.key.title() if _INITIALS.fullmatch(name.shown) else name.shown
    return f"the {shown}" if _WITH_ARTICLE.match(shown) else shown


class Referents:
    """Knows the names of one document, and which of them each of its pronouns leads to."""

    def __init__(self, text: str, mentions: Sequence[Linked], entity_names: Mapping[str, str]) -> None:
        self._text, self._entity_names = text, entity_names
        self._mentions = sorted(mentions, key=lambda each: (each.start, each.end))
        self._by_id = {each.id: each for each in mentions}
        self._ways: dict[str, _Way | None] = {}
        self._names: defaultdict[str, Counter[Name]] = defaultdict(Counter)
        self._people: set[Name] = set()
        self._after_the: set[str] = set()
        self._shared: set[str] = set()
        """These surnames follow a word that may be another's first name, as in "Apple Martin"."""
        self._surely_names: set[str] = set()
        """These words follow a title, or are part of a full name."""
        self._genders: defaultdict[str, set[Gender | None]] = defaultdict(set)
        for each in self._mentions:
            self._genders[each.entity].add(self._gender(each))
            if name := name_of(wording := text[each.start : each.end], each.type, each.name):
                self._ways[each.id] = _Way(name, plain_type(each.type), 1)
                self._names[each.entity][name] += 1
                self._note(name, wording)
            elif each.told:
                self._follow_correction(each, each.told)

    def _note(self, name: Name, wording: str) -> None:
        if name.is_person and not name.is_lone:
            self._people.add(name)
            self._surely_names.update(name.words)
        if name.is_lone and (before := wording.partition(name.shown)[0].split()):
            if before[-1].lower().rstrip(".") in BEFORE_A_NAME:
                self._surely_names.add(name.key)
            elif before[-1].istitle():
                self._shared.add(name.key)
        if " ".join(wording.lower().split()).startswith(f"the {name.shown.lower()}"):
            self._after_the.add(name.shown)

    def _gender(self, mention: Linked) -> Gender | None:
        return GENDERS.get(self._text[mention.start : mention.end].lower())

    def _follow_correction(self, mention: Linked, told: str) -> None:
        gender = self._gender(mention)
        type = _TYPES[gender][0] if gender else plain_type(mention.type)
        for wording in (told, self._entity_names.get(mention.entity, "")):
            if name := name_in(wording, type):
                self._ways[mention.id] = _Way(name, type, 1)
                return self._note(name, wording)

    def _way(self, mention: Linked) -> _Way | None:
        """Follows a mention's links to a name, but none between two entities: clustering or a correction undid it."""
        passed, at = [], mention
        while at.id not in self._ways:
            self._ways[at.id] = None
            if (earlier := self._by_id.get(at.antecedent or "")) and earlier.entity == at.entity:
                passed.append(at)
                at = earlier
        way = self._ways[at.id]
        for each in reversed(passed):
            gender = gender if (gender := self._gender(each)) in ("he", "she") else None
            if not way or (gender and way.gender not in (None, gender)):
                return None
            self._ways[each.id] = way = way._replace(score=min(way.score, each.score), gender=gender or way.gender)
        return way

    def _fullest(self, name: Name, entity: str, type: str | None) -> Name:
        """Returns the entity's name if this is a form of it. A surname that two people here share stays short."""
        namesakes = [each for each in self._people if is_short_for(name, each)]
        are_one = all(_are_one(*pair) for pair in combinations(namesakes, 2))
        if not are_one or name.key in self._shared or self._genders[entity] >= {"he", "she"}:
            return name
        forms = [each for each, _ in self._names[entity].most_common() if is_short_for(name, each)]
        written = self._entity_names.get(entity, "")
        known = name_from(written, type) if type else name_in(written, None)
        # Only the document shows whether a thing's name takes an article.
        if known and is_short_for(name, known) and (known.is_person or known in forms):
            forms.insert(0, known)
        forms = [each for each in forms if all(_are_one(each, other) for other in namesakes)]
        return min([*forms, name], key=lambda each: each.is_lone or len(each.words) == 1)

    def _wording(self, way: _Way, entity: str, *, is_person: bool) -> Wording | None:
        """Returns the name as it is to be written, or None for a headline's "Driver", which only looks like one."""
        name = self._fullest(way.name, entity, way.type)
        if not is_person and is_region(name):
            return Wording(_of_region(name), is_person=False)
        if is_person and " " not in name.shown and is_common(name.shown) and name.key not in self._surely_names:
            return None
        return Wording(f"the {name.shown}" if name.shown in self._after_the else name.shown, is_person=is_person)

    def _is_disputed(self, pronoun: Linked, gender: Gender, name: Name, named: list[tuple[str, Name]]) -> bool:
        """Tells whether someone else is the last named person whom the pronoun could mean."""
        other = "he" if gender == "she" else "she"
        entity, last = next((each for each in reversed(named) if other not in self._genders[each[0]]), ("", name))
        return entity != pronoun.entity and without_generation(last)[-1] != without_generation(name)[-1]

    def pronouns(self) -> Iterator[tuple[Linked, Wording]]:
        """Yields each pronoun whose name is sure enough, with that name, in the order of the text."""
        named: list[tuple[str, Name]] = []
        for each in self._mentions:
            gender = self._gender(each)
            if not gender and (way := self._ways.get(each.id)) and way.type == "person":
                named.append((each.entity, way.name))
            if not gender or not (way := self._way(each)) or way.type not in _TYPES[gender]:
                continue
            is_person = gender in ("he", "she")
            is_disputed = is_person and self._is_disputed(each, gender, way.name, named)
            is_sure = way.score >= (DISPUTED if is_disputed else THRESHOLDS[gender])
            fits = is_person or not way.name.is_person
            if is_sure and fits and (wording := self._wording(way, each.entity, is_person=is_person)):
                yield each, wording
