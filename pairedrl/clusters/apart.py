"""Keeps clusters apart that cannot be one, whatever their scores.

A mention may state some *facts*, such as a month or the bearer of its name, and a cluster states those of its members.
Two clusters stay apart if both state a fact of one sort, and none of the one's agrees with any of the other's. So a
cluster that already holds two dates accepts either. `benchmarks/budget.py` measures each rule.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.names.lexicon import is_common
from pairedrl.names.name import plain_type
from pairedrl.pairs.events.features import Events
from pairedrl.pairs.events.likeness import LearntLikeness
from pairedrl.pairs.events.profiles import NO_DAY
from pairedrl.pairs.likeness import Likeness
from pairedrl.pairs.table import chains_of
from pairedrl.text.english.calendar import MONTHS, WEEKDAYS
from pairedrl.text.lemmas import head_lemma, head_word
from pairedrl.text.words import split_words, word_set
from pairedrl.vocabulary import KINDS

Facts = Mapping[tuple[str, str], frozenset[Any]]
"""This maps each sort of fact, which is a rule and a name, to its values."""

_CALENDAR = {form: ("month", name) for name in MONTHS for form in (name, name[:3], name[:4])}
_CALENDAR |= {name: ("weekday", name) for name in WEEKDAYS}
_AROUND_A_DATE = word_set("on in of the last next this early late morning afternoon evening night , .")
_YEAR, _DAY = re.compile(r"(?:1[89]|20)\d\d"), re.compile(r"(\d\d?)(?:st|nd|rd|th)?")
_PLACE = "place", "loc", "gpe"
_DAYS = "dates", "days"
_OPENING = 2
"""A document's opening has this many segments: a headline and a lead."""
_MOST_COMPARED = 256
"""Two clusters with more pairs of values than this are taken to agree in some."""
_OPPOSITES = (
    ("revoke revocation suspend suspension ban", "restore restoration reinstate reinstatement lift"),
    ("rise rose increase climb gain raise", "fall fell decrease drop decline lower"),
    ("open opening reopen", "close closure shut"),
    ("arrest detain jail kidnap", "release free"),
    ("convict conviction", "acquit acquittal"),
    ("approve approval accept", "reject rejection veto"),
    ("hire appoint appointment", "dismiss sack resign resignation"),
    ("begin start", "end finish"),
    ("arrive arrival", "depart departure"),
)
_SIDES = {word: (sides[0], side) for sides in _OPPOSITES for side in sides for word in side.split()}


@lru_cache(1 << 14)
def _date(text: str) -> dict[str, str]:
    """Returns the parts of a date, if the text is a date and nothing else."""
    parts = []
    for form in (word.form for word in split_words(text) if word.form.lower() not in _AROUND_A_DATE):
        day = _DAY.fullmatch(form)
        parts.append(
            ("year", form) if _YEAR.fullmatch(form) else ("day", day[1].lstrip("0")) if day else _CALENDAR.get(form)
        )
    found = dict(part for part in parts if part)
    return found if all(parts) and ("day" not in found or "month" in found) else {}


def _numbers(text: str) -> list[str]:
    """Returns the numbers of a name that ends in one, such as "Boeing 737 Max 8" or "A350", but not "Nearly 600"."""
    forms = [word.form for word in split_words(text, 0, head_word(text, (0, len(text))).end)]
    numbers = ["".join(filter(str.isdigit, form)) for form in forms]
    capitalised = (form for form in forms[-2:] if form[0].isupper())
    is_name = any(not (form is forms[0] and form.isalpha() and is_common(form)) for form in capitalised)
    return list(filter(None, numbers)) if is_name and numbers[-1] else []


@lru_cache(1 << 14)
def facts_of(text: str, kind: str, type: str | None, rules: tuple[str, ...]) -> Facts:
    stated: dict[tuple[str, str], Sequence[Any]] = {}
    if kind == "event":
        axis, side = _SIDES.get(head_lemma(text, (0, len(text))), ("", ""))
        stated["opposites", axis] = [side]
    elif date := _date(text):
        stated = {("dates", part): [value] for part, value in date.items()}
    elif plain_type(type) != "person":
        stated["numbers", ""] = _numbers(text)
    return {sort: frozenset(values) for sort, values in stated.items() if any(values) and sort[0] in rules}


def _setting(entities: Iterable[tuple[str, str | None]]) -> Facts:
    """Returns a sentence's date and named places as one fact, if its entities are one date and at least one place."""
    dates, places = [], set()
    for text, type in entities:
        if date := _date(text):
            dates.append(frozenset(date.items()))
        elif (type or "").lower().startswith(_PLACE):
            places |= {word.form.lower() for word in split_words(text) if word.form[0].isupper()}
    return {("settings", ""): frozenset([(dates[0], frozenset(places))])} if len(dates) == 1 and places else {}


