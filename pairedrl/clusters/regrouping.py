"""Regroups the rows that a run's corrections bear on, so that all of them hold.

The table `corrected` remembers, for each such row, its cluster and entity without any correction. To take a correction
back, the others are played again from those.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.corrections import Member, Pair, Sides
from pairedrl.clusters.entities.outranking import Groups, outranked
from pairedrl.clusters.labels import names_given
from pairedrl.clusters.moves import Played, Script, play
from pairedrl.clusters.sharing import Worded, share_out, words_of
from pairedrl.clusters.tables import CLUSTERS, ENTITY_MARK, names_of
from pairedrl.clusters.wordings import wording_keys
from pairedrl.storage.tables import among, distinct, looked_up, rows_of, table_of, with_columns

CORRECTED = pa.schema(
    dict.fromkeys(["name", "entity_id", "model_cluster", "model_entity"], pa.string())
    | {"confidence": pa.float64(), "known_id": pa.string(), "move": pa.int64()}
)
"""A model's group is an increment, a space, and the id that the group had then. `move` is the number of the last
correction that has moved the mention, or those that it was later put with."""
_Past = tuple[str, int | None]
"""This is a group by the model, and a `move`."""


def joined_topics(same_events: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Takes the topics of events that version 0.2.0 was told are one. They all join the first of them."""
    topics = sorted({topic for pair in same_events for topic in pair})
    numbers = {topic: number for number, topic in enumerate(topics)}
    sides = Sides(Pair(numbers[one], numbers[other], True) for one, other in same_events)
    return {topic: topics[sides.of(number)] for topic, number in numbers.items() if sides.of(number) != number}


def _inherited(rows: pa.Table, groups: Sequence[Hashable], pasts: Sequence[_Past | None]) -> list[_Past | None]:
    """Gives a row that was added since the past of its like in its current group, if any there has one.

    Mentions that were moved there are its like only if it has their wording, or if there are no others.
    """
    inherited, by_group, texts = list(pasts), defaultdict(list), list(rows_of(rows, "text", "doc_id"))
    for row, group in enumerate(groups):
        by_group[group].append(row)
    words = {text: words_of([text]) for text in distinct(rows["text"])}
    for members in (members for group, members in by_group.items() if group):
        known = {at: past for at, row in enumerate(members) if (past := pasts[row])}
        if not 0 < len(known) < len(members):
            continue
        given = {at: past for at, past in known.items() if past[1] is None} or known
        natives = {texts[members[at]][0] for at in given}
        by_wording = {text: past for at, past in known.items() if (text := texts[members[at]][0]) not in natives}
        sides = {past: side for side, past in enumerate(dict.fromkeys(given.values()))}
        worded, listed = [Worded(words[texts[row][0]], texts[row][1]) for row in members], list(sides)
        for row, side in zip(members, share_out(worded, {at: sides[past] for at, past in given.items()}), strict=True):
            inherited[row] = pasts[row] or by_wording.get(texts[row][0], listed[side])
    return inherited


def _pasts(earlier: pa.Table, column: str) -> list[_Past | None]:
    return [group and (group, move) for group, move in rows_of(earlier, column, "move")]


def members_of(rows: pa.Table, corrected: pa.Table, entities: set[str], increment: int) -> list[Member]:
    """Describes the rows of whole clusters, which have the topics of their documents. These `entities` are in question.

    A group without a past in `corrected` is as the model made it.
    """
    earlier = looked_up(names_of(rows), corrected["name"], corrected)
    placed, ids = list(rows_of(rows, "cluster_id", "topic_id")), rows["entity_id"].to_pylist()
    pasts = _inherited(rows, placed, _pasts(earlier, "model_cluster"))
    of_rows = _inherited(rows, ids, _pasts(earlier, "model_entity"))
    # A cluster has one entity: that which it had, or else that of its first mention.
    firsts = dict(zip(placed[::-1], of_rows[::-1], strict=True))
    had = dict(rows_of(earlier, "model_cluster", "model_entity"))
    rows = with_columns(rows, CLUSTERS, confidence=pc.coalesce(earlier["confidence"], rows["confidence"]))
    columns, members = rows_of(rows, "doc_id", "topic_id", "text", "confidence", "cluster_id", "entity_id"), []
    for row, past, place, name, moved in zip(
        columns, pasts, placed, names_given(rows), earlier["move"].to_pylist(), strict=True
    ):
        entity, move = firsts[place] or (f"{increment} {row[-1]}", None)
        cluster, move = past or (f"{increment} {place[0]}", move)
        entity = had.get(cluster) or entity
        members.append(Member._make((*row, cluster, entity if row[-1] in entities else None, name, moved or move)))
    return members


