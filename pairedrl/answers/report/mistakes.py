"""The clusters that a run wrongly merged, and the gold clusters that it wrongly split."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import comb
from typing import Any

import pyarrow as pa

from pairedrl.answers.report.selection import rows_among
from pairedrl.clusters.tables import cluster_id
from pairedrl.errors import InputError
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage.tables import rows_of


@dataclass(frozen=True)
class Mistake:
    """A cluster of the run or of the gold, whose mentions lie in several clusters of the other."""

    id: str
    parts: dict[str, list[str]]
    """By the other's cluster, the names of its mentions."""

    @property
    def size(self) -> int:
        return sum(map(len, self.parts.values()))

    @property
    def wrong_pairs(self) -> int:
        return comb(self.size, 2) - sum(comb(len(part), 2) for part in self.parts.values())


def _mixed(members: Iterable[tuple[str, str, str]]) -> list[Mistake]:
    """From each mention's name, group and part. The worst come first."""
    groups = defaultdict[str, dict[str, list[str]]](dict)
    for name, group, part in members:
        groups[group].setdefault(part, []).append(name)
    mixed = (Mistake(id, parts) for id, parts in groups.items() if len(parts) > 1)
    return sorted(mixed, key=lambda each: (-each.wrong_pairs, each.id))


def _matched(run: Run, gold: Iterable[Document], place: str) -> list[tuple[str, str, str]]:
    """The name, cluster and gold cluster of each mention that both have. They match by span, and then by id."""
    by_span: dict[tuple[str, str, int, int], dict[str, str]] = {}
    clustered = False
    for document in gold:
        for mention in document.mentions or []:
            alone = f"gold {mention.kind}, alone: {cluster_id(document.id, mention.id)}"
            name = alone if mention.cluster is None else f"gold {mention.kind}: {mention.cluster}"
            by_span.setdefault((document.id, mention.kind, mention.start, mention.end), {})[mention.id] = name
            clustered |= mention.cluster is not None
    if not clustered:
        raise InputError(f"{place}: no mention has a `cluster`, so it cannot serve as gold")
    matched, documents = [], pa.array({span[0] for span in by_span}, pa.string())
    for part in rows_among(run.tables("clusters"), "doc_id", documents):
        for cluster, id, *span in rows_of(part, "cluster_id", "mention_id", "doc_id", "kind", "start", "end"):
            if there := by_span.get(tuple(span)):
                matched.append((cluster_id(span[0], id), cluster, there.get(id) or next(iter(there.values()))))
    if not matched and any(count["mentions"] for count in run.manifest["counts"].values()):
        raise InputError(f"{place}: shares no mention with the run; they match by document id, kind and offsets")
    return matched


class Mistakes:
    """The worst `limit` of each list, or all."""

    def __init__(self, run: Run, gold: Iterable[Document], place: str, limit: int | None) -> None:
        matched = _matched(run, gold, place)
        lists = {"merges": _mixed(matched), "splits": _mixed((name, true, own) for name, own, true in matched)}
        self._totals = {name: len(each) for name, each in lists.items()}
        self._lists = {name: each[:limit] for name, each in lists.items()}
        self.unmatched = sum(count["mentions"] for count in run.manifest["counts"].values()) - len(matched)
        self.documents = {name.rpartition(":")[0] for name, _, _ in matched}
        self.clusters = {each.id for each in self._lists["merges"]}
        """The run's that take part."""
        self.clusters.update(id for each in self._lists["splits"] for id in each.parts)

    def listed(self, names: list[str]) -> dict[str, Any]:
        """As far as the page holds their mentions, which have these `names`."""
        numbers = {name: number for number, name in enumerate(names)}

        def row(mistake: Mistake) -> dict[str, Any]:
            largest = sorted(mistake.parts.items(), key=lambda part: (-len(part[1]), part[0]))
            parts = [
                {"id": id, "size": len(members), "mentions": held}
                for id, members in largest
                if (held := sorted(numbers[name] for name in members if name in numbers))
            ]
            counts = {"size": mistake.size, "pairs": mistake.wrong_pairs, "count": len(mistake.parts)}
            return {"id": mistake.id, "parts": parts} | counts

        return {
            name: {"total": self._totals[name], "rows": [each for each in map(row, mistakes) if each["parts"]]}
            for name, mistakes in self._lists.items()
        }
