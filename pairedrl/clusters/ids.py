"""Hands ids on when mentions are regrouped, so that each keeps its meaning.

In a split the id stays with the part that has its name, and else with the larger part. If both have the name, it
stays with the one that a correction has left behind. In a merge the oldest id stays among those that had the whole's
name, and else the oldest of those without a name.

A group is first known by a *label*, which is the name of one of its mentions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.counts import ranked_names
from pairedrl.clusters.labels import names_given
from pairedrl.clusters.tables import ENTITY_MARK, names_of
from pairedrl.names.forms import is_short_for
from pairedrl.names.name import Name, name_from
from pairedrl.storage.tables import among, rows_of, semi_join

Aliases = dict[str, tuple[str, int]]
"""A retired id leads to the current one, and to the increment that retired it."""
Overlap = tuple[str | None, str | None, str, int]
"""An old id and a label share so many mentions with one typed name. One that is new or gone has None on one side."""
Rule = Literal["keep", "restore", "relabel"]
"""`restore` first gives retired ids back to the parts that had them. Under `relabel` a group's id is its label."""

_BORN = re.compile(r"(?:@(\d{1,9}))+$")


def born_in(label: str, increment: int) -> str:
    """Returns the id of a group that is younger than its mentions."""
    return f"{label}@{increment}"


class Births(NamedTuple):
    """Names the clusters that the new documents of one increment begin."""

    increment: int = 0
    returning: frozenset[str] = frozenset()
    """The run has had documents with these ids before, so ids that were made from their mentions may live on."""

    def labels(self, mentions: pa.Table) -> pa.Array:
        """Returns the id of a cluster that begins with each mention."""
        names = names_of(mentions)
        if not self.returning:
            return names
        marked = pc.binary_join_element_wise(names, born_in("", self.increment), "")
        return pc.if_else(among(mentions, "doc_id", self.returning).combine_chunks(), marked, names)


def first_member(id: str) -> str:
    """Returns the name of the mention that an id is made from."""
    return _BORN.sub("", id).removeprefix(ENTITY_MARK)


def ages_of(ids: Collection[str], increments: Callable[[set[str]], Mapping[str, int]]) -> dict[str, int]:
    """Returns the increment in which each id was born. `increments` looks up those of some documents."""
    documents = {id: first_member(id).rpartition(":")[0] for id in ids}
    added_in = increments(set(documents.values()))
    return {id: int(born[1]) if (born := _BORN.search(id)) else added_in.get(documents[id], 0) for id in ids}


def retire(aliases: Aliases, heirs: Mapping[str, str | None], increment: int) -> Aliases:
    """Adds retired ids. `heirs` has the current id for each, or None where all its mentions are gone."""
    moved = {old: (heirs.get(current, current), since) for old, (current, since) in aliases.items()}
    moved |= {old: (heir, increment) for old, heir in heirs.items()}
    return {old: (current, since) for old, (current, since) in moved.items() if current is not None}


def typed_names(rows: pa.Table) -> pa.Array:
    """Returns each mention's name after its type, as in "person Ann Bell", or null if it has none."""
    return pa.array((f"{each.type} {each.shown}" if each else None for each in names_given(rows)), pa.string())


