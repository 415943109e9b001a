"""Hands ids on when mentions are regrouped. In a merge the older id stays, and in a split the larger part keeps it.

A group is first known by a *label*, which is the name of one of its mentions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import ENTITY_MARK
from pairedrl.storage.tables import rows_of, semi_join

Aliases = dict[str, tuple[str, int]]
"""A retired id leads to the current one, and to the increment that retired it."""
Overlap = tuple[str | None, str | None, int]
"""An old id and a label have so many mentions in common. A mention that is new or gone has None on one side."""
Rule = Literal["keep", "restore", "relabel"]
"""`restore` first gives retired ids back to the parts that had them. Under `relabel` a group's id is its label."""

_BORN = re.compile(r"@(\d{1,9})$")


def born_in(label: str, increment: int) -> str:
    """Returns the id of a group that is younger than its mentions."""
    return f"{label}@{increment}"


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


def count_overlaps(old: pa.ChunkedArray, labels: pa.ChunkedArray) -> pa.Table:
    """Counts the mentions that each old group has in each new one."""
    counts = pa.table({"old": old, "label": labels}).group_by(["old", "label"]).aggregate([([], "count_all")])
    return counts.filter(pc.field("old").is_valid() | pc.field("label").is_valid())


def changed_overlaps(read: Callable[[], Iterable[pa.Table]]) -> list[Overlap]:
    """Reads such counts twice, in pieces, and sums those of the groups that do not keep their mentions and name."""
    sums, columns = Counter[tuple[str | None, str | None]](), ("old", "label", "count_all")
    is_same = pc.coalesce(pc.field("old") == pc.field("label"), pc.scalar(False))
    for counts in read():
        sums.update({(old, label): count for old, label, count in rows_of(counts.filter(~is_same), *columns)})
    changed = pa.array({id for pair in sums for id in pair}, pa.string())
    for counts in read() if sums else ():
        kept = semi_join(counts.filter(is_same), "old", changed)
        sums.update({(old, label): count for old, label, count in rows_of(kept, *columns)})
    return [(*pair, count) for pair, count in sums.items()]


@dataclass
class Succession:
    """Decides which group keeps which id."""

    aliases: Aliases
    increment: int
    increments: Callable[[set[str]], Mapping[str, int]]
    rule: Rule = "keep"
    lost: list[str] = field(default_factory=list)
    """These are the ids whose mentions are all gone."""

    def _revivals(
        self, retired: list[str], parts: Mapping[str, Mapping[str, int]], holder: Mapping[str, str]
    ) -> dict[str, str]:
        """Returns for a label the last of these ids that led to its mentions, and whose first member it has."""
        labels = ((holder.get(first_member(id)), id) for id in retired)
        return {label: id for label, id in labels if label and label in parts.get(self.aliases[id][0], ())}

    def _heir(self, old: str, parts: Mapping[str, int], revivals: Mapping[str, str], holder: str | None) -> str:
        def claim(label: str) -> tuple[bool, int, bool]:
            return self.rule == "restore" and label in revivals and label != holder, -parts[label], label != holder

        return min(sorted(parts), key=claim)

    def ids(self, changed: list[Overlap], labels_of: Callable[[set[str]], Mapping[str, str]]) -> dict[str, str]:
        """Returns the ids that differ from their labels, by label, and brings `aliases` up to date.

        `labels_of` looks up the labels of the mentions with some names.
        """
        parts: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for old, label, count in changed:
            if old and label:
                parts[old][label] = count
        olds, labels = {old for old, _, _ in changed if old}, {label for _, label, _ in changed if label}
        former = [id for id, (current, _) in self.aliases.items() if current in parts]
        ages = ages_of([*parts, *former], self.increments)
        holder = labels_of(set(map(first_member, ages)))
        revivals = self._revivals(sorted(former, key=lambda id: (ages[id], id), reverse=True), parts, holder)
        heirs = {old: self._heir(old, each, revivals, holder.get(first_member(old))) for old, each in parts.items()}

        ids: dict[str, str] = {}
        for old in sorted(heirs, key=lambda old: (ages[old], -sum(parts[old].values()), old)):
            ids.setdefault(heirs[old], old)
        has_past = {label for each in parts.values() for label in each}
        for label in labels - ids.keys():
            is_free = not (label in has_past or label in olds or label in self.aliases)
            ids[label] = revivals.get(label) or (label if is_free else born_in(label, self.increment))
        if self.rule == "relabel":
            ids = {label: label for label in labels}
        live = set(ids.values())
        self.lost += sorted(olds - live - heirs.keys())
        retired = {old: ids[heirs[old]] if old in heirs else None for old in olds - live}
        self.aliases = retire({id: to for id, to in self.aliases.items() if id not in live}, retired, self.increment)
        return {label: id for label, id in ids.items() if id != label}
