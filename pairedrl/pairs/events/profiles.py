"""Gives each event mention its *profile*: all that the learnt score needs of it, besides its vector.

A profile has some bags of weighted, hashed words, and some whole numbers. It depends on its own document alone.
"""

import json
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import lru_cache
from itertools import pairwise, repeat
from typing import Any, NamedTuple
from zlib import crc32

from pairedrl.documents.dates import date_of
from pairedrl.documents.tables import Tables
from pairedrl.mentions import times
from pairedrl.mentions.details import SURE, Details, datings
from pairedrl.mentions.notes import is_speech
from pairedrl.storage.tables import rows_by, rows_of
from pairedrl.text.english.calendar import MONTHS, WEEKDAYS
from pairedrl.text.english.stop_words import DOCUMENT_STOP_WORDS, MENTION_STOP_WORDS
from pairedrl.text.lemmas import head_lemma, head_word
from pairedrl.text.quotations import Quotations
from pairedrl.text.sentences import sentence_index
from pairedrl.text.words import Word, split_words, word_set
from pairedrl.vocabulary import MENTION_STATUSES, RANKS, ROLES, DateOrder, Span

BAGS = ("lemma", "stem", "phrase", "before", "after", "near", "sentence", "names", "numbers", "calendar", *ROLES)
TERM_BITS = 24
"""A term's hash has so many bits. Those above them give its place in BAGS."""
NO_DAY = -1
_NEAR, _PHRASE, _STEM = 7, 4, 5
_STATED = 0.8 * SURE
_FARTHEST = 40
"""Of a longer sentence, so many words are taken on each side of the mention."""
_STOP_WORDS = DOCUMENT_STOP_WORDS | MENTION_STOP_WORDS | word_set("i t n")
_CALENDAR = frozenset([*MONTHS, *WEEKDAYS])
_DEFINITE, _INDEFINITE = word_set("the this that these those his her its their s"), word_set("a an another any no")


class Traits(NamedTuple):
    """Days are numbered as `date.toordinal` does. A date that is less exact has a first and a last day."""

    written: int
    first_day: int
    last_day: int
    """These two are of a date that its sentence surely states, and the next two of its likeliest date."""
    likely_first: int
    likely_last: int
    likely_chance: int
    sentence: int
    events_in_document: int
    events_in_sentence: int
    same_lemma: int
    is_speech: int
    is_quoted: int
    is_definite: int
    is_indefinite: int
    follows_to: int
    is_capitalised: int
    ends_in_s: int
    ends_in_ing: int
    is_bare: int
    happened: int
    planned: int
    possible: int
    not_happened: int
    general: int
    key: int
    major: int
    minor: int
    """The last eight are the chances of its statuses and ranks."""


class _Mention(NamedTuple):
    start: int
    end: int
    key: int
    kind: str
    type: str | None
    chain: int | None
    name: str | None
    pronoun: bool | None
    details: Details


@lru_cache(1 << 16)
def _term(text: str) -> int:
    return crc32(text.encode(errors="replace")) % (1 << TERM_BITS)


def _is_content(word: str) -> bool:
    return word[0].isalnum() and word not in _STOP_WORDS


def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in (each.form.lower() for each in split_words(text)) if _is_content(word)]


def days_of(iso: str | None) -> tuple[int, int]:
    """Returns the first and the last day of a year, a month or a day."""
    first, last = (each.toordinal() for each in times.days_of(iso)) if iso else (NO_DAY, NO_DAY)
    return first, last


def shown_days(first: int, last: int) -> str:
    """Undoes `days_of`."""
    return date.fromordinal(first).isoformat()[: 10 if first == last else 7 if last - first < 31 else 4]


