"""Finds the mentions of a sentence that take part in each of its events.

They are the event's arguments. A labeller often finds none for a noun, or for a verb that shares its subject with
another. Such an event borrows from the mention beside it, if only the words of a few common constructions lie between.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from pairedrl.mentions.tense import is_past_form
from pairedrl.text.english.pronouns import POSSESSIVES
from pairedrl.text.english.stop_words import FUNCTION_WORDS
from pairedrl.vocabulary import Kind, Role, Span

_POSSESSIVES = (POSSESSIVES - {"her"}) | {"whose"}
_OWNERS = ("PER", "ORG", "PLACE", "GPE", "HUMAN")
_AUXILIARY = (
    r"is|are|was|were|be|been|being|has|have|had|will|would|could|may|might|did|does|do|not|also|now|then|still|later"
    r"|first|\w+ly|(?:set|due|going|about|likely|the first) to"
)
_SUBJECT_OF = re.compile(rf"(?: ?,? (?:who|which)| that)?(?: (?:{_AUXILIARY}))+ | ?,? (?:who|which) ")
_NEXT_TO = re.compile(",? ")
_CAUSE_OF = re.compile(rf"(?: (?:in|on|of|last|this)(?: [\w.]+){{1,3}})?(?: that| which)?(?: (?:{_AUXILIARY}))* ")
_WHEREABOUTS = re.compile(r"\b(?:in|into|at|near|onto) $")
_AGENT = re.compile(r" (?:by|from|between) (?:the )?")
_OCCASION = re.compile(
    r"\b(?:[Ii]n (?:an?|two|three|several|his|her|its|their)|[Aa]t|[Dd]uring) (?:(?!(?:of|to|and|in) )[\w'’-]+ ){0,4}$"
)
_MODIFIER_OF = re.compile(r"(?: ?['’]s?)?(?: [a-z]+)? ")
_OBJECT_OF = re.compile(r" (?:(?:an?|his|her|its|their) (?:[a-z-]+ ){0,2})?")
_SHARED_SUBJECT = re.compile(rf"[^,;:\"“”]{{0,60}}?(?: to|,? (?:and|but))(?: (?:{_AUXILIARY}))* ")
_PARTICIPLE = re.compile(r"[^;:\"“”]{0,80}?(?:,| while| after| before| by| for| since| without) ")
_PASSIVE_PARTICIPLE = re.compile(f"{_PARTICIPLE.pattern}(?:being|having been|having) ")
_OPENING = re.compile(r"\W*(?:(?:After|Before|While|Since|When|On|By) )?")
_PREPOSITION = re.compile(r" (?:of|on|in|for|from|at|with|over|between) (?:the |an? )?")
_FUNCTION_WORD = re.compile(rf"\b(?:{'|'.join(sorted(FUNCTION_WORDS))}|after|before|is|was)\b")
_MOST_BETWEEN = 100
_MOST_PHRASES = 200
"""More in one sentence are a list or a table, where neighbours mean nothing."""


class Phrase(NamedTuple):
    """Holds a mention and its arguments."""

    mention_id: str
    start: int
    end: int
    type: str | None
    kind: Kind
    arguments: Mapping[Role, Span]

    @property
    def is_time(self) -> bool:
        return (self.type or "").upper().startswith(("TIM", "DATE"))


class Actors(NamedTuple):
    ids: list[str]
    """Who acts comes first, then who or what is acted on. In "the talks began", "talks" stands for its own actors."""
    are_borrowed: bool


def is_preposition(wording: str) -> bool:
    """Tells words like "according", which the reader takes for events but which have no time and no participants."""
    return wording.lower().startswith(("according", "following", "including", "regarding", "concerning"))


def filling(span: Span | None, phrases: Sequence[Phrase]) -> Phrase | None:
    """Returns the entity mention with that span, or else the first that overlaps it."""
    if not span:
        return None
    overlapping = (each for each in phrases if each.start < span[1] and span[0] < each.end and each.kind == "entity")
    return min(overlapping, key=lambda each: (each[1:3] != span, each.start, -each.end), default=None)


class _Sentence:
    def __init__(self, text: str, start: int, phrases: Sequence[Phrase]) -> None:
        self._text, self._start = text, start
        self._phrases = sorted((each for each in phrases if not each.is_time), key=lambda each: (each.end, -each.start))
        self.actors = {each.mention_id: self._from_arguments(each) for each in phrases if each.kind == "event"}

    def _between(self, pattern: re.Pattern[str], first: Phrase | None, second: Phrase) -> bool:
        is_near = first and 0 <= second.start - first.end <= _MOST_BETWEEN
        return bool(first and is_near and pattern.fullmatch(self._text, first.end, second.start))

    def _modifies(self, first: Phrase, event: Phrase) -> bool:
        is_next = self._between(_MODIFIER_OF, first, event)
        return is_next and not _FUNCTION_WORD.search(self._text, first.end, event.start)

    def _from_arguments(self, event: Phrase) -> list[str]:
        """Returns who fills arg0 and arg1: not "their" in "announced their discovery", nor a place after "in"."""
        found = filter(None, (filling(event.arguments.get(role), self._phrases) for role in ("arg0", "arg1")))
        return [
            each.mention_id
            for each in found
            if (self._words(each).lower() not in _POSSESSIVES or self._modifies(each, event))
            and not (each.type == "place" and _WHEREABOUTS.search(self._text, max(each.start - 6, 0), each.start))
        ]

    def _before(self, phrase: Phrase, kind: Kind | None = None) -> Phrase | None:
        return next((e for e in reversed(self._phrases) if e.end <= phrase.start and kind in (None, e.kind)), None)

    def _standing_for(self, phrase: Phrase) -> list[str]:
        return self.actors[phrase.mention_id][:1] if phrase.kind == "event" else [phrase.mention_id]

    def _victim(self, event: Phrase) -> list[str]:
        """Borrows from a verb whose subject the event is, as in "the flood killed seven people"."""
        verb = next((each for each in self._phrases if each.kind == "event" and each.start > event.end), None)
        is_subject = verb and "arg0" not in verb.arguments and self._between(_CAUSE_OF, event, verb)
        return self._standing_for(verb) if verb and is_subject else []

    def _words(self, phrase: Phrase) -> str:
        return self._text[phrase.start : min(phrase.end, phrase.start + _MOST_BETWEEN)]

    def _is_named(self, phrase: Phrase) -> bool:
        return phrase.start > self._start and self._words(phrase).rpartition(" ")[2][:1].isupper()

    def _can_own(self, phrase: Phrase) -> bool:
        return phrase.kind == "entity" and ((phrase.type or "").upper().startswith(_OWNERS) or self._is_named(phrase))

    def _later_subject(self, event: Phrase) -> list[str]:
        """Borrows the subject that follows an opening participle, as in "After graduating in 1970, she"."""
        is_participle = self._words(event).split(" ")[0].endswith(("ing", "ed", "Born"))
        if not (is_participle and _OPENING.fullmatch(self._text, self._start, event.start)):
            return []
        after = (each for each in self._phrases if each.start > event.end and each.kind == "entity")
        return [each.mention_id for each in after if self._text.endswith(", ", 0, each.start)][:1]

    def _shared_subject(self, event: Phrase) -> list[str]:
        """Borrows the last event's subject, as in "plans to boycott", "left and died" and "found it while digging"."""
        word, first = self._words(event).split(" ")[0], self._before(event, "event")
        patterns = _SHARED_SUBJECT, _PARTICIPLE if word.endswith("ing") else _PASSIVE_PARTICIPLE
        shares = any(self._between(pattern, first, event) for pattern in patterns)
        if not (first and shares):
            return []
        opener = min(self._phrases, key=lambda each: (each.start, -each.end))
        is_subject = opener.type in ("person", "organization") and self._before(first, "event") is None
        return self._standing_for(first) or ([opener.mention_id] if is_subject else [])

    def _subject(self, event: Phrase) -> list[str]:
        """Borrows the head of the phrase before, as in "the tour that is set to end" and "a law passed in May"."""
        first = self._before(event)
        is_plain = self._between(_NEXT_TO, first, event) and is_past_form(self._text, (event.start, event.end))
        if not first or not (is_plain or self._between(_SUBJECT_OF, first, event)):
            return []
        while (head := self._before(first)) and self._between(_PREPOSITION, head, first):
            first = head
        return self._standing_for(first) or [first.mention_id]

    def _owner(self, event: Phrase) -> list[str]:
        """Finds a noun's actor: "a Pentagon press briefing", "a statement from the bank", "suffered an attack"."""
        modifiers = (each for each in self._phrases if self._modifies(each, event) and self._can_own(each))
        following = (each for each in self._phrases if self._between(_AGENT, event, each) and self._can_own(each))
        if named := next(chain(modifiers, following), None):
            return [named.mention_id]
        verb = self._before(event, "event")
        is_object = verb and self._between(_OBJECT_OF, verb, event)
        return self._standing_for(verb) if verb and is_object else []

    def _attendant(self, event: Phrase) -> list[str]:
        """Borrows from the nearest event, since who acts "at a meeting" or "during the vote" takes part in it."""
        if not _OCCASION.search(self._text, max(self._start, event.start - _MOST_BETWEEN), event.start):
            return []
        acting = (each for each in self._phrases if each.arguments and self.actors.get(each.mention_id))
        nearest = min(acting, key=lambda each: abs(each.start - event.start), default=None)
        return self._standing_for(nearest) if nearest else []

    def _scene(self, event: Phrase) -> list[str]:
        """Takes the named place. Nobody acts in an earthquake, but whoever looks for the place wants to find it."""
        place = filling(event.arguments.get("loc"), self._phrases)
        return [place.mention_id] if place and self._is_named(place) else []

    def borrow(self) -> None:
        from_grammar = self._later_subject, self._subject, self._owner, self._shared_subject
        rules = *from_grammar, self._attendant, self._victim, self._scene
        for event in (each for each in self._phrases if each.kind == "event"):
            ids, acted_on = self.actors[event.mention_id], event.arguments.get("arg1")
            if is_preposition(self._words(event)):
                continue
            if not ids:
                ids += next(filter(None, (rule(event) for rule in rules)), [])
                if ids and ids[0] in self.actors:  # That other event may turn out to have nobody either.
                    ids += self._scene(event)
            elif "arg0" not in event.arguments and acted_on and acted_on[0] > event.start:
                ids[:0] = self._later_subject(event) or self._subject(event) or self._shared_subject(event)


def actors_in(text: str, start: int, phrases: Sequence[Phrase]) -> dict[str, Actors]:
    """Returns the actors of each event in the sentence that starts at `start`."""
    sentence = _Sentence(text, start, phrases)
    lacking = {event for event, ids in sentence.actors.items() if not ids}
    if len(phrases) <= _MOST_PHRASES:
        sentence.borrow()
    return {event: Actors(ids, are_borrowed=event in lacking) for event, ids in sentence.actors.items()}