def facts_in(table: pa.Table, rows: np.ndarray, rules: tuple[str, ...], bearers: np.ndarray) -> list[Facts]:
    """Returns the facts of the mentions at these rows of the segments' list. They are of one kind, and in order.

    `bearers` has a number for each mention of the list, or -1.
    An event in a document's opening also states its sentence's setting. Later dates and places are often background.
    """
    lists = table["mentions"].combine_chunks()
    mentions, segments = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
    kinds = [KINDS[each] for each in mentions.field("kind").to_pylist()]
    texts, types = (mentions.field(name).to_pylist() for name in ("text", "type"))
    settings: dict[int, Facts] = {}
    if "settings" in rules and len(rows) and kinds[rows[0]] == "event":
        opening = np.flatnonzero(table["index"].to_numpy()[segments] < _OPENING)
        for segment, listed in groupby(opening.tolist(), segments.__getitem__):
            settings[segment] = _setting((texts[row], types[row]) for row in listed if kinds[row] == "entity")
    stated = ((row, facts_of(texts[row], kinds[row], types[row], rules)) for row in rows.tolist())
    named = {row: {("names", ""): frozenset([bearers[row]])} for row in rows[bearers[rows] >= 0].tolist()}
    return [{**facts, **settings.get(segments[row], {}), **named.get(row, {})} for row, facts in stated]


def facts_for(table: pa.Table, likeness: Likeness, bearers: np.ndarray) -> list[Facts]:
    """Returns the facts of these voters. A learnt score knows opposites itself, and its events state their dates."""
    rules = likeness.blend.apart
    if not isinstance(likeness, LearntLikeness):
        return facts_in(table, likeness.places, rules, bearers)
    stated = facts_in(table, likeness.places, tuple(each for each in rules if each != "opposites"), bearers)
    days = likeness.events.stated[likeness.rows(np.arange(len(likeness.places)))].tolist()
    return (
        [{**facts, **_dated(*each)} for facts, each in zip(stated, days, strict=True)] if "dates" in rules else stated
    )


def _dated(first: int, last: int) -> Facts:
    return {_DAYS: frozenset([(first, last)])} if first != NO_DAY else {}


def links_across_dates(table: pa.Table) -> np.ndarray:
    """Returns the listed events whose link to their antecedent would give one chain two dates that disagree."""
    if not (found := Events.of(table)):
        return np.zeros(0, np.int64)
    places, _, chains, events = found
    mentions = table["mentions"].combine_chunks().flatten()
    antecedents = pc.index_in(mentions.field("antecedent"), mentions.field("key")).fill_null(-1).to_numpy()
    is_dated = events.stated[:, 0] != NO_DAY
    days = dict(zip(places[is_dated].tolist(), events.stated[is_dated].tolist(), strict=True))
    doubtful = np.flatnonzero(np.bincount(chains[is_dated]) > 1)
    firsts, facts, broken = dict[int, int](), dict[int, Facts](), []
    for row in np.flatnonzero(np.isin(chains_of(mentions), doubtful)).tolist():
        own, first = _dated(*days.get(row, (NO_DAY, NO_DAY))), firsts.get(antecedents[row], row)
        if contradiction(facts.get(first, {}), own):
            broken.append(first := row)
        firsts[row], facts[first] = first, together([facts.get(first, {}), own])
    return np.array(broken, np.int64)


def together(facts: Iterable[Facts]) -> Facts:
    union: dict[tuple[str, str], frozenset[Any]] = {}
    for each in facts:
        union |= {sort: values | union.get(sort, values) for sort, values in each.items()}
    return union


def facts_by_group(facts: Sequence[Facts], groups: np.ndarray) -> list[Facts]:
    """Returns what each group states. `groups` numbers them from 0."""
    stated: list[Facts] = [{}] * (groups.max(initial=-1) + 1)
    for group, more in zip(groups.tolist(), facts, strict=True):
        if more:
            stated[group] = together([stated[group], more])
    return stated


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return max(one[0], other[0]) <= min(one[1], other[1])


def _may_coincide(one: tuple[frozenset, frozenset], other: tuple[frozenset, frozenset]) -> bool:
    """Tells whether two settings agree in the date or in a place. Reports of one event seldom differ in both.

    The year alone is not enough, since a sentence's date is often that of something else in it.
    """
    ours, theirs = dict(one[0]), dict(other[0])
    return all(ours[part] == theirs[part] for part in ours.keys() & theirs.keys()) or not one[1].isdisjoint(other[1])


_NEARLY: Mapping[tuple[str, str], Callable[..., bool]] = {("settings", ""): _may_coincide, _DAYS: _overlap}
"""The values of these sorts can agree without being equal."""


def rule_out(means: np.ndarray, threshold: float, ours: Facts, theirs: Sequence[Facts], others: np.ndarray) -> None:
    """Sets to minus infinity each mean above the threshold whose cluster, `theirs[others[i]]`, contradicts ours."""
    for at in np.flatnonzero(means > threshold) if ours else ():
        if contradiction(ours, theirs[others[at]]):
            means[at] = -np.inf


def contradiction(ones: Facts, others: Facts) -> str | None:
    """Returns the rule that keeps two clusters with these facts apart, if there is one."""
    for sort in sorted(ones.keys() & others.keys()):
        ours, theirs, agree = ones[sort], others[sort], _NEARLY.get(sort)
        if not ours.isdisjoint(theirs) or (agree and len(ours) * len(theirs) > _MOST_COMPARED):
            continue
        if not (agree and any(agree(*pair) for pair in product(ours, theirs))):
            return sort[0]
    return None