class _Article:
    def __init__(self, text: str, sentences: list[Span], mentions: list[_Mention], written: str | None) -> None:
        self.text, self.sentences, self.written = text, sentences, written
        self.words, self.quotations = split_words(text) or [Word(0, 0, " ")], Quotations(text)
        self.starts, self.lower = [each.start for each in self.words], [each.form.lower() for each in self.words]
        self.events = [each for each in mentions if each.kind == "event" and not each.pronoun]
        self.lemmas = {each.key: head_lemma(text, (each.start, each.end)) for each in self.events}
        self.lemma_counts = Counter(self.lemmas.values())
        self.per_sentence = Counter(sentence_index(sentences, (each.start, each.end)) for each in self.events)
        # A word that fills its article, as a story's main name does, tells few of its events apart.
        self.rarity = {stem: count**-0.3 for stem, count in Counter(word[:_STEM] for word in self.lower).items()}
        self.entities = {each.key: each for each in mentions if each.kind == "entity"}
        self.names: dict[int | None, str] = {}
        for each in self.entities.values():
            if each.name and len(each.name) > len(self.names.get(each.chain, "")):
                self.names[each.chain] = each.name
        ends = ((bisect_left(self.starts, each.end) - 1, each) for each in self.entities.values())
        self.named_at = {
            at: _stems(self.names[each.chain]) for at, each in ends if not each.name and each.chain in self.names
        }

    def _filler(self, key: int | None, span: Span) -> list[str]:
        name = self.names.get(self.entities[key].chain, "") if key in self.entities else ""
        return _stems(self.text[slice(*span)]) + _stems(name)

    def _around(self, head: int, words: range) -> Iterator[tuple[str, str, float]]:
        for at in words:
            word, distance = self.lower[at], abs(at - head)
            nearness = 4 / (4 + distance)
            for stem in self.named_at.get(at, ()):
                yield "names", stem, nearness
            if at == head or not _is_content(word):
                continue
            stem = word[:_STEM]
            yield "sentence", stem, self.rarity[stem]
            if distance <= _NEAR:
                yield "near", stem, nearness * self.rarity[stem]
            if distance <= 2:
                yield "before" if at < head else "after", stem, 1 / distance
            if word[0].isdigit():
                yield "numbers", word, nearness
            elif self.words[at].form[0].isupper():
                yield "calendar" if word in _CALENDAR else "names", stem, nearness

    def _bags(self, event: _Mention, head: int, words: range, roles: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
        yield "lemma", self.lemmas[event.key], 1
        yield "stem", self.lower[head][: _STEM - 1], 1
        close = self.lower[max(head - _PHRASE, words.start) : min(head + _PHRASE + 1, words.stop)]
        for pair in pairwise(word for word in close if word[0].isalnum()):
            yield "phrase", " ".join(pair), 1
        yield from self._around(head, words)
        for role, (start, end, filler) in roles.items():
            for stem in self._filler(filler, (start, end)):
                yield role, stem, 1

    def profile(self, event: _Mention, roles: Mapping[str, Any]) -> dict[str, list[int]]:
        text, span = self.text, (event.start, event.end)
        number, head = sentence_index(self.sentences, span), head_word(text, span)
        at = max(bisect_right(self.starts, head.start) - 1, 0)
        first, stop = (bisect_left(self.starts, edge) for edge in self.sentences[number])
        words = range(max(min(first, at), at - _FARTHEST), min(max(stop, at + 1), at + _FARTHEST + 1))
        weights: dict[int, int] = defaultdict(int)
        for bag, word, weight in self._bags(event, at, words, roles):
            term = BAGS.index(bag) << TERM_BITS | _term(word)
            weights[term] = max(weights[term], round(255 * weight), 1)
        time = roles["time"][:2] if "time" in roles else None
        likely = next(iter(datings(text, self.sentences[number], span, event.details, time, self.written)), None)
        is_stated = likely and likely.in_sentence and likely.chance >= _STATED
        word, before = self.lower[at], self.lower[max(at - 3, words.start) : at]
        chances = event.details["statuses"] + event.details["ranks"] if event.details else repeat(0)
        traits = Traits(
            sum(days_of(self.written)) // 2,
            *days_of(likely.date if likely and is_stated else None),
            *days_of(likely and likely.date),
            likely_chance=likely.chance if likely else 0,
            sentence=number,
            events_in_document=len(self.events),
            events_in_sentence=self.per_sentence[number],
            same_lemma=self.lemma_counts[self.lemmas[event.key]],
            is_speech=is_speech(text[slice(*span)], event.type),
            is_quoted=self.quotations.touch(*span),
            is_definite=not _DEFINITE.isdisjoint(before[-2:]),
            is_indefinite=not _INDEFINITE.isdisjoint(before[-2:]),
            follows_to=before[-1:] == ["to"],
            is_capitalised=head.form[:1].isupper(),
            ends_in_s=word.endswith("s") and not word.endswith("ss"),
            ends_in_ing=word.endswith("ing"),
            is_bare=word == self.lemmas[event.key],
            **dict(zip((*MENTION_STATUSES, *RANKS), chances, strict=False)),
        )
        terms = sorted(weights)
        return {"terms": terms, "weights": [weights[each] for each in terms], "traits": list(map(int, traits))}


def _by_role(arguments: Iterable[tuple[Any, ...]]) -> dict[str, Any]:
    return {role: rest for role, *rest in arguments}


def profiles_of(tables: Tables, order: DateOrder | None) -> dict[int, dict[str, list[int]]]:
    """Returns the profile of each event mention that has a vote, by its key. `order` decides doubtful dates."""
    sentences = rows_by(tables.sentences, "doc_id", "start", "end")
    mentions = rows_by(tables.mentions, "doc_id", *_Mention._fields)
    arguments, profiles = rows_by(tables.arguments, "key", "role", "start", "end", "filler"), {}
    for doc_id, text, meta in rows_of(tables.documents, "doc_id", "text", "meta"):
        written = date_of(json.loads(meta), order) if meta else None
        article = _Article(text, sentences[doc_id], list(map(_Mention._make, mentions[doc_id])), written)
        for event in article.events:
            profiles[event.key] = article.profile(event, _by_role(arguments.get(event.key, ())))
    return profiles
