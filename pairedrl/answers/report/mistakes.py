"""Finds the clusters that a run wrongly merged, and the gold clusters that it wrongly split."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import comb
from typing import Any

import pyarrow as pa

from pairedrl.answers.report.passages import shortened
from pairedrl.clusters.tables import cluster_id
from pairedrl.errors import InputError
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage.tables import rows_of, semi_join
from pairedrl.text.english.pronouns import is_pronoun


@dataclass(frozen=True)
class Mistake:
    """Describes a cluster of the run or of the gold whose mentions lie in several clusters of the other."""

    id: str
    parts: dict[str, list[str]]
    """It lists the names of the mentions under their cluster on the other side."""

    @property
    def size(self) -> int:
        return sum(map(len, self.parts.values()))

    @property
    def wrong_pairs(self) -> int:
        return comb(self.size, 2) - sum(comb(len(part), 2) for part in self.parts.values())


def _mixed(members: Iterable[tuple[str, str, str]]) -> list[Mistake]:
    """Finds the groups that have several parts, the worst first. A member is a mention's name, group and part."""
    groups = defaultdict[str, dict[str, list[str]]](dict)
    for name, group, part in members:
        groups[group].setdefault(part, []).append(name)
    mixed = (Mistake(id, parts) for id, parts in groups.items() if len(parts) > 1)
    return sorted(mixed, key=lambda each: (-each.wrong_pairs, each.id))


def wording_of(texts: Iterable[str]) -> str:
    """Returns the commonest of these texts. That is a pronoun only if all are."""
    counts = Counter(texts)
    return shortened(max(counts, key=lambda text: (not is_pronoun(text), counts[text])))


def _matched(run: Run, gold: Iterable[Document], where: str) -> list[tuple[str, str, str]]:
    """Returns the name, cluster and gold cluster of each mention that both have. They match by span, then by id."""
    by_span: dict[tuple[str, str, int, int], dict[str, str]] = {}
    clustered = False
    for document in gold:
        for mention in document.mentions or []:
            alone = f"gold {mention.kind}, alone: {cluster_id(document.id, mention.id)}"
            name = alone if mention.cluster is None else f"gold {mention.kind}: {mention.cluster}"
            by_span.setdefault((document.id, mention.kind, mention.start, mention.end), {})[mention.id] = name
            clustered |= mention.cluster is not None
    if not clustered:
        raise InputError(f"{where}: no mention has a `cluster`, so it cannot serve as gold")
    matched, documents = [], pa.array({span[0] for span in by_span}, pa.string())
    for part in (semi_join(each, "doc_id", documents) for each in run.tables("clusters")):
        for cluster, id, *span in rows_of(part, "cluster_id", "mention_id", "doc_id", "kind", "start", "end"):
            if there := by_span.get(tuple(span)):
                matched.append((cluster_id(span[0], id), cluster, there.get(id) or next(iter(there.values()))))
    if not matched and run.manifest.mentions:
        raise InputError(f"{where}: shares no mention with the run; they match by document id, kind and offsets")
    return matched


class Mistakes:
    """Holds the worst `limit` wrong merges and wrong splits, or all of them."""

    def __init__(self, run: Run, gold: Iterable[Document], where: str, limit: int | None) -> None:
        matched = _matched(run, gold, where)
        lists = {"merges": _mixed(matched), "splits": _mixed((name, true, ours) for name, ours, true in matched)}
        self._totals = {name: len(each) for name, each in lists.items()}
        self._lists = {name: each[:limit] for name, each in lists.items()}
        self.unmatched = run.manifest.mentions - len(matched)
        self.documents = {name.rpartition(":")[0] for name, _, _ in matched}
        self.clusters = {each.id for each in self._lists["merges"]}
        """These are the run's clusters that take part in a listed mistake."""
        self.clusters.update(id for each in self._lists["splits"] for id in each.parts)

    def listed(self, names: list[str], texts: list[str]) -> dict[str, Any]:
        """Lists the mistakes as far as the page holds their mentions, which have these `names` and `texts`."""
        numbers = {name: number for number, name in enumerate(names)}

        def row(mistake: Mistake) -> dict[str, Any]:
            largest = sorted(mistake.parts.items(), key=lambda part: (-len(part[1]), part[0]))
            parts = [
                {"id": id, "wording": wording_of(texts[each] for each in held), "size": len(members), "mentions": held}
                for id, members in largest
                if (held := sorted(numbers[name] for name in members if name in numbers))
            ]
            counts = {"size": mistake.size, "pairs": mistake.wrong_pairs, "count": len(mistake.parts)}
            return {"id": mistake.id, "parts": parts} | counts

        return {
            name: {"total": self._totals[name], "rows": [each for each in map(row, mistakes) if each["parts"]]}
            for name, mistakes in self._lists.items()
        }
