"""Regroups the rows that a run's corrections bear on, so that all of them hold.

The table `corrected` remembers, for each such row, its cluster and entity without any correction. Each regrouping
starts from those, which is how a correction can be taken back.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.corrections import Member, Pair, Sides, obey
from pairedrl.clusters.entities.outranking import Groups, outranked
from pairedrl.clusters.labels import names_given
from pairedrl.clusters.sharing import Worded, share_out, words_of
from pairedrl.clusters.tables import CLUSTERS, ENTITY_MARK, names_of
from pairedrl.storage.tables import among, rows_of, table_of, with_columns

CORRECTED = pa.schema(
    dict.fromkeys(["name", "entity_id", "model_cluster", "model_entity"], pa.string())
    | {"confidence": pa.float64(), "known_id": pa.string()}
)


def joined_topics(same_events: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Takes the topics of events that are one. A cluster cannot leave its topic, so they join the first of them."""
    topics = sorted({topic for pair in same_events for topic in pair})
    numbers = {topic: number for number, topic in enumerate(topics)}
    sides = Sides(Pair(numbers[one], numbers[other], True) for one, other in same_events)
    return {topic: topics[sides.of(number)] for topic, number in numbers.items() if sides.of(number) != number}


def _inherited(
    groups: Sequence[str | None], known: Sequence[str | None], worded: Sequence[Worded], mark: str
) -> list[str]:
    """Returns each row's group by the model. One that was added since takes that of its like in its current group."""
    inherited, by_group = [f"{mark} {group}" for group in groups], defaultdict(list)
    for row, group in enumerate(groups):
        by_group[group].append(row)
    for rows in (rows for group, rows in by_group.items() if group):
        labels = list(dict.fromkeys(filter(None, (known[row] for row in rows))))
        if given := {at: labels.index(label) for at, row in enumerate(rows) if (label := known[row])}:
            for row, side in zip(rows, share_out([worded[row] for row in rows], given), strict=True):
                inherited[row] = labels[side]
    return inherited


def _members(rows: pa.Table, earlier: pa.Table, entities: set[str], mark: str) -> list[Member]:
    """`earlier` has for each row that of the table `corrected`, or nulls."""
    worded = [Worded(words_of([text]), doc_id) for doc_id, text in rows_of(rows, "doc_id", "text")]
    clusters, of_rows = (
        _inherited(rows[f"{level}_id"].to_pylist(), earlier[f"model_{level}"].to_pylist(), worded, mark)
        for level in ("cluster", "entity")
    )
    # A cluster has one entity: that which it had, or else that of its first mention.
    of_clusters = dict(zip(clusters[::-1], of_rows[::-1], strict=True)) | dict(
        rows_of(earlier, "model_cluster", "model_entity")
    )
    rows = with_columns(rows, CLUSTERS, confidence=pc.coalesce(earlier["confidence"], rows["confidence"]))
    columns = rows_of(rows, "doc_id", "topic_id", "text", "confidence", "cluster_id", "entity_id")
    return [
        Member._make((*row, cluster, of_clusters[cluster] if row[-1] in entities else None, name))
        for row, cluster, name in zip(columns, clusters, names_given(rows), strict=True)
    ]


def _labels(groups: Sequence[Hashable], names: Sequence[str], mark: str = "") -> list[str | None]:
    firsts: dict[Hashable, str] = {}
    return [
        None if group is None else firsts.setdefault(group, mark + name)
        for group, name in zip(groups, names, strict=True)
    ]


def uncorrected(rows: pa.Table, corrected: pa.Table) -> pa.Table:
    """Returns whole clusters as the model had them, with labels for their ids, and without entities or `known_id`."""
    earlier, clusters = corrected.take(pc.index_in(names_of(rows), corrected["name"])), rows["cluster_id"].to_pylist()
    touched = np.flatnonzero(among(rows, "cluster_id", rows["cluster_id"].filter(earlier["name"].is_valid())))
    for row, member in zip(touched, _members(rows.take(touched), earlier.take(touched), set(), ""), strict=True):
        clusters[row] = (member.model_cluster,)
    labels, confidence = (
        _labels(clusters, names_of(rows).to_pylist()),
        pc.coalesce(earlier["confidence"], rows["confidence"]),
    )
    return with_columns(
        rows.drop_columns(["entity_id", "known_id"]), CLUSTERS, cluster_id=labels, confidence=confidence
    )


def regroup(
    rows: pa.Table, pairs: Sequence[Pair], earlier: pa.Table, entities: set[str], increment: int
) -> tuple[pa.Table, pa.Table]:
    """Returns the rows with labels for their ids, and the table `corrected` that follows on the `earlier` one.

    The rows are whole clusters in the order of the text. Only these `entities` are in question, and get a label. The
    newest pair comes first.
    """
    earlier = earlier.take(pc.index_in(names_of(rows), earlier["name"]))
    members, names = _members(rows, earlier, entities, str(increment)), names_of(rows).to_pylist()
    known_ids = pc.coalesce(earlier["known_id"], rows["known_id"]).to_pylist()
    groups = outranked(rows, members, Groups(*obey(members, pairs), known_ids), pairs[::-1])
    clusters, labels, sizes = _labels(groups[0], names), _labels(groups[1], names, ENTITY_MARK), Counter(groups[0])
    confidence = [each.confidence if sizes[group] > 1 else None for each, group in zip(members, groups[0], strict=True)]
    in_question = {level[row] for pair in pairs for row in pair[:2] for level in (clusters, labels)} - {None}
    corrected = [
        (name, entity, each.model_cluster, each.model_entity, each.confidence, known_id)
        for name, cluster, entity, each, known_id in zip(names, clusters, labels, members, known_ids, strict=True)
        if cluster in in_question or entity in in_question
    ]
    columns = {"cluster_id": clusters, "entity_id": labels, "confidence": confidence, "known_id": groups.known_ids}
    return with_columns(rows, CLUSTERS, **columns), table_of(corrected, CORRECTED)
