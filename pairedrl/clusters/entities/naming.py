"""Names each entity cluster of a topic, by its mentions or by a cluster near it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

import pyarrow as pa

from pairedrl.clusters.entities.lexicon import FEMALE, MALE
from pairedrl.clusters.entities.names import COUNTRY_KEYS, Name, may_be_one_person, name_of, plain_type
from pairedrl.storage.tables import rows_of
from pairedrl.text.english.pronouns import is_pronoun

_RANKS = {"person": 0, "thing": 0, "acronym": 1, "word": 1, "surname": 2}
"""A cluster goes by its fullest name."""
_SHORT = "surname", "acronym", "word"


def commonest_type(wordings: Iterable[tuple[str, str | None, int]]) -> str | None:
    """Votes on a type from (text, type, count). A pronoun hardly counts, since a country's "we" is a person."""
    types: defaultdict[str | None, float] = defaultdict(float)
    for text, type, count in wordings:
        types[plain_type(type)] += count / 1000 if type and is_pronoun(text) else count
    return min(filter(None, types), key=lambda type: (-types[type], type), default=None)


def main_name(names: Counter[Name]) -> Name | None:
    """Picks the commonest name with its short forms. A country's counts double, as its capital often stands for it."""
    keys, blocks = Counter[str](), Counter[str]()
    for name, count in names.items():
        keys[name.key] += count
        blocks[name.block] += 2 * count if name.key in COUNTRY_KEYS else count

    def rank(name: Name) -> tuple[object, ...]:
        support = -blocks[name.block], _RANKS[name.sort], -keys[name.key], -names[name]
        return name.sort == "surname", support, -len(name.key), name

    return min(names, key=rank, default=None)


@dataclass
class EntityCluster:
    """Holds the rows of one cluster of entity mentions, and the name that they give."""

    id: str
    rows: list[int] = field(default_factory=list)
    documents: set[str] = field(default_factory=set)
    name: Name | None = None
    keys: list[str] = field(default_factory=list)
    """These are the keys of that name, and of its other forms in the cluster."""
    naming: list[int] = field(default_factory=list)
    """These rows give one of those forms."""
    gender: int = 0
    full_form: "EntityCluster | None" = None
    """If its name is a short one, this cluster has the full name that it stands for."""

    @property
    def sought(self) -> str | None:
        """Returns the key by which the cluster finds its entity, or None if it stays in its topic."""
        name = self.full_form.name if self.full_form else self.name
        return name.key if name and name.sort != "surname" else None

    def read(self, texts: list[str], types: list[str | None]) -> None:
        type = commonest_type((texts[row], types[row], 1) for row in self.rows)
        named = {row: name for row in self.rows if (name := name_of(texts[row], type))}
        if not (main := main_name(Counter(named.values()))):
            return
        self.name, self.keys = main, [main.key]
        for name in sorted(set(named.values()), key=lambda name: (-len(name.key), name)):
            if name.block == main.block and name.key not in self.keys and self._is_form(name, main):
                self.keys.append(name.key)
        self.naming = [row for row, name in named.items() if name.key in self.keys]
        words = [texts[row].lower().replace(".", " ").split()[:1] for row in self.rows]
        balance = sum((word in MALE) - (word in FEMALE) for first in words for word in first)
        self.gender = (balance > 0) - (balance < 0)

    def _is_form(self, name: Name, main: Name) -> bool:
        if main.sort == "person":
            return name.sort == "person" and all(may_be_one_person(name.key, key) for key in self.keys)
        return name.sort == "acronym"


def _one_of(candidates: Iterable[EntityCluster]) -> EntityCluster | None:
    """Returns the largest of the clusters, if all have the same name."""
    ordered = sorted(candidates, key=lambda each: (-len(each.rows), each.id))
    names = {each.name for each in ordered if each.name}
    agree = all(
        one.key == other.key
        or (one.sort == "person" and one.block == other.block and may_be_one_person(one.key, other.key))
        for one, other in combinations(names, 2)
    )
    return ordered[0] if ordered and agree else None


def _expand_short_names(clusters: list[EntityCluster]) -> None:
    """Gives a surname or an acronym the one full name that fits it in its documents, or else in its topic.

    A first name is expanded only inside its documents.
    """
    by_block, by_first = (defaultdict[tuple[str, str], list[EntityCluster]](list) for _ in range(2))
    for each in clusters:
        if each.name and (each.name.sort == "person" or (each.name.sort == "thing" and " " in each.name.key)):
            by_block[each.name.block, each.name.sort].append(each)
            by_first[each.name.key.partition(" ")[0], each.name.sort].append(each)
    for each in clusters:
        if each.name and each.name.sort in _SHORT:
            wanted = each.name.block, "thing" if each.name.sort == "acronym" else "person"
            firsts = by_first[wanted] if each.name.sort == "surname" else []
            fitting = [other for other in by_block[wanted] if other.gender * each.gender >= 0]
            near = [other for other in fitting or firsts if not other.documents.isdisjoint(each.documents)]
            each.full_form = _one_of(near or fitting)


def entity_clusters(mentions: pa.Table) -> Iterator[EntityCluster]:
    """Yields the entity clusters among these rows with their names, topic by topic."""
    topics: defaultdict[str, dict[str, EntityCluster]] = defaultdict(dict)
    for row, (kind, topic, cluster, doc_id) in enumerate(rows_of(mentions, "kind", "topic_id", "cluster_id", "doc_id")):
        if kind == "entity":
            if cluster not in topics[topic]:
                topics[topic][cluster] = EntityCluster(cluster)
            topics[topic][cluster].rows.append(row)
            topics[topic][cluster].documents.add(doc_id)
    texts, types = mentions["text"].to_pylist(), mentions["type"].to_pylist()
    for clusters in topics.values():
        for each in clusters.values():
            if not all(texts[row].islower() for row in each.rows):
                each.read(texts, types)
        _expand_short_names(list(clusters.values()))
        yield from clusters.values()
