"""Reads the clusters and entities that a run's corrections bear on, and regroups them. It writes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.corrections import Member, Pair
from pairedrl.clusters.moves import Played, Script, Step
from pairedrl.clusters.regrouping import CORRECTED, earlier_ids, joined_topics, members_of, regroup, remembered
from pairedrl.clusters.tables import CLUSTERS, TEXT_ORDER, documents_named, names_of
from pairedrl.clusters.wordings import RULES, wording_keys
from pairedrl.runs.corrections import Correction, Wording, documents_of, located
from pairedrl.runs.lookup import rows_with
from pairedrl.runs.run import Run
from pairedrl.storage.tables import among, anti_join, concatenated, distinct, looked_up, renamed, rows_of, with_columns

_LISTED = ["entity_id", "known_id"]


def _topics_of(run: Run, ids: set[str]) -> dict[str, str]:
    return dict(rows_of(run.index.rows("topic_id", doc_id=ids), "doc_id", "topic_id"))


def _in_own_topics(run: Run, rows: pa.Table, joined: Mapping[str, str]) -> pa.Table:
    topics = renamed(rows["doc_id"], _topics_of(run, distinct(rows["doc_id"])))
    return with_columns(rows, CLUSTERS, topic_id=renamed(topics, joined))


def worded(run: Run, keys: Collection[int]) -> Iterator[pa.Table]:
    """Yields the mentions that have one of these wordings, a partition at a time."""
    for rows in (with_columns(part.read_table(), CLUSTERS) for part in run.parts("clusters") if keys):
        yield rows.filter(np.isin(wording_keys(rows), list(keys)))


def _whole_groups(
    run: Run, listed: pa.Table, named: pa.Table, topics: Collection[str] = ()
) -> tuple[pa.Table, set[str]]:
    """Reads the groups of some `listed` rows of `corrected` and of some `named` mentions, and names those entities."""
    unplaced = listed.filter(listed["entity_id"].is_null())["name"]
    near = rows_with(run, doc_id=distinct(documents_named(unplaced)))
    named = pa.concat_tables([named, near.filter(pc.is_in(names_of(near), unplaced))])
    clusters, entities = distinct(named["cluster_id"]), distinct(named["entity_id"]) | distinct(listed["entity_id"])
    rows = rows_with(run, distinct(named["topic_id"]), cluster_id=clusters, entity_id=entities, topic_id=topics)
    return rows.sort_by(TEXT_ORDER[1:]), entities


class Pasts(NamedTuple):
    rows: pa.Table
    members: list[Member]
    corrected: pa.Table
    """This is the run's whole table, in which all of those rows now have their past."""


def pasts_of(run: Run, corrected: pa.Table, listed: pa.Table) -> Pasts:
    """Reads the groups of the `listed` rows of `corrected`, and enters the mentions that they have gained since."""
    rows, entities = _whole_groups(run, listed, CLUSTERS.empty_table())
    own = _in_own_topics(run, rows, run.manifest.joined_topics)
    entered = remembered(rows, members := members_of(own, corrected, entities, run.next_increment), corrected)
    return Pasts(rows, members, pa.concat_tables([anti_join(corrected, "name", entered["name"]), entered]))


class Replayed(NamedTuple):
    stored: pa.Table
    labelled: pa.Table
    """These are the same rows, with labels in place of ids. An entity that is not in question has none."""
    corrected: pa.Table
    played: Played
    steps: dict[Correction, Step]
    """A correction is missing here if it names a mention that the run does not have."""
    returning: list[int]
    """The moves of these rows are taken back."""
    restored: dict[str, str]
    """Once a correction is taken back, this has the label of the mentions that had each id before any correction."""
    joined: dict[str, str]
    lent: dict[str, list[str]]

    def broken(self) -> list[Correction]:
        """Lists the `same` and `different` that no longer hold, whatever the user's table says."""
        groups = [(entity, entity is None and cluster) for cluster, entity in zip(*self.played[:2], strict=True)]
        pairs = ((each, step.said) for each, step in self.steps.items() if isinstance(step.said, Pair))
        return [each for each, pair in pairs if (groups[pair.first] == groups[pair.second]) != pair.is_same]

    def overruled(self) -> dict[Correction, list[str]]:
        """Returns the corrections that would join two rows of the user's table, each with the ids of those rows."""
        ids, found = dict(rows_of(self.labelled.select(_LISTED).drop_null(), *_LISTED)), {}
        entities = self.labelled["entity_id"].to_pylist() if ids else []
        for each, (number, said, _) in self.steps.items() if ids else ():
            pairs = [said] if isinstance(said, Pair) else self.played.arrivals.get(number, [])
            for one, other in ((entities[pair.first], entities[pair.second]) for pair in pairs if pair.is_same):
                if one != other and {one, other} <= ids.keys():
                    found[each] = [ids[one], ids[other]]
        return found


