"""Hands ids on when mentions are regrouped. In a merge the older id stays, and in a split the larger part keeps it.

A group is first known by a *label*, which is the name of one of its mentions.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import ENTITY_MARK
from pairedrl.storage.tables import rows_of

Aliases = dict[str, tuple[str, int]]
"""By retired id: the current one, and the increment that retired it."""
Rule = Literal["keep", "restore", "relabel"]
"""`restore` first gives retired ids back to the parts that had them. Under `relabel` a group's id is its label."""

_BORN = re.compile(r"@(\d{1,9})$")


def born_in(label: str, increment: int) -> str:
    """The id of a group that is younger than its mentions."""
    return f"{label}@{increment}"


def first_member(id: str) -> str:
    """The name of the mention that an id is made from."""
    return _BORN.sub("", id).removeprefix(ENTITY_MARK)


def age_of(id: str, added_in: Mapping[str, int]) -> int:
    """The increment in which it was born. `added_in` has that of each document that came after the first."""
    born = _BORN.search(id)
    return int(born[1]) if born else added_in.get(first_member(id).rpartition(":")[0], 0)


def retire(aliases: Aliases, heirs: Mapping[str, str | None], increment: int) -> Aliases:
    """`heirs` has the current id for each that has been retired, or None where all its mentions are gone."""
    moved = {old: (heirs.get(current, current), since) for old, (current, since) in aliases.items()}
    moved |= {old: (heir, increment) for old, heir in heirs.items()}
    return {old: (current, since) for old, (current, since) in moved.items() if current is not None}


def _changed(old: pa.ChunkedArray, labels: pa.ChunkedArray) -> list[tuple[str | None, str | None, int]]:
    """How many mentions each old group has in each new one, without the groups that keep their mentions and name."""
    counts = pa.table({"old": old, "label": labels}).group_by(["old", "label"]).aggregate([([], "count_all")])
    differs = pc.not_equal(counts["old"], counts["label"]).fill_null(True)
    changed = counts.filter(differs)
    for side in ("old", "label"):
        differs = pc.or_(differs, pc.is_in(counts[side], changed[side], skip_nulls=True))
    return list(rows_of(counts.filter(differs), "old", "label", "count_all"))


@dataclass
class Succession:
    aliases: Aliases
    increment: int
    added_in: Mapping[str, int]
    rule: Rule = "keep"
    lost: list[str] = field(default_factory=list)
    """The ids whose mentions are all gone."""

    def _age(self, id: str) -> int:
        return age_of(id, self.added_in)

    def _revivals(self, parts: Mapping[str, Mapping[str, int]], holder: Mapping[str, str]) -> dict[str, str]:
        """By label, a retired id that led to its mentions, and whose first member it has."""
        retired = sorted(self.aliases, key=lambda id: (self._age(id), id), reverse=True)
        labels = ((holder.get(first_member(id)), id) for id in retired)
        return {label: id for label, id in labels if label and label in parts.get(self.aliases[id][0], ())}

    def _heir(self, old: str, parts: Mapping[str, int], revivals: Mapping[str, str], own: str | None) -> str:
        def claim(label: str) -> tuple[bool, int, bool]:
            return self.rule == "restore" and label in revivals and label != own, -parts[label], label != own

        return min(sorted(parts), key=claim)

    def ids(self, rows: pa.Table) -> dict[str, str]:
        """By label, the ids that differ from it. It brings `aliases` up to date.

        `rows` has each mention's `name`, its `old` id and its `label`. A mention that is new or gone has one null.
        """
        parts: defaultdict[str, dict[str, int]] = defaultdict(dict)
        changed = _changed(rows["old"], rows["label"])
        for old, label, count in changed:
            if old and label:
                parts[old][label] = count
        olds, labels = {old for old, _, _ in changed if old}, {label for _, label, _ in changed if label}
        firsts = {first_member(id) for id in (*parts, *(id for id, (to, _) in self.aliases.items() if to in parts))}
        holder = dict(rows_of(rows.filter(pc.is_in(rows["name"], pa.array(firsts, pa.string()))), "name", "label"))
        revivals = self._revivals(parts, holder)
        heirs = {old: self._heir(old, own, revivals, holder.get(first_member(old))) for old, own in parts.items()}

        ids: dict[str, str] = {}
        for old in sorted(heirs, key=lambda old: (self._age(old), -sum(parts[old].values()), old)):
            ids.setdefault(heirs[old], old)
        has_past = {label for own in parts.values() for label in own}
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
