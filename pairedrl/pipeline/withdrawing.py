"""Takes documents out of a run, for `remove` and for `add --replace`. Nothing is regrouped, and no id changes.

It has two steps, so that new versions of the documents can come in between: `withdraw`, and then `Withdrawal.settle`.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from pairedrl.clusters.ids import born_in, retire
from pairedrl.clusters.regrouping import CORRECTED
from pairedrl.clusters.tables import cluster_id
from pairedrl.runs.correcting import apply_corrections
from pairedrl.runs.corrections import CorrectedMention, read_corrections, with_only
from pairedrl.runs.erasing import erased
from pairedrl.runs.lookup import Row, read_aliases, with_aliases
from pairedrl.runs.publishing import set_aside_in
from pairedrl.runs.removed import REMOVED, with_removed
from pairedrl.runs.replaying import replay
from pairedrl.runs.run import Run
from pairedrl.runs.standing_in import Bereft, with_rules_of
from pairedrl.runs.upsert import upsert
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.shuffle import partitions_of
from pairedrl.storage.stage import commit, part_in
from pairedrl.storage.tables import distinct, renamed
from pairedrl.topics.partitioning import Partitioning

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


class Settled(NamedTuple):
    run: Run
    warnings: list[str]


@dataclass(frozen=True)
class Withdrawal:
    run: Run
    """It lacks the documents, but its corrections and aliases may still name them."""
    ended: list[str]
    """Aliases lead to these ids, which have lost their last mention."""
    bereft: Bereft | None

    def _returned(self, run: Run, bereft: Bereft, again: Mapping[str, Row]) -> list[Row]:
        """Gives the mentions that were found again their rows of `corrected`, unless they have joined strangers."""
        rows, born = bereft.rows, born_in("", run.next_increment)
        corrected, returned = distinct(rows["entity_id"]) | distinct(rows["cluster_id"]), []
        for row in bereft.going.to_pylist() if again else ():
            if (now := again.get(row["name"])) and (
                (id := now["entity_id"] or now["cluster_id"]) in corrected or id.endswith(born)
            ):
                returned.append(
                    row | {"name": cluster_id(now["doc_id"], now["mention_id"]), "entity_id": now["entity_id"]}
                )
        return returned

    def _corrections(
        self, run: Run, bereft: Bereft, again: Mapping[str, Row], work: Location, executor: Executor
    ) -> Settled:
        tag = fingerprint(run.manifest.fingerprint, "settled")
        remaining = bereft.remaining(run, {name: CorrectedMention.of(row) for name, row in again.items()})
        run = with_rules_of(with_only(run, remaining, tag), remaining, tag)
        if returned := self._returned(run, bereft, again):
            rows = pa.concat_tables([bereft.staying, pa.Table.from_pylist(returned, CORRECTED)])
            run = run.with_current("corrected", rows, tag)
        hosts = {host for each in run.manifest.lent_events.values() for host in each}
        is_homeless = bool(hosts - run.index.sizes(hosts).keys())  # Such an event goes back to its own topic.
        if is_homeless or (again and len(bereft.going)):
            replayed = replay(run, remaining, documents=None if is_homeless else bereft.gone)
            run = apply_corrections(run, (), None, fingerprint(tag), work, executor, replayed=replayed).run
        if not (ended := sorted({each.number for each in bereft.standing} - {each.number for each in remaining})):
            return Settled(run, [])
        numbers = ", ".join(map(str, ended))
        return Settled(run, [f"these corrections have ended, since nothing is left of what they named: {numbers}"])

    def settle(
        self, run: Run, work: Location, executor: Executor, again: Mapping[str, Row] = {}, heirs: Mapping[str, str] = {}
    ) -> Settled:
        """Brings the aliases and corrections of a `run` that has followed on `self.run` up to date.

        `again` has by their earlier names the mentions that new versions of the documents have too, and `heirs` the ids
        that take the place of ended ones.
        """
        if self.ended or heirs:
            aliases = retire(read_aliases(run), {**dict.fromkeys(self.ended), **heirs}, run.next_increment)
            run = with_aliases(run, aliases, fingerprint(run.manifest.fingerprint, "ended"))
        return self._corrections(run, self.bereft, again, work, executor) if self.bereft else Settled(run, [])


def withdraw(run: Run, ids: Collection[str], work: Location, executor: Executor) -> Withdrawal:
    """Takes these documents out of a run of today's format, which has them all."""
    tag = fingerprint(run.manifest.fingerprint, run.next_increment, sorted(ids))
    commit(removed := part_in(work / f"removed-{tag}", "ids-0"), pa.table([sorted(ids)], REMOVED), {})
    bereft = Bereft.of(run, read_corrections(run)[0], set(ids)) if run.count("corrections") else None
    own, stored = run.index.rows("topic_id", doc_id=ids)["topic_id"], run.count("clusters")
    topics = distinct(own) | run.with_hosts(distinct(renamed(own, run.manifest.joined_topics)))
    touched, partitioning = set(partitions_of(list(topics), stored).tolist()), Partitioning(stored, stored)
    upserted = upsert(run, partitioning, {}, touched, tag, work, executor, removed=removed)
    run = with_removed(erased(upserted.run, removed, tag, work, executor), ids, tag).with_fields(fingerprint=tag)
    if bereft and len(bereft.going):
        run = run.with_current("corrected", bereft.staying, tag)
    return Withdrawal(run, upserted.ended, bereft)


def set_aside_without(run: Run, ids: Collection[str]) -> list[str]:
    """Returns the run's errors of invalid documents, but for those that name one of these and so may quote it."""
    quoted = set(map(repr, ids))
    return [error for error in set_aside_in(run) if quoted.isdisjoint(_QUOTED.findall(error))]
