"""Gives each event mention its *profile*: all that the learnt score needs of it, besides its vector.

A profile has some bags of weighted, hashed words, and some whole numbers. It depends on its own document alone.
"""

import json
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.documents.dates import date_of
from pairedrl.documents.tables import Tables
from pairedrl.mentions import times
from pairedrl.mentions.details import SURE, Details, datings
from pairedrl.mentions.notes import is_speech
from pairedrl.pairs.events.bags import Placed, bags_of
from pairedrl.pairs.table import PROFILE
from pairedrl.storage.tables import rows_by, rows_of
from pairedrl.text.lemmas import head_lemma, head_word
from pairedrl.text.quotations import Quotations
from pairedrl.text.sentences import sentence_index
from pairedrl.text.words import Word, split_words, word_set
from pairedrl.vocabulary import MENTION_STATUSES, RANKS, DateOrder, Span

NO_DAY = -1
_STATED = 0.8 * SURE
_FARTHEST = 40
"""Of a longer sentence, so many words are taken on each side of the mention."""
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


@lru_cache(1 << 12)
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
        self.numbers = {each.key: sentence_index(sentences, (each.start, each.end)) for each in self.events}
        self.per_sentence = Counter(self.numbers.values())
        self.entities = {each.key: each for each in mentions if each.kind == "entity"}
        self.names: dict[int | None, str] = {}
        for each in self.entities.values():
            if each.name and len(each.name) > len(self.names.get(each.chain, "")):
                self.names[each.chain] = each.name

    def _named(self) -> list[tuple[int, str]]:
        """Returns the last word of each mention that lacks a name of its own, with the name in its chain."""
        unnamed = (each for each in self.entities.values() if not each.name and each.chain in self.names)
        return list({bisect_left(self.starts, each.end) - 1: self.names[each.chain] for each in unnamed}.items())

    def _wordings(self, roles: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        for role, (start, end, filler) in roles.items():
            yield role, self.text[start:end]
            if filler in self.entities:
                yield role, self.names.get(self.entities[filler].chain, "")

    def profiles(self, arguments: Mapping[int, Iterable[tuple[Any, ...]]]) -> pa.StructArray:
        """Returns one for each of its events."""
        placed, traits = [], []
        for event in self.events:
            roles = {role: rest for role, *rest in arguments.get(event.key, ())}
            number, head = self.numbers[event.key], head_word(self.text, (event.start, event.end))
            at = max(bisect_right(self.starts, head.start) - 1, 0)
            first, stop = (bisect_left(self.starts, edge) for edge in self.sentences[number])
            words = range(max(min(first, at), at - _FARTHEST), min(max(stop, at + 1), at + _FARTHEST + 1))
            placed.append(Placed(at, words.start, words.stop, self.lemmas[event.key], list(self._wordings(roles))))
            traits.append(self._traits(event, head, at, words, roles))
        rows = pa.FixedSizeListArray.from_arrays(np.array(traits, np.int32).ravel(), len(Traits._fields))
        columns = *bags_of([each.form for each in self.words], self._named(), placed), rows.cast(PROFILE["traits"].type)
        return pa.StructArray.from_arrays(columns, fields=list(PROFILE))

    def _traits(self, event: _Mention, head: Word, at: int, words: range, roles: Mapping[str, Any]) -> Traits:
        text, span, number = self.text, (event.start, event.end), self.numbers[event.key]
        time = roles["time"][:2] if "time" in roles else None
        likely = next(iter(datings(text, self.sentences[number], span, event.details, time, self.written)), None)
        is_stated = likely and likely.in_sentence and likely.chance >= _STATED
        word, before = self.lower[at], self.lower[max(at - 3, words.start) : at]
        chances = event.details["statuses"] + event.details["ranks"] if event.details else repeat(0)
        return Traits(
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


def profiles_of(tables: Tables, order: DateOrder | None) -> pa.Table:
    """Returns the `key` and the `profile` of each event mention that has a vote. `order` decides doubtful dates."""
    sentences = rows_by(tables.sentences, "doc_id", "start", "end")
    mentions = rows_by(tables.mentions, "doc_id", *_Mention._fields)
    arguments, keys, profiles = rows_by(tables.arguments, "key", "role", "start", "end", "filler"), [], []
    for doc_id, text, meta in rows_of(tables.documents, "doc_id", "text", "meta"):
        written = date_of(json.loads(meta), order) if meta else None
        article = _Article(text, sentences[doc_id], list(map(_Mention._make, mentions[doc_id])), written)
        if article.events:
            keys += [each.key for each in article.events]
            profiles.append(article.profiles(arguments))
    return pa.table({"key": pa.array(keys, pa.int64()), "profile": pa.chunked_array(profiles, PROFILE)})
