"""Tells whether an event would repeat what a list already says.

One happening has many events. It has parts, such as "exploded" and "killed", and the clustering may have split its
mentions, as between "bombing" and "attack". So an event repeats an earlier one in any of four ways:

1. Their sentences are nearly the same.
2. They are parts of one happening: they have one story and one day, and either one place or a sentence that tells both.
3. They are pieces of one cluster: they are worded alike, their dates agree, and so do their participants or sentences.
4. It echoes a much larger event of another story: it has that one's day, and its sentence has a word and a name of it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pairedrl.answers.choosing.dating import dates_of
from pairedrl.mentions.notes import is_speech
from pairedrl.pairs.events.profiles import days_of
from pairedrl.text.english.stop_words import DOCUMENT_STOP_WORDS
from pairedrl.text.lemmas import head_lemma

_Days = tuple[int, int] | None
"""These are the first and the last day of a date, if it is known."""
_WORD = re.compile(r"\w\w+|\d")
_SAME_SENTENCE, _LIKE_SENTENCE = 0.6, 0.3
"""Two sentences share so much of the shorter one's words."""
_FEWEST_WORDS = 4
"""A shorter sentence counts as having so many, since two words in common say little."""
_MANY_WORDINGS = 3
_NEAR_DAYS = 7
_MUCH_LARGER = 5
"""An event with an echo has at least so many times its documents."""
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+(?<!day)\b")
"""This matches a capitalised word inside a sentence, but no weekday."""


@lru_cache(1 << 16)
def _lemma(wording: str) -> str:
    """Returns the lemma of the head word. A noun such as "bombing" gets that of its verb."""
    return re.sub(r"(?<=\w{4})ing$", "", head_lemma(wording, (0, len(wording))))


def _gap(one: _Days, other: _Days) -> int:
    """Counts the days between two dates. An unknown one may be anywhere."""
    return max(one[0] - other[1], other[0] - one[1], 0) if one and other else 0


@dataclass(frozen=True)
class Telling:
    """Holds what one row of a list tells its reader. Its words are lemmas, without stop words."""

    topic: str
    sentence: str
    words: frozenset[str]
    names: frozenset[str]
    context: frozenset[str]
    """These are the words of its sentence and of its story's title, as they are written."""
    label: str
    wordings: frozenset[str]
    participants: frozenset[str]
    place: str | None
    days: _Days
    reported: _Days
    documents: int

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> "Telling":
        """Takes a row of the events. Its `sentence`, `wordings` and `topic_title` are used if it has them."""
        sentence, label = event.get("sentence") or event["description"] or "", _lemma(event["label"])
        words = set(_WORD.findall(sentence.lower())) - DOCUMENT_STOP_WORDS
        date, reported = dates_of(event)
        return cls(
            event["topic_id"],
            sentence,
            frozenset(map(_lemma, words)),
            frozenset(_NAME.findall(sentence)),
            frozenset(_WORD.findall(f"{sentence} {event.get('topic_title') or ''}")),
            label,
            frozenset(map(_lemma, event.get("wordings") or ())) - DOCUMENT_STOP_WORDS | {label},
            frozenset(event["participants"]),
            event["place"],
            days_of(date) if date else None,
            days_of(reported) if reported else None,
            event["documents"],
        )

    @property
    def _was_foretold(self) -> bool:
        """Tells whether it was reported days before its date. Either it was a plan, or that date is wrong."""
        return bool(self.days and self.reported and self.days[0] > self.reported[1] + 1)

    def _overlap(self, other: "Telling") -> float:
        return len(self.words & other.words) / max(min(len(self.words), len(other.words)), _FEWEST_WORDS)

    def _has_day_of(self, other: "Telling") -> bool:
        return self.days is not None and self.days[0] == self.days[1] and self.days == other.days

    def _has_participants_of(self, other: "Telling") -> bool:
        fewest = min(len(self.participants), len(other.participants))
        return not fewest or 2 * len(self.participants & other.participants) > fewest

    def _has_sentence_of(self, other: "Telling") -> bool:
        least = 1 if _gap(self.days, other.days) else _SAME_SENTENCE
        return self.sentence == other.sentence or self._overlap(other) >= least

    def _is_part_of(self, other: "Telling") -> bool:
        """Two events of one word are told apart by their participants, as are the arrests of two people."""
        if self.topic != other.topic or not self._has_day_of(other):
            return False
        if self.label == other.label and not self._has_participants_of(other):
            return False
        is_told = self.label in other.words or not self.words.isdisjoint(other.wordings)
        is_synonym = len(self.wordings & other.wordings) >= _MANY_WORDINGS
        return is_told or is_synonym or (self.place is not None and self.place == other.place)

    def _is_piece_of(self, other: "Telling") -> bool:
        if not (self.label in other.wordings or other.label in self.wordings or self.label in other.words):
            return False
        is_near = _gap(self.days or self.reported, other.days or other.reported) <= _NEAR_DAYS
        is_synonym = is_near and len(self.wordings & other.wordings) >= _MANY_WORDINGS
        if _gap(self.days, other.days) and not (is_synonym and (self._was_foretold or other._was_foretold)):
            return False
        is_related = self.topic == other.topic or (is_near and len(self.participants & other.participants) > 1)
        return self._overlap(other) >= _LIKE_SENTENCE or (is_related and self._has_participants_of(other))

    def _is_echo_of(self, other: "Telling") -> bool:
        if other.documents < _MUCH_LARGER * self.documents or not self._has_day_of(other):
            return False
        words = (word for word in self.words & other.wordings if not is_speech(word, None))
        return any(words) and not self.names.isdisjoint(other.context)

    def repeats(self, earlier: "Telling") -> bool:
        ways = self._has_sentence_of, self._is_part_of, self._is_piece_of, self._is_echo_of
        return any(way(earlier) for way in ways)
