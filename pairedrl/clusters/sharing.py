"""Shares out the members of a group that must be split, when the side of a few is given."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from pairedrl.text.english.pronouns import is_pronoun
from pairedrl.text.english.stop_words import NAME_STOP_WORDS
from pairedrl.text.words import split_words


class Worded(NamedTuple):
    """Describes a member: a mention of a cluster, or a cluster of an entity."""

    words: frozenset[str]
    scope: str
    """This is a mention's document, or a cluster's topic."""
    group: Hashable = None
    """The members of one group stay together, unless it has several sides."""


def words_of(texts: Iterable[str]) -> frozenset[str]:
    words = (word.form.lower() for text in texts if not is_pronoun(text) for word in split_words(text))
    return frozenset(word for word in words if word[0].isalnum()) - NAME_STOP_WORDS


def overlap(ones: frozenset[str], others: frozenset[str]) -> float:
    return len(ones & others) / max(len(ones | others), 1)


def share_out(members: Sequence[Worded], given: Mapping[int, int], leaving: Collection[int] = ()) -> list[int]:
    """Returns the side of each member. `given` has the sides of some, by their positions.

    A member takes the one side that is worded most like it. Failing that, it follows the last assigned member before it
    in its scope, or else the next. The rest go to the largest side that is not `leaving`; among equals, to the first
    that is given.
    """
    if len(only := set(given.values())) == 1:
        return [*only] * len(members)
    wordings: defaultdict[Hashable, dict[int, set[frozenset[str]]]] = defaultdict(dict)
    for number, side in given.items():
        for group in {members[number].group, None}:
            wordings[group].setdefault(side, set()).add(members[number].words)
    options = [wordings.get(each.group) or wordings[None] for each in members]
    sides = dict(given)
    for number, member in ((number, each) for number, each in enumerate(members) if number not in given):
        fits = {side: max(overlap(member.words, words) for words in seen) for side, seen in options[number].items()}
        if len(best := [side for side, fit in fits.items() if fit == max(fits.values())]) == 1:
            sides[number] = best[0]
    for numbers in (range(len(members)), reversed(range(len(members)))):
        last: dict[str, int] = {}
        for number in numbers:
            if number in sides:
                last[members[number].scope] = sides[number]
            elif last.get(members[number].scope) in options[number]:
                sides[number] = last[members[number].scope]
    sizes = Counter(sides.values())
    ranks = {side: (side not in leaving, size) for side, size in sizes.items()}
    return [sides[at] if at in sides else max(allowed, key=ranks.__getitem__) for at, allowed in enumerate(options)]