def count_overlaps(old: pa.ChunkedArray, labels: pa.ChunkedArray, names: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Counts the mentions that each old group has in each new one, by their `typed_names`."""
    mentions = pa.table({"old": old, "label": labels, "name": names.fill_null("")})
    counts = mentions.group_by(mentions.column_names).aggregate([([], "count_all")])
    return counts.filter(pc.field("old").is_valid() | pc.field("label").is_valid())


def changed_overlaps(read: Callable[[], Iterable[pa.Table]]) -> list[Overlap]:
    """Reads such counts twice, in pieces, and sums those of the groups that do not keep their mentions and label."""
    sums, columns = Counter[tuple[str | None, str | None, str]](), ("old", "label", "name", "count_all")
    is_same = pc.coalesce(pc.field("old") == pc.field("label"), pc.scalar(False))
    for counts in read():
        sums.update({row[:-1]: row[-1] for row in rows_of(counts.filter(~is_same), *columns)})
    changed = pa.array({id for old, label, _ in sums for id in (old, label)}, pa.string())
    for counts in read() if sums else ():
        kept = semi_join(counts.filter(is_same), "old", changed)
        sums.update({row[:-1]: row[-1] for row in rows_of(kept, *columns)})
    return [(*key, count) for key, count in sums.items()]


def _main_name(names: Counter[Name]) -> Name | None:
    """Returns the name that the table of entities would give a group."""
    listed, type = ranked_names(names)
    return name_from(listed[0], type)


class _Meanings:
    """Knows the names of the old groups and of the new ones, by the mentions that both results have."""

    def __init__(self, changed: Iterable[Overlap]) -> None:
        olds, labels = defaultdict[str, Counter[Name]](Counter), defaultdict[str, Counter[Name]](Counter)
        self._shared: dict[tuple[str, str], Counter[Name]] = {}
        for old, label, typed, count in changed:
            type, _, shown = typed.partition(" ")
            if old and label and shown and (name := name_from(shown, type)):
                for names in (olds[old], labels[label], self._shared.setdefault((old, label), Counter())):
                    names[name] += count
        self._olds, self._labels = ({id: _main_name(names) for id, names in side.items()} for side in (olds, labels))

    def is_named(self, old: str, label: str) -> bool:
        """Tells whether a new group has a name from an old one."""
        return (old, label) in self._shared

    def is_renamed(self, old: str, label: str) -> bool:
        """Tells whether an old group's mentions have joined others, and now go by a name that is no form of theirs."""
        was, now = self.is_named(old, label) and _main_name(self._shared[old, label]), self._labels.get(label)
        return bool(was and now and not (is_short_for(was, now) or is_short_for(now, was)))

    def uses(self, old: str, label: str) -> int:
        """Counts the mentions with an old group's own name that a new group has from it."""
        if not (was := self._olds.get(old)):
            return 0
        shared = self._shared.get((old, label), Counter())
        retyped = ((name_from(name.shown, was.type), count) for name, count in shared.items())
        return sum(count for name, count in retyped if name and name.words == was.words)


class Leaving(NamedTuple):
    """Says what the corrections of one increment have told to leave."""

    parted: Collection[str] = ()
    """The groups with these labels have the first mention of a `different`."""
    moved: Collection[str] = ()
    """These have what a move has taken."""
    returned: Collection[str] = ()
    """These have what comes back from a move that is taken back."""
    emptied: Collection[str] = ()
    """The groups with these ids have been moved whole."""
    restored: Mapping[str, str] = {}
    """The mentions that had each of these ids before the corrections now have that label."""


@dataclass
class Succession:
    """Decides which group keeps which id."""

    aliases: Aliases
    increment: int
    increments: Callable[[set[str]], Mapping[str, int]]
    rule: Rule = "keep"
    leaving: Leaving = Leaving()
    versions: Callable[[set[str]], Mapping[str, int]] = lambda documents: {}
    """This looks up the increments of some documents' present versions, and `increments` those of their first."""
    lost: list[str] = field(default_factory=list)
    """These are the ids whose mentions are all gone."""

    def _revivals(
        self, retired: list[str], parts: Mapping[str, Mapping[str, int]], holder: Mapping[str, str]
    ) -> dict[str, str]:
        """Returns for a label the last of these ids that led to its mentions, and whose `holder` it is."""
        labels = ((holder.get(id), id) for id in retired)
        return {label: id for label, id in labels if label and label in parts.get(self.aliases[id][0], ())}

    def _heir(
        self, old: str, parts: Mapping[str, int], meanings: _Meanings, revivals: Mapping[str, str], holder: str | None
    ) -> str:
        def claim(label: str) -> tuple[int, ...]:
            has_own_id = self.rule == "restore" and (
                label in self.leaving.returned or (label in revivals and label != holder)
            )
            uses = meanings.uses(old, label)
            lacks_name = not uses or meanings.is_renamed(old, label)
            is_namesake = uses > 0 and (label in self.leaving.parted or label in self.leaving.moved)
            return (
                has_own_id,
                lacks_name,
                is_namesake,
                -uses,
                -parts[label],
                label in self.leaving.moved,
                label != holder,
            )

        return min(sorted(parts), key=claim)

    def _born(self, label: str, taken: Collection[str]) -> str:
        id = born_in(label, self.increment)
        return self._born(id, taken) if id in taken or id in self.aliases else id

    def ids(self, changed: list[Overlap], labels_of: Callable[[set[str]], Mapping[str, str]]) -> dict[str, str]:
        """Returns the ids that differ from their labels, by label, and brings `aliases` up to date.

        `labels_of` looks up the labels of the mentions with some names.
        """
        parts, meanings = defaultdict[str, Counter[str]](Counter), _Meanings(changed)
        for old, label, _, count in changed:
            if old and label:
                parts[old][label] += count
        olds, labels = {old for old, *_ in changed if old}, {label for _, label, *_ in changed if label}
        former = [id for id, (current, _) in self.aliases.items() if current in parts]
        ages = ages_of([*parts, *former], self.increments)
        came = ages_of(set(map(first_member, former)), self.versions)
        stale = {id for id in former if self.aliases[id][1] <= came[first_member(id)] > 0}
        # An id's first member may have been removed, or be another mention in a new version of its document.
        firsts = labels_of(set(map(first_member, ages)))
        holder = {id: firsts[name] for id in ages if (name := first_member(id)) in firsts and id not in stale}
        holder |= self.leaving.restored
        former.sort(key=lambda id: (-self.aliases[id][1], ages[id], id), reverse=True)
        revivals = self._revivals(former, parts, holder)
        heirs = {old: self._heir(old, each, meanings, revivals, holder.get(old)) for old, each in parts.items()}

        def seniority(old: str) -> tuple[bool, bool, int, int, str]:
            is_emptied = old in self.leaving.emptied
            return not meanings.is_named(old, heirs[old]), is_emptied, ages[old], -parts[old].total(), old

        # An id from before the corrections comes back where its alias would now lead to another group.
        restored = (each for each in revivals.items() if each[1] in self.leaving.restored)
        ids = {label: id for label, id in restored if heirs[self.aliases[id][0]] != label}
        for old in sorted(heirs, key=seniority):
            if not meanings.is_renamed(old, heirs[old]):
                ids.setdefault(heirs[old], old)
        for old in sorted(heirs, key=seniority):  # A group that is only given mentions is still the same.
            if heirs[old] in self.leaving.moved or heirs[old] in self.leaving.returned:
                ids.setdefault(heirs[old], old)
        has_past = {label for each in parts.values() for label in each}
        for label in labels - ids.keys():
            is_free = not (label in has_past or label in olds or label in self.aliases)
            ids[label] = revivals.get(label) or (label if is_free else self._born(label, olds))
        if self.rule == "relabel":
            ids = {label: label for label in labels}
        live = set(ids.values())
        self.lost += sorted(olds - live - heirs.keys())
        retired = {old: ids[heirs[old]] if old in heirs else None for old in olds - live}
        self.aliases = retire({id: to for id, to in self.aliases.items() if id not in live}, retired, self.increment)
        return {label: id for label, id in ids.items() if id != label}
