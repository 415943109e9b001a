"""Defines a bearer: some mentions that are known to mean one named thing, with all that they say of it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pairedrl.names.facts import sex_in
from pairedrl.names.name import Name, name_from
from pairedrl.names.parsing import name_of

MENTION_COLUMNS = "doc_id", "text", "type", "name", "facts", "month"
"""A table of mentions has these, from which its bearers are made."""


class Named(NamedTuple):
    """Describes a mention that has a name."""

    doc_id: str
    name: Name
    facts: list[str]
    month: int | None
    """Its document's date, in months since the year 0."""


@dataclass(eq=False)
class Bearer:
    main: Name
    """It is looked for by this name."""
    names: Counter[Name]
    facts: Counter[str] = field(default_factory=Counter)
    months: Counter[int] = field(default_factory=Counter)
    fixed: Hashable = None
    """Two bearers that differ in this are never joined, and two that agree always are."""
    may_follow: bool = True
    """It is false for a bearer that is only there for others to join."""
    source: Any = None
    """The caller knows it by this."""
    doc_id: str = ""
    start: int | None = None
    """This document has the main name. Inside an article, it first stands at this offset."""

    @classmethod
    def of(cls, mentions: list[Named], pronouns: Iterable[str] = ()) -> "Bearer":
        """Takes mentions in the order of their texts. The main name is the one by which most documents introduce it.

        So one odd mention renames nothing, and "the Senate" after "the Texas Senate" does not stand for every senate.
        """
        type = commonest(Counter(each.name.type for each in mentions))
        names = [name_from(each.name.shown, type) or each.name for each in mentions]
        in_full = any(not each.is_lone for each in names)
        firsts: dict[str, Name] = {}
        for each, name in zip(mentions, names, strict=True):
            if not (in_full and name.is_lone):
                firsts.setdefault(each.doc_id, name)
        votes = Counter(each.words for each in firsts.values())
        main = min(firsts.values(), key=lambda each: (-votes[each.words], -len(each.words), each))
        facts = Counter(_dated(fact, each.month) for each in mentions for fact in each.facts)
        facts.update(fact for word in pronouns if main.is_person for fact in sex_in(word))
        months = Counter(each.month for each in mentions if each.month)
        return cls(main, Counter(names), facts, months, doc_id=next(id for id, name in firsts.items() if name == main))

    @property
    def count(self) -> int:
        return self.names.total()

    def uses_of(self, name: Name) -> int:
        """Counts its mentions that have the words of a name."""
        return sum(count for each, count in self.names.items() if each.words == name.words)

    def stated(self, sort: str) -> Counter[str]:
        """Counts the values of its facts of one sort."""
        split = ((fact.partition(":"), count) for fact, count in self.facts.items())
        return Counter({value: count for (of, _, value), count in split if of == sort})

    def copy(self) -> "Bearer":
        return replace(self, names=self.names.copy(), facts=self.facts.copy(), months=self.months.copy())

    def take(self, other: "Bearer") -> None:
        self.names.update(other.names)
        self.facts.update(other.facts)
        self.months.update(other.months)
        self.fixed = other.fixed if self.fixed is None else self.fixed
        self.may_follow &= other.may_follow


def commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda each: (-counts[each], each))


def _dated(fact: str, month: int | None) -> str:
    """Turns an age into a year of birth, which holds in any year's news."""
    return f"born:{month // 12 - int(fact[4:])}" if month and fact.startswith("age:") else fact


def bearers_of(groups: Iterable[Hashable], rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, Bearer]]:
    """Yields each group of entity mentions that has a name, with its bearer. The rows have `MENTION_COLUMNS`."""
    named, short = defaultdict(list), defaultdict(list)
    for group, (doc_id, text, type, marked, facts, month) in zip(groups, rows, strict=True):
        if name := name_of(text, type, marked):
            named[group].append(Named(doc_id, name, facts.split() if facts else [], month))
        elif len(text) <= len("herself"):
            short[group].append(text)
    for group, mentions in named.items():
        yield group, Bearer.of(mentions, short[group])
