"""The rows that a run's corrections bear on, as they must be for all of them to hold.

The table `corrected` remembers, for each such row, its cluster and entity without any correction. Each regrouping
starts from those, which is how a correction can be taken back.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.corrections import Member, Pair, Sides, obey
from pairedrl.clusters.sharing import Worded, share_out, words_of
from pairedrl.clusters.tables import CLUSTERS, ENTITY_MARK, names_of
from pairedrl.runs.corrections import Correction, documents_of, located
from pairedrl.runs.lookup import rows_with
from pairedrl.runs.register import registered
from pairedrl.runs.run import Run
from pairedrl.runs.shelves import TEXT_ORDER
from pairedrl.storage.tables import rows_of, table_of, with_columns

CORRECTED = pa.schema(
    dict.fromkeys(["name", "entity_id", "model_cluster", "model_entity"], pa.string()) | {"confidence": pa.float64()}
)


class Regrouped(NamedTuple):
    stored: pa.Table
    labelled: pa.Table
    """The same rows, with labels in place of ids. An entity that is not in question has none."""
    corrected: pa.Table
    joined: dict[str, str]
    idle: list[Correction]
    """Those whose mentions the run no longer has."""


def _joined_topics(run: Run, corrections: Iterable[Correction]) -> dict[str, str]:
    """A cluster cannot leave its topic, so an event that lies in two joins them, under the first of their names."""
    same = [each for each in corrections if each.relation == "same" and each.first.kind == "event"]
    topic_of = dict(rows_of(registered(run, documents_of(same)), "doc_id", "topic_id")) if same else {}
    topics = sorted(set(topic_of.values()))
    numbers = {topic: number for number, topic in enumerate(topics)}
    sides = Sides(
        Pair(numbers[topic_of[each.first.doc_id]], numbers[topic_of[each.second.doc_id]], True) for each in same
    )
    return {topic: topics[sides.of(number)] for topic, number in numbers.items() if sides.of(number) != number}


def _inherited(
    groups: Sequence[str | None], known: Sequence[str | None], worded: Sequence[Worded], mark: str
) -> list[str]:
    """The model's group of each row. One that has been added since takes that of its like in its current group."""
    inherited, places = [f"{mark} {group}" for group in groups], defaultdict(list)
    for place, group in enumerate(groups):
        places[group].append(place)
    for own in (own for group, own in places.items() if group):
        labels = list(dict.fromkeys(filter(None, (known[place] for place in own))))
        if given := {at: labels.index(label) for at, place in enumerate(own) if (label := known[place])}:
            for place, side in zip(own, share_out([worded[place] for place in own], given), strict=True):
                inherited[place] = labels[side]
    return inherited


def _members(run: Run, rows: pa.Table, topics: Sequence[str], entities: set[str]) -> list[Member]:
    earlier = run.read("corrected", CORRECTED)
    earlier = earlier.take(pc.index_in(names_of(rows), earlier["name"]))
    worded, mark = (
        [Worded(words_of([text]), doc_id) for doc_id, text in rows_of(rows, "doc_id", "text")],
        str(run.next_increment),
    )
    clusters, of_rows = (
        _inherited(rows[f"{level}_id"].to_pylist(), earlier[f"model_{level}"].to_pylist(), worded, mark)
        for level in ("cluster", "entity")
    )
    # A cluster has one entity: that which it had, or else that of its first mention.
    of_clusters = dict(zip(clusters[::-1], of_rows[::-1], strict=True)) | dict(
        rows_of(earlier, "model_cluster", "model_entity")
    )
    rows = with_columns(
        rows, CLUSTERS, topic_id=topics, confidence=pc.coalesce(earlier["confidence"], rows["confidence"])
    )
    columns = rows_of(rows, "doc_id", "topic_id", "text", "confidence", "cluster_id", "entity_id")
    return [
        Member._make((*row, cluster, of_clusters[cluster] if row[-1] in entities else None))
        for row, cluster in zip(columns, clusters, strict=True)
    ]


def _labels(groups: Sequence[Hashable], names: Sequence[str], mark: str = "") -> list[str | None]:
    firsts: dict[Hashable, str] = {}
    return [
        None if group is None else firsts.setdefault(group, mark + name)
        for group, name in zip(groups, names, strict=True)
    ]


def regroup(run: Run, standing: Sequence[Correction], withdrawn: Sequence[Correction] = ()) -> Regrouped:
    near = rows_with(run, doc_id=documents_of([*standing, *withdrawn]))
    found = located([*standing, *withdrawn], near)
    named = near.take(pa.array([row for pair in found.values() for row in pair[:2]], pa.int64()))
    earlier, joined = run.manifest["joined_topics"], _joined_topics(run, (each for each in standing if each in found))
    moving = {topic for topic in (*earlier, *joined) if earlier.get(topic) != joined.get(topic)}
    entities = set(named["entity_id"].drop_null().to_pylist())
    topics = {earlier.get(topic, topic) for topic in moving}
    rows = rows_with(run, cluster_id=set(named["cluster_id"].to_pylist()), entity_id=entities, topic_id=topics)
    rows = rows.sort_by(TEXT_ORDER[1:])
    own = dict(rows_of(registered(run, set(rows["doc_id"].to_pylist())), "doc_id", "topic_id"))
    members = _members(
        run, rows, [joined.get(own[doc_id], own[doc_id]) for doc_id in rows["doc_id"].to_pylist()], entities
    )

    pairs = list(located(standing, rows).values())[::-1]  # Should two no longer agree, the later holds.
    groups, names = obey(members, pairs), names_of(rows).to_pylist()
    clusters, labels, sizes = _labels(groups[0], names), _labels(groups[1], names, ENTITY_MARK), Counter(groups[0])
    labelled = with_columns(
        rows,
        CLUSTERS,
        topic_id=[each.topic_id for each in members],
        cluster_id=clusters,
        entity_id=labels,
        confidence=[
            each.confidence if sizes[group] > 1 else None for each, group in zip(members, groups[0], strict=True)
        ],
    )
    in_question = {own[row] for pair in pairs for row in pair[:2] for own in (clusters, labels)} - {None}
    corrected = [
        (name, entity, each.model_cluster, each.model_entity, each.confidence)
        for name, cluster, entity, each in zip(names, clusters, labels, members, strict=True)
        if cluster in in_question or entity in in_question
    ]
    return Regrouped(
        rows, labelled, table_of(corrected, CORRECTED), joined, [each for each in standing if each not in found]
    )