def _joins_topics(each: Correction) -> bool:
    return each.is_old and each.relation == "same" and each.first.kind == "event"


def _joined(run: Run, standing: Sequence[Correction], withdrawn: Sequence[Correction]) -> dict[str, str]:
    """Returns the topics that corrections of version 0.2.0 join. They stay so when their mentions are removed."""
    if run.manifest.joined_topics and not any(map(_joins_topics, withdrawn)):
        return run.manifest.joined_topics
    topic_of = _topics_of(run, documents_of(same := list(filter(_joins_topics, standing))))
    return joined_topics([(topic_of[each.mentions[0].doc_id], topic_of[each.mentions[1].doc_id]) for each in same])


def _lent(own: pa.Table, labelled: pa.Table) -> dict[str, list[str]]:
    hosts = defaultdict(list)
    for topic, host in sorted(set(zip(own["topic_id"].to_pylist(), labelled["topic_id"].to_pylist(), strict=True))):
        if topic != host:
            hosts[topic].append(host)
    return dict(hosts)


def _newly_worded(run: Run, steps: Mapping[Correction, Step], near: pa.Table) -> pa.Table:
    """Reads what the wordings that belong somewhere have yet to move. Once they are rules, `add` has moved it."""
    ruled, keys, topics = distinct(run.read("wordings", RULES)["number"]), set(), set()
    for each, step in steps.items():
        if isinstance(each.first, Wording) and each.relation == "belongs" and each.number not in ruled:
            keys.add(each.first.key)
            topics.add(near["topic_id"][step.rows[0]].as_py())
    is_near = (pc.field("kind") == "entity") | pc.field("topic_id").isin(pa.array(topics, pa.string()))
    return concatenated(CLUSTERS, (rows.filter(is_near) for rows in worded(run, keys)))


def _taken_by(rows: pa.Table, corrected: pa.Table, withdrawn: Sequence[Correction]) -> list[int]:
    """Lists the rows that these corrections have moved."""
    moves = looked_up(names_of(rows), corrected["name"], corrected["move"]).fill_null(0).to_numpy()
    return list(np.flatnonzero(np.isin(moves, [each.number for each in withdrawn])).tolist())


def replay(
    run: Run,
    kept: Sequence[Correction],
    withdrawn: Sequence[Correction] = (),
    new: Sequence[Correction] = (),
    documents: Collection[str] | None = (),
) -> Replayed:
    """Plays the `new` corrections on the stored groups.

    Before that, it plays the `kept` again around the `withdrawn` and around these `documents`, or with None everywhere.
    """
    standing = [*kept, *new]
    near = rows_with(run, doc_id=documents_of([*standing, *withdrawn]))
    found, before = located([*standing, *withdrawn], near), run.read("corrected", CORRECTED)
    standing = [each for each in standing if each in found]
    named = near.take(pa.array([row for step in found.values() for row in step.rows], pa.int64()))
    named = pa.concat_tables([named, _newly_worded(run, found, near)])
    earlier, joined = run.manifest.joined_topics, _joined(run, standing, withdrawn)
    moving = {earlier.get(topic, topic) for topic, _ in earlier.items() ^ joined.items()}
    rows, entities = _whole_groups(run, before, named, moving)
    own, steps = _in_own_topics(run, rows, joined), located(standing, rows)
    returning = _taken_by(rows, before, withdrawn)
    doubted = [*returning, *(row for step in located(withdrawn, rows).values() for row in step.rows)]
    doubted += (
        range(len(rows)) if documents is None or moving else np.flatnonzero(among(rows, "doc_id", documents)).tolist()
    )
    script = Script(
        [steps[each] for each in kept if each in steps],
        [steps[each] for each in new],
        rows["topic_id"].to_pylist(),
        doubted,
    )
    regrouping = regroup(own, script, before, entities, run.next_increment)
    restored = earlier_ids(regrouping.labelled, before) if withdrawn else {}
    return Replayed(rows, *regrouping, steps, returning, restored, joined, _lent(own, regrouping.labelled))
