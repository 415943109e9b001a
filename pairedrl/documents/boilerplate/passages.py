"""Finds the recurring clauses that stand as a header or a footer does, and not as a common phrase does."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from pairedrl.documents.boilerplate.clauses import Clause, Word, clauses_of
from pairedrl.vocabulary import Span

FEWEST_DOCUMENTS = 3
_LONG_WORDS = 15
"""So many words do not recur by chance, wherever they stand."""
FEWEST_WORDS = 3
"""Dates and addresses are not counted. "Published 3 May" only says when its story happened."""
_GAP_WORDS = 12
"""So many words may stand between two clauses of one passage."""
_BESIDE = 3
Keys = dict[int, int]
"""This maps the keys that recur to the number of documents that have each."""


class Counted(NamedTuple):
    clause: Clause
    keys: Keys

    @property
    def documents(self) -> int:
        return max(self.keys.values(), default=0)


def frequent_among(documents: int) -> int:
    """Returns in how many documents a short passage must be. More share "No one was hurt." in a larger corpus."""
    return max(FEWEST_DOCUMENTS, math.ceil(math.sqrt(documents) / 3))


def content(words: Iterable[Word]) -> list[Word]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return [word for word in words if len(word.form) > 2 and word.form not in ENGLISH_STOP_WORDS]


def _joint(clause: Clause, beside: list[Counted], counts: Mapping[int, int], *, first: bool) -> tuple[int, Keys]:
    """Returns the word at which a clause leaves or enters a passage, and that end's keys, which are empty if none does.

    `beside` has the clauses on that side, the nearest first. The passage goes on there, or else the text ends.
    """
    neighbour = next((each for each in beside if each.keys or each.clause.length >= FEWEST_WORDS), None)
    if neighbour and not neighbour.keys:
        return 0, {}
    ends = [
        (at, key)
        for at, key in clause.ends(first=first)
        if key in counts and (not neighbour or 1 / 2 < counts[key] / neighbour.documents < 2)
    ]
    most = max((counts[key] for _, key in ends), default=0)
    joint = (max if first else min)((at for at, key in ends if 2 * counts[key] > most), default=0)
    return joint, {key: counts[key] for at, key in ends if at == joint}


def counted_clauses(text: str, counts: Mapping[int, int]) -> list[Counted]:
    """Returns the clauses with those of their keys that `counts` has. One in which a passage ends or begins is cut."""
    whole = [Counted(each, {key: counts[key] for key in each.keys if key in counts}) for each in clauses_of(text)]
    counted: list[Counted] = []
    for number, (clause, keys) in enumerate(whole):
        tail = []
        if not keys:
            at, end_keys = _joint(clause, whole[max(number - _BESIDE, 0) : number][::-1], counts, first=True)
            if end_keys:
                head, clause = clause.cut(text, at)
                counted.append(Counted(head, end_keys))
            at, end_keys = _joint(clause, whole[number + 1 : number + 1 + _BESIDE], counts, first=False)
            if end_keys:
                clause, last = clause.cut(text, at)
                tail = [Counted(last, end_keys)]
        counted += [Counted(clause, keys), *tail]
    return counted


def _groups(counted: list[Counted]) -> Iterator[list[int]]:
    """Yields the numbers of recurring clauses that stand close together."""
    group: list[int] = []
    gap = 0
    for number, (clause, keys) in enumerate(counted):
        gap = 0 if keys else gap + clause.length
        if keys:
            group.append(number)
        elif group and gap > _GAP_WORDS:
            yield group
            group = []
    if group:
        yield group


def _stands_apart(text: str, counted: list[Counted], group: list[int]) -> bool:
    """Tells whether a group of clauses stands at an end of the text, or has its lines to itself."""
    first, last = group[0], group[-1]
    if first == 0 or last == len(counted) - 1:
        return True
    gaps = (text[counted[number].clause.end : counted[number + 1].clause.start] for number in (first - 1, last))
    return all("\n" in gap for gap in gaps)


def in_passages(text: str, counted: list[Counted], frequent: int) -> list[int]:
    """Returns the numbers of the clauses in a long passage, or in a short one that is frequent and stands apart."""
    kept = []
    for group in _groups(counted):
        usual = max((counted[number] for number in group), key=lambda each: each.clause.length).documents
        group = [
            number
            for number in group
            if (each := counted[number]).documents >= min(frequent, usual // 2 + 1) or each.clause.length >= _LONG_WORDS
        ]
        length = sum(counted[number].clause.length for number in group)
        often = sum(counted[number].clause.length for number in group if counted[number].documents >= frequent)
        if length >= _LONG_WORDS or (often >= FEWEST_WORDS and _stands_apart(text, counted, group)):
            kept += group
    return kept


def _fillers(counted: list[Counted], kept: set[int]) -> Iterator[int]:
    """Yields the clauses that boilerplate cuts off from the story, if they are a word or two or names that it lacks."""
    stretches = [list(run) for is_kept, run in groupby(range(len(counted)), kept.__contains__) if not is_kept]
    words = [[word for number in stretch for word in counted[number].clause.words] for stretch in stretches]
    story = max(words, key=len, default=[])
    told = {word.form for word in story}
    for stretch, said in zip(stretches, words, strict=True):
        are_strangers = (kind == "name" and form not in told for form, kind in content(said))
        if said is not story and (len(said) < FEWEST_WORDS or (len(said) <= _GAP_WORDS and all(are_strangers))):
            yield from stretch


def boilerplate_of(text: str, counts: Mapping[int, int], frequent: int) -> list[Span]:
    """Returns the spans of a text's boilerplate. `counts` has the keys that recur in unrelated documents."""
    counted = counted_clauses(text, counts)
    if kept := set(in_passages(text, counted, frequent)):
        kept |= set(_fillers(counted, kept))
    runs = (list(run) for is_kept, run in groupby(range(len(counted)), kept.__contains__) if is_kept)
    return [(counted[run[0]].clause.start, counted[run[-1]].clause.end) for run in runs]