def remembered(rows: pa.Table, members: Sequence[Member], corrected: pa.Table) -> pa.Table:
    """Returns the row of the table `corrected` for each member."""
    names, pasts = (
        names_of(rows),
        [(each.model_cluster, each.model_entity, each.confidence, each.move) for each in members],
    )
    known_ids = pc.coalesce(looked_up(names, corrected["name"], corrected["known_id"]), rows["known_id"])
    table = table_of(pasts, pa.schema(map(CORRECTED.field, ["model_cluster", "model_entity", "confidence", "move"])))
    return with_columns(table, CORRECTED, name=names, entity_id=rows["entity_id"], known_id=known_ids)


def earlier_ids(labelled: pa.Table, corrected: pa.Table) -> dict[str, str]:
    """Returns the label that most mentions of each model's group now have, by the id that the group had."""
    earlier, shared = looked_up(names_of(labelled), corrected["name"], corrected), Counter[tuple[str, str]]()
    for level in ("cluster", "entity"):
        both = zip(earlier[f"model_{level}"].to_pylist(), labelled[f"{level}_id"].to_pylist(), strict=True)
        shared.update((group.partition(" ")[2], label) for group, label in both if group and label)
    return dict(pair for pair, _ in reversed(shared.most_common()))


def _labels(groups: Sequence[Hashable], names: Sequence[str], mark: str = "") -> list[str | None]:
    firsts: dict[Hashable, str] = {}
    return [
        None if group is None else firsts.setdefault(group, mark + name)
        for group, name in zip(groups, names, strict=True)
    ]


def uncorrected(rows: pa.Table, corrected: pa.Table) -> pa.Table:
    """Returns whole clusters with labels for their ids, and without entities or `known_id`.

    The entity mentions are as the model had them. `corrected` lists all that corrections bear on.
    """
    is_entity, names = pc.equal(rows["kind"], "entity"), names_of(rows)
    earlier = looked_up(pc.if_else(is_entity, names, None), corrected["name"], corrected)
    by_model = zip(earlier["model_cluster"].to_pylist(), rows_of(rows, "cluster_id", "topic_id"), strict=True)
    labels = _labels([(model, topic) if model else id for model, (id, topic) in by_model], names.to_pylist())
    confidence = pc.coalesce(earlier["confidence"], rows["confidence"])
    return with_columns(
        rows.drop_columns(["entity_id", "known_id"]), CLUSTERS, cluster_id=labels, confidence=confidence
    )


class Regrouping(NamedTuple):
    labelled: pa.Table
    """These are the rows with labels for their ids. An entity that is not in question has none."""
    corrected: pa.Table
    played: Played


def regroup(rows: pa.Table, script: Script, earlier: pa.Table, entities: set[str], increment: int) -> Regrouping:
    """Plays a script on some rows, and makes the table `corrected` that follows on the `earlier` one.

    The rows are whole clusters in the order of the text. Only these `entities` are in question, and get a label.
    """
    members, names = members_of(rows, earlier, entities, increment), names_of(rows).to_pylist()
    played, steps = play(members, wording_keys(rows), script), [*script.old, *script.new]
    # A score with the cluster that a mention has left says nothing of its new one.
    scores = [
        each.confidence if not move else score if move == each.move else None
        for each, move, score in zip(members, played.moves, rows["confidence"].to_pylist(), strict=True)
    ]
    members = [each._replace(move=move) for each, move in zip(members, played.moves, strict=True)]
    corrected = remembered(rows, members, earlier)
    pairs = [step.said for step in steps if isinstance(step.said, Pair)]
    pairs += [pair for each in played.arrivals.values() for pair in each]
    groups = outranked(
        rows, members, Groups(played.clusters, played.entities, corrected["known_id"].to_pylist()), pairs
    )
    clusters, labels, sizes = _labels(groups[0], names), _labels(groups[1], names, ENTITY_MARK), Counter(groups[0])
    confidence = [score if sizes[group] > 1 else None for score, group in zip(scores, groups[0], strict=True)]
    columns = {"cluster_id": clusters, "entity_id": labels, "confidence": confidence, "known_id": groups.known_ids}
    labelled = with_columns(rows, CLUSTERS, topic_id=played.topics, **columns)
    # What a move has left behind stays in question, so that taking it back finds the way.
    left = {group for each in members if each.move for group in (each.model_cluster, each.model_entity) if group}
    beside = (at for at, each in enumerate(members) if (each.model_entity or each.model_cluster) in left)
    lent = (at for at, each in enumerate(members) if each.topic_id != played.topics[at])
    named = labelled.take(np.array([*(row for step in steps for row in step.rows), *beside, *lent], np.int64))
    in_question = pc.or_(*(among(labelled, key, named[key]) for key in ("cluster_id", "entity_id")))
    return Regrouping(labelled, with_columns(corrected, CORRECTED, entity_id=labels).filter(in_question), played)
